"""A fit's answers in plain words, for the top of its page and for the terminal."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ...model.quantities import REPORTED, in_words
from ...tables.results.fit import Summary
from ..page import Badge, Tone, number
from . import rare_words
from .conditions import ConditionFit
from .phrases import badge, change, listed, stated, symbols

_HEADLINES = {
    "holds": "It holds above the collapse level.",
    "collapses": "It is heading for collapse.",
    "recovers": "Yes, it could recover.",
    "trapped": "No, it would be trapped.",
    "undecided": "Undecided.",
}


class Answer(NamedTuple):
    """`label` stands for the question in the terminal. `reply` and `more` are for the page."""

    label: str
    question: str
    answer: str
    detail: str = ""
    tone: Tone = "plain"
    more: str = ""
    reply: str = ""


def opening(conditions: list[ConditionFit]) -> list[Answer]:
    """What must be read before any answer, then how many rare words are lost, and any miss."""
    return [*_alarms(conditions[0].summary), *_rare_words(conditions), *_misses(conditions[0])]


def leading(conditions: list[ConditionFit]) -> list[Answer]:
    """The answers of a lone condition. Of several, each once, with those that it holds for."""
    knowledge = [_bound, _identified, _next] if conditions[0].summary.sound else []
    if len(conditions) == 1:
        fit = conditions[0]
        return (
            course_answers(fit)
            + _settings(fit)
            + [answer for ask in knowledge if (answer := ask(fit))]
        )
    holders: dict[Answer, list[str]] = {}
    for ask, fit in product([_no_ratchet, *knowledge], conditions):
        if answer := ask(fit):
            holders.setdefault(answer, []).append(fit.name)
    return [
        answer._replace(answer=f"[{', '.join(names)}] {answer.answer}")
        if len(names) < len(conditions)
        else answer
        for answer, names in holders.items()
    ]


def _alarms(summary: Summary) -> Iterator[Answer]:
    if summary.fit == "poor":
        faults = f"Nothing below is a finding: {'; '.join(summary.checks.faults)}."
        answer = "the model does not fit these data."
        yield Answer("POOR FIT", "Does the model fit?", answer, faults, "bad", reply="No: ")
    if summary.model.emulation and summary.diagnostics.converged and not summary.converged:
        answer = "fresh runs still stray from the emulator, so nothing below is a finding."
        detail = "Narrow the ranges, or free fewer settings."
        yield Answer(
            "UNCONVERGED", "Was the likelihood learned?", answer, detail, "bad", reply="No: "
        )
    elif not summary.converged:
        question = "Did the sampler converge?"
        answer = "the sampler did not converge, so nothing below is a finding."
        detail = f"{convergence(summary)} Try more --draws, or declare what you know with --set."
        yield Answer("UNCONVERGED", question, answer, detail, "bad", reply="No: ")
    if summary.loop != "seen":
        answer = "These data show no sign of the loop."
        detail = "Nothing in them needs model text. That does not prove that the loop is absent."
        yield Answer("NO LOOP", "Is the loop at work?", answer, detail, "unsure")


def _misses(fit: ConditionFit) -> Iterator[Answer]:
    """A simulated world knows when the fit is wrong."""
    shown = {*fit.having("identified", "weak")} & {*fit.truth}
    if not (names := [name for name in fit.summary.missed if name in shown]):
        return
    cases = [
        f"{symbols([name])} is {fit.truth[name]:.4g}, not "
        f"{fit.quantities[name].low:.4g} to {fit.quantities[name].high:.4g}"
        for name in names
    ]
    count = f"{len(names)} of {len(shown)}"
    answer = f"The interval misses the true value in {count} cases: {'; '.join(cases)}."
    detail = "One 90% interval in ten should, and related ones miss together."
    yield Answer("MISSED", "Do the intervals hold the truth?", answer, detail, "bad")


def _settings(fit: ConditionFit) -> list[Answer]:
    found = (_quantity(fit, key, key, f"What is {key}?") for key in fit.free)
    return [one._replace(label="Setting") for one in found]


def convergence(summary: Summary) -> str:
    figures = summary.diagnostics
    divergences = f", {figures.divergences} divergences" if figures.sampler == "NUTS" else ""
    return (
        f"R-hat {figures.r_hat:.3f}, bulk ESS {figures.ess_bulk:,.0f}, "
        f"tail ESS {figures.ess_tail:,.0f}{divergences}."
    )


def cautions(summary: Summary) -> Iterator[str]:
    """The fit's notes, and what in the table was left out or stands apart."""
    yield from summary.notes
    if unused := summary.table.unused:
        yield f"Columns not used: {', '.join(unused)}. To use one: --column NAME=HEADER."
    if cells := dict.fromkeys(
        f"{cell.column} at generation {cell.generation}{cell.condition and ' of '}{cell.condition}"
        for cell in summary.checks.outliers
    ):
        yield f"Far from the model, so worth checking: {listed(cells)}."


