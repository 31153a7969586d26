"""A model linearized once over every candidate cell, so that any subset of cells fits at once."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax
from scipy.stats import norm, qmc

from .laplace import TAILS, Linearized, Point
from .prior import make_prior
from .problem import Cells
from .transport import smoothed_hessian

_PROPOSALS, _DRAWS = 4096, 768
_EFFICIENCY = (TAILS + 1) / (TAILS + 3)  # the share of the information that Student errors keep
_PROPOSED: dict[int, np.ndarray] = {}


def narrowed(point: Point, index: int, kept: np.ndarray, last: int) -> Point:
    """`point` had one condition ended at generation `last`, with only the `kept` cells."""
    problem, noise, pairs = point.problem, point.noise, np.ix_(kept, kept)
    old = problem.conditions[index]
    condition = replace(
        old,
        course=old.course._replace(span=np.float64(last)),
        cells=Cells(*(field[kept] for field in old.cells)),
        overlap=old.overlap[pairs],
        **{name: getattr(old, name)[kept] for name in ("mean", "variance", "unstated", "scatter")},
    )

    def put[T](items: tuple[T, ...] | list[T], item: T) -> list[T]:
        return [*items[:index], item, *items[index + 1 :]]

    conditions = tuple(put(problem.conditions, condition))
    seen = {problem.outputs[column] for c in conditions for column in np.unique(c.cells.column)}
    measures = tuple(name for name in problem.measures if name in seen)
    problem = replace(problem, conditions=conditions, measures=measures)
    place = np.cumsum(kept) - 1
    blocks = tuple(
        (place[cells[kept[cells]]], block[np.ix_(kept[cells], kept[cells])])
        for cells, block in noise.blocks[index]
    )
    noise = replace(
        noise,
        problem=problem,
        blocks=tuple(put(noise.blocks, blocks)),
        fixed=tuple(put(noise.fixed, noise.fixed[index][pairs])),
    )
    linearized = Linearized(*(put(arrays, arrays[index][kept]) for arrays in point.linearized))
    return Point(point.structure, make_prior(problem, point.structure), noise, point.z, linearized)


def linear_mode(point: Point) -> Point:
    """The mode, were the expected cells linear in z. It runs no dynamics."""
    reach = 1.0
    for _ in range(60):
        hessian, gradient = point.derivatives
        step = -reach * np.linalg.solve(hessian, gradient)
        if -step @ gradient < 0.01:
            break
        expected, jacobians = point.linearized
        moved = [cells + slopes @ step for cells, slopes in zip(expected, jacobians, strict=True)]
        trial = replace(point, z=point.z + step, linearized=Linearized(moved, jacobians))
        point, reach = (trial, min(2 * reach, 1)) if trial.cost < point.cost else (point, reach / 3)
    return point


def with_excuses(point: Point) -> Point:
    """The mode after the noise has grown to excuse what it can of a misfit, as in a fit."""
    for _ in range(4):
        noise = point.noise.resized(
            point.residuals, point.linearized.jacobians, *point.prior_derivatives()
        )
        sizes = np.maximum(noise.sizes, point.noise.sizes)
        point = replace(point, noise=replace(noise, sizes=sizes))
    return linear_mode(point)


def posterior_draws(mode: Point) -> np.ndarray:
    """Draws of z from the linear posterior with its walls, by adaptive importance sampling.

    Every call uses the same quasi-random numbers, so two sets differ only by what they measure.
    """
    size = len(mode.z)
    if size not in _PROPOSED:
        _PROPOSED[size] = norm.ppf(qmc.Sobol(size, rng=0).random(_PROPOSALS))
    normal = _PROPOSED[size]
    information = _EFFICIENCY * mode.sensitivities.T @ mode.sensitivities
    score = mode.prior_derivatives()[1]  # at the mode, the data's pull balances the prior's

    def weighted(centre: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z = centre + normal @ np.linalg.cholesky(covariance).T
        step = z - mode.z
        squares = ((step @ information) * step + z**2 - normal**2).sum(axis=1)
        return z, softmax(_EFFICIENCY * step @ score - squares / 2 - mode.prior.penalty(z))

    covariance = np.linalg.inv(smoothed_hessian(mode))
    z, weights = weighted(mode.z, covariance)
    for _ in range(2):
        trust = 1 / (1 + 4 * size * weights @ weights)
        covariance = trust * 1.1 * np.cov(z.T, aweights=weights, ddof=0) + (1 - trust) * covariance
        z, weights = weighted(weights @ z, covariance)
    return z[np.searchsorted(weights.cumsum(), (np.arange(_DRAWS) + 0.5) / _DRAWS)]
