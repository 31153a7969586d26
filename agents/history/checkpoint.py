"""Saving, resuming and branching an ecology. A checkpoint holds arrays and JSON, never code.

An agent's state is whatever differs from the same agent newly built, so a subclass has nothing
to declare, and a branch's new settings reach every trait.
"""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

import mesa
import numpy as np

from ...model.errors import InputError
from ...model.scenario import casting
from ...model.scenario.settings import Scenario, load_scenario
from ...tables.writing.destination import Destination
from ...tables.writing.seal import ROOM, check_seal, seal
from ...tables.writing.storage import RECORD, read_record, record
from ..members.society import AgentClasses
from .recording import OF_TRAINER, Recorded

KIND = "checkpoint"
_ARRAY, _TUPLE = "<array>", "<tuple>"
_FIXED = (
    *("types", "base", "zipf_exponent", "base_steepening", "tail_steepening", "tail_rank"),
    *("start", "start_fresh", "start_counts"),
    *("initial_diversity", "initial_steepening", "initial_clumping"),
)

type Plain = np.ndarray | float | str | list[Plain] | tuple[Plain, ...] | dict[str, Plain] | None


class Snapshot(TypedDict):
    """One replicate, under the keys that its JSON has."""

    seed: int
    replicate: int
    generation: int
    history: list[list[Any]]  # pairs of a first generation and the settings from then on
    classes: list[str]
    agents: list[dict[str, Plain] | None]  # None for one that was removed
    fresh: np.ndarray
    postings: np.ndarray
    records: dict[str, np.ndarray]
    random: list[Any]  # the states of Mesa's two generators


def capture(ecology: Recorded) -> Snapshot:
    """A copy of everything that the next generation depends on, and of the records so far."""
    new = _assembled(type(ecology), ecology.settings, *ecology.streams, ecology.kinds.values())
    return {
        "seed": ecology.streams.seed,
        "replicate": ecology.streams.replicate,
        "generation": ecology.generation,
        "history": [[since, settings] for since, settings in ecology.history],
        "classes": [kind.__name__ for kind in ecology.kinds.values()],
        "agents": [_state(*pair) for pair in _paired(ecology, new)],
        "fresh": ecology.fresh.copy(),
        "postings": ecology.population.postings.copy(),
        "records": ecology.recorder.trajectory().values,
        "random": [ecology.random.getstate(), ecology.rng.bit_generator.state],
    }


def restore[E: Recorded](
    kind: type[E],
    snapshot: Snapshot,
    settings: Mapping[str, Any] | Scenario | None,
    agents: AgentClasses,
) -> E:
    """The ecology of a snapshot, under `settings` from its next generation."""
    history = [(since, load_scenario(given)) for since, given in snapshot["history"]]
    generation, before = snapshot["generation"], history[-1][1]
    start, change = (settings, None) if isinstance(settings, Scenario) else (before, settings)
    after = load_scenario(start, change, agents)
    _refuse_new_structure(before, after)
    ecology = _assembled(kind, after, snapshot["seed"], snapshot["replicate"], agents)
    for saved, given in zip(snapshot["classes"], ecology.kinds.values(), strict=True):
        if saved != given.__name__:
            raise InputError(
                f"this run was made with {saved}, not {given.__name__}: give that agent"
            )
    old = _assembled(
        kind, load_scenario(before, None, agents), *ecology.streams, ecology.kinds.values()
    )
    for (agent, former), state in zip(_paired(ecology, old), snapshot["agents"], strict=True):
        if state is None:
            agent.remove()
            continue
        reset = _changed(agent, former)
        vars(agent).update({name: _plain(x) for name, x in state.items() if name not in reset})
    ecology.history = (
        history if after is before or not settings else [*history, (generation + 1, after)]
    )
    ecology.move_clock(generation)
    ecology.running = generation < after.generations
    ecology.fresh = snapshot["fresh"].copy()
    ecology.population.postings[:] = snapshot["postings"]
    for name, values in (_unrecorded(ecology) | snapshot["records"]).items():
        if values.ndim == 1:
            ecology.datacollector.model_vars[name][:] = values.tolist()
        else:
            ecology.recorder.details[name] = list(values)
    ecology.random.setstate(snapshot["random"][0])
    ecology.rng.bit_generator.state = snapshot["random"][1]
    return ecology


def _unrecorded(ecology: Recorded) -> dict[str, np.ndarray]:
    """The past of each measure that is newer than the checkpoint."""
    rows, trainers = ecology.generation + 1, len(ecology.trainers)
    blank = dict.fromkeys(ecology.datacollector.model_vars, np.full(rows, np.nan))
    if trainers > 1:
        blank |= {f"trainer_{name}": np.full((rows, trainers), np.nan) for name in OF_TRAINER}
    return blank


