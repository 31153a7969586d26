"""How far a forecast can be trusted, and what it rests on that the data do not show."""

from collections.abc import Collection, Iterator

import numpy as np

from ...model.measures import DRIVERS
from ...model.scenario.settings import Scenario
from ..parameters import NAMES
from ..selection.laplace import Mode
from ..selection.rivals import DECISIVE
from ..verdicts import wording
from ..verdicts.information import Information, width, width_at_default
from ..verdicts.reliability import size_matters
from .basis import Basis

_PRIOR_LED = 1.5  # a prior three times as wide makes the interval this many times as wide
_MATERIAL = 0.25  # and adds this much to it, on the scale of the fit: about ± 12%
_SAME_RANGE = 1.1
_PRETRAINED = 0.02  # a leak above this is more than the few odd words of an n-gram lineage
_DECODING = ("temperature", "trainer.top_p", "trainer.top_k")
_NEEDS = dict.fromkeys(("synthetic_share", "mediation", "alpha"), ("fresh_share", "floor")) | {
    "admission": ("w_H", "g0"),
    "novelty": ("w_H", "g0"),
    **dict.fromkeys(("admission_decay", "drift", "leak", "trainer"), ("fresh_share",)),
}


def doubts(
    basis: Basis, changed: Collection[str], fitted: Scenario, past: np.ndarray, ahead: np.ndarray
) -> Iterator[str]:
    """What the forecast assumes. `past` and `ahead` are the median courses of diversity."""
    if basis.real_text and (decoding := {*changed} & {*_DECODING}):
        yield wording.rests_on_context(min(decoding))
    pretrained = fitted.leak > _PRETRAINED or fitted.variety_kept is not None
    if basis.real_text and pretrained and (changed or basis.generations[-1] > basis.last):
        yield wording.RESTS_ON_PRETRAINING
    if not (point := basis.point):
        yield from _of_supply(basis, changed)
        return
    if "mediation" not in changed and _mediation_in_doubt(basis, point, past, ahead):
        yield wording.TO_FORECASTS["ratchet in doubt"]
    knowns = point.problem.knowns
    if basis.real_text and (untried := _untried(point, changed)):
        yield wording.rests_on_design(untried)
    if "key_tilt" in changed and not (point.problem.keyed or "key_tilt" in knowns.values):
        yield wording.rests_on_prior(["key_tilt"])
    if size_matters(point.problem) or "training_tokens" in {*knowns.assumed} & {*changed}:
        yield wording.rests_on_size(knowns.training_tokens)


def prior_led(basis: Basis, point: Mode, coordinates: np.ndarray, final: np.ndarray) -> list[str]:
    """The parameters behind an interval whose width the prior sets, as in the fit's verdicts.

    Slopes come from a regression of each run's `final` values on its draw, so a bound that only
    some draws reach counts.
    """
    free = point.prior.free[basis.index]
    information = Information.at(point)
    loading = information.wide.prior.loading[basis.index]
    text = final[:, [basis.measures.index(name) for name in basis.measured if name not in DRIVERS]]
    centred = coordinates[:, free] - coordinates[:, free].mean(axis=0)
    slopes = np.linalg.lstsq(centred, text - text.mean(axis=0))[0]
    names = []
    for gradient in slopes.T @ loading[free]:
        wide = width(gradient, information.matrix)
        usual = width_at_default(gradient, information.matrix)
        if wide > max(_PRIOR_LED * usual, usual + _MATERIAL):
            strongest = NAMES[np.abs(loading @ gradient).argmax()]
            names += information.confounders(gradient, basis.index)[:3] or [strongest]
    return [wording.rests_on_prior(list(dict.fromkeys(names)))] if names else []


def _of_supply(basis: Basis, changed: Collection[str]) -> Iterator[str]:
    """Words show how much arrives from outside. A change may depend on what that is made of."""
    quantities = basis.record.summary.by_condition[basis.condition].quantities
    needed = {name for key in changed for name in _NEEDS.get(key.partition(".")[0], ())}
    if needed and "base_tokens" in basis.record.table.declared:
        yield wording.RESTS_ON_FIRST_CORPUS
    if unknown := sorted(name for name in needed if quantities[name].verdict == "unidentified"):
        yield wording.rests_on_prior(unknown)


def _untried(point: Mode, changed: Collection[str]) -> str | None:
    """A change of design that no fitted condition had. CollapseTracker shows what that can cost."""
    shares = np.concatenate([each.synthetic_share[: int(each.span)] for each in point.courses])
    designs = {"trainer.data", "trainer.human_text"}
    if shares.min() == 1:
        designs |= {"synthetic_share", "synthetic_share.cap"}
    return min(designs & {*changed}, default=None)


def _mediation_in_doubt(basis: Basis, point: Mode, seen: np.ndarray, ahead: np.ndarray) -> bool:
    """A steady m may be a ratchet at its bound, but only where diversity has not yet been."""
    answers = basis.record.summary.by_condition[basis.condition]
    evidence = answers.mechanisms["ratchet"].log_bayes_factor
    if evidence is None or abs(evidence) > DECISIVE:
        return False
    if point.structure.mediation != "steady":
        seen = seen[-1:]
    return bool(ahead.max() > _SAME_RANGE * seen.max() or ahead.min() < seen.min() / _SAME_RANGE)
