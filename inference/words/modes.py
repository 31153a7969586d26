"""The posterior's mode, and the choice of mechanisms by Laplace's approximation of the evidence.

Every site is a function of a standard normal z. All models of one lineage share one compiled
function, in which a site that is not fitted keeps its prior and has no effect.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import jax
import numpy as np
from numpyro.infer.util import compute_log_probs
from scipy.optimize import minimize

from ...model.mechanisms.record import DECISIVE
from ...model.rules import Array, presence
from .model import (
    SCALES,
    Data,
    Values,
    WordModel,
    has_leak,
    past_bounds,
    process,
    to_natural,
    with_sites,
)
from .parameters import SIGNS_OF_NEURAL, TOP_K, TOP_P
from .problem import Problem

_STEP = 1e-5  # in z, for the Hessian by differences of gradients
_LEAST_GAIN = 0.01  # in log density: a step that gains less is within 0.2 standard deviations
_STARTS = np.linspace(-2.5, 2.5, 11)  # in z, for a site that a model has just gained
CLASSES = np.array([0, 1, 2, 3, 4, 6, 9, 14, 25, 100])  # of last counts, by the least in each


def sites_at(z: Array, data: Data) -> dict[str, Array]:
    """`z` runs over SCALES on its last axis."""
    sites, start = {}, 0
    for name in SCALES:
        shape, size = np.shape(data.centre[name]), np.size(data.centre[name])
        sites[name] = to_natural(name, data)(
            z[..., start : start + size].reshape(z.shape[:-1] + shape)
        )
        start += size
    return sites


def axis_names(data: Data) -> np.ndarray:
    return np.repeat([*SCALES], [np.size(data.centre[name]) for name in SCALES])


def log_posterior(z: Array, data: Data, cut: bool) -> Array:
    terms = compute_log_probs(WordModel((*SCALES,), cut), (data,), {}, sites_at(z, data))[0]
    return terms["next_count"] + terms["variety"] + terms["bounds"] - z @ z / 2


_cost = jax.jit(jax.value_and_grad(lambda z, data: -log_posterior(z, data, True)))
_rates = jax.jit(lambda z, data: WordModel((), True).rates(process(sites_at(z, data), data), data))


@jax.jit
def values_at(z: Array, data: Data) -> Values:
    def at(point: Array) -> Values:
        value = process(sites_at(point, data), data)
        return value | {"past_bounds": past_bounds(value, data)}

    return jax.vmap(at)(z)


class Tallies(NamedTuple):
    """By step and class of last count: the words, and for those that are in the next text and
    then for their tokens there, how many were measured, how many expected, and the variance."""

    words: np.ndarray
    measured: np.ndarray
    expected: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class Mode:
    """`hessian` is over the `axes` of z that the model fits."""

    data: Data
    z: np.ndarray
    axes: np.ndarray
    cost: float
    hessian: np.ndarray

    @property
    def sites(self) -> frozenset[str]:
        return frozenset(name for name, is_free in self.data.free.items() if is_free)

    @property
    def is_cut(self) -> bool:
        held, types = self.data.held, self.data.cells.words[0].sum()
        return bool(TOP_P in self.sites or held[TOP_P] < 1 or held[TOP_K] < types)

    @property
    def leaks(self) -> bool:
        return has_leak(self.data, self.sites)

    @property
    def is_neural(self) -> bool:
        return bool(self.data.variety.weight.any())

    @cached_property
    def root(self) -> np.ndarray:
        """Of the covariance of Laplace's approximation, which is nowhere wider than the prior."""
        curvatures, directions = np.linalg.eigh(self.hessian)
        return directions / np.sqrt(np.maximum(curvatures, 1))

    @property
    def log_evidence(self) -> float:
        return float(np.linalg.slogdet(self.root)[1]) - self.cost

    def embedded(self, points: np.ndarray) -> np.ndarray:
        """Whole vectors z, from the coordinates in which that approximation is standard."""
        z = np.broadcast_to(self.z, (*points.shape[:-1], len(self.z))).copy()
        z[..., self.axes] += points @ self.root.T
        return z

    @cached_property
    def tallies(self) -> Tallies:
        cells = jax.device_get(self.data.cells)
        mean, excess = jax.device_get(_rates(self.z, self.data))
        present = (cells.chance * presence(mean, excess)).sum(axis=0)
        tokens = (cells.chance * mean).sum(axis=0)
        spread = (cells.chance * mean * (1 + excess + mean)).sum(axis=0) - tokens**2
        last = CLASSES.searchsorted((cells.chance * cells.count).sum(axis=0).round(), "right") - 1
        of_cell = np.eye(len(CLASSES))[last] * cells.words[..., None]
        of_entry = np.eye(len(CLASSES))[np.take_along_axis(last, cells.cell, 1)]
        found = np.array([cells.following > 0, cells.following]) * cells.alike
        total = partial(np.einsum, "...sc,sck->...sk")
        return Tallies(
            of_cell.sum(axis=1),
            total(found, of_entry),
            total([present, tokens], of_cell),
            total([present * (1 - present), spread], of_cell),
        )

    @property
    def inflation(self) -> float:
        """Pearson's statistic over its degrees of freedom, as in quasi-likelihood."""
        _, measured, expected, variance = self.tallies
        enough = variance > 1
        squares = (measured - expected)[enough] ** 2 / variance[enough]
        return max(float(squares.mean()), 1.0) if enough.any() else 1.0


