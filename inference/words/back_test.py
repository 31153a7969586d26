"""Does what the early steps show hold in the later ones? The back-test, and a step in f."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.mechanisms import EXTRAS
from ...tables.results.fit import BackTest
from ..parameters import PARAMETERS, Z_90
from ..verdicts.residuals import (
    at_their_best,
    foresight,
    last_third,
    size_p,
    unforeseen,
    with_change,
)
from ..verdicts.robustness import NEGLIGIBLE, Alternative
from .modes import Mode
from .posterior import by_condition
from .problem import Problem

_STEP = 1e-5  # of the finite differences
_FREE = 1e3  # a prior so wide, in standard errors, leaves an offset to the data
_MOST_TIMES = 3  # the likeliest times of a step, each of which takes its own draws
_RAISED = {"floor": 1, "w_H": 1, "fresh_share": 1, "alpha_star": -1}  # as this power of f


@dataclass(frozen=True)
class Residuals:
    """The tokens that words of each class of last count have in the next text, against the mode's.

    What a class is off by throughout is the forward check's concern, so each has a free offset.
    """

    problem: Problem
    mode: Mode

    @cached_property
    def _cells(self) -> tuple[np.ndarray, ...]:
        """Their steps and classes, in order of time."""
        enough = (self.mode.tallies.variance[1] > 1) & (self.problem.condition >= 0)[:, None]
        steps, classes = np.nonzero(enough)
        order = self.problem.generation[steps].argsort(kind="stable")
        return steps[order], classes[order]

    @cached_property
    def _moved(self) -> np.ndarray:
        """The expected tallies' derivatives, by each fitted axis and then by log f."""
        mode, data = self.mode, self.mode.data
        moved = [replace(mode, z=mode.z + _STEP * x) for x in np.eye(len(mode.z))[mode.axes]]
        moved.append(replace(mode, data=data._replace(supply=data.supply * (1 + _STEP))))
        return np.array([each.tallies.expected - mode.tallies.expected for each in moved]) / _STEP

    @cached_property
    def _linear(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The errors at their own best fit, their slopes, and their slopes by log f."""
        (_, measured, expected, variance), cells = self.mode.tallies, self._cells
        spread = np.sqrt(variance[1] * self.mode.data.inflation)[cells]
        *by_axis, by_supply = -self._moved[:, 1, *cells] / spread
        offsets = (cells[1] == np.unique(cells[1])[:, None]) * expected[1][cells] / spread
        slopes = np.vstack(
            [*by_axis, offsets / np.abs(offsets).max(axis=1, keepdims=True) * _FREE]
        ).T
        errors = (measured - expected)[1][cells] / spread
        return at_their_best(errors, slopes, np.eye(slopes.shape[1])), slopes, by_supply

    def back_test(self) -> dict[str, BackTest]:
        """Its error is that of the vocabulary, one step ahead. A single step has no back-test."""
        generation, steps = self.problem.generation, self._cells[0]
        if not (later := last_third(generation[steps], least=1)).any():
            return {}
        errors, slopes, _ = self._linear
        found = foresight(errors, slopes, np.eye(slopes.shape[1]), later)
        own, axes = np.unique(steps[later]), len(self.mode.axes)
        measured, expected, variance = (x[0, own].sum(axis=1) for x in self.mode.tallies[1:])
        moved = self._moved[:-1, 0, own].sum(axis=2).T / expected[:, None]
        misses = np.log(measured / expected) - moved @ found.shift[:axes]
        doubt = (moved @ found.covariance[:axes, :axes] * moved).sum(axis=1)
        error = unforeseen(misses, doubt + variance * self.mode.inflation / expected**2)
        reach = float(np.mean(generation[own]) - generation[steps[~later]].max())
        return {"vocabulary": BackTest(p=size_p(found.errors), error=error, reach=reach)}

    def steps(self, z: np.ndarray, rng: np.random.Generator) -> list[list[Alternative]]:
        """For each condition, the draws `z` had w_H stepped, at each time that is not refuted."""
        problem, mode = self.problem, self.mode
        found: list[list[Alternative]] = [[] for _ in problem.corpora.conditions]
        generation = problem.generation[self._cells[0]]
        times = np.unique(generation)[1:]
        if not len(times) or not {"admission", "novelty"} & {*problem.knowns.unknown_factors}:
            return found
        errors, slopes, by_supply = self._linear
        spread = np.ptp(np.log(PARAMETERS["admission_step"].prior)) / (2 * Z_90)
        changes = [
            with_change(
                errors, slopes, np.eye(slopes.shape[1]), spread * by_supply * (generation >= x)
            )
            for x in times
        ]
        for change in sorted(changes, key=lambda one: -one.log_bayes_factor)[:_MOST_TIMES]:
            if (odds := change.log_bayes_factor - np.log(len(times))) > NEGLIGIBLE:
                sizes = rng.normal(change.size, change.error, z.shape[:-1])
                moved = z.copy()
                moved[..., mode.axes] += sizes[..., None] * change.giving_way[: len(mode.axes)]
                factor = np.exp(spread * sizes.ravel())
                for rivals, draws in zip(
                    found, by_condition(problem, mode, moved, rng), strict=True
                ):
                    own = {name: draws[name] * factor**power for name, power in _RAISED.items()}
                    own |= {x: np.minimum(own[x], 1) for x in own if _RAISED[x] > 0}
                    name, _ = EXTRAS["admission step"].as_rival
                    settled_by = "declaring admission and novelty"
                    rivals.append(Alternative(name, settled_by, odds, own | {"p": draws["p"]}))
        return found
