"""The files that a hook's report consists of."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..tables.files.sheets import write_csv
from ..tables.writing.destination import REPORT_FILES, Destination
from ..tables.writing.storage import read_record, write_json
from .page import Page, number


def findings_files(kind: str) -> tuple[str, ...]:
    return (*REPORT_FILES, f"{kind}.csv")


def findings_destination(kind: str, out: Path, inputs: Iterable[object]) -> Destination:
    return Destination(kind, out, findings_files(kind), inputs)


def publish(
    destination: Destination,
    result: xr.Dataset,
    page: Page,
    summary: Mapping[str, object],
    rows: pd.DataFrame,
    more: Callable[[Path], None] | None = None,
) -> list[str]:
    """Write report.html, summary.json, KIND.csv and any `more`. Returns lines for the terminal."""
    settings = read_record(result.attrs, destination.command)
    if settings["notes"]:
        page.heading("Notes").bullets(settings["notes"])
    report, summary_file, table = findings_files(destination.command)
    with destination.writing() as folder:
        page.write(folder / report)
        write_json(folder / summary_file, plain({**summary, **settings}))
        write_csv(rows, folder / table)
        if more:
            more(folder)
    return [*page.answers(), *settings["notes"], f"Report: {destination.folder / report}"]


def span(bounds: xr.DataArray, never: str = "never") -> str:
    """A generation with its bounds, as in '7 (6 to never)'."""
    words = {np.inf: never, -np.inf: f"−{never}"}
    low, estimate, high = (words.get(value, number(value)) for value in bounds.to_numpy())
    return estimate if low == estimate == high else f"{estimate} ({low} to {high})"


def plain(value: Any) -> Any:
    """JSON has no infinity and no NaN: both become null."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, np.generic | xr.DataArray):
        return plain(value.item())
    return None if isinstance(value, float) and not math.isfinite(value) else value
