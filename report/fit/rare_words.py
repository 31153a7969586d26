"""How many of its rare words one condition has lost, and will: in words, for a fit's opening."""

from ...model.measures import SOURCE_PREFIX
from ...model.mechanisms import EXTRAS
from ...tables.results.answers import Change
from ...tables.results.base import Interval
from ..page import number
from .conditions import ConditionFit
from .phrases import listed

_PRECISE = 0.1  # an inferred share whose interval is wider than this is given as a range


def kept_so_far(fit: ConditionFit) -> Interval | None:
    """The share left of the tail's distinct words: as measured, or else as the fit infers it."""
    if (kept := _measured_share(fit, "coverage")) is not None:
        return Interval(median=kept, low=kept, high=kept)
    known = {"pruning", "richness_plateau"} & {*fit.having("identified", "weak", "fixed")}
    inferred = fit.answers.now.get("richness") if known and fit.trusted else None
    if inferred and _rests_on_a_leak(fit):
        # Rare words go first, so no more of them can be left than of the whole vocabulary.
        most = max(inferred.high, _measured_share(fit, "vocabulary") or 1.0)
        return Interval(median=(inferred.low + most) / 2, low=inferred.low, high=most)
    return inferred


def sentence(fit: ConditionFit, kept: Interval) -> str:
    """All but its subject."""
    so_far = f"has lost {_lost(kept, _PRECISE)} of its rare words so far"
    if kept.low > 0.995:
        so_far = "has as many rare words as it had, or more"
    if end := _in_the_end(fit):
        return f"{so_far}, and in the end it loses {end}."
    return f"{so_far}, and these data cannot tell where that ends."


def cells(fit: ConditionFit) -> list[str]:
    kept = kept_so_far(fit)
    return [_lost(kept, _PRECISE) if kept else "–", _in_the_end(fit) or "not identified"]


def measured(fit: ConditionFit) -> str:
    """What the table itself says of words."""
    facts = []
    if ends := _measured(fit, "vocabulary"):
        sizes = "" if ends.same_size else " in samples of different sizes"
        facts.append(f"vocabulary went from {number(ends.first)} to {number(ends.last)}{sizes}")
    if ends := _measured(fit, "rare_word_survival"):
        facts.append(f"{ends.last:.0%} of the words that were rare at the start are still in use")
    return f"As measured, {listed(facts)}." if facts else ""


def _rests_on_a_leak(fit: ConditionFit) -> bool:
    """Whether unranked counts were read through a leak, which may hide rare words among common."""
    leaks = any(EXTRAS[name].of_real_models for name in fit.summary.model.extras)
    return leaks and _measured(fit, "vocabulary") is not None and not _measured(fit, "coverage")


def _measured_share(fit: ConditionFit, kind: str) -> float | None:
    """Of generation 0's value, where like is set beside like."""
    ends = _measured(fit, kind)
    if ends and ends.first > 0 and not ends.since and ends.same_size:
        return ends.last / ends.first
    return None


def _measured(fit: ConditionFit, kind: str) -> Change | None:
    """From the most direct source that has it."""
    found = (fit.answers.changes.get(prefix + kind) for prefix in SOURCE_PREFIX.values())
    return next(filter(None, found), None)


def _in_the_end(fit: ConditionFit) -> str | None:
    entry = fit.quantities.get("richness_plateau")
    if not (entry and fit.trusted) or fit.answers.outlook == "undecided":
        return None
    lost = "types" in fit.answers.collapse_of
    if entry.verdict != "unidentified" and not (lost and _rests_on_a_leak(fit)):
        return _lost(entry, 0) if entry.high else "all of them"
    return f"over {1 - fit.summary.collapse_level:.0%}" if lost else None


def _lost(kept: Interval, precise: float) -> str:
    ends = [kept.high, kept.low] if kept.high - kept.low > precise else [kept.median]
    percents = ("over 99%" if end < 0.01 else f"{max(1 - end, 0):.0%}" for end in ends)
    return " to ".join(dict.fromkeys(percents))
