"""A model linearized once over every candidate cell, so that any subset of cells fits at once."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import orth
from scipy.special import softmax
from scipy.stats import qmc, t

from ..observation.problem import Cells
from ..parameters import INDEX
from ..prior import make_prior
from ..selection.laplace import DEGREES_OF_FREEDOM, Linearized, Mode, errors_at

_PROPOSALS, _DRAWS, _ROUNDS = 8192, 1024, 3
_OF_P = [INDEX["singleton_weight"], INDEX["temperature"]]
_KNOTS = (0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 0.99)
_HEAVY, _NORMAL = 6.0, np.inf  # degrees of freedom
# The share of the information that Student errors keep.
_EFFICIENCY = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + 3)


def narrowed(point: Mode, index: int, kept: np.ndarray, last: int) -> Mode:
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
    return Mode(point.structure, make_prior(problem, point.structure), noise, point.z, linearized)


def linear_mode(point: Mode) -> Mode:
    """The mode, were the expected cells linear in z. It runs no dynamics."""
    reach = 1.0
    for _ in range(60):
        hessian, gradient = point.derivatives
        step = -reach * np.linalg.solve(hessian, gradient)
        if -step @ gradient < 0.01:
            break
        expected, jacobians = point.linearized
        moved = [cells + slopes @ step for cells, slopes in zip(expected, jacobians, strict=True)]
        power = replace(point, z=point.z + step, linearized=Linearized(moved, jacobians))
        point, reach = (power, min(2 * reach, 1)) if power.cost < point.cost else (point, reach / 3)
    return point


def with_free_noise(point: Mode) -> Mode:
    """The mode after the noise has grown to excuse what it can of a misfit, as in a fit."""
    for _ in range(4):
        noise = point.noise.resized(
            point.residuals, point.linearized.jacobians, *point.prior_derivatives()
        )
        sizes = np.maximum(noise.sizes, point.noise.sizes)
        point = replace(point, noise=replace(noise, sizes=sizes))
    return linear_mode(point)


def posterior_draws(mode: Mode) -> np.ndarray:
    """Draws of z from the linear posterior with its walls and peaks.

    Without walls it is Gaussian, so only the few directions that meet one need more. Every call
    uses the same quasi-random numbers, so that two sets differ only by what they measure.
    """
    prior, size = mode.prior, len(mode.z)
    information = _EFFICIENCY * mode.sensitivities.T @ mode.sensitivities
    pull = _EFFICIENCY * mode.prior_derivatives()[1]  # at the mode, the data balance the prior
    covariance = np.linalg.inv(information + np.eye(size))
    mean, root = mode.z + covariance @ (pull - mode.z), np.linalg.cholesky(covariance)
    slopes, offsets = prior.wall_slope @ root, prior.walls(mean)
    near = np.maximum(offsets + 3 * np.linalg.norm(slopes, axis=1), prior.walls(mode.z)) > -3
    normal = _quasi_random(size, _PROPOSALS, _NORMAL)[0]
    if near.any():
        across = orth(slopes[near].T)
        start = np.linalg.solve(root, mode.z - mean) @ across
        walled = _within_walls(slopes[near] @ across, offsets[near], start)
        normal = normal + (walled - normal @ across) @ across.T
    z = mean + normal @ root.T
    return _resampled(z, softmax(prior.favour(z)), _DRAWS)


def on_the_ridge(point: Mode, mode: Mode, index: int, z: np.ndarray) -> np.ndarray:
    """Draws moved from the tangent at `point` back to the curved ridge that the data allow.

    p curves in the singleton weight and in T. So does the ridge, often such that α* stays put
    along it, and draws on the tangent would then scatter α* far more than a fit does.
    """
    axes = [row for row in point.prior.loading[index, _OF_P] if row.any()]
    if not axes:
        return z
    mean = z.mean(axis=0)
    # Orthonormal, so that each has its own line.
    places = np.linalg.qr((z - mean) @ np.transpose(axes)).Q.T
    knots = np.quantile(places, _KNOTS, axis=1).T
    lines = np.vstack(
        [np.outer(knot, place @ z) for knot, place in zip(knots, places, strict=True)]
    )
    linear = point.errors - (mean + lines - point.z) @ point.sensitivities.T
    gain = np.linalg.solve(mode.smoothed_hessian, point.sensitivities.T)
    moves = (errors_at(point, mean + lines) - linear) @ gain.T
    moves /= np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1)  # one step sees no further
    for knot, place, move in zip(knots, places, np.split(moves, len(axes)), strict=True):
        distinct, first = np.unique(knot, return_index=True)  # resampling repeats draws
        z = z + make_interp_spline(distinct, move[first], k=min(1, len(first) - 1))(place)
    return z


def _within_walls(slopes: np.ndarray, offsets: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """A standard normal cut by soft walls, by adaptive importance sampling with heavy tails."""
    steps, log_density = _quasi_random(len(centre), _PROPOSALS, _HEAVY)
    covariance, points, weights = np.eye(len(centre)) / 2, steps, log_density
    for _ in range(_ROUNDS):
        points = centre + steps @ np.linalg.cholesky(covariance).T
        penalty = np.logaddexp(0, points @ slopes.T + offsets).sum(axis=1)
        weights = softmax(-(points**2).sum(axis=1) / 2 - penalty - log_density)
        trust, centre = 1 / (1 + 4 * len(centre) * weights @ weights), weights @ points
        seen = (points - centre).T * weights @ (points - centre)
        covariance = trust * seen + (1 - trust) * covariance / 2
    return _resampled(points, weights, _PROPOSALS)


def _resampled(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    chosen = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count)
    return points[np.random.default_rng(0).permutation(chosen)]


@cache
def _quasi_random(size: int, count: int, freedom: float) -> tuple[np.ndarray, np.ndarray]:
    """Sobol points with independent Student coordinates, and their log densities."""
    points = t.ppf(qmc.Sobol(size, rng=0).random(count), freedom)
    return points, t.logpdf(points, freedom).sum(axis=1)
