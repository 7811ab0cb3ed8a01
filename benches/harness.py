"""What benchmarks share: a scratch home, a clock and the rows of the table."""

from __future__ import annotations

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Time:
    """In milliseconds. CPU time includes every process that was waited for."""

    wall: float
    cpu: float
    #: Whether the command was stopped before it had finished.
    is_cut_short: bool = False


@dataclass(frozen=True)
class Row:
    name: str
    time: Time
    limit: float | None = None
    #: What Spack took for the same job.
    peer: Time | None = None

    @property
    def ratio(self) -> float:
        return self.peer.wall / self.time.wall if self.peer else 0

    @property
    def aim(self) -> float | None:
        """Half of Spack's time, unless the row has a limit of its own."""
        return self.peer.wall / 2 if self.limit is None and self.peer else self.limit

    @property
    def missed(self) -> bool:
        return self.aim is not None and self.time.wall > self.aim


def median(times: Iterable[Time]) -> Time:
    walls, cpus = zip(*((one.wall, one.cpu) for one in times))
    return Time(statistics.median(walls), statistics.median(cpus))


def run(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> str:
    """The stdout of a command that must succeed."""
    result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stderr[-4000:]}")
    return result.stdout


def stopwatch(work: Callable[[], T]) -> tuple[T, Time]:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu_before, start = cpu(), time.perf_counter()
    result = work()
    return result, Time((time.perf_counter() - start) * 1000, (cpu() - cpu_before) * 1000)


def timed(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Time:
    return stopwatch(lambda: run(command, environment))[1]


@dataclass(frozen=True)
class Bench:
    binary: Path
    scratch: Path
    jobs: int
    #: For what several benchmarks of one run can share.
    shared: Path | None = None

    @property
    def home(self) -> Path:
        return self.scratch / "home"

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "RPM_SPACK_HOME": str(self.home)}

    def write(self, relative: str, content: str | bytes) -> Path:
        path = self.scratch / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, *arguments: str) -> str:
        return run([self.binary, *arguments], self.environment)

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs a command that may fail, but must not crash."""
        result = subprocess.run([self.binary, *arguments], env=self.environment, capture_output=True, text=True)
        if result.returncode not in (0, 1):
            raise SystemExit(f"{' '.join(arguments)} crashed:\n{result.stderr[-4000:]}")
        return result

    def once(self, *arguments: str) -> Time:
        return timed([self.binary, *arguments], self.environment)

    def warm(self, *arguments: str, runs: int = 51) -> Time:
        """The median after a first run, which detects compilers and fills the caches."""
        self.run(*arguments)
        return median(self.once(*arguments) for _ in range(runs))
