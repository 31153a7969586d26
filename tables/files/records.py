"""The one way from a file to rows: CSV, JSON, Parquet, xlsx and more, compressed or not.

Rows come a batch at a time. A batch is a DataFrame under the file's own headers, indexed by row
number. Plain text has one column, `text`, with a row for each line. The fields of a nested object
have dotted names, such as `doc.question`.
"""

import bz2
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from compression import zstd
from contextlib import contextmanager
from itertools import batched, chain, starmap
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ...model.errors import InputError
from .grids import BATCH_BYTES, BATCH_ROWS, delimited, workbook
from .sheets import header_key, some

MAX_BYTES = 200_000_000
PLAIN = (".txt", ".text", ".md")
JSON = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm")
TABLES = (".csv", ".tsv", *JSON, ".parquet", *WORKBOOKS)
FORMATS = (*PLAIN, *TABLES)
_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}
_DAMAGE = (pa.ArrowException, OSError, EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError)

type Record = Mapping[str, object]
# Turns a JSON value into numbered records. It is given its line, or None for a whole document.
type Unnest = Callable[[Any, int | None], Iterable[tuple[int, Record]]]


def file_format(path: Path) -> str:
    """'.csv' for 'texts.CSV.gz'."""
    name = Path(path.name.lower())
    return (name.with_suffix("") if name.suffix in _OPENERS else name).suffix


def visible_files(folder: Path) -> dict[str, Path]:
    """The files below a folder that are not hidden, by their paths from it."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {name: path for name, path in found.items() if "/." not in f"/{name}" and path.is_file()}


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[Any]:
    """A file's bytes, decompressed. Whatever stops it being read is reported under its name."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except UnicodeError:
        mend = "give its --encoding, such as cp1252 or utf-16" if encoding else "save it as UTF-8"
        raise InputError(f"{path} is not {encoding or 'readable'} text: {mend}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply: save a plain list of records") from None
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read: {str(error)[:200]}") from None


def _as_text(stream: Any, encoding: str | None) -> io.TextIOWrapper:
    """A stream of text, without its byte-order mark. With no `encoding`, ftfy names it."""
    if encoding is None:
        from ftfy import guess_bytes

        head = stream.read(BATCH_BYTES) + stream.readline(BATCH_BYTES)
        encoding = guess_bytes(head + b"\n" * (len(head) % 2))[1].removesuffix("-variants")
        stream.seek(0)
    try:
        text = io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError:
        raise InputError(f"unknown encoding '{encoding}': try cp1252 or utf-16") from None
    if stream.peek(1024)[:1024].decode(encoding, "ignore").count("\0") > 2:
        raise UnicodeError  # UTF-16 with no byte-order mark, or not text. A stray NUL is neither
    return text


