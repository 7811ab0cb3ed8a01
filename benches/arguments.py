"""Compares the CMake and configure arguments of random catalogue packages with Spack's.

Both get the graph that rpm-spack solves, with stand-ins at its dependencies' prefixes. Needs RPM_SPACK_CATALOGUE,
RPM_SPACK_PEER and RPM_SPACK_REFERENCE. What is already in the scratch directory is not worked out again.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from harness import Bench, run  # noqa: E402
from peer import (  # noqa: E402
    Spack,
    catalogue,
    debian_scopes,  # noqa: E402
)

LEAST_SHARE = 0.98
#: Vendors' recipes run scripts in their prefixes, which a stand-in lacks.
PLAIN_PROVIDERS = "packages: {mpi: {require: openmpi}, tbb: {require: intel-tbb}}"
#: The paths that each tool chooses for itself.
OWN_PATHS = [
    (r"[^\s=;]*/compiler-wrapper-1\.0-w{32}(;|$)", ""),
    (r"(?<=[^\s=;]);$", ""),
    (r"/[^\s=;:]*/(libexec/spack/gcc|\.wrappers/[^/]*/\w+)/", "WRAPPERS/"),
    (r"/[^\s=;:]*/(rpm-)?spack-stage-[^/\s;]*", "STAGE"),
]


def stand_in(prefix: Path, name: str) -> None:
    if prefix.exists():
        return
    if name == "python-venv":
        subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", prefix], check=True)
        return
    # The recipe names the libraries and headers that it looks for.
    recipes = catalogue().glob(f"packages/{'_' * name[0].isdigit()}{name.replace('-', '_')}/package.py")
    text = "".join(path.read_text() for path in recipes)
    stem = name.removeprefix("lib")
    libraries = [f"lib/{it}.so" for it in {f"lib{stem}", *re.findall(r'"(lib[\w-]+)"', text)}]
    headers = [f"include/{it}.h" for it in {stem, *re.findall(r'find_headers\(\s*\[?"([\w-]+)"', text)}]
    for file in (*libraries, *headers, *["include/mpi.h"] * (name == "openmpi"), f"bin/{name}"):
        (prefix / file).parent.mkdir(parents=True, exist_ok=True)
        (prefix / file).write_text("#!/bin/sh\n")
        (prefix / file).chmod(0o755)


def comparable(text: str) -> list[str]:
    lines = text.splitlines()
    for pattern, replacement in OWN_PATHS:
        lines = [re.sub(pattern, replacement, line) for line in lines]
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--packages", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("scratch", type=Path)
    options = parser.parse_args()
    scratch = options.scratch.resolve()
    graphs, store = scratch / "graphs", scratch / "home/store"
    graphs.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.binary.resolve(), scratch, jobs=1)
    bench.write("home/config/repos.yaml", f"repos::\n  builtin: {catalogue()}\n")

    bench.write("home/config/packages.yaml", PLAIN_PROVIDERS)

    def ours(*arguments: str) -> subprocess.CompletedProcess[str]:
        return bench.attempt(*debian_scopes(), *arguments)

    is_wanted = re.compile(r"^class \w+\([^)]*\b(Autotools|CMake)Package\b", re.MULTILINE).search
    recipes = sorted(path for path in catalogue().glob("packages/*/package.py") if is_wanted(path.read_text()))
    random.Random(options.seed).shuffle(recipes)
    names = [path.parent.name.lstrip("_").replace("_", "-") for path in recipes[: options.packages]]
    for name in names:
        if (graphs / f"{name}.ours").exists():
            continue
        done = ours("spec", "--json", "--deprecated", name)
        nodes = [] if done.returncode else json.loads(done.stdout)["spec"]["nodes"]
        if nodes and "external" not in nodes[0]:
            (graphs / f"{name}.json").write_text(done.stdout)
            for node in (node for node in nodes[1:] if "external" not in node):
                place = "{arch[platform]}-{arch[target]}/{name}-{version}-{hash}".format(**node)
                stand_in(store / place, node["name"])
            done = ours("build-env", "--arguments", "--deprecated", name)
        (graphs / f"{name}.ours").write_text(done.stderr if done.returncode else done.stdout)

    spack, script = Spack(bench), Path(__file__).with_name("arguments_in_spack.py")
    run([*spack.program, *debian_scopes(), "python", script, graphs, store], spack.environment)

    answers = {name: json.loads(path.read_text()) for name in names if (path := graphs / f"{name}.peer").exists()}
    computed = {name: answer for name, answer in answers.items() if isinstance(answer, list)}
    equal = 0
    for name, answer in computed.items():
        theirs = comparable("".join(f"{argument}\n" for argument in answer))
        mine = comparable((graphs / f"{name}.ours").read_text())
        equal += mine == theirs
        if mine != theirs:
            print(name, *(f"- {it}" for it in theirs if it not in mine), sep="\n  ")
            print("", *(f"+ {it}" for it in mine if it not in theirs), sep="\n  ")
    print(f"{len(names)} packages, {len(answers)} to build, {len(computed)} computed by Spack, {equal} equal")
    return int(equal < LEAST_SHARE * len(computed))


if __name__ == "__main__":
    sys.exit(main())
