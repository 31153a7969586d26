"""A design for free settings, by an emulator that is learned around the scenario's own values."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from ...agents.observe import observe
from ...agents.simulate import simulate
from ...inference.design.search import Search
from ...inference.emulated.information import planned_rows
from ...inference.emulated.planning import Pilot
from ...model.columns import COLUMNS
from ...model.errors import InputError, unknown_name
from ...model.scenario.observation import Observation
from ...model.scenario.settings import Scenario
from ...tables.results.design import Study
from ..emulation.fit import World
from ..emulation.simulator import Simulator, simulating
from ..runner import Runner
from ..truth import measured_table
from .request import Request

_PILOTS = 16  # runs whose median stands for the world


@contextmanager
def free_search(
    world: World,
    true: Scenario,
    request: Request,
    aim: tuple[str, float],
    runner: Runner,
    out: object,
    seed: int | None,
) -> Iterator[tuple[Search, Study, Simulator]]:
    """The search among sets of columns, what it takes as true, and the runs behind it."""
    scenario, kinds, free = world
    observation, candidates, times = request.of_scenario(scenario)
    middles = free.priors.values(np.zeros(len(free.keys)))
    given = np.array([true.number(key) for key in free.keys], float)
    values = np.where(np.isnan(given), middles, given)
    for key, value, (low, high) in zip(free.keys, values, free.bounds, strict=True):
        if not low <= value <= high:
            raise InputError(
                f"the design takes {key} = {value:g} as true, which is outside its range: widen "
                f"that, or give --set {key}=VALUE"
            )
    scenario = scenario.with_values(free.named(values) | {"generations": int(times[-1])})
    baseline = frozenset(observation.columns).intersection(candidates)
    present = [name for name in candidates if name in baseline] or [*candidates]
    run = simulate(scenario.with_values({"observation": Observation()}), seed=0, agents=kinds)
    table = measured_table(observe(run, columns=present), scenario)
    with simulating(*world, table, [*candidates], runner=runner, out=out, seed=seed) as agents:
        pilots = agents.courses(np.tile(values, (_PILOTS, 1)))
        rows = planned_rows(pilots, {name: candidates[name] for name in present}, times)
        rng = np.random.default_rng(agents.kept.seed)
        pilot = Pilot(free, values, rows, present, candidates, request.series, agents.courses, rng)
        if aim[0] not in pilot.targets:
            raise unknown_name("target", aim[0], pilot.targets)
        foresee = partial(pilot.foresee, pilot.learn(agents.advance))
        study = Study(
            source="",
            scenario={k: x for k, x in scenario.to_mapping().items() if k not in COLUMNS},
            condition="",
            generations=times.tolist(),
            series=request.series,
            seen_until=None,
            declared={},
            known={},
            priors={},
            free=free.ranges,
            seed=agents.kept.seed,
        )
        yield Search(pilot, foresee, pilot.targets, baseline, *aim), study, agents
