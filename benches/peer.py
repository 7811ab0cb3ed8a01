"""Spack and its catalogue, found through RPM_SPACK_PEER, RPM_SPACK_CATALOGUE and RPM_SPACK_REFERENCE."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import zlib
from dataclasses import replace
from pathlib import Path

from graphs import Nodes
from harness import Bench, Time, run, stopwatch

#: The seconds after which Spack is stopped, if that is also three times what we took.
PATIENCE = float(os.environ.get("RPM_SPACK_PATIENCE", 20))
WARMING = "import spack.solver.asp; it = spack.repo.PATH; it.provider_index, it.tag_index, it.get_patch_index()"


def outside(variable: str) -> Path:
    if variable not in os.environ:
        raise SystemExit(f"this benchmark needs {variable}; see docs/checks.md")
    return Path(os.environ[variable]).resolve()


def reference_scope() -> list[str]:
    """The arguments that give either tool the machine that the recorded answers assume."""
    return ["-C", str(outside("RPM_SPACK_REFERENCE") / "config")]


def debian_scopes() -> list[str]:
    """The compiler and Debian's build tools as externals."""
    return [*reference_scope(), "-C", str(outside("RPM_SPACK_REFERENCE") / "debian12")]


def recorded(solvable: bool) -> list[str]:
    answers = map(json.loads, (outside("RPM_SPACK_REFERENCE") / "answers.jsonl").read_text().splitlines())
    return [answer["request"] for answer in answers if answer["solvable"] == solvable]


def repos_yaml(*repositories: Path) -> str:
    return "repos::\n" + "".join(f"  {root.name}: {root}\n" for root in (*repositories, catalogue()))


def catalogue() -> Path:
    return outside("RPM_SPACK_CATALOGUE") / "repos/spack_repo/builtin"


def add_catalogue(bench: Bench) -> None:
    """Adds the catalogue as `repo add spack` does: as a clone that rpm-spack keeps."""
    checkout = outside("RPM_SPACK_CATALOGUE")
    bench.run("repo", "add", checkout.as_uri(), "--commit", run(["git", "-C", checkout, "rev-parse", "HEAD"]).strip())


def twins(bench: Bench) -> Path:
    """A repository in which Spack finds as package.py what we are given in TOML."""
    # Spack keeps an index for each namespace, and benchmarks share its cache.
    namespace = f"twins{zlib.crc32(bytes(bench.scratch))}"
    return bench.write(f"spack_repo/{namespace}/repo.yaml", f"repo: {{namespace: {namespace}, api: v2.2}}").parent


def write_twin(bench: Bench, name: str, system: str, body: str) -> None:
    base = {"generic": "Package", "makefile": "MakefilePackage", "cmake": "CMakePackage"}[system]
    head = f"from spack_repo.builtin.build_systems.{system} import {base}\nfrom spack.package import *\n"
    bench.write(f"{twins(bench)}/packages/{name}/package.py", f"{head}class {name.title()}({base}):\n{body}")


class Spack:
    """Spack with a scratch home, the catalogue, bytecode, and no cache of answers."""

    def __init__(self, bench: Bench, *repositories: Path) -> None:
        self.bench, self.home = bench, bench.scratch / "spack"
        caches = bench.shared or self.home
        places = {"build_stage": [f"{self.home}/stage"], "source_cache": f"{self.home}/sources"}
        config = {"install_tree": {"root": f"{self.home}/store"}, "misc_cache": f"{caches}/cache", **places}
        bench.write("spack/config/repos.yaml", repos_yaml(*repositories))
        bench.write("spack/config/mirrors.yaml", "mirrors:: {}\n")
        bench.write("spack/config/config.yaml", json.dumps({"config": config}))
        bench.write("spack/config/concretizer.yaml", "concretizer:\n  concretization_cache:\n    enable: false\n")
        self.program = [sys.executable, str(outside("RPM_SPACK_PEER") / "bin/spack")]
        self.environment = {
            **{name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
            "SPACK_USER_CONFIG_PATH": str(self.home / "config"),
            "SPACK_USER_CACHE_PATH": str(self.home / "cache"),
            "PYTHONPYCACHEPREFIX": str(caches / "bytecode"),
        }

    def warmed(self) -> Spack:
        """With the recipes indexed."""
        run([*self.program, "python", "-c", WARMING], self.environment)
        return self

    def able_to_install(self) -> Spack:
        """Spack downloads its compiler wrapper. A checkout beside it stands in, so digests cannot be checked."""
        recipe = (catalogue() / "packages/compiler_wrapper/package.py").read_text()
        digest = re.findall(r'sha256="(\w+)"', recipe)[0]
        file = self.bench.write(f"spack/mirror/_source-cache/archive/{digest[:2]}/{digest}.tar.gz", "")
        with tarfile.open(file, "w:gz") as archive:
            archive.add(outside("RPM_SPACK_PEER").with_name("compiler-wrapper") / "cc.sh", "wrapper/cc.sh")
        mirrors = {"wrapper": file.parents[3].as_uri(), "ours": (self.bench.home / "cache/sources").as_uri()}
        self.bench.write("spack/config/mirrors.yaml", json.dumps({"mirrors:": mirrors}))
        return self.warmed()

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.program, *arguments], env=self.environment, capture_output=True, text=True)

    def once(self, *arguments: str) -> Time:
        return stopwatch(lambda: run([*self.program, *arguments], self.environment))[1]

    def beside(self, ours: Time, *arguments: str, may_refuse: bool = False) -> Time:
        """As `once`, but stops Spack when it is out of patience."""
        command, pipe = [*self.program, *arguments], subprocess.PIPE

        def finish() -> tuple[int, str]:
            process = subprocess.Popen(
                command, env=self.environment, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True
            )
            try:
                _, errors = process.communicate(timeout=max(PATIENCE, 3 * ours.wall / 1000))
            except subprocess.TimeoutExpired:
                errors = ""
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
            return process.wait(), errors

        (status, errors), time = stopwatch(finish)
        if status > 0 and not may_refuse:
            raise SystemExit(f"spack {' '.join(arguments)} failed:\n{errors[-4000:]}")
        return replace(time, is_cut_short=status < 0)

    def adopt(self, nodes: Nodes, store: Path) -> None:
        """Writes a database in `store` that lists all that rpm-spack has installed, in the same prefixes."""
        installs = {key: {"spec": node, "installed": False, "ref_count": 0} for key, node in nodes.items()}
        for line in self.bench.run("find", "--format", "{hash} {prefix}").splitlines():
            key, prefix = line.split(" ", 1)
            installs[key].update(path=prefix, installed=True, explicit=True)
        (store / ".spack-db").mkdir(parents=True, exist_ok=True)
        (store / ".spack-db/index.json").write_text(json.dumps({"database": {"version": "8", "installs": installs}}))
        # Without this, Spack would read its database again for every query.
        (store / ".spack-db/index_verifier").write_text("unchanged")

    def lock(self, roots: list[dict[str, str]], nodes: Nodes) -> None:
        """Spares its environment `env` a solve."""
        meta = {"file-type": "spack-lockfile", "lockfile-version": 6, "specfile-version": 5}
        self.bench.write("spack/env/spack.lock", json.dumps({"_meta": meta, "roots": roots, "concrete_specs": nodes}))
