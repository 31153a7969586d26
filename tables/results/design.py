"""A design's record, its frozen plan, and a table's scores against that plan.

docs/preregistration.md describes the JSON form of each.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from ...model.rules import COLLAPSE_LEVEL
from ...model.scenario.arms import Arm
from ...model.traits import Settings, Share
from ...model.turning import TURNING_FALL
from ..writing.storage import FORMAT_VERSION
from .base import Number, Record, Result

type Decision = Literal["supported", "contradicted", "undecided", "untestable"]
type Declared = dict[str, int | float | str | list[float]]
type Priors = dict[str, tuple[float, float]]

# The sets of candidates that a design compares, by their labels in its result.
PRESENT, EVERY, CHEAPEST = "present plan", "every candidate", "cheapest"
ONLY_A, ONLY_B = "Track A alone", "Track B alone"


@dataclass(frozen=True)
class Candidate:
    """A column that could be measured. One reading's standard `error` may be `relative` to it."""

    cost: float
    error: float
    relative: bool


class Rules(Settings):
    """The numbers in the decision rules."""

    turning_fall: Share = TURNING_FALL
    smallest_change: Share = 0.1
    collapse_level: Share = COLLAPSE_LEVEL
    synthetic_cap: Share = 0.45
    mediation_cap: Share = 0.5


class Rate(Result, frozen=True):
    """A share of simulated studies, with its 90% interval."""

    estimate: float
    low: float
    high: float


class Rates(Result, frozen=True):
    """How a rule fares in simulated studies. An unplanned hypothesis has none."""

    power: Rate | None = None
    false_positive_rate: Rate | None = None
    results: dict[Decision, float] = {}


class Registered(Rates, frozen=True):
    claim: str
    rule: str
    needs: dict[str, tuple[str, ...]]
    null: str
    planned: bool


class Aim(Result, frozen=True):
    """A quantity, the ratio that its interval should be within, and what a fit should give."""

    target: str
    precision: float
    ratio: Number
    verdict: str


class Study(Result, frozen=True):
    """The world that is taken as true, when it is measured, and what the fit will be told."""

    source: str
    scenario: dict[str, JsonValue]
    condition: str
    generations: Annotated[list[int], Field(min_length=1)]
    series: int
    seen_until: int | None
    declared: Declared
    known: Declared
    priors: Priors
    arms: dict[str, Arm] = Field(default={}, exclude_if=lambda arms: not arms)
    free: Priors = Field(default={}, exclude_if=lambda free: not free)
    seed: int


class Plan(Study, frozen=True):
    digest: str | None = None
    kind: Literal["plan"]
    format_version: Annotated[int, Field(le=FORMAT_VERSION)]
    aim: Aim
    measurements: dict[str, Candidate]
    worlds: int
    default_priors: Priors
    rules: Rules
    hypotheses: dict[str, Registered]
    versions: dict[str, str]


class WordOption(Result, frozen=True):
    """A lineage of so many `generations` after the first, and the target's expected interval."""

    generations: int
    seeds: int
    words: int
    ratio: Number


class WordPlan(Result, frozen=True):
    """For a fit of words that is `told` these. No lineage is enough while anything is `wanting`."""

    told: list[str]
    wanting: list[str]
    least: WordOption | None
    options: list[WordOption]


class Design(Study, Record, frozen=True):
    kind = "design"
    target: str
    precision: float
    notes: list[str]
    plan: Plan | None
    word_counts: WordPlan | None = None


class Scored(Result, frozen=True):
    claim: str
    result: Decision
    reason: str
    planned: bool


class PlanScores(Result, frozen=True):
    """`digest` is that of the plan as it was given, which is `intact` if it states the same."""

    digest: str
    intact: bool
    hypotheses: dict[str, Scored]
    deviations: list[str]
