"""Where to start looking for a model's mode, so that the best one is found."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...model.mechanisms import EXTRAS
from ..observation.noise import Noise
from ..observation.problem import Problem
from ..parameters import INDEX, NAMES, with_values
from ..prior import Structure, make_prior
from .laplace import Mode, climb, locate, moved_to, with_fitted_noise

_STARTS = 4  # the sampler finds what these miss, at the cost of a second search
_CLEARLY = 2.0  # in log density: a climb along a flat ridge can stop up to about 1 short
_MAKESHIFTS = ("temperature", "singleton_weight", "admission", "novelty")


def with_extra(point: Mode, extra: str) -> Mode:
    structure = replace(point.structure, extras=point.structure.extras | {extra})
    starts = [moved_to(point, structure, _as_coordinates(start)) for start in EXTRAS[extra].starts]
    best = min(map(climb, starts), key=lambda trial: trial.cost)
    # Refitting the noise is the costly part, and cannot rescue a mechanism that changed nothing.
    return best if best.misfit > point.misfit - 0.5 else with_fitted_noise(best)


def search(structure: Structure, noise: Noise, *known: Mode) -> Mode:
    """The best mode from several starts: at random, or about where `known` points stand."""
    problem = noise.problem
    prior = make_prior(problem, structure)
    starts = [moved_to(point, structure).z for point in known]
    rng = np.random.default_rng(0)
    for attempt in range(_STARTS if structure.mediation == "ratchet" or not known else 1):
        z = 0.8 * bool(attempt) * rng.standard_normal(prior.loading.shape[-1])
        guesses, rest = _guesses(problem, attempt), prior.coordinates(starts[0] if known else z)
        if known:  # their trainer may have been making up for the wrong form of mediation
            rest[:, [INDEX[name] for name in _MAKESHIFTS]] = np.nan
        starts.append(prior.nearest(np.where(np.isnan(guesses), rest, guesses)))
    with np.errstate(all="ignore"):
        points = [climb(locate(structure, prior, noise, z), 30, tolerance=0.1) for z in starts]
    return with_fitted_noise(min(points, key=lambda point: point.cost))


def better_mode(point: Mode, draws: np.ndarray) -> Mode | None:
    """A mode clearly higher than `point`, if one lies near these draws of the coordinates."""
    starts = (point.prior.nearest(row) for row in draws[:: len(draws) // _STARTS])
    climbed = (climb(locate(point.structure, point.prior, point.noise, z)) for z in starts)
    best = min(climbed, key=lambda one: one.cost)
    return best if best.cost < point.cost - _CLEARLY else None


def _guesses(problem: Problem, attempt: int) -> np.ndarray:
    """Starts with the ratchet's bounds inside the measured m: outside, nothing would move them."""
    rows = []
    for condition in problem.conditions:
        seen = condition.mean[condition.cells.column == problem.outputs.index("mediation")]
        guess = {"admission_decay": 0.0, "drift": 0.0}
        if len(seen):
            low, high = np.clip([seen.min() + 0.01, seen.max() - 0.01], 0.0, 0.98)
            guess |= {"mediation_min": low, "mediation_max": high, "mediation_start": low}
            guess["alpha"] = (1 - low) * (1.0, 1.5, 2.5, 5.0)[attempt]
        rows.append(_as_coordinates(guess))
    return np.array(rows)


def _as_coordinates(values: Mapping[str, float]) -> np.ndarray:
    return with_values(np.full(len(NAMES), np.nan), values)
