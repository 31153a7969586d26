"""Files of records, read a batch at a time: CSV, JSON Lines, Parquet and more, compressed or not.

A batch is a DataFrame under the file's own headers, indexed by row number. Plain text has one
column, `text`, with a row for each line.
"""

import bz2
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..model.errors import InputError
from .sheets import MAX_BYTES, WORKBOOKS, find_separator, read_sheet, split_rows

BATCH_BYTES = 4_000_000  # also the longest row of a CSV file
PLAIN = (".txt", ".text", ".md")
FORMATS = (*PLAIN, ".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", *WORKBOOKS)
_OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, _: pa.input_stream(path, "zstd"),
}


def file_format(path: Path) -> str:
    """'.csv' for 'texts.CSV.gz'."""
    name = Path(path.name.lower())
    return (name.with_suffix("") if name.suffix in _OPENERS else name).suffix


@contextmanager
def opened(path: Path, encoding: str) -> Iterator[Any]:
    """A file's bytes, decompressed. Whatever stops it being read is reported under its name."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except (
        UnicodeError,
        pa.ArrowException,
        OSError,
        EOFError,
        lzma.LZMAError,
        zlib.error,
    ) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            mend = "give its --encoding, such as cp1252 or utf-16"
            raise InputError(f"{path} is not {encoding} text: {mend}") from None
        if "straddl" in str(error):
            why = f"a row over {BATCH_BYTES // 10**6} MB, or an unclosed quote"
            raise InputError(f"{path} has {why}. Long documents go in JSON Lines") from None
        raise InputError(f"{path} cannot be read: {str(error)[:200]}") from None


def as_text(stream: Any, encoding: str) -> io.TextIOWrapper:
    """A stream of text, without its byte-order mark."""
    try:
        return io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError:
        raise InputError(f"unknown encoding '{encoding}': try cp1252 or utf-16") from None


def read_records(source: Any, known: Collection[str], encoding: str) -> Iterator[pd.DataFrame]:
    """Batches of a file or DataFrame. `known` header keys find a header below a title."""
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(drop=True).rename(columns=str)
        yield from (frame.iloc[at : at + 5_000] for at in range(0, len(frame), 5_000))
        return
    kind = file_format(source)
    if kind in WORKBOOKS:
        yield read_sheet(source, known)
        return
    with opened(source, encoding) as stream:
        if kind == ".parquet":
            yield from _parquet(stream)
        elif kind in (".jsonl", ".ndjson", ".json"):
            yield from _json(source, as_text(stream, encoding))
        elif kind in PLAIN:
            for first, lines in _lines(as_text(stream, encoding)):
                yield pd.DataFrame({"text": lines}, index=range(first, first + len(lines)))
        elif kind in FORMATS:
            yield from _delimited(source, as_text(stream, encoding).read(100_000), known, encoding)
        else:
            raise InputError(f"{source}: its name must end in one of {', '.join(FORMATS)}")


def read_whole(source: Any, known: Collection[str], encoding: str) -> pd.DataFrame:
    """All the records at once, refused as soon as they pass MAX_BYTES."""
    batches, size = [], 0
    for batch in read_records(source, known, encoding):
        batches.append(batch)
        if (size := size + batch.memory_usage(deep=True).sum()) > MAX_BYTES:
            raise InputError(f"{name_of(source)} is over the limit of {MAX_BYTES // 10**6} MB")
    if not sum(map(len, batches)):
        raise InputError(f"{name_of(source)} is empty")
    return pd.concat(batches)


def name_of(source: Any) -> str:
    return "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def as_source(source: Any) -> Any:
    """A Path, or a DataFrame: a list of texts or of records becomes one."""
    if isinstance(source, str | Path):
        return Path(source)
    if isinstance(source, pd.DataFrame):
        return source
    return pd.DataFrame([{"text": item} if isinstance(item, str) else item for item in source])


def _lines(text: io.TextIOWrapper) -> Iterator[tuple[int, list[str]]]:
    first = 1
    while lines := text.readlines(BATCH_BYTES):
        yield first, lines
        first += len(lines)


def _numbered(batches: Iterable[pa.RecordBatch], first: int) -> Iterator[pd.DataFrame]:
    for batch in batches:
        yield batch.to_pandas(ignore_metadata=True).set_axis(range(first, first + len(batch)))
        first += len(batch)


def _parquet(stream: Any) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream, buffer_size=BATCH_BYTES, pre_buffer=False)
    return _numbered(file.iter_batches(batch_size=5_000), 1)


def _json(path: Path, text: io.TextIOWrapper) -> Iterator[pd.DataFrame]:
    """A record on each line, or one document that is or holds a list of records."""
    for first, lines in _lines(text):
        filled = {row: line for row, line in enumerate(lines, first) if not line.isspace()}
        opening = next(iter(filled.values()), "").strip()
        lone = len(filled) == 1 and file_format(path) == ".json"
        if first == 1 and (lone or opening.startswith("[") or opening == "{"):
            content = "".join(lines) + text.read(MAX_BYTES)
            if len(content) > MAX_BYTES:
                raise InputError(f"{path} is too large for one JSON list: use JSON Lines")
            whole = _parsed(path, 1, content)
            parts = whole.values() if isinstance(whole, dict) else [whole]
            lists = [part for part in parts if isinstance(part, list)]
            records = dict(enumerate(max(lists, key=len, default=[whole]), 1))
        else:
            records = {row: _parsed(path, row, line) for row, line in filled.items()}
        rows = [item if isinstance(item, dict) else {"text": item} for item in records.values()]
        yield pd.DataFrame(rows, index=list(records))


def _parsed(path: Path, first_line: int, content: str) -> Any:
    try:
        return json.loads(content.rstrip())
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line} is not JSON: {error.msg}") from None


def _delimited(
    path: Path, head: str, known: Collection[str], encoding: str
) -> Iterator[pd.DataFrame]:
    from pyarrow import csv

    if not head.strip():
        return
    separator, top = find_separator(head, known)
    headers = list(split_rows(head, separator))[top]
    ragged = []

    def judge(row: Any) -> str:
        if row.text.strip(f"{separator} \t") and not row.text.startswith("#"):
            ragged.append(row)
        return "skip"

    with opened(path, encoding) as stream:
        reader = csv.open_csv(
            stream,
            csv.ReadOptions(
                use_threads=False,
                block_size=BATCH_BYTES,
                skip_rows=top + 1,
                column_names=headers,
                encoding=encoding,
            ),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(headers, pa.large_string())),
        )
        for batch in _numbered(reader, top + 2):
            if ragged:
                break
            yield batch
    if ragged:
        raise InputError(
            f"{path}, row {ragged[0].number}: {ragged[0].actual_columns} cells under "
            f"{len(headers)} headers. Quote any cell that holds the separator, and remove notes"
        )
