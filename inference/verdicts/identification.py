"""A verdict on each quantity, with its reason. docs/method.md gives the thresholds."""

import warnings
from copy import replace
from itertools import combinations

import numpy as np
import xarray as xr
from arviz_stats.psense import psense

from ...model.quantities import COMBINATIONS, QUANTITIES
from ...tables.results.answers import Estimate, Verdict
from ...tables.results.base import Interval
from ..quantities import Quantities
from .information import ENDLESS, WIDENING, Information, on_log_scale, width, width_at_default
from .wording import of_estimate

IDENTIFIED_RATIO = 2.0  # the most that the ends of the 90% interval may differ by
NARROWED = 0.7  # of the prior's width: a wider posterior is mostly the prior
DATA_RATIO = 3.0  # the same, from the data alone
PROFILE_RISE = 2.71  # the 90% point of chi-squared with one degree of freedom
_PROFILED = ("alpha_star", "floor")
_RANK = {"unidentified": 0, "weak": 1, "identified": 2}
_OWN_PARAMETERS = {
    "w_H": {"admission"}, "g0": {"novelty"}, "alpha": {"alpha"}, "floor": {"admission", "novelty"},
}  # fmt: skip


def interval(draws: np.ndarray) -> Interval:
    low, median, high = np.nanquantile(draws, [0.05, 0.5, 0.95])
    return Interval(median=median, low=low, high=high)


def grade(gradient: np.ndarray, information: np.ndarray) -> Verdict:
    """The verdict from the information matrix alone."""
    from_data, from_prior = width(gradient, information), width(gradient, 0 * information)
    if from_data <= min(np.log(DATA_RATIO), from_prior / WIDENING):
        return "identified"
    at_best = width(gradient, ENDLESS * information)
    hopeless = at_best > min(np.log(IDENTIFIED_RATIO), from_prior / WIDENING)
    return "weak" if from_data < from_prior / WIDENING and not hopeless else "unidentified"


def judge(
    information: Information, index: int, posterior: Quantities, prior: Quantities
) -> tuple[dict[str, Estimate], list[str]]:
    """Each quantity of one condition, and the combinations known where their factors are not."""
    gradients, candidates = information.gradients(index), information.of_candidates(index)
    judged: dict[str, Estimate] = {}
    for name in QUANTITIES:
        after, before = posterior[name], prior[name]
        entry = Estimate(**dict(interval(after)), prior=interval(before), verdict="fixed")
        if np.ptp(before) >= 1e-9:
            entry = _with_spread(entry, name, after, before)
            entry = _with_evidence(entry, name, information, index, gradients[name])
            helpful = _would_help(gradients[name], information.matrix, candidates, entry.verdict)
            entry = replace(entry, would_help=helpful)
        judged[name] = replace(entry, reason=of_estimate(name, entry, IDENTIFIED_RATIO))
    of_threshold = [judged[name].verdict for name in ("alpha_star", "p", "floor")]
    if of_threshold == ["weak", "unidentified", "identified"]:
        # Its whole gain over the prior is the floor's, and what is left is p's.
        reason = judged["p"].reason
        judged["alpha_star"] = replace(judged["alpha_star"], verdict="unidentified", reason=reason)
    grades = {name: grade(gradient, information.matrix) for name, gradient in gradients.items()}
    verdicts = grades | {name: entry.verdict for name, entry in judged.items()}
    known = [
        name
        for name, (_, factors) in COMBINATIONS.items()
        if verdicts[name] == "identified"
        and all(verdicts[f] != "fixed" and grades[f] != "identified" for f in factors)
    ]
    return judged, known


def _with_spread(entry: Estimate, name: str, after: np.ndarray, before: np.ndarray) -> Estimate:
    own, prior = (
        np.ptp(np.nanquantile(on_log_scale(name, d), [0.05, 0.95])) for d in (after, before)
    )
    contraction = float(1 - (own / max(prior, 1e-9)) ** 2)
    return replace(entry, ratio=float(np.exp(min(own, 50))), contraction=contraction)


def _with_evidence(
    entry: Estimate, name: str, information: Information, index: int, gradient: np.ndarray
) -> Estimate:
    matrix = information.matrix
    verdict = of_data = grade(gradient, matrix)
    profile = None
    if verdict == "identified" and name in _PROFILED and len(gradient) > 1:
        profile = information.profile(gradient, DATA_RATIO)
    flat = min(profile or [np.inf]) < PROFILE_RISE
    if verdict == "identified" and (entry.ratio > IDENTIFIED_RATIO or flat):
        verdict = "weak"
    more_would_do = grade(gradient, ENDLESS * matrix) == "identified"
    needs = "more data" if more_would_do else "another measurement"
    confounders = [] if verdict == "identified" else information.confounders(gradient, index)
    without = information.without_column
    return replace(
        entry,
        verdict=verdict,
        needs=None if verdict == "identified" else needs,
        data_ratio=float(np.exp(min(width(gradient, matrix), 50))),
        profile_rise=profile,
        confounded_with=[one for one in confounders if one not in _OWN_PARAMETERS.get(name, ())],
        credit=[one for one in without if _RANK[grade(gradient, without[one])] < _RANK[of_data]],
    )


def _would_help(
    gradient: np.ndarray, matrix: np.ndarray, candidates: dict[str, np.ndarray], verdict: str
) -> list[list[str]]:
    """The smallest sets of new columns that would identify the quantity."""
    goal = min(np.log(IDENTIFIED_RATIO), 0.8 * width_at_default(gradient, matrix))
    for size in range(1, 4) if verdict != "identified" else ():
        enough = []
        for chosen in combinations(candidates, size):
            total = matrix + sum(candidates[name] for name in chosen)
            if grade(gradient, total) == "identified" and width_at_default(gradient, total) < goal:
                enough.append(list(chosen))
        if enough:
            return enough
    return []


def prior_sensitivities(tree: xr.DataTree) -> dict[str, np.ndarray]:
    """ArviZ's power-scaling sensitivity of each quantity to the prior, by condition."""
    names = [name for name in QUANTITIES if name in tree["posterior"]]
    with warnings.catch_warnings(action="ignore"):  # a fixed quantity has none
        found = psense(tree, var_names=names, group="prior")
    return {name: np.atleast_1d(found[name]) for name in names}
