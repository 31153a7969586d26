"""The back-test of a table's fit: refit without the last third, and predict it."""

import numpy as np
from scipy import special

from ...tables.results.fit import BackTest
from ..selection.laplace import DEGREES_OF_FREEDOM, Mode
from .residuals import foresight, last_third, size_p, unforeseen


def normal_scores(errors: np.ndarray) -> np.ndarray:
    """Student's errors as the normal ones that are as rare."""
    return -np.sign(errors) * special.ndtri(special.stdtr(DEGREES_OF_FREEDOM, -np.abs(errors)))


def back_test(point: Mode) -> dict[str, BackTest]:
    """For each column that has later values. Cells are in order of time, so those come last."""
    conditions = point.problem.conditions
    marks = [last_third(each.cells.generation) for each in conditions]
    if not (later := np.concatenate(marks)).any():
        return {}
    curvature = point.prior_derivatives()[0]
    found = foresight(normal_scores(point.errors), -point.sensitivities, curvature, later)
    parts, first = [], 0
    for condition, own, whitener in zip(conditions, marks, point.noise.whiteners, strict=True):
        rows = first + np.flatnonzero(own)
        # Given the earlier cells, this turns the later one-step errors back into misses.
        root, first = np.linalg.inv(whitener[np.ix_(own, own)]), first + len(own)
        slopes = root @ point.sensitivities[rows]
        misses = root @ point.errors[rows] - slopes @ found.shift
        variances = (root**2).sum(axis=1) + (slopes @ found.covariance * slopes).sum(axis=1)
        times = condition.cells.generation
        parts.append(
            (misses, variances, times[own] - times[~own].max(), condition.cells.column[own])
        )
    misses, variances, reach, column = map(np.concatenate, zip(*parts, strict=True))
    return {
        point.problem.outputs[at]: BackTest(
            p=size_p(found.errors[column == at]),
            error=unforeseen(misses[column == at], variances[column == at]),
            reach=float(reach[column == at].mean()),
        )
        for at in np.unique(column)
    }
