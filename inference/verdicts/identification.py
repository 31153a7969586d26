"""A verdict on each quantity, with its reason. docs/method.md gives the thresholds."""

from itertools import combinations
from typing import Any

import numpy as np

from ...model.quantities import QUANTITIES
from .information import ENDLESS, WIDENING, Information, on_log_scale, width

IDENTIFIED_RATIO = 2.0  # the most that the ends of the 90% interval may differ by
DATA_RATIO = 3.0  # the same, from the data alone
PROFILE_RISE = 2.71  # the 90% point of chi-squared with one degree of freedom
_PROFILED = ("alpha_star", "floor")
_RANK = {"unidentified": 0, "weak": 1, "identified": 2}
# Products that may be known where their factors are not, the simplest first.
_COMBINATIONS = {
    "floor": ("w_H·g₀", ("w_H", "g0")),
    "drifted_floor": ("w_H·g₀ times the drift so far", ("floor",)),
    "inflow": ("(1 − s)·w_H·g₀", ("floor",)),
    "drifted_inflow": ("(1 − s)·w_H·g₀ times the drift so far", ("drifted_floor", "inflow")),
    "margin": ("the margin α(1 − s)/α*", ("alpha_star",)),
    "effective_margin": ("the margin times the drift so far", ("margin",)),
}
_OWN_PARAMETERS = {
    "w_H": {"admission"}, "g0": {"novelty"}, "alpha": {"alpha"}, "floor": {"admission", "novelty"},
}  # fmt: skip


def interval(draws: np.ndarray) -> dict[str, float]:
    low, median, high = np.nanquantile(draws, [0.05, 0.5, 0.95])
    return {"median": float(median), "low": float(low), "high": float(high)}


def grade(gradient: np.ndarray, information: np.ndarray) -> str:
    """The verdict from the information matrix alone."""
    from_data, from_prior = width(gradient, information), width(gradient, 0 * information)
    if from_data <= min(np.log(DATA_RATIO), from_prior / WIDENING):
        return "identified"
    hopeless = width(gradient, ENDLESS * information) > min(
        np.log(IDENTIFIED_RATIO), from_prior / WIDENING
    )
    return "weak" if from_data < from_prior / WIDENING and not hopeless else "unidentified"


