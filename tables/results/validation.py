"""The scores of `validate`, as counts of worlds. docs/validation.md explains them."""

from typing import Any

from .answers import Status, Verdict
from .base import Record, Result

SMALL_P = 0.05  # below this, lineages outlive any series and p is hardly defined
PAPER_CEILING = 0.9


class Coverage(Result, frozen=True):
    worlds: int
    covered: int
    identified_and_covered: int
    median_ratio: float
    median_error: float
    verdicts: dict[Verdict, int]


class Tally(Result, frozen=True):
    right: int
    wrong: int
    declined: int


class CaseScores(Result, frozen=True):
    about: str
    worlds: int
    converged: int
    poor: int
    false_alarms: int
    quantities: dict[str, Coverage]
    small_p: dict[str, Coverage]
    low_ceiling: dict[str, Coverage]
    free: list[str] = []
    outlook: Tally
    recovery: Tally
    mechanisms: dict[str, dict[str, dict[Status, int]]]


class ValidationRecord(Record, frozen=True):
    kind = "validation"
    worlds: int
    settings: dict[str, Any]
    summary: dict[str, CaseScores]
