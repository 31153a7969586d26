"""`study`: the main job. Simulate an ecology, observe it, fit it, and mark the truth."""

from collections.abc import Mapping, Sequence
from copy import replace
from pathlib import Path
from typing import Any

import xarray as xr

from ..agents.members.society import AgentClasses
from ..agents.observe import observe
from ..agents.simulate import simulate
from ..inference.fit import DRAWS, fit_table
from ..model.measures import MEASURES
from ..model.scenario.settings import ScenarioLike, load_scenario
from ..tables.files.sheets import write_csv
from ..tables.results.fit import FitRecord
from ..tables.writing.destination import FIT_FILES, Destination
from ..tables.writing.storage import resolve_seed
from .fit import write_fit
from .truth import measured_table, true_plateau, true_sizes, true_values

DEFAULT_SCENARIO = "heterogeneous"


def study(
    scenario: ScenarioLike = DEFAULT_SCENARIO,
    *,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    known: Mapping[str, Any] | None = None,
    priors: Mapping[str, Sequence[float]] | None = None,
    agents: AgentClasses = None,
    seed: int | None = None,
    draws: int = DRAWS,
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
    """
    destination = None if out is None else _destination(Path(out), scenario)
    scenario, seed = load_scenario(scenario, settings, agents), resolve_seed(seed)
    run = simulate(scenario, seed=seed, agents=agents, progress=progress)
    rows = observe(run)
    told = {} if scenario.drift or "drift" in (priors or {}) else {"drift": 0.0}
    result = fit_table(
        measured_table(rows, scenario),
        settings=told | dict(known or {}),
        priors=priors,
        seed=seed,
        draws=draws,
        progress=progress,
    )
    path = run.isel(replicate=0, drop=True).sel(generation=slice(rows["generation"].max()))
    last = int(path["generation"][-1])
    truth = true_values(path) | true_plateau(scenario, last, seed, agents)
    if not scenario.trainers:
        truth = true_sizes(scenario, last) | truth
    series = [name for name in (*MEASURES, "diversity") if name in path]
    result["truth"] = path[series].drop_attrs().assign(truth)
    record = FitRecord.from_attrs(result.attrs)
    summary = replace(record.summary, truth=truth)
    result.attrs = replace(record, summary=summary, scenario=scenario.to_mapping()).to_attrs()
    if destination:
        with destination.writing() as folder:
            write_fit(result, folder)
            write_csv(rows, folder / "table.csv")
            (folder / destination.names[-1]).write_text(scenario.to_toml(), encoding="utf-8")
    return result


def _destination(out: Path, scenario: ScenarioLike) -> Destination:
    """A study may run from a scenario in its own folder, which then stays as it is."""
    source = Path(scenario) if isinstance(scenario, str | Path) else None
    inputs = [source] if source and source.is_file() else []
    usual, other = copies = "scenario.toml", "scenario-as-run.toml"
    taken = (out / usual).exists() and any(map((out / usual).samefile, inputs))
    names = (*FIT_FILES, "table.csv", other if taken else usual)
    return Destination("study", out, names, inputs, stale=copies)
