"""Everything in `summary.json`."""

from copy import replace
from itertools import compress

import numpy as np
import xarray as xr

from ..model.measures import ALL_TRACK_B, DRIVERS, MEASURES, WORD_COUNTS
from ..model.quantities import OF_RATCHET, QUANTITIES
from ..tables.results.answers import Answers, Change, Estimate
from ..tables.results.base import UNKNOWN
from ..tables.results.fit import ChosenModel, NoisePart, Summary, TableUse
from ..tables.table import Table
from .observation.noise import is_background
from .observation.problem import Condition, Problem
from .parameters import NAMES
from .pointwise import one_step_errors
from .posterior import Draws
from .quantities import STATE
from .selection.laplace import Mode
from .selection.rivals import Comparison, start_in_doubt
from .verdicts import wording
from .verdicts.answers import alpha_bound, outlook, recovery
from .verdicts.checks import check_fit
from .verdicts.fates import Fates
from .verdicts.identification import interval, judge, prior_sensitivities
from .verdicts.information import Information
from .verdicts.mechanisms import check_mappings, describe_mechanisms, weigh_mechanisms
from .verdicts.reliability import Reliability, size_matters

_SHOWN_BY_WORDS = {"p": False, "floor": True, "alpha_star": True}  # whether it takes f
_SAME_SIZE = 0.02  # samples this near in size differ by under 2% in the words that they find


def summarize(
    whole: Table,
    table: Table,
    comparison: Comparison,
    drawn: Draws,
    tree: xr.DataTree,
    level: float,
) -> Summary:
    """The answers for each condition of `table`, the fitted part of `whole`."""
    point, posterior, diagnostics = comparison.best, drawn.chains.derived, drawn.chains.diagnostics
    errors, prior = one_step_errors(drawn)[posterior.thinned], drawn.prior
    checks, sensitivity = (
        check_fit(point, errors, posterior.coordinates, tree),
        prior_sensitivities(tree),
    )
    problem, seen, faults = point.problem, point.structure.loop, checks.faults
    unsound = "poor fit" if faults else None if diagnostics.converged else "unconverged"
    reliability = Reliability(
        seen, size_matters(problem), comparison.ratchet, start_in_doubt(comparison), unsound, faults
    )
    information, evidence = Information.at(point), weigh_mechanisms(comparison)
    shown = reliability.shows_mechanisms

    def answer(index: int, condition: Condition) -> Answers:
        draws = posterior.quantities[index]
        judged, combinations = judge(information, index, draws, prior.quantities[index])
        for name, values in sensitivity.items():
            if judged[name].verdict != "fixed":
                judged[name] = replace(judged[name], prior_sensitivity=float(values[index]))
        quantities = {
            name: _qualified(
                name, _or_words(name, entry, condition, problem), reliability, problem, condition
            )
            for name, entry in judged.items()
        }
        if point.structure.mediation == "steady" and condition.fixed_mediation is None:
            paths = problem.by_name(posterior.courses[index][:, : condition.last + 1])
            bound = alpha_bound(paths["mediation"], paths["diversity"])
            quantities["alpha"] = replace(quantities["alpha"], bound=bound)
        if quantities["effective_margin"].verdict != "identified":
            combinations = [name for name in combinations if name not in OF_RATCHET]
        mechanisms = describe_mechanisms(evidence, information, index, draws, shown)
        thinned = posterior.coordinates[posterior.thinned, index]
        fates = Fates(comparison, posterior, prior, index, level)
        ahead = outlook(fates, quantities, reliability)
        back = recovery(fates, quantities, reliability, ahead.answer)
        least = min(ahead.lost.values(), default=ahead.chance)
        return Answers(
            outlook=ahead.answer,
            outlook_reason=wording.of_outlook(ahead.obstacle, faults, [*ahead.lost], level, least),
            collapse_probability=ahead.chance,
            collapse_of=[] if ahead.obstacle else [*ahead.lost],
            recovery=back.answer,
            recovery_reason=wording.of_recovery(back.obstacle, faults, level, back.chance),
            trap_probability=back.chance,
            last_generation=condition.last,
            quantities=quantities,
            identified_combinations=combinations if shown else [],
            mechanisms=mechanisms,
            mappings=check_mappings(point, index, thinned, mechanisms, shown),
            now={name: interval(draws[name]) for name in STATE},
            parameters={n: interval(draws[n]) for n in compress(NAMES, point.prior.free[index])},
            changes=_changes(point, index),
        )

    conditions = {each.name: answer(index, each) for index, each in enumerate(problem.conditions)}
    first = problem.conditions[0].name
    assumed = {name: getattr(problem.knowns, name) for name in problem.knowns.assumed}
    notes = [*table.notes, *([wording.conditional_on(assumed)] if assumed else [])]
    if contrary := [name for name, own in conditions.items() if _rose_together(problem, own)]:
        notes.append(wording.diversity_rose(contrary))
    return Summary(
        converged=diagnostics.converged,
        fit="poor" if faults else "ok",
        loop="seen" if seen else "no sign",
        **dict(conditions[first]),
        condition=first,
        conditions=conditions if len(conditions) > 1 else {},
        collapse_level=level,
        model=ChosenModel(
            mediation=point.structure.mediation,
            extras=sorted(point.structure.extras),
            loop_log_bayes_factor=np.clip(comparison.loop, -999, 999),
            noise=[
                NoisePart(kind=part.kind, column=part.column, size=size)
                for part, size in zip(point.noise.parts, point.noise.sizes, strict=True)
            ],
        ),
        information=information.spectrum(),
        diagnostics=diagnostics,
        checks=checks,
        table=TableUse(
            name=table.name,
            rows=len(table.rows),
            used=table.measures,
            unused=list(table.unused),
            not_fitted=_not_fitted(whole, table),
        ),
        conditional_on=assumed,
        notes=notes,
    )


