"""Posterior predictive checks: can the fitted model have produced this table?"""

import warnings
from collections.abc import Iterator
from copy import replace

import numpy as np
import xarray as xr
from arviz_stats.loo import loo_pit
from scipy import special, stats

from ...model.measures import MEASURES
from ...tables.results.fit import Checks, ColumnCheck, Outlier
from ..observation.noise import UNCALIBRATED
from ..parameters import NAMES, PARAMETERS
from ..selection.laplace import DEGREES_OF_FREEDOM, Mode
from .wording import MISFITS

_PAST_BOUND = 6.0  # softnesses: a parameter pushed this far is doing a missing mechanism's work
_OUTLIER = 6.0  # standard deviations, which one cell in 40,000 reaches by chance


def check_fit(
    point: Mode, errors: np.ndarray, coordinates: np.ndarray, tree: xr.DataTree
) -> Checks:
    """`errors` are standardized one-step-ahead errors, of shape (draws, cells).

    Under the model they are independent, so their size and their runs have known distributions.
    ArviZ's LOO-PIT adds how often a cell is outside the 90% interval that the others give it.
    """
    with warnings.catch_warnings(action="ignore"):  # of the very outliers that are counted here
        outside = np.abs(loo_pit(tree, var_names="table")["table"].to_numpy() - 0.5) > 0.45
    problem = point.problem
    column = np.concatenate([condition.cells.column for condition in problem.conditions])
    generation = [time for condition in problem.conditions for time in condition.cells.generation]
    names = [condition.name for condition in problem.conditions for _ in condition.mean]
    scores = -np.sign(errors) * special.ndtri(special.stdtr(DEGREES_OF_FREEDOM, -np.abs(errors)))
    tests = {}
    for position in np.unique(column):
        own = scores[:, column == position]
        runs = (own[:, 1:] * own[:, :-1]).sum(axis=1) / np.sqrt(own.shape[1])
        tests[problem.outputs[position]] = ColumnCheck(
            size_p=float(stats.chi2.sf((own**2).sum(axis=1), own.shape[1]).mean()),
            runs_p=float(2 * stats.norm.sf(np.abs(runs)).mean()),
            loo_pit_p=float(
                stats.binom.sf(outside[column == position].sum() - 1, own.shape[1], 0.1)
            ),
        )
    outliers = [
        Outlier(condition=names[at], column=problem.outputs[column[at]], generation=generation[at])
        for at in np.flatnonzero(np.abs(np.median(errors, axis=0)) > _OUTLIER)[:20]
    ]
    checks = Checks(columns=tests, outliers=outliers)
    misfits = [(how, name) for name in tests if (how := checks.failed(name))]
    misfits += [("bound", name) for name in _past_bounds(coordinates, point.prior.free)]
    return replace(checks, faults=[MISFITS[how].format(name) for how, name in misfits])


def _past_bounds(coordinates: np.ndarray, free: np.ndarray) -> Iterator[str]:
    for name, medians, is_free in zip(NAMES, np.median(coordinates, axis=0).T, free.T, strict=True):
        parameter = PARAMETERS[name]
        inside = parameter.encode(np.clip(parameter.decode(medians), *parameter.bounds))
        if 0 < _PAST_BOUND * parameter.softness < (is_free * np.abs(medians - inside)).max():
            yield name


def replicate(
    point: Mode, index: int, expected: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Cells that a rerun might give, for expected cells of shape (draws, cells) on their scale.

    The discrepancy that the data show would recur, so it is kept. Chance is drawn afresh.
    """
    noise, condition = point.noise, point.problem.conditions[index]
    chance, whitener = noise.covariance(index, chance_only=True), noise.whiteners[index]
    residuals = noise.targets[index] - expected
    lasting = residuals @ whitener.T @ whitener @ (noise.covariance(index) - chance)
    lift = noise.targets[index] - condition.cells.scale(condition.mean)
    fresh = rng.standard_normal(expected.shape) @ np.linalg.cholesky(chance).T
    return condition.cells.unscale(expected + lasting - lift + fresh)


def calibrated(point: Mode, index: int, courses: np.ndarray) -> np.ndarray:
    """Expected courses, with scores that have a scale of their own put on the table's."""
    problem, courses = point.problem, courses.copy()
    cells, mean = problem.conditions[index].cells, problem.conditions[index].mean
    for name in {*UNCALIBRATED} & {*problem.measures}:
        position = problem.outputs.index(name)
        own = cells.column == position
        forward, back = (np.log, np.exp) if MEASURES[name].logged else (np.positive,) * 2
        scores = forward(courses[..., position])
        typical = np.median(scores, axis=0)[cells.generation[own]]
        if own.any():
            design = np.stack([np.ones(own.sum()), typical - typical[0]], axis=1)
            level, gain = np.linalg.lstsq(design, forward(mean[own]), rcond=1e-6)[0]
            change = scores - scores[:, cells.generation[own][:1]]
            courses[..., position] = back(level + gain * change)
    return courses
