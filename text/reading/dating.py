"""The period in which each text falls."""

from typing import Any

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ...tables.files.paths import generation_numbers
from ...tables.files.periods import UNIT_DAYS, as_labels, period_days, read_days, read_generations
from ...tables.files.sheets import refuse_cells


def read_periods(name: str, cells: dict[str, pd.Series], period: str) -> tuple[str, Any]:
    """The header for the time (generation, year or period), and each row's label under it."""
    key = "generation" if "generation" in cells else "date"
    if key not in cells:
        raise InputError(
            f"{name} has no date or generation column: map yours with --column date=HEADER, or "
            "name the file like gen3 or 2021"
        )
    labels, length = as_labels(cells[key]), period_days(period)
    if key == "date" and "month" in cells and labels.str.fullmatch(r"\d{4}").all():
        labels = (labels + "-" + as_labels(cells["month"])).rename(labels.name)
    places, distinct = pd.factorize(labels, use_na_sentinel=False)
    first = labels.index[np.unique(places, return_index=True)[1]]
    labels = pd.Series(distinct, first, name=labels.name)  # each is read once, at its first row
    if key == "generation" or (len(labels) and labels.str.fullmatch(r"\d{1,3}").all()):
        numbers = read_generations(name, generation_numbers(labels))
        return "generation", numbers.astype(np.int64).astype("str").array.take(places)
    days = read_days(name, labels)
    header = "period" if round(length / UNIT_DAYS["year"], 6) % 1 else "year"
    if header == "period":
        why = f"is only a year, so it cannot be placed in a period of {period}"
        refuse_cells(name, labels, labels.str.fullmatch(r"\d{4}"), why)
    return header, _period_labels(days.to_numpy(), length).take(places)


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
    return pd.array(starts.astype(str), "str")
