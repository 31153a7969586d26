"""Any nesting of objects and lists, as flat records.

A record holds the measures that lie at one place, and the fields that lie beside or above them.
Its path is the keys and list positions that lead there, without the measures' own names.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ..files.paths import GENERATION
from .names import ASIDE, CONFIG, UNNAMED, Names

MAX_ROWS = 200_000
PATH, POSITION = "\tpath", "\tposition"  # no header has a tab once it is trimmed
A_LIST = "[a list that does not match the records]"
_BY_TIME = re.compile(r"(?i)(.*_)?(gen|generation|iter|iteration|round)s?")
_JOINED = re.compile(r"^\('?|'?, '?|'\)$|(?<=\d)\)$|\|")  # as in ('replace', 1) or replace|seed1
_MOST_FIELDS = 100  # a larger object is data, such as word counts, and not a run's settings
_STATISTICS = dict.fromkeys(("mean", "avg", "average", "value", "values"), "{}")
_STATISTICS |= dict.fromkeys(("se", "sem", "stderr"), "{}_se")

type Steps = tuple[str | int, ...]
type Fields = dict[str, object]


def flatten(
    value: Any, line: int | None, names: Names, file: str = ""
) -> Iterator[tuple[int, Fields]]:
    """The numbered records of a JSON value, each with its PATH and its POSITION in lists."""
    stem = file.rpartition("/")[2]
    value = _plain({stem: value} if CONFIG.fullmatch(stem) and isinstance(value, dict) else value)
    unnamed = (not line or UNNAMED in names.columns.values()) and not _holds(value, names)
    found = _records(value, UNNAMED if unnamed else "", names, file)
    for number, (steps, fields) in enumerate(found.items(), 1):
        places = [step for step in steps if isinstance(step, int)]
        keys = (_JOINED.sub("/", step) for step in steps if isinstance(step, str))
        fields[PATH] = "/".join(keys)
        # The lines of a file may number its runs, but never its generations.
        fields[POSITION] = "/".join(map(str, [line - 1 if line else "", *places]))
        yield line or (places[-1] + 1 if places else number), fields


def _plain(node: Any) -> Any:
    """Dictionaries, lists and single values, out of whatever stands for them."""
    if isinstance(node, str | float | int | None):
        return node.encode(errors="ignore").decode() if isinstance(node, str) else node
    if isinstance(node, pd.DataFrame):
        node = node.reset_index(drop=not any(node.index.names)).to_dict("records")
    if isinstance(node, Mapping | pd.Series):
        if {"columns", "data"} <= set(node.keys()) and _is_grid(node["data"]):  # pandas' "split"
            node = [dict(zip(node["columns"], row, strict=False)) for row in node["data"]]
        elif sum(type(part) is int and str(key).isalpha() for key, part in node.items()) > 1_000:
            return []  # a count or a number for each word, though some words name measures
        else:
            return {str(key).strip(): _plain(part) for key, part in node.items()}
    node = node.tolist() if isinstance(node, np.ndarray | np.generic) else node
    if isinstance(node, list) and len(node) > MAX_ROWS and isinstance(node[0], dict):
        mend = "save them as JSON Lines, and pick fewer with --where"
        raise InputError(f"the table has a list of over {MAX_ROWS:,} records: {mend}")
    return [*map(_plain, node)] if isinstance(node, list | tuple | range) else node


def _is_grid(node: Any) -> bool:
    return isinstance(node, list) and all(isinstance(row, list) for row in node)


def _parts(node: Any) -> dict[Any, Any]:
    return dict(enumerate(node)) if isinstance(node, list) else node


def _holds(node: Any, names: Names) -> bool:
    """Whether a measure is named anywhere inside."""
    if isinstance(node, list):
        return any(_holds(part, names) for part in node)
    return isinstance(node, dict) and any(
        names.is_outcome(key) or (not ASIDE.fullmatch(key) and _holds(part, names))
        for key, part in node.items()
    )


def _records(node: Any, measure: str, names: Names, above: str = "") -> dict[Steps, Fields]:
    """The records at and below `node`, whose numbers are of `measure` unless they are named."""
    if not isinstance(node, dict | list):
        return {(): {measure: node} if measure else {}}
    pairs = measure and _is_grid(node) and len(node) > 2 and {*map(len, node)} == {2}
    if pairs and all(type(time) is int and type(value) is not int for time, value in node[1:]):
        node = [{"generation": time, "value": value} for time, value in node]
    if measure and isinstance(node, dict) and _STATISTICS.keys() & node.keys():
        forms = {key: _STATISTICS.get(key, key if names.key(key) else "") for key in node}
        node = {
            form.replace("{}", measure) or f"{measure} {key}".removeprefix("* "): node[key]
            for key, form in forms.items()
        }
        measure = ""
    found: dict[Steps, Fields] = {}
    beside: Fields = {}
    parts = _parts(node)
    single = [k for k, v in parts.items() if isinstance(k, str) and not isinstance(v, dict | list)]
    # In the record of one period, a list is of samples.
    period = any(map(names.is_outcome, single)) and (
        GENERATION.search(above) or any(map(names.is_time, single))
    )
    for key, part in parts.items():
        if isinstance(key, int):
            below = _records(part, measure, names)
        elif names.is_outcome(key) and not _holds(part, names):
            below = _records(part, key, names)
        elif ASIDE.fullmatch(key):
            below = {}
        elif _holds(part, names):
            below = _records(part, "", names, key)
        else:
            unnamed = measure and not names.key(key) and not isinstance(part, str)
            below = _records(part, measure, names) if unnamed else {}
        if period:
            below = {at: row for at, row in below.items() if int not in map(type, at)}
        if not below and isinstance(key, str):
            beside[f"{key} (list)" if names.is_outcome(key) else key] = part
        step = () if isinstance(key, str) and names.is_outcome(key) else (key,)
        if isinstance(key, str) and key.isdecimal() and _BY_TIME.fullmatch(above):
            step = (f"gen{key}",)
        for steps, fields in below.items():
            found.setdefault((*step, *steps), {}).update(fields)
    if not found and beside:
        found[()] = {}
    lengths = {steps[:-1]: steps[-1] for steps in found if steps}
    for steps, fields in found.items():
        for key, part in beside.items():
            _attach(fields, key, part, steps, lengths.get(steps[:-1]))
    return found


def _attach(fields: Fields, name: str, value: Any, steps: Steps, last: object) -> None:
    """Give a record a field from above it: its own entry, if the field has one for each record."""
    if isinstance(value, list) and steps and last == len(value) - 1:
        _attach(fields, name, _parts(value).get(steps[-1]), (), None)
    elif isinstance(value, dict) and (own := [step for step in steps if step in value]):
        _attach(fields, name, value[own[-1]], steps, last)
    elif isinstance(value, dict) and len(value) <= _MOST_FIELDS:
        for key, part in value.items():
            _attach(fields, f"{name}.{key}", part, steps, last)
    else:
        fields.setdefault(name, A_LIST if isinstance(value, dict | list) else value)
