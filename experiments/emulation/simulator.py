"""Runs of the agents at the values that a fit asks for: shared among workers, and kept."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from itertools import batched
from typing import Any

import numpy as np

from ...agents.loading import code_digest
from ...agents.members.writer import Writer
from ...inference.emulated.answers import Fates
from ...inference.emulated.free import Free, Ranges, check_free
from ...inference.emulated.information import DERIVED
from ...inference.emulated.readings import Courses
from ...inference.quantities import STATE
from ...model.compiled.streams import Streams
from ...model.errors import InputError
from ...model.progress import progress_bar
from ...model.scenario import casting, consistency
from ...model.scenario.changes import leaves, nested
from ...model.scenario.settings import Scenario
from ...tables.table import Table
from ...tables.writing.kept import Kept
from ..runner import Runner
from .runs import Recipe, Run, refuse_impossible

_BATCH, _LONG_BATCH = 16, 2  # runs that travel and are kept together: a few tenths of a second
_MOST_SERIES = 4  # a mean of more is taken to be as noisy as one of four, which bounds the work
_RECORDED = (*STATE, *DERIVED, "pruning", "fresh_share", "fresh_tail")
_CORNERS = 64


def with_free(
    start: Scenario, settings: Mapping[str, Any], ranges: Ranges
) -> tuple[Scenario, Free]:
    """The scenario with these `settings`, and the free ones at their priors' medians."""
    ranges = leaves(nested(ranges))
    for key in ranges:
        if key in leaves(nested(settings)):
            raise InputError(f"{key} is both set and free: give one")
        if key.partition(".")[0] in ("generations", "observation"):
            raise InputError(f"{key} cannot be free: the table shows when and how it was measured")
        if "/" in key:
            raise InputError(f"a fit cannot store '{key}': give that name no slash")
    free = check_free(ranges, start.is_whole)
    middle = free.priors.values(np.zeros(len(ranges)))
    scenario = start.changed(settings, beside=free.named(middle))
    sides = np.random.default_rng(0).integers(2, size=(_CORNERS, len(ranges)))
    corners = np.unique(free.bounds[np.arange(len(ranges)), sides], axis=0)
    inner = free.bounds[:, 0] + free.priors.whole  # not every whole number may do
    refuse_impossible(scenario, [*map(free.named, (*corners, inner))])
    return scenario, free


def idle_settings(scenario: Scenario, free: Free) -> dict[str, str]:
    """Why each free setting that can have no effect has none."""
    return {key: why for key in free.keys for _, why in consistency.idle_among(scenario, [key])}


@dataclass
class Simulator:
    recipe: Recipe
    free: Free
    runner: Runner
    kept: Kept
    advance: Callable[..., None]
    count: int = 0
    _trusts_kept: bool | None = field(default=None, init=False)

    def courses(self, values: np.ndarray) -> Courses:
        lived = self._run(self.recipe.courses, values, _BATCH, "Running the agents")
        return dict(zip(self.recipe.columns, np.moveaxis(lived, -1, 0), strict=True))

    def fates(self, values: np.ndarray) -> Fates:
        def settled(work: Callable[..., np.ndarray]) -> np.ndarray | str:
            try:
                return self._run(work, values, _LONG_BATCH, "Running them on until they settle")
            except Exception as error:  # a user's agent may fail in any way past the table's end
                cause = f"{type(error).__name__}: {error}".removeprefix("InputError: ")
                return f"These agents cannot be run on with their settings held: {cause}."

        scenario = self.recipe.scenario
        groups = (casting.writer_traits(scenario, name) for name in casting.group_sizes(scenario))
        ratchet = any(traits.alpha is not None for traits in groups)
        ratchet |= any(issubclass(kind, Writer) for kind in self.recipe.kinds)  # or its own rule
        return Fates(
            settled(self.recipe.onward), settled(self.recipe.collapse) if ratchet else None
        )

    def _run(
        self, work: Callable[..., np.ndarray], values: np.ndarray, batch: int, label: str
    ) -> np.ndarray:
        runs = enumerate(map(self.free.named, values), self.count)
        tasks = [*batched(runs, batch, strict=False)]
        found = [self._earlier(work, task) for task in tasks]
        missing = [at for at, lived in enumerate(found) if lived is None]
        self.count += len(values) - sum(len(tasks[at]) for at in missing)
        for at, lived in self.runner.stream(work, [tasks[at] for at in missing]):
            found[missing[at]], content = lived, BytesIO()
            np.save(content, lived, allow_pickle=False)
            self.kept.put(self._key(work, tasks[missing[at]]), content.getvalue())
            self.count += len(lived)
            self.advance(len(lived), f"{label} ({self.count:,} runs)")
        return np.concatenate([lived for lived in found if lived is not None])

    def _earlier(self, work: Callable[..., np.ndarray], task: Sequence[Run]) -> np.ndarray | None:
        """Code can change behind an unchanged record, so the first kept run is made again."""
        if self._trusts_kept is False or not (content := self.kept.get(self._key(work, task))):
            return None
        lived = np.load(BytesIO(content), allow_pickle=False)
        if self._trusts_kept is None:
            self._trusts_kept = np.allclose(work(task[:1])[0], lived[0], equal_nan=True)
        return lived if self._trusts_kept else None

    def _key(self, work: Callable[..., np.ndarray], task: Sequence[Run]) -> object:
        return work.__name__, self.recipe.seed, task


@contextmanager
def simulating(
    scenario: Scenario,
    kinds: Sequence[type],
    free: Free,
    table: Table,
    further: Sequence[str],
    *,
    runner: Runner,
    out: Any,
    seed: int | None,
) -> Iterator[Simulator]:
    """The agents, measured as the table was and in `further` columns. Runs are kept in `out`."""
    rows: Any = table.rows
    sizes = rows.groupby("generation")["sample_tokens"].mean().dropna()
    first = rows.loc[rows["generation"].idxmin()]
    reading: Any = {
        "columns": [*dict.fromkeys((*table.measures, *further, *_RECORDED))],
        "measured": table.measures,
        "relative": table.relative,
        "first": int(first["generation"]) * all(first[name] == 1 for name in table.relative),
        "samples": {int(generation): int(size) for generation, size in sizes.items()},
        "series": _series(table),
    }
    scenario = scenario.with_values({"generations": int(rows["generation"].max())})
    kept = Kept(out, [scenario.to_mapping(), [*map(code_digest, kinds)], reading], seed)
    # A stream of their own, so that no run repeats one that a table was simulated from.
    recipe = Recipe(scenario, kinds, Streams(kept.seed).number("emulation"), **reading)
    shown, runner.progress = runner.progress, False
    with runner, progress_bar("Learning from runs of the agents", None, shown) as advance:
        yield Simulator(recipe, free, runner, kept, advance)


def _series(table: Table) -> int:
    """The fewest that any cell is the mean of."""
    counts: Any = table.rows.groupby("generation")[table.measures].count()
    return min(int(counts.where(counts > 0).min().min()), _MOST_SERIES)
