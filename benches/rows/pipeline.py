"""Writing the pipeline for 500 packages, none of which the cache has."""

from __future__ import annotations

from collections.abc import Iterator

from generated import generate
from harness import Bench, Row, Time, median
from peer import debian_scopes

PACKAGES = 500
LIMIT = 2000
MANIFEST = "spack: {specs: [top], view: false, mirrors: {buildcache-destination: cache}, ci: {target: gitlab}}"


def measure(bench: Bench) -> Iterator[Row]:
    spack = generate(bench, PACKAGES).spack
    manifest = bench.write("env/spack.yaml", MANIFEST)
    bench.write("env/cache/empty", "")
    command = ("-e", str(manifest.parent), "ci", "generate", "--output-file", str(bench.scratch / "pipeline"))
    spack.environment["CI_PROJECT_DIR"] = theirs = str(bench.write("spack/env/spack.yaml", MANIFEST).parent)
    unsolved_in_spack, solved_in_spack = (spack.once(*debian_scopes(), "-e", theirs, *command[2:]) for _ in range(2))
    for system in ("gitlab", "jenkins", "azure", "github"):
        time = bench.warm(*command, "--target", system, runs=11)
        text = (bench.scratch / "pipeline").read_text()
        if not all(f"lib{number}" in text for number in range(PACKAGES - 1)):
            raise SystemExit(f"the pipeline for {system} lacks packages")
        yield Row(
            f"ci generate for {system}, {PACKAGES} packages",
            time,
            LIMIT,
            solved_in_spack if system == "gitlab" else None,
        )

    def unsolved() -> Time:
        manifest.with_name("rpm-spack.lock").unlink()
        return bench.once(*command)

    yield Row("for gitlab, with no lockfile", median(unsolved() for _ in range(5)), LIMIT, unsolved_in_spack)
