"""Everything in `summary.json`."""

from functools import partial
from typing import Any

import numpy as np

from ..model.measures import ALL_TRACK_B, DRIVERS
from ..tables.table import Table
from .observation.noise import is_background
from .observation.problem import Problem
from .parameters import NAMES
from .posterior import Sample
from .selection.laplace import Mode
from .selection.rivals import Comparison, start_in_doubt
from .verdicts import answers
from .verdicts.fates import Chances, averaged_over_rivals, settling
from .verdicts.identification import interval, judge
from .verdicts.information import Information
from .verdicts.mechanisms import check_mappings, describe_mechanisms, weigh_mechanisms


def summarize(
    whole: Table,
    table: Table,
    comparison: Comparison,
    posterior: Sample,
    prior: Sample,
    diagnostics: dict[str, Any],
    checks: dict[str, Any],
    collapse_level: float,
) -> dict[str, Any]:
    """The answers for each condition of `table`, the fitted part of `whole`.

    Those of the first also stand at the top level.
    """
    point = comparison.best
    problem, unsound = point.problem, None
    if checks["faults"]:
        unsound = f"The model does not fit these data: {'; '.join(checks['faults'][:3])}."
    elif not diagnostics["converged"]:
        unsound = "The sampler did not converge. More draws, or more declared values, may help."
    seen, late = point.structure.loop, start_in_doubt(comparison)
    standing = answers.Standing(
        unsound, seen, answers.size_matters(problem), comparison.ratchet, late
    )
    information, evidence = Information.at(point), weigh_mechanisms(comparison)

    conditions = {}
    for index, condition in enumerate(problem.conditions):
        after, before = posterior.quantities[index], prior.quantities[index]
        quantities, combinations = judge(information, index, after, before)
        answers.qualify(quantities, standing, condition)
        answers.name_assumed_size(quantities, problem)
        if point.structure.mediation == "steady" and condition.fixed_mediation is None:
            courses = posterior.courses[index][:, : condition.last + 1]
            paths = (
                courses[..., problem.outputs.index(name)] for name in ("mediation", "diversity")
            )
            quantities["alpha"]["bound"] = answers.alpha_bound(*paths)
        mechanisms = describe_mechanisms(evidence, information, index, after)
        if unsound or late or not seen:
            for entry in mechanisms.values():
                entry["status"] = (
                    entry["status"] if entry["log_bayes_factor"] is None else "undecided"
                )
        mappings = check_mappings(
            point, index, posterior.coordinates[posterior.thinned, index], mechanisms
        )
        if unsound or late or not seen:
            mappings = {claim: entry | {"result": "untested"} for claim, entry in mappings.items()}
        margin_known = quantities["effective_margin"]["verdict"] == "identified"
        free = [
            name for name, is_free in zip(NAMES, point.prior.free[index], strict=True) if is_free
        ]
        chances = partial(_chances, comparison, posterior, prior, index, collapse_level)
        heading = answers.outlook(*chances(False), after, quantities, standing, collapse_level)
        collapses = heading["outlook"] == "collapses"
        conditions[condition.name] = {
            **heading,
            **answers.recovery(
                partial(chances, True), collapses, quantities, standing, collapse_level
            ),
            "last_generation": condition.last,
            "quantities": quantities,
            "identified_combinations": [
                words
                for words in combinations
                if seen and not (unsound or late) and (margin_known or "margin" not in words)
            ],
            "mechanisms": mechanisms,
            "mappings": mappings,
            "now": {
                name: interval(after[name])
                for name in ("diversity", "richness", "mediation", "synthetic_share")
            },
            "parameters": {name: interval(after[name]) for name in free},
            "changes": _changes(point, index),
        }
    first = problem.conditions[0].name
    return {
        "condition": first,
        "converged": diagnostics["converged"],
        "fit": "poor" if checks["faults"] else "ok",
        "loop": "seen" if seen else "no sign",
        **conditions[first],
        "conditions": conditions if len(conditions) > 1 else {},
        "collapse_level": collapse_level,
        "model": {
            "mediation": point.structure.mediation,
            "extras": sorted(point.structure.extras),
            "loop_log_bayes_factor": float(np.clip(comparison.loop, -999, 999)),
            "noise": [
                {"kind": part.kind, "column": part.column, "size": float(size)}
                for part, size in zip(point.noise.parts, point.noise.sizes, strict=True)
            ],
        },
        "information": information.spectrum(),
        "diagnostics": diagnostics,
        "checks": checks,
        "table": {
            "name": table.name,
            "rows": len(table.rows),
            "used": table.measures,
            "unused": list(table.unused),
            "not_fitted": _not_fitted(whole, table),
        },
        "conditional_on": {name: getattr(problem.knowns, name) for name in problem.knowns.assumed},
        "notes": [*table.notes, *_notes(problem, conditions)],
    }


def _not_fitted(whole: Table, fitted: Table) -> dict[str, list[str]]:
    """For each measure of the text, the conditions that have it and whose fit does not."""
    found = {}
    for name in [*whole.measures, *whole.unfitted]:
        conditions = whole.rows.dropna(subset=name)["condition"].unique()
        left = [
            each
            for each in conditions
            if name not in fitted.measures or each not in {*fitted.rows["condition"]}
        ]
        if left and name not in DRIVERS:
            found[name] = left
    return found


def _chances(
    comparison: Comparison,
    posterior: Sample,
    prior: Sample,
    index: int,
    level: float,
    collapsed: bool,
) -> tuple[Chances, Chances]:
    return (
        averaged_over_rivals(comparison, posterior, index, level, collapsed=collapsed),
        settling(prior, index, level, collapsed=collapsed),
    )


def _changes(point: Mode, index: int) -> dict[str, dict[str, Any]]:
    """What the table shows with no model: each column's first and last value."""
    problem, changes = point.problem, {}
    condition, chance = problem.conditions[index], point.noise.covariance(index, chance_only=True)
    for position in np.unique(condition.cells.column):
        ends = np.flatnonzero(condition.cells.column == position)[[0, -1]]
        first, last = condition.mean[ends]
        clear = np.ptp(condition.cells.scale(condition.mean)[ends]) > 2 * np.sqrt(
            np.diag(chance)[ends].sum()
        )
        direction = ("rose" if last > first else "fell") if clear else None
        changes[problem.outputs[position]] = {
            "first": float(first),
            "last": float(last),
            "direction": direction,
            "since": int(condition.cells.generation[ends[0]]),
        }
    return changes


def _notes(problem: Problem, conditions: dict[str, dict[str, Any]]) -> list[str]:
    notes = []
    if assumed := problem.knowns.assumed:
        values = ", ".join(f"{name} = {getattr(problem.knowns, name):,.0f}" for name in assumed)
        notes.append(
            f"Everything is conditional on {values}, which nobody declared. Give yours with --set."
        )
    diversity = [
        name
        for name in problem.measures
        if name in ALL_TRACK_B and is_background(problem, name) and not name.endswith("simpson")
    ]
    contrary = [
        name or "this table"
        for name, answer in conditions.items()
        if (moved := {column: change["direction"] for column, change in answer["changes"].items()})
        and moved.get("machine_share") == "rose"
        and "rose" in (directions := [moved.get(column) for column in diversity])
        and "fell" not in directions
    ]
    if contrary:
        notes.append(
            f"In {', '.join(contrary)}, diversity rose while the model-written share did. The toy "
            "model can only make it fall, so its direction may be wrong for this text."
        )
    return notes
