"""The two questions, and everything that must hold before either is answered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..observation.problem import Condition, Problem
from ..quantities import OF_RATCHET, PLATEAUS
from ..selection.rivals import DECISIVE, in_the_wild
from .fates import Chances, below

SURE = 0.95  # the posterior probability that decides a question
_DATA_ODDS = 3.0  # how far the data must have moved the prior's odds
_OF_LOOP = ("alpha_star", "p", *PLATEAUS, "pruning", "w_H", "g0", "floor", *OF_RATCHET)
_OF_TRAINING_SIZE = ("alpha_star", "p", *PLATEAUS, "pruning", "margin", "effective_margin")
_NO_SIGN = "The data show no sign of the loop: nothing in them needs model text to thin the tail."
_LATE = (
    "It depends on whether the loop was already at work before the first row, which these data "
    "do not show. Declare zipf_exponent or initial_diversity (1 if the first row is untouched "
    "text), or number the generations from when the loop began."
)
_SETTLED = 0.8  # a plateau this near to the present D is no new ground
_SUBJECTS: dict[tuple[str, ...], str] = {
    (): "the tail's mass or its number of words settles",
    ("mass",): "the tail's mass settles",
    ("types",): "the tail's number of words settles",
    ("mass", "types"): "the tail's mass and its number of words each settle",
}

type Draws = dict[str, np.ndarray]


@dataclass(frozen=True)
class Standing:
    """How far a fit can be trusted.

    Attributes:
        unsound: Why the fit decides nothing, if it is poor or has not converged.
        ratchet: The log Bayes factor for a ratchet. None if m is fixed.
        start_in_doubt: Whether the first row may not be the untouched text that the model took.
    """

    unsound: str | None
    loop_seen: bool
    size_matters: bool
    ratchet: float | None
    start_in_doubt: bool = False


def size_matters(problem: Problem) -> bool:
    """Whether the unknown training size would decide the answer, with nothing to check it by."""
    return "training_tokens" in problem.knowns.assumed and in_the_wild(problem)


def qualify(
    quantities: dict[str, dict[str, Any]], standing: Standing, condition: Condition
) -> None:
    """Withdraw verdicts that hold only inside a model that the data have not established."""

    def withdraw(names: tuple[str, ...], reason: str, verdict: str = "unidentified") -> None:
        for name in names:
            entry = quantities[name]
            audited = {"admission", "novelty"} & {*entry.get("credit", ())} and name in (
                "w_H",
                "g0",
            )
            if verdict == "not_applicable":
                quantities[name] = dict.fromkeys(("median", "low", "high")) | {
                    "verdict": verdict,
                    "reason": reason,
                }
            elif entry["verdict"] not in ("fixed", "not_applicable") and not audited:
                entry |= {
                    "verdict": verdict,
                    "reason": reason,
                    "needs": "another measurement",
                    "credit": [],
                    "would_help": [],
                }

    if standing.ratchet is None or condition.fixed_mediation is not None:
        withdraw(OF_RATCHET, "Mediation is fixed, so there is no ratchet.", "not_applicable")
    elif standing.ratchet < -DECISIVE and standing.loop_seen:
        withdraw(
            OF_RATCHET,
            "Mediation does not answer diversity here, so there is no ratchet.",
            "not_applicable",
        )
    elif standing.ratchet < DECISIVE:
        withdraw(
            OF_RATCHET,
            "Mediation that is steady, or simply rises with time, fits as well as a ratchet. "
            "Measuring mediation while diversity moves would tell them apart.",
        )
    if standing.size_matters:
        withdraw(
            _OF_TRAINING_SIZE,
            "It depends on the size of the training corpus, which these data do not show. "
            "Declare training_tokens to get a value conditional on it.",
        )
    if standing.start_in_doubt:
        withdraw(_OF_LOOP, _LATE)
    if not standing.loop_seen:
        withdraw(
            _OF_LOOP,
            _NO_SIGN,
        )
    if standing.unsound:
        for entry in quantities.values():
            if entry["verdict"] in ("identified", "weak"):
                entry |= {"verdict": "unidentified", "reason": standing.unsound}


def name_assumed_size(quantities: dict[str, dict[str, Any]], problem: Problem) -> None:
    """A corpus of another size would make the same tail with another p."""
    if "training_tokens" in problem.knowns.assumed:
        for name in _OF_TRAINING_SIZE:
            if quantities[name]["verdict"] in ("identified", "weak"):
                quantities[name]["reason"] += (
                    f" That is if a corpus has {problem.knowns.training_tokens:,.0f} tokens, "
                    "which nobody declared."
                )


def outlook(
    chances: Chances,
    prior: Chances,
    posterior: Draws,
    quantities: dict[str, Any],
    standing: Standing,
    level: float,
) -> dict[str, Any]:
    """With settings held as they are, does the tail's mass or its richness settle below `level`?"""
    chance, side = chances.either, _side(chances.either, "collapses", "holds")
    known = [quantities[name]["verdict"] in ("identified", "fixed") for name in PLATEAUS]
    lost = [name for name in ("mass", "types") if getattr(chances, name) >= SURE]
    shown = _moved(chance, prior.either) or all(known)
    if side == "collapses":
        shown |= any(
            is_known and one >= SURE for is_known, one in zip(known, chances, strict=False)
        )
        shown |= below(posterior, ("diversity", "richness"), level).either >= SURE
    subject = _SUBJECTS[tuple(lost)]
    claim = f"{subject} below {level:.0%} of fresh text's"
    obstacle = _obstacle(standing) or _doubt(side, shown, claim, chance)
    falls = np.median(posterior["plateau"] / np.maximum(posterior["diversity"], 1e-9)) < _SETTLED
    may_tip = standing.ratchet is not None and -DECISIVE < standing.ratchet <= 0
    if not obstacle and side == "holds" and falls and may_tip:
        obstacle = "D is still falling, and a ratchet that these data cannot rule out may tip it."
    sure = min((getattr(chances, name) for name in lost), default=chance)
    reason = f"With settings held as they are, {claim} with probability {_percent(sure)}."
    return {
        "outlook": "undecided" if obstacle else side,
        "outlook_reason": obstacle or reason,
        "collapse_probability": chance,
        "collapse_of": [] if obstacle else lost,
    }


