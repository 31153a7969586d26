"""The files, folders or Python objects that hold a study's results, gathered into one sheet."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ...model.errors import InputError
from ..files.headers import Where, match_headers, select_rows, spellings
from ..files.records import MAX_BYTES, TABLES, as_batches, file_format, read_records, visible_files
from ..files.sheets import as_sheet, header_key
from .flatten import MAX_ROWS, PATH, POSITION, flatten
from .names import CONFIG, NAMES, Names, usual_headers
from .shapes import melted
from .sheet import Layout

MAX_JSON_BYTES = 30_000_000  # a document is parsed whole, into some ten times its size

type Files = dict[str, Path]


def gather(name: str, source: Any, files: Files, where: Where, names: Names) -> Layout:
    """The rows of a source, or of its files. `where` is used only on too many rows."""
    kept, fresh, size, configs = [], [], 0, {}
    for label, batch in _batches(source, files, names):
        batch.columns = _distinct(batch.columns)
        folder, _, stem = label.rpartition("/")
        if (config := CONFIG.fullmatch(stem)) and len(batch) == 1:
            run = f"{folder}/{config[1] or ''}".strip("/_")
            configs[run, folder] = batch.iloc[0].drop([PATH, POSITION], errors="ignore")
            continue
        batch[PATH] = f"{label}/" + batch.loc[:, PATH] if PATH in batch else label
        fresh.append(melted(batch, names))
        if (size := size + len(fresh[-1])) > MAX_ROWS:
            kept, fresh = [*kept, *(_narrowed(name, each, where, names) for each in fresh)], []
            if (size := sum(map(len, kept))) > MAX_ROWS:
                raise InputError(f"{name} has over {MAX_ROWS:,} rows: pick fewer with --where")
    if kept and not size:
        raise InputError(f"{name}: no row has {' and '.join(f'{k}={v}' for k, v in where.items())}")
    sheet = pd.concat([*kept, *fresh] if size else [pd.DataFrame({PATH: []}, dtype="str")])
    paths = sheet.pop(PATH).str.replace("/+", "/", regex=True).str.strip("/")
    # The index names a row in messages, up to its tab.
    places = (f"{row} of {path}" if path else row for row, path in paths.items())
    sheet.index = paths.index = pd.Index([f"{place}\t{n}" for n, place in enumerate(places)])
    for scopes, config in sorted(configs.items(), reverse=True):  # the nearest comes first
        within = (paths.str.match(re.escape(each) + "([/_-]|$)" * bool(each)) for each in scopes)
        below = next((rows for rows in within if rows.any()), paths.isna())
        for header, value in config.items():
            filled = pd.Series(value, sheet.index).where(below)
            sheet[header] = sheet[header].fillna(filled) if header in sheet else filled
    positions = sheet.pop(POSITION).fillna("") if POSITION in sheet else paths.str[:0]
    if (sheet := as_sheet(sheet)).empty:
        raise InputError(f"{name} is empty: it needs a header and a row for each period")
    return Layout(name, sheet, paths.loc[sheet.index], positions.loc[sheet.index], names)


def _distinct(headers: Iterable[str]) -> list[str]:
    """Trimmed headers. One that is there twice gains an underscore."""
    found = []
    for header in (each.strip(" ") for each in headers):
        while header in found:
            header += "_"
        found.append(header)
    return found


def find_files(source: Any) -> tuple[str, Files]:
    """A name for the source, and its files by their paths from the folder that they share."""
    given = [source] if isinstance(source, str | Path) else source
    if not isinstance(given, list | tuple | Mapping | pd.DataFrame):
        kinds = "files, folders, a DataFrame, a dict or a list of records"
        raise InputError(f"a table is read from {kinds}, not from {type(source).__name__}")
    if not isinstance(given, list | tuple) or {isinstance(p, str | Path) for p in given} != {True}:
        return "table", {}
    files: dict[Path, Path] = {}
    for path in map(Path, given):
        inside = [
            file
            for file in visible_files(path).values()
            if file_format(file) in TABLES and not file.name.startswith("~$")  # Excel's lock
            if file.parent == path or not (file.parent / "posterior.nc").exists()  # an earlier fit
        ]
        if path.is_dir() and not inside:
            raise InputError(f"{path} holds no CSV, TSV, JSON, JSON Lines, Parquet or xlsx file")
        files |= {Path(os.path.normpath(file.absolute())): file for file in inside or [path]}
    if len(files) == 1:
        [file] = files.values()
        return file.name, {"": file}
    top, labelled = Path(os.path.commonpath(list(files))), {}
    for full, file in files.items():
        label = full.relative_to(top).as_posix()
        stem = label[: label.lower().rfind(file_format(full))]
        if labelled.setdefault(stem, file) != file:
            raise InputError(f"{labelled[stem]} and {file} may hold the same rows: give only one")
    return top.name or "table", labelled


def _batches(source: Any, files: Files, names: Names) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(source, pd.DataFrame):
        yield "", source.reset_index(drop=not any(source.index.names)).rename(columns=str)
    elif not files:
        yield from (("", batch) for batch in as_batches(flatten(source, None, names)))
    known = spellings(NAMES, names.columns) - {""} | {"metric", "measure"}
    for label, path in files.items():
        kind = file_format(path) if file_format(path) in TABLES else ".csv"
        limit = MAX_JSON_BYTES if kind == ".json" else MAX_BYTES
        if path.is_file() and path.stat().st_size > limit:
            mend = ": save it as JSON Lines or CSV" * (kind == ".json")
            raise InputError(f"{path} is over the limit of {limit // 10**6} MB for a table{mend}")
        unnest = partial(flatten, names=names, file=label)
        for batch in read_records(path, known, None, kind=kind, short_rows=True, unnest=unnest):
            yield label, batch


def _narrowed(name: str, batch: pd.DataFrame, where: Where, names: Names) -> pd.DataFrame:
    """A batch, cut down by those choices that need only its own cells."""
    own = {key: h for key, h in names.columns.items() if "+" not in h and h in batch}
    headers = match_headers(name, list(batch.columns), usual_headers(batch.columns), own)
    present = {*headers, *map(header_key, batch.columns)}
    chosen = {key: value for key, value in where.items() if header_key(key) in present}
    return select_rows(name, batch, headers, chosen, must_match=False)[0]
