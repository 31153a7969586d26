"""The two questions: where is the tail heading, and could it come back from a collapse?"""

from typing import NamedTuple

import numpy as np

from ...model.quantities import PLATEAUS
from ...tables.results.answers import AlphaBound, Estimate, Loss, Outlook, Recovery
from ..selection.rivals import DECISIVE
from .fates import Chances, Fates, below
from .reliability import Obstacle, Reliability

SURE = 0.95  # the posterior probability that decides a question
_DATA_ODDS = 3.0  # how far the data must have moved the prior's odds
_SETTLED = 0.8  # a plateau this near to the present D is no new ground


class Decision[Answer](NamedTuple):
    """`chance` is that of the bad end, and `lost` what surely comes to it."""

    answer: Answer
    obstacle: Obstacle | None
    chance: float
    lost: dict[Loss, float]


def outlook(
    fates: Fates, quantities: dict[str, Estimate], reliability: Reliability
) -> Decision[Outlook]:
    """With settings held as they are, does the tail's mass or its richness settle too low?"""
    chances, prior = fates.chances(collapsed=False)
    draws = fates.posterior.quantities[fates.index]
    each: dict[Loss, float] = {"mass": chances.mass, "types": chances.types}
    lost: dict[Loss, float] = {loss: chance for loss, chance in each.items() if chance >= SURE}
    known = [quantities[name].verdict in ("identified", "fixed") for name in PLATEAUS]
    shown = _moved(chances, prior) or all(known)
    if collapses := chances.either >= SURE:
        shown |= any(is_known and loss in lost for is_known, loss in zip(known, each, strict=True))
        shown |= below(draws, ("diversity", "richness"), fates.level).either >= SURE
    obstacle = reliability.obstacle or _doubt(chances.either, shown)
    falls = np.median(draws["plateau"] / np.maximum(draws["diversity"], 1e-9)) < _SETTLED
    may_tip = reliability.ratchet is not None and -DECISIVE < reliability.ratchet <= 0
    if not obstacle and not collapses and falls and may_tip:
        obstacle = "may tip"
    answer = "undecided" if obstacle else "collapses" if collapses else "holds"
    return Decision(answer, obstacle, chances.either, lost)


def recovery(
    fates: Fates, quantities: dict[str, Estimate], reliability: Reliability, heading: Outlook
) -> Decision[Recovery]:
    """Started collapsed, with settings held as they are, would it stay so?"""
    cause = reliability.without_ratchet(fates.comparison.best.problem.conditions[fates.index])
    if cause and (reliability.ratchet is None or not reliability.unsound):
        return Decision("not_applicable", cause, np.nan, {})
    chances, prior = fates.chances(collapsed=True)
    trapped = chances.either >= SURE
    shown = _moved(chances, prior) or quantities["effective_margin"].verdict == "identified"
    # What collapses from where it stands would not climb out of a collapse either.
    shown |= trapped and heading == "collapses"
    obstacle = reliability.obstacle
    doubt = _doubt(chances.either, shown)
    # A steady m may be a ratchet at its bound, of which the data show nothing more.
    steady = fates.comparison.best.structure.mediation == "steady"
    if (reliability.ratchet or 0) < DECISIVE and (steady or doubt):
        doubt = "ratchet in doubt"
    obstacle = obstacle or doubt
    answer = "undecided" if obstacle else "trapped" if trapped else "recovers"
    return Decision(answer, obstacle, chances.either, {})


def alpha_bound(mediation: np.ndarray, diversity: np.ndarray) -> AlphaBound:
    """What a ratchet's α must be if the steady m, over these courses, sits at m_min or at m_max."""
    needed = (1 - mediation) / np.maximum(diversity, 1e-9)
    return AlphaBound(
        at_least_if_at_minimum=float(np.quantile(needed.max(axis=1), 0.05)),
        at_most_if_at_maximum=float(np.quantile(needed.min(axis=1), 0.95)),
    )


def _moved(posterior: Chances, prior: Chances) -> bool:
    chances = np.clip([posterior.either, prior.either], 0.002, 0.998)
    after, before = chances / (1 - chances)
    return bool((after / before if after > 1 else before / after) >= _DATA_ODDS)


def _doubt(chance: float, shown: bool) -> Obstacle | None:
    if 1 - SURE < chance < SURE:
        return "unsure"
    return None if shown else "prior only"
