"""Everyday commands on a large store, beside Spack with the same prefixes. Nothing is built."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from graphs import record, solve, variously_solved
from harness import Bench, Row, Time, median, run, stopwatch
from peer import Spack, add_catalogue, recorded, reference_scope

INSTALLS = 2_000
PACKAGE = "hdf5"


def measure(bench: Bench) -> Iterator[Row]:
    add_catalogue(bench)
    graph = solve(bench, reference_scope(), PACKAGE)
    chosen = f"{PACKAGE}/{next(iter(graph))}"
    nodes = {**graph, **variously_solved(bench, reference_scope(), recorded(solvable=True), INSTALLS)}
    record(bench, nodes)
    furnish(bench)
    spack = Spack(bench).warmed()
    spack.adopt(nodes, spack.home / "store")
    tree = bench.scratch / "modules"
    modules = {"default": {"roots": {"lmod": str(tree)}, "lmod": {"core_compilers": ["gcc@12"]}}}
    for home in ("home", "spack"):
        bench.write(f"{home}/config/modules.yaml", json.dumps({"modules": modules}))
        bench.write(f"{home}/env/spack.yaml", json.dumps({"spack": {"specs": [chosen], "view": True}}))
    bench.run("-e", str(bench.home / "env"), "install")
    spack.lock([{"hash": next(iter(graph)), "spec": chosen}], graph)

    def compare(name: str, times_faster: int, command: str, check: Callable[[str], bool]) -> Row:
        def median_of(runs: int, home: Path, call: Callable[..., str]) -> Time:
            times = []
            for _ in range(1 + runs):
                shutil.rmtree(tree, ignore_errors=True)
                output, time = stopwatch(lambda: call(*(word.format(home=home) for word in command.split())))
                if not check(output):
                    raise SystemExit(f"{command} gave a wrong answer in {home}:\n{output[:2000]}")
                times.append(time)
            return median(times[1:])

        peer = median_of(2, spack.home, lambda *words: run([*spack.program, *words], spack.environment))
        return Row(
            f"{name}, {len(nodes):,} installs", median_of(11, bench.home, bench.run), peer.wall / times_faster, peer
        )

    def is_whole_tree(_: str) -> bool:
        # Spack gives up on recipes that look for their own files in these empty prefixes, which only saves it time.
        is_ours = (tree / ".rpm-spack.lock").exists()
        return sum(1 for _ in tree.rglob("*.lua")) >= len(nodes) // (1 if is_ours else 2)

    yield compare("find", 50, "find", lambda output: output.count("@") >= len(nodes))
    yield compare(f"load {PACKAGE}", 50, f"load --sh {chosen}", lambda output: f"/{PACKAGE}-" in output)
    yield compare("env activate", 50, "env activate --sh {home}/env", lambda output: "/view/bin" in output)
    yield compare("module lmod refresh", 20, "module lmod refresh -y --delete-tree", is_whole_tree)


def furnish(bench: Bench) -> None:
    """Gives each prefix the usual directories and a run environment."""
    for prefix in bench.home.glob("store/linux-*/*"):
        for directory in ("bin", "lib/pkgconfig", "share/man"):
            (prefix / directory).mkdir(parents=True)
        (prefix / ".spack/environment.json").write_text('{"run": [], "dependents": []}')