def recovery(
    chances: Callable[[], tuple[Chances, Chances]],
    collapses: bool,
    quantities: dict[str, Any],
    standing: Standing,
    level: float,
) -> dict[str, Any]:
    """Started collapsed, with settings held as they are, would it stay below `level`?

    `chances` gives the posterior's and the prior's. They take long runs, which fixed m is spared.
    """
    margin = quantities["effective_margin"]
    if margin["verdict"] == "not_applicable" and (standing.ratchet is None or not standing.unsound):
        return {
            "recovery": "not_applicable",
            "recovery_reason": margin["reason"],
            "trap_probability": None,
        }
    chance, before = (each.either for each in chances())
    side = _side(chance, "trapped", "recovers")
    # What collapses from where it stands would not climb out of a collapse either.
    shown = _moved(chance, before) or margin["verdict"] == "identified" or collapses
    obstacle = _obstacle(standing)
    if not obstacle and (standing.ratchet or 0) < DECISIVE:
        obstacle = margin["reason"]
    claim = f"started collapsed, its tail stays below {level:.0%} of fresh text's"
    obstacle = obstacle or _doubt(side, shown, claim, chance)
    reason = f"With settings held and {claim} with probability {_percent(chance)}."
    return {
        "recovery": "undecided" if obstacle else side,
        "recovery_reason": obstacle or reason,
        "trap_probability": chance,
    }


def alpha_bound(mediation: np.ndarray, diversity: np.ndarray) -> dict[str, float]:
    """What a ratchet's α must be if the steady m, over these courses, sits at m_min or at m_max."""
    needed = (1 - mediation) / np.maximum(diversity, 1e-9)
    return {
        "at_least_if_at_minimum": float(np.quantile(needed.max(axis=1), 0.05)),
        "at_most_if_at_maximum": float(np.quantile(needed.min(axis=1), 0.95)),
    }


def _side(chance: float, likely: str, unlikely: str) -> str:
    return likely if chance >= SURE else unlikely if chance <= 1 - SURE else "undecided"


def _moved(posterior: float, prior: float) -> bool:
    after, before = (chance / (1 - chance) for chance in np.clip([posterior, prior], 0.002, 0.998))
    return bool((after / before if posterior > 0.5 else before / after) >= _DATA_ODDS)


def _obstacle(standing: Standing) -> str | None:
    if standing.unsound:
        return standing.unsound
    if not standing.loop_seen:
        return _NO_SIGN
    if standing.size_matters:
        return "That depends on the size of the training corpus, which these data do not show."
    return _LATE if standing.start_in_doubt else None


def _doubt(side: str, shown: bool, claim: str, chance: float) -> str | None:
    if side == "undecided":
        return f"These data cannot tell: {claim} with probability {_percent(chance)}."
    return (
        None
        if shown
        else "Only the prior and the declared values point one way; the data add little."
    )


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
