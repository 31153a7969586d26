"""What a sweep runs: its spec, read and checked, and the points that the spec lays out."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr
from pydantic import ValidationError, model_validator

from ...model.errors import InputError
from ...model.scenario import changes
from ...model.scenario.settings import PRESETS, load_scenario
from ...tables.results.sweep import SweepDesign
from .sensitivity import unit_samples

MOST_POINTS = 200_000
MOST_RUNS = 10_000_000
MOST_AXES = 16


class Spec(SweepDesign):
    """A sweep, as its user gives it."""

    scenario: Any
    """A preset, a scenario file (relative to the spec) or a table of settings."""
    seed: int | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.ranges and (self.sensitivity or "samples" in self.model_fields_set):
            raise ValueError("samples and sensitivity need [ranges] to sample from")
        if self.samples.bit_count() != 1:
            raise ValueError(f"samples must be a power of 2, such as 64, not {self.samples}")
        if self.sensitivity and self.samples < 16:
            raise ValueError("sensitivity needs at least 16 samples")
        for key, (low, high) in self.ranges.items():
            if low >= high:
                raise ValueError(f"ranges.{key} must be [lowest, highest], not [{low}, {high}]")
        for key, values in self.grid.items():
            if len(set(_labels(values))) < len(values):
                raise ValueError(f"grid.{key} lists a value twice: use replicates to repeat runs")
        named = [*changes.leaves(self.set), *self.grid, *self.ranges]
        for names in (named, [*self.grid, *self.ranges, *self.outcomes, *self.trajectories]):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{twice[0]} is set, swept or kept more than once: name it once")
        runs = math.prod(self.sizes().values())
        for what, size, limit in (
            ("swept settings", len(self.grid) + len(self.ranges), MOST_AXES),
            ("points", runs // self.replicates, MOST_POINTS),
            ("runs", runs, MOST_RUNS),
        ):
            if size > limit:
                raise ValueError(f"this sweep has {size:,} {what}, and the limit is {limit:,}")
        return self

    def sizes(self) -> dict[str, int]:
        """The length of each axis of runs."""
        sizes = {key: len(values) for key, values in self.grid.items()}
        if self.ranges:
            sizes["sample"] = self.samples * (len(self.ranges) + 2 if self.sensitivity else 1)
        return sizes | {"replicate": self.replicates}


class Points:
    """A spec under one seed: the settings at each of its points."""

    def __init__(self, spec: Spec, seed: int) -> None:
        self.spec, self.sizes = spec, spec.sizes()
        self.sampled: dict[str, np.ndarray] = {}
        if spec.ranges:
            unit = unit_samples(spec.samples, len(spec.ranges), crossed=spec.sensitivity, seed=seed)
            for column, (key, (low, high)) in zip(unit.T, spec.ranges.items(), strict=True):
                if spec.scenario.is_whole(key):
                    self.sampled[key] = (low + column * (high - low + 1)).astype(int)
                else:
                    self.sampled[key] = low + column * (high - low)

    def settings(self, index: tuple[int, ...]) -> dict[str, object]:
        """The changes to the scenario at a position along the axes."""
        at = dict(zip(self.sizes, index, strict=False))
        point = {key: values[at[key]] for key, values in self.spec.grid.items()}
        point |= {key: values[at["sample"]].item() for key, values in self.sampled.items()}
        return self.spec.set | point

    def coordinates(self) -> xr.Dataset:
        """The axes, with the sampled settings along `sample`."""
        counted = {name: np.arange(size) for name, size in self.sizes.items()}
        axes = counted | {key: _labels(values) for key, values in self.spec.grid.items()}
        return xr.Dataset(coords=axes | {key: ("sample", x) for key, x in self.sampled.items()})


def load_spec(
    spec: str | Path | Mapping[str, Any],
    settings: Mapping[str, Any] | None,
    agents: Sequence[type] = (),
) -> Spec:
    """A spec from a TOML file or a mapping, with its scenario loaded and `settings` added."""
    if isinstance(spec, Mapping):
        return _checked(dict(spec), settings, agents, Path())
    path = Path(spec)
    if not path.is_file():
        raise InputError(f"{path}: no such file. A sweep's spec is a TOML file")
    with changes.toml_file(path) as given:
        return _checked(given, settings, agents, path.parent)


def _checked(
    given: dict[str, Any], settings: Mapping[str, Any] | None, agents: Sequence[type], folder: Path
) -> Spec:
    for table in ("grid", "ranges"):
        if isinstance(given.get(table), Mapping):
            given[table] = changes.leaves(changes.nested(given[table]))
    if isinstance(fixed := given.get("set", {}), Mapping):
        given["set"] = changes.leaves(changes.nested(fixed))
        given["set"] |= changes.leaves(changes.nested(settings or {}))
    if (scenario := given.get("scenario")) is not None:
        if isinstance(scenario, str) and scenario not in PRESETS:
            scenario = folder / scenario if Path(scenario).suffix else scenario
        given["scenario"] = load_scenario(scenario, agents=agents)
    try:
        return Spec.model_validate(given)
    except ValidationError as error:
        raise changes.explained(error, Spec) from None


def _labels(values: list[Any]) -> np.ndarray:
    """Numbers and truth values label themselves; anything else is labelled by its text."""
    if all(isinstance(value, int | float) for value in values):
        return np.array(values)
    text = [x if isinstance(x, str) else json.dumps(x, default=str) for x in values]
    return np.array(text, dtype=object)
