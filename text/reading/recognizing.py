"""Whether what was given to `fit` is texts, or a table of measures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ...model.errors import InputError
from ...tables.files.headers import match_headers
from ...tables.files.records import TABLES, file_format, visible_files
from ...tables.layouts.names import NAMES, VALUES
from ...tables.table import read_table
from .documents import Documents


def holds_texts(
    source: Any,
    where: Mapping[str, Any] | None,
    columns: Mapping[str, str] | None,
    period: str | float | None,
    encoding: str | None,
) -> bool:
    """What could be either, such as scores that are saved beside their samples, is a table."""
    records = isinstance(source, list | tuple) and all(isinstance(x, Mapping) for x in source)
    if not (records or isinstance(source, str | Path | pd.DataFrame)):
        return False
    try:
        documents = Documents(source, columns or {}, encoding=encoding or "utf-8")
        first = documents.first_record()
        measured = match_headers("", list(first), {name: NAMES[name] for name in VALUES}, {})
    except InputError:
        return False
    others = []
    if isinstance(documents.source, Path):
        files = {*visible_files(documents.source).values()} - {*documents.files}
        others = [path for path in files if file_format(path) in TABLES]
    if not (measured or others) or "text" not in first:
        return "text" in first
    try:
        read_table(source, where=where, columns=columns, period=period)
    except InputError:
        return True
    return False
