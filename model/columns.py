"""Settings that have a number for each type."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from .errors import InputError

MOST_TYPES = 20_000_000


class Column(tuple[float, ...]):
    """Numbers that have been checked, so that the many scenarios of one fit can share them."""

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(self)


def column(given: Any, name: str = "", *, ranked: bool = False) -> Column:
    """From numbers, or a text file with one on each line. `ranked` ones are above 0, and sorted."""
    if isinstance(given, Column):
        return given
    where = f"{given}: " if isinstance(given, str | Path) else name and f"{name}: "
    try:
        if isinstance(given, str | Path):
            with warnings.catch_warnings(action="ignore"):  # an empty file is refused below
                options: Any = {"comments": None, "quotechar": '"', "max_rows": MOST_TYPES + 1}
                given = np.loadtxt(given, ndmin=1, encoding="utf-8-sig", **options)
        values = np.asarray(given, dtype=float)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{where}give one frequency a type, and no header ({error})") from None
    if values.ndim != 1 or not 2 <= values.size <= MOST_TYPES:
        raise InputError(f"{where}give one column of 2 to {MOST_TYPES:,} frequencies")
    allowed = (values > 0 if ranked else values >= 0) & (values < 1e100)
    if (bad := np.flatnonzero(~allowed)).size:
        least = "above 0" if ranked else "0 or more"
        raise InputError(f"{where}frequency {bad[0] + 1} is {values[bad[0]]}; all must be {least}")
    if not values.any():
        raise InputError(f"{where}every frequency is 0")
    return Column((np.sort(values)[::-1] if ranked else values).tolist())


ByType = Annotated[
    Column,
    PlainValidator(lambda given: column(given)),
    PlainSerializer(list, when_used="json"),
    WithJsonSchema({"type": "array"}),
]
COLUMNS = ("base", "pretrained_base", "start_counts")
