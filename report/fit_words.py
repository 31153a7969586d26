"""A fit's answers in plain words, for the top of its page and for the terminal."""

import textwrap
from collections.abc import Iterable
from typing import Any, NamedTuple

import xarray as xr

from .fit_view import QUANTITIES, View, views
from .page import Badge, Tone, interval, number

TONES: dict[str, Tone] = {
    **dict.fromkeys(("holds", "recovers", "identified", "passes"), "good"),
    **dict.fromkeys(("collapses", "trapped", "contradicted", "fails"), "bad"),
    **dict.fromkeys(("weak", "present", "supported"), "plain"),
}
_HEADLINES = {
    "holds": "It holds.",
    "collapses": "It is heading for collapse.",
    "recovers": "Yes, it could recover.",
    "trapped": "No, it would be trapped.",
    "undecided": "Undecided.",
}
_TERMINAL_WIDTH, _LABEL_WIDTH = 100, 12


class Answer(NamedTuple):
    """`label` stands for the question in the terminal, and `more` is for the page alone."""

    label: str
    question: str
    answer: str
    detail: str = ""
    tone: Tone = "plain"
    more: str = ""


def badge(verdict: str) -> Badge:
    return Badge(verdict.replace("_", " "), TONES.get(verdict, "unsure"))


def listed(words: Iterable[str], last: str = "and") -> str:
    *most, final = list(words) or [""]
    return f"{', '.join(most)} {last} {final}" if most else final


def estimate(entry: dict[str, Any]) -> str:
    """A quantity as far as its verdict allows: what the data do not identify gets no number."""
    match entry["verdict"]:
        case "identified":
            return interval(entry["median"], entry["low"], entry["high"])
        case "weak":
            return f"roughly {number(entry['low'])} to {number(entry['high'])}"
        case "fixed":
            return f"{number(entry['median'])} (declared)"
        case "not_applicable":
            return "does not apply"
    return "not identified"


def _stated(view: View, name: str) -> str:
    true = f" [true value {number(view.truth[name])}]" if name in view.truth else ""
    return estimate(view.summary["quantities"][name]) + true


def _symbols(names: Iterable[str]) -> str:
    return listed(QUANTITIES[name][0] for name in names)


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
        detail = "Text that only drifts explains them as well. That does not prove it is absent."
        found.append(Answer("NO LOOP", "Is the loop at work?", answer, detail, "unsure"))
    return found


def convergence(view: View) -> str:
    figures = view.summary["diagnostics"]
    return (
        f"R-hat {figures['r_hat']:.3f}, bulk ESS {figures['ess_bulk']:,.0f}, "
        f"tail ESS {figures['ess_tail']:,.0f}, {figures['divergences']} divergences."
    )


def cautions(view: View) -> list[str]:
    """The fit's notes, and what in the table was left out or stands apart."""
    summary = view.summary
    lines = list(summary["notes"])
    if unused := summary["table"]["unused"]:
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
    plateau = f"The plateau of diversity D: {_stated(view, 'plateau')}."
    if view.trusted and "plateau" not in view.having("unidentified"):
        plateau += f" D is now {number(summary['now']['diversity']['median'])}."
    outlook = Answer(
        "Outlook",
        "Where is diversity heading?",
        _HEADLINES[summary["outlook"]],
        f"{_reason(view, summary['outlook_reason'])} {plateau}".strip(),
        badge(summary["outlook"]).tone,
        "D is the tail mass of the training corpus as a share of fresh human text's.",
    )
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
        f"The {QUANTITIES[margin][0]}: {_stated(view, margin)}.".strip(),
        badge(summary["recovery"]).tone,
        "Recovery needs α(1 − s) above the threshold α*. The margin is their ratio.",
    )
    threshold = _quantity(view, "alpha_star", "Where is the threshold α*?")
    return [outlook, recovery, threshold._replace(label="Threshold", more=_conditional(view))]


def no_ratchet(view: View) -> Answer:
    question, reason = "Had it collapsed, could it recover?", view.quantities["alpha"]["reason"]
    return Answer("Recovery", question, "α and recovery do not apply.", reason, "unsure")


