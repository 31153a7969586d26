"""Whose each row is, and when: its condition, its series and its generation."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ..files.headers import IGNORE, match_headers
from ..files.numerals import is_blank
from ..files.paths import NO_CONDITION, NO_SERIES
from ..files.periods import as_labels, count_generations, period_days, read_days, read_generations
from ..files.sheets import header_key, refuse_cells, some
from ..files.starts import shared_starts
from .names import (
    CALENDAR,
    DERIVED,
    FACTORS,
    KEYS,
    LIST,
    PLACE,
    SETTINGS,
    TIMES,
    UNNAMED,
    VALUES,
    Names,
    usual_headers,
    usual_name,
)
from .sheet import Layout

MAX_GENERATIONS = 1_000
MAX_CONDITIONS = 50

type Parts = dict[str, list[str]]  # the headers that make the condition, and the series


def match_columns(layout: Layout) -> tuple[dict[str, str], Parts]:
    """The header of each name, and those that surely make the condition and the series."""
    name, sheet, listed = layout.name, layout.sheet, list(layout.sheet.columns)
    columns, own = dict(layout.names.columns), {}
    for key in KEYS[:2]:
        if "+" in (joined := columns.get(key, "")) and joined not in listed:
            each = [match_headers(name, listed, {key: []}, {key: h}) for h in joined.split("+")]
            own[key] = [found[key] for found in each if found]
            columns[key] = own[key][0]
    # A usual header over words, such as a `generation` that holds the text, is somebody else's.
    worded = [
        header
        for header, cells in sheet.items()
        if layout.names.key(str(header)) in ("generation", *VALUES) and cells.dtype == "str"
        if not cells.str.match(r"\W?[\d.]|\[").any()
    ]
    likely = usual_headers(h for h in listed if h not in worded and (h != PLACE or layout.in_order))
    usual = {key: found or [key] for key, found in likely.items()}
    headers = match_headers(name, listed, usual, columns)
    headers = {k: h for k, h in headers.items() if k not in KEYS or sheet.loc[:, h].count()}
    for key in headers.keys() & KEYS[:2]:
        if key in columns or header_key(headers[key]) == key:
            own.setdefault(key, [headers[key]])
    time = headers.get("generation", "generation")
    if "generation" not in columns and not re.search("(?i)gen|iter", time):
        # A round is not the time where dates run on, and nor are steps of training.
        dated = any(sheet[headers[key]].nunique() > 1 for key in CALENDAR if key in headers)
        if dated or as_labels(sheet.loc[:, time]).str.endswith("0").all():
            del headers["generation"]
    return headers, own


def identify(sheet: pd.DataFrame, headers: Mapping[str, str], names: Names, own: Parts) -> Parts:
    """The columns that tell runs apart. Rows clash if they give one run's measure at one time.

    A column that is not the user's `own` choice is taken only where rows clash without it, so a
    seed that changes with each generation does not cut a series to pieces.
    """
    when = [headers[key] for key in TIMES if key in headers]
    times = sheet.groupby(when[:1] if "generation" in headers else when, dropna=False).ngroup()
    held = [~is_blank(sheet.loc[:, headers[key]]) for key in VALUES if key in headers]
    outcomes = [rows for rows in held if names.is_outcome(str(rows.name))] or held
    parts = {key: list(own.get(key, ())) for key in KEYS[:2]}

    def runs(*more: str) -> pd.Series:
        chosen = [sheet[header] for header in (*parts["condition"], *parts["series"], *more)]
        return times.groupby([times * 0, *chosen], dropna=False).ngroup()

    def clashes(*more: str) -> int:
        periods = runs(*more) * len(times) + times
        return sum(periods[rows].duplicated().sum() for rows in outcomes)

    def lasts(header: str) -> bool:
        """Whether it leaves a series of several periods, as a row's own number does not."""
        return times.groupby(runs(header)).nunique().max() > 1 or times.nunique() == 1

    def like(key: str) -> list[str]:
        return [h for h in sheet if names.key(h) == key and names.columns.get(key) != IGNORE]

    def rank(header: str) -> int:
        return FACTORS.index(usual) if (usual := usual_name(header)) in FACTORS else -1

    for key in parts:
        if (header := headers.get(key)) and not parts[key]:
            needed = clashes(header) < clashes()
            sure = (needed or header in DERIVED) and lasts(header)
            brief = needed and times.nunique() == 2  # a shared start, and one period of each arm
            if sure or brief or sheet.loc[:, header].nunique(dropna=False) == 1:
                parts[key].append(header)

    def extend(key: str, candidates: list[str]) -> None:
        # What the user mapped is added to only by the layout.
        for header in (h for h in candidates if key not in names.columns or h in DERIVED):
            if (before := clashes()) and clashes(header) < before and lasts(header):
                parts[key].append(header)

    shares = [headers[key] for key in SETTINGS if key in headers]
    extend("condition", [*sorted(like("condition"), key=rank), *shares])
    extend("series", like("series"))
    if LIST in sheet:  # runs that a field of their own describes may be arms, and not replicates
        fields = [h for h in sheet if not names.key(h) and h not in (*DERIVED, UNNAMED)]
        fields = [h for h in fields if sheet.loc[:, h].groupby(runs(LIST)).nunique().max() < 2]
        extend("condition", sorted(fields, key=lambda header: sheet[header].nunique()))
    extend("series", [header for header in (LIST, PLACE) if header in sheet])
    return parts


def labelled(sheet: pd.DataFrame, headers: list[str]) -> pd.Series:
    """The cells of some columns as one label, which is missing where they all are."""
    if not headers:
        return pd.Series("", sheet.index, dtype="str")
    cells = [as_labels(sheet.loc[:, header]).str.normalize("NFC") for header in headers]
    if len(cells) > 1:
        return cells[0].str.cat(cells[1:], sep="/", na_rep="").str.strip("/").replace("", None)
    return cells[0]