def course_answers(fit: ConditionFit) -> list[Answer]:
    """Where diversity is heading and whether it could recover, or what stands in for that."""
    answers, outlook = fit.answers, _outlook(fit)
    threshold = _quantity(fit, "alpha_star", "α*", "Where is the threshold α*?")
    threshold = threshold._replace(label="Threshold", more=_conditional(fit))
    if fit.of_words:
        return [outlook, _arrivals(fit), threshold]
    if no_ratchet := _no_ratchet(fit):
        pruning = _quantity(fit, "pruning", "Pruning", "How much of the tail does training lose?")
        more = "Pruning is the share of tail mass lost a generation, on average."
        return [outlook, threshold if fit.free else pruning._replace(more=more), no_ratchet]
    margin = "effective_margin" if "effective_margin" in fit.quantities else "margin"
    size = f"The {REPORTED[margin].symbol} is {stated(fit, margin)}."
    size *= margin not in fit.having("not_applicable")
    recovery = Answer(
        "Recovery",
        "Had it collapsed, could it recover?",
        _HEADLINES[answers.recovery],
        f"{_reason(fit, answers.recovery_reason)} {size}".strip(),
        badge(answers.recovery).tone,
        "The margin is α(1 − s) over the threshold α*. It alone decides recovery only where "
        "mediation can reach 1.",
    )
    return [outlook, recovery, threshold]


def _arrivals(fit: ConditionFit) -> Answer:
    answer = f"The share of words from outside the last corpus is {stated(fit, 'outside_share')}."
    if fit.answers.mechanisms["leak"].log_bayes_factor is not None:
        answer = answer.replace("(declared)", "(the data show no leak)")
    fresh = fit.quantities["fresh_share"]
    reason = _reason(fit, fresh.reason) * (fresh.verdict not in ("identified", "fixed"))
    detail = f"The fresh share f is {stated(fit, 'fresh_share')}. {reason}".strip()
    more = "Words arrive in fresh human text, or leak from a pretrained model."
    return Answer("Arrivals", "How many words arrive?", answer, detail, more=more)


def _outlook(fit: ConditionFit) -> Answer:
    answers, details, plateau = fit.answers, [], stated(fit, "plateau")
    answer, tone = _HEADLINES[answers.outlook], badge(answers.outlook).tone
    if fit.trusted and "plateau" not in fit.having("unidentified"):
        now = number(answers.now["diversity"].median)
        details.append(f"Fitted diversity D is now {now}, and its plateau is {plateau}.")
    else:
        details.append(f"The plateau of diversity D is {plateau}.")
    details.append(_reason(fit, answers.outlook_reason))
    # Holding is keeping more than the collapse level, which may still be little.
    if answers.outlook == "holds" and (kept := rare_words.kept_so_far(fit)) and kept.median < 0.5:
        answer = "It holds above the collapse level, but most of its rare types are gone."
        tone = "unsure"
    if column := fit.headline_column:
        details.append(f"Measured {column} went from {change(fit, column)}.")
    more = "D is the tail mass of the training corpus as a share of fresh human text's."
    question = "Where is diversity heading?"
    return Answer("Outlook", question, answer, " ".join(filter(None, details)), tone, more)


def _rare_words(conditions: list[ConditionFit]) -> Iterator[Answer]:
    """The share lost so far, and where that ends: of the worst hit, if there are several."""
    if known := [(fit, kept) for fit in conditions if (kept := rare_words.kept_so_far(fit))]:
        fit, kept = min(known, key=lambda pair: pair[1].median)
        subject = f"The worst hit, {fit.name}," if len(conditions) > 1 else "It"
        yield Answer(
            "Rare words",
            "How many rare words are lost?",
            f"{subject} {rare_words.sentence(fit, kept)}",
            rare_words.measured(fit),
            badge(fit.answers.outlook).tone,
            "Rare words are the distinct words of the tail, and a new one makes up for one lost.",
        )
    elif len(conditions) == 1 and (facts := rare_words.measured(conditions[0])):
        yield Answer("Rare words", "How many rare words are lost?", facts, tone="unsure")


