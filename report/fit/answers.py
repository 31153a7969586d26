"""A fit's answers in plain words, for the top of its page and for the terminal."""

from typing import Any, NamedTuple

from ...model.quantities import QUANTITIES
from ..page import Tone, number
from . import rare_words
from .phrases import badge, change, listed, stated, symbols
from .view import View

_HEADLINES = {
    "holds": "It holds above the collapse level.",
    "collapses": "It is heading for collapse.",
    "recovers": "Yes, it could recover.",
    "trapped": "No, it would be trapped.",
    "undecided": "Undecided.",
}


class Answer(NamedTuple):
    """`label` stands for the question in the terminal, and `more` is for the page alone."""

    label: str
    question: str
    answer: str
    detail: str = ""
    tone: Tone = "plain"
    more: str = ""


def alarms(view: View) -> list[Answer]:
    """What must be read before any answer."""
    summary, found = view.summary, []
    if summary["fit"] == "poor":
        faults = f"Nothing below is a finding: {'; '.join(summary['checks']['faults'])}."
        answer = "No: the model does not fit these data."
        found.append(Answer("POOR FIT", "Does the model fit?", answer, faults, "bad"))
    if not summary["converged"]:
        answer = "No: the sampler did not converge, so nothing below is a finding."
        detail = f"{convergence(view)} Try more --draws, or declare what you know with --set."
        found.append(Answer("UNCONVERGED", "Did the sampler converge?", answer, detail, "bad"))
    if summary["loop"] != "seen":
        answer = "These data show no sign of the loop."
        detail = "Nothing in them needs model text. That does not prove that the loop is absent."
        found.append(Answer("NO LOOP", "Is the loop at work?", answer, detail, "unsure"))
    return found


def jumped(view: View) -> bool:
    """Whether the draws are Metropolis jumps, which cannot diverge, and not from NUTS."""
    return view.summary["diagnostics"].get("sampler") == "Metropolis"


def convergence(view: View) -> str:
    figures = view.summary["diagnostics"]
    divergences = "" if jumped(view) else f", {figures['divergences']} divergences"
    return (
        f"R-hat {figures['r_hat']:.3f}, bulk ESS {figures['ess_bulk']:,.0f}, "
        f"tail ESS {figures['ess_tail']:,.0f}{divergences}."
    )


def cautions(view: View) -> list[str]:
    """The fit's notes, and what in the table was left out or stands apart."""
    summary = view.summary
    lines = list(summary["notes"])
    if unused := [name for name in summary["table"]["unused"] if f"'{name}'" not in "".join(lines)]:
        lines.append(f"Columns not used: {', '.join(unused)}. To use one: --column NAME=HEADER.")
    if outliers := summary["checks"]["outliers"]:
        cells = (
            f"{cell['column']} at generation {cell['generation']}"
            + (f" of {cell['condition']}" if cell.get("condition") else "")
            for cell in outliers
        )
        lines.append(f"Far from the model, so worth checking: {listed(dict.fromkeys(cells))}.")
    return lines


def course_answers(view: View) -> list[Answer]:
    """Where diversity is heading and whether it could recover, or what stands in for that."""
    summary = view.summary
    outlook = _outlook(view)
    if not view.has_ratchet:
        pruning = _quantity(view, "pruning", "How much of the tail does training lose?")
        more = "Pruning is the share of tail mass lost a generation, on average."
        return [outlook, pruning._replace(label="Pruning", more=more), no_ratchet(view)]
    margin = "effective_margin" if "effective_margin" in view.quantities else "margin"
    recovery = Answer(
        "Recovery",
        "Had it collapsed, could it recover?",
        _HEADLINES[summary["recovery"]],
        f"{_reason(view, summary['recovery_reason'])} "
        f"The {QUANTITIES[margin][0]} is {stated(view, margin)}.".strip(),
        badge(summary["recovery"]).tone,
        "The margin is α(1 − s) over the threshold α*. It alone decides recovery only where "
        "mediation can reach 1.",
    )
    threshold = _quantity(view, "alpha_star", "Where is the threshold α*?")
    return [outlook, recovery, threshold._replace(label="Threshold", more=_conditional(view))]


def _outlook(view: View) -> Answer:
    summary, details = view.summary, []
    answer, tone = _HEADLINES[summary["outlook"]], badge(summary["outlook"]).tone
    if view.trusted and "plateau" not in view.having("unidentified"):
        now = number(summary["now"]["diversity"]["median"])
        details.append(
            f"Fitted diversity D is now {now}, and its plateau is {stated(view, 'plateau')}."
        )
    else:
        details.append(f"The plateau of diversity D is {stated(view, 'plateau')}.")
    details.append(_reason(view, summary["outlook_reason"]))
    # Holding is keeping more than the collapse level, which may still be little.
    lost = rare_words.lost_so_far(view)
    if summary["outlook"] == "holds" and lost is not None and lost > 0.5:
        answer, tone = (
            "It holds above the collapse level, but most of its rare types are gone.",
            "unsure",
        )
    if column := view.headline_column:
        details.append(f"Measured {column} went from {change(view, column)}.")
    more = "D is the tail mass of the training corpus as a share of fresh human text's."
    question = "Where is diversity heading?"
    return Answer("Outlook", question, answer, " ".join(filter(None, details)), tone, more)


