"""Solving and queries on the whole catalogue, beside Spack.

Spack takes a quarter of an hour for all the requests; RPM_SPACK_REQUESTS=N takes every Nth.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import Bench, Row, median, stopwatch
from peer import Spack, add_catalogue, catalogue, reference_scope

PLUMBING = {"compiler-wrapper", "gcc-runtime", "glibc"}
QUERIES = [("info", "hdf5"), ("list",), ("providers", "mpi")]


def answered(result: subprocess.CompletedProcess[str]) -> set[str]:
    """A refusal says nothing."""
    return facts(json.loads(result.stdout)["spec"]["nodes"] if result.returncode == 0 else [])


def facts(nodes: Iterable[dict[str, Any]]) -> set[str]:
    """One line for each thing that a graph says."""
    lines = set()
    for node in (node for node in nodes if node["name"] not in PLUMBING):
        label = f"{node['name']}@{node['version']}"
        lines.add(f"{label} patches {node.get('patches', [])}")
        for name, value in (item for item in node["parameters"].items() if item[1] != []):
            lines.add(f"{label} {name}={sorted(value) if isinstance(value, list) else value}")
        for edge in (edge for edge in node.get("dependencies", []) if edge["name"] not in PLUMBING):
            lines.add(f"{label} -> {edge['name']} {sorted(edge['parameters']['deptypes'])}")
    return lines


def measure(bench: Bench) -> Iterator[Row]:
    # It shares no index with other benchmarks, since making one is timed.
    spack, scope = Spack(replace(bench, shared=None)), reference_scope()
    by_path = Bench(bench.binary, bench.scratch / "by-path", bench.jobs)
    _, first_solve = stopwatch(lambda: spack.run(*scope, "spec", "zlib"))
    yield Row(
        "first index, beside Spack's first solve", by_path.once("repo", "add", str(catalogue())), peer=first_solve
    )
    add_catalogue(bench)
    homes = {"kept clone": bench, "path": by_path}

    for query in QUERIES:
        theirs = median(stopwatch(lambda: spack.run(*query))[1] for _ in range(3))  # noqa: B023
        for kind, home in homes.items():
            yield Row(f"{' '.join(query)} ({kind})", home.warm(*query, runs=21), peer=theirs)

    lines = Path(__file__).parent.with_name("further-requests.txt").read_text().splitlines()
    requests = [line for line in lines if not line.startswith("#")][:: int(os.environ.get("RPM_SPACK_REQUESTS", 1))]
    rows: dict[str, list[Row]] = {kind: [] for kind in homes}
    same = 0
    for request in requests:
        arguments = (*scope, "spec", "--json", request)
        answer, theirs = stopwatch(lambda: spack.run(*arguments))  # noqa: B023
        for kind, home in homes.items():
            results, times = zip(*(stopwatch(lambda: home.attempt(*arguments)) for _ in range(5)))  # noqa: B023
            rows[kind].append(Row(request, median(times), peer=theirs))
        difference = sorted(answered(answer) ^ answered(results[0]), key=len)
        same += not difference
        verdict = f"differs in {difference[:4]}" if difference else "same" if answer.returncode == 0 else "both refuse"
        print(f"{request}: {verdict}; {rows['kept clone'][-1].time} beside {theirs}", file=sys.stderr)
    print(f"{same} of {len(requests)} answers are the same", file=sys.stderr)
    for kind, measured in rows.items():
        middle = statistics.median_low(row.ratio for row in measured)
        for label, ratio in (("median", middle), ("least", min(row.ratio for row in measured))):
            row = next(row for row in measured if row.ratio == ratio)
            yield Row(f"spec, {label} ratio of {len(measured)}: {row.name} ({kind})", row.time, peer=row.peer)
