"""What a fit says of one condition. docs/report.md explains each field."""

from math import nan
from typing import Annotated, Literal

from pydantic import BeforeValidator, PlainSerializer

from ...model.quantities import COMBINATIONS, in_words
from .base import UNKNOWN, Interval, Number, Result

type Verdict = Literal["identified", "weak", "unidentified", "fixed", "not_applicable"]
type Status = Literal["present", "absent", "undecided"]
type Outlook = Literal["collapses", "holds", "undecided"]
type Recovery = Literal["trapped", "recovers", "undecided", "not_applicable"]
type Loss = Literal["mass", "types"]

_NAMES = {f"only {in_words(name)}": name for name in COMBINATIONS}
# A key of COMBINATIONS, or words for a combination of free settings. In JSON it is a phrase.
type CombinationName = Annotated[
    str,
    BeforeValidator(lambda given: _NAMES.get(given, given.removeprefix("only "))),
    PlainSerializer(lambda name: f"only {in_words(name)}"),
]


class AlphaBound(Result, frozen=True):
    at_least_if_at_minimum: float
    at_most_if_at_maximum: float


class Estimate(Interval, frozen=True):
    """One quantity, and how far the data identify it."""

    prior: Interval = UNKNOWN
    verdict: Verdict
    needs: Literal["more data", "another measurement"] | None = None
    ratio: Number = nan
    data_ratio: Number = nan
    contraction: Number = nan
    prior_sensitivity: Number = nan
    profile_rise: list[float] | None = None
    confounded_with: list[str] = []
    credit: list[str] = []
    would_help: list[list[str]] = []
    reason: str = ""
    bound: AlphaBound | None = None


class Finding(Interval, frozen=True):
    """One mechanism. The interval is that of `measure`."""

    status: Status
    measure: str
    log_bayes_factor: float | None
    confounded_with: list[str]


class ClaimTest(Interval, frozen=True):
    """One of the paper's mappings. The interval is that of its effect."""

    result: Literal["supported", "contradicted", "undecided", "untested"]


class Change(Result, frozen=True):
    """A column's first value, of generation `since`, and its last."""

    first: float
    last: float
    direction: Literal["rose", "fell"] | None
    since: int = 0
    same_size: bool = True


class WordChange(Result, frozen=True):
    """A word's count in the first text and in the last."""

    word: str
    first: int
    last: int


class Answers(Result, frozen=True):
    outlook: Outlook
    outlook_reason: str
    collapse_probability: float
    collapse_of: list[Loss] = []
    recovery: Recovery
    recovery_reason: str
    trap_probability: Number
    last_generation: int
    quantities: dict[str, Estimate]
    identified_combinations: list[CombinationName]
    mechanisms: dict[str, Finding]
    mappings: dict[str, ClaimTest]
    now: dict[str, Interval]
    parameters: dict[str, Interval]
    changes: dict[str, Change]
    lost_words: list[WordChange] = []
    grown_words: list[WordChange] = []
