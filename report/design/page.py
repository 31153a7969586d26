"""The report of a design."""

from collections.abc import Callable
from pathlib import Path
from textwrap import fill, indent
from typing import Any

import numpy as np
import xarray as xr

from ...tables.results.design import CHEAPEST, EVERY, ONLY_A, PRESENT, Design, WordPlan
from ...tables.writing.destination import Destination
from ..findings import publish
from ..fit.answers import Answer
from ..fit.phrases import badge, listed
from ..page import Badge, Page, number
from ..style import canvas, styled
from .figures import (
    mechanism_labels,
    plot_generations,
    plot_identifiability,
    plot_narrowing,
    symbol,
)
from .plan_page import add_power, error_in_words, when

_OF_MECHANISMS = (
    "● identified: a fit would show the mechanism at its size in this world, or show that it "
    "is absent. ○ weak. Blank: unidentified. –: declared. A fit finds no mechanism without a "
    "measure of the text that shows the loop."
)
_OF_FREE = (
    "● identified: a fit would narrow the setting to a third of its prior's width, or less. "
    "○ weak. Blank: unidentified."
)


def design_answers(result: xr.Dataset) -> list[Answer]:
    """The questions that a design answers, in plain words."""
    made = Design.from_attrs(result.attrs)
    found = [_cheapest(result, made), *(_best_additions(result, x) for x in _wanted(result, made))]
    if made.word_counts:
        found.append(_of_words(made.word_counts, made))
    for label in (PRESENT, ONLY_A):
        if label in result["set"]:
            found.append(_reach(result.sel(set=label), label, made))
    if made.free:  # whether the user's mechanism shows at all comes first
        found.sort(key=lambda answer: answer.label != "As planned")
    return found


def _wanted(result: xr.Dataset, made: Design) -> list[str]:
    """The target, and what the present plan leaves open."""
    others = ["split"]
    if made.free:
        verdicts = result["candidate_verdict"].sel(view="without")
        now = result["verdict"].sel(set=PRESENT) if PRESENT in result["set"] else verdicts
        others = [key for key in made.free if (now.sel(quantity=key) != "identified").any()]
    return [*dict.fromkeys((made.target, *others))]


def design_lines(result: xr.Dataset, out: Path) -> list[str]:
    """The same for the terminal, with the plan's power and where the files are."""
    made = Design.from_attrs(result.attrs)
    lines = [f"Note: {note}" for note in made.notes]
    for one in design_answers(result):
        lines += [fill(one.question, 100), indent(fill(f"{one.answer} {one.detail}", 98), "  ")]
    lines.append(f"Report: {out / 'report.html'}")
    if plan := made.plan:
        rates = (
            f"{name} {entry.power.estimate:.0%}" if entry.power else f"{name} untested"
            for name, entry in plan.hypotheses.items()
        )
        lines += [f"Plan: {out / 'plan.html'}, with power {', '.join(rates)}"]
        lines += [f"SHA-256 of the plan: {plan.digest}"]
    return lines


def write_design(
    result: xr.Dataset, destination: Destination, more: Callable[[Path], None]
) -> None:
    """Write report.html, summary.json and design.csv, and `more` beside them."""
    rows = result[["candidate_ratio", "candidate_verdict"]].to_dataframe().reset_index()
    rows.columns = [name.removeprefix("candidate_") for name in rows.columns]
    publish(destination, result, design_page(result), _summary(result), rows, more)


