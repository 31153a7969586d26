"""A user's dated documents or word counts, as batches under standard column names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from ...model.errors import InputError
from ...tables.files.headers import IGNORE, match_headers, select_rows, spellings
from ...tables.files.numerals import read_numbers
from ...tables.files.paths import KEY_NAMES, NO_SERIES, Place, Time, places_in_headers
from ...tables.files.periods import as_labels, period_days
from ...tables.files.records import (
    BATCH_BYTES,
    PLAIN,
    as_source,
    file_format,
    name_of,
    read_pieces,
    read_records,
)
from ...tables.files.sheets import header_key, refuse_cells, tidy
from .dating import read_periods
from .folders import list_files, locate
from .word_counts import TOTAL, without_totals

# Each column, with the headers under which it is found unless the user maps another.
HEADERS = {
    "text": (
        *("text", "content", "body", "abstract", "document"),
        *("texts", "generated_text", "completion", "response", "output", "samples"),
    ),
    "word": ("word", "token", "term"),
    "count": ("count", "frequency", "freq", "n"),
    "docs": ("docs", "documents"),
    "date": ("date", "period", "year", "timestamp"),
    "month": ("month",),
    **KEY_NAMES,
    "condition": ("condition", "group", *KEY_NAMES["condition"][1:]),
}
_GROUPS = ("condition", "series")
_TIMES = ("generation", "date")
_ROLES = {header: key for key in (*_GROUPS, *_TIMES) for header in HEADERS[key]}


@dataclass
class Documents:
    """A folder, file or DataFrame. Iterating gives batches with the columns `condition`, `series`,
    `period`, `text` and `opens` (false for the later pieces of a long file). In word counts,
    `text` is a word, with its `count` and perhaps `docs`. After that, `notes` says how paths and
    headers were read, and what was left out."""

    source: Any
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, object] = field(default_factory=dict)
    period: str = "year"
    encoding: str = "utf-8"
    count_headers: Sequence[str] = ()  # tried before the usual ones
    time_column: str = field(default="", init=False)
    unused: dict[str, None] = field(default_factory=dict, init=False)
    notes: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.source = as_source(self.source)
        self.name = name_of(self.source)
        period_days(self.period)  # refused before any reading
        self.columns = {_ROLES.get(key, key): header for key, header in self.columns.items()}
        self._headers = HEADERS | {"count": (*self.count_headers, *HEADERS["count"])}
        self._known = spellings(self._headers, self.columns)
        self._varied: set[str] = set()  # the groups that differ between paths
        self._spelt: dict[tuple[str, str], str] = {}
        self._undated = self.columns.get("date") == IGNORE and "generation" not in self.columns

    @classmethod
    def pooled(cls, source: Any, encoding: str, count_headers: Sequence[str] = ()) -> Documents:
        """All of a source as one period."""
        together = dict.fromkeys(["date", *_GROUPS], IGNORE)
        return cls(source, together, encoding=encoding, count_headers=count_headers)

    @property
    def files(self) -> list[Path]:
        is_path = isinstance(self.source, Path)
        return list(list_files(self.source, self._has_text)[0].values()) if is_path else []

    def first_record(self) -> dict[str, Any]:
        """The first record, by header and by standard name. Empty unless it is a text or a word."""
        for source in self.files if isinstance(self.source, Path) else [self.source]:
            if isinstance(source, Path) and file_format(source) in PLAIN:
                return {"text": ""} if source != self.source else {}  # one text is no lineage
            try:
                batch = next(self._read(source))
                headers, first = self._match(self.name, batch), batch.head(1).to_dict("records")[0]
            except InputError:
                break
            except StopIteration:
                continue
            return first | {key: first[header] for key, header in headers.items()}
        return {}

    def __iter__(self) -> Iterator[pd.DataFrame]:
        if isinstance(self.source, pd.DataFrame):
            batches = self._records(self.name, self._read(self.source), Place())
        else:
            batches = self._files()
        return without_totals(batches, self.notes)

    def _note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _read(self, source: Any) -> Iterator[pd.DataFrame]:
        for batch in read_records(source, self._known, self.encoding):
            if not batch.empty:
                yield batch.rename(columns=str.strip)

    def _has_text(self, path: Path) -> bool:
        try:
            return "text" in self._match(str(path), next(self._read(path)))
        except InputError, StopIteration:
            return False

    def _files(self) -> Iterator[pd.DataFrame]:
        files, skipped = list_files(self.source, self._has_text)
        plain = {name: path for name, path in files.items() if file_format(path) in PLAIN}
        records = {name: self._read(path) for name, path in files.items() if name not in plain}
        column: Time | None = "date" if self._undated else None
        for name, batches in records.items():  # the first file says whether they hold their time
            if (first := next(batches, None)) is not None:
                records[name] = chain([first], batches)
                headers = self._match(str(files[name]), first)
                if not plain and ({*_TIMES} & set(headers) or self._wide(first, headers)):
                    column = "generation" if "generation" in headers else "date"
                break
        paths = locate(list(files), column)
        places = paths.places.values()
        self._varied = {key for key in _GROUPS if len({getattr(at, key) for at in places}) > 1}
        ignored = [*filter(self._ignores, _GROUPS)]
        self._note(*paths.notes, *skipped)
        if ignored and paths.notes:
            self._note(f"As asked, nothing is kept apart by {' or '.join(ignored)}.")
        for name, batches in records.items():
            yield from self._records(str(files[name]), batches, paths.places[name])
        yield from self._plain(plain, paths.places)

    def _plain(self, files: dict[str, Path], places: dict[str, Place]) -> Iterator[pd.DataFrame]:
        def standard() -> pd.DataFrame:
            frame = pd.DataFrame(pieces).set_index("file").dropna(axis=1, how="all")
            opens = frame.pop("opens")
            given = [key for key in frame.columns if not self._ignores(key)]
            batch = self._standard(self.name, frame.loc[:, given], {key: key for key in given})
            return batch.assign(opens=opens.loc[opens.index.isin(batch.index)].to_numpy())

        pieces, size = [], 0
        for name, path in files.items():
            place = places[name]
            if not (place.timed or self._undated):
                mend = "name it like 2021-03-04.txt or gen3.txt, or put it in a folder such as 2021"
                raise InputError(f"{path} has no date: {mend}")
            for at, piece in enumerate(read_pieces(path, self.encoding)):
                pieces.append({"file": name, **vars(place), "text": piece, "opens": at == 0})
                if (size := size + len(piece)) >= BATCH_BYTES:
                    yield standard()
                    pieces, size = [], 0
        if pieces:
            yield standard()

    def _ignores(self, key: str) -> bool:
        return key in _GROUPS and self.columns.get(key) == IGNORE

    def _records(
        self, name: str, batches: Iterator[pd.DataFrame], place: Place
    ) -> Iterator[pd.DataFrame]:
        batch = None
        for batch in batches:
            headers = self._match(name, batch)
            if not (periods := self._wide(batch, headers)):
                yield self._standard(name, *self._placed(name, batch, headers, place))
                continue
            self._note(f"Each column like {min(periods)} has a period's counts. A blank is 0.")
            for header, own in periods.items():
                rows = batch.drop(columns=[other for other in periods if other != header])
                rows = rows.loc[tidy(rows[header]).notna()]
                counts = self._placed(name, rows, headers | {"count": header}, own)
                yield self._standard(name, *self._placed(name, *counts, place))
        if batch is None and name != self.name:
            self._note(f"{name} is empty.")

    def _match(self, name: str, batch: pd.DataFrame) -> dict[str, str]:
        """The header of each column. In word counts, `text` is the word's."""
        headers = match_headers(name, list(batch.columns), self._headers, self.columns)
        if "date" in headers and header_key(headers.get("generation")) == "round":
            headers = headers if "generation" in self.columns else _less(headers, "generation")
        counted = "count" in headers or self._wide(batch, headers)
        if "word" in headers and counted and "text" not in self.columns:
            headers["text"] = headers["word"]
        else:
            headers = _less(headers, "word", "count", "docs")
        if "text" not in headers:
            raise InputError(
                f"{name} needs a column 'text', or 'word' and 'count'. Map one of yours "
                f"({', '.join(batch.columns)}) with --column text=HEADER"
            )
        for key, header in headers.items():
            usual = header_key(header) in (key, "group")
            if key in _GROUPS and not usual and key not in self.columns:
                self._note(f"Each '{header}' is a {key}. To pool them, use --column {key}=none.")
        return headers

    def _wide(self, batch: pd.DataFrame, headers: dict[str, str]) -> dict[str, Place]:
        """The place of each column of counts, where a word has one for each period."""
        if "word" not in headers or {"count", *_TIMES} & set(headers):
            return {}
        return places_in_headers(batch.columns)

    def _placed(
        self, name: str, batch: pd.DataFrame, headers: dict[str, str], place: Place
    ) -> tuple[pd.DataFrame, dict[str, str]]:
        """The batch with what its path says. A column that the user mapped overrules that."""
        batch, headers = batch.copy(deep=False), dict(headers)
        for key, value in vars(place).items():
            mapped = [k for k in (_TIMES if key in _TIMES else [key]) if k in self.columns]
            if value is None or self._ignores(key) or any(k in headers for k in mapped):
                continue
            if key not in headers:
                if key != "date" or "generation" not in headers:
                    headers[key] = f"{key} in the path"
                    batch[headers[key]] = str(value)
            elif key in self._varied:
                own = as_labels(tidy(batch[headers[key]])).fillna(value)
                joined = {
                    k: value if f"/{k}/" in f"/{value}/" else f"{value}/{k}" for k in own.unique()
                }
                batch[headers[key]] = own.map(joined)
            elif key == "generation":
                cells = tidy(batch[headers[key]])
                why = (
                    f"is not the path's generation, {value}. Choose the column with --column "
                    f"generation={cells.name}, or the path with --column generation=none"
                )
                refuse_cells(name, cells, (read_numbers(name, cells) - value).abs() > 0, why)
        return batch, headers

    def _as_first_spelt(self, key: str, cells: pd.Series) -> pd.Series:
        """Labels that differ only in case, spacing or Unicode form are one."""
        labels = as_labels(cells).fillna(NO_SERIES)
        spelt = {}
        for label in labels.unique():
            folded = " ".join(normalize("NFKC", label).casefold().split())
            spelt[label] = self._spelt.setdefault((key, folded), label)
        return labels.map(spelt).astype("str")

    def _standard(self, name: str, batch: pd.DataFrame, headers: dict[str, str]) -> pd.DataFrame:
        aliases = {alias: headers[key] for alias, key in _ROLES.items() if key in headers}
        aliases = _less(aliases, *map(header_key, batch.columns))
        batch, selectors = select_rows(name, batch, aliases | headers, self.where, must_match=False)
        read = {*headers.values(), *selectors, ""}
        self.unused |= dict.fromkeys(header for header in batch.columns if header not in read)
        text: Any = batch[headers["text"]]
        if text.dtype == object:
            batch = batch.explode(headers["text"])  # a row may list its texts
            text = batch[headers["text"]]
            odd = text.notna() & ~text.map(lambda cell: isinstance(cell, str)).astype(bool)
            refuse_cells(name, text, odd, "is not text")
        text = text.astype("str").fillna("")
        cells = {key: tidy(batch[headers[key]]) for key in _less(headers, "text", "word")}
        # An empty text is kept, to be reported, unless its row is blank or a footnote.
        kept = (text != "") & (text != headers["text"])
        for key in {*_TIMES} & set(cells):
            if "count" in cells and cells[key].hasnans:
                kept &= ~(cells[key].isna() & text.str.fullmatch(TOTAL, case=False))
            elif "count" not in cells and not kept.all():
                kept |= (text == "") & as_labels(cells[key]).str.fullmatch(r"\d[\dTZQ\W]*")
        if not kept.all():
            text, cells = text.loc[kept], {key: column.loc[kept] for key, column in cells.items()}
        standard = pd.DataFrame({"text": text, "opens": True})
        for key in _GROUPS:
            standard[key] = self._as_first_spelt(key, cells[key]) if key in cells else ""
        for key in {"count", "docs"} & set(cells):
            standard[key] = numbers = read_numbers(name, cells[key], whole=True)
            refuse_cells(name, cells[key], ~(numbers >= 0), "is not a count")
        if "date" in self.columns and "date" in cells:
            cells.pop("generation", None)
        periods = ("generation", "0") if self._undated else read_periods(name, cells, self.period)
        self.time_column, standard["period"] = periods
        return standard


def _less[T](headers: dict[str, T], *keys: str) -> dict[str, T]:
    return {key: header for key, header in headers.items() if key not in keys}
