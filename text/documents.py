"""A user's dated documents or word counts, as batches under standard column names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..model.errors import InputError
from ..tables.headers import IGNORE, match_headers, select_rows, spellings
from ..tables.numerals import read_numbers
from ..tables.periods import UNIT_DAYS, as_labels, period_days, read_days, read_generations
from ..tables.records import (
    BATCH_BYTES,
    FORMATS,
    PLAIN,
    as_source,
    as_text,
    file_format,
    name_of,
    opened,
    read_records,
)
from ..tables.sheets import cell_error, tidy

# Each column, with the headers under which it is found unless the user maps another.
HEADERS = {
    "text": ("text", "content", "body", "abstract", "document"),
    "word": ("word", "token", "term"),
    "count": ("count", "frequency", "freq", "n"),
    "docs": ("docs", "documents"),
    "generation": ("generation",),
    "date": ("date", "period", "year", "timestamp"),
    "month": ("month",),
    "condition": ("condition", "group"),
    "series": ("series",),
}
_GENERATION = re.compile(r"(?i)(?<![a-z])gen(?:eration)?[\s_=-]?(\d+)|^(\d{1,3})/")
_DATE = re.compile(
    r"(?<!\d)((?:1[5-9]|2[01])\d\d)(?:[-_/.]?(0[1-9]|1[0-2])(?:[-_/.]?([0-3]\d))?)?(?!\d)"
)


@dataclass
class Documents:
    """A folder, file or DataFrame. Iterating gives batches with the columns `condition`, `series`,
    `period`, `text` and `opens` (false for the later pieces of a long file). In word counts,
    `text` is a word, with its `count` and perhaps `docs`."""

    source: Any
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, Any] = field(default_factory=dict)
    period: str = "year"
    encoding: str = "utf-8"
    count_headers: Sequence[str] = ()  # tried before the usual ones
    time_column: str = field(default="", init=False)
    unused: dict[str, None] = field(default_factory=dict, init=False)
    skipped: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.source = as_source(self.source)
        self.name = name_of(self.source)
        self._days = period_days(self.period)
        aliases = {"year": "date", "period": "date", "group": "condition"}
        self.columns = {aliases.get(key, key): header for key, header in self.columns.items()}
        self._headers = HEADERS | {"count": (*self.count_headers, *HEADERS["count"])}
        self._known = spellings(self._headers, self.columns)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        if isinstance(self.source, pd.DataFrame):
            yield from self._records(self.source, {})
            return
        folder = self.source if self.source.is_dir() else self.source.parent
        pieces, size = [], 0
        for path in self._files():
            relative = path.relative_to(folder).as_posix()
            from_path = _read_path(relative)
            if file_format(path) not in PLAIN:
                yield from self._records(path, from_path)
                continue
            if not ({"date", "generation"} & set(from_path) or self._undated):
                mend = "name it like 2021-03-04.txt or gen3.txt, or put it in a folder such as 2021"
                raise InputError(f"{path} has no date: {mend}")
            with opened(path, self.encoding) as stream:
                text, opens = as_text(stream, self.encoding), True
                while piece := text.read(BATCH_BYTES) + text.readline(BATCH_BYTES):
                    pieces.append({"file": relative, **from_path, "text": piece, "opens": opens})
                    size, opens = size + len(piece), False
                    if size >= BATCH_BYTES:
                        yield self._plain(pieces)
                        pieces, size = [], 0
        if pieces:
            yield self._plain(pieces)

    @property
    def _undated(self) -> bool:
        return self.columns.get("date") == IGNORE

    def _files(self) -> Iterator[Path]:
        if not self.source.is_dir():
            yield self.source
            return
        for path in sorted(self.source.rglob("*")):
            relative = path.relative_to(self.source)
            if path.is_file() and not any(part.startswith(".") for part in relative.parts):
                if file_format(path) in FORMATS and not re.match(
                    "(?i)readme|licen[cs]e", path.name
                ):
                    yield path
                else:
                    self.skipped.append(str(relative))

    def _plain(self, pieces: list[dict[str, Any]]) -> pd.DataFrame:
        frame = pd.DataFrame(pieces).set_index("file")
        opens = frame.pop("opens")
        if "condition" in frame:
            frame["condition"] = frame["condition"].fillna("(top folder)")
        batch = self._standard(self.name, frame, {})
        return batch.assign(opens=opens.loc[opens.index.isin(batch.index)].to_numpy())

    def _records(self, source: Any, from_path: dict[str, str]) -> Iterator[pd.DataFrame]:
        for batch in read_records(source, self._known, self.encoding):
            if not batch.empty:
                yield self._standard(name_of(source), batch, from_path)

    def _standard(self, name: str, batch: pd.DataFrame, from_path: dict[str, str]) -> pd.DataFrame:
        batch = batch.rename(columns=str.strip)
        headers = match_headers(name, list(batch.columns), self._headers, self.columns)
        if {"word", "count"} <= set(headers) and "text" not in self.columns:
            headers["text"] = headers.pop("word")
        else:
            headers = {k: h for k, h in headers.items() if k not in ("word", "count", "docs")}
        if "text" not in headers:
            raise InputError(
                f"{name} needs a column 'text', or 'word' and 'count'. Map one of yours "
                f"({', '.join(batch.columns)}) with --column text=HEADER"
            )
        batch, selectors = select_rows(name, batch, headers, self.where, must_match=False)
        read = {*headers.values(), *selectors, ""}
        self.unused |= dict.fromkeys(header for header in batch.columns if header not in read)
        text: Any = batch[headers["text"]]
        written = text.notna() & (text != "") & (text != headers["text"])
        if (
            text.dtype == object
            and (odd := written & ~text.map(lambda cell: isinstance(cell, str))).any()
        ):
            raise cell_error(name, text)(odd, "is not text")
        labels = {key: header for key, header in headers.items() if key != "text"}
        batch = batch.loc[written]
        cells = {key: tidy(batch[header]) for key, header in labels.items()}
        for key, value in from_path.items():
            dated = key != "condition" and {"date", "generation"} & set(labels)
            if key not in cells and not dated and self.columns.get(key) != IGNORE:
                cells[key] = pd.Series(value, index=batch.index, name=key)
        standard = pd.DataFrame({"text": batch[headers["text"]].astype("str"), "opens": True})
        for key in ("condition", "series"):
            standard[key] = as_labels(cells[key]).fillna("(none)") if key in cells else ""
        for key in {"count", "docs"} & set(cells):
            standard[key] = numbers = read_numbers(name, cells[key], whole=True)
            if not (numbers >= 0).all():
                raise cell_error(name, cells[key])(~(numbers >= 0), "is not a count")
        return standard.assign(period=self._periods(name, cells))

    def _periods(self, name: str, cells: dict[str, pd.Series]) -> Any:
        if self._undated and "generation" not in self.columns:
            self.time_column = "generation"
            return "0"
        key = "generation" if "generation" in cells and "date" not in self.columns else "date"
        if key not in cells:
            raise InputError(
                f"{name} has no date or generation column: map yours with --column date=HEADER"
            )
        labels = as_labels(cells[key])
        if key == "generation" or (len(labels) and labels.str.fullmatch(r"\d{1,3}").all()):
            self.time_column = "generation"
            return read_generations(name, cells[key]).astype(np.int64).astype("str")
        if "month" in cells and labels.str.fullmatch(r"\d{4}").all():
            labels = (labels + "-" + as_labels(cells["month"])).rename(labels.name)
        days = read_days(name, labels)
        self.time_column = "period" if round(self._days / UNIT_DAYS["year"], 6) % 1 else "year"
        if self.time_column == "period" and labels.str.fullmatch(r"\d{4}").any():
            why = f"is only a year, so it cannot be placed in a period of {self.period}"
            raise cell_error(name, labels)(labels.str.fullmatch(r"\d{4}"), why)
        return _period_labels(days.to_numpy(), self._days)


def _period_labels(days: np.ndarray, length: float) -> Any:
    """The start of the calendar period that holds each day. Weeks start on Monday."""
    months, origin = round(length / UNIT_DAYS["month"], 6), np.datetime64("0001-01-01")
    if months % 1:
        starts = origin + (days - 1) // round(length) * round(length)
    else:
        zero = np.datetime64("0000-01")
        elapsed = ((origin + (days - 1)).astype("datetime64[M]") - zero).astype(int)
        starts = zero + elapsed // int(months) * int(months)
        starts = starts if months % 12 else starts.astype("datetime64[Y]")
    distinct, places = np.unique(starts, return_inverse=True)
    return pd.array(distinct.astype(str), "str").take(places)


def _read_path(relative: str) -> dict[str, str]:
    """The date or generation in a file's path, and its first other folder as the condition."""
    found = {}
    generation, dated = _GENERATION.search(relative), _DATE.search(relative)
    if generation:
        found["generation"] = generation[1] or generation[2]
    elif dated:
        found["date"] = "-".join(filter(None, dated.groups()))
    for folder in relative.split("/")[:-1]:
        if not (folder.isdigit() or _DATE.search(folder) or _GENERATION.search(folder)):
            return found | {"condition": folder}
    return found
