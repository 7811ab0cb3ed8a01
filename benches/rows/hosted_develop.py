"""`ci generate`, and a rebuild after an edit, for package.py recipes beside Spack. Both start from a lockfile."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from harness import Bench, Row, Time, median, run, timed
from peer import debian_scopes, outside
from rivals import Rivals

ROUNDS = 3
PIPELINE = "specs: [stack-top], mirrors: {buildcache-destination: cache}, ci: {target: gitlab}"
DEVELOP = "specs: [stack-lib0], develop: {stack-lib0: {spec: stack-lib0@=1.0}}"


def measure(bench: Bench) -> Iterator[Row]:
    stack = bench.scratch / "stack"
    run([sys.executable, outside("RPM_SPACK_REFERENCE").with_name("tools") / "make-stack", stack])
    rivals = Rivals(bench, stack / "spack_repo/stack")
    tools = {
        "ours": ([str(bench.binary)], bench.environment),
        "theirs": (rivals.spack.program, rivals.spack.environment),
    }

    def call(tool: str, environment: str, *arguments: str) -> Time:
        program, variables = tools[tool]
        directory = bench.scratch / tool / environment
        command = [*program, *debian_scopes(), "-e", str(directory), *arguments]
        return timed(command, {**variables, "CI_PROJECT_DIR": str(directory)})

    def generate(tool: str) -> Time:
        return call(tool, "pipeline", "ci", "generate", "--output-file", str(bench.scratch / f"{tool}.yml"))

    def rebuild(tool: str) -> Time:
        with next((bench.scratch / tool / "develop/stack-lib0").glob("*.c")).open("a") as source:
            source.write("/* edited */\n")
        return call(tool, "develop", "install", "--no-checksum")

    for tool in tools:
        for environment, manifest in (("pipeline", PIPELINE), ("develop", DEVELOP)):
            bench.write(f"{tool}/{environment}/spack.yaml", f"spack: {{view: false, {manifest}}}\n")
        bench.write(f"{tool}/pipeline/cache/empty", "")
        call(tool, "develop", "develop")
    for name, work in (("ci generate, 50 package.py libraries", generate), ("a package.py after an edit", rebuild)):
        ours, theirs = (median([work(tool) for _ in range(ROUNDS + 1)][1:]) for tool in tools)
        yield Row(name, ours, peer=theirs)
