"""Finding and running programs."""

import os
import sys
from contextlib import ExitStack
from typing import Any, Dict, List, Optional

from . import tracing
from .environment import EnvironmentModifications
from .errors import ProcessError
from .filesystem import is_exe


def _is_captured(stream: Any) -> bool:
    return stream is str or stream is str.split


class Executable:
    #: Whether each command is written to standard output, which is then a build's log.
    announced = False

    def __init__(self, name: Any) -> None:
        self.exe: List[str] = [str(name)]
        self.returncode: Optional[int] = None
        self.ignore_quotes = False
        self._changes = EnvironmentModifications()
        self._variables: Dict[str, str] = {}

    path = property(lambda self: self.exe[0])
    name = property(lambda self: os.path.basename(self.path))
    command = property(lambda self: " ".join(self.exe))

    def add_default_arg(self, *args: Any) -> None:
        self.exe.extend(map(str, args))

    def add_default_env(self, key: str, value: Any) -> None:
        self._variables[key] = str(value)

    def add_default_envmod(self, envmod: EnvironmentModifications) -> None:
        self._changes.extend(envmod)

    def copy(self) -> "Executable":
        import copy

        return copy.deepcopy(self)

    def with_default_args(self, *args: Any) -> "Executable":
        longer = self.copy()
        longer.add_default_arg(*args)
        return longer

    def _environment(self, env: Any, extra_env: Any) -> Optional[Dict[str, str]]:
        if env is None and not (extra_env or self._changes or self._variables):
            return None
        variables = dict(os.environ) if env is None else {}
        for layer in (self._changes, self._variables, env, extra_env):
            if isinstance(layer, EnvironmentModifications):
                layer.apply_modifications(variables)
            elif layer:
                variables.update((name, str(value)) for name, value in layer.items())
        return variables

    def __call__(
        self,
        *args: Any,
        fail_on_error: bool = True,
        ignore_errors: Any = (),
        ignore_quotes: Optional[bool] = None,
        timeout: Optional[float] = None,
        env: Any = None,
        extra_env: Any = None,
        input: Any = None,
        output: Any = None,
        error: Any = None,
    ) -> Optional[str]:
        """A stream is a file or its name. `str` captures and returns it, and `str.split` shows it too."""
        import subprocess

        command = self.exe + [str(argument) for argument in args]
        output_start = self._announce(command)
        with ExitStack() as opened, tracing.paused():

            def stream(given: Any, mode: str) -> Any:
                if isinstance(given, (str, os.PathLike)):
                    return opened.enter_context(open(given, mode))
                return subprocess.PIPE if _is_captured(given) else given

            streams = {"stdin": stream(input, "rb"), "stdout": stream(output, "wb")}
            streams["stderr"] = streams["stdout"] if error == output else stream(error, "wb")
            try:
                # Children inherit the jobserver's descriptors, and the lock on the prefix.
                variables = self._environment(env, extra_env)
                done = subprocess.run(command, env=variables, close_fds=False, timeout=timeout, **streams)
            except OSError as cause:
                raise ProcessError(f"cannot run {self.path}: {cause.strerror}") from cause
            except subprocess.TimeoutExpired as late:
                if fail_on_error:
                    raise ProcessError(f"{self.name} was still running after {timeout} s") from late
                done = subprocess.CompletedProcess(command, -9, late.stdout, late.stderr)
        self.returncode = status = done.returncode
        texts = [(data or b"").decode(errors="replace") for data in (done.stdout, done.stderr)]
        failed = fail_on_error and status not in (
            0,
            *([ignore_errors] if isinstance(ignore_errors, int) else ignore_errors),
        )
        for text, given in zip(texts, (output, error)):
            if given is str.split or failed and self.announced:
                sys.stdout.write(text)
        if failed:
            ending = f"ended with status {status}" if status > 0 else f"was killed by signal {-status}"
            failure = ProcessError(f"{self.name} {ending}", None if self.announced else "".join(texts).strip())
            failure.output_start = output_start
            raise failure
        return "".join(texts) if _is_captured(output) or _is_captured(error) else None

    def _announce(self, command: List[str]) -> Optional[int]:
        """Gives the place in the log at which the command's output starts."""
        if not self.announced:
            return None
        import shlex

        print("==>", *map(shlex.quote, command), flush=True)
        return os.fstat(1).st_size

    def __eq__(self, other: object) -> bool:
        return self.exe == getattr(other, "exe", None)

    def __hash__(self) -> int:
        return hash(tuple(self.exe))

    def __str__(self) -> str:
        return " ".join(self.exe)

    def __repr__(self) -> str:
        return f"<exe: {self.exe}>"


def which_string(*names: str, path: Any = None, required: bool = False) -> Optional[str]:
    for name in names:
        if path is None and os.sep not in name:
            # Noted as one fact, so that a PATH that gives the same answer loads nothing again.
            tracing.note("Program", name)
            with tracing.paused():
                found = _search(name, os.environ.get("PATH", ""))
        else:
            found = _search(name, [os.curdir] if os.sep in name else path)
        if found:
            return found
    if required:
        raise ProcessError(f"{' or '.join(names)} is needed, and is not on the search path")
    return None


def _search(name: str, path: Any) -> Optional[str]:
    directories = path.split(os.pathsep) if isinstance(path, str) else path
    candidates = (os.path.abspath(os.path.join(str(directory), name)) for directory in directories)
    return next(filter(is_exe, candidates), None)


def which(*names: str, path: Any = None, required: bool = False) -> Optional[Executable]:
    found = which_string(*names, path=path, required=required)
    return Executable(found) if found else None
