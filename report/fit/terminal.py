"""A fit's answers, laid out for the terminal."""

import textwrap

import xarray as xr

from ...tables.writing.plans import PlanScores
from . import answers
from .plan_scores import plan_lines
from .view import views

_TERMINAL_WIDTH, _LABEL_WIDTH = 100, 12


def terminal_summary(result: xr.DataTree) -> str:
    """The answers of a fit in a few lines."""
    first, *others = conditions = views(result)
    top = answers.alarms(first) + answers.opening(conditions)
    lines = [_line(a.label, f"{a.answer.removeprefix('No: ')} {a.detail}") for a in top]
    if others:
        header, rows = answers.overview(conditions)
        cells = [[getattr(cell, "text", cell) for cell in row] for row in (header, *rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines += ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells]
    found = (
        answers.shared_answers(conditions)
        if others
        else answers.course_answers(first) + answers.knowledge_answers(first)
    )
    lines += [_line(answer.label, f"{answer.answer} {answer.detail}") for answer in found]
    lines += [_line("Note", caution) for caution in answers.cautions(first)]
    if first.sound:
        passed = f"The model fits and the sampler converged: {answers.convergence(first)}"
        lines.append(_line("Checks", f"{passed} Intervals are 90%."))
    if scores := first.summary.get("plan"):
        lines += [_line(*pair) for pair in plan_lines(PlanScores(**scores))]
    return "\n".join(lines)


def _line(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        _TERMINAL_WIDTH,
        initial_indent=label.ljust(_LABEL_WIDTH),
        subsequent_indent=" " * _LABEL_WIDTH,
        break_on_hyphens=False,
    )
