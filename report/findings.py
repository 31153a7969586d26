"""The files that a hook's report consists of."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..tables.files.sheets import write_csv
from ..tables.writing.destination import REPORT_FILES
from ..tables.writing.storage import read_record, write_json
from .page import Page, number


def findings_files(kind: str) -> tuple[str, ...]:
    return (*REPORT_FILES, f"{kind}.csv")


def write_findings(
    folder: Path,
    kind: str,
    result: xr.Dataset,
    page: Page,
    summary: Mapping[str, Any],
    rows: pd.DataFrame,
) -> list[str]:
    """Write report.html, summary.json and KIND.csv. Returns the page's answers as lines of text."""
    settings = read_record(result.attrs, kind)
    if settings["notes"]:
        page.heading("Notes").bullets(settings["notes"])
    report, summary_file, table = (folder / name for name in findings_files(kind))
    page.write(report)
    write_json(summary_file, _plain({**summary, **settings}))
    write_csv(rows, table)
    answers = [block for block in page.blocks if block["kind"] == "answer"]
    lines = [f"{block['question']} {block['answer']} {block['detail']}" for block in answers]
    return [*lines, *settings["notes"]]


def span(bounds: xr.DataArray, never: str = "never") -> str:
    """A generation with its bounds, as in '7 (6 to never)'."""
    words = {np.inf: never, -np.inf: f"−{never}"}
    low, estimate, high = (words.get(value, number(value)) for value in bounds.to_numpy())
    return estimate if low == estimate == high else f"{estimate} ({low} to {high})"


def _plain(value: Any) -> Any:
    """JSON has no infinity and no NaN: both become null."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic | xr.DataArray):
        return _plain(value.item())
    return None if isinstance(value, float) and not math.isfinite(value) else value
