"""Spreadsheets as people save them, and CSV files that are safe to open in one.

A sheet is a DataFrame of cells under the user's own headers, indexed by the row numbers that
their spreadsheet shows.
"""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from ..model.errors import InputError

MAX_BYTES = 200_000_000
SEPARATORS = ",;\t|"
HEADER_ROWS = 30  # how far down a title may push the header
WORKBOOKS = (".xlsx", ".xlsm")
_FORMULA = r"'*[=+\-@\t\r]"  # what a spreadsheet would run, or text that looks already guarded


def header_key(header: Any) -> str:
    """`tail_mass` for 'Tail mass', 'TAIL-MASS' or 'tailMass'."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|SE$)", "_", str(header))
    return re.sub(r"[^\w%]+", "_", spaced.casefold()).strip("_")


def find_header(rows: Iterable[Sequence[Any]], known: Collection[str]) -> tuple[int, int, int]:
    """The best header among the top rows: (names it knows, cells it fills, −position)."""
    scores = [
        (sum(header_key(cell) in known for cell in row), sum(map(bool, row)), -position)
        for position, row in enumerate(islice(rows, HEADER_ROWS))
    ]
    return max(scores, default=(0, 0, 0))


def find_separator(text: str, known: Collection[str]) -> tuple[str, int]:
    """The separator under which the header reads best, and the header's position."""
    scores = {
        separator: find_header(split_rows(text[:100_000], separator), known)
        for separator in SEPARATORS
    }
    separator = max(scores, key=lambda candidate: scores[candidate][:2])
    return separator, -scores[separator][2]


def decode(content: bytes) -> str:
    """The text of a file."""
    from ftfy import guess_bytes

    return guess_bytes(content)[0].removeprefix("\ufeff")


def read_sheet(path: Path, known: Collection[str]) -> pd.DataFrame:
    """The cells of a CSV, TSV or xlsx file, under the row that has most of the `known` headers."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table")
    try:
        read = _workbook_rows if path.suffix.lower() in WORKBOOKS else _text_rows
        rows, top = read(path, known)
    except (BadZipFile, csv.Error, KeyError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read ({error}): save it as CSV or xlsx") from None
    if not rows:
        return pd.DataFrame()
    width, body = len(rows[top]), {}
    for number, row in enumerate(rows[top + 1 :], top + 2):
        if "".join(row[width:]).strip():
            mend = "Quote any cell that holds the separator"
            raise InputError(f"{path}, row {number}: more cells than headers. {mend}")
        body[number] = row if len(row) == width else (row + width * [""])[:width]
    return as_sheet(pd.DataFrame(list(body.values()), list(body), rows[top], dtype="str"))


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


def cell_error(name: str, cells: pd.Series) -> Callable[[Any, str], InputError]:
    """`refuse(bad, why)`: the error for the first of `cells` at which `bad` is true."""

    def refuse(bad: Any, why: str) -> InputError:
        row, cell = next(iter(cells.loc[bad].items()))
        shown = "an empty cell" if pd.isna(cell) else f"'{str(cell)[:40]}'"
        return InputError(f"{name}, row {row}, column '{cells.name}': {shown} {why}")

    return refuse


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell


def split_rows(text: str, separator: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _text_rows(path: Path, known: Collection[str]) -> tuple[list[list[str]], int]:
    text = decode(path.read_bytes())
    separator, top = find_separator(text, known)
    return list(split_rows(text, separator)), top


def _workbook_rows(path: Path, known: Collection[str]) -> tuple[list[list[str]], int]:
    from openpyxl import load_workbook

    with path.open("rb") as file:
        sheets = {
            sheet.title: [
                ["" if cell is None else str(cell) for cell in row]
                for row in sheet.iter_rows(values_only=True)
            ]
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets
        }
    scores = {title: find_header(rows, known) for title, rows in sheets.items()}
    tables = [title for title, score in scores.items() if score[0] > 1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has a table on each of the sheets {', '.join(tables)}: put them on one "
            "sheet, with a condition column"
        )
    best = max(scores, key=scores.__getitem__)
    return sheets[best], -scores[best][2]
