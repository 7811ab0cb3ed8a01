"""A rebuild after a one-line edit, beside Spack and plain make. Needs cmake, and for the HIP example hipcc."""

from __future__ import annotations

import itertools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row, Time, median, run, timed
from peer import Spack, debian_scopes, twins, write_twin

ROUNDS = 15
IDLE_FILES = 20_000
LISTS = "cmake_minimum_required(VERSION 3.14)\nproject(kiln C)\nadd_executable(kiln main.c)\ninstall(TARGETS kiln)\n"
RECIPE = 'git = "https://example.org/kiln.git"\nversions = { version = "main", branch = "main" }\nlanguages = "c"\n'
TWIN = """\
    git = "https://example.org/kiln.git"
    version("main", branch="main")
    depends_on("c", type="build")
    def cmake_args(self):
        return {options}
"""


def measure(bench: Bench) -> Iterator[Row]:
    example = bench.scratch / "example"
    shutil.copytree(Path(__file__).parents[2] / "examples/gitlab", example)
    install = ("-e", str(example), "install", "saxpy gpu_target=gfx90a build_type=Release")
    yield from compare(bench, "the HIP example", install, example / "saxpy/main.cpp", ["-DCMAKE_CXX_COMPILER=hipcc"])

    bench.write("env/repo/repo.toml", 'namespace = "bench"\n')
    bench.write("env/repo/recipes/kiln.toml", RECIPE + 'build_system = "cmake"\n')
    bench.write("env/spack.yaml", "spack: {specs: [kiln], repos: {bench: repo}, develop: {kiln: {spec: kiln@main}}}")
    bench.write("env/kiln/CMakeLists.txt", LISTS)
    source = bench.write("env/kiln/main.c", "int main(void) { return 0; }\n")
    install = ("-e", str(bench.scratch / "env"), "install", "kiln")
    yield from compare(bench, "one C file", install, source, [])
    for number in range(IDLE_FILES):
        bench.write(f"env/kiln/data/{number // 50}/{number}.txt", "")
    yield from compare(bench, f"one C file among {IDLE_FILES:,}", install, source, [])


def compare(bench: Bench, name: str, install: tuple[str, ...], source: Path, options: list[str]) -> Iterator[Row]:
    plain = bench.scratch / "plain"
    shutil.rmtree(plain, ignore_errors=True)
    usual = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_INSTALL_PREFIX={plain}/prefix"]
    run(["cmake", "-S", source.parent, "-B", plain, *options, *usual])
    # CMake would take a file that changed within a second for up to date.
    make = ["env", "CMAKE_INSTALL_ALWAYS=1", "make", "-C", str(plain), f"-j{bench.jobs}", "install"]
    run(make)
    prefix = Path(bench.run(*install).split()[-1])
    text, edits = source.read_text(), itertools.count()
    ours, direct = [], []
    for _ in range(ROUNDS):
        mark = f"edit number {next(edits)} of {name}"
        source.write_text(f'{text}const char* mark = "{mark}";\n')
        ours.append(bench.once(*install))
        direct.append(timed(make))
        if not all(mark.encode() in next(top.glob("bin/*")).read_bytes() for top in (prefix, plain / "prefix")):
            raise SystemExit(f"the edit did not reach the program of {name}")
    source.write_text(text)
    edited, unedited = in_spack(bench, source, options)
    # Where the compiler takes most of the time, the aim is to be no slower.
    yield Row(f"{name}: install after an edit", median(ours), edited.wall if options else None, edited)
    yield Row(f"{name}: make install after it", median(direct))
    extra = median(Time(a.wall - b.wall, a.cpu - b.cpu) for a, b in zip(ours, direct))
    yield Row(f"{name}: the difference", extra, limit=100)
    yield Row(f"{name}: install with no edit", bench.warm(*install, runs=11), peer=unedited)


def in_spack(bench: Bench, source: Path, options: list[str]) -> tuple[Time, Time]:
    """An install after an edit, and one with no edit."""
    name = source.parent.name
    write_twin(bench, name, "cmake", TWIN.format(options=options))
    spack = Spack(bench, twins(bench)).able_to_install()
    develop = {name: {"spec": f"{name}@main", "path": str(source.parent)}}
    manifest = bench.write(f"spack/{name}/spack.yaml", json.dumps({"spack": {"specs": [name], "develop": develop}}))
    install = (*debian_scopes(), "-e", str(manifest.parent), "install", "--no-checksum")
    spack.once(*install)
    text, edited = source.read_text(), []
    for number in range(3):
        source.write_text(f"{text}int edit = {number};\n")
        edited.append(spack.once(*install))
    unedited = spack.once(*install)
    source.write_text(text)
    return median(edited), unedited
