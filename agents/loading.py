"""A user's agent class, named on the command line. No data file can name one."""

import dis
import runpy
from hashlib import blake2b
from itertools import takewhile
from pathlib import Path
from traceback import extract_tb
from types import CodeType, FunctionType
from typing import Any

from ..model.errors import InputError, unknown_name
from .members.society import ROLES


def load_agent(name: str) -> type:
    """Run FILE.py and return its class, given "FILE.py:CLASS"."""
    file, _, wanted = name.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"--agent {name} must be FILE.py:CLASS, with a file that exists")
    try:
        defined = runpy.run_path(file)
    except (Exception, SystemExit) as error:  # the user's code may fail in any way
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{file}{_line(error, file)}: {cause}. Mend that file") from error
    agents = {key: x for key, x in defined.items() if isinstance(x, type) and issubclass(x, ROLES)}
    if wanted not in agents:
        raise unknown_name(f"agent class in {file}", wanted, agents)
    return agents[wanted]


def _line(error: BaseException, file: str) -> str:
    """The last line of the user's file on the way to an error."""
    places = [(frame.filename, frame.lineno) for frame in extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    lines = [line for name, line in places if line and Path(name) == Path(file)]
    return f", line {lines[-1]}" if lines else ""


def fingerprint(kind: type) -> str:
    """A digest of a user's class that survives a restart, and changes when it is edited."""

    def describe(part: Any) -> Any:
        if isinstance(part, FunctionType):
            return describe(part.__code__)
        if isinstance(part, CodeType):
            return [(step.opname, describe(step.argval)) for step in dis.get_instructions(part)]
        return part if isinstance(part, int | float | str) else None

    own = takewhile(lambda parent: parent not in ROLES, kind.__mro__)
    parts = [
        (name, describe(part))
        for parent in own
        for name, part in sorted(vars(parent).items())
        if isinstance(part, FunctionType) or not name.startswith("__")
    ]
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def code_digest(kind: type) -> str:
    """The same with its file, if it has one, whose constants and helpers it may use."""
    methods = (
        x
        for name, x in vars(kind).items()
        if isinstance(x, FunctionType) and "annotate" not in name
    )
    files = sorted({Path(method.__code__.co_filename) for method in methods})
    texts = b"".join(file.read_bytes() for file in files if file.is_file())
    return blake2b(fingerprint(kind).encode() + texts, digest_size=8).hexdigest()
