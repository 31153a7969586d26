"""What a simulated run tells a fit, and the true values to hold the fit against."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..agents.ecology import AgentClasses, Ecology
from ..model.scenario import Scenario
from ..tables.table import Table, read_table

_THRESHOLDS = ("alpha_star", "alpha", "margin", "p", "w_H", "g0", "floor")
_SCHEDULED = ("synthetic_share", "mediation", "admission", "admission_decay")
_SETTLING = 200  # further generations run to find the true plateau, the last quarter averaged


def measured_table(rows: Any, scenario: Scenario) -> Table:
    """The observed rows, with the scenario's own base where it has one."""
    base = None if scenario.base is None else scenario.base_distribution()
    return replace(read_table(rows), base=base)


def true_values(path: xr.Dataset) -> dict[str, float]:
    """The quantities that apply, at the last generation of one replicate."""
    values = {name: float(path[name][-1]) for name in _THRESHOLDS}
    values["synthetic_share"] = float(path["synthetic_share"][-1])
    values["pruning"] = float(path["pruning"].mean())
    return {name: value for name, value in values.items() if np.isfinite(value)}


def true_plateau(
    scenario: Scenario, last: int, seed: int, agents: AgentClasses
) -> dict[str, float]:
    """Run the same ecology on with its settings held, where they can be held."""
    if scenario.drift or scenario.trainers or scenario.curator.model_fields_set:
        return {}
    frozen = scenario.frozen(last)
    held = {
        name: getattr(frozen, name)
        for name in _SCHEDULED
        if getattr(frozen, name) != getattr(scenario, name)
    }
    past = Ecology(scenario, seed=seed, agents=agents, settings={"generations": last}).run()
    future = past.branch(held | {"generations": last + _SETTLING}).run()
    return {"plateau": float(future.to_dataset()["diversity"][0, -_SETTLING // 4 :].mean())}
