"""`simulate`: replicates of a scenario, from the start or from a checkpoint."""

from collections.abc import Iterable, Iterator, Mapping
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..model.errors import InputError
from ..model.progress import progress_bar
from ..model.scenario import casting
from ..model.scenario.settings import Scenario, ScenarioLike, load_scenario
from ..tables.writing.storage import resolve_seed
from .ecology import Ecology
from .forking import forked_trajectories
from .history import checkpoint
from .history.recording import VARIABLES, Trajectory
from .members.society import AgentClasses, agent_classes
from .results import dataset

if TYPE_CHECKING:
    import xarray as xr

MOST_VALUES = 250_000_000  # recorded numbers in one result: 2 GB


def simulate(
    scenario: ScenarioLike,
    *,
    seed: int | None = None,
    replicates: int | Iterable[int] = 1,
    settings: Mapping[str, Any] | None = None,
    agents: AgentClasses = None,
    save: str | Path | None = None,
    workers: int = 1,
    progress: bool = False,
) -> xr.Dataset:
    """Run a scenario, and return every measure along (replicate, generation).

    `replicates` is a count, or the replicates' own numbers: a replicate depends only on the seed
    and its number. `agents` are your subclasses of Writer, Curator, Trainer or Keyholder. `save`
    names a checkpoint to write, which `resume` continues. `workers` above 1 forks that many
    processes, which start at once; for a cluster, or beside JAX, use `sweep`.
    """
    kinds = list(agent_classes(agents).values())
    scenario, seed = load_scenario(scenario, settings, kinds), resolve_seed(seed)
    numbers = _replicate_numbers(replicates, scenario)

    def world(number: int) -> Ecology:
        return Ecology(scenario, seed=seed, replicate=number, agents=kinds)

    if workers == 1:
        return _finish(map(world, numbers), len(numbers) * scenario.generations, save, progress)
    if save is not None:
        raise InputError("a checkpoint is written by one process: leave workers at 1")
    return dataset(forked_trajectories(world, numbers, workers, progress))


def resume(
    path: str | Path,
    *,
    settings: Mapping[str, Any] | None = None,
    agents: AgentClasses = None,
    save: str | Path | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Continue every replicate of a checkpoint to `generations`, and return the whole run.

    Other `settings` make it a branch: they act from the generation after the saved one.
    """
    kinds = list(agent_classes(agents).values())

    def worlds() -> Iterator[Ecology]:
        for count, snapshot in enumerate(checkpoint.read(path), start=1):
            ecology = checkpoint.restore(Ecology, snapshot, settings, kinds)
            _replicate_numbers(count, ecology.settings)
            if not ecology.running:
                raise InputError(
                    f"{path} is at generation {ecology.generation}: set generations above that"
                )
            yield ecology

    return _finish(worlds(), None, save, progress)


def _finish(
    worlds: Iterable[Ecology], steps: int | None, save: str | Path | None, progress: bool
) -> xr.Dataset:
    trajectories: list[Trajectory] = []

    def finished() -> Iterator[Ecology]:
        with progress_bar("Simulating", steps, progress) as advance:
            for ecology in worlds:
                while ecology.running:
                    ecology.step()
                    advance()
                trajectories.append(ecology.recorder.trajectory())
                yield ecology
                ecology.dissolve()

    if save is None:
        for _ in finished():
            pass
    else:
        checkpoint.write(save, map(checkpoint.capture, finished()))
    return dataset(trajectories)


def _replicate_numbers(replicates: int | Iterable[int], scenario: Scenario) -> range | list[int]:
    many = isinstance(replicates, Iterable)
    try:
        numbers = [index(n) for n in replicates] if many else range(index(replicates))
    except TypeError:
        numbers = []
    if not numbers or (many and len({n for n in numbers if n >= 0}) < len(numbers)):
        raise InputError(
            "replicates must be a count of 1 or more, or distinct numbers from 0, "
            f"not {replicates!r}"
        )
    sizes = casting.group_sizes(scenario)
    members = len(sizes) + len(casting.niche_names(scenario))
    members += sum(sizes.values()) * scenario.writers.record
    row = len(VARIABLES) * (1 + len(scenario.trainers)) + 7 * members
    if (values := len(numbers) * (scenario.generations + 1) * row) > MOST_VALUES:
        raise InputError(
            f"this run would record {values:,} numbers, and the limit is {MOST_VALUES:,}: "
            "use fewer replicates, generations or recorded writers, or a sweep"
        )
    return numbers