def _or_words(name: str, entry: Estimate, condition: Condition, problem: Problem) -> Estimate:
    """With word counts among the remedies. They show p, and the floor once s and m are known."""
    if entry.verdict not in ("weak", "unidentified") or name not in _SHOWN_BY_WORDS:
        return entry
    known = {
        "synthetic_share": condition.course.synthetic_known,
        "mediation": "mediation" in problem.measures or condition.fixed_mediation is not None,
    }
    needed = [each for each in known if _SHOWN_BY_WORDS[name] and not known[each]]
    reason = f"{entry.reason} {wording.or_words(needed, _SHOWN_BY_WORDS[name])}"
    return replace(entry, would_help=[*entry.would_help, [WORD_COUNTS, *needed]], reason=reason)


def _qualified(
    name: str, entry: Estimate, reliability: Reliability, problem: Problem, condition: Condition
) -> Estimate:
    """An estimate as far as the fit can be trusted with it."""
    verdict, obstacle = reliability.verdict_on(name, condition, entry.verdict, entry.credit)
    if not obstacle:
        # A corpus of another size would make the same tail with another p.
        assumed = QUANTITIES[name].needs_size and "training_tokens" in problem.knowns.assumed
        if assumed and verdict in ("identified", "weak"):
            proviso = wording.if_size_is(problem.knowns.training_tokens)
            return replace(entry, reason=f"{entry.reason} {proviso}")
        return entry
    reason = wording.of_obstacle(obstacle, reliability.faults, wording.TO_QUANTITIES)
    if verdict == "not_applicable":
        return Estimate(**dict(UNKNOWN), verdict=verdict, reason=reason)
    if obstacle != reliability.unsound:
        entry = replace(entry, needs="another measurement", credit=[], would_help=[])
    return replace(entry, verdict=verdict, reason=reason)


def _not_fitted(whole: Table, fitted: Table) -> dict[str, list[str]]:
    """For each measure of the text, the conditions that have it and whose fit does not."""
    found = {}
    for name in [*whole.measures, *whole.unfitted]:
        conditions = whole.rows.dropna(subset=name)["condition"].unique()
        used = {*fitted.rows["condition"]} if name in fitted.measures else ()
        left = [each for each in conditions if each not in used]
        if left and name not in DRIVERS:
            found[name] = left
    return found


def _changes(point: Mode, index: int) -> dict[str, Change]:
    """What the table shows with no model: each column's first and last value."""
    problem, changes = point.problem, {}
    condition, chance = problem.conditions[index], point.noise.covariance(index, chance_only=True)
    for position in np.unique(condition.cells.column):
        ends = np.flatnonzero(condition.cells.column == position)[[0, -1]]
        first, last = condition.mean[ends]
        gap = np.ptp(condition.cells.scale(condition.mean)[ends])
        clear = gap > 2 * np.sqrt(np.diag(chance)[ends].sum())
        direction = ("rose" if last > first else "fell") if clear else None
        times = condition.cells.generation[ends]
        change = Change(first=first, last=last, direction=direction, since=times[0])
        sizes = condition.course.sample[times]
        resized = np.ptp(sizes) > _SAME_SIZE * sizes.max()
        changes[problem.outputs[position]] = replace(change, same_size=False) if resized else change
    return changes


def _rose_together(problem: Problem, answers: Answers) -> bool:
    """Whether text in the wild grew more diverse while more of it was written by models."""
    moved = {column: change.direction for column, change in answers.changes.items()}
    wild = {name for name in ALL_TRACK_B if is_background(problem, name)}
    directions = {moved.get(name) for name in wild if MEASURES[name].worse == "lower"} - {None}
    return moved.get("machine_share") == "rose" and directions == {"rose"}
