"""The annotated fields of a user's agents, as settings beside those of the agents' tables."""

import math
import re
from annotationlib import Format, get_annotations
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

from ..errors import InputError
from .roles import CuratorTraits, Group, KeyholderTraits, NamedTrainer, Writers

type Value = bool | int | float | str
type AgentSettings = dict[str, Value]  # by dotted key, such as "curator.reform_generation"

# For each table, where one named agent's own settings stand, and the keys that are taken.
_TABLES = {
    "curator": (r"trainers\..+\.curator", (CuratorTraits,)),
    "trainer": (r"trainers\..+", (NamedTrainer,)),
    "writers": (r"writers\.groups\..+", (Writers, Group)),
    "keyholder": ("keyholder", (KeyholderTraits,)),
}
_FIELDS = "__settings__"
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def declared_by(agents: Any) -> AgentSettings:
    """The defaults of these classes' settings. What is no agent is refused elsewhere."""
    kinds = agents if isinstance(agents, Iterable) else [agents]
    tables = (_of_class(kind) for kind in kinds if isinstance(kind, type))
    return {key: value for table in tables for key, value in table.items()}


def _of_class(kind: type) -> AgentSettings:
    if not hasattr(kind, "_table"):
        return {}
    # On the class itself, since one that is sent to a worker loses its annotations on the way.
    if _FIELDS not in vars(kind):
        setattr(kind, _FIELDS, dict(_fields(kind)))
    found = {}
    for key, is_real in vars(kind)[_FIELDS].items():
        if isinstance(default := getattr(kind, key.partition(".")[2], None), (*_KINDS,)):
            found[key] = 1.0 * default if is_real and type(default) is int else default
    return found


def _fields(kind: type) -> Iterator[tuple[str, bool]]:
    """Each annotated field's key, and whether it is meant for any real number."""
    role = next(each for each in kind.__mro__ if "_table" in vars(each))
    table = vars(role)["_table"]
    taken = {name for each in _TABLES[table][1] for name in each.model_fields}
    for parent in reversed(kind.__mro__):
        hints = get_annotations(parent, format=Format.STRING)
        if parent in role.__mro__:
            taken |= {*vars(parent), *hints}
        for name, hint in hints.items():
            if not (name in taken or name[0] == "_" or re.search("ClassVar|Final", hint)):
                yield f"{table}.{name}", bool(re.search("float|Real|Array", hint))


def shared_key(key: str) -> str:
    """`curator.NAME` for `trainers.lab.curator.NAME`, and so on."""
    place, _, name = key.rpartition(".")
    tables = (table for table, (own, _) in _TABLES.items() if re.fullmatch(own, place))
    return f"{next(tables, place)}.{name}"


def with_changes(settings: AgentSettings, changes: Mapping[str, Any]) -> AgentSettings:
    """Each change takes the type of the setting's present value. None removes it."""
    changed = dict(settings)
    for key, value in changes.items():
        kind = next(kind for kind in _KINDS if isinstance(settings[shared_key(key)], kind))
        is_number = isinstance(value, Real) and type(value) is not bool and math.isfinite(value)
        if value is None:
            changed.pop(key, None)
        elif type(value) is kind is not float or (is_number and _holds(kind, value)):
            changed[key] = kind(value)
        else:
            raise InputError(f"{key} cannot be {value!r:.60}: it must be {_KINDS[kind]}")
    return changed


def _holds(kind: type, number: Any) -> bool:
    return kind is float or (kind is int and number == int(number))


def of_agent(settings: AgentSettings, *places: str) -> AgentSettings:
    """By name, those that stand in these tables. A later table wins."""
    split = [(*key.rpartition(".")[::2], value) for key, value in settings.items()]
    return {name: value for place in places for table, name, value in split if table == place}
