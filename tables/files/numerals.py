"""Numbers as people type them: decimal commas, grouped digits and percent signs."""

from collections.abc import Iterable
from itertools import filterfalse

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype

from .sheets import refuse_cells

_MISSING = ("na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "--", "–", "—", ".", "?")
_TWO_READINGS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is about one, or over a thousand
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[mark]}]\d{{2,3}})*[{_OTHER[mark]}]\d{{3}}"
    return rf"[+-]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


def is_blank(cells: pd.Series) -> pd.Series:
    """Empty cells, and those that say so."""
    if is_any_real_numeric_dtype(cells):
        return cells.isna()
    return cells.isna() | cells.str.lower().isin(_MISSING)


def _bare(cells: pd.Series) -> pd.Series:
    text = cells.loc[~is_blank(cells)].str.replace("−", "-")
    return text.str.replace("%$|[ \u00a0\u202f\u2009'’]", "", regex=True)


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The decimal mark, where the cells that can be read only one way agree on it."""
    marks = set()
    for cells in filterfalse(is_any_real_numeric_dtype, columns):
        dot, comma = map(_bare(cells).str.fullmatch, map(_pattern, ".,"))
        marks |= {mark for mark, only in ((".", dot & ~comma), (",", comma & ~dot)) if only.any()}
    return marks.pop() if len(marks) == 1 else None


def read_numbers(
    name: str, cells: pd.Series, *, neighbours: Iterable[pd.Series] = (), whole: bool = False
) -> pd.Series:
    """A column as floats. `neighbours` settle its decimal mark if it cannot itself."""
    if is_any_real_numeric_dtype(cells):
        values = cells.astype(float)
    elif cells.dtype == "str" and cells.str.fullmatch("[0-9]+").all():  # quick, for word counts
        values = cells.astype("float64[pyarrow]").astype(float)
    else:
        filled, text = cells.loc[~is_blank(cells)], _bare(cells)
        commas, doubtful = text.str.contains(",").any(), text.str.fullmatch(_TWO_READINGS)
        mark = decimal_mark([cells]) if commas or doubtful.any() else "."
        if mark is None and doubtful.any():
            mark = decimal_mark(neighbours)
        if mark is None and commas != whole:
            refuse_cells(name, filled, doubtful, "could be a decimal or thousands: write 1234.5")
        mark = mark or "."
        readable = text.str.fullmatch(_pattern(mark))
        refuse_cells(name, filled, ~readable, f"is not a number of the form 1234{mark}5")
        plain = text.str.replace(_OTHER[mark], "").str.replace(mark, ".")
        exponent = filled.str.endswith("%").map({True: 100.0, False: 1.0})
        values = (plain.astype(float) / exponent).reindex(cells.index).astype(float)
    refuse_cells(name, cells, np.isinf(values), "is not a finite number")
    if whole:
        refuse_cells(name, cells, values % 1 > 0, "is not a whole number")
    return values
