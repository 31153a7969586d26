"""Posterior predictive checks: can the fitted model have produced this table?"""

from typing import Any

import numpy as np
from scipy import special, stats

from ..observation.noise import UNCALIBRATED
from ..parameters import NAMES, PARAMETERS
from ..selection.laplace import DEGREES_OF_FREEDOM, Mode

POOR_BELOW = 0.002  # the smallest p-value, times the number of checks
_PAST_BOUND = 6.0  # softnesses: a parameter pushed this far is doing a missing mechanism's work
_OUTLIER = 6.0


def check_fit(point: Mode, errors: np.ndarray, coordinates: np.ndarray) -> dict[str, Any]:
    """`errors` are standardized one-step-ahead errors, of shape (draws, cells).

    Under the model they are independent, so their size and their runs have known distributions.
    """
    problem = point.problem
    column = np.concatenate([condition.cells.column for condition in problem.conditions])
    generation = np.concatenate([condition.cells.generation for condition in problem.conditions])
    names = [condition.name for condition in problem.conditions for _ in condition.mean]
    scores = -np.sign(errors) * special.ndtri(special.stdtr(DEGREES_OF_FREEDOM, -np.abs(errors)))
    tests = {}
    for position in np.unique(column):
        own = scores[:, column == position]
        runs = (own[:, 1:] * own[:, :-1]).sum(axis=1) / np.sqrt(own.shape[1])
        tests[problem.outputs[position]] = {
            "size_p": float(stats.chi2.sf((own**2).sum(axis=1), own.shape[1]).mean()),
            "runs_p": float(2 * stats.norm.sf(np.abs(runs)).mean()),
        }
    limit = POOR_BELOW / (2 * len(tests))
    faults = [
        f"{name} strays from the model by more than its errors allow"
        if test["size_p"] < limit
        else f"{name} has a pattern that the model does not follow"
        for name, test in tests.items()
        if min(test.values()) < limit
    ]
    odd = np.flatnonzero(np.abs(np.median(errors, axis=0)) > _OUTLIER)[:20]
    outliers = [
        {
            "condition": names[cell],
            "column": problem.outputs[column[cell]],
            "generation": int(generation[cell]),
        }
        for cell in odd
    ]
    faults += _past_bounds(np.median(coordinates, axis=0), point.prior.free)
    return {"faults": faults, "columns": tests, "outliers": outliers}


def _past_bounds(medians: np.ndarray, free: np.ndarray) -> list[str]:
    faults = []
    for name, coordinates, is_free in zip(NAMES, medians.T, free.T, strict=True):
        parameter = PARAMETERS[name]
        inside = parameter.encode(np.clip(parameter.decode(coordinates), *parameter.bounds))
        if (
            parameter.softness
            and (is_free * np.abs(coordinates - inside)).max() > _PAST_BOUND * parameter.softness
        ):
            faults.append(f"the data need an impossible {name}")
    return faults


def replicate(
    point: Mode, index: int, expected: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Cells that a rerun might give, for expected cells of shape (draws, cells) on their scale.

    The discrepancy that the data show would recur, so it is kept. Chance is drawn afresh.
    """
    noise, condition = point.noise, point.problem.conditions[index]
    chance, whitener = noise.covariance(index, chance_only=True), noise.whiteners[index]
    lasting = (
        (noise.targets[index] - expected)
        @ whitener.T
        @ whitener
        @ (noise.covariance(index) - chance)
    )
    lift = noise.targets[index] - condition.cells.scale(condition.mean)
    fresh = rng.standard_normal(expected.shape) @ np.linalg.cholesky(chance).T
    return condition.cells.unscale(expected + lasting - lift + fresh)


def calibrated(point: Mode, index: int, courses: np.ndarray) -> np.ndarray:
    """Expected courses, with scores that have a scale of their own put on the table's."""
    problem, courses = point.problem, courses.copy()
    cells, mean = problem.conditions[index].cells, problem.conditions[index].mean
    for name in {*UNCALIBRATED} & {*problem.measures}:
        position = problem.outputs.index(name)
        own, forward, back = (
            cells.column == position,
            *((np.log, np.exp) if name == "perplexity" else (np.positive,) * 2),
        )
        scores = forward(courses[..., position])
        typical = np.median(scores, axis=0)[cells.generation[own]]
        if own.any():
            design = np.stack([np.ones(own.sum()), typical - typical[0]], axis=1)
            level, gain = np.linalg.lstsq(design, forward(mean[own]), rcond=1e-6)[0]
            courses[..., position] = back(
                level + gain * (scores - scores[:, cells.generation[own][:1]])
            )
    return courses
