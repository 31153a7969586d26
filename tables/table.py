"""The Hook 6 table: a row of measurements for each period of each series."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..model.columns import DECLARED, MEASURES, SOURCE_PREFIX, TRACK_B, split_source
from ..model.errors import InputError
from .headers import match_headers, select_rows, spellings, split_unit
from .numerals import is_blank, read_numbers
from .periods import as_labels, count_generations, period_days, read_days, read_generations
from .records import WORKBOOKS, read_records
from .reference import WORDFREQ, resolve_base
from .sheets import as_sheet, cell_error

MAX_GENERATIONS = 1_000
MAX_CONDITIONS = 50
MAX_ROWS = 200_000

KEYS = ["condition", "series", "generation"]
_CALENDAR = ("date", "period", "year")
_VALUES = (*(name + suffix for name in MEASURES for suffix in ("", "_se")), "sample_tokens")
_NAMES = {key: [key] for key in (*KEYS, *_CALENDAR, "month", *_VALUES, *DECLARED, "source", "base")}
_COUNTS = ("generation", "sample_tokens", "types", "training_tokens", "tail_rank", "rare_count")
_DESCRIPTIVE = ("tokens", "documents")  # written by `measure` for the reader's eye
_RANGES = {"entropy": (0, np.inf), "perplexity": (1, np.inf), "quality": (-np.inf, np.inf)}
_RANGES |= {"vocabulary": (0, np.inf)}


@dataclass(frozen=True, eq=False)
class Table:
    """Checked measurements.

    Attributes:
        rows: Sorted by `condition` (in order of first appearance), `series` and `generation`.
            Then `period` (the user's label), each measure that has a value with its `NAME_se`
            (NaN: unknown, 0: exact), and `sample_tokens` (NaN: the whole corpus). Also
            `training_tokens`, if it is not the same in every row.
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


def read_table(
    source: Any,
    *,
    where: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    period: str | float | None = None,
) -> Table:
    """Read and check a table: a CSV, TSV or xlsx file, a DataFrame, or the result of `measure`.

    Args:
        where: Keep the rows in which each column has this value, one of these, or one in a
            range such as "1990..1999".
        columns: The user's own header for each name, or "none" to leave that column out.
        period: The calendar time that makes one generation, such as "18 months".
    """
    if isinstance(source, Table):
        if not (where or columns or period):
            return source
        rows = source.rows.drop(columns="generation") if period else source.rows
        again = _interpret(source.name, _frame_sheet(rows), where or {}, columns or {}, period)
        notes = again.notes if period else source.notes
        return replace(source, rows=again.rows, unused=source.unused + again.unused, notes=notes)
    if isinstance(source, str | Path):
        path = Path(source)
        kind = None if path.suffix.lower() in WORKBOOKS else ".csv"
        known = spellings(_NAMES, columns or {})
        batches = list(read_records(path, known, None, kind=kind, short_rows=True))
        sheet = as_sheet(pd.concat(batches)) if batches else pd.DataFrame()
        return _interpret(path.name, sheet, where or {}, columns or {}, period, path)
    if isinstance(source, pd.DataFrame):
        return _interpret("table", _frame_sheet(source), where or {}, columns or {}, period)
    if "base_probability" in getattr(source, "data_vars", ()):
        sheet = _frame_sheet(measured_rows(source).drop(columns="base"))
        table = _interpret("table", sheet, where or {}, columns or {}, period)
        return replace(table, base=source["base_probability"].to_numpy())
    raise InputError(f"a table is a file, a DataFrame or a Table, not {type(source).__name__}")


def measured_rows(measured: Any) -> pd.DataFrame:
    """The Hook 6 rows in the result of `measure`."""
    keys = ["condition", "series", "period"]
    names = [name for name, values in measured.items() if set(values.dims) <= set(keys)]
    rows = measured[names].to_dataframe(keys).reset_index().dropna(subset="tokens")
    rows = rows.replace("", np.nan).dropna(axis=1, how="all")
    counts = dict.fromkeys(rows.columns.intersection([*_COUNTS, *_DESCRIPTIVE]), "Int64")
    return rows.astype(counts).rename(columns={"period": measured["period"].attrs["column"]})


def _frame_sheet(frame: pd.DataFrame) -> pd.DataFrame:
    named = frame.reset_index(drop=not any(frame.index.names))
    return as_sheet(named)


def _interpret(
    name: str,
    sheet: pd.DataFrame,
    where: Mapping[str, Any],
    columns: Mapping[str, str],
    period: str | float | None,
    path: Path | None = None,
) -> Table:
    if sheet.empty:
        raise InputError(f"{name} is empty: it needs a header and a row for each period")
    headers = match_headers(name, list(sheet.columns), _NAMES, columns)
    sheet, selectors = select_rows(name, sheet, headers, where)
    if len(sheet) > MAX_ROWS:
        raise InputError(f"{name} has over {MAX_ROWS:,} rows: pick fewer with --where")
    cells: dict[str, pd.Series] = {key: sheet.loc[:, header] for key, header in headers.items()}
    cells = {key: column for key, column in cells.items() if column.notna().any()}
    measures = [key for key in MEASURES if key in cells and not is_blank(cells[key]).all()]
    if not measures:
        raise InputError(
            f"{name} has no usable measure in its columns ({', '.join(sheet.columns)}). Name one "
            "such as tail_mass, coverage or entropy, or map yours with --column NAME=HEADER"
        )
    # A row without a measure (a gap, a footnote) says nothing.
    measured = ~np.logical_and.reduce([is_blank(cells[key]) for key in measures])
    cells = {key: column.loc[measured] for key, column in cells.items()}

    wanted = {*measures, *(f"{key}_se" for key in measures), "sample_tokens", *DECLARED}
    if "types" in cells and cells["types"].nunique() > 1:
        wanted.remove("types")  # a count of the types seen, not the size of the base
    numeric = {key: column for key, column in cells.items() if key in wanted}
    numbers = {
        key: read_numbers(name, column, neighbours=numeric.values(), whole=key in _COUNTS)
        * split_unit(headers[key])[1]
        for key, column in numeric.items()
    }
    rows, used, notes = _read_keys(name, cells, period)
    rows = pd.concat([rows, _check_values(name, measures, numbers, cells)], axis=1)
    if "training_tokens" in numbers and numbers["training_tokens"].nunique() > 1:
        rows["training_tokens"] = numbers.pop("training_tokens")  # arms may differ in size
        used.add("training_tokens")
    declared = _read_declared(name, numbers, cells)
    if prefix := SOURCE_PREFIX[declared.get("source", "corpus")]:
        plain = [key + end for key in TRACK_B if prefix + key not in rows for end in ("", "_se")]
        rows = rows.rename(columns={key: prefix + key for key in plain})
    base = _read_base(name, cells["base"], path) if "base" in cells else None

    used |= {*numbers, *declared}
    used |= {"base"} if base is not None else set()
    read = {headers[key] for key in used} | selectors | set(_DESCRIPTIVE)
    empty = {header for key, header in headers.items() if key not in cells}
    unused = tuple(dict.fromkeys(h for h in sheet.columns if h and h not in read | empty))
    for header in (h for h in unused if split_unit(h)[0].removesuffix("_se") not in columns):
        missing = set(_NAMES) - set(headers)
        for near in get_close_matches(split_unit(header)[0], missing, 1, 0.85):
            notes.append(f"Column '{header}' was not used. Did you mean {near}?")
    return Table(_in_order(rows), declared, base, unused, tuple(notes), name)


def _read_keys(
    name: str, cells: dict[str, pd.Series], period: str | float | None
) -> tuple[pd.DataFrame, set[str], list[str]]:
    """Each row's condition, series, generation and period; the columns used; the assumptions."""
    calendar = next((key for key in _CALENDAR if key in cells), "month")
    time = "generation" if "generation" in cells else calendar
    if time not in cells:
        raise InputError(
            f"{name} has no time column: name one generation, year, date or period, or map yours "
            "with --column generation=HEADER"
        )
    rows: Any = pd.DataFrame(index=cells[time].index)
    for key in ("condition", "series"):
        rows[key] = as_labels(cells[key]) if key in cells else ""
        if rows[key].isna().any():
            raise cell_error(name, cells[key])(rows[key].isna(), f"needs its {key}, like the rest")
    used = {time, calendar, "condition", "series"} & set(cells)
    labels = as_labels(cells.get(calendar, cells[time])).fillna("")
    if calendar == "year" and "month" in cells:
        labels = (labels + "-" + as_labels(cells["month"])).rename(cells["month"].name)
        used.add("month")

    refuse, notes = cell_error(name, cells[time]), []
    if time == "generation" or (time == "period" and labels.str.fullmatch(r"\d{1,3}").all()):
        generations = read_generations(name, cells[time])
        if period is not None and period_days(period):
            notes.append("The table counts its own generations, so the period was not used.")
    else:
        days = read_days(name, labels.mask(labels == ""))
        generations, notes = count_generations(days, [rows["condition"], rows["series"]], period)
    if generations.max() > MAX_GENERATIONS:
        raise refuse(
            generations > MAX_GENERATIONS,
            f"is past the limit of {MAX_GENERATIONS:,} generations. Calendar time goes in a year "
            "or date column, with a --period long enough",
        )
    if rows["condition"].nunique() > MAX_CONDITIONS:
        raise InputError(f"{name} has over {MAX_CONDITIONS} conditions: pick fewer with --where")
    rows = rows.assign(generation=generations.astype(np.int64), period=labels)
    if (repeated := rows.duplicated(KEYS)).any():
        first = (rows[KEYS] == rows.loc[repeated, KEYS].iloc[0]).all(axis=1).idxmax()
        mend = "Tell replicates apart with --column series=HEADER or condition=HEADER"
        mend += ", or shorten --period" if period else ""
        raise refuse(repeated, f"is a duplicate of the period in row {first}. {mend}")
    return rows, used, notes


def _check_values(
    name: str, measures: list[str], numbers: dict[str, pd.Series], cells: dict[str, pd.Series]
) -> pd.DataFrame:
    """Each measure with its standard error, then the sample size."""
    for key, values in numbers.items():
        if key.endswith("_se") and (values < 0).any():
            raise cell_error(name, cells[key])(values < 0, "is a negative standard error")
        if key in (*_COUNTS, *DECLARED) and (values <= 0).any():
            raise cell_error(name, cells[key])(values <= 0, "must be above 0")
    unknown = numbers[measures[0]] * np.nan
    checked = {}
    for key in measures:
        values, errors = numbers[key], numbers.get(f"{key}_se", unknown)
        low, high = _RANGES.get(split_source(key)[1], (0, 1))
        slack = np.minimum(4 * errors.fillna(0), 0.1)  # a noisy estimate may stray past a bound
        if (outside := (values < low - slack) | (values > high + slack)).any():
            why = f"is below {low}. Leave a missing value empty, or use --column {key}=none"
            if values.loc[outside].iloc[0] > high:
                why = "is a share above 1. For percentages, put % in the cells or the header"
            raise cell_error(name, cells[key])(outside, why)
        if (errors > 0).any() and _in_percent(cells[key]) > _in_percent(cells[f"{key}_se"]):
            why = f"could be a share or percentage points, since {key} is in percent"
            if (errors > values.abs().max() / 2).any():
                raise cell_error(name, cells[f"{key}_se"])(errors > 0, f"{why}: add a % sign")
        checked |= {key: values, f"{key}_se": errors.where(values.notna())}
    return pd.DataFrame(checked | {"sample_tokens": numbers.get("sample_tokens", unknown)})


def _in_percent(cells: pd.Series) -> bool:
    return split_unit(str(cells.name))[1] == 0.01 or cells.astype("str").str.endswith("%").any()


def _read_declared(
    name: str, numbers: dict[str, pd.Series], cells: dict[str, pd.Series]
) -> dict[str, Any]:
    declared: dict[str, Any] = {}
    for key in DECLARED:
        values = numbers[key].dropna() if key in numbers else ()
        if len(set(values)) == 1:
            declared[key] = (int if key in _COUNTS else float)(next(iter(values)))
        elif len(values):
            raise _varies(name, cells[key].loc[numbers[key].notna()])
    sources = cells["source"].dropna().astype("str").str.lower() if "source" in cells else None
    if sources is not None and len(sources) and sources.isin(list(SOURCE_PREFIX)).all():
        if sources.nunique() > 1:
            raise _varies(name, sources)
        declared["source"] = sources.iloc[0]
    return declared


def _read_base(name: str, cells: pd.Series, path: Path | None) -> np.ndarray | None:
    labels = cells.dropna().astype("str")
    if not (labels.str.startswith(WORDFREQ) | labels.str.endswith(".csv")).any():
        return None  # somebody's own column, such as a base model's name
    if labels.nunique() > 1:
        raise _varies(name, labels)
    return resolve_base(labels.iloc[0], path)


def _varies(name: str, cells: pd.Series) -> InputError:
    why = f"differs from the '{cells.iloc[0]}' above it. Pick the rows of one value with --where"
    return cell_error(name, cells)(cells != cells.iloc[0], why)


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Conditions as they first appear, and series 2 before series 10."""
    series = pd.factorize(rows["series"], sort=True)[0]
    number: Any = pd.to_numeric(rows["series"], errors="coerce")
    order = np.lexsort((rows["generation"], series, number, pd.factorize(rows["condition"])[0]))
    return rows.iloc[order].reset_index(drop=True)
