"""The annotated fields of a user's agents, as settings beside those of the agents' tables."""

import math
import re
from annotationlib import Format, get_annotations
from collections.abc import Iterable, Mapping
from functools import lru_cache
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
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def declared_by(agents: Any) -> AgentSettings:
    """The defaults of these classes' settings. What is no agent is refused elsewhere."""
    kinds = agents if isinstance(agents, Iterable) else [agents]
    tables = (_of_class(kind) for kind in kinds if isinstance(kind, type))
    return {key: value for table in tables for key, value in table.items()}


@lru_cache(maxsize=32)
def _of_class(kind: type) -> AgentSettings:
    if not (role := next((each for each in kind.__mro__ if "_table" in vars(each)), None)):
        return {}
    table, found = vars(role)["_table"], {}
    taken = {name for each in _TABLES[table][1] for name in each.model_fields}
    for parent in reversed(kind.__mro__):
        if parent in role.__mro__:
            taken |= {*vars(parent), *get_annotations(parent, format=Format.STRING)}
            continue
        for name, hint in get_annotations(parent, format=Format.STRING).items():
            default: Any = getattr(kind, name, None)
            if isinstance(default, (*_KINDS,)) and not (name[0] == "_" or "ClassVar" in hint):
                is_amount = type(default) is int and not re.search(r"\bint\b", hint)
                found[name] = float(default) if is_amount else default
    return {f"{table}.{name}": x for name, x in found.items() if name not in taken}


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
