"""Concretizing the catalogue's own Linux stacks, with stand-ins for the compilers in their container images.

RPM_SPACK_STACKS names some of them, separated by spaces.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from harness import Bench, Row, stopwatch
from peer import Spack, outside

GCC = "gcc@{} languages:=c,c++,fortran"
CLANG = "llvm@{} +clang"
X86, ARM = "x86_64", "aarch64"
#: Each stack's CPU family, and what its image has that its manifest does not declare for this machine.
STACKS = {
    "aws-pcluster-neoverse_v1": (ARM, [GCC.format("7.3.1"), "slurm@22.05.8 +pmix"]),
    "aws-pcluster-x86_64_v4": (X86, [GCC.format("7.3.1")]),
    "bootstrap-x86_64-linux-gnu": (X86, [GCC.format("13.2.0")]),
    "build_systems": (X86, [GCC.format("13.2.0")]),
    "data-vis-sdk": (X86, [GCC.format("11.1.0")]),
    "developer-tools-aarch64-linux-gnu": (ARM, [GCC.format("13.2.0")]),
    "developer-tools-x86_64_v3-linux-gnu": (X86, [GCC.format("13.2.0")]),
    "e4s": (X86, [GCC.format("11.4.0")]),
    "e4s-cray-rhel": (X86, []),
    "e4s-cray-sles": (X86, [GCC.format("10.3.0")]),
    "e4s-neoverse-v2": (ARM, [GCC.format("11.4.0")]),
    "e4s-oneapi": (X86, [GCC.format("13.3.0"), "intel-oneapi-compilers@2025.3.1"]),
    "e4s-rocm-external": (X86, [GCC.format("13.3.0")]),
    "hep": (X86, [GCC.format("13.2.0")]),
    "ml-linux-aarch64": (ARM, [GCC.format("13.3.0"), CLANG.format("18.1.3")]),
    "ml-linux-x86_64": (X86, [GCC.format("13.3.0"), CLANG.format("18.1.3")]),
    "radiuss": (X86, [GCC.format("13.2.0")]),
    "radiuss-aarch64": (ARM, [GCC.format("13.2.0")]),
    "tools-sdk": (X86, [GCC.format("11.1.0")]),
    "tutorial": (X86, [GCC.format("15.2.0"), GCC.format("14.3.0"), CLANG.format("21.1.8")]),
}
LIMITS = {"e4s": 30_000}


def machine(family: str, externals: list[str]) -> str:
    programs = {"compilers": {"c": "/usr/bin/gcc", "cxx": "/usr/bin/g++", "fortran": "/usr/bin/gfortran"}}
    packages: dict[str, Any] = {"all": {"target": [family]}} if family == ARM else {}
    for spec in [*externals, "glibc@2.36"]:
        external = {"spec": f"{spec} target={family}", "prefix": "/usr", "extra_attributes": programs}
        packages.setdefault(spec.partition("@")[0], {"externals": []})["externals"].append(external)
    return json.dumps({"packages": packages})


def measure(bench: Bench) -> Iterator[Row]:
    checkout = outside("RPM_SPACK_CATALOGUE")
    for name in (".ci", "repos"):
        if not (bench.scratch / name).exists():
            (bench.scratch / name).symlink_to(checkout / name)
    spack = Spack(bench).warmed()
    for name in os.environ.get("RPM_SPACK_STACKS", "").split() or STACKS:
        manifest = bench.write(f"stacks/{name}/spack.yaml", (checkout / "stacks" / name / "spack.yaml").read_text())
        for home in ("home", "spack"):
            bench.write(f"{home}/config/packages.yaml", machine(*STACKS[name]))
        scopes = ["-e", str(manifest.parent), f"-cconfig:install_tree:root:{bench.home}/store"]
        scopes += ["-cconcretizer:targets:host_compatible:false"]
        if name.startswith("e4s-cray-"):
            scopes += ["-C", str(checkout / ".ci/gitlab/configs" / name.removeprefix("e4s-"))]
        bench.run(*scopes, "providers", "mpi")
        result, time = stopwatch(lambda: bench.attempt(*scopes, "concretize", "-f"))  # noqa: B023
        if result.returncode == 0:
            # Spack would download an include that we skip, and then solve another problem.
            includes_url = "path: https://" in manifest.read_text()
            theirs = None if includes_url else spack.beside(time, *scopes, "concretize", "-f")
            yield Row(f"concretize {name}", time, LIMITS.get(name), theirs)
        else:
            print(f"{name} is refused:\n{result.stderr[result.stderr.find('error:') :]}", file=sys.stderr)