def _objective(data: Data) -> tuple[np.ndarray, Callable[[np.ndarray], tuple[float, np.ndarray]]]:
    """The axes of z that are fitted, and over those the negative log posterior and its slope."""
    names, placed = axis_names(data), jax.device_put(data)
    axes = np.flatnonzero([data.free[name] for name in names])

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = jax.device_get(_cost(point @ np.eye(len(names))[axes], placed))
        return (
            (float(value), slope[axes]) if np.isfinite(value + slope.sum()) else (1e30, 0 * point)
        )

    return axes, cost


def curvature(data: Data, z: np.ndarray) -> np.ndarray:
    """The Hessian over the fitted axes."""
    axes, cost = _objective(data)
    here, *rows = (cost(z[axes] + step)[1] for step in _STEP * np.eye(len(axes) + 1, len(axes), -1))
    rows = (np.reshape(rows, (len(axes), len(axes))) - here) / _STEP
    return (rows + rows.T) / 2


def climb(data: Data, start: np.ndarray, gained: str = "") -> Mode:
    """Newton's method within a trust region. A site just `gained` starts at the best of a few."""
    (axes, cost), last = _objective(data), np.inf
    whole, is_new = np.eye(len(start))[axes], axis_names(data)[axes] == gained

    def settled(intermediate_result: Array) -> None:
        nonlocal last
        gain, last = last - intermediate_result.fun, intermediate_result.fun
        if 0 < gain < _LEAST_GAIN:
            raise StopIteration

    starts = [np.where(is_new, x, start[axes]) for x in _STARTS if is_new.any()]
    point = min([start[axes], *starts], key=lambda each: cost(each)[0])
    if len(axes):
        point = minimize(
            cost,
            point,
            jac=True,
            hess=lambda point: curvature(data, point @ whole),
            method="trust-exact",
            callback=settled,
            options={"maxiter": 60, "initial_trust_radius": 0.5, "max_trust_radius": 4.0},
        ).x
    return Mode(data, point @ whole, axes, cost(point)[0], curvature(data, point @ whole))


def least_cost(problem: Problem) -> float:
    return climb(problem.data, np.zeros(len(axis_names(problem.data)))).cost


def refitted(mode: Mode) -> Mode:
    """With the inflation that its own misfit calls for."""
    return climb(
        mode.data._replace(inflation=np.full_like(mode.data.inflation, mode.inflation)), mode.z
    )


def choose(problem: Problem) -> tuple[Mode, dict[str, float]]:
    """The preferred model at its mode, and the log Bayes factor of each site that was in doubt."""

    def rival(name: str) -> Mode:
        return climb(with_sites(best.data, best.sites ^ {name}), best.z, name)

    start, factors = np.zeros(len(axis_names(problem.data))), {}
    best = climb(problem.data, start)
    if best.is_cut and not problem.corpora.simulated:
        # A real model cuts each context's list short, and a rare word is likely in some context.
        whole = {TOP_P: np.float64(1), TOP_K: np.float64(len(problem.corpora.base))}
        data = with_sites(
            problem.data._replace(held={**best.data.held, **whole}), best.sites - {TOP_P}
        )
        best = max(best, climb(data, start), key=lambda each: each.log_evidence)
    best = refitted(best)
    if "leak" in best.sites and "leak" not in problem.knowns.priors:
        without = rival("leak")
        factors["leak"] = best.log_evidence - without.log_evidence
        best = refitted(without) if factors["leak"] < -DECISIVE else best
    while rivals := {
        name: rival(name)
        for name in problem.optional
        if name not in best.sites and with_sites(best.data, best.sites | {name}).free[name]
    }:
        factors |= {name: each.log_evidence - best.log_evidence for name, each in rivals.items()}
        if factors[name := max(rivals, key=factors.__getitem__)] < DECISIVE:
            break
        best = refitted(rivals[name])
        if name in SIGNS_OF_NEURAL:  # such a trainer has a model of its own
            break
    return best, factors
