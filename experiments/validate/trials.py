"""One world of `validate`: made by the agents, fitted, and set beside its truth."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...agents.counts import word_counts
from ...agents.members.society import AgentClasses
from ...agents.observe import observe
from ...agents.simulate import simulate
from ...inference.emulated.free import Ranges
from ...inference.fit import COLLAPSE_LEVEL, fit_table
from ...inference.words.fit import fit_words
from ...model.compiled.streams import Streams
from ...model.errors import InputError
from ...model.measures import WORD_COUNTS
from ...model.mechanisms import JUDGED
from ...model.quantities import in_words
from ...model.scenario.settings import Scenario, load_scenario
from ...tables.results.fit import FitRecord
from ...text.counting import Reading, count_words
from ..emulation.fit import World, fit_free
from ..runner import Runner
from ..truth import (
    measured_table,
    true_plateau,
    true_recovery,
    true_settings,
    true_sizes,
    true_values,
)
from ..word_fit import live
from .families import Family
from .scoring import SCORED, Detection, Scored, Trial
from .worlds import CASES, Case

_MOST_REDRAWS = 200


def make_world(
    name: str, number: int, seed: int, settings: Mapping[str, Any], agents: AgentClasses
) -> tuple[Scenario, int, xr.Dataset, pd.DataFrame]:
    """A world's scenario, its own seed, its true course and its table."""
    case, rng = CASES[name], np.random.default_rng([seed, number])
    for _ in range(_MOST_REDRAWS):
        scenario = load_scenario(case.draw(rng), settings, agents)
        own_seed = int(rng.integers(2**31))
        run = simulate(scenario, seed=own_seed, agents=agents)
        path = run.isel(replicate=0)
        if case.keep is None or case.keep(path):
            plan = case.plans[number % len(case.plans)]
            rows = (
                word_counts(run)
                if WORD_COUNTS in plan
                else observe(run, columns=plan, every=case.every)
            )
            path = path.sel(generation=slice(rows["generation"].max()))
            return scenario, own_seed, path, case.altered(rows, rng)
    raise InputError(
        f"with these settings and agents, no world in {_MOST_REDRAWS} suits the case '{name}'"
    )


def try_world(
    task: tuple[str, int],
    *,
    seed: int,
    settings: Mapping[str, Any],
    agents: Sequence[type],
    free: Ranges | None = None,
    cases: Mapping[str, Case | Family] = CASES,
) -> Trial:
    """Fit one world, and set each answer beside the truth."""
    name, number = task
    if isinstance(case := cases[name], Family):
        return _try_free(task, case.world(settings, agents, free), seed)
    scenario, own_seed, path, rows = make_world(name, number, seed, settings, agents or None)
    if free:
        return _try_free(task, World.of(scenario, None, agents, free), seed)
    known = case.known | scenario.model_dump(include={*case.told}, exclude_none=True)
    if "word" in rows:
        result = fit_words(count_words(rows, Reading(), {}), live, settings=known, seed=own_seed)
    else:
        result = fit_table(measured_table(rows, scenario), settings=known, seed=own_seed)
    return _beside_truth(task, result, scenario, path, own_seed, agents)


def _try_free(task: tuple[str, int], world: World, seed: int) -> Trial:
    rng, (start, kinds, free) = Streams(seed, task[1]).generator(task[0]), world
    values = free.priors.values(rng.standard_normal(len(free.keys)))
    scenario, own_seed = start.with_values(free.named(values)), int(rng.integers(2**31))
    run = simulate(scenario, seed=own_seed, agents=kinds)
    rows = observe(run)
    table, path = measured_table(rows, scenario), run.isel(replicate=0)
    result, _ = fit_free(table, world, runner=Runner(workers=1), seed=own_seed)
    path = path.sel(generation=slice(rows["generation"].max()))
    return _beside_truth(task, result, scenario, path, own_seed, kinds)


def _beside_truth(
    task: tuple[str, int],
    result: xr.DataTree,
    scenario: Scenario,
    path: xr.Dataset,
    own_seed: int,
    agents: Sequence[type],
) -> Trial:
    record = FitRecord.from_attrs(result.attrs)
    found, truth = record.summary, true_values(path) | true_settings(scenario, record.free)
    last = int(path["generation"][-1])
    plateau = min(true_plateau(scenario, last, own_seed, agents).values(), default=np.nan)
    if (path["fresh_share"] > 1 - 1e-9).all():  # with no model text, whatever falls is drift
        plateau = 1.0
    outlook = None if np.isnan(plateau) else "collapses" if plateau < COLLAPSE_LEVEL else "holds"
    recovery = "not_applicable"
    if scenario.alpha is not None or found.recovery != recovery:
        recovery = true_recovery(scenario, last, own_seed, agents)
    rng, posterior = np.random.default_rng(own_seed), result["posterior"].dataset

    def scored(quantity: str) -> Scored:
        entry, value = found.quantities[quantity], truth.get(quantity, np.nan)
        draws = np.ravel(posterior.get(quantity, []))
        tied = np.isclose(draws, value, rtol=1e-9, atol=0)  # as at p = 1, and broken at random
        below = int((draws[~tied] < value).sum() + rng.integers(tied.sum() + 1))
        rank = (below + 0.5) / (len(draws) + 1)
        return Scored(entry.median, entry.low, entry.high, entry.verdict, value, rank)

    sizes, mechanisms = true_sizes(scenario, last), {}
    for key in found.mechanisms:
        each = JUDGED[key]
        is_on = each.size in sizes and sizes[each.size] != each.off
        mechanisms[key] = Detection(is_on, found.mechanisms[key].status)
    said = found.converged, found.fit, found.loop, found.outlook, found.recovery
    quantities = {quantity: scored(quantity) for quantity in (*record.free, *SCORED)}
    ridges = "; ".join(map(in_words, found.identified_combinations))
    answers = outlook, recovery, quantities, mechanisms, [*record.free], ridges
    return Trial(*task, scenario.mediation_max, *said, *answers)