def judge(
    information: Information,
    index: int,
    posterior: dict[str, np.ndarray],
    prior: dict[str, np.ndarray],
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Each quantity of one condition, and the combinations known where their factors are not."""
    gradients, candidates = information.gradients(index), information.of_candidates(index)
    judged = {}
    for name in QUANTITIES:
        entry = judged[name] = {**interval(posterior[name]), "prior": interval(prior[name])}
        if np.ptp(prior[name]) < 1e-9:
            entry |= {"verdict": "fixed", "reason": "It follows from the declared values."}
        else:
            entry |= _evidence(
                name, information, index, gradients[name], posterior[name], prior[name]
            )
            entry["would_help"] = _would_help(
                gradients[name], information.matrix, candidates, entry["verdict"]
            )
            entry["reason"] = _reason(name, entry)
    threshold, of_p, of_floor = (judged[name] for name in ("alpha_star", "p", "floor"))
    if (threshold["verdict"], of_p["verdict"], of_floor["verdict"]) == (
        "weak",
        "unidentified",
        "identified",
    ):
        # Its whole gain over the prior is the floor's, and what is left is p's.
        threshold |= {"verdict": "unidentified", "reason": of_p["reason"]}
    grades = {name: grade(gradient, information.matrix) for name, gradient in gradients.items()}
    verdicts = grades | {name: entry["verdict"] for name, entry in judged.items()}
    known = [
        f"only {words}"
        for name, (words, factors) in _COMBINATIONS.items()
        if verdicts[name] == "identified"
        and all(verdicts[f] != "fixed" and grades[f] != "identified" for f in factors)
    ]
    return judged, known


def _evidence(
    name: str,
    information: Information,
    index: int,
    gradient: np.ndarray,
    posterior: np.ndarray,
    prior: np.ndarray,
) -> dict[str, Any]:
    matrix = information.matrix
    spread, before = (
        np.ptp(np.nanquantile(on_log_scale(name, d), [0.05, 0.95])) for d in (posterior, prior)
    )
    verdict = of_data = grade(gradient, matrix)
    profile = None
    if verdict == "identified" and name in _PROFILED and len(gradient) > 1:
        profile = information.profile(gradient, DATA_RATIO)
    if verdict == "identified" and (
        spread > np.log(IDENTIFIED_RATIO) or min(profile or [np.inf]) < PROFILE_RISE
    ):
        verdict = "weak"
    # The widening raises the prior to the power 1/9, so its effect on the width is power scaling.
    at_default = _width_at_default(gradient, matrix)
    sensitivity = np.log((width(gradient, matrix) + 1e-9) / (at_default + 1e-9)) / np.log(WIDENING)
    more = (
        "more data" if grade(gradient, ENDLESS * matrix) == "identified" else "another measurement"
    )
    return {
        "verdict": verdict,
        "needs": None if verdict == "identified" else more,
        "ratio": float(np.exp(min(spread, 50))),
        "data_ratio": float(np.exp(min(width(gradient, matrix), 50))),
        "contraction": float(1 - (spread / max(before, 1e-9)) ** 2),
        "prior_sensitivity": float(sensitivity),
        "profile_rise": profile,
        "confounded_with": [
            other for other in information.confounders(gradient, index)
            if verdict != "identified" and other not in _OWN_PARAMETERS.get(name, ())
        ],
        "credit": [
            column for column, reduced in information.without_column.items()
            if _RANK[grade(gradient, reduced)] < _RANK[of_data]
        ],
    }  # fmt: skip


def _width_at_default(gradient: np.ndarray, matrix: np.ndarray) -> float:
    return width(gradient / WIDENING, matrix / WIDENING**2)


def _would_help(
    gradient: np.ndarray, matrix: np.ndarray, candidates: dict[str, np.ndarray], verdict: str
) -> list[list[str]]:
    """The smallest sets of new columns that would identify the quantity."""
    goal = min(np.log(IDENTIFIED_RATIO), 0.8 * _width_at_default(gradient, matrix))
    for size in range(1, 4) if verdict != "identified" else ():
        totals = {
            chosen: matrix + sum(candidates[name] for name in chosen)
            for chosen in combinations(candidates, size)
        }
        enough = [
            list(chosen)
            for chosen, total in totals.items()
            if grade(gradient, total) == "identified" and _width_at_default(gradient, total) < goal
        ]
        if enough:
            return enough
    return []


def _reason(name: str, entry: dict[str, Any]) -> str:
    if entry["verdict"] == "identified":
        credit = f", thanks to {_listed(entry['credit'])}" if entry["credit"] else ""
        if entry["high"] > IDENTIFIED_RATIO * entry["low"]:  # near 0, a ratio says little
            return f"The data fix it to within {entry['high'] - entry['low']:.2g}{credit}."
        ratio = entry["high"] / max(entry["low"], 1e-300)
        return f"The data fix it to within a factor of {ratio:.2f}{credit}."
    against = (
        f" It trades off against {_listed(entry['confounded_with'][:3])}."
        if entry["confounded_with"]
        else ""
    )
    if entry["needs"] == "another measurement":
        words = f"No amount of these data would fix it.{against}"
    else:
        how = "narrow it, but not enough" if entry["verdict"] == "weak" else "barely narrow it"
        words = f"These data {how}; more of them would.{against}"
    if entry["verdict"] == "unidentified" and entry["ratio"] < IDENTIFIED_RATIO:
        bounded = name in ("w_H", "g0") and entry["prior"]["high"] > 2 * entry["prior"]["low"]
        cause = "w_H and g₀ are each at most 1" if bounded else "of the prior and its bounds"
        words += f" Its interval is narrow only because {cause}."
    if entry["would_help"]:
        options = " or ".join(" with ".join(chosen) for chosen in entry["would_help"])
        words += f" Measuring {options} would identify it."
    return words


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
