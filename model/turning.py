"""When a series turns: half-life, turning point and lag, defined once.

Time is the first axis, and any further axes are series. A series is compared with its first
observed value, and gaps (NaN) are skipped. An answer of infinity means "not within the series",
and NaN "cannot be said".
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# The paper says "inflects" without a definition. This fall reproduces its detection generations.
TURNING_FALL = 0.054
HALF = 0.5
BOUNDS = ("low", "median", "high")  # the names of what `spread` gives


def turning_point(
    values: ArrayLike,
    times: ArrayLike | None = None,
    *,
    fall: Any = TURNING_FALL,
    worse: str = "lower",
) -> Any:
    """The first time at which a series is worse than at its start by the share `fall`.

    Of a benchmark, this is the detection generation. Give `worse="higher"` for a measure such as
    perplexity. `times` defaults to 0, 1, 2, …
    """
    series = np.asarray(values, dtype=float) * {"lower": 1, "higher": -1}[worse]
    when = np.arange(len(series)) if times is None else np.asarray(times)
    first_seen = np.argmax(~np.isnan(series), axis=0, keepdims=True)
    start = np.take_along_axis(series, first_seen, axis=0)[0]
    turned = (series <= start - fall * np.abs(start)) & (series < start)
    found = np.where(turned.any(axis=0), when[turned.argmax(axis=0)], np.inf)
    return np.where(np.abs(start) > 0, found, np.nan)[()]


def half_life(values: ArrayLike, times: ArrayLike | None = None) -> Any:
    """The first time at which a series is at most half of its start."""
    return turning_point(values, times, fall=HALF)


def lag(track_a: ArrayLike, track_b: ArrayLike) -> Any:
    """How long after Track B's turn Track A's comes; NaN if neither turns.

    The paper's prediction is a lag above 0: a tie counts against it.
    """
    with np.errstate(invalid="ignore"):
        return np.subtract(track_a, track_b, dtype=float)


def spread(values: Any, axis: int = 0) -> np.ndarray:
    """The 5%, 50% and 95% points, as values that occur, so that "never" stays infinite."""
    return np.quantile(values, (0.05, 0.5, 0.95), axis=axis, method="inverted_cdf")
