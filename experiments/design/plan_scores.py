"""A table and its fit held against a frozen plan."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ...inference.knowns import check_knowns
from ...inference.lineage import fitted_part
from ...inference.observation.problem import without_lone_periods
from ...model.scenario.arms import Arm, ArmsLike, arm_settings, read_arms
from ...tables.results.design import Plan, PlanScores, Scored
from ...tables.table import Table
from .hypotheses import HYPOTHESES, MAIN, arms_of, score
from .preregistration import default_priors, rule_in_words

_NOISIER = 1.5  # a stated error this many times the planned one is a deviation


@dataclass(frozen=True)
class Analysis:
    """What the fit was told. `selection` holds the options that chose and named the rows."""

    known: Mapping[str, Any]
    priors: Mapping[str, Any]
    collapse_level: float
    selection: Mapping[str, object]
    arms: Mapping[str, Arm] = field(default_factory=dict)

    def under(self, plan: Plan, table: Table, arms: ArmsLike | None = None) -> Analysis:
        """With the plan's declared values, priors and arms, wherever the user gave none."""
        given = {*self.known, *self.priors}
        known, priors = (
            {name: value for name, value in planned.items() if name not in given} | dict(own)
            for planned, own in ((plan.known, self.known), (plan.priors, self.priors))
        )
        names = list(without_lone_periods(table).rows["condition"].unique())
        design, known = read_arms(arms or plan.arms, known, names)
        return replace(self, known=known, priors=priors, arms=design)


def score_plan(plan: Plan, digest: str, table: Table, analysis: Analysis) -> PlanScores:
    """`digest` is that of the plan as it was given."""
    table = fitted_part(without_lone_periods(table), analysis.arms, analysis.known)
    check_knowns(table, analysis.known, analysis.priors)
    arms = arms_of(table.rows, plan.rules, plan.condition)
    hypotheses = {
        name: Scored(
            claim=hypothesis.claim,
            **score(name, arms, plan.rules)._asdict(),
            planned=name in plan.hypotheses and plan.hypotheses[name].planned,
        )
        for name, hypothesis in HYPOTHESES.items()
    }
    intact = plan.digest == digest
    deviations = [] if intact else ["The plan was edited after it was frozen: its digest is wrong."]
    deviations += _of_rules(plan, hypotheses)
    deviations += _of_table(plan, table, arms, designed=bool(analysis.arms))
    deviations += _of_analysis(plan, table, analysis)
    return PlanScores(digest=digest, intact=intact, hypotheses=hypotheses, deviations=deviations)


def _of_rules(plan: Plan, hypotheses: Mapping[str, Scored]) -> Iterator[str]:
    for name, entry in hypotheses.items():
        untested = entry.result == "untestable"
        if entry.planned and untested:
            yield f"{name} was planned, but could not be tested."
        elif not entry.planned and not untested:
            yield f"{name} was not planned, so its result is exploratory."
        if (stated := plan.hypotheses.get(name)) and stated.rule != rule_in_words(name, plan.rules):
            yield f"The rule applied to {name} is not the one that the plan words."
    if plan.seen_until is not None:
        yield f"Generations up to {plan.seen_until} were seen before the plan was frozen."


def _of_table(
    plan: Plan, table: Table, arms: Mapping[str, pd.DataFrame], *, designed: bool
) -> Iterator[str]:
    if missing := [name for name in plan.measurements if name not in table.measures]:
        yield f"Planned, but not measured: {', '.join(missing)}."
    foreseen = [*plan.measurements, *(["synthetic_share"] if designed else [])]
    if extra := [name for name in table.measures if name not in foreseen]:
        yield f"Fitted, but not planned: {', '.join(extra)}."
    used = {rows["condition"].iloc[0]: role for role, rows in arms.items()}
    if MAIN in arms:
        used[main := arms[MAIN]["condition"].iloc[0]] = MAIN
        if plan.condition and main != plan.condition:
            yield f"The plan is for the condition '{plan.condition}', but '{main}' was scored."
    others = [name for name in table.rows["condition"].unique() if name not in used]
    if others and plan.seen_until is None:
        yield f"Conditions fitted, but not planned: {', '.join(others)}."
    measured = [name for name in plan.measurements if name in table.measures]
    for condition, role in used.items():
        needed = {name for each in HYPOTHESES.values() for name in each.needs.get(role, ())}
        columns = [name for name in measured if role == MAIN or name in needed]
        where = f" in '{condition}'" if len(used) > 1 else ""
        yield from _of_rows(plan, arms[role], columns, where)


def _of_rows(plan: Plan, rows: pd.DataFrame, columns: list[str], where: str) -> Iterator[str]:
    if (series := len({*rows["series"]})) != plan.series:
        yield f"There are {series} series{where}, and the plan has {plan.series}."
    earlier = range(0 if plan.seen_until is None else plan.seen_until + 1)
    if unplanned := {*rows["generation"]} - {*plan.generations, *earlier}:
        yield f"Generations not in the plan{where}: {spans(unplanned)}."
    gaps: dict[str, list[str]] = {}
    for name in columns:
        own = rows.dropna(subset=name)
        own = own.loc[own["generation"].isin(plan.generations)]
        readings, planned = Counter(own["generation"]), plan.measurements[name]
        if short := [time for time in plan.generations if readings[time] < series]:
            gaps.setdefault(spans(short), []).append(name)
        errors = (own[f"{name}_se"] / (own[name].abs() if planned.relative else 1)).dropna()
        if errors.empty and len(own):
            yield f"{name} has no standard error{where}, so its error was estimated."
        elif len(errors) and errors.median() > _NOISIER * planned.error + 1e-9:
            found, foreseen = errors.median(), planned.error
            yield f"The error of {name}{where} is {found:.2g}, and the plan has {foreseen:.2g}."
    for when, names in gaps.items():
        yield f"Planned generations of {', '.join(names)} are missing{where}: {when}."


def _of_analysis(plan: Plan, table: Table, analysis: Analysis) -> Iterator[str]:
    defaults, level = default_priors(), "collapse_level"
    for kind, planned, used in (
        ("declared value", plan.declared | plan.known, table.declared | dict(analysis.known)),
        ("declared value", arm_settings(plan.arms), arm_settings(analysis.arms)),
        ("prior", plan.default_priors | plan.priors, defaults | dict(analysis.priors)),
        ("setting", {level: plan.rules.collapse_level}, {level: analysis.collapse_level}),
    ):
        for name in {**planned, **used}:
            before, after = (_shown(values.get(name)) for values in (planned, used))
            if before != after and name != "source":
                yield f"The {kind} of {name} is {after}, and in the plan {before}."
    # Giving a prior to a mechanism that is left out by default puts it in, whatever the range.
    for name in analysis.priors.keys() - plan.priors.keys():
        if _shown(analysis.priors[name]) == _shown(defaults.get(name)):
            yield f"A prior was given for {name}, and the plan gives none."
    for option, choice in analysis.selection.items():
        if choice:
            yield f"The table was read with {option} = {choice}, which the plan does not state."


def _shown(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or "not set"
    parts = (f"{x:.10g}" if isinstance(x, Real) else type(x).__name__ for x in np.ravel(value))
    return ", ".join(parts)


def spans(generations: Iterable[int]) -> str:
    """As in '0 to 4, 7'."""
    ordered = np.unique(list(generations))
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
