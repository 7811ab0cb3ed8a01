"""Hard solves on the whole catalogue: refusals, a hundred roots at once, and ten thousand installs to reuse."""

from __future__ import annotations

import random
from collections.abc import Iterator

from graphs import record, variously_solved
from harness import Bench, Row, Time, stopwatch
from peer import Spack, add_catalogue, recorded, reference_scope

ROOTS = 100
INSTALLS = 10_000
UNFINISHED_BY_SPACK = [
    "hdf5 ~mpi ^openmpi",
    "kokkos +cuda +rocm",
    "petsc +cuda ^cuda@9",
    "py-scipy@1.7 ^python@3.12",
    "mlperf-deepcam",
    "py-nexusforge",
]


def measure(bench: Bench) -> Iterator[Row]:
    add_catalogue(bench)
    spack, solvable = Spack(bench).warmed(), recorded(solvable=True)
    yield from spread(spack, "recorded requests", solvable, None, None)
    yield from spread(spack, "recorded refusals", recorded(solvable=False), None, 1000)
    yield from spread(spack, "requests that Spack did not finish", UNFINISHED_BY_SPACK, None, 1000)

    names = bench.run("list").split()
    for seed in range(3):
        command = spec(*compatible_roots(bench, names, seed))
        ours = bench.warm(*command, runs=3)
        yield Row(f"{ROOTS} random roots together, set {seed}", ours, 2000, spack.beside(ours, *command))

    nodes = variously_solved(bench, reference_scope(), [*solvable, *random.Random(0).sample(names, 300)], INSTALLS)
    record(bench, nodes)
    spack.adopt(nodes, spack.home / "store")
    yield from spread(spack, f"recorded requests, {INSTALLS:,} installs", solvable, 100, 2000)


def spec(*request: str) -> list[str]:
    return [*reference_scope(), "spec", "--json", *request]


def spread(spack: Spack, name: str, requests: list[str], usual: float | None, worst: float | None) -> Iterator[Row]:
    """Spack is given only the two requests that are our median and our slowest."""
    bench = spack.bench
    bench.attempt(*spec("zlib"))
    times: dict[str, Time] = {request: stopwatch(lambda: bench.attempt(*spec(request)))[1] for request in requests}  # noqa: B023
    ranked = sorted(times, key=lambda request: times[request].wall)
    for label, request, limit in (
        (f"median of {len(times)}", ranked[len(times) // 2], usual),
        ("slowest", ranked[-1], worst),
    ):
        theirs = spack.beside(times[request], *spec(request), may_refuse=not bench.attempt(*spec(request)).stdout)
        yield Row(f"{name}: {label} ({request})", times[request], limit, theirs)


def compatible_roots(bench: Bench, names: list[str], seed: int) -> list[str]:
    """Random packages, less those that cannot share a graph with the ones before them."""
    waiting = random.Random(seed).sample(names, 4 * ROOTS)
    roots: list[str] = []
    while len(roots) < ROOTS:
        roots += [waiting.pop() for _ in range(ROOTS - len(roots))]
        while (result := bench.attempt(*spec(*roots))).returncode != 0:
            named = set(result.stderr.partition("error:")[2].splitlines()[0].split())
            roots.remove(next(root for root in reversed(roots) if root in named))
    return roots
