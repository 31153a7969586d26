"""Rows of cells from delimited text or a workbook, under their header and numbered as shown."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow

from ...model.errors import InputError
from .sheets import header_key, some

BATCH_BYTES = 4_000_000  # also the longest cell of a CSV file
BATCH_ROWS = 5_000
SEPARATORS = ",;\t|"
HEADER_ROWS = 30  # how far down a title may push the header
_DECIMAL = re.compile(r"-?\d*\.\d+")
# Whole rows, up to any whose quotes are broken. pyarrow alone would take all the rows up to the
# next quote for one cell. A quote is harmless inside a cell, or if it closes on its own line.
_QUOTE = r'(?:(?<=[^{0}\n])"|(?:"[^"]*+")++(?=[{0}\n])|(?:"[^"\n]*+")++(?!"))'
_ROWS = rf'(?:[^"]*\n|(?:[^"\n]*+{_QUOTE})++[^"\n]*+\n)*+'


def find_header(rows: Iterable[Sequence[str]], known: Collection[str]) -> tuple[int, int, int]:
    """The best header among the top rows: (names it knows, cells it fills, −position)."""
    scores = []
    for position, row in enumerate(islice(rows, HEADER_ROWS)):
        data = any(map(_DECIMAL.fullmatch, row))  # even if a cell beside it names a measure
        names = 0 if data else sum(header_key(cell[:200]) in known for cell in row)
        scores.append((names, sum(map(bool, row[1:])) + any(row), -position))
    return max(scores, default=(0, 0, 0))


def delimited(
    path: Path, text: io.TextIOWrapper, known: Collection[str], short_rows: bool
) -> Iterator[pd.DataFrame]:
    """Batches of rows, split at the separator under which the header reads best."""

    def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def mended(number: int, line: str) -> list[str]:
        """A row that has more or fewer cells than the header."""
        row = next(split([line], separator), [])
        if "".join(row[width:]).strip():
            why = f"{len(row)} cells under {width} headers. Quote any cell that holds the separator"
            raise InputError(f"{path}, row {number}: {why}")
        if short_rows or not any(headers[len(row) :]):
            return (row + width * [""])[:width]
        if "".join(row).strip() and not row[0].startswith(("#", "```")):
            mend = "Quote any cell that holds a line break, and remove notes"
            raise InputError(f"{path}, row {number}: too few cells. {mend}")
        return []

    csv.field_size_limit(max(csv.field_size_limit(), 3 * BATCH_BYTES))
    head = text.readlines(100_000)
    separator = max(SEPARATORS, key=lambda each: find_header(split(head, each), known)[:2])
    lines, last = iter(head), 1 - find_header(split(head, separator), known)[2]
    if not (headers := next(islice(split(lines, separator), last - 1, None), [])):
        return
    spaced = any(f"{separator} " in line for line in head[last - 1 : last])
    rest, width, codec = b"", len(headers), "utf-8"
    text.seek(0)
    if text.encoding.startswith(codec):  # its bytes pass as they are, and pyarrow checks them
        text.reconfigure(encoding=(codec := "latin-1"))
    for _ in range(len(head) - len([*lines])):
        text.readline()
    whole, mark = re.compile(_ROWS.format(separator).encode()), separator.encode()
    while (more := text.read(BATCH_BYTES).encode(codec)) or rest:
        rest += more
        rest += b"\n" * (len(more) < BATCH_BYTES and not rest.endswith(b"\n"))
        rest = re.sub(b'[%b] +"' % mark, mark + b'"', rest) if spaced else rest
        if not (end := found.end() if (found := whole.match(rest)) else 0):
            why = f"a quote that is not closed, or a cell over {BATCH_BYTES // 10**6} MB"
            mend = 'Write a quote inside a cell as "", or use JSON Lines'
            raise InputError(f"{path}, row {last + 1} has {why}. {mend}")
        try:
            rows, ragged = _parsed(memoryview(rest)[:end], separator, width)
        except pa.ArrowInvalid:
            rest[:end].decode()  # which names the usual cause
            raise
        numbers = pd.RangeIndex(last + 1, last + 1 + len(rows) + len(ragged))
        rows.index = numbers.delete([at - 1 for at in ragged])
        if odd := {last + at: row for at in ragged if (row := mended(last + at, ragged[at]))}:
            rows = pd.concat([rows, pd.DataFrame([*odd.values()], [*odd], rows.columns)])
        yield rows.sort_index().set_axis(headers, axis=1)
        rest, last = rest[end:], last + len(numbers)


def _parsed(content: memoryview, separator: str, width: int) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows that have `width` cells, and the text of the others by their place from 1."""

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    ragged, types = {}, dict.fromkeys(map(str, range(width)), pa.large_string())
    table = arrow.read_csv(
        pa.BufferReader(content),
        arrow.ReadOptions(use_threads=False, block_size=len(content), column_names=[*types]),
        arrow.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow.ConvertOptions(column_types=types),
    )
    return table.to_pandas(), ragged


def workbook(path: Path, stream: Any, known: Collection[str]) -> Iterator[pd.DataFrame]:
    """Batches of the sheet that holds a table, with percentages as they are shown."""
    from openpyxl import load_workbook

    def rows(title: str, book: Any) -> Any:
        book[title].reset_dimensions()  # the size that a sheet states may be stale
        return book[title].iter_rows()

    def shown(cell: Any, written: Any = None) -> str:
        if written and written.data_type == "f" and cell.value is None and cell.data_type == "n":
            why = "a formula with no value. Open the workbook and save it again"
            raise InputError(f"{path}, cell {cell.coordinate}: {why}")
        value: Any = cell.value
        scaled = type(value) in (int, float) and "%" in cell.number_format
        if scaled and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
            return f"{100 * value:.15g}%"
        return "" if value is None else str(value)

    try:
        values, formulas = (load_workbook(stream, True, data_only=only) for only in (True, False))
        scores = {
            sheet.title: find_header(([*map(shown, r)] for r in rows(sheet.title, values)), known)
            for sheet in values.worksheets
        }
        if len(tables := [title for title, score in scores.items() if score[0] > 1]) > 1:
            mend = "put them on one sheet, with a condition column"
            raise InputError(f"{path} has a table on each of the sheets {some(tables)}: {mend}")
        best = max(scores, key=scores.__getitem__)
        pairs = zip(rows(best, values), rows(best, formulas), strict=True)
        cells = ([*map(shown, *pair, strict=True)] for pair in pairs)
        below = islice(enumerate(cells, 1), -scores[best][2], None)
        headers = next(below, (0, []))[1]
        for batch in map(dict, batched(below, BATCH_ROWS, strict=False)):
            padded = [(row + len(headers) * [""])[: len(headers)] for row in batch.values()]
            yield pd.DataFrame(padded, list(batch), headers, dtype="str")
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"{path} cannot be read ({error}): save it as CSV or xlsx") from None