def share_start(
    kept: pd.DataFrame, pool: pd.DataFrame, parts: Parts, headers: Mapping[str, str]
) -> tuple[pd.DataFrame, list[str]]:
    """Give a generation 0 that is no condition's own to each series that has none.

    It is sought in `pool`, which still has the conditions that the user did not pick.
    """

    def runs(sheet: pd.DataFrame) -> list[pd.Series]:
        labels = (labelled(sheet, parts[key]) for key in parts)
        return [label.replace([NO_CONDITION, NO_SERIES], "").fillna("") for label in labels]

    conditions, series = runs(pool)
    first = np.asarray(pd.to_numeric(pool[headers["generation"]], errors="coerce")) == 0
    if not (starts := shared_starts(zip(conditions, series, first, strict=True))):
        return kept, []
    # The mix of the next corpus belongs to the arm, and not to the start.
    settings = [headers[k] for key in SETTINGS for k in (key, f"{key}_se") if k in headers]
    own, copies = dict(iter(pool.groupby([conditions, series]))), []
    arms = dict(iter(kept.groupby(runs(kept))))
    for arm, start in ((arms[run], own[start]) for run, start in starts.items() if run in arms):
        copy = start.copy()
        for header in {*parts["condition"], *parts["series"], *settings}:
            values = arm[header].dropna().unique()
            copy[header] = pd.Series(values[0] if len(values) == 1 else None, copy.index)
        copies.append(copy.set_axis(copy.index + f" {len(copies)}").astype(kept.dtypes))
    given = {condition for condition, _ in starts.values()}
    used = [row for start in starts.values() for row in own[start].index]
    used += list(conditions.loc[conditions.isin(given - {*conditions.loc[~first]})].index)
    under = some(sorted(f"'{label}'" if label else "no condition" for label in given))
    note = f"The generation 0 under {under} is given to each series that has none."
    return pd.concat([kept.drop(used, errors="ignore"), *copies]), [note] if copies else []


def read_keys(
    name: str,
    sheet: pd.DataFrame,
    cells: Mapping[str, pd.Series],
    parts: Parts,
    period: str | float | None,
) -> tuple[pd.DataFrame, set[str], list[str]]:
    """Each row's condition, series, generation and period; the time columns; the assumptions."""
    calendar = next((key for key in CALENDAR if key in cells), "month")
    time = "generation" if "generation" in cells else calendar
    rows, notes = pd.DataFrame({key: labelled(sheet, parts[key]) for key in parts}), []
    for key in filter(parts.get, parts):
        why = f"needs its {key}, like the rest"
        refuse_cells(name, sheet.loc[:, parts[key][0]], rows[key].isna(), why)
    rows["series"] = rows["series"].str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    used = {time, calendar} & set(cells)
    labels = as_labels(cells.get(calendar, cells[time])).fillna("")
    if calendar == "year" and "month" in cells:
        labels = (labels + "-" + as_labels(cells["month"])).rename(cells["month"].name)
        used.add("month")
    for key in parts:
        usual = rows[key].groupby(rows[key].str.casefold()).transform("first")
        timed = rows.assign(time=cells[time], period=labels)
        odd = some(rows.loc[usual != rows[key], key].unique())
        if odd and timed.assign(**{key: usual}).duplicated().sum() == timed.duplicated().sum():
            notes.append(f"Letter case is ignored in the {key} {odd}.")
            rows[key] = usual

    if time == "generation" or (time == "period" and labels.str.fullmatch(r"\d{1,3}").all()):
        generations = read_generations(name, cells[time])
        labels = labels if len(used) > 1 else as_labels(generations)
        if period is not None and period_days(period):
            notes.append("The table counts its own generations, so the period was not used.")
    else:
        days = read_days(name, labels.mask(labels == ""))
        generations, said = count_generations(days, [rows.loc[:, key] for key in parts], period)
        notes += said
    why = f"is past the limit of {MAX_GENERATIONS:,} generations"
    mend = "Calendar time goes in a year or date column, with a --period long enough"
    refuse_cells(name, cells[time], generations > MAX_GENERATIONS, f"{why}. {mend}")
    if rows.loc[:, "condition"].nunique() > MAX_CONDITIONS:
        raise InputError(f"{name} has over {MAX_CONDITIONS} conditions: pick fewer with --where")
    return rows.assign(generation=generations.astype(np.int64), period=labels), used, notes


def merge_periods(name: str, rows: pd.DataFrame, time: pd.Series, mend: str) -> pd.DataFrame:
    """One row for each period, out of rows that each give some of its measures."""
    if not rows.duplicated(KEYS).any():
        return rows
    values, periods = rows.drop(columns=[*KEYS, "period"]), [rows[key] for key in KEYS]
    differs = (values.notna() & (values != values.groupby(periods).transform("first"))).any(axis=1)
    repeated = differs | pd.concat([rows[KEYS], values.notna()], axis=1).duplicated()
    if repeated.any():
        first = str((rows[KEYS] == rows.loc[repeated, KEYS].iloc[0]).all(axis=1).idxmax())
        why = f"is a duplicate of the period in row {first.partition('\t')[0]}. {mend}"
        refuse_cells(name, time, repeated, why)
    return rows.groupby(KEYS, sort=False, as_index=False).first()


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Conditions as they first appear, and series 2 before series 10."""
    series = pd.factorize(rows["series"], sort=True)[0]
    number = np.asarray(pd.to_numeric(rows["series"], errors="coerce"))
    order = np.lexsort((rows["generation"], series, number, pd.factorize(rows["condition"])[0]))
    return rows.iloc[order].reset_index(drop=True)
