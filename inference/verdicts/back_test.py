"""The back-test: refit without the last third of the data, and predict it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ...tables.results.fit import BackTest
from ..selection.laplace import DEGREES_OF_FREEDOM, Mode
from .residuals import foresight, last_third, size_p, unforeseen


class Series(NamedTuple):
    """One condition's cells, in order of time. `whitener` makes one-step errors of their gaps."""

    times: np.ndarray
    measures: np.ndarray
    whitener: np.ndarray


def normal_scores(errors: np.ndarray) -> np.ndarray:
    """Student's errors as the normal ones that are as rare."""
    return -np.sign(errors) * special.ndtri(special.stdtr(DEGREES_OF_FREEDOM, -np.abs(errors)))


def back_test(point: Mode) -> dict[str, BackTest]:
    """Of a table's fit."""
    names, pairs = (
        np.array(point.problem.outputs),
        (point.problem.conditions, point.noise.whiteners),
    )
    series = [
        Series(x.cells.generation, names[x.cells.column], w) for x, w in zip(*pairs, strict=True)
    ]
    curvature = point.prior_derivatives()[0]
    return back_test_of(normal_scores(point.errors), -point.sensitivities, curvature, series)


def back_test_of(
    errors: np.ndarray, slopes: np.ndarray, curvature: np.ndarray, series: Sequence[Series]
) -> dict[str, BackTest]:
    """For each measure that has later values. The arrays are as in `residuals`, at the mode."""
    marks = [last_third(each.times) for each in series]
    if not (later := np.concatenate(marks)).any():
        return {}
    found, parts, first = foresight(errors, slopes, curvature, later), [], 0
    for (times, measures, whitener), own in zip(series, marks, strict=True):
        rows = first + np.flatnonzero(own)
        # Given the earlier cells, this turns the later one-step errors back into misses.
        root, first = np.linalg.inv(whitener[np.ix_(own, own)]), first + len(own)
        moved = root @ slopes[rows]
        misses = root @ errors[rows] + moved @ found.shift
        variances = (root**2).sum(axis=1) + (moved @ found.covariance * moved).sum(axis=1)
        parts.append((misses, variances, times[own] - times[~own].max(), measures[own]))
    misses, variances, reach, measures = map(np.concatenate, zip(*parts, strict=True))
    return {
        name: BackTest(
            p=size_p(found.errors[measures == name]),
            error=unforeseen(misses[measures == name], variances[measures == name]),
            reach=float(reach[measures == name].mean()),
        )
        for name in np.unique(measures).tolist()
    }
