"""Is the threshold rising? p is steady in the model, so α* moves as w_H·g₀ does."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...tables.results.answers import Estimate, Step, Trend
from ..parameters import INDEX, STEPS
from ..posterior import Sample
from .identification import interval
from .robustness import Alternative, robust_ends

_STEADY = 1.25  # a factor: about the least by which the ends of α*'s own interval differ
_MOST_OF_A_STEP = 2 * np.log(9)  # a logistic curve of rate 1 goes from 10% to 90% in this time


def trend(
    posterior: Sample, index: int, rivals: Sequence[Alternative], quantities: Mapping[str, Estimate]
) -> Trend | None:
    """None where w_H·g₀ is declared."""
    if quantities["floor"].verdict == "fixed":
        return None
    draws, point = posterior.quantities[index], posterior.point
    low, high = robust_ends("threshold_rise", draws["threshold_rise"], rivals)
    direction = "steady" if low > 1 / _STEADY and high < _STEADY else "undecided"
    if quantities["floor"].verdict == "unidentified":
        direction = "undecided"
    elif direction != "steady" and not low <= 1 <= high:
        direction = "rising" if low > 1 else "falling"
    span = point.courses[index].span
    steps = [
        Step(
            factor=interval(draws[name]),
            generation=interval(span * draws[f"{name}_midpoint"]),
            length=interval(span * _MOST_OF_A_STEP / draws[f"{name}_steepness"]),
        )
        for name in STEPS
        if point.prior.free[index, INDEX[name]]
    ]
    median = float(np.median(draws["threshold_rise"]))
    return Trend(median=median, low=low, high=high, direction=direction, steps=steps)
