"""rpm-spack and Spack, each with a key and a signed cache in a directory."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from harness import Bench, Row, Time, median, run, stopwatch
from peer import debian_scopes
from rivals import Rivals


class Shelves:
    """`name` is installed by both tools, and Spack's solved graph spares it every later solve."""

    def __init__(self, bench: Bench, rivals: Rivals, name: str) -> None:
        self.bench, self.spack, self.name = bench, rivals.spack, name
        (self.graph,) = rivals.their_graphs(name)
        self.peak_megabytes = 0
        bench.run("gpg", "create", "Bench", "bench@site")
        self._theirs("gpg", "create", "Bench", "bench@site")
        bench.run("mirror", "add", "shelf", str(bench.home / "shelf"))
        self._theirs("mirror", "add", "shelf", str(self.spack.home / "shelf"))

    def _theirs(self, *arguments: str) -> Time:
        os.sync()
        return self.spack.once(*debian_scopes(), *arguments)

    def _ours(self, *arguments: str) -> Time:
        def finish() -> None:
            with tempfile.TemporaryFile() as log:
                command = [str(self.bench.binary), *debian_scopes(), *arguments]
                process = subprocess.Popen(command, env=self.bench.environment, stdout=log, stderr=log)
                _, process.returncode, usage = os.wait4(process.pid, 0)
                if process.returncode != 0:
                    log.seek(0)
                    raise SystemExit(log.read().decode())
            self.peak_megabytes = max(self.peak_megabytes, usage.ru_maxrss * 1024 // 10**6)

        os.sync()
        return stopwatch(finish)[1]

    def push(self) -> tuple[Time, Time]:
        for home in (self.bench.home, self.spack.home):
            shutil.rmtree(home / "shelf", ignore_errors=True)
        arguments = ("buildcache", "push", "--update-index", "shelf", self.name)
        return self._ours(*arguments), self._theirs(*arguments)

    def install(self) -> tuple[Time, Time]:
        """Under another root, with the first store gone."""
        for home in (self.bench.home, self.spack.home):
            for store in ("store", "new"):
                shutil.rmtree(home / store, ignore_errors=True)
        ours, theirs = (f"config:install_tree:root:{home}/new" for home in (self.bench.home, self.spack.home))
        return (
            self._ours("-c", ours, "install", "--cache-only", self.name),
            self._theirs("-c", theirs, "install", "--cache-only", self.graph),
        )

    def rows(self, what: str, rounds: int, push_factor: int, install_factor: int) -> Iterator[Row]:
        for verb, job, factor in (("push", self.push, push_factor), ("install", self.install, install_factor)):
            self.peak_megabytes = 0
            ours, theirs = map(median, zip(*(job() for _ in range(rounds))))
            yield Row(f"{verb} {what}, in {self.peak_megabytes} MB", ours, round(theirs.wall / factor), theirs)
            if self.peak_megabytes >= 300:
                raise SystemExit(f"to {verb} {what} took {self.peak_megabytes} MB")

    def check(self, expected: str) -> None:
        for home in (self.bench.home, self.spack.home):
            (program,) = home.glob(f"new/*/{self.name}-*/bin/{self.name}")
            if run([program], {}) != expected:
                raise SystemExit(f"{program} gives the wrong answer")


@contextmanager
def shelves(bench: Bench, rivals: Rivals, name: str) -> Iterator[Shelves]:
    # Spack looks for gpg only if it may bootstrap, and with no sources it can only find the machine's.
    bench.write("spack/config/bootstrap.yaml", "bootstrap:\n  enable: true\n  sources:: []\n")
    keys = rivals.spack.environment["SPACK_GNUPGHOME"] = str(bench.scratch / "gpg")
    try:
        yield Shelves(bench, rivals, name)
    finally:
        run(["gpgconf", "--homedir", keys, "--kill", "all"])
