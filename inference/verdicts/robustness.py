"""`identified` means robust: an interval also holds what rivals that fit about as well would say.

These are plain functions of draws, for any route of the fit.
"""

from collections.abc import Mapping, Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from ...tables.results.answers import Estimate
from . import wording
from .identification import IDENTIFIED_RATIO
from .information import on_log_scale

NEGLIGIBLE = -5.0  # a log Bayes factor: a rival that far behind moves a chance by under a point
_ABOUT_AS_WELL = -np.log(3)  # Kass and Raftery: lesser odds are "not worth more than a mention"
_PRIOR_ODDS = 0.25  # of each rival: a fit tries about eight, and few worlds have more than two
_WORTH_SAYING = 0.1  # a share of an interval's width


class Alternative(NamedTuple):
    """A rival model, with its log Bayes factor against the sampled one and its draws by quantity.

    `name` and `settled_by` go into a reason, as "a leak" and "declaring leak" would.
    """

    name: str
    settled_by: str
    log_bayes_factor: float
    draws: Mapping[str, np.ndarray]


def robust_ends(name: str, draws: np.ndarray, rivals: Sequence[Alternative]) -> np.ndarray:
    """The 90% interval of all the models, weighted by their evidence, and never inside the draws'.

    A rival that fits about as well, and whose median is outside the draws' own, is held whole.
    """
    rivals = [rival for rival in rivals if np.isfinite(rival.draws.get(name, np.nan)).all()]
    own = np.nanquantile(draws, [0.05, 0.95])
    if not rivals:
        return own
    parts = [draws, *(rival.draws[name] for rival in rivals)]
    odds = np.r_[1, _PRIOR_ODDS * np.exp([min(rival.log_bayes_factor, 50) for rival in rivals])]
    weights = np.repeat(odds / [*map(len, parts)], [*map(len, parts)])
    pooled = np.quantile(np.hstack(parts), [0.05, 0.95], weights=weights, method="inverted_cdf")
    ends = [own, pooled]
    for rival in rivals:
        low, median, high = np.quantile(rival.draws[name], [0.05, 0.5, 0.95])
        if rival.log_bayes_factor > _ABOUT_AS_WELL and not own[0] <= median <= own[1]:
            ends.append(np.array([low, high]))
    return np.array([np.min(ends), np.max(ends)])


def made_robust(
    name: str, entry: Estimate, draws: np.ndarray, rivals: Sequence[Alternative]
) -> Estimate:
    """`entry`, which is of `draws`, with its interval widened and its verdict judged again."""
    rivals = [rival for rival in rivals if name in rival.draws]
    if entry.verdict in ("fixed", "not_applicable") or not rivals:
        return entry
    low, high = ends = robust_ends(name, draws, rivals)
    width, own = log_width(name, ends), log_width(name, np.array([entry.low, entry.high]))
    falls = entry.verdict == "identified" and width > np.log(IDENTIFIED_RATIO)
    entry = replace(entry, low=float(low), high=float(high), ratio=float(np.exp(min(width, 50))))
    if entry.verdict == "unidentified":
        return entry
    if falls:
        entry = replace(entry, verdict="weak", needs="another measurement", reason="")
    elif entry.verdict == "identified":
        entry = replace(entry, reason=wording.of_estimate(name, entry, IDENTIFIED_RATIO))
    if not falls and width <= (1 + _WORTH_SAYING) * own:
        return entry
    rival = max(rivals, key=lambda one: log_width(name, robust_ends(name, draws, [one])))
    reason = f"{entry.reason} {wording.of_rival(rival.name, rival.settled_by)}".strip()
    return replace(entry, rival=rival.name, reason=reason)


def sharpest_declaration(
    name: str,
    draws: np.ndarray,
    sampled: Mapping[str, np.ndarray],
    rivals: Mapping[str, Alternative],
    others: Sequence[Alternative] = (),
) -> tuple[str, float] | None:
    """The setting whose declaration would narrow the interval most, and the ratio left, if any.

    Each setting is `sampled` beside the draws, or brings one of the `rivals`. The `others` stay.
    """
    every, logs = [*rivals.values(), *others], on_log_scale(name, draws)
    widths = {
        setting: log_width(name, robust_ends(name, draws, [x for x in every if x is not rival]))
        for setting, rival in rivals.items()
    }
    now = log_width(name, robust_ends(name, draws, every))
    for setting, values in sampled.items():
        near = np.abs(values - np.median(values)).argsort()[: len(values) // 8]
        own, given = (np.ptp(np.quantile(x, [0.05, 0.95])) for x in (logs, logs[near]))
        widths[setting] = float(np.sqrt(max(now**2 - own**2, 0) + given**2))
    best = min(widths, key=widths.__getitem__, default=None)
    if best is None or not widths[best] < (1 - _WORTH_SAYING) * now:
        return None
    return best, float(np.exp(widths[best]))


def log_width(name: str, ends: np.ndarray) -> float:
    return float(np.ptp(on_log_scale(name, ends)))
