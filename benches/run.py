"""Times whole rpm-spack processes and prints a table of medians.

Each file in rows/ is one benchmark, and has a function `measure(bench)` that yields its rows.
The exit status is 1 if a row misses its limit, or if a benchmark fails; the others still run.
"""

from __future__ import annotations

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

from harness import Bench, Row  # noqa: E402


def figure(number: float) -> str:
    return f"{number:,.{0 if number >= 100 else 1}f}"


def table(rows: list[tuple[str, Row]]) -> str:
    def cells(name: str, row: Row) -> list[str]:
        limit = "" if row.aim is None else f"{row.aim:,.0f}{', **missed**' if row.missed else ''}"
        over = "over " if row.peer and row.peer.is_cut_short else ""
        peer = [over + figure(row.peer.wall), over + figure(row.ratio)] if row.peer else ["", ""]
        return [name, row.name, figure(row.time.wall), *peer, limit]

    head = ["Name", "Job", "Ours, ms", "Spack, ms", "Times faster", "Aim, ms"]
    lines = [head, ["---"] * 2 + ["--:"] * 4, *(cells(*row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> int:
    known = sorted(path.stem for path in Path(__file__).with_name("rows").glob("[!_]*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="a release build of rpm-spack")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(known)} (default: all)")
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} does not exist; run: cargo build --release")
    for name in set(arguments.names) - set(known):
        parser.error(f"there is no benchmark named {name}; use {', '.join(known)}")

    jobs = len(os.sched_getaffinity(0))
    print(f"{jobs} cores, load average {os.getloadavg()[0]:.1f}", file=sys.stderr)
    rows: list[tuple[str, Row]] = []
    failed: list[str] = []
    with tempfile.TemporaryDirectory(prefix="rpm-spack-bench-") as shared:
        for name in arguments.names or known:
            print(f"measuring {name}", file=sys.stderr)
            with tempfile.TemporaryDirectory(prefix="rpm-spack-bench-") as scratch:
                bench = Bench(arguments.binary.resolve(), Path(scratch).resolve(), jobs, Path(shared))
                try:
                    for row in importlib.import_module(f"rows.{name}").measure(bench):
                        print(table([(name, row)]).splitlines()[-1], file=sys.stderr)
                        rows.append((name, row))
                except SystemExit as failure:
                    print(f"{name} failed: {failure}", file=sys.stderr)
                    failed.append(name)
    print(table(sorted(rows, key=lambda named: named[0])))
    if failed:
        raise SystemExit(f"these benchmarks failed: {', '.join(failed)}")
    return int(any(row.missed for _, row in rows))


if __name__ == "__main__":
    sys.exit(main())
