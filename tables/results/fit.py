"""A fit's summary and its record. docs/report.md explains each field."""

from math import nan
from typing import Any, Literal

from ...model.mechanisms.record import Mediation
from ...model.scenario.arms import Arm
from .answers import Answers
from .base import Number, Record, Result
from .design import Declared, PlanScores, Priors

POOR_BELOW = 0.002  # the smallest p-value, times the number of checks

type Failure = Literal["poor fit", "unconverged", "no loop"]


class Diagnostics(Result, frozen=True):
    converged: bool
    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int | None
    gradients: int = 0
    evaluations: int = 0
    sampler: Literal["tempered Metropolis", "Metropolis", "NUTS"] = "NUTS"
    attempts: int = 1


class ColumnCheck(Result, frozen=True):
    size_p: float
    runs_p: float
    loo_pit_p: Number = nan


class Outlier(Result, frozen=True):
    condition: str = ""
    column: str
    generation: int


class Checks(Result, frozen=True):
    faults: list[str] = []
    columns: dict[str, ColumnCheck] = {}
    outliers: list[Outlier] = []

    def failed(self, column: str) -> Literal["size", "runs"] | None:
        test, limit = self.columns[column], POOR_BELOW / (2 * len(self.columns))
        too_large = test.size_p < limit or test.loo_pit_p < limit
        return "size" if too_large else "runs" if test.runs_p < limit else None


class NoisePart(Result, frozen=True):
    kind: str
    column: str
    size: float


class Emulation(Result, frozen=True):
    """`straying` is the variance of fresh runs about the emulator, over what it allows."""

    free: Priors  # each setting's bounds
    runs: int
    straying: float


class ChosenModel(Result, frozen=True):
    route: Literal["table", "words", "emulated"] = "table"
    mediation: Mediation
    extras: list[str]
    loop_log_bayes_factor: Number
    noise: list[NoisePart]
    sites: list[str] = []
    inflation: float = 1.0
    emulation: Emulation | None = None


class Spectrum(Result, frozen=True):
    parameters: int
    rank: int
    null_directions: list[list[str]]


class TableUse(Result, frozen=True):
    name: str
    rows: int
    used: list[str]
    unused: list[str]
    not_fitted: dict[str, list[str]] = {}


class Soundness(Result, frozen=True):
    """What must be read before any answer."""

    converged: bool
    fit: Literal["ok", "poor"]
    loop: Literal["seen", "no sign"]

    @property
    def sound(self) -> bool:
        return self.converged and self.fit == "ok"

    @property
    def failure(self) -> Failure | None:
        """Why nothing that the model infers about the loop is a finding, if that is so."""
        if not self.sound:
            return "poor fit" if self.fit == "poor" else "unconverged"
        return None if self.loop == "seen" else "no loop"


class Summary(Answers, Soundness, frozen=True):
    """Its own answers are those of `condition`, the first. With only one, `conditions` is empty."""

    condition: str
    conditions: dict[str, Answers]
    collapse_level: float
    model: ChosenModel
    information: Spectrum
    diagnostics: Diagnostics
    checks: Checks
    table: TableUse
    conditional_on: dict[str, int | float]
    notes: list[str]
    truth: dict[str, float] = {}
    missed: list[str] = []
    plan: PlanScores | None = None

    @property
    def by_condition(self) -> dict[str, Answers]:
        return self.conditions or {self.condition: self}


class TableSource(Result, frozen=True):
    """The fields of a `Table` that are not arrays."""

    declared: Declared
    unused: tuple[str, ...]
    notes: tuple[str, ...]
    name: str
    relative: tuple[str, ...] = ()


class StoredMode(Result, frozen=True):
    z: list[float]
    mediation: Mediation
    extras: list[str]
    loop: bool
    held: dict[str, list[float]]
    noise: list[float]


class FitRecord(Record, frozen=True):
    kind = "fit"
    settings: Declared
    priors: Priors
    distributions: dict[str, str] = {}
    arms: dict[str, Arm] = {}
    draws: int
    summary: Summary
    table: TableSource
    mode: StoredMode | None  # only the table route has one
    agents: dict[str, str] = {}  # the user's classes, each with a digest of its code
    scenario: dict[str, Any] | None = None

    @property
    def free(self) -> Priors:
        return emulation.free if (emulation := self.summary.model.emulation) else {}
