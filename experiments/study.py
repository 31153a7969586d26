"""`study`: the main job. Simulate an ecology, observe it, fit it, and mark the truth."""

from collections.abc import Mapping, Sequence
from copy import replace
from pathlib import Path
from typing import Any

import xarray as xr

from ..agents.members.society import AgentClasses
from ..agents.observe import observe
from ..agents.simulate import simulate
from ..inference.emulated.free import Ranges
from ..inference.fit import DRAWS, fit_table
from ..model.measures import MEASURES
from ..model.scenario.settings import ScenarioLike, load_scenario
from ..tables.files.sheets import write_csv
from ..tables.results.fit import FitRecord
from ..tables.writing.destination import FIT_FILES, Destination
from ..tables.writing.kept import Kept
from ..tables.writing.storage import resolve_seed
from .emulation.fit import World, fit_free, refuse_other_route
from .fit import write_fit
from .runner import Runner
from .truth import measured_table, missed, true_plateau, true_settings, true_sizes, true_values

DEFAULT_SCENARIO = "heterogeneous"


def study(
    scenario: ScenarioLike = DEFAULT_SCENARIO,
    *,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    known: Mapping[str, Any] | None = None,
    priors: Mapping[str, Sequence[float]] | None = None,
    free: Ranges | None = None,
    agents: AgentClasses = None,
    seed: int | None = None,
    draws: int = DRAWS,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> xr.DataTree:
    """Ask what a measurement plan would reveal of an ecology whose truth is known.

    The scenario's `[observation]` says what is measured. The fit is told the base and the sizes,
    and that there is no drift if there is none.

    Args:
        out: A folder for the fit's three files, `table.csv` and `scenario.toml`. If that is
            the scenario given, it stays, and the full settings go to `scenario-as-run.toml`.
        settings: Changes to the scenario.
        known: Further values declared to the fit.
        free: Fit these settings as `fit` does, and tell it all the others. `workers` and
            `scheduler` share out its runs.
    """
    destination = None if out is None else _destination(Path(out), scenario)
    refuse_other_route(free, {"workers": workers, "scheduler": scheduler}, {"prior": priors})
    scenario, kept = load_scenario(scenario, settings, agents), None
    if world := World.of(scenario, known, agents, free) if free else None:
        seed = Kept(out, "study", seed).seed_to_keep()
    run = simulate(scenario, seed=(seed := resolve_seed(seed)), agents=agents, progress=progress)
    rows = observe(run)
    table = measured_table(rows, scenario)
    if world:
        runner = Runner(workers=workers, scheduler=scheduler, progress=progress)
        result, kept = fit_free(table, world, runner=runner, out=out, seed=seed, draws=draws)
    else:
        told = {} if scenario.drift or "drift" in (priors or {}) else {"drift": 0.0}
        told |= known or {}
        result = fit_table(
            table, settings=told, priors=priors, seed=seed, draws=draws, progress=progress
        )
    path = run.isel(replicate=0, drop=True).sel(generation=slice(rows["generation"].max()))
    last = int(path["generation"][-1])
    truth = true_values(path) | true_plateau(scenario, last, seed, agents)
    if not scenario.trainers:
        truth = true_sizes(scenario, last) | truth
    if world:
        truth |= true_settings(scenario, world.free.keys)
    series = [name for name in (*MEASURES, "diversity") if name in path]
    scalars = {name: x for name, x in truth.items() if not (world and name in series)}
    result["truth"] = path[series].drop_attrs().assign(scalars)
    record = FitRecord.from_attrs(result.attrs)
    summary = replace(record.summary, truth=truth, missed=missed(record.summary, truth))
    made = record.scenario or scenario.to_mapping()
    result.attrs = replace(record, summary=summary, scenario=made).to_attrs()
    if destination:
        with destination.writing() as folder:
            write_fit(result, folder)
            write_csv(rows, folder / "table.csv")
            (folder / destination.names[-1]).write_text(scenario.to_toml(), encoding="utf-8")
    if kept:
        kept.tidy(keep=True)
    return result


def _destination(out: Path, scenario: ScenarioLike) -> Destination:
    """A study may run from a scenario in its own folder, which then stays as it is."""
    source = Path(scenario) if isinstance(scenario, str | Path) else None
    inputs = [source] if source and source.is_file() else []
    usual, other = copies = "scenario.toml", "scenario-as-run.toml"
    taken = (out / usual).exists() and any(map((out / usual).samefile, inputs))
    names = (*FIT_FILES, "table.csv", other if taken else usual)
    return Destination("study", out, names, inputs, stale=copies)
