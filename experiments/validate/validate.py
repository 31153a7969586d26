"""`validate`: fit worlds that the agents made, and count how often the answers are right."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...agents.loading import code_digest
from ...agents.members.society import AgentClasses, own_classes
from ...inference.emulated.free import Ranges, check_free
from ...model.errors import InputError, unknown_name
from ...model.scenario.settings import ScenarioLike, load_scenario
from ...report.validate import validation_page
from ...tables.results.validation import ValidationRecord
from ...tables.writing.destination import REPORT_FILES, Destination
from ...tables.writing.kept import Kept
from ...tables.writing.netcdf import write_netcdf
from ...tables.writing.storage import stamp, write_json
from ..emulation.fit import refuse_other_route
from ..runner import Runner
from .families import FAMILIES, Family
from .scoring import Trial, score
from .trials import try_world
from .worlds import CASES, Case

MAX_WORLDS = 100_000
OWN_CASE = "scenario"


def validate(
    *,
    out: str | Path | None = None,
    cases: Sequence[str] | None = None,
    worlds: int = 200,
    settings: Mapping[str, Any] | None = None,
    free: Ranges | None = None,
    scenario: ScenarioLike | None = None,
    agents: AgentClasses = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """One row for each world of each case, with the scores in the record's `summary`.

    Args:
        out: A folder for `validation.nc`, `summary.json` and `report.html`. Each world is kept
            there as it is fitted, so the same call resumes after a kill.
        cases: Names from `families.FAMILIES` or `worlds.CASES`, or "all" of the latter.
            By default "standard".
        settings: Scenario settings that every world takes, in place of its drawn ones.
        free: Draw these settings from their priors, and fit them as `fit` does. The others are as
            in `scenario`, which is then the one case, or else as in each case's worlds.
        agents: Your own subclasses, to see whether the fit still holds for them.
    """
    refuse_other_route(free, {"scenario": scenario}, {})
    if scenario is not None and cases is not None:
        raise InputError("give --scenario or --case, not both: a case has its own scenarios")
    kinds, settings = own_classes(agents), dict(settings or {})
    known: dict[str, Case | Family] = CASES | FAMILIES
    if free and cases is None:
        given = load_scenario({} if scenario is None else scenario, None, kinds)
        known = {OWN_CASE: Family("Free settings are drawn from their priors.", given, free)}
    names = [*dict.fromkeys([next(iter(known))] if cases is None else cases)]
    names = [*dict.fromkeys(x for name in names for x in (CASES if name == "all" else [name]))]
    for name in names:
        if name not in known:
            raise unknown_name("case", name, [*known, "all"])
    if not names or not 1 <= worlds <= MAX_WORLDS:
        raise InputError(f"give at least one case, and from 1 to {MAX_WORLDS:,} worlds")
    files = (*REPORT_FILES, "validation.nc")
    destination = None if out is None else Destination("validate", out, files, [scenario])
    chosen = {name: known[name] for name in names}
    for family in (x for x in chosen.values() if isinstance(x, Family)):  # before the long work
        family.world(settings, kinds, free)
    scenarios = [] if scenario is None else [load_scenario(scenario, None, kinds).to_mapping()]
    priors = free and check_free(free, lambda _: False).priors.quantiles.tolist()
    kept = Kept(
        out, [settings, scenarios, [*(free or ())], priors, [*map(code_digest, kinds)]], seed
    )
    seed, tasks = kept.seed, [(name, number) for name in names for number in range(worlds)]
    found = {task: Trial.from_json(text) for task in tasks if (text := kept.get([seed, task]))}
    label = f"Resuming after {len(found):,} worlds" if found else "Fitting worlds"
    with Runner(workers=workers, scheduler=scheduler, progress=progress) as runner:
        job = partial(
            try_world, seed=seed, settings=settings, agents=kinds, free=free, cases=chosen
        )
        for _, trial in runner.stream(job, [x for x in tasks if x not in found], label=label):
            found[task := trial[:2]] = trial
            kept.put([seed, task], trial.to_json())
    trials = [found[task] for task in tasks]
    scores = {
        name: score(known[name].about, [trial for trial in trials if trial.case == name])
        for name in names
    }
    record = ValidationRecord(seed=seed, worlds=worlds, settings=settings, summary=scores)
    rows = pd.DataFrame(trial.flat() for trial in trials)
    rows = rows.fillna({name: "" for name in rows if name.endswith(("_verdict", "_status"))})
    variables = {name: ("world", np.array(column.tolist())) for name, column in rows.items()}
    result = xr.Dataset(variables, attrs=record.to_attrs())
    if destination:
        with destination.writing() as folder:
            write_netcdf(result, folder / "validation.nc")
            content = stamp("validation summary", seed=seed, cases=record.model_dump()["summary"])
            write_json(folder / "summary.json", content)
            validation_page(result).write(folder / "report.html")
    kept.tidy(keep=False)
    return result
