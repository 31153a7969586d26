"""Draws of the model's sites, and of everything that a fit reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np
from numpyro import handlers

from .model import Data, EcologyModel, model_at
from .parameters import INDEX, PARAMETERS, Z_90
from .quantities import Quantities, all_quantities
from .sampling.chains import CHAINS, Chains, sample
from .sampling.target import Target
from .selection.laplace import Mode

PRIOR_DRAWS = 400  # enough for the ends of a 90% interval
COURSE_DRAWS = 50  # for each chain: draws whose whole courses are kept
_STARTS, _GUESSES = 1024, 128  # for the sampler, from the prior and from the pilot estimate
_MOST_EVALUATIONS = 2_000  # for each draw asked of a chain: about a minute at the paper's size
_USUAL_WORK = 2_000  # in steps of one band. A table that takes more gets fewer evaluations.


@dataclass(frozen=True)
class Sample:
    """Draws from the posterior or the prior. Arrays run over chains × draws.

    Attributes:
        coordinates: Shape (draws, conditions, parameters).
        errors: Shape (draws, unstated errors).
    """

    point: Mode
    coordinates: np.ndarray
    errors: np.ndarray
    chains: int
    seed: int

    @cached_property
    def _runs(self) -> list[tuple[Quantities, np.ndarray]]:
        point, rng, found = self.point, np.random.default_rng(self.seed), []
        for index, course in enumerate(point.courses):
            coordinates = self.coordinates[:, index].copy()
            if not course.ratchet and "alpha" not in point.problem.knowns.values:
                coordinates[:, INDEX["alpha"]] = self._unseen_alpha(rng)
            found.append(all_quantities(point.problem, index, course, coordinates, rng))
        return found

    @property
    def quantities(self) -> list[Quantities]:
        """For each condition, every parameter and quantity."""
        return [quantities for quantities, _ in self._runs]

    @property
    def expected(self) -> list[np.ndarray]:
        """For each condition, the expected cells on their scale."""
        return [cells for _, cells in self._runs]

    @cached_property
    def thinned(self) -> np.ndarray:
        """Positions of the draws whose courses are kept."""
        draws = len(self.coordinates) // self.chains
        kept = np.unique(np.linspace(0, draws - 1, COURSE_DRAWS).astype(int))
        return (draws * np.arange(self.chains)[:, None] + kept).ravel()

    @cached_property
    def courses(self) -> list[np.ndarray]:
        """For each condition, expected courses of shape (thinned, generations, outputs)."""
        kept = self.coordinates[self.thinned]
        return [self.point.run(index, kept[:, index]) for index in range(kept.shape[1])]

    def watched(self) -> np.ndarray:
        reported = np.column_stack([values for one in self.quantities for values in one.values()])
        return reported.round(9).reshape(self.chains, -1, reported.shape[1])

    def _unseen_alpha(self, rng: np.random.Generator) -> np.ndarray:
        """Without a ratchet in the model, α keeps its prior."""
        ends = np.log(self.point.problem.knowns.priors.get("alpha", PARAMETERS["alpha"].prior))
        return rng.normal(ends.mean(), np.ptp(ends) / (2 * Z_90), len(self.coordinates))


class Draws(NamedTuple):
    model: EcologyModel
    data: Data
    chains: Chains[Sample]
    prior: Sample


def draw(point: Mode, *, draws: int, seed: int, advance: Callable[..., None]) -> Draws:
    """Sample the model that this pilot estimate sets."""
    (model, data), rng = model_at(point), np.random.default_rng(seed)
    coordinates = _prior_coordinates(point, model, data, rng)
    errors = data.usual_errors * rng.lognormal(size=(_STARTS, len(model.unstated)))
    prior = Sample(point, coordinates[:PRIOR_DRAWS], errors[:PRIOR_DRAWS], 1, seed)
    guessed = data.whitening.sizes * (errors[:_GUESSES] / data.usual_errors) ** 0.2
    guesses = model.values(point.prior.coordinates(point.draws(_GUESSES)), guessed)
    work = data.courses.clock.size * len(data.bands.key) * (1 + len(model.columns) / 2)
    budget = draws * _MOST_EVALUATIONS * min(1, _USUAL_WORK / work) ** 0.5
    chains = sample(
        Target(model, data),
        model.values(coordinates, errors),
        guesses,
        rng,
        draws=draws,
        budget=budget,
        derive=lambda values: Sample(point, *model.arrays(values, data), CHAINS, seed),
        advance=advance,
    )
    return Draws(model, data, chains, prior)


def _prior_coordinates(
    point: Mode, model: EcologyModel, data: Data, rng: np.random.Generator
) -> np.ndarray:
    if not point.problem.knowns.distributions:  # the same draws, with nothing to compile
        return point.prior.coordinates(point.prior.draw(rng, _STARTS))
    one = jax.jit(lambda seed: handlers.seed(model.parameters, jax.random.key(seed))(data))
    return np.array([one(seed) for seed in rng.integers(2**31, size=_STARTS)])
