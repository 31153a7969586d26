"""Rows of cells from delimited text or a workbook, and the header that they lie under."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from ...model.errors import InputError
from .sheets import header_key

BATCH_BYTES = 4_000_000  # also the longest cell of a CSV file
SEPARATORS = ",;\t|"
_DECIMAL = re.compile(r"-?\d*\.\d+")
HEADER_ROWS = 30  # how far down a title may push the header


def find_header(rows: Iterable[Sequence[str]], known: Collection[str]) -> tuple[int, int, int]:
    """The best header among the top rows: (names it knows, cells it fills, −position)."""
    scores = []
    for position, row in enumerate(islice(rows, HEADER_ROWS)):
        data = any(map(_DECIMAL.fullmatch, row))  # even if a cell beside it names a measure
        names = 0 if data else sum(header_key(cell[:200]) in known for cell in row)
        scores.append((names, sum(map(bool, row[1:])) + any(row), -position))
    return max(scores, default=(0, 0, 0))


def under_header(
    path: Path, rows: Iterator[list[str]], known: Collection[str], short_rows: bool
) -> Iterator[pd.DataFrame]:
    """Batches of the rows below the header, numbered as a spreadsheet shows them."""
    if not (top := list(islice(rows, HEADER_ROWS))):
        return
    at = -find_header(top, known)[2]
    headers, width, batch, size = top[at], len(top[at]), {}, 0
    for number, row in enumerate(chain(top[at + 1 :], rows), at + 2):
        if len(row) != width:
            if "".join(row[width:]).strip():
                mend = "Quote any cell that holds the separator"
                why = f"{len(row)} cells under {width} headers"
                raise InputError(f"{path}, row {number}: {why}. {mend}")
            if not "".join(row).strip() or (row[0].startswith("#") and not short_rows):
                continue
            if any(headers[len(row) :]) and not short_rows:
                mend = "Quote any cell that holds a line break, and remove notes"
                raise InputError(f"{path}, row {number}: too few cells. {mend}")
            row = (row + width * [""])[:width]
        batch[number] = row
        if (size := size + sum(map(len, row)) + 20 * width) > BATCH_BYTES:  # a cell takes room too
            yield pd.DataFrame(list(batch.values()), list(batch), headers, dtype="str")
            batch, size = {}, 0
    if batch:
        yield pd.DataFrame(list(batch.values()), list(batch), headers, dtype="str")


def delimited_rows(path: Path, text: io.TextIOBase, known: Collection[str]) -> Iterator[list[str]]:
    """Rows split at the separator under which the header reads best.

    The standard library's reader is the one that refuses a stray quote, where pyarrow's and
    pandas' take the rows up to the next quote for one cell.
    """

    def split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    csv.field_size_limit(max(csv.field_size_limit(), BATCH_BYTES))
    head = text.readlines(100_000)
    tops = [line[:100_000] for line in head]
    separator = max(SEPARATORS, key=lambda each: find_header(split(tops, each), known)[:2])
    line, number, start = "", 0, 0
    reader = split(((line := each) for each in chain(head, text)), separator, strict=True)
    while True:
        number, start = number + 1, reader.line_num
        try:
            yield next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > start + 1 or "expected after" not in str(error):
                why = f"a quote that is not closed, or a cell over {BATCH_BYTES // 10**6} MB"
                mend = 'Write a quote inside a cell as "", or use JSON Lines'
                raise InputError(f"{path}, row {number} has {why}. {mend}") from None
            yield next(split([line], separator))  # "Yes," she said: a quote that takes in no row


def workbook_rows(path: Path, stream: Any, known: Collection[str]) -> Iterator[list[str]]:
    """The rows of the sheet that holds a table, with percentages as they are shown."""
    from openpyxl import load_workbook

    def rows(title: str, book: Any) -> Any:
        book[title].reset_dimensions()  # the size that a sheet states may be stale
        return book[title].iter_rows()

    try:
        values, formulas = (load_workbook(stream, True, data_only=only) for only in (True, False))
        scores = {
            sheet.title: find_header(([*map(_shown, r)] for r in rows(sheet.title, values)), known)
            for sheet in values.worksheets
        }
        if len(tables := [title for title, score in scores.items() if score[0] > 1]) > 1:
            raise InputError(
                f"{path} has a table on each of the sheets {', '.join(tables)}: put them on one "
                "sheet, with a condition column"
            )
        best = max(scores, key=scores.__getitem__)
        for cells, written in zip(rows(best, values), rows(best, formulas), strict=True):
            for cell, formula in zip(cells, written, strict=True):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    why = "a formula with no value. Open the workbook and save it again"
                    raise InputError(f"{path}, cell {cell.coordinate}: {why}")
            yield [*map(_shown, cells)]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"{path} cannot be read ({error}): save it as CSV or xlsx") from None


def _shown(cell: Any) -> str:
    scaled = type(cell.value) in (int, float) and "%" in cell.number_format
    if scaled and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{100 * cell.value:.15g}%"
    return "" if cell.value is None else str(cell.value)
