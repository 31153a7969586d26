"""A fit's answers, laid out for the terminal."""

import textwrap

import xarray as xr

from . import answers
from .conditions import by_condition
from .free import emulator_check
from .plan_scores import plan_lines

_TERMINAL_WIDTH, _LABEL_WIDTH = 100, 12


def terminal_summary(result: xr.DataTree) -> str:
    """The answers of a fit in a few lines."""
    first, *others = conditions = by_condition(result)
    lines = list(map(_answer, answers.opening(conditions)))
    if others:
        header, rows = answers.overview(conditions)
        cells = [[str(getattr(cell, "text", cell)) for cell in row] for row in (header, *rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines += ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells]
    lines += map(_answer, answers.leading(conditions))
    lines += [_line("Note", caution) for caution in answers.cautions(first.summary)]
    if first.summary.sound:
        passed = f"The model fits and the sampler converged: {answers.convergence(first.summary)}"
        if emulation := first.summary.model.emulation:
            passed += f" {emulator_check(emulation)}"
        lines.append(_line("Checks", f"{passed} Intervals are 90%."))
    if scores := first.summary.plan:
        lines += [_line(*pair) for pair in plan_lines(scores)]
    return "\n".join(lines)


def _answer(one: answers.Answer) -> str:
    return _line(one.label, f"{one.answer} {one.detail}")


def _line(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        _TERMINAL_WIDTH,
        initial_indent=label.ljust(_LABEL_WIDTH),
        subsequent_indent=" " * _LABEL_WIDTH,
        break_on_hyphens=False,
    )
