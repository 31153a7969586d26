"""How many of its rare words one condition has lost, and will: in words, for a fit's opening."""

from ...model.measures import split_source
from ..page import number
from .phrases import listed
from .view import View


def lost_so_far(view: View) -> float | None:
    """The fall in the tail's distinct words: as measured, or else as a trusted fit infers it."""
    coverage = _measured(view).get("coverage")
    if coverage and coverage["first"] > 0 and not coverage.get("since"):
        return 1 - coverage["last"] / coverage["first"]
    richness = view.summary["now"].get("richness")
    return 1 - richness["median"] if richness and view.trusted else None


def so_far(lost: float) -> str:
    if lost < 0.005:
        return "has as many rare words as it had, or more"
    return f"has lost {_percent(lost)} of its rare words so far"


def ending(view: View) -> str:
    """The rest of that sentence."""
    end = _in_the_end(view)
    return (
        f", and in the end it loses {end}"
        if end
        else ", and these data cannot tell where that ends"
    )


def cells(view: View) -> list[str]:
    lost = lost_so_far(view)
    return ["–" if lost is None else _percent(lost), _in_the_end(view) or "not identified"]


def measured(view: View) -> str:
    """What the table itself says of words."""
    found, facts = _measured(view), []
    if ends := found.get("vocabulary"):
        facts.append(f"vocabulary went from {number(ends['first'])} to {number(ends['last'])}")
    if ends := found.get("rare_word_survival"):
        facts.append(
            f"{ends['last']:.0%} of the words that were rare at the start are still in use"
        )
    return f"As measured, {listed(facts)}." if facts else ""


def _measured(view: View) -> dict[str, dict[str, float]]:
    """Each kind of measure's change, from the most direct source that has it."""
    changes = view.summary["changes"]
    return {split_source(name)[1]: changes[name] for name in sorted(changes, key=len, reverse=True)}


def _in_the_end(view: View) -> str | None:
    entry, outlook = view.quantities.get("richness_plateau"), view.summary["outlook"]
    if not (entry and view.trusted) or outlook == "undecided":
        return None
    if entry["verdict"] != "unidentified":
        least, most = _percent(1 - entry["high"]), _percent(1 - entry["low"])
        return (
            "all of them"
            if entry["high"] == 0
            else least
            if least == most
            else f"{least} to {most}"
        )
    if "types" in view.summary["collapse_of"]:
        return f"over {1 - view.summary['collapse_level']:.0%}"
    return None


def _percent(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{max(share, 0):.0%}"