def opening(conditions: list[View]) -> list[Answer]:
    """The share of rare words lost so far, and where that ends: of the worst hit, if several."""
    losses = {view.name: rare_words.lost_so_far(view) for view in conditions}
    known = {name: lost for name, lost in losses.items() if lost is not None}
    if not known:
        return []
    view = next(view for view in conditions if view.name == max(known, key=known.__getitem__))
    subject = f"The worst hit, {view.name}," if len(conditions) > 1 else "It"
    answer = f"{subject} {rare_words.so_far(known[view.name])}{rare_words.ending(view)}."
    more = "Rare words are the distinct words of the tail, and a new one makes up for one lost."
    tone = badge(view.summary["outlook"]).tone
    return [
        Answer(
            "Rare words",
            "How many rare words are lost?",
            answer,
            rare_words.measured(view),
            tone,
            more,
        )
    ]


def no_ratchet(view: View) -> Answer:
    question, reason = "Had it collapsed, could it recover?", view.quantities["alpha"]["reason"]
    return Answer("Recovery", question, "α and recovery do not apply.", reason, "unsure")


def _reason(view: View, reason: str) -> str:
    """An alarm has already said why an unsound fit decides nothing."""
    return reason if view.sound else ""


def _quantity(view: View, name: str, question: str) -> Answer:
    entry, symbol = view.quantities[name], QUANTITIES[name][0]
    known = entry["verdict"] in ("identified", "fixed")
    answer = f"{symbol.replace('pruning', 'Pruning')} is {stated(view, name)}."
    reason = _reason(view, entry["reason"])
    return Answer(symbol, question, answer, reason, "plain" if known else "unsure")


def _conditional(view: View) -> str:
    assumed = [f"{name} = {size:,.0f}" for name, size in view.summary["conditional_on"].items()]
    return (
        f"α* = p/(w_H·g₀) at generation {view.summary['last_generation']}, the last observed. "
        f"It is conditional on the model{', on ' if assumed else ''}{', '.join(assumed)} and on "
        "whatever was declared."
    )


def knowledge_answers(view: View) -> list[Answer]:
    """What the data identify, which columns do it, and what to measure next."""
    if not view.sound:
        return []
    return [found for found in (_bound(view), _identified(view), _next(view)) if found]


def _bound(view: View) -> Answer | None:
    if not (bound := view.quantities["alpha"].get("bound")) or not view.trusted:
        return None
    detail = (
        f"If a ratchet holds mediation at its minimum, α is at least "
        f"{number(bound['at_least_if_at_minimum'])}. If at its maximum, α is at most "
        f"{number(bound['at_most_if_at_maximum'])}."
    )
    answer = "Mediation did not move, so the data only bound α."
    return Answer("Bound on α", "What can be said of α?", answer, detail, "unsure")


def _identified(view: View) -> Answer:
    known, details = view.having("identified"), []
    for verdict, words in (("weak", "Only weakly"), ("unidentified", "Not identified")):
        if names := view.having(verdict):
            details.append(f"{words}: {symbols(names)}.")
    if together := view.summary["identified_combinations"]:
        details.append(f"Known though the parts are not: {listed(together).replace('only ', '')}.")
    credit: dict[str, list[str]] = {}
    for name in known:
        for column in view.quantities[name]["credit"]:
            credit.setdefault(column, []).append(name)
    if credit:
        thanks = (
            column if len(names) == len(known) else f"{column} (for {symbols(names)})"
            for column, names in credit.items()
        )
        details.append(f"The credit goes to {listed(thanks)}.")
    answer = f"The data fix {symbols(known)}." if known else "None of the model's quantities."
    tone = "plain" if known else "unsure"
    return Answer("Identified", "What do the data identify?", answer, " ".join(details), tone)


def _next(view: View) -> Answer | None:
    helped: dict[str, list[str]] = {}
    for name in view.having("weak", "unidentified"):
        entry = view.quantities[name]
        choices = listed((" with ".join(columns) for columns in entry["would_help"]), "or")
        if remedy := choices or (
            "more periods or replicates" if entry["needs"] == "more data" else ""
        ):
            helped.setdefault(remedy, []).append(name)
    if not helped:
        return None
    first, *rest = (
        f"Measure {remedy} to identify {symbols(names)}." for remedy, names in helped.items()
    )
    return Answer("Next", "Which measurement would help?", first, " ".join(rest))


def shared_answers(conditions: list[View]) -> list[Answer]:
    """For several conditions: each answer once, with the conditions that it holds for."""
    holders: dict[Answer, list[str]] = {}
    for view in conditions:
        for answer in ([] if view.has_ratchet else [no_ratchet(view)]) + knowledge_answers(view):
            holders.setdefault(answer, []).append(view.name)
    labels = ["Recovery", "Bound on α", "Identified", "Next"]
    return [
        answer._replace(answer=f"[{', '.join(names)}] {answer.answer}")
        if len(names) < len(conditions)
        else answer
        for answer, names in sorted(holders.items(), key=lambda item: labels.index(item[0].label))
    ]


def overview(conditions: list[View]) -> tuple[list[str], list[list[Any]]]:
    """A table with a row of answers for each condition."""
    header = [
        "Condition",
        "Rare words lost",
        "Lost in the end",
        "Outlook",
        "Plateau of D",
        "Pruning",
    ]
    rows = [
        [
            view.name,
            *rare_words.cells(view),
            badge(view.summary["outlook"]),
            stated(view, "plateau"),
            stated(view, "pruning"),
        ]
        for view in conditions
    ]
    if column := conditions[0].headline_column:
        header.insert(1, f"Measured {column}")
        for row, view in zip(rows, conditions, strict=True):
            row.insert(1, change(view, column))
    if any(view.has_ratchet for view in conditions):
        header += ["Recovery", "α*"]
        for row, view in zip(rows, conditions, strict=True):
            row += [badge(view.summary["recovery"]), stated(view, "alpha_star")]
    return header, rows
