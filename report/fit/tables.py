"""The tables of a fit's report. Each function adds one to a page."""

from typing import Any

import numpy as np
from arviz_stats.base.array import array_stats

from ...model.mechanisms import JUDGED
from ...model.quantities import described
from ...tables.results.base import Interval
from ...tables.results.fit import Checks
from ..page import Page, interval, number
from .conditions import ConditionFit
from .figures import fitted_quantities
from .phrases import badge, change, estimate, listed


def add_quantities(page: Page, fit: ConditionFit) -> None:
    rows, reasons = [], {}
    for name, entry in fit.quantities.items():
        symbol, meaning, *_ = described(name)
        if name in fit.free:
            symbol, meaning = name, "free, from {:g} to {:g}".format(*fit.free[name])
        rows.append([f"{symbol}: {meaning}", badge(entry.verdict), estimate(entry)])
        reasons.setdefault(entry.reason, []).append(symbol)
    page.table(
        *_with_truth(fit, ["Quantity", "Verdict", "Estimate"], rows, [*fit.quantities], at=3),
        f"Medians with 90% intervals, at generation {fit.answers.last_generation}. An "
        "unidentified quantity has no estimate: its posterior reflects the prior, not the data.",
    )
    page.bullets(f"{listed(symbols)}: {reason}" for reason, symbols in reasons.items())


def add_mechanisms(page: Page, fit: ConditionFit) -> None:
    mechanisms, rows = fit.answers.mechanisms, []
    for name, entry in mechanisms.items():
        factor = entry.log_bayes_factor
        unknown = entry.measure in fit.having("unidentified", "not_applicable")
        size = "–" if unknown or not fit.trusted else _size(entry, entry.status != "undecided")
        evidence = factor if factor is None or not fit.summary.sound else round(factor, 1)
        label, others = JUDGED[name].label, listed(entry.confounded_with[:3]) or None
        rows.append([label, badge(entry.status), entry.measure, size, evidence, others])
    header = ["Mechanism", "Status", "Measured by", "Size", "Evidence", "Confounded with"]
    page.table(
        *_with_truth(fit, header, rows, [entry.measure for entry in mechanisms.values()], at=4),
        "Evidence is the log Bayes factor against the same model without the mechanism; above 0 "
        "favours it. There is none for what was declared or measured directly.",
    )


def add_mappings(page: Page, fit: ConditionFit) -> None:
    if not fit.answers.mappings:
        return
    rows = []
    for claim, entry in fit.answers.mappings.items():
        effect = "–" if entry.result == "untested" else _size(entry, entry.result != "undecided")
        rows.append([claim, badge(entry.result), effect])
    page.table(
        ["The paper's claim", "Result", "Effect"],
        rows,
        "The effect is the fall in log w_H over the series, or the rise in log pruning against a "
        "run without the component. A claim is untested if its component was not seen to act.",
    )


def add_changes(page: Page, conditions: list[ConditionFit]) -> None:
    def cell(fit: ConditionFit, column: str) -> str:
        direction = (ends := fit.answers.changes.get(column)) and ends.direction
        return change(fit, column) + (f" ({direction})" if direction else "")

    page.table(
        ["Column", *(fit.name or "First to last" for fit in conditions)],
        [[name, *(cell(fit, name) for fit in conditions)] for name in conditions[0].moving_columns],
        "Each column's first and last value. 'Rose' and 'fell' mark a change of over 2 standard "
        "errors.",
    )


def add_predictive_checks(page: Page, checks: Checks, *, ahead: bool) -> None:
    """The errors are one step ahead, or else many steps `ahead`."""
    origin = "the first text" if ahead else "earlier ones"
    rows = [
        [column, badge("fails" if checks.failed(column) else "passes"), test.size_p, test.runs_p]
        for column, test in checks.columns.items()
    ]
    page.table(
        ["Column", "Check", "p for the size of errors", "p for runs of errors"],
        rows,
        f"Posterior predictive checks on the errors in predicting each value from {origin}. "
        "A tiny p means that the model could not have produced the column.",
    )


def add_sampling(page: Page, conditions: list[ConditionFit]) -> None:
    rows = []
    for name in fitted_quantities(conditions):
        draws = np.stack([fit.values("posterior", name) for fit in conditions])
        if len(draws := draws[np.ptp(draws, axis=(1, 2)) > 0]):
            with np.errstate(all="ignore"):
                r_hat = np.max(array_stats.rhat(draws))
                bulk = np.min(array_stats.ess(draws, method="bulk"))
            rows.append([described(name).symbol, f"{r_hat:.3f}", float(bulk)])
    if rows:
        symbols, r_hats, sizes = zip(*rows, strict=True)
        page.table(["", *symbols], [["R-hat", *r_hats], ["Bulk ESS", *sizes]])


def _size(entry: Interval, decided: bool) -> str:
    median, low, high = entry.median, entry.low, entry.high
    if not low < high:
        return number(median)
    return interval(median, low, high) if decided else f"could be {number(low)} to {number(high)}"


def _with_truth(
    fit: ConditionFit, header: list[str], rows: list[list[Any]], names: list[str], *, at: int
) -> tuple[list[str], list[list[Any]]]:
    if fit.truth:
        header.insert(at, "Truth")
        for row, name in zip(rows, names, strict=True):
            row.insert(at, fit.truth.get(name))
    return header, rows
