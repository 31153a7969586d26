"""Draws of z as draws of everything that a fit reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..tables.results.fit import Diagnostics
from .likelihood import Data, error_scale
from .parameters import INDEX, PARAMETERS, Z_90
from .quantities import all_quantities
from .selection.laplace import Mode, errors_at

PRIOR_DRAWS = 400
COURSE_DRAWS = 50  # for each chain: draws whose whole courses are kept


@dataclass(frozen=True)
class Sample:
    """Draws of z from the posterior or the prior, of shape (chains, draws, z)."""

    point: Mode
    z: np.ndarray
    seed: int

    @cached_property
    def coordinates(self) -> np.ndarray:
        """Shape (chains × draws, conditions, parameters)."""
        return self.point.prior.coordinates(self._parameters)

    @cached_property
    def quantities(self) -> list[dict[str, np.ndarray]]:
        """For each condition, every parameter and quantity over chains × draws."""
        point, rng, found = self.point, np.random.default_rng(self.seed), []
        for index, course in enumerate(point.courses):
            coordinates = self.coordinates[:, index].copy()
            if not course.ratchet and "alpha" not in point.problem.knowns.values:
                coordinates[:, INDEX["alpha"]] = self._unseen_alpha(rng)
            found.append(all_quantities(point.problem, index, course, coordinates, rng))
        return found

    @cached_property
    def thinned(self) -> np.ndarray:
        """Positions, among chains × draws, of the draws whose courses are kept."""
        chains, draws = self.z.shape[:2]
        kept = np.unique(np.linspace(0, draws - 1, COURSE_DRAWS).astype(int))
        return (draws * np.arange(chains)[:, None] + kept).ravel()

    @cached_property
    def courses(self) -> list[np.ndarray]:
        """For each condition, expected courses of shape (thinned, generations, outputs)."""
        kept = self.coordinates[self.thinned]
        return [self.point.run(index, kept[:, index]) for index in range(kept.shape[1])]

    def errors(self, data: Data) -> np.ndarray:
        """Standardized one-step-ahead errors, of shape (thinned, cells)."""
        z = self.z.reshape(-1, self.z.shape[-1])[self.thinned]
        log_errors = z[:, data.prior.loading.shape[-1] :]
        scales = np.array([error_scale(data, row)[data.present] for row in log_errors])
        return errors_at(self.point, self._parameters[self.thinned]) / scales

    def watched(self) -> np.ndarray:
        """What must converge, of shape (chains, draws, any): z and all that is reported."""
        reported = [values for one in self.quantities for values in one.values()]
        columns = np.column_stack([self._parameters, *reported])
        return columns.round(9).reshape(*self.z.shape[:2], -1)

    @property
    def _parameters(self) -> np.ndarray:
        return self.z.reshape(-1, self.z.shape[-1])[:, : len(self.point.z)]

    def _unseen_alpha(self, rng: np.random.Generator) -> np.ndarray:
        """Without a ratchet in the model, α keeps its prior."""
        ends = np.log(self.point.problem.knowns.priors.get("alpha", PARAMETERS["alpha"].prior))
        return rng.normal(ends.mean(), np.ptp(ends) / (2 * Z_90), len(self.coordinates))


class Draws(NamedTuple):
    """What the sampler made of `data`. Each of `stats` has shape (chains, draws)."""

    posterior: Sample
    data: Data
    stats: dict[str, np.ndarray]
    diagnostics: Diagnostics


def prior_sample(point: Mode, seed: int) -> Sample:
    return Sample(point, point.prior.draw(np.random.default_rng(seed), PRIOR_DRAWS)[None], seed)
