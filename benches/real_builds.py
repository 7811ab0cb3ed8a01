"""Installs catalogue packages from their real sources, and checks what they leave in the store.

Without arguments it builds the packages in $RPM_SPACK_REFERENCE/real-builds-files.jsonl, and each must have the files
that Spack installed. Every program and library must resolve under an empty environment. $RPM_SPACK_HOME must have the
catalogue among its repositories, and what is installed there is not built again. The exit status is 1 on any fault.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

sys.dont_write_bytecode = True

from peer import debian_scopes, outside  # noqa: E402


def recorded_builds() -> dict[str, tuple[list[str], set[str]]]:
    """For each spec, the dependencies that Spack built, and the files that it installed."""
    records = map(json.loads, (outside("RPM_SPACK_REFERENCE") / "real-builds-files.jsonl").read_text().splitlines())
    return {record["spec"]: (record["built_dependencies"], set(record["files"])) for record in records}


def installed_files(prefix: Path) -> set[str]:
    paths = (path.relative_to(prefix) for path in prefix.rglob("*") if path.is_symlink() or not path.is_dir())
    return {str(path) for path in paths if not {".spack", "__pycache__"} & set(path.parts)}


def unresolved(prefix: Path, files: set[str]) -> Iterator[str]:
    for name in sorted(files):
        path = prefix / name
        if path.is_symlink():
            continue
        with path.open("rb") as file:
            start = file.readline(4096)
        if start.startswith(b"\x7fELF"):
            said = subprocess.run(["/usr/bin/ldd", path], env={}, capture_output=True, text=True).stdout
            yield from (f"{name}: {line.strip()}" for line in said.splitlines() if "not found" in line)
        elif start.startswith(b"#!/") and path.parent.name == "bin" and not os.path.exists(start[2:].split()[0]):
            yield f"{name}: its interpreter is missing"


def faults(binary: Path, spec: str, dependencies: list[str], expected: set[str] | None) -> list[str]:
    pins = (f"-cpackages:{name}:require:'@{version}'" for name, version in (it.split("@") for it in dependencies))
    done = subprocess.run(
        [binary, *debian_scopes(), *pins, "install", "--deprecated", spec], capture_output=True, text=True
    )
    if done.returncode:
        return [line for line in done.stderr.splitlines() if not line.startswith(("==>", "[+]"))]
    prefix = Path(done.stdout.splitlines()[-1].partition(" ")[2])
    files = installed_files(prefix)
    differences = [] if expected is None else sorted(files ^ expected)
    return [f"{'extra' if it in files else 'missing'}: {it}" for it in differences] + list(unresolved(prefix, files))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("specs", nargs="*", metavar="SPEC", help="recorded or not (default: all that are recorded)")
    arguments = parser.parse_args()
    recorded = recorded_builds()
    specs, good = arguments.specs or list(recorded), 0
    for spec in specs:
        found = faults(arguments.binary, spec, *recorded.get(spec, ([], None)))
        good += not found
        print(f"{'FAULT' if found else 'ok'} {spec}", *found[:40], sep="\n    ", flush=True)
    print(f"{good} of {len(specs)} are right")
    return int(good < len(specs))


if __name__ == "__main__":
    sys.exit(main())
