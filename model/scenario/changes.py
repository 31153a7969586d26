"""Applying a user's settings to a nested table, and saying what was wrong with them."""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from ..errors import InputError, unknown_name

type SettingValues = dict[str, Any]  # by key, in any form that a scenario's file may give

_FORMS = ("<value>", "<list>", "<table>")  # a trait's tags, which are no part of a key


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """{"a.b": 1} as {"a": {"b": 1}}. Keys further in are not split: a name may be "gpt-3.5"."""
    table: dict[str, Any] = {}
    for key, value in _plain(settings).items():
        *parents, last = key.split(".")
        place = table
        for parent in parents:
            place = place.setdefault(parent, {})
            if not isinstance(place, dict):
                raise InputError(f"{key} and {parent} are both set: give one")
        both_tables = isinstance(value, dict) and isinstance(place.get(last), dict)
        if last in place and not both_tables:
            raise InputError(f"{key} is set twice: give it once")
        place[last] = place[last] | value if both_tables else value
    return table


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def merged(current: Mapping[str, Any], change: Mapping[str, Any]) -> dict[str, Any]:
    """`change` laid over `current`. None removes a key; naming a distribution replaces it whole."""
    result = {} if "distribution" in change else dict(current)
    for key, value in change.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
        else:
            result[key] = value
    return result


def leaves(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Every value that is set, by its dotted key."""
    found = {}
    for key, value in table.items():
        if isinstance(value, dict) and value:
            found |= leaves(value, f"{prefix}{key}.")
        elif value is not None:
            found[prefix + key] = value
    return found


def split(
    table: Mapping[str, Any], is_apart: Callable[[str], bool], prefix: str = ""
) -> tuple[SettingValues, SettingValues]:
    """`table` less the entries that are apart, and those by their dotted keys."""
    rest, apart = {}, {}
    for key, value in table.items():
        if is_apart(prefix + key):
            apart[prefix + key] = value
        elif isinstance(value, dict):
            rest[key], further = split(value, is_apart, f"{prefix}{key}.")
            apart |= further
        else:
            rest[key] = value
    return rest, apart


@contextmanager
def toml_file(path: Path) -> Iterator[dict[str, Any]]:
    """A user's TOML file. Whatever is refused within the block is said of that file."""
    try:
        yield tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def explained(
    error: ValidationError, schema: type[BaseModel], further: Iterable[str] = ()
) -> InputError:
    """One of pydantic's complaints as a line that names the key. `further` keys are valid too."""
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    path = [str(part) for part in problem["loc"] if part not in _FORMS]
    key = ".".join(path)
    if problem["type"] == "extra_forbidden":
        prefix = key.removesuffix(path[-1])
        valid = [prefix + name for name in _keys(schema, path[:-1])]
        return unknown_name("setting", key, [*valid, *(x for x in further if x.startswith(prefix))])
    if problem["type"] == "missing":
        return InputError(f"{key} is missing: give it a value")
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    if problem["type"] == "value_error":
        return InputError(f"{key}: {message}" if key else message)
    if problem["type"] == "model_type":
        message = "it must be a table of settings"
    return InputError(f"{key} cannot be {problem['input']!r:.60}: {message}")


def table_of(annotation: Any) -> type[BaseModel] | None:
    """The table of settings that a field's type holds, if any."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(table_of, get_args(annotation))), None)


def _keys(schema: type[BaseModel], path: list[str]) -> list[str]:
    parts = iter(path)
    for part in parts:
        field = schema.model_fields[part]
        if field.default_factory is dict:
            next(parts, None)  # the user's name for a group or trainer
        schema = table_of(field.annotation) or schema
    return list(schema.model_fields)