@styled
def design_page(result: xr.Dataset) -> Page:
    made = Design.from_attrs(result.attrs)
    target, source = made.target, made.source or "This world"
    seen = "" if made.seen_until is None else ", added to the table that was fitted"
    told = ", ".join(f"{name} = {value}" for name, value in made.known.items())
    page = Page(
        "Which measurements would identify what?",
        f"{source}, measured at {when(made.generations)}{seen}."
        + (f" The fit is told {told}." if told else ""),
    )
    for note in made.notes:
        page.answer("Note", note, tone="bad")
    for one in design_answers(result):
        page.answer(one.question, one.answer, one.detail, tone=one.tone)

    page.heading("Which mechanisms each measurement identifies")
    height = 0.36 * result.sizes["mechanism"] + 1.3
    widths = [result.sizes["candidate"], result.sizes["set"]]
    figure, grid = canvas(2, 2, size=(9, 2 * height), width_ratios=widths, sharey=True)
    for view, ax in zip(("alone", "sets", "with"), grid, strict=False):
        plot_identifiability(result, view, ax)
    grid[-1].remove()
    page.figure(
        figure,
        _OF_FREE if made.free else _OF_MECHANISMS,
    )

    page.heading("What each candidate adds")
    shown: list[str] = list(
        dict.fromkeys(
            (target, *(_wanted(result, made) if made.free else ()), "alpha_star", "split")
        )
    )[:3]
    shown = [name for name in shown if name in result["quantity"]]
    size = (9, 1.3 + 0.26 * result.sizes["candidate"])
    figure, grid = canvas(1, len(shown), size=size, sharey=True)
    for quantity, ax in zip(shown, grid, strict=True):
        plot_narrowing(result, quantity, ax)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper left", ncols=2)
    page.figure(figure, "The present plan without and with each candidate. Further left is better.")
    page.table(
        ["Candidate", "Error", "Cost", *(f"{symbol(q)} narrows" for q in shown), "Aim met from"],
        [_candidate_row(result.sel(candidate=name), shown) for name in result["candidate"].values],
        "Narrowing is the share of the interval's log width that the candidate takes away. The "
        "last column is the generation at which the present plan with it first meets the aim.",
    )

    page.heading("Sets compared")
    sets = [result.sel(set=label) for label in result["set"].values]
    page.table(
        ["Set", "Columns", "Cost", "Aim met from"],
        [
            [one["set"].item(), _columns(one), one["cost"].item(), _from(one["generations_needed"])]
            for one in sets
        ],
    )
    page.table(
        ["", *result["set"].values],
        [
            [symbol(q), *(_cell(one.sel(quantity=q)) for one in sets)]
            for q in result["quantity"].values
        ],
        "The verdict that a fit is expected to give, and the upper end of its 90% interval over "
        "the lower. An interval can be narrow from the prior and its bounds alone: that is not "
        "identification.",
    )
    figure, (ax,) = canvas(size=(9, 3.8))
    plot_generations(result, ax)
    figure.legend(loc="outside right upper")
    page.figure(
        figure,
        "A diamond marks the first end point that meets the aim, which also needs the data to "
        "identify the quantity. It is the value at the last generation, so an interval can widen "
        "as the series grows.",
    )
    if made.word_counts and made.word_counts.options and not made.word_counts.wanting:
        _add_words(page, made.word_counts, target)
    if made.plan:
        page.heading("The preregistration").paragraph(
            "plan.html has the hypotheses, rules, measurements and priors. It plans "
            f"{listed(made.plan.measurements)}."
        )
        add_power(page, made.plan)
    return page


def _cheapest(result: xr.Dataset, made: Design) -> Answer:
    subject = symbol(made.target)
    question = f"Which is the cheapest set that fixes {subject} to a factor of {made.precision:g}?"
    if CHEAPEST in result["set"]:
        one = result.sel(set=CHEAPEST, quantity=made.target)
        if not one["member"].any():
            return Answer("Cheapest", question, "None: the fitted table is enough.", tone="good")
        detail = (
            f"It costs {number(one['cost'].item())}, meets the aim from "
            f"{_from(one['generations_needed'])}, and ends with {subject} to a factor of "
            f"{one['ratio'].item():.2f}."
        )
        return Answer("Cheapest", question, f"{_columns(one)}.", detail, "good")
    one = result.sel(set=EVERY, quantity=made.target)
    verdict = one["verdict"].item()
    if verdict in ("fixed", "not_applicable"):
        reason = "is declared" if verdict == "fixed" else "does not apply"
        answer = f"None is needed: {subject} {reason}."
        return Answer("Cheapest", question, answer, "Choose another --target.", "unsure")
    detail = f"With all of them, {subject} is {_cell(one).text}. "
    if np.isfinite(one["generations_needed"]):
        detail += f"They do meet the aim if the series ends at {_from(one['generations_needed'])}."
    else:
        detail += "Try other candidates, smaller errors, more generations or more series."
    answer = f"No set of these candidates fixes {subject} to a factor of {made.precision:g}."
    return Answer("Cheapest", question, answer, detail, "bad")


def _of_words(plan: WordPlan, made: Design) -> Answer:
    subject = symbol(made.target)
    question = f"How large a lineage would word_counts need to fix {subject} as well?"
    told = f"The fit is told {listed(plan.told)}." if plan.told else ""
    if least := plan.least:
        answer = (
            f"{least.seeds} seed{'s' * (least.seeds > 1)} of generations 0 to {least.generations}, "
            f"with {least.words:,} words in each corpus."
        )
        detail = (
            f"That gives {subject}, for corpora of that size, to a factor of {least.ratio:.2f}."
        )
        return Answer("Words", question, answer, f"{detail} {told}", "good")
    answer = f"A fit of words does not give {subject} in this world."
    if plan.wanting:
        answer = f"None would do until {listed(plan.wanting)} can be declared too."
    elif plan.options:
        answer = "Larger than any that was tried."
    return Answer("Words", question, answer, told, "unsure")