def read_records(
    source: Any,
    known: Collection[str],
    encoding: str | None,
    *,
    kind: str | None = None,
    short_rows: bool = False,
    unnest: Unnest | None = None,
) -> Iterator[pd.DataFrame]:
    """Batches of a file or DataFrame.

    Args:
        known: Header keys, which find a header below a title.
        kind: The format, if not that of the file's name.
        short_rows: Whether a row of a CSV file may stop early, as a footnote does.
        unnest: Finds the records in JSON, which is otherwise one list of them.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(drop=True).rename(columns=str)
        yield from (frame.iloc[at : at + BATCH_ROWS] for at in range(0, len(frame), BATCH_ROWS))
        return
    kind = kind or file_format(source)
    with _opened(source, encoding) as stream:
        if kind == ".parquet":
            yield from _parquet(stream)
        elif kind in WORKBOOKS:
            yield from workbook(source, stream, known)
        elif kind not in FORMATS:
            raise InputError(f"{source}: its name must end in one of {', '.join(FORMATS)}")
        else:
            with _as_text(stream, encoding) as text:
                if kind in JSON:
                    unnest = unnest or (lambda value, line: _listed(source, known, value, line))
                    for values in _json(source, text):
                        yield from as_batches(chain.from_iterable(starmap(unnest, values)))
                elif kind in PLAIN:
                    for lines in _lines(text):
                        yield pd.DataFrame({"text": list(lines.values())}, index=list(lines))
                else:
                    yield from delimited(source, text, known, short_rows)


def read_whole(source: Any, known: Collection[str], encoding: str | None) -> pd.DataFrame:
    """All the records at once, refused as soon as they pass MAX_BYTES."""
    batches, size = [], 0
    for batch in read_records(as_source(source), known, encoding):
        batches.append(batch)
        if (size := size + batch.memory_usage(deep=True).sum()) > MAX_BYTES:
            raise InputError(f"{name_of(source)} is over the limit of {MAX_BYTES // 10**6} MB")
    if not sum(map(len, batches)):
        raise InputError(f"{name_of(source)} is empty")
    return pd.concat(batches)


def read_pieces(path: Path, encoding: str) -> Iterator[str]:
    """A file of plain text, cut at the ends of lines. An empty file has one empty piece."""
    with _opened(path, encoding) as stream, _as_text(stream, encoding) as text:
        pieces = iter(lambda: text.read(BATCH_BYTES) + text.readline(BATCH_BYTES), "")
        yield from chain([next(pieces, "")], pieces)


def name_of(source: Any) -> str:
    return str(Path(source)) if isinstance(source, str | Path) else "the DataFrame"


def as_source(source: Any) -> Any:
    """A Path, or a DataFrame: a list of texts or of records becomes one."""
    if isinstance(source, str | Path):
        return Path(source)
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        kinds = "a file, a DataFrame, or a list of texts or records"
        raise InputError(f"texts are given as {kinds}, not as {type(source).__name__}")
    return pd.DataFrame([_record(_whole(item)) for item in source])


def as_batches(records: Iterable[tuple[int, Record]]) -> Iterator[pd.DataFrame]:
    for batch in batched(records, BATCH_ROWS, strict=False):
        yield pd.DataFrame([record for _, record in batch], index=[row for row, _ in batch])


def _record(item: Any, name: str = "") -> dict[str, object]:
    if not isinstance(item, Mapping):
        return {name or "text": item}
    record = {}
    for key, part in item.items():
        record |= _record(part, f"{name}.{key}" if name else str(key) or " ")
    return record


def _listed(
    path: Path, known: Collection[str], value: Any, line: int | None
) -> Iterable[tuple[int, Record]]:
    """The record on a line, or the records of a document that is or holds one list of them."""
    if line is None and isinstance(value, dict):
        lists = {key: part for key, part in value.items() if isinstance(part, list) and part}
        lists = {key: part for key, part in lists.items() if isinstance(part[0], dict)} or lists
        if any(header_key(key) in known and isinstance(value[key], str) for key in value):
            lists = {key: part for key, part in lists.items() if header_key(key) not in known}
        if len(lists) > 1:
            raise InputError(
                f"{path} holds several lists ({some(lists)}): save one list of records"
            )
        value = next(iter(lists.values()), value)
    items = value if line is None and isinstance(value, list) else [value]
    return enumerate(map(_record, items), line or 1)


def _lines(text: io.TextIOWrapper) -> Iterator[dict[int, str]]:
    first = 1
    while lines := text.readlines(BATCH_BYTES):
        yield dict(enumerate(lines, first))
        first += len(lines)


def _parquet(stream: Any) -> Iterator[pd.DataFrame]:
    import pandas.core.arrays.arrow.extension_types  # noqa: F401  # or a Period is a bare number
    from pyarrow.parquet import ParquetFile

    file, first = ParquetFile(stream, buffer_size=BATCH_BYTES, pre_buffer=False), 1
    for batch in file.iter_batches(batch_size=BATCH_ROWS):
        table = pa.Table.from_batches([batch])
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        yield table.to_pandas(ignore_metadata=True).set_axis(range(first, first + len(batch)))
        first += len(batch)


def _json(path: Path, text: io.TextIOWrapper) -> Iterator[Iterable[tuple[Any, int | None]]]:
    """Batches of the values on the lines, each with its line, or the one value of a document."""
    for lines in _lines(text):
        filled = {row: line.strip() for row, line in lines.items() if not line.isspace()}
        opening = next(iter(filled.values()), "{}")
        lone = len(filled) == 1 and (file_format(path) == ".json" or opening.startswith("["))
        if 1 in lines and (lone or opening[-1] in "[{,"):
            content = "".join(lines.values()) + text.read(MAX_BYTES)
            if len(content) > MAX_BYTES:
                raise InputError(f"{path} is too large for one JSON list: use JSON Lines")
            yield [(_parsed(path, 1, content.rstrip()), None)]
        else:
            yield ((_parsed(path, row, line), row) for row, line in filled.items())


def _unique(pairs: list[tuple[str, object]]) -> Record:
    if len(record := dict(pairs)) < len(pairs):
        keys = pd.Index([key for key, _ in pairs])
        raise ValueError(f"an object has the key '{keys[keys.duplicated()][0]}' twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _parsed(path: Path, first_line: int, content: str) -> Any:
    try:
        value = _DECODER.decode(content)
    except ValueError as error:
        line, why = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise InputError(f"{path}, line {line} is not JSON: {why}") from None
    return _whole(value) if _SURROGATE.search(content) else value


def _whole(value: Any) -> Any:
    """Without any half of an emoji, as a cut text may end in: it is no character."""
    if isinstance(value, Mapping):
        return {_whole(key): _whole(part) for key, part in value.items()}
    if isinstance(value, str):
        return value.encode(errors="ignore").decode()
    return [*map(_whole, value)] if isinstance(value, list | tuple) else value
