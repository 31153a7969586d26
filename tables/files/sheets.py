"""Spreadsheets as people save them, and CSV files that are safe to open in one.

A sheet is a DataFrame of cells under the user's own headers, indexed by the row numbers that
their spreadsheet shows.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ...model.errors import InputError

_FORMULA = r"'*[=+\-@\t\r]"  # what a spreadsheet would run, or text that looks already guarded


def header_key(header: Any) -> str:
    """`tail_mass` for 'Tail mass', 'TAIL-MASS' or 'tailMass'."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|SE$)", "_", str(header))
    return re.sub(r"[^\w%]+", "_", spaced.casefold()).strip("_")


def tidy(column: Any) -> pd.Series:
    """Text cells trimmed, with the empty ones missing. Numbers stay numbers."""
    if pd.api.types.is_any_real_numeric_dtype(column):
        return column
    text = column.astype("str").str.strip().str.replace(f"^'({_FORMULA})", r"\1", regex=True)
    return text.mask(text == "")


def as_sheet(frame: pd.DataFrame) -> pd.DataFrame:
    """Tidy cells, without blank rows or repeats of the header."""
    headers = list(tidy(pd.Series(frame.columns, dtype="str")).fillna(""))
    cells = pd.DataFrame({at: tidy(frame.iloc[:, at]) for at in range(len(headers))}, frame.index)
    filler = pd.Series(True, index=cells.index)
    for at, header in enumerate(headers):
        filler &= cells[at].isna() | (cells[at] == header)
    return cells.loc[~filler].set_axis(headers, axis=1)


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a CSV in which text stays text: an apostrophe guards what would open as a formula."""
    guarded = frame.copy()
    for name, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            guarded[name] = column.astype(object).map(_guard)
    guarded.rename(columns=_guard).to_csv(path, index=False, lineterminator="\n")


def refuse_cells(name: str, cells: pd.Series, bad: Any, why: str) -> None:
    """Refuse the first of `cells` at which `bad` is true, if there is one."""
    if bad.any():
        row, cell = next(iter(cells.loc[bad].items()))
        shown = "an empty cell" if pd.isna(cell) else f"'{str(cell)[:40]}'"
        row = str(row).partition("\t")[0]  # what follows only tells rows of one number apart
        raise InputError(f"{name}, row {row}, column '{cells.name}': {shown} {why}")


def some(labels: Iterable[str], most: int = 12) -> str:
    """The first few labels, for a message."""
    labels = list(labels)
    return ", ".join(labels[:most]) + (", …" if len(labels) > most else "")


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell
