"""Finding installed software through recipes' own detection. `src/host/detection.rs` is the other side."""

import faulthandler
import os
import re
import sys
from contextlib import suppress
from typing import Any, Dict, List, Optional, Tuple

from .channel import ask
from .errors import SpecError, describe_failure
from .filesystem import is_exe
from .lang import memoized
from .sources import class_in
from .spec import Spec


def _from_detection(
    spec_str: str, *, external_path: Optional[str], external_modules: Any = None, extra_attributes: Any = None
) -> Any:
    spec: Any = Spec(spec_str)
    spec.external_path, spec.external_modules = external_path, external_modules
    spec.extra_attributes = dict(extra_attributes or {})
    return spec


setattr(Spec, "from_detection", staticmethod(_from_detection))  # noqa: B010


class Detectable:
    """The part of every package that is about detection."""

    name: Any

    @classmethod
    def determine_variants(cls, objs: List[str], version_str: str) -> Any:
        return ""

    @classmethod
    def determine_spec_details(cls, prefix: str, objs_in_prefix: List[str]) -> Any:
        """`prefix` is the directory that the files are in."""
        recipe: Any = cls
        files = recipe.filter_detected_exes(prefix, objs_in_prefix) if hasattr(cls, "filter_detected_exes") else None
        by_version: Dict[str, List[str]] = {}
        for file in objs_in_prefix if files is None else files:
            try:
                version = recipe.determine_version(file)
            except Exception:
                # The patterns also match other packages' programs, which answer in ways that no recipe expects.
                continue
            if version:
                by_version.setdefault(version, []).append(file)
        specs = []
        for version, found in by_version.items():
            answer = cls.determine_variants(found, version)
            for each in answer if isinstance(answer, list) else [answer]:
                variants, given = (each, {}) if isinstance(each, str) else each
                attributes = dict(given)
                place = {
                    "external_path": attributes.pop("prefix", None),
                    "external_modules": attributes.pop("modules", None),
                }
                # A program that only looks like this package's may give something that is no version.
                with suppress(SpecError):
                    specs.append(
                        _from_detection(f"{cls.name}@{version} {variants}", extra_attributes=attributes, **place)
                    )
        return specs


@memoized
def _names_in(directory: str) -> List[str]:
    try:
        return sorted(os.listdir(directory))
    except OSError:
        return []


def _is_library(path: str) -> bool:
    """One for this machine, and no linker script."""
    from .elf import get_elf_compat

    try:
        return get_elf_compat(path) == get_elf_compat(sys.executable)
    except Exception:
        return False


def _prefix_of(directory: str, markers: Tuple[str, ...]) -> str:
    parts = directory.split(os.sep)
    ends = [position for position, part in enumerate(parts) if part.lower() in markers]
    return os.sep.join(parts[: ends[-1]]) or os.sep if ends else directory


def _plain(value: Any) -> Any:
    """As the configuration can hold it."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, (list, tuple, set)):
        return list(map(_plain, value))
    return value if isinstance(value, (bool, int, float)) else str(value)


def detect(recipe: List[str], patterns: List[str], are_libraries: bool, given: List[str]) -> Dict[str, List[Any]]:
    """The recipe is loaded only if some file matches."""
    faulthandler.enable(all_threads=False)
    matches = re.compile("|".join(f"(?:{pattern})" for pattern in patterns)).search
    accepts, markers = (_is_library, ("lib", "lib64")) if are_libraries else (is_exe, ("bin", "sbin"))
    outcome: Dict[str, List[Any]] = {"found": [], "failures": []}
    for directory in given or (ask("detection.library_directories") if are_libraries else ()):
        files = list(filter(accepts, (os.path.join(directory, name) for name in _names_in(directory) if matches(name))))
        if not files:
            continue
        cls = class_in(*recipe)
        try:
            specs = cls.determine_spec_details(directory, files) or []
        except Exception as error:
            outcome["failures"].append((directory, describe_failure(error)))
            continue
        for spec in [specs] if isinstance(specs, Spec) else specs:
            attributes = getattr(spec, "extra_attributes", {})
            try:
                getattr(cls, "validate_detected_spec", lambda *arguments: None)(spec, attributes)
            except Exception as error:
                outcome["failures"].append((directory, describe_failure(error)))
                continue
            external = {
                "path": str(getattr(spec, "external_path", None) or _prefix_of(directory, markers)),
                "module": _plain(getattr(spec, "external_modules", None) or []) or None,
                "extra_attributes": _plain(attributes),
            }
            outcome["found"].append((str(spec), external))
    return outcome
