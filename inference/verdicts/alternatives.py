"""What the rivals that were neither taken nor refuted would say, without sampling each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.mechanisms import EXTRAS
from ...model.quantities import OF_RATCHET, QUANTITIES
from ..quantities import Quantities, at_rest, fresh_tail, thresholds
from ..selection.approximate import on_the_ridge, posterior_draws
from ..selection.laplace import Mode
from ..selection.rivals import Comparison
from .information import on_log_scale
from .robustness import NEGLIGIBLE, Alternative

_RUN_DRAWS = 48  # for what takes a run to rest: three batches, which place a chance within 0.07
_FORMS = {"ratchet": "a ratchet", "rising": "m that rises with time", "steady": "a steady m"}
_OF_FORMS = "measuring mediation while diversity moves"


@dataclass(frozen=True)
class Approximation:
    """One condition of a model that is not sampled."""

    mode: Mode
    index: int

    @cached_property
    def coordinates(self) -> np.ndarray:
        mode, index = self.mode, self.index
        with np.errstate(all="ignore"):
            z = on_the_ridge(mode, mode, index, posterior_draws(mode))
        return mode.prior.coordinates(z)[:, index]

    @cached_property
    def thresholds(self) -> Quantities:
        mode, course = self.mode, self.mode.courses[self.index]
        share = mode.path(self.index)["synthetic_share"][-1]
        found = thresholds(self.coordinates, course, share, mode.problem.pinned)
        return {name: x for name, x in found.items() if course.ratchet or name not in OF_RATCHET}

    def settled(self, *, collapsed: bool) -> Quantities:
        draws, course = self.coordinates[:_RUN_DRAWS], self.mode.courses[self.index]
        rest = at_rest(draws, course, self.mode.problem.bands, collapsed=collapsed)
        return rest | {"fresh_tail": fresh_tail(draws, course)}


def approximations(comparison: Comparison, index: int) -> dict[str, Approximation]:
    """Of the rivals still in the running, under the names of their extras or forms of mediation."""
    rivals = comparison.runners_up + comparison.other_forms
    return {x.name: Approximation(x.mode, index) for x in rivals if x.log_bayes_factor > NEGLIGIBLE}


def alternatives(
    comparison: Comparison, rivals: dict[str, Approximation], index: int, sampled: Quantities
) -> dict[str, Alternative]:
    """Each moves the `sampled` draws as far as its approximation is from the sampled model's.

    So what the approximation gets wrong in both models cancels.
    """
    own, found = Approximation(comparison.best, index), {}
    for name, _, evidence in comparison.runners_up + comparison.other_forms:
        if rival := rivals.get(name):
            shared = rival.thresholds.keys() & own.thresholds.keys()
            draws = {
                x: _moved(x, sampled[x], own.thresholds[x], rival.thresholds[x]) for x in shared
            }
            words = (_FORMS[name], _OF_FORMS) if name in _FORMS else EXTRAS[name].as_rival
            found[name] = Alternative(*words, evidence, draws | rival.settled(collapsed=False))
    return found


def _moved(name: str, sampled: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Quantile by quantile, on the log scale."""
    levels = np.linspace(0.001, 0.999, 500)
    base, old, new = (np.quantile(on_log_scale(name, x), levels) for x in (sampled, before, after))
    values = np.exp(base + new - old) - np.exp(on_log_scale(name, np.zeros(1)))
    return values.clip(0, 1 if name in QUANTITIES and QUANTITIES[name].share else np.inf)