def _no_ratchet(fit: ConditionFit) -> Answer | None:
    question, reason = "Had it collapsed, could it recover?", fit.quantities["alpha"].reason
    answer = Answer("Recovery", question, "α and recovery do not apply.", reason, "unsure")
    own_rule = fit.free and fit.answers.recovery != "not_applicable"
    return None if fit.has_ratchet or own_rule else answer


def _reason(fit: ConditionFit, reason: str) -> str:
    """An alarm has already said why an unsound fit decides nothing."""
    return reason if fit.summary.sound else ""


def _quantity(fit: ConditionFit, name: str, subject: str, question: str) -> Answer:
    entry = fit.quantities[name]
    known = entry.verdict in ("identified", "fixed")
    answer = f"{subject} {'is ' * (entry.verdict != 'not_applicable')}{stated(fit, name)}."
    reason = _reason(fit, entry.reason)
    return Answer(subject, question, answer, reason, "plain" if known else "unsure")


def _conditional(fit: ConditionFit) -> str:
    assumed = [f"{name} = {size:,.0f}" for name, size in fit.summary.conditional_on.items()]
    return (
        f"α* = p/(w_H·g₀) at generation {fit.answers.last_generation}, the last observed. "
        f"It is conditional on the model{', on ' if assumed else ''}{', '.join(assumed)} and on "
        "whatever was declared."
    )


def _bound(fit: ConditionFit) -> Answer | None:
    if not (bound := fit.quantities["alpha"].bound) or not fit.trusted:
        return None
    detail = (
        f"If a ratchet holds mediation at its minimum, α is at least "
        f"{number(bound.at_least_if_at_minimum)}. If at its maximum, α is at most "
        f"{number(bound.at_most_if_at_maximum)}."
    )
    answer = "Mediation did not move, so the data only bound α."
    return Answer("Bound on α", "What can be said of α?", answer, detail, "unsure")


def _identified(fit: ConditionFit) -> Answer:
    known, details = fit.having("identified"), []
    if names := fit.having("weak"):
        details.append(f"Only weakly: {symbols(names)}.")
    if names := fit.having("unidentified"):
        details.append(f"Not identified: {symbols(names)}.")
    if together := [in_words(name) for name in fit.answers.identified_combinations]:
        details.append(f"Known though the parts are not: {listed(together)}.")
    credit: dict[str, list[str]] = {}
    for name in known:
        for column in fit.quantities[name].credit:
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


def _next(fit: ConditionFit) -> Answer | None:
    helped: dict[str, list[str]] = {}
    for name in fit.having("weak", "unidentified"):
        entry = fit.quantities[name]
        choices = listed((" with ".join(columns) for columns in entry.would_help), "or")
        if remedy := choices or (entry.needs == "more data" and "more periods or replicates"):
            helped.setdefault(remedy, []).append(name)
    if not helped:
        return None
    first, *rest = (f"Measure {how} to identify {symbols(names)}." for how, names in helped.items())
    return Answer("Next", "Which measurement would help?", first, " ".join(rest))


def overview(conditions: list[ConditionFit]) -> tuple[list[str], list[list[str | Badge]]]:
    """A table with a row of answers for each condition."""
    column, rows = conditions[0].headline_column, []
    for fit in conditions:
        row: dict[str, str | Badge] = {"Condition": fit.name}
        if column:
            row[f"Measured {column}"] = change(fit, column)
        row["Rare words lost"], row["Lost in the end"] = rare_words.cells(fit)
        row["Outlook"] = badge(fit.answers.outlook)
        second = "outside_share" if fit.of_words else "pruning"
        row["Plateau of D"] = stated(fit, "plateau")
        row[REPORTED[second].symbol.capitalize()] = stated(fit, second)
        if any(other.has_ratchet for other in conditions):
            row |= {"Recovery": badge(fit.answers.recovery), "α*": stated(fit, "alpha_star")}
        rows.append(row)
    return list(rows[0]), [list(row.values()) for row in rows]
