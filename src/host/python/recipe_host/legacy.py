"""What recipes from before Spack 1.0 expect: names that they never import, and Spack's private modules."""

import importlib
import os
import sys
import types
from importlib.machinery import ModuleSpec
from typing import Any, Dict, Optional

from . import errors, repositories, unsupported
from .callbacks import CallbacksMeta
from .environment import set_env
from .executable import Executable
from .lang import tty
from .legacy_recipes import BUILD_SYSTEMS, COMPILERS, Builtins
from .machine import host_platform
from .tracing import Trace, paused
from .variants import ConditionalValues, DisjointSets

_OLD_NAMES = BUILD_SYSTEMS + "._package_api_v1"


def _preserve_environment(*names: str) -> Any:
    return set_env(**{name: os.environ.get(name) for name in names})


def _version_output(compiler: str, *arguments: str, **ignored: Any) -> Any:
    return Executable(compiler)(*arguments, output=str, error=str)


#: Private names that recipes used.
_EQUIVALENTS: Dict[str, Any] = {
    "spack.build_environment.dso_suffix": "so",
    "spack.build_environment.get_rpaths": lambda package: package.rpath,
    "spack.builder.PhaseCallbacksMeta": CallbacksMeta,
    "spack.compiler.UnsupportedCompilerFlag": errors.CompilerError,
    "spack.compiler.get_compiler_version_output": _version_output,
    "spack.compilers.supported_compilers": COMPILERS.copy,
    "spack.phase_callbacks.PhaseCallbacksMeta": CallbacksMeta,
    "spack.platforms.host": host_platform,
    "spack.util.environment.get_path": lambda name: list(filter(None, os.environ.get(name, "").split(":"))),
    "spack.util.environment.preserve_environment": _preserve_environment,
    "spack.variant.DisjointSetsOfValues": lambda *sets: DisjointSets(sets),
    "spack.variant._ConditionalVariantValues": ConditionalValues,
}


def _exports(module: Any) -> Dict[str, Any]:
    names = getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]
    return {name: getattr(module, name) for name in names}


def seed(module: Any, trace: Trace, source: str) -> None:
    """Gives an old recipe the recipe API, and the catalogue's build systems if there is a catalogue."""
    vars(module).update(_exports(sys.modules["spack.package"]), spack=sys.modules["spack"], llnl=StandIn("llnl"))
    vars(module).update(
        __builtins__=Builtins(), SpecError=errors.SpecError, UnsupportedCompilerFlag=errors.CompilerError
    )
    trace.facts.add(("Repository", "builtin", None))
    for repository in repositories.REPOSITORIES:
        if repository.namespace == "builtin" and not repository.legacy:
            trace.implied.add(_OLD_NAMES)
            try:
                with paused():
                    vars(module).update(_exports(importlib.import_module(_OLD_NAMES)))
            except ModuleNotFoundError as missing:
                if not _OLD_NAMES.startswith(str(missing.name)):
                    raise
    if "CMakePackage.define" in source and hasattr(module, "CMakePackage"):
        # It was a static method.
        base = module.CMakePackage
        members = {"define": staticmethod(sys.modules[base.__module__].define), "__module__": base.__module__}
        module.CMakePackage = type(base)(base.__name__, (base,), members)


def moved_to(name: str) -> Optional[str]:
    """Today's name for a build system's module."""
    parent, _, member = name.rpartition(".")
    return f"{BUILD_SYSTEMS}.{member}" if parent == "spack.build_systems" else None


class StandIn(types.ModuleType):
    """A private module of Spack. It has whatever the recipe API has, and any other name fails when it is used."""

    def __getattr__(self, name: str) -> Any:
        api = sys.modules["spack.package"]
        if name == "__all__":
            return [] if self.__name__ == "spack" else api.__all__
        if name.startswith("__"):
            raise AttributeError(name)
        # On `spack` itself, `version` and `variant` are modules and not directives.
        if self.__name__ != "spack" or not name.islower():
            for source in (tty,) if self.__name__.endswith(".tty") else (api, errors):
                if hasattr(source, name):
                    return getattr(source, name)
        path = f"{self.__name__}.{name}"
        if path in _EQUIVALENTS:
            return _EQUIVALENTS[path]
        if name.endswith("Error"):
            setattr(self, name, type(name, (errors.SpackError,), {}))
        elif name[0].isupper():
            setattr(self, name, unsupported.Value(path) if name.isupper() else unsupported.kind(path))
        else:
            return importlib.import_module(path)
        return getattr(self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        unsupported.refuse(self.__name__)

    def __str__(self) -> str:
        return str(self())


class _StandInLoader:
    def create_module(self, spec: ModuleSpec) -> StandIn:
        return StandIn(spec.name)

    def exec_module(self, module: StandIn) -> None:
        """There is nothing to run."""


def stand_in(name: str) -> Optional[ModuleSpec]:
    loader: Any = _StandInLoader()
    return (
        ModuleSpec(name, loader, is_package=True) if name.partition(".")[0] in ("spack", "llnl", "archspec") else None
    )
