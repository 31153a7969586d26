"""How a fit's report words a number, a verdict and a list."""

from collections.abc import Iterable
from copy import replace

from ...model.quantities import PLATEAUS, described
from ...tables.results.answers import Estimate
from ..page import Badge, Tone, interval, number
from .conditions import ConditionFit

_NEAR_ZERO = 0.001  # a plateau below this is a tail that is still dying
_TONES: dict[str, Tone] = {
    **dict.fromkeys(("holds", "recovers", "identified", "passes"), "good"),
    **dict.fromkeys(("collapses", "trapped", "contradicted", "fails"), "bad"),
    **dict.fromkeys(("weak", "present", "supported"), "plain"),
}


def badge(verdict: str) -> Badge:
    return Badge(verdict.replace("_", " "), _TONES.get(verdict, "unsure"))


def listed(words: Iterable[str], last: str = "and") -> str:
    *most, final = list(words) or [""]
    return f"{', '.join(most)} {last} {final}" if most else final


def estimate(entry: Estimate) -> str:
    """A quantity as far as its verdict allows: what the data do not identify gets no number."""
    match entry.verdict:
        case "identified":
            return interval(entry.median, entry.low, entry.high)
        case "weak":
            return f"roughly {number(entry.low)} to {number(entry.high)}"
        case "fixed":
            return f"{number(entry.median)} (declared)"
        case "not_applicable":
            return "does not apply"
    return "not identified"


def stated(fit: ConditionFit, name: str) -> str:
    """The same, with the true value where there is one."""
    true = f" [true value {number(fit.truth[name])}]" if name in fit.truth else ""
    entry = fit.answers.quantities[name]
    if name in PLATEAUS and entry.verdict != "unidentified" and entry.high < _NEAR_ZERO:
        return (f"under {_NEAR_ZERO}" if entry.high else "0, as nothing new comes in") + true
    if name in PLATEAUS and entry.low < _NEAR_ZERO:
        entry = replace(entry, low=0.0)
    return estimate(entry) + true


def symbols(names: Iterable[str]) -> str:
    return listed(described(name).article + described(name).symbol for name in names)


def change(fit: ConditionFit, column: str) -> str:
    """A column's first and last measured value."""
    ends = fit.answers.changes.get(column)
    return f"{number(ends.first)} to {number(ends.last)}" if ends else "–"
