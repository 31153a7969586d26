"""How far a forecast can be trusted, and what it rests on that the data do not show."""

from collections.abc import Iterator

import numpy as np

from ...model.measures import DRIVERS
from ..parameters import NAMES
from ..selection.rivals import DECISIVE
from ..verdicts import wording
from ..verdicts.information import Information, width, width_at_default
from ..verdicts.reliability import size_matters
from .noise import ForecastNoise
from .runs import Runs
from .settings import Settings

_PRIOR_LED = 1.5  # a prior three times as wide makes the interval this many times as wide
_MATERIAL = 0.25  # and adds this much to it, on the scale of the fit: about ± 12%
_SAME_RANGE = 1.1


def doubts(
    runs: Runs, settings: Settings, expected: np.ndarray, noise: ForecastNoise
) -> Iterator[str]:
    """What the forecast assumes."""
    if unidentified := _prior_led(runs, noise.cells.scale(expected) + noise.centre):
        yield wording.rests_on_prior(unidentified)
    if "mediation" not in settings and _mediation_in_doubt(runs, expected):
        yield wording.TO_FORECASTS["ratchet in doubt"]
    knowns = runs.problem.knowns
    if size_matters(runs.problem) or "training_tokens" in {*knowns.assumed} & {*settings}:
        yield wording.rests_on_size(knowns.training_tokens)


def _prior_led(runs: Runs, scaled: np.ndarray) -> list[str]:
    """The parameters behind an interval whose width the prior sets, as in the fit's verdicts.

    Slopes come from a regression over the draws, so a bound that only some draws reach counts.
    """
    free = runs.point.prior.free[runs.index]
    information = Information.at(runs.point)
    loading = information.wide.prior.loading[runs.index]
    text = [runs.measures.index(name) for name in runs.problem.measures if name not in DRIVERS]
    final = scaled[:, -1, text]
    centred = runs.fitted[:, free] - runs.fitted[:, free].mean(axis=0)
    slopes = np.linalg.lstsq(centred, final - final.mean(axis=0))[0]
    names = []
    for gradient in slopes.T @ loading[free]:
        wide = width(gradient, information.matrix)
        usual = width_at_default(gradient, information.matrix)
        if wide > max(_PRIOR_LED * usual, usual + _MATERIAL):
            strongest = NAMES[np.abs(loading @ gradient).argmax()]
            names += information.confounders(gradient, runs.index)[:3] or [strongest]
    return list(dict.fromkeys(names))


def _mediation_in_doubt(runs: Runs, expected: np.ndarray) -> bool:
    """A steady m may be a ratchet at its bound, but only where diversity has not yet been."""
    answers = runs.record.summary.by_condition[runs.condition.name]
    evidence = answers.mechanisms["ratchet"].log_bayes_factor
    if evidence is None or abs(evidence) > DECISIVE:
        return False
    seen, ahead = np.median(runs.past[..., 0], axis=0), np.median(expected[..., 0], axis=0)
    if runs.point.structure.mediation != "steady":
        seen = seen[-1:]
    return bool(ahead.max() > _SAME_RANGE * seen.max() or ahead.min() < seen.min() / _SAME_RANGE)
