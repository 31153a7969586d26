"""The plainest rival to a forecast of real text: each measure goes on as it has been going.

A few generations seldom refute a plateau that the model foresees, and real lineages often pass it.
"""

import numpy as np

from ...model.measures import DRIVERS
from .basis import Basis

_FEWEST = 6  # readings: the later half of fewer is still the first fall, which no run keeps up


def gone_on(basis: Basis, values: np.ndarray) -> np.ndarray:
    """The runs' `values`, with each measured column moved onto its readings and then its line."""
    values = values.copy()
    for name, measured in basis.measured.items():
        times = np.flatnonzero(np.isfinite(measured))
        if name not in DRIVERS and len(times) >= _FEWEST:
            ahead, readings = basis.generations, measured[times]
            seen, line = np.interp(ahead, times, readings), straight(times, readings, ahead)
            own = values[..., basis.measures.index(name)]
            own += np.where(ahead > times[-1], line, seen) - np.median(own, axis=0)
    return values


def straight(times: np.ndarray, readings: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """The line through the later half of the readings, or through their logs if that is closer."""
    times, readings = times[(len(times) - 1) // 2 :], readings[(len(times) - 1) // 2 :]
    every = np.r_[times, ahead]
    lines = [np.polyval(np.polyfit(times, readings, 1), every)]
    if (readings > 0).all():
        lines.append(np.exp(np.polyval(np.polyfit(times, np.log(readings), 1), every).clip(max=50)))
    return min(lines, key=lambda line: np.abs(line[: len(times)] - readings).sum())[len(times) :]
