"""The tables of a fit's report. Each function adds one to a page."""

from typing import Any

import numpy as np
from arviz_stats.base.array import array_stats

from ...model.quantities import QUANTITIES
from ..page import Page, interval, number
from .figures import fitted_quantities
from .phrases import badge, change, estimate, listed
from .view import View

_MECHANISMS = {
    "opacity": "I. Opacity",
    "ratchet": "II. The ratchet",
    "keyed_tilt": "III. The keyed tilt",
    "drift": "Background drift",
    "leak": "Leak from a pretrained model",
}


def add_quantities(page: Page, view: View) -> None:
    rows, reasons = [], {}
    for name, entry in view.quantities.items():
        rows.append([": ".join(QUANTITIES[name]), badge(entry["verdict"]), estimate(entry)])
        reasons.setdefault(entry["reason"], []).append(QUANTITIES[name][0])
    page.table(
        *_with_truth(view, ["Quantity", "Verdict", "Estimate"], rows, [*view.quantities], at=3),
        f"Medians with 90% intervals, at generation {view.summary['last_generation']}. An "
        "unidentified quantity has no estimate: its posterior reflects the prior, not the data.",
    )
    page.bullets(f"{listed(symbols)}: {reason}" for reason, symbols in reasons.items())


def add_mechanisms(page: Page, view: View) -> None:
    mechanisms, rows = view.summary["mechanisms"], []
    for name, entry in mechanisms.items():
        factor = entry["log_bayes_factor"]
        unknown = entry["measure"] in view.having("unidentified", "not_applicable")
        size = "–" if unknown or not view.trusted else _size(entry, entry["status"] != "undecided")
        rows.append(
            [
                _MECHANISMS.get(name, name.capitalize()),
                badge(entry["status"]),
                entry["measure"],
                size,
                factor if factor is None or not view.sound else round(factor, 1),
                listed(entry["confounded_with"][:3]) or None,
            ]
        )
    header = ["Mechanism", "Status", "Measured by", "Size", "Evidence", "Confounded with"]
    page.table(
        *_with_truth(view, header, rows, [entry["measure"] for entry in mechanisms.values()], at=4),
        "Evidence is the log Bayes factor against the same model without the mechanism; above 0 "
        "favours it. There is none for what was declared or measured directly.",
    )


def add_mappings(page: Page, view: View) -> None:
    rows = [
        [
            claim,
            badge(entry["result"]),
            "–" if entry["result"] == "untested" else _size(entry, entry["result"] != "undecided"),
        ]
        for claim, entry in view.summary["mappings"].items()
    ]
    page.table(
        ["The paper's claim", "Result", "Effect"],
        rows,
        "The effect is the fall in log w_H over the series, or the rise in log pruning against a "
        "run without the component. A claim is untested if its component was not seen to act.",
    )


def add_changes(page: Page, conditions: list[View]) -> None:
    def cell(view: View, column: str) -> str:
        direction = view.summary["changes"].get(column, {}).get("direction")
        return change(view, column) + (f" ({direction})" if direction else "")

    page.table(
        ["Column", *(view.name or "First to last" for view in conditions)],
        [
            [name, *(cell(view, name) for view in conditions)]
            for name in conditions[0].moving_columns
        ],
        "Each column's first and last value. 'Rose' and 'fell' mark a change of over 2 standard "
        "errors.",
    )


def add_predictive_checks(page: Page, view: View) -> None:
    checks = view.summary["checks"]
    rows = []
    for column, test in checks["columns"].items():
        failed = any(fault.startswith(f"{column} ") for fault in checks["faults"])
        rows.append(
            [column, badge("fails" if failed else "passes"), test["size_p"], test["runs_p"]]
        )
    page.table(
        ["Column", "Check", "p for the size of errors", "p for runs of errors"],
        rows,
        "Posterior predictive checks on the errors in predicting each value from earlier ones. "
        "A tiny p means that the model could not have produced the column.",
    )


def add_sampling(page: Page, conditions: list[View]) -> None:
    rows = []
    for name in fitted_quantities(conditions):
        draws = np.stack([view.values("posterior", name) for view in conditions])
        if len(draws := draws[np.ptp(draws, axis=(1, 2)) > 0]):
            with np.errstate(all="ignore"):
                r_hat = np.max(array_stats.rhat(draws))
                bulk = np.min(array_stats.ess(draws, method="bulk"))
            rows.append([QUANTITIES[name][0], f"{r_hat:.3f}", float(bulk)])
    if rows:
        symbols, r_hats, sizes = zip(*rows, strict=True)
        page.table(["", *symbols], [["R-hat", *r_hats], ["Bulk ESS", *sizes]])


def _size(entry: dict[str, Any], decided: bool) -> str:
    median, low, high = entry["median"], entry["low"], entry["high"]
    if low == high:
        return number(median)
    return interval(median, low, high) if decided else f"could be {number(low)} to {number(high)}"


def _with_truth(
    view: View, header: list[str], rows: list[list[Any]], names: list[str], *, at: int
) -> tuple[list[str], list[list[Any]]]:
    if view.truth:
        header.insert(at, "Truth")
        for row, name in zip(rows, names, strict=True):
            row.insert(at, view.truth.get(name))
    return header, rows
