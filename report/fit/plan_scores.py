"""A plan's scores, `summary["plan"]`, in the report of a fit."""

from ...tables.results.design import PlanScores
from ..page import Page
from .phrases import badge


def plan_lines(scores: PlanScores) -> list[tuple[str, str]]:
    """A label and a text for each line of the terminal."""
    hypotheses = scores.hypotheses.items()
    results = [(name, f"{one.result.capitalize()}. {one.reason}") for name, one in hypotheses]
    deviations = [("Deviation", line) for line in scores.deviations]
    return [("Plan", f"{_standing(scores)} SHA-256 {scores.digest}"), *results, *deviations]


def add_plan_scores(page: Page, scores: PlanScores) -> None:
    page.heading("The preregistered hypotheses").answer(
        "Was the plan followed?",
        _standing(scores),
        f"Compare its SHA-256 with the registered one: {scores.digest}",
        tone="bad" if not scores.intact else "unsure" if scores.deviations else "good",
    )
    page.table(
        ["", "Hypothesis", "Result", "Why"],
        [
            [name, entry.claim, badge(entry.result), entry.reason]
            for name, entry in scores.hypotheses.items()
        ],
        "The rules read the table itself, so they do not depend on the fit. Intervals are 90%.",
    )
    if scores.deviations:
        page.heading("Deviations from the plan", level=3).bullets(scores.deviations)


def _standing(scores: PlanScores) -> str:
    if not scores.intact:
        return "The plan was edited, so these results are not preregistered."
    if count := len(scores.deviations):
        return f"The plan is as frozen, with {count} deviation{'s' * (count > 1)} from it."
    return "The plan is as frozen, and was followed."
