"""The record that a sweep carries."""

from typing import Annotated, Any

from pydantic import Field, JsonValue

from ...model.traits import Number, Settings
from .base import Record


class SweepDesign(Settings):
    """What is varied and kept. Every grid point is crossed with every sample and replicate."""

    set: dict[str, Any] = Field(default_factory=dict)
    """Settings changed in every run."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """The values of each setting to cross."""
    ranges: dict[str, tuple[Number, Number]] = Field(default_factory=dict)
    """The lowest and highest value of each setting to sample, uniformly."""
    samples: Annotated[int, Field(ge=2)] = 64
    """The number of Sobol' points: a power of 2."""
    sensitivity: bool = False
    """Add the runs that Sobol' indices need: samples × (ranges + 2) points in all."""
    replicates: Annotated[int, Field(ge=1)] = 1
    """Runs at each point. A replicate has the same noise at every point."""
    outcomes: list[str] = Field(
        default=["half_life", "detection", "detection_lag", "final_diversity"], min_length=1
    )
    """The numbers to keep from each run."""
    trajectories: list[str] = Field(default_factory=list)
    """The series to keep whole."""


class SweepRecord(Record, frozen=True):
    """`agents` has a digest of each class, and `ceilings` the value at which "never" begins."""

    kind = "sweep"
    spec: SweepDesign
    scenario: dict[str, JsonValue]
    agents: dict[str, str]
    axes: list[str]
    ceilings: dict[str, int | float]
