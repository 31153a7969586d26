"""A forecast's record. docs/forecasting.md explains each field."""

from typing import Literal

from pydantic import JsonValue

from .base import Interval, Number, Record, Result

type Changes = dict[str, JsonValue]  # by the scenario's dotted keys


class Solution(Interval, frozen=True):
    """The value of `setting` that keeps the share `keep` of `measures`. `measure` limits it."""

    setting: str
    measure: str
    measures: list[str] = []
    keep: float
    direction: Literal["at least", "at most"]
    reachable: Number
    kept_anyway: Number
    best_share: float


class Score(Result, frozen=True):
    cells: int
    mean_error: float
    largest_error: float
    largest_relative_error: float | None
    coverage: float | None


class ForecastRecord(Record, frozen=True):
    kind = "forecast"
    verdict: Literal["supported", "conditional", "unreliable"]
    reasons: list[str]
    solution: Solution | None
    scores: dict[str, Score] | None
    settings: Changes
    start: int
    generations: int
    condition: str
    table: str
    fit_seed: int
