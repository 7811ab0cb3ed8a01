"""What installing costs, from the request on, beyond the compiler commands themselves."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from generated import Stack, generate
from harness import Bench, Row, Time, median, run, timed
from peer import debian_scopes

PACKAGES = 200
ROUNDS = 3


def measure(bench: Bench) -> Iterator[Row]:
    stack = generate(bench, PACKAGES)
    store = bench.home / "store"
    makefile = plain_makefile(bench, stack)
    install = ("install", f"-j{bench.jobs}", "top")
    ours, plain = [], []
    for _ in range(ROUNDS):
        shutil.rmtree(store)
        shutil.rmtree(bench.home / "cache")
        ours.append(bench.once(*install))
        check(store, stack)
        repeated = bench.warm(*install, runs=11)

        shutil.rmtree(store)
        for product in bench.scratch.glob("unpacked/*/*"):
            if product.suffix == ".so" or product.name == "top":
                product.unlink()
        plain.append(timed(["make", f"-j{bench.jobs}", "-f", makefile, "top"]))
        check(store, stack)
    extra = median(Time((a.wall - b.wall) / PACKAGES, (a.cpu - b.cpu) / PACKAGES) for a, b in zip(ours, plain))
    in_spack = (*debian_scopes(), "install", "--no-checksum", *install[1:])
    yield Row(f"install, {PACKAGES} packages, -j{bench.jobs}", median(ours), peer=stack.spack.once(*in_spack))
    yield Row(f"the same commands under make -j{bench.jobs}", median(plain))
    yield Row("the difference, per package", extra, limit=25)
    yield Row(f"repeated install, {PACKAGES} packages", repeated, peer=stack.spack.beside(repeated, *in_spack))


def plain_makefile(bench: Bench, stack: Stack) -> Path:
    """Records what the wrapper passes to gcc in one install, and makes a makefile of those commands."""
    gcc = shutil.which("gcc") or "gcc"
    calls = bench.scratch / "calls"
    calls.mkdir()
    script = f'#!/bin/sh\n[ -n "$SPACK_SHORT_SPEC" ] && echo "$@" > {calls}/"${{SPACK_SHORT_SPEC%%@*}}"\n'
    recorder = bench.write("recorder/gcc", f'{script}exec {gcc} "$@"\n')
    recorder.chmod(0o755)
    version = run([gcc, "-dumpfullversion"]).strip()

    def use_compiler(program: str | Path) -> None:
        external = f'spec = "gcc@{version} languages=c"\nprefix = "{Path(gcc).parent.parent}"'
        attributes = f'extra_attributes.compilers.c = "{program}"'
        make = f'spec = "gmake@{run(["make", "--version"]).split()[2]}"\nprefix = "{make_prefix()}"'
        bench.write(
            "home/config/packages.toml",
            f"[[packages.gcc.externals]]\n{external}\n{attributes}\n[[packages.gmake.externals]]\n{make}\n",
        )

    use_compiler(recorder)
    prefixes = dict(planned(bench))
    bench.run(f"-cconfig:sandbox:allow_write:[{calls}]", "install", "top")
    use_compiler(gcc)

    rules = [f".PHONY: {' '.join(stack.needs)}"]
    for name, dependencies in stack.needs.items():
        product, directory = ("top", "bin") if name == "top" else (f"lib{name}.so", "lib")
        prefix = shlex.quote(prefixes[name])
        compile_command = f"{gcc} {(calls / name).read_text().strip()}"
        copies = f"install -D {product} {prefix}/{directory}/{product} && install -D {name}.h {prefix}/include/{name}.h"
        source = bench.scratch / "unpacked" / name
        rules.append(f"{name}: {' '.join(dependencies)}\n\t@cd {source} && {compile_command} && {copies}")
    return bench.write("Makefile", "\n".join(rules) + "\n")


def make_prefix() -> Path:
    return Path(os.path.realpath(shutil.which("make") or "make")).parent.parent


def planned(bench: Bench) -> Iterator[tuple[str, str]]:
    for line in bench.run("install", "--dry-run", "top").splitlines():
        _, label, prefix = line.split(" ", 2)
        yield label.partition("@")[0], prefix


def check(store: Path, stack: Stack) -> None:
    (program,) = store.glob("*/top-*/bin/top")
    if run([program], {}) != str(stack.answer):
        raise SystemExit(f"{program} gives the wrong answer")
