"""Installing 50 tiny package.py libraries beside Spack, which shows each tool's own cost, and then using them."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from harness import Bench, Row, median, run
from peer import debian_scopes, outside
from rivals import Rivals

ROUNDS = 3
EVERYDAY = [
    "install stack-top",
    "find -d stack-top",
    "location -i stack-top",
    "dependents -i stack-lib0",
    "verify libraries stack-top",
    "verify manifest ALL",
    "module tcl refresh -y",
    "reindex",
    "config get packages",
    "compiler list",
]


def measure(bench: Bench) -> Iterator[Row]:
    stack = bench.scratch / "stack"
    run([sys.executable, outside("RPM_SPACK_REFERENCE").with_name("tools") / "make-stack", stack])
    rivals = Rivals(bench, stack / "spack_repo/stack")
    # Spack's first solve writes bytecode.
    rivals.theirs("stack-lib0")
    from_request = rivals.theirs("stack-top")
    (graph,) = rivals.their_graphs("stack-top")
    ours, from_graph = zip(*((rivals.ours("stack-top"), rivals.theirs(graph)) for _ in range(ROUNDS)))
    for home in (bench.home, rivals.spack.home):
        (program,) = home.glob("store/*/stack-top-*/bin/stack-top")
        if run([program], {}) != (stack / "expected").read_text():
            raise SystemExit(f"{program} gives the wrong answer")
    yield Row("50 package.py libraries", median(ours), limit=round(from_request.wall / 5), peer=from_request)
    theirs = median(from_graph)
    yield Row("the same, where only Spack has a solved graph", median(ours), peer=theirs)

    names = ["stack-top", *(f"stack-lib{number}" for number in range(49))]

    def compare(command: str, rounds: int) -> Row:
        words = [*debian_scopes(), *command.replace("ALL", " ".join(names)).split()]
        theirs = median(rivals.spack.once(*words) for _ in range(rounds))
        ours = median(bench.once(*words) for _ in range(rounds))
        return Row(f"`{command}`, 50 installs", ours, peer=theirs)

    # Spack writes a build's log after its manifest, and its `verify` would stop there.
    for log in rivals.spack.home.glob("store/*/*/.spack/spack-build-out.txt.gz"):
        log.unlink()
    for tool in ("home", "spack"):
        bench.write(
            f"{tool}/config/modules.yaml", f"modules: {{default: {{roots: {{tcl: {bench.scratch}/{tool}/tcl}}}}}}"
        )
    yield from (compare(command, 1 if command.startswith("install") else ROUNDS) for command in EVERYDAY)
    yield from (compare(command, 1) for command in ("uninstall -y stack-top", "gc -y"))
