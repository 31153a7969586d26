"""Which of a user's columns is which, and which of their rows are wanted."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...model.errors import InputError, unknown_name
from .periods import as_labels, day_span, parse_days
from .sheets import header_key, some, tidy

IGNORE = "none"  # `--column perplexity=none` leaves that column out
_CALENDAR = {"date", "period", "year"}
UNITS = {"%": 0.01, "percent": 0.01, "nats": 1.0, "bits": float(np.log(2))}

type Where = Mapping[str, object]  # the value, values or range wanted in each column


def split_unit(header: str) -> tuple[str, float]:
    """('tail_mass', 0.01) for 'Tail mass (%)': the name, and the factor to standard units."""
    name, _, unit = header_key(header.replace("%", " %")).rpartition("_")
    return (name, UNITS[unit]) if name and unit in UNITS else (header_key(header), 1.0)


def spellings(names: Mapping[str, Sequence[str]], columns: Mapping[str, str]) -> set[str]:
    """Every header key by which the header row can be recognized."""
    usual = {header for headers in names.values() for header in headers}
    with_units = {f"{header}_{unit}" for header in usual for unit in UNITS}
    return {*usual, *with_units, *map(header_key, columns.values())}


def match_headers(
    table: str, headers: list[str], names: Mapping[str, Sequence[str]], columns: Mapping[str, str]
) -> dict[str, str]:
    """The header of each name: the user's own from `columns`, or the first of its usual ones."""

    def find(wanted: str) -> list[str]:
        exact = [header for header in headers if header == wanted]
        return exact or [h for h in headers if header_key(wanted) in (header_key(h), keys[h])]

    keys = {header: split_unit(header)[0] for header in headers}
    found: dict[str, list[str]] = {}
    for given, wanted in columns.items():
        name = header_key(given)
        if name not in names:
            raise unknown_name("column", given, [n for n in names if not n.endswith("_se")])
        found[name] = find(wanted)
        if not found[name] and wanted != IGNORE:
            raise InputError(f"{table}: {unknown_name('header', wanted, filter(None, headers))}")
    for name, matches in list(found.items()):
        if f"{name}_se" in names:  # a standard error follows its measure
            found.setdefault(f"{name}_se", find(f"{keys[matches[0]]}_se") if matches else [])
    taken = {header for matches in found.values() for header in matches}
    for name, usual in names.items():
        free = ([h for h in headers if keys[h] == key and h not in taken] for key in usual)
        found.setdefault(name, next(filter(None, free), []))
    for name, matches in found.items():
        if len(matches) > 1:
            both = f"both '{matches[0]}' and '{matches[1]}'"
            raise InputError(f"{table}: {both} are the {name} column: rename one")
    return {name: matches[0] for name, matches in found.items() if matches}


def select_rows(
    table: str, sheet: pd.DataFrame, headers: Mapping[str, str], where: Where, *, must_match: bool
) -> tuple[pd.DataFrame, set[str]]:
    """The rows that match `where`, and the headers that it names."""
    by_name = {header_key(header): header for header in sheet.columns if header} | dict(headers)
    named = set()
    for column, wanted in where.items():
        if header_key(column) not in by_name:
            raise InputError(f"{table}: {unknown_name('column', column, by_name)}")
        header = by_name[header_key(column)]
        cells = sheet.loc[:, [header]].iloc[:, 0]
        cells = cells.astype("str") if cells.dtype == object else cells
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        labels = as_labels(tidy(pd.Series(distinct))).fillna("")
        keys = {header_key(header), *(key for key in headers if headers[key] == header)}
        keep = pd.Series(False, index=labels.index)
        if isinstance(wanted, str) or not isinstance(wanted, Iterable):
            wanted = [wanted]
        for value in wanted:
            matches = matching(labels, str(value).strip(), dates=bool(keys & _CALENDAR))
            if must_match and not matches.any():
                seen = some(labels.unique())
                raise InputError(f"{table}: no row has {column}={value}. It has: {seen}")
            if ".." in str(value) and keys & {"generation", *_CALENDAR}:
                matches |= labels == ""  # nobody can say that it is outside, so it is refused later
            keep |= matches
        sheet = sheet.loc[keep.to_numpy()[codes]]
        named.add(header)
    return sheet, named


def matching(labels: pd.Series, value: str, *, dates: bool = False) -> pd.Series:
    """Labels equal to `value`, or within it if it is a range such as 1990..1999 or ..2021.

    Labels that are `dates` are compared as such, even where they look like numbers.
    """
    if (labels == value).any():
        return labels == value
    low, high = value.split("..", 1) if ".." in value else (value, value)
    numbers: Any = pd.to_numeric(labels.str.replace(",", "."), errors="coerce")
    bounds: Any = pd.to_numeric(pd.Series([low or "-inf", high or "inf"]), errors="coerce")
    numeric = numbers.notna().any() and bounds.notna().all()
    if (dates or (".." in value and not numeric)) and (span := day_span(low, high)):
        days = parse_days(labels)[0]
        # A date that cannot be read is kept, to be refused as it is without a range.
        unread = days.isna() & labels.str.contains(r"^\d+[./-]\d+[./-]\d") & dates
        if days.notna().any() or unread.any():
            return days.between(*span) | unread
    if numeric:
        return numbers.between(bounds[0], bounds[1])
    return labels.str.casefold() == value.casefold()
