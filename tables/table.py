"""The Hook 6 table: a row of measurements for each period of each series."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..model.errors import InputError
from ..model.measures import DECLARED, MEASURES, SOURCE_PREFIX, TRACK_B
from .files.headers import Where, select_rows
from .files.numerals import is_blank
from .files.periods import as_labels
from .files.sheets import header_key, refuse_cells
from .layouts.advice import ask_for_unknowns, doubts, labelling, on_measures, read_as
from .layouts.keys import identify, in_order, match_columns, merge_periods, read_keys, share_start
from .layouts.names import DERIVED, FROM_PATH, NAMES, TIMES, UNFITTED, VALUES, Names
from .layouts.sheet import Layout
from .layouts.sources import find_files, gather
from .layouts.values import COUNTS, Values
from .reference import WORDFREQ, resolve_base

_DESCRIPTIVE = ("tokens", "documents")  # written by `measure` for the reader's eye


@dataclass(frozen=True, eq=False)
class Table:
    """Checked measurements.

    Attributes:
        rows: Sorted by `condition` (in order of first appearance), `series` and `generation`.
            Then `period` (the user's label), each measure that has a value with its `NAME_se`
            (NaN: unknown, 0: exact), and `sample_tokens` (NaN: the whole corpus). Also
            `training_tokens`, if it is not the same in every row, and the `unfitted` measures.
        declared: Settings that the table gives in constant columns.
        base: The descending type probabilities that the measures were ranked by, if recorded.
        unused: Headers that were not read.
        notes: Assumptions that the user should see.
        relative: The measures that are given as a share of their series' first value.
    """

    rows: pd.DataFrame
    declared: dict[str, Any] = field(default_factory=dict)
    base: np.ndarray | None = None
    unused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    name: str = "table"
    relative: tuple[str, ...] = ()

    @property
    def measures(self) -> list[str]:
        """The measure columns that hold any value."""
        return [name for name in MEASURES if name in self.rows]

    @property
    def unfitted(self) -> list[str]:
        """The columns of measures that depend on word order, which are drawn and not fitted."""
        return [name for name in UNFITTED if name in self.rows]


def read_table(
    source: Any,
    *,
    where: Where | None = None,
    columns: Mapping[str, str] | None = None,
    period: str | float | None = None,
) -> Table:
    """Read and check a table.

    Args:
        source: A file or a folder, a list of them, a DataFrame, the dicts and lists that a JSON
            file would hold, or the result of `measure`.
        where: Keep the rows in which each column has this value, one of these, or one in a
            range such as "1990..1999".
        columns: The user's own header for each name, or "none" to leave that column out. `a+b`
            joins two as a condition or series, and `*` stands for the columns of a wide table.
        period: The calendar time that makes one generation, such as "18 months".
    """
    where, columns = where or {}, columns or {}
    if not (isinstance(where, Mapping) and isinstance(columns, Mapping)):
        raise InputError('where and columns are dicts, such as {"condition": "replace"}')
    where = {str(key): value for key, value in where.items()}
    columns = {header_key(key): str(header) for key, header in columns.items()}
    if isinstance(source, Table):
        if not (where or columns or period):
            return source
        rows = source.rows.drop(columns="generation") if period else source.rows
        again = _interpret(rows, where, columns, period, source.name, source.relative)
        notes = again.notes if period else source.notes
        unused = source.unused + again.unused
        declared = source.declared | again.declared
        return replace(again, declared=declared, base=source.base, unused=unused, notes=notes)
    if "base_probability" in getattr(source, "data_vars", ()):
        rows = measured_rows(source).drop(columns="base")
        table = _interpret(rows, where, columns, period, relative=())
        return replace(table, base=source["base_probability"].to_numpy())
    return _interpret(source, where, columns, period)


def measured_rows(measured: Any) -> pd.DataFrame:
    """The Hook 6 rows in the result of `measure`."""
    keys = ["condition", "series", "period"]
    names = [name for name, values in measured.items() if set(values.dims) <= set(keys)]
    rows = measured[names].to_dataframe(keys).reset_index().dropna(subset="tokens")
    rows = rows.replace("", np.nan).dropna(axis=1, how="all")
    counts = {key: "Int64" for key in ("generation", *COUNTS, *_DESCRIPTIVE) if key in rows}
    return rows.astype(counts).rename(columns={"period": measured["period"].attrs["column"]})


def _interpret(
    source: Any,
    where: Where,
    columns: Mapping[str, str],
    period: str | float | None,
    name: str | None = None,
    relative: tuple[str, ...] | None = None,
) -> Table:
    """Read a source, of which the `name` and the `relative` measures may be known already."""
    names = Names(columns)
    called, files = find_files(source)
    name = name or called
    layout = gather(name, source, files, where, names)
    headers, own = match_columns(layout)
    select = partial(_measured, layout, headers, where)
    sheet, selectors = select([])
    ask_for_unknowns(layout, sheet, headers)
    parts = identify(sheet, headers, names, own)
    starts, shared = {}, []
    if "generation" in headers:
        if parts["condition"]:
            sheet, shared = share_start(sheet, select(parts["condition"])[0], parts, headers)
        always = select([headers[key] for key in TIMES if key in headers])[0]
        first = always.loc[as_labels(always.loc[:, headers["generation"]]) == "0"]
        starts = {key: first.loc[:, header] for key, header in headers.items()}
    cells = {key: sheet.loc[:, header] for key, header in headers.items()}
    cells = {key: column for key, column in cells.items() if column.count()}

    values = Values(name, cells)
    rows, used, on_time = read_keys(name, sheet, cells, parts, period)
    if relative is None:
        values.find_relative(rows, starts)
    else:
        values.relative = [key for key in relative if key in values.numbers]
    values.check()
    numbers = dict(values.numbers)
    if sizes_differ := "training_tokens" in numbers and numbers["training_tokens"].nunique() > 1:
        del numbers["training_tokens"]  # arms may differ in size
    declared = _read_declared(name, numbers, cells)
    path = next(iter(files.values()), None)
    base = _read_base(name, cells["base"], path) if "base" in cells else None

    used |= {*values.numbers, *declared, *(["base"] if base is not None else [])}
    taken = parts | {key: [headers[key]] for key in NAMES if key in used}
    read = {header for each in taken.values() for header in each}
    empty = {header for key, header in headers.items() if key not in cells}
    silent = {*read, *selectors, *empty, *_DESCRIPTIVE, *DERIVED, layout.pivot}
    unused = [h for h in dict.fromkeys([*sheet, *layout.others]) if h not in silent]
    unused = tuple(filter(header_key, unused))

    mend = "Tell runs apart with --column series=HEADER or condition=HEADER"
    mend += f" (perhaps {hint})" if (hint := "+".join(labelling(sheet, unused, names))) else ""
    mend += ", or shorten --period" if period else ""
    time = cells[next(key for key in TIMES if key in cells)]
    rows = merge_periods(name, pd.concat([rows, values.frame()], axis=1), time, mend)
    prefix = SOURCE_PREFIX[declared.get("source", "corpus")]
    rows = values.as_fitted(rows, not prefix)
    rows = rows if sizes_differ else rows.drop(columns="training_tokens")
    plain = [key + end for key in TRACK_B if prefix + key not in rows for end in ("", "_se")]
    renamed = {key: prefix + key for key in plain}
    rows = in_order(rows.rename(columns=renamed))
    relative = tuple(renamed.get(key, key) for key in values.relative)
    notes = [*on_time, *doubts(unused, headers, names), *layout.notes]
    notes += layout.path_notes if read & set(FROM_PATH.values()) else []
    notes += [*read_as(taken), *shared, *values.notes, *on_measures(rows)]
    return Table(rows, declared, base, unused, tuple(notes), name, relative)


def _measured(
    layout: Layout, headers: Mapping[str, str], where: Where, free: list[str]
) -> tuple[pd.DataFrame, set[str]]:
    """The rows that match `where`, but for the `free` headers, and the headers that it names."""
    keys = {*map(header_key, free), *(key for key in headers if headers[key] in free)}
    chosen = {key: value for key, value in where.items() if header_key(key) not in keys}
    sheet, named = select_rows(layout.name, layout.sheet, headers, chosen, must_match=not free)
    # A row without a measure (a gap, a footnote) says nothing.
    blank = [is_blank(sheet.loc[:, headers[key]]) for key in VALUES if key in headers]
    return sheet.loc[~np.logical_and.reduce(blank)] if blank else sheet, named


def _read_declared(
    name: str, numbers: dict[str, pd.Series], cells: dict[str, pd.Series]
) -> dict[str, Any]:
    declared: dict[str, Any] = {}
    for key in (key for key in DECLARED if key in numbers):
        if len(values := numbers[key].dropna()):
            value = _constant(name, cells[key].loc[values.index], values)
            declared[key] = int(value) if key in COUNTS else float(value)
    if "source" in cells:
        sources = cells["source"].dropna().astype("str").str.lower()
        if sources.isin(list(SOURCE_PREFIX)).all():
            declared["source"] = _constant(name, sources, sources)
    return declared


def _read_base(name: str, cells: pd.Series, path: Path | None) -> np.ndarray | None:
    labels = cells.dropna().astype("str")
    if not (labels.str.startswith(WORDFREQ) | labels.str.endswith(".csv")).any():
        return None  # somebody's own column, such as a base model's name
    return resolve_base(_constant(name, labels, labels), path)


def _constant(name: str, cells: pd.Series, values: pd.Series) -> Any:
    """The one value that all these cells must have."""
    why = f"differs from the '{cells.iloc[0]}' above it. Pick the rows of one value with --where"
    refuse_cells(name, cells, values != values.iloc[0], why)
    return values.iloc[0]