def _reason(view: View, reason: str) -> str:
    """An alarm has already said why an unsound fit decides nothing."""
    return reason if view.sound else ""


def _quantity(view: View, name: str, question: str) -> Answer:
    entry, symbol = view.quantities[name], QUANTITIES[name][0]
    known = entry["verdict"] in ("identified", "fixed")
    answer = f"{symbol} {'=' if known else 'is'} {_stated(view, name)}."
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
            details.append(f"{words}: {_symbols(names)}.")
    if together := view.summary["identified_combinations"]:
        details.append(f"Known though the parts are not: {listed(together).replace('only ', '')}.")
    credit: dict[str, list[str]] = {}
    for name in known:
        for column in view.quantities[name]["credit"]:
            credit.setdefault(column, []).append(name)
    if credit:
        thanks = (
            column if len(names) == len(known) else f"{column} (for {_symbols(names)})"
            for column, names in credit.items()
        )
        details.append(f"The credit goes to {listed(thanks)}.")
    answer = f"{_symbols(known)}." if known else "None of the model's quantities."
    tone = "plain" if known else "unsure"
    return Answer("Identified", "What do the data identify?", answer, " ".join(details), tone)


def _next(view: View) -> Answer | None:
    helped: dict[str, list[str]] = {}
    for name in view.having("weak", "unidentified"):
        entry = view.quantities[name]
        choices = listed((" with ".join(columns) for columns in entry["would_help"]), "or")
        if remedy := choices or ("more of the same" if entry["needs"] == "more data" else ""):
            helped.setdefault(remedy, []).append(name)
    if not helped:
        return None
    first, *rest = (
        f"Measure {remedy} to identify {_symbols(names)}." for remedy, names in helped.items()
    )
    return Answer("Next", "Which measurement would help?", first, " ".join(rest))


def shared_answers(conditions: list[View]) -> list[Answer]:
    """For several conditions: each answer once, with the conditions that it holds for."""
    holders: dict[Answer, list[str]] = {}
    for view in conditions:
        for answer in ([] if view.has_ratchet else [no_ratchet(view)]) + knowledge_answers(view):
            holders.setdefault(answer, []).append(view.name)
    labels = [answer.label for answer in holders]
    return [
        answer._replace(answer=f"In {listed(names)}: {answer.answer}")
        if len(names) < len(conditions)
        else answer
        for answer, names in sorted(holders.items(), key=lambda item: labels.index(item[0].label))
    ]


def overview(conditions: list[View]) -> tuple[list[str], list[list[Any]]]:
    """A table with a row of answers for each condition."""
    header = ["Condition", "Outlook", "Plateau of D", "Pruning"]
    rows = [
        [
            view.name,
            badge(view.summary["outlook"]),
            _stated(view, "plateau"),
            _stated(view, "pruning"),
        ]
        for view in conditions
    ]
    if any(view.has_ratchet for view in conditions):
        header += ["Recovery", "α*"]
        for row, view in zip(rows, conditions, strict=True):
            row += [badge(view.summary["recovery"]), _stated(view, "alpha_star")]
    return header, rows


def terminal_summary(result: xr.DataTree) -> str:
    """The answers of a fit in a few lines."""
    first, *others = conditions = views(result)
    lines = [_line(a.label, f"{a.answer.removeprefix('No: ')} {a.detail}") for a in alarms(first)]
    if others:
        header, rows = overview(conditions)
        cells = [[getattr(cell, "text", cell) for cell in row] for row in (header, *rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    answers = (
        shared_answers(conditions) if others else course_answers(first) + knowledge_answers(first)
    )
    lines += [_line(answer.label, f"{answer.answer} {answer.detail}") for answer in answers]
    lines += [_line("Note", caution) for caution in cautions(first)]
    if first.sound:
        passed = f"The model fits and the sampler converged: {convergence(first)}"
        lines.append(_line("Checks", f"{passed} Intervals are 90%."))
    return "\n".join(lines)


def _line(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        _TERMINAL_WIDTH,
        initial_indent=label.ljust(_LABEL_WIDTH),
        subsequent_indent=" " * _LABEL_WIDTH,
        break_on_hyphens=False,
    )
