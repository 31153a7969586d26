"""`validate`: fit worlds that the agents made, and count how often the answers are right."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...agents.counts import word_counts
from ...agents.members.society import AgentClasses
from ...agents.observe import observe
from ...agents.simulate import simulate
from ...inference.fit import COLLAPSE_LEVEL, fit_table
from ...inference.words.fit import fit_words
from ...model.errors import InputError, unknown_name
from ...model.measures import WORD_COUNTS
from ...model.mechanisms import JUDGED
from ...model.scenario.settings import Scenario
from ...report.validate import validation_page
from ...tables.results.fit import FitRecord
from ...tables.results.validation import ValidationRecord
from ...tables.writing.destination import REPORT_FILES, Destination
from ...tables.writing.netcdf import write_netcdf
from ...tables.writing.storage import resolve_seed, stamp, write_json
from ...text.counting import Reading, count_words
from ..runner import Runner
from ..truth import measured_table, true_plateau, true_recovery, true_sizes, true_values
from ..word_fit import live
from .scoring import SCORED, Detection, Scored, Trial, score
from .worlds import CASES

MAX_WORLDS = 100_000
_MOST_REDRAWS = 200


def validate(
    *,
    out: str | Path | None = None,
    cases: Sequence[str] = ("standard",),
    worlds: int = 200,
    settings: Mapping[str, Any] | None = None,
    agents: AgentClasses = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """One row for each world of each case, with the scores in the record's `summary`.

    Args:
        out: A folder for `validation.nc`, `summary.json` and `report.html`.
        cases: Names from `worlds.CASES`, or "all".
        settings: Scenario settings that every world takes, in place of its drawn ones.
        agents: Your own subclasses, to see whether the fit still holds for them.
    """
    names = list(CASES) if "all" in cases else list(dict.fromkeys(cases))
    for name in names:
        if name not in CASES:
            raise unknown_name("case", name, [*CASES, "all"])
    if not names or not 1 <= worlds <= MAX_WORLDS:
        raise InputError(f"give at least one case, and from 1 to {MAX_WORLDS:,} worlds")
    seed, settings = resolve_seed(seed), dict(settings or {})
    files = (*REPORT_FILES, "validation.nc")
    destination = None if out is None else Destination("validate", out, files)
    tasks = [(name, number) for name in names for number in range(worlds)]
    with Runner(workers=workers, scheduler=scheduler, progress=progress) as runner:
        job = partial(try_world, seed=seed, settings=settings, agents=agents)
        trials = list(runner.map(job, tasks, label="Fitting worlds"))
    scores = {
        name: score(CASES[name].about, [trial for trial in trials if trial.case == name])
        for name in names
    }
    record = ValidationRecord(seed=seed, worlds=worlds, settings=settings, summary=scores)
    rows = pd.DataFrame(trial.flat() for trial in trials)
    variables = {name: ("world", np.array(column.tolist())) for name, column in rows.items()}
    result = xr.Dataset(variables, attrs=record.to_attrs())
    if destination:
        with destination.writing() as folder:
            write_netcdf(result, folder / "validation.nc")
            content = stamp("validation summary", seed=seed, cases=record.model_dump()["summary"])
            write_json(folder / "summary.json", content)
            validation_page(result).write(folder / "report.html")
    return result


def make_world(
    name: str, number: int, seed: int, settings: Mapping[str, Any], agents: AgentClasses
) -> tuple[Scenario, int, xr.Dataset, pd.DataFrame]:
    """A world's scenario, its own seed, its true course and its table."""
    case, rng = CASES[name], np.random.default_rng([seed, number])
    for _ in range(_MOST_REDRAWS):
        scenario = Scenario().changed(case.draw(rng)).changed(settings)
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
    task: tuple[str, int], *, seed: int, settings: Mapping[str, Any], agents: AgentClasses
) -> Trial:
    """Fit one world, and set each answer beside the truth."""
    name, number = task
    scenario, own_seed, path, rows = make_world(name, number, seed, settings, agents)
    known = CASES[name].known | scenario.model_dump(include={*CASES[name].told}, exclude_none=True)
    if "word" in rows:
        result = fit_words(count_words(rows, Reading(), {}), live, settings=known, seed=own_seed)
    else:
        result = fit_table(measured_table(rows, scenario), settings=known, seed=own_seed)
    found, truth = FitRecord.from_attrs(result.attrs).summary, true_values(path)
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
    for key, each in JUDGED.items():
        is_on = each.size in sizes and sizes[each.size] != each.off
        mechanisms[key] = Detection(is_on, found.mechanisms[key].status)
    said = found.converged, found.fit, found.loop, found.outlook, found.recovery
    quantities = {quantity: scored(quantity) for quantity in SCORED}
    return Trial(*task, scenario.mediation_max, *said, outlook, recovery, quantities, mechanisms)
