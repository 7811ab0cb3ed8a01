"""Installing ten of the catalogue's packages, beside Spack and beside the same builds run by hand.

The sources come from Debian 12's archive.
"""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Iterator

from harness import Bench, Row, median, timed
from peer import catalogue, debian_scopes
from rivals import Rivals

ROUNDS = 3
#: None has patches, or dependencies that need building.
PACKAGES = {
    "brotli": "1.0.9",
    "fribidi": "1.0.8",
    "jsoncpp": "1.9.5",
    "libev": "4.33",
    "libnfnetlink": "1.0.2",
    "libnfs": "4.0.0",
    "libpipeline": "1.5.7",
    "time": "1.9",
    "utf8proc": "2.8.0",
    "zopfli": "1.0.3",
}
TARGET_FLAGS = "-march=x86-64-v3 -mtune=generic"


def rule(bench: Bench, name: str, version: str) -> str:
    """Unpacks, configures with the recipe's arguments, builds and installs, with no wrapper."""
    recipe = (catalogue() / "packages" / name / "package.py").read_text()
    (digest,) = re.findall(rf'version\(\s*"{re.escape(version)}",\s*sha256="(\w+)"', recipe)
    (archive,) = bench.home.glob(f"cache/sources/_source-cache/archive/*/{digest}*")
    arguments = bench.run(*debian_scopes(), "build-env", "--arguments", "--deprecated", f"{name}@={version}")
    words, prefix = shlex.join(arguments.splitlines()), bench.scratch / "by-hand/prefixes" / name
    if "CMAKE" in words:
        configure = f"cmake -B _build {words} -DCMAKE_INSTALL_PREFIX={prefix} && cd _build"
    else:
        configure = f"./configure --prefix={prefix} {words}"
    unpack = f"mkdir {name} && cd {name} && tar xf {archive} --strip-components=1"
    return f"{name}:\n\t+{unpack} && {configure} && make && make install\n"


def measure(bench: Bench) -> Iterator[Row]:
    rivals, request = Rivals(bench), [f"{name}@={version}" for name, version in PACKAGES.items()]
    bench.run(*debian_scopes(), "fetch", "--deprecated", *request)
    compilers = f"export CC = gcc {TARGET_FLAGS}\nexport CXX = g++ {TARGET_FLAGS}\n"
    rules = "".join(rule(bench, name, version) for name, version in PACKAGES.items())
    ours, by_hand = [], []
    for _ in range(ROUNDS):
        ours.append(rivals.ours(*request))
        shutil.rmtree(bench.scratch / "by-hand", ignore_errors=True)
        makefile = bench.write("by-hand/Makefile", compilers + rules)
        by_hand.append(timed(["make", f"-j{bench.jobs}", "-C", makefile.parent, *PACKAGES]))
    theirs = rivals.theirs(*request)
    from_graphs = rivals.theirs(*rivals.their_graphs(*PACKAGES))
    yield Row(f"ten real packages by hand, under make -j{bench.jobs}", median(by_hand))
    yield Row("ten real packages", median(ours), limit=round(median(by_hand).wall * 1.05), peer=theirs)
    yield Row("the same, where only Spack has solved graphs", median(ours), round(from_graphs.wall), from_graphs)
