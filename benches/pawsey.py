"""Concretizes Pawsey's `io_libs` environment with both tools, and compares the graphs and the module names.

Needs RPM_SPACK_PAWSEY (a clone of PawseySC/pawsey-spack-config), RPM_SPACK_CATALOGUE and RPM_SPACK_PEER. Its compilers
are stand-ins, and nothing is built. Spack takes minutes, so its lockfile in the scratch directory is used again.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from graphs import below, record  # noqa: E402
from harness import Bench, run, stopwatch  # noqa: E402
from peer import Spack, catalogue, outside  # noqa: E402
from rows.solve import facts  # noqa: E402

COMPILERS = ["gcc@14.2.0 languages:=c,c++,fortran", "cce@19.0.0", "aocc@5.0.0"]
#: The site asks for a Python that the catalogue has replaced.
PYTHON = ("3.11.6", "3.11.15")
#: Gives Spack's module file for each package in the active environment.
NAMES_IN_SPACK = """
import spack.environment, spack.modules
for spec in spack.environment.active_environment().all_specs():
    if spec.name != "compiler-wrapper":
        print(spack.modules.LmodModulefileWriter.from_spec(spec, "default").layout.filename)
"""


def if_known(bench: Bench, preference: re.Match[str]) -> str:
    """Spack refuses a preference for a version that the catalogue has dropped, where we only warn."""
    name, _, version = preference.groups()
    known = bench.attempt("versions", "--safe", name).stdout.split()
    is_known = any(f"{it}.".startswith(f"{version.strip()}.") for it in known)
    return preference[0] if is_known else f"  {name}:\n    buildable: true\n"


def configure(bench: Bench) -> list[str]:
    """Copies the site's files with their placeholders filled in, and gives the arguments that read them."""
    system = outside("RPM_SPACK_PAWSEY") / "systems/setonix"
    bench.write("home/config/repos.yaml", f"repos::\n  builtin: {catalogue()}\n")
    for name in ("site/packages", "site/concretizer", "site/modules", "spackuser/modules"):
        text = (system / f"configs/{name}.yaml").read_text().replace(*PYTHON)
        # Spack refuses an external that extends a Python which is not external too.
        text = re.sub(r"  libseccomp:\n(    .*\n)+", "", text)
        text = re.sub(
            r"  ([\w-]+): *\n((?: *#.*\n)*) +version: \[([^],]*).*\n", lambda found: if_known(bench, found), text
        )
        bench.write(f"{name}.yaml", text.replace("INSTALL_PREFIX", str(bench.scratch)))
    programs = {"compilers": {"c": "/usr/bin/gcc", "cxx": "/usr/bin/g++", "fortran": "/usr/bin/gfortran"}}
    externals = {
        spec.partition("@")[0]: {"externals": [{"spec": spec, "prefix": "/usr", "extra_attributes": programs}]}
        for spec in COMPILERS
    }
    bench.write("machine/packages.yaml", json.dumps({"packages": {**externals, "all": {"target": ["zen3"]}}}))
    for home in ("home", "spack"):
        bench.write(f"{home}/env/spack.yaml", (system / "environments/io_libs/spack.yaml").read_text().replace(*PYTHON))
    return [word for scope in ("site", "spackuser", "machine") for word in ("-C", str(bench.scratch / scope))]


def graphs(lockfile: Path) -> dict[str, set[str]]:
    lock = json.loads(lockfile.read_text())
    nodes = lock.get("concrete_specs") or {node["hash"]: node for node in lock["packages"]}
    return {"".join(sorted(root["spec"])).strip(): facts(below(root["hash"], nodes).values()) for root in lock["roots"]}


def module_names(files: list[str], root: Path) -> set[str]:
    return {re.sub(r"-[a-z2-7]{7}\b", "-HASH", str(Path(file).relative_to(root))) for file in files}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("scratch", type=Path)
    options = parser.parse_args()
    bench = Bench(options.binary.resolve(), options.scratch.resolve(), jobs=1)
    spack, scopes = Spack(bench), configure(bench)
    ours, theirs = [*scopes, "-e", str(bench.home / "env")], [*spack.program, *scopes, "-e", str(spack.home / "env")]
    tree = bench.scratch / "modules"
    for stale in (tree, bench.home / "store"):
        shutil.rmtree(stale, ignore_errors=True)
    bench.run(*ours, "providers", "mpi")
    print("rpm-spack:", bench.once(*ours, "concretize", "-f"))
    if not (spack.home / "env/spack.lock").exists():
        print("Spack:", stopwatch(lambda: run([*theirs, "concretize", "-f"], spack.environment))[1])

    mine, peer = graphs(bench.home / "env/rpm-spack.lock"), graphs(spack.home / "env/spack.lock")
    differences = {fact for key in peer for fact in peer[key] ^ mine.get(key, set())}
    print(f"{sum(peer[key] == mine.get(key) for key in peer)} of {len(peer)} roots have the same graph")

    nodes = {node["hash"]: node for node in json.loads((bench.home / "env/rpm-spack.lock").read_text())["packages"]}
    record(bench, nodes)
    bench.run(*ours, "module", "lmod", "refresh", "-y")
    written = module_names([str(file) for file in tree.rglob("*.lua")], tree)
    expected = module_names(
        run([*theirs, "python", bench.write("names.py", NAMES_IN_SPACK)], spack.environment).split(), tree
    )
    print(f"{len(written & expected)} of {len(expected)} module names are the same")
    print(*sorted(differences | written ^ expected), sep="\n")
    return int(bool(differences) or written != expected)


if __name__ == "__main__":
    sys.exit(main())
