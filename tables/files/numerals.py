"""Numbers as people type them: decimal commas, grouped digits and percent signs."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .sheets import cell_error

_MISSING = ("na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "--", "–", "—", ".", "?")
_TWO_READINGS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is about one, or over a thousand
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[mark]}]\d{{2,3}})*[{_OTHER[mark]}]\d{{3}}"
    return rf"[+-]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


def is_blank(cells: pd.Series) -> pd.Series:
    """Empty cells, and those that say so."""
    if pd.api.types.is_any_real_numeric_dtype(cells):
        return cells.isna()
    return cells.isna() | cells.str.lower().isin(_MISSING)


def _bare(cells: pd.Series) -> pd.Series:
    text = cells.loc[~is_blank(cells)].str.replace("−", "-")
    return text.str.replace("%$|[ \u00a0\u202f\u2009'’]", "", regex=True)


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The decimal mark, where the cells that can be read only one way agree on it."""
    marks = set()
    for cells in columns:
        if not pd.api.types.is_any_real_numeric_dtype(cells):
            text = _bare(cells)
            dot, comma = (text.str.fullmatch(_pattern(mark)) for mark in ".,")
            marks |= {
                mark for mark, only in ((".", dot & ~comma), (",", comma & ~dot)) if only.any()
            }
    return marks.pop() if len(marks) == 1 else None


def read_numbers(
    name: str, cells: pd.Series, *, neighbours: Iterable[pd.Series] = (), whole: bool = False
) -> pd.Series:
    """A column as floats. `neighbours` settle its decimal mark if it cannot itself."""
    refuse = cell_error(name, cells)
    if pd.api.types.is_any_real_numeric_dtype(cells):
        values = cells.astype(float)
    elif (
        cells.dtype == "str" and cells.str.fullmatch("[0-9]+").all()
    ):  # as long lists of counts are
        values = cells.astype("float64[pyarrow]").astype(float)
    else:
        text = _bare(cells)
        mark = decimal_mark([cells]) if text.str.contains(",").any() else "."
        doubtful = text.str.fullmatch(_TWO_READINGS)
        if doubtful.any() and decimal_mark([cells]) is None:
            mark = decimal_mark(neighbours)
            commas = text.str.contains(",").any()
            if mark is None and commas != whole:
                raise refuse(text.index[doubtful], "could be a decimal or thousands: write 1234.5")
        mark = mark or "."
        readable = text.str.fullmatch(_pattern(mark))
        if not readable.all():
            raise refuse(text.index[~readable], f"is not a number of the form 1234{mark}5")
        plain = text.str.replace(_OTHER[mark], "").str.replace(mark, ".")
        exponent = cells.loc[text.index].str.endswith("%").map({True: 100.0, False: 1.0})
        values = (plain.astype(float) / exponent).reindex(cells.index).astype(float)
    if np.isinf(values).any():
        raise refuse(np.isinf(values), "is not a finite number")
    if whole and (values % 1 > 0).any():
        raise refuse(values % 1 > 0, "is not a whole number")
    return values
