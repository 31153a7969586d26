"""Rounds of runs that close in on the posterior, until fresh runs there bear the emulator out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from ..sampling.chains import CHAINS, Chains, sample
from ..sampling.target import Target
from ..sampling.tempering import Crowd
from .free import Free
from .likelihood import EmulatedModel, Likelihood, learn
from .readings import Courses, Readings
from .regression import Regression

ROUND = 192  # runs: enough to place the ends of a 90% interval, and to check a variance to 10%
MOST_RUNS = 3_000
AGREED = 1.3  # fresh runs may stray this many times as far, in variance, as the likelihood allows
_POWER = 0.5  # of the likelihood, for a design that reaches a little past the posterior
_NEAR = 0.9  # the share of a design whose runs count at least half
_SETTLED = 0.8  # a round that leaves the design this wide in every direction has little to add
_RUNS_A_SETTING = 100  # the least: more settings need more runs to hold down the emulator's error
_STARTS = 1024
_MOST_EVALUATIONS = 1_000  # for each draw asked of a chain

type Simulator = Callable[[np.ndarray], Courses]  # one new run for each row of values


class Draws(NamedTuple):
    """The settings' values, of shape (chains, draws, settings)."""

    values: np.ndarray

    def watched(self) -> np.ndarray:
        return self.values

    @property
    def flat(self) -> np.ndarray:
        return self.values.reshape(-1, self.values.shape[-1])

    @property
    def thinned(self) -> np.ndarray:
        """Positions among the flat draws of those at which the agents are run."""
        draws = self.values.shape[1]
        kept = np.linspace(0, draws - 1, ROUND // CHAINS).astype(int)
        return (draws * np.arange(CHAINS)[:, None] + kept).ravel()


@dataclass
class Lessons:
    """Every run so far, the first `ROUND` from the prior, and what was last made of them."""

    free: Free
    readings: Readings
    simulate: Simulator
    rng: np.random.Generator

    def __post_init__(self) -> None:
        size = len(self.free.keys)
        sobol = qmc.Sobol(size, rng=self.rng).random_base2(ROUND.bit_length())[:ROUND]
        self.scores = ndtri(sobol)
        self.values = self.free.priors.values(self.scores)
        self.courses = dict(self.simulate(self.values))
        self.likelihood: Likelihood
        self.regression: Regression
        self._learn(None)

    @property
    def points(self) -> np.ndarray:
        return self.free.priors.coordinates(self.values)

    @property
    def cells(self) -> np.ndarray:
        return self.readings.gaps(self.courses)

    def run(self, values: np.ndarray) -> None:
        new = self.simulate(values)
        self.values = np.vstack([self.values, values])
        self.courses = {name: np.vstack([old, new[name]]) for name, old in self.courses.items()}

    def relearn(self) -> None:
        self._learn(self.likelihood)

    def propose(self) -> bool:
        """Draw the next design, and say whether it is time to stop: it is much like the last."""
        priors, before = self.free.priors, self.points[-ROUND:]

        def density(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            fit = self.likelihood(priors.coordinates(priors.values(scores)))
            return -(scores**2).sum(axis=1) / 2, _POWER * fit

        crowd = Crowd(density, self.rng.standard_normal((_STARTS, len(priors.whole))), self.rng)
        for _ in crowd.cool(self.scores[-128:]):
            pass
        self.scores = self.rng.permutation(np.concatenate(crowd.path.points))[:_STARTS]
        after = priors.coordinates(priors.values(self.scores))
        old, new = (np.atleast_2d(np.cov(x.T)) + 1e-5 * np.eye(x.shape[1]) for x in (before, after))
        widths = np.linalg.eigvals(np.linalg.solve(old, new)).real ** 0.5
        alike = widths.min() > _SETTLED**2 and np.log(widths).mean() > np.log(_SETTLED)
        return bool(alike and len(self.values) > max(ROUND, _RUNS_A_SETTING * len(widths)))

    def inflation(self) -> float:
        """How far the latest runs stray from the emulator, as a variance, against its allowance.

        Only directions that move the posterior count, each by what it moves.
        """
        likelihood, points = self.likelihood, self.points[-ROUND:]
        gaps, scales = likelihood.expected(points)
        errors = (likelihood.summarize(self.cells[-ROUND:]) - gaps) / scales
        measured = likelihood.projection @ likelihood.whitener
        total = errors.T @ errors / ROUND + measured.T @ measured
        scatter = np.cov(gaps.T)
        return float(np.sum(total * scatter) / max(np.trace(scatter), 1))

    def _learn(self, last: Likelihood | None) -> None:
        """A run far from the table need only be known to be far, so it counts for less."""
        nearest = self.readings.read(self.courses)[(self.cells**2).sum(axis=1).argmin()]
        self.readings = self.readings.with_errors_from(nearest)
        cells, points = self.cells, self.points
        misfit = ((last.summarize(cells) if last else cells) ** 2).sum(axis=1)
        if last:  # by its own cells alone, a run would be favoured for its luck
            misfit = np.minimum(3 * misfit, last.misfit(points))
        misfit -= misfit.min()
        weights = 1 / (1 + (misfit / (np.quantile(misfit[-ROUND:], _NEAR) + 1)) ** 2)
        self.likelihood, self.regression = learn(points, cells, weights, last, self.rng)


class Posterior(NamedTuple):
    """The lessons' latest runs are at the thinned draws, and the likelihood never saw them."""

    lessons: Lessons
    chains: Chains[Draws]
    inflation: float


def converge(lessons: Lessons, draws: int, advance: Callable[..., None]) -> Posterior:
    while True:
        last_chance = len(lessons.values) + 2 * ROUND > MOST_RUNS
        advance(0, f"Learning from {len(lessons.values):,} runs")
        if lessons.propose() or last_chance:
            chains = _sample(lessons, draws, advance)
            lessons.run(chains.derived.flat[chains.derived.thinned])
            if (inflation := lessons.inflation()) <= AGREED or last_chance:
                return Posterior(lessons, chains, inflation)
        else:
            lessons.run(lessons.free.priors.values(lessons.scores[:ROUND]))
        lessons.relearn()


def _sample(lessons: Lessons, draws: int, advance: Callable[..., None]) -> Chains[Draws]:
    free, rng = lessons.free, lessons.rng
    sites = [f"{key}_score" for key in free.keys]
    likelihood = lessons.likelihood._replace(projection=0.0)  # so any table has the same shapes
    return sample(
        Target(EmulatedModel(free.keys), (free.priors, likelihood)),
        dict(zip(sites, rng.standard_normal((len(sites), _STARTS)), strict=True)),
        dict(zip(sites, lessons.scores[:256].T, strict=True)),
        rng,
        draws=draws,
        budget=draws * _MOST_EVALUATIONS,
        derive=lambda found: Draws(free.priors.values(np.stack([found[x] for x in sites], -1))),
        advance=advance,
    )
