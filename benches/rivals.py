"""rpm-spack and Spack, set up alike to install the catalogue's recipes."""

from __future__ import annotations

import shutil
from pathlib import Path

from harness import Bench, Time
from peer import Spack, debian_scopes, repos_yaml


class Rivals:
    def __init__(self, bench: Bench, *repositories: Path) -> None:
        self.bench, self.spack = bench, Spack(bench, *repositories).able_to_install()
        bench.write("home/config/repos.yaml", repos_yaml(*repositories))
        # Both index the recipes before they are timed.
        bench.run("providers", "mpi")

    def _arguments(self, request: tuple[str, ...]) -> list[str]:
        return [*debian_scopes(), "install", "--deprecated", f"-j{self.bench.jobs}", *request]

    def ours(self, *request: str) -> Time:
        """Into an empty store, as is `theirs`."""
        shutil.rmtree(self.bench.home / "store", ignore_errors=True)
        return self.bench.once(*self._arguments(request))

    def theirs(self, *request: str) -> Time:
        shutil.rmtree(self.spack.home / "store", ignore_errors=True)
        return self.spack.once(*self._arguments(("--no-checksum", *request)))

    def their_graphs(self, *names: str) -> list[str]:
        """Files that hold the graphs that Spack solved for its last install."""
        records = (next(self.spack.home.glob(f"store/*/{name}-[0-9]*/.spack/spec.json")) for name in names)
        return [str(self.bench.write(f"{name}.json", it.read_text())) for name, it in zip(names, records)]
