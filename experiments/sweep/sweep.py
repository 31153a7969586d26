"""`sweep`: grids, Sobol' samples and replicates of a scenario, streamed to Zarr."""

import itertools
import math
from collections.abc import Mapping
from copy import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr

from ...agents.loading import fingerprint
from ...agents.members.society import AgentClasses, own_classes
from ...model.errors import InputError
from ...model.progress import progress_bar
from ...model.scenario.settings import Scenario, load_scenario
from ...tables.results.sweep import SweepDesign, SweepRecord
from ...tables.writing.destination import try_writing
from ...tables.writing.storage import resolve_seed
from ..runner import Runner
from . import store as sweep_store
from .outcomes import THRESHOLDS, Outcomes, Run, Series
from .spec import Points, Spec, load_spec
from .store import Block, SweepStore

MOST_VALUES = 5_000_000_000  # numbers in one store: 40 GB before compression
_BLOCK_WORK = 2e8  # types × generations in one block: about a second
_STEP_OVERHEAD = 20_000  # what the agents add to a generation, in types
_STEPS_IN_A_SEARCH = 1200
_MEND = "choose another path, or delete it"


def sweep(
    spec: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    agents: AgentClasses = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Run every point of a spec (a TOML file or a mapping), and return what it keeps.

    The result has an axis for each grid setting, then `sample` and `replicate`. With `out` it is
    streamed to a Zarr store and read lazily, and a store left unfinished by the same sweep is
    resumed. `agents` are your own agent classes. Results do not depend on the workers.
    """
    runner = Runner(workers=workers, scheduler=scheduler, progress=progress)
    kinds = own_classes(agents)
    checked = load_spec(spec, settings, kinds)
    if out is not None:
        return _run(checked, Path(out), seed, kinds, runner)
    with TemporaryDirectory() as scratch:
        return _run(checked, Path(scratch) / "sweep", seed, kinds, runner).load()


def _run(spec: Spec, out: Path, seed: int | None, kinds: list[type], runner: Runner) -> xr.Dataset:
    earlier = sweep_store.stored_record(out)
    try_writing(out, ["zarr.json"])
    seeds = (seed, spec.seed, earlier.seed if earlier else None)
    seed = resolve_seed(next((choice for choice in seeds if choice is not None), None))
    points = Points(spec, seed)
    first, generations, work = _survey(points, runner.progress)
    outcomes = Outcomes(spec.scenario, seed, kinds, spec.outcomes, spec.trajectories, generations)
    outcomes.check(first)
    runs = math.prod(points.sizes.values())
    values = runs * (len(spec.outcomes) + len(spec.trajectories) * (generations + 1))
    if values > MOST_VALUES:
        raise InputError(
            f"this sweep would keep {values:,} numbers, and the limit is {MOST_VALUES:,}: "
            "keep fewer trajectories"
        )

    made = SweepRecord(
        spec=SweepDesign(**spec.model_dump(mode="json", exclude={"scenario", "seed"})),
        scenario=spec.scenario.to_mapping(),
        seed=seed,
        agents={kind.__name__: fingerprint(kind) for kind in kinds},
        axes=[*points.sizes, *points.sampled],
        ceilings=outcomes.ceilings(),
    )
    if earlier is None:
        layout = points.coordinates().assign_attrs(made.to_attrs())
        if spec.trajectories:
            layout.coords["generation"] = np.arange(generations + 1)
        variables = dict.fromkeys(spec.outcomes, ())
        variables |= dict.fromkeys(spec.trajectories, ("generation",))
        # Blocks are big enough to repay their writing, and many enough to share out.
        block_runs = max(min(int(_BLOCK_WORK / work), runs // 16, 256), 1)
        sweep_store.create(out, layout, tuple(points.sizes), variables, block_runs)
    store = SweepStore(out)
    if earlier is not None:
        _check_same_sweep(out, earlier, made, kinds)
        _check_same_code(out, store, points, outcomes)

    tasks = ((block, _runs(points, block)) for block in store.blocks(done=False))
    total = sum(1 for _ in store.blocks(done=False))
    label = f"{'Resuming' if earlier else 'Sweeping'} {runs:,} runs"
    with runner:
        work_on = partial(_run_block, outcomes)
        for _, (block, kept) in runner.stream(work_on, tasks, label=label, total=total):
            store.write(block, kept)
    return sweep_store.open_lazily(out)


def _survey(points: Points, progress: bool) -> tuple[Scenario, int, float]:
    """Check every point before any runs. Return the first, the most generations and most work."""
    base, generations, work = points.spec.scenario, 0, 0.0
    searches = len(THRESHOLDS.keys() & points.spec.outcomes)
    *shape, _ = points.sizes.values()
    total = math.prod(shape)
    with progress_bar("Checking every point", total, progress and total > 5000) as advance:
        for index in np.ndindex(*shape):
            scenario = base.changed(points.settings(index))
            generations = max(generations, scenario.generations)
            steps = scenario.generations + 1 + searches * _STEPS_IN_A_SEARCH
            work = max(work, steps * (scenario.types + _STEP_OVERHEAD))
            advance()
    return base.changed(points.settings((0,) * len(shape))), generations, work


def _runs(points: Points, block: Block) -> list[Run]:
    indices = itertools.product(*(range(cut.start, cut.stop) for cut in block))
    return [(points.settings(index), index[-1]) for index in indices]


def _run_block(outcomes: Outcomes, task: tuple[Block, list[Run]]) -> tuple[Block, Series]:
    block, runs = task
    shape = [cut.stop - cut.start for cut in block]
    kept = outcomes.of_runs(runs)
    return block, {name: x.reshape(*shape, *x.shape[1:]) for name, x in kept.items()}


def _check_same_sweep(
    out: Path, earlier: SweepRecord, made: SweepRecord, kinds: list[type]
) -> None:
    # Loading a stored scenario gives it the default of any setting that is newer than it.
    scenario = load_scenario(earlier.scenario, agents=kinds).to_mapping()
    earlier = replace(earlier, scenario=scenario, versions=made.versions)
    for (name, before), (_, now) in zip(earlier, made, strict=True):
        if before != now:
            raise InputError(f"{out} holds a sweep with a different {name.rstrip('s')}: {_MEND}")


def _check_same_code(out: Path, store: SweepStore, points: Points, outcomes: Outcomes) -> None:
    """Code can change behind an unchanged record, so one finished run is made again."""
    for block in itertools.islice(store.blocks(done=True), 1):
        corner = tuple(cut.stop - 1 for cut in block)
        for name, again in outcomes.of_runs(_runs(points, block)[-1:]).items():
            if not np.allclose(again[0], store.arrays[name][corner], rtol=1e-9, equal_nan=True):
                raise InputError(f"{out} was made by code that gave another {name}: {_MEND}")
