"""How far a forecast can be trusted, and what it rests on that the data do not show."""

from typing import Any

import numpy as np

from ...model.measures import DRIVERS
from ..parameters import NAMES
from ..selection.rivals import DECISIVE
from ..verdicts.answers import size_matters
from ..verdicts.information import WIDENING, Information, width
from .noise import ForecastNoise
from .runs import Runs
from .settings import Settings

_PRIOR_LED = 1.5  # a prior three times as wide makes the interval this many times as wide
_MATERIAL = 0.25  # and adds this much to it, on the scale of the fit: about ± 12%
_SAME_RANGE = 1.1


def fault(summary: dict[str, Any]) -> str | None:
    """Why the fit gives no interval at all, if it does not."""
    if summary["fit"] == "poor":
        return f"The model does not fit these data: {'; '.join(summary['checks']['faults'][:3])}."
    if not summary["converged"]:
        return "The fit did not converge. More draws, or more declared values, may help."
    if summary["loop"] != "seen":
        return "The data show no sign of the loop, so they cannot say what the loop will do."
    return None


def doubts(
    runs: Runs,
    settings: Settings,
    expected: np.ndarray,
    noise: ForecastNoise,
    answers: dict[str, Any],
) -> list[str]:
    """What the forecast assumes. `answers` is the fit's summary of this condition."""
    found, problem = [], runs.problem
    if unidentified := _prior_led(runs, noise.cells.scale(expected) + noise.centre):
        found.append(
            f"It rests on the prior for {', '.join(unidentified)}, which these data do not "
            "identify. Measure that, or fit again with it declared by --set."
        )
    if "mediation" not in settings and _mediation_in_doubt(runs, expected, answers):
        found.append(
            "It depends on whether mediation answers diversity, which these data cannot tell. "
            "Fix m with --set mediation=VALUE, or measure it while diversity moves."
        )
    assumed = "training_tokens" in problem.knowns.assumed
    if size_matters(problem) or (assumed and "training_tokens" in settings):
        found.append(
            f"It assumes that the fitted corpora had {problem.knowns.training_tokens:,.0f} tokens, "
            "which nobody declared. Fit again with --set training_tokens=VALUE."
        )
    return found


def _prior_led(runs: Runs, scaled: np.ndarray) -> list[str]:
    """The parameters behind an interval whose width the prior sets, as in the fit's verdicts.

    Slopes come from a regression over the draws, so a bound that only some draws reach counts.
    """
    free = runs.point.prior.free[runs.index]
    information = Information.at(runs.point)
    loading = information.wide.prior.loading[runs.index, free]
    text = [runs.measures.index(name) for name in runs.problem.measures if name not in DRIVERS]
    final = scaled[:, -1, text]
    centred = runs.fitted[:, free] - runs.fitted[:, free].mean(axis=0)
    slopes = np.linalg.lstsq(centred, final - final.mean(axis=0))[0]
    names = []
    for gradient in slopes.T @ loading:
        wide = width(gradient, information.matrix)
        usual = width(gradient / WIDENING, information.matrix / WIDENING**2)
        if wide > max(_PRIOR_LED * usual, usual + _MATERIAL):
            strongest = NAMES[
                np.abs(information.wide.prior.loading[runs.index] @ gradient).argmax()
            ]
            names += information.confounders(gradient, runs.index)[:3] or [strongest]
    return list(dict.fromkeys(names))


def _mediation_in_doubt(runs: Runs, expected: np.ndarray, answers: dict[str, Any]) -> bool:
    """A steady m may be a ratchet at its bound, but only where diversity has not yet been."""
    evidence = answers["mechanisms"]["ratchet"]["log_bayes_factor"]
    if evidence is None or abs(evidence) > DECISIVE:
        return False
    seen, ahead = np.median(runs.past[..., 0], axis=0), np.median(expected[..., 0], axis=0)
    if runs.point.structure.mediation != "steady":
        seen = seen[-1:]
    return bool(ahead.max() > _SAME_RANGE * seen.max() or ahead.min() < seen.min() / _SAME_RANGE)