def destination(path: Path) -> Destination:
    return Destination("simulate --save", path.parent, [path.name])


def write(path: str | Path, snapshots: Iterable[Snapshot]) -> None:
    """Store snapshots in one zip of NumPy arrays and JSON, one at a time."""
    with destination(Path(path)).writing() as folder:
        _write_archive(folder / Path(path).name, snapshots)
        seal(folder / Path(path).name)


def _write_archive(path: Path, snapshots: Iterable[Snapshot]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = ROOM

        def stored(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                name = f"{len(archive.filelist)}.npy"
                with archive.open(name, "w", force_zip64=True) as file:
                    np.save(file, value, allow_pickle=False)
                return {_ARRAY: name}
            if isinstance(value, Scenario):
                return value.to_mapping()
            if isinstance(value, dict):
                return {key: stored(item) for key, item in value.items()}
            if isinstance(value, tuple):
                return {_TUPLE: stored(list(value))}
            return [stored(item) for item in value] if isinstance(value, list) else value

        count = 0
        for count, snapshot in enumerate(snapshots, start=1):
            archive.writestr(f"snapshot-{count}.json", json.dumps(stored(snapshot)))
        archive.writestr("record.json", record(KIND, snapshots=count)[RECORD])


def read(path: str | Path) -> Iterator[Snapshot]:
    """The snapshots in a checkpoint, one at a time."""
    sealed = check_seal(Path(path), "checkpoint")
    try:
        with zipfile.ZipFile(path) as archive:
            if not sealed and (broken := archive.testzip()):
                raise zipfile.BadZipFile(f"{broken} is damaged")

            def loaded(table: dict[str, str]) -> Any:
                if _ARRAY in table:
                    with archive.open(table[_ARRAY]) as file:
                        return np.load(file, allow_pickle=False)
                return tuple(table[_TUPLE]) if _TUPLE in table else table

            count = read_record({RECORD: archive.read("record.json")}, KIND)["snapshots"]
            for number in range(1, count + 1):
                yield json.loads(archive.read(f"snapshot-{number}.json"), object_hook=loaded)
    except Exception as error:  # a damaged zip fails in a dozen ways
        raise InputError(f"{path} is not a checkpoint that can be read: {error}") from None


def _assembled[E: Recorded](
    kind: type[E], settings: Scenario, seed: int, replicate: int, agents: AgentClasses
) -> E:
    ecology = kind.__new__(kind)
    ecology.assemble(settings, seed, replicate, agents)
    return ecology


def _paired(ecology: Recorded, new: Recorded) -> list[tuple[Any, Any]]:
    """Each agent of a new ecology, after the same agent in `ecology` (None if removed)."""
    present = {agent.unique_id: agent for agent in ecology.agents}
    return [(present.get(agent.unique_id), agent) for agent in new.agents]


def _changed(agent: mesa.Agent, new: mesa.Agent) -> list[str]:
    def same(value: Any, other: Any) -> bool:
        if isinstance(value, np.ndarray) or isinstance(other, np.ndarray):
            return np.array_equal(value, other)
        try:
            return bool(value == other)
        except ValueError:  # a container of arrays
            return False

    fresh = vars(new)
    return [
        name
        for name, value in vars(agent).items()
        if name != "model" and not (name in fresh and same(value, fresh[name]))
    ]


def _state(agent: mesa.Agent | None, new: mesa.Agent) -> dict[str, Plain] | None:
    if agent is None:
        return None
    owner = type(agent).__name__
    return {name: _plain(vars(agent)[name], f"{owner}.{name}") for name in _changed(agent, new)}


def _plain(value: object, owner: str = "") -> Plain:
    """A deep copy made of arrays and JSON values."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.copy()
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is list:
        return [_plain(item, owner) for item in value]
    if type(value) is tuple:
        return tuple(_plain(item, owner) for item in value)
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: _plain(item, owner) for key, item in value.items()}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise InputError(
        f"cannot save {owner}, a {type(value).__name__}: keep an agent's state in numbers, "
        "text, arrays, lists and dicts with text keys"
    )


def _refuse_new_structure(before: Scenario, after: Scenario) -> None:
    def structure(scenario: Scenario) -> dict[str, object]:
        groups = [casting.writer_traits(scenario, name) for name in casting.group_sizes(scenario)]
        return {name: getattr(scenario, name) for name in _FIXED} | {
            "writers.individuals": scenario.writers.individuals,
            "writers.record": scenario.writers.record,
            "the number of writers in each group": list(casting.group_sizes(scenario).items()),
            "the niches or their output": [(t.niche, t.output) for t in groups if t.niche],
            "the trainers' names": casting.trainer_names(scenario),
        }

    new = structure(after)
    for name, value in structure(before).items():
        if new[name] is not value and new[name] != value:
            raise InputError(f"a branch cannot change {name}: start a new run for that")
