"""Every everyday command on a store of 50,000 installs, with an environment of 2,000 roots.

The roots are really installed, from recipes that write one program each. The other installs are copies of those
under new hashes, as if the whole stack had been built 25 times. Spack takes the same store over afterwards.
"""

from __future__ import annotations

import hashlib
import json
import os
import random
import re
from collections.abc import Iterator
from pathlib import Path

from graphs import rebuilt, rehash
from harness import Bench, Row, Time
from peer import Spack, reference_scope, twins, write_twin

ROOTS = 2_000
LIBRARIES = 100
COPIES = 25
SCRIPT = "mkdir $PREFIX/bin; echo >$PREFIX/bin/$NAME"
TWIN = """\
    has_code = False
    version("2")
    version("1")
    for needed in {depends}:
        depends_on(needed)
    def install(self, spec, prefix):
        mkdirp(prefix.bin)
        touch(join_path(prefix.bin, spec.name))
"""
#: LAST is the last root, ONE a single install of it, and NEW a package that is not installed.
REPEATABLE = [
    *("find", "find LAST", "find -d LAST", "spec LAST", "load --sh ONE", "location -i ONE", "install ONE"),
    *("dependents -i ONE", "env activate --sh ENV", "-e ENV find", "-e ENV install --locked"),
    *("-e ENV update --dry-run p5", "-e ENV sbom", "gc -y"),
]
ONCE = [
    *("-e ENV concretize -f", "install NEW", "uninstall -y NEW", "-e ENV install --add NEW"),
    *("verify", "doctor", "module tcl refresh -y"),
]
#: Where Spack has other words for a command, or none.
IN_SPACK = {
    "-e ENV install --locked": "-e ENV install --only-concrete",
    "verify": "verify manifest -a",
    **dict.fromkeys(["-e ENV update --dry-run p5", "-e ENV sbom", "doctor"], ""),
}
#: Our prefixes lack the lists of files that Spack verifies.
MANIFESTS = """
import glob, json, sys, spack.verify
from concurrent.futures import ThreadPoolExecutor
def write(prefix):
    paths = [prefix, *glob.glob(prefix + "/*"), *glob.glob(prefix + "/*/*"), prefix + "/.spack"]
    entries = {path: spack.verify.create_manifest_entry(path) for path in paths + glob.glob(prefix + "/.spack/*")}
    with open(prefix + "/.spack/install_manifest.json", "w") as file:
        file.write(json.dumps(entries))
list(ThreadPoolExecutor(4).map(write, glob.glob(sys.argv[1] + "/linux-*/*")))
"""


def measure(bench: Bench) -> Iterator[Row]:
    write_site(bench)
    spack, store = Spack(bench, twins(bench)).able_to_install(), bench.home / "store"
    names = {"LAST": f"p{ROOTS - 1}", "NEW": f"p{ROOTS}"}

    def words(command: str, home: Path) -> list[str]:
        return [{**names, "ENV": str(home / "env")}.get(word, word) for word in command.split()]

    bench.run("compiler", "find")
    first = bench.once(*words("-e ENV install", bench.home))
    theirs = spack.beside(first, *reference_scope(), *words("-e ENV install", spack.home))
    yield Row(f"`-e ENV install`, {ROOTS:,} roots into an empty store", first, peer=theirs)

    names["ONE"] = bench.run("find", "--format", "{name}/{hash}", names["LAST"]).strip()
    lock = json.loads((bench.home / "env/rpm-spack.lock").read_text())
    multiply(store)
    times: dict[str, Time] = {"reindex": bench.once("reindex")}
    if len(bench.run("find", "-H").split()) != ROOTS * COPIES:
        raise SystemExit("the store lacks installs")
    times.update((command, bench.warm(*words(command, bench.home), runs=3)) for command in REPEATABLE)
    times.update((command, bench.once(*words(command, bench.home))) for command in ONCE)

    bench.run(*words("-e ENV remove NEW", bench.home))
    bench.run(*words("uninstall -y -f NEW", bench.home))
    nodes = {node["hash"]: node for node in lock["packages"]}
    spack.adopt(rebuilt(nodes, COPIES), store)
    spack.lock(lock["roots"], nodes)
    scope = [*reference_scope(), f"-cconfig:install_tree:root:{store}"]
    for command, ours in times.items():
        if command == "verify":
            spack.once("python", str(bench.write("manifests.py", MANIFESTS)), str(store))
        arguments = words(IN_SPACK.get(command, command), spack.home)
        # NEW is not installed if Spack was stopped on the way.
        may_refuse = command == "uninstall -y NEW"
        peer = spack.beside(ours, *scope, *arguments, may_refuse=may_refuse) if arguments else None
        yield Row(f"`{command}`, {ROOTS * COPIES:,} installs", ours, 30 if command == "find LAST" else None, peer)


def write_site(bench: Bench) -> None:
    choose = random.Random(1)
    for number in range(ROOTS + 1):
        depends = [f"p{it}" for it in choose.sample(range(min(number, LIBRARIES)), min(number, 3))]
        bench.write(f"repo/recipes/p{number}.toml", f"versions = ['1', '2']\ndepends = {depends}\nscript = '{SCRIPT}'")
        write_twin(bench, f"p{number}", "generic", TWIN.format(depends=depends))
    repository = bench.write("repo/repo.toml", f"namespace = '{twins(bench).name}'").parent
    bench.write("home/config/repos.toml", f"repos.site = '{repository}'")
    manifest = {"spack": {"specs": [f"p{number}" for number in range(ROOTS)], "view": True}}
    for home in ("home", "spack"):
        bench.write(f"{home}/env/spack.yaml", json.dumps(manifest))
        bench.write(
            f"{home}/config/modules.yaml", f"modules: {{default: {{roots: {{tcl: {bench.scratch}/{home}/tcl}}}}}}"
        )


def multiply(store: Path) -> None:
    for prefix in list(store.glob("linux-*/*")):
        paths = sorted(prefix.glob("*/*"), key=lambda path: path.name != "spec.json")
        # The mark makes the copies another tool's, whose hashes are taken on trust. Hashes are at the odd places.
        texts = [
            f"{it}\0{it.read_bytes().decode('latin-1')}".replace('"package_hash":"', '"package_hash":"x')
            for it in paths
        ]
        files = [re.split(r"\b([a-z2-7]{32})\b", text) for text in texts]
        for copy in range(1, COPIES):
            joined = ("".join(rehash(it, copy) if place % 2 else it for place, it in enumerate(file)) for file in files)
            contents = [text.encode("latin-1").split(b"\0", 1) for text in joined]
            old, new = entry(paths[0].read_bytes()), entry(contents[0][1])
            for target, content in contents:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                Path(os.fsdecode(target)).write_bytes(content.replace(old, new))


def entry(content: bytes) -> bytes:
    """What a manifest says of a file."""
    return f'"size":{len(content)},"sha256":"{hashlib.sha256(content).hexdigest()}"'.encode()
