"""What a simulated run tells a fit, and the true values to hold the fit against."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from ..agents.ecology import Ecology
from ..agents.members.society import AgentClasses
from ..model.errors import InputError
from ..model.mechanisms import JUDGED
from ..model.rules import COLLAPSE_LEVEL, SETTLING_GENERATIONS
from ..model.scenario.settings import Scenario
from ..model.traits import level
from ..tables.table import Table, read_table

_AT_THE_END = ("alpha_star", "alpha", "margin", "p", "w_H", "g0", "floor", "synthetic_share")
_SCHEDULED = ("synthetic_share", "mediation", "admission", "admission_decay")
_AVERAGED = 50  # the last generations of a settled run, which even out chance


def measured_table(rows: Any, scenario: Scenario) -> Table:
    """The observed rows, with the scenario's own base where it has one."""
    base = None if scenario.base is None else scenario.base_distribution()
    return replace(read_table(rows), base=base)


def true_values(path: xr.Dataset) -> dict[str, float]:
    """The quantities that apply, at the last generation of one replicate."""
    values = {name: float(path[name][-1]) for name in _AT_THE_END}
    values["pruning"] = float(path["pruning"].mean())
    return {name: value for name, value in values.items() if np.isfinite(value)}


def true_sizes(scenario: Scenario, generation: int) -> dict[str, float]:
    """The size of each mechanism that has one in this scenario, by its setting."""
    settings = {each.size: getattr(scenario, each.size) for each in JUDGED.values()}
    return {size: float(level(v, generation)) for size, v in settings.items() if v is not None}


def true_plateau(
    scenario: Scenario, last: int, seed: int, agents: AgentClasses
) -> dict[str, float]:
    """Run the same ecology on with its settings held, where they can be held."""
    if scenario.drift or scenario.trainers or scenario.curator.model_fields_set:
        return {}
    frozen = dict(scenario.frozen(last))
    held = {name: frozen[name] for name in _SCHEDULED if frozen[name] != getattr(scenario, name)}
    past = Ecology(scenario, seed=seed, agents=agents, settings={"generations": last}).run()
    future = past.branch(held | {"generations": last + SETTLING_GENERATIONS}).run()
    return _at_rest(future)


def true_recovery(
    scenario: Scenario, generation: int, seed: int, agents: AgentClasses
) -> Literal["trapped", "recovers"] | None:
    """What the agents do when started collapsed, with the settings held as at `generation`.

    None where the settings cannot be held.
    """
    if scenario.drift:
        return None
    try:
        held = scenario.frozen(generation)
    except InputError:
        return None
    start = {"start": "collapsed", "start_fresh": None, "generations": SETTLING_GENERATIONS}
    ecology = Ecology(held, seed=seed, agents=agents, settings=start).run()
    return "trapped" if min(_at_rest(ecology).values()) < COLLAPSE_LEVEL else "recovers"


def _at_rest(ecology: Ecology) -> dict[str, float]:
    """Where a long run's tail has settled: its mass and its types, against fresh human text's."""
    records, tail = ecology.datacollector.model_vars, ecology.base[ecology.settings.tail_rank :]
    sizes = np.array([trainer.training_tokens for trainer in ecology.trainers])
    healthy = np.dot(ecology.market, -np.expm1(-sizes[:, None] * tail).mean(axis=1))
    mass, coverage = (np.mean(records[name][-_AVERAGED:]) for name in ("diversity", "coverage"))
    return {"plateau": float(mass), "richness_plateau": float(coverage / healthy)}
