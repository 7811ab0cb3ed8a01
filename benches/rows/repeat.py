"""Asking for what is installed already."""

from collections.abc import Iterator

from generated import generate
from harness import Bench, Row
from peer import debian_scopes

PACKAGES = 20


def measure(bench: Bench) -> Iterator[Row]:
    spack = generate(bench, PACKAGES).spack
    install = (*debian_scopes(), "install", "--no-checksum", "top")
    spack.once(*install)
    yield Row(f"repeated install, {PACKAGES} packages", bench.warm("install", "top"), 15, spack.once(*install))
