"""The door of every public function: its arguments are held to its own annotations."""

import inspect
import math
import os
import reprlib
from annotationlib import Format, ForwardRef
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from importlib import import_module
from numbers import Number
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from .errors import InputError


class _Data:
    """What an argument of `Any` type stands for: texts or a table, in any of their many forms."""


class _Unsuitable(Exception):
    """For an entry of a mapping, it holds that entry's place, hint and value."""


_WORDS = {
    bool: "True or False",
    int: "a whole number",
    float: "a finite number",
    str: "text",
    Path: "a path",
    _Data: "a path or data",
}


def checked[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """`function`, raising `InputError` for an argument of the wrong type or an unusable file."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)

    @wraps(function)
    def door(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            given = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{function.__name__}(): {error}") from None
        for name, value in given.arguments.items():
            parameter = signature.parameters[name]
            if value is parameter.default:
                continue
            hint = _hint(parameter.annotation)
            if hint in (str, str | None) and isinstance(value, Number) and type(value) is not bool:
                value = str(value)  # such as period=2, as the command line would give it
            try:
                given.arguments[name] = _as(hint, value)
            except _Unsuitable as error:
                place, hint, value = error.args or ("", hint, value)
                message = f"{name}{place} must be {_words(hint)}, not {_shown(value)}"
                raise InputError(message) from None
        try:
            return function(*given.args, **given.kwargs)
        except OSError as error:
            raise InputError(str(error)) from error
        except KeyError as error:
            if not function.__name__.startswith("plot_"):  # a figure only looks things up
                raise
            raise InputError(
                f"{function.__name__} needs another kind of result, or a name that this one "
                f"holds: {str(error.args[0]).partition('. ')[0]}"
            ) from error

    return door


def _hint(annotation: Any) -> Any:
    if isinstance(annotation, ForwardRef):  # its module puts off the import of xarray
        return annotation.evaluate(locals={"xr": import_module("xarray")}, format=Format.FORWARDREF)
    return _Data if annotation is Any else annotation


def _as(hint: Any, value: Any) -> Any:
    """`value` in the plain type that `hint` names. A hint not understood here lets all through."""
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if isinstance(hint, TypeAliasType):
        return _as(hint.__value__, value)
    if origin is UnionType:
        for part in parts:
            try:
                return _as(part, value)
            except _Unsuitable as error:
                if error.args:
                    raise
        raise _Unsuitable
    understood = origin is Literal or isinstance(origin, type)
    if origin in (Any, inspect.Parameter.empty) or not understood:
        return value
    if getattr(value, "shape", None) == () and origin in _WORDS:  # NumPy's scalars, and the like
        value = value.item()
    if origin is _Data:
        if value is None or isinstance(value, Number) or type(value) is object:
            raise _Unsuitable
        return _as(Path, value) if isinstance(value, os.PathLike) else value
    if origin is Mapping and isinstance(value, Mapping) and parts:
        return {_as(parts[0], key): _entry(key, parts[1], item) for key, item in value.items()}
    if origin in (Sequence, Iterable, list) and parts:
        if origin is not Iterable and parts[0] is str and isinstance(value, str):
            return [value]
        return _items(parts[0], value)
    if origin is Path and isinstance(value, os.PathLike):
        return Path(value)
    if origin is bool and isinstance(value, int) and value in (0, 1):
        return bool(value)
    if origin in (int, float):
        return _number(value, whole=origin is int)
    if value in parts if origin is Literal else isinstance(value, origin):
        return value
    raise _Unsuitable


def _entry(key: str, hint: Any, value: Any) -> Any:
    try:
        return _as(hint, value)
    except _Unsuitable:
        raise _Unsuitable(f" of {key}", hint, value) from None


def _items(hint: Any, value: Any) -> Any:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise _Unsuitable
    if getattr(value, "shape", None) == ():
        raise _Unsuitable
    if isinstance(value, range) and hint is int:  # it may be too long to list
        return value
    return [_as(hint, item) for item in value]


def _number(value: Any, *, whole: bool) -> float:
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    if isinstance(value, float) and math.isfinite(value) and (value.is_integer() or not whole):
        return int(value) if whole else value
    raise _Unsuitable


def _words(hint: Any) -> str:
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if isinstance(hint, TypeAliasType):
        return _words(hint.__value__)
    if origin is UnionType:
        return " or ".join(_words(part) for part in parts if part is not NoneType)
    if origin is Literal:
        return " or ".join(map(repr, parts))
    if origin is Mapping:
        return "a dict by name"
    if origin in (Sequence, Iterable, list) and parts:
        return f"a list (each {_words(parts[0])})"
    return _WORDS.get(origin) or ("a class" if origin is type else f"a {origin.__name__}")


def _shown(value: Any) -> str:
    brief = value is None or isinstance(value, int | float | str | list | tuple | dict)
    return " ".join(reprlib.repr(value).split()) if brief else f"a {type(value).__name__}"
