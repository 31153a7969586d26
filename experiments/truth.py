"""What a simulated run tells a fit, and the true values to hold the fit against."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from ..agents.ecology import Ecology
from ..agents.members.society import AgentClasses
from ..model.mechanisms import JUDGED
from ..model.quantities import PLATEAUS
from ..model.rules import COLLAPSE_LEVEL, SETTLING_GENERATIONS, presence
from ..model.scenario.settings import Scenario
from ..model.traits import level
from ..tables.results.fit import Summary
from ..tables.table import Table, read_table

_AT_THE_END = ("alpha_star", "alpha", "margin", "p", "w_H", "g0", "floor", "synthetic_share")
_NO_TAIL = 0.001  # plateaus this near to each other differ by a few tokens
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


def true_settings(scenario: Scenario, keys: Iterable[str]) -> dict[str, float]:
    """Those of these settings that are one number in this scenario."""
    return {key: value for key in keys if (value := scenario.number(key)) is not None}


def missed(summary: Summary, truth: Mapping[str, float]) -> list[str]:
    """The quantities whose stated intervals miss their true values."""
    found = []
    for name, entry in summary.quantities.items():
        if name in truth and entry.verdict in ("identified", "weak"):
            gap = max(entry.low - truth[name], truth[name] - entry.high)
            if gap > (_NO_TAIL if name in PLATEAUS else 1e-6 * abs(truth[name])):
                found.append(name)
    return found


def true_plateau(
    scenario: Scenario, last: int, seed: int, agents: AgentClasses
) -> dict[str, float]:
    """Run the same ecology on with its settings held, where they can be held."""
    if scenario.drift:
        return {}
    past = Ecology(scenario, seed=seed, agents=agents, settings={"generations": last}).run()
    try:
        return at_rest(run_on(past))
    except Exception:  # a user's agent may fail in any way past its scenario's end
        return {}


def true_recovery(
    scenario: Scenario, generation: int, seed: int, agents: AgentClasses
) -> Literal["trapped", "recovers"] | None:
    """What the agents do when started collapsed, with the settings held as at `generation`.

    None where the settings cannot be held.
    """
    if scenario.drift:
        return None
    try:
        ecology = Ecology(from_collapse(scenario, generation), seed=seed, agents=agents).run()
    except Exception:
        return None
    return "trapped" if min(at_rest(ecology).values()) < COLLAPSE_LEVEL else "recovers"


def run_on(past: Ecology) -> Ecology:
    """A branch that has settled, with whatever followed time standing still."""
    end = {"generations": past.generation + SETTLING_GENERATIONS}
    future = past.branch(_held(past.settings, past.generation).with_values(end))
    past.dissolve()
    return future.run()


def from_collapse(scenario: Scenario, generation: int) -> Scenario:
    """A long run from a collapsed start, with the settings held as at `generation`."""
    start = {"start": "collapsed", "start_fresh": None, "generations": SETTLING_GENERATIONS}
    return _held(scenario, generation).with_values(start)


def _held(scenario: Scenario, generation: int) -> Scenario:
    drift = [*(level(scenario.drift, n) for n in range(generation + 1)), 0.0]
    return scenario.frozen(generation).with_values({"drift": drift} if scenario.drift else {})


def healthy_coverage(ecology: Ecology, text: np.ndarray | None = None) -> float:
    """The expected coverage of corpora of human `text`, by default the base."""
    tail = (ecology.base if text is None else text)[ecology.settings.tail_rank :]
    found = [presence(x.training_tokens * tail, x.human_dispersion()) for x in ecology.trainers]
    shares = [trainer.market_share for trainer in ecology.trainers]
    return float(np.average(np.mean(found, axis=1), weights=shares))


def at_rest(ecology: Ecology) -> dict[str, float]:
    """Where a long run's tail has settled: its mass and its types, against fresh human text's.

    A tail that fresh text itself has lost is drift, and not collapse. The ecology is dissolved.
    """
    records, tail = ecology.datacollector.model_vars, slice(ecology.settings.tail_rank, None)
    texts = (ecology.base, ecology.fresh) if ecology.settings.drift else (ecology.base,)
    human = min(texts, key=lambda text: text[tail].sum())
    mass, coverage = (np.mean(records[name][-_AVERAGED:]) for name in ("tail_mass", "coverage"))
    plateaus = mass / human[tail].sum(), coverage / healthy_coverage(ecology, human)
    ecology.dissolve()
    return dict(zip(PLATEAUS, map(float, plateaus), strict=True))