def _add_words(page: Page, plan: WordPlan, target: str) -> None:
    rows: dict[tuple[int, int], list[str]] = {}
    for each in plan.options:
        rows.setdefault((each.words, each.seeds), []).append(f"×{each.ratio:.2f}")
    lengths = sorted({each.generations for each in plan.options})
    page.heading("Word counts").table(
        ["Words a corpus", "Seeds", *(f"Generations 0 to {last}" for last in lengths)],
        [[f"{words:,}", seeds, *ratios] for (words, seeds), ratios in rows.items()],
        f"The upper end of the 90% interval for {symbol(target)} over the lower, from a fit of "
        "the words of a lineage of that size. It takes the place of the columns above.",
    )


def _best_additions(result: xr.Dataset, quantity: str) -> Answer:
    one, subject = result.sel(quantity=quantity), symbol(quantity)
    question, label = f"Which one addition narrows {subject} most?", f"For {subject}"
    present = one["member"].sel(set=PRESENT) if PRESENT in one["set"] else False
    gains: Any = one["narrowing"].where(np.logical_not(present)).to_series().dropna().nlargest(3)
    gains = gains.loc[gains > 0.1]
    if gains.empty:
        return Answer(label, question, "No single addition helps much.", tone="unsure")
    best = one.sel(candidate=(first := gains.index[0]))
    before, after = (best["candidate_ratio"].sel(view=view).item() for view in ("without", "with"))
    verdict = best["candidate_verdict"].sel(view="with").item()
    answer = f"Add {first}: from a factor of {number(before)} to {number(after)} ({verdict})."
    others = listed(f"{name} ({gain:.0%} narrower)" for name, gain in gains.iloc[1:].items())
    return Answer(label, question, answer, f"Next best: {others}." if others else "")


def _reach(one: xr.Dataset, label: str, made: Design) -> Answer:
    verdicts = one["verdict"].to_series().rename(symbol).to_dict()
    if not made.free:
        verdicts |= one["mechanism_verdict"].to_series().rename(mechanism_labels(one)).to_dict()

    def having(verdict: str) -> str:
        return listed(name for name, found in verdicts.items() if found == verdict)

    answer = f"It identifies {having('identified') or 'nothing'}."
    parts = (("Weakly", having("weak")), ("Not at all", having("unidentified")))
    detail = " ".join(f"{words}: {names}." for words, names in parts if names)
    subject = "the present plan" if label == PRESENT else label
    if made.seen_until is not None and label != PRESENT:
        subject = "adding Track A alone"
    question = f"What can {subject} ({_columns(one)}) tell?"
    return Answer("As planned" if label == PRESENT else "Track A", question, answer, detail)


def _columns(one: xr.Dataset) -> str:
    return listed(one["candidate"].values[one["member"].values]) or "no new column"


def _from(generation: xr.DataArray) -> str:
    return f"generation {generation.item():.0f}" if np.isfinite(generation) else "not met"


def _cell(one: xr.Dataset) -> Badge:
    shown, ratio = badge(one["verdict"].item()), one["ratio"].item()
    return Badge(f"{shown.text}, ×{number(ratio)}", shown.tone) if ratio > 1 else shown


def _candidate_row(one: xr.Dataset, quantities: list[str]) -> list[Any]:
    gains = one["narrowing"].sel(quantity=quantities).values
    return [
        one["candidate"].item(),
        error_in_words(one["candidate_error"].item(), one["relative_error"].item()),
        one["candidate_cost"].item(),
        *(f"{gain:.0%}" if np.isfinite(gain) else None for gain in gains),
        _from(one["candidate_generations_needed"]),
    ]


def _summary(result: xr.Dataset) -> dict[str, object]:
    def described(one: xr.Dataset, prefix: str = "") -> dict[str, object]:
        pairs = zip(one[f"{prefix}ratio"].values, one[f"{prefix}verdict"].values, strict=True)
        entries = [{"ratio": ratio, "verdict": verdict} for ratio, verdict in pairs]
        return {
            "quantities": dict(zip(one["quantity"].values.tolist(), entries, strict=True)),
            "mechanisms": one[f"{prefix}mechanism_verdict"].to_series().to_dict(),
        }

    sets, candidates = {}, {}
    for label in result["set"].values.tolist():
        one = result.sel(set=label)
        sets[label] = {
            "columns": one["candidate"].values[one["member"].values].tolist(),
            "cost": one["cost"],
            "generations_needed": one["generations_needed"],
            **described(one),
        }
    for name in result["candidate"].values.tolist():
        one = result.sel(candidate=name)
        candidates[name] = {
            "cost": one["candidate_cost"],
            "error": one["candidate_error"],
            "relative": one["relative_error"],
            "narrowing": one["narrowing"].to_series().to_dict(),
            "generations_needed": one["candidate_generations_needed"],
            **{v: described(one.sel(view=v), "candidate_") for v in one["view"].values.tolist()},
        }
    words = Design.from_attrs(result.attrs).word_counts
    return {
        "cheapest": sets.get(CHEAPEST),
        "sets": sets,
        "candidates": candidates,
        "word_counts": words and words.model_dump(),
    }
