"""Settings of the observation regime: Track A's conventions, and what a table records."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .. import rules
from ..errors import unknown_name
from ..measures import MEASURES
from ..traits import Amount, Noise, Settings, Share, Whole

Rank = Annotated[Whole, Field(ge=1)]
Floor = Annotated[Share, Field(ge=1e-300)]


class Probes(Settings):
    """Track A's conventions."""

    head: tuple[Rank, Rank] | None = None
    """First and last rank. By default 1 to 500, scaled by `types` ÷ 50,000."""
    mid: tuple[Rank, Rank] | None = None
    """By default 5,000 to 10,000, scaled likewise."""
    tail: tuple[Rank, Rank] | None = None
    """By default 25,000 to 35,000, scaled likewise."""
    weights: tuple[Amount, Amount, Amount] = rules.PROBE_WEIGHTS
    """The benchmark's relative weights on head, mid and tail recall."""
    recall_share: Annotated[Amount, Field(gt=0)] = rules.RECALL_SHARE
    """A probe is recalled while the model gives it this share of its base rate."""
    quality_weighting: Literal["base", "uniform", "model"] = "base"
    """Quality is the mean log probability of the head types, weighted by H0, equally or by P."""
    quality_floor: Floor = rules.PROBABILITY_FLOOR
    """The probability at which quality scores a lost type."""
    perplexity_floor: Floor = rules.PROBABILITY_FLOOR
    """The probability at which perplexity scores a lost type."""

    @model_validator(mode="after")
    def _weighs_something(self) -> Self:
        if not sum(self.weights):
            raise ValueError("at least one of the weights must be above 0")
        return self


class Observation(Settings):
    """How a run becomes a table."""

    columns: Annotated[list[str], Field(min_length=1)] = Field(
        default=["tail_mass", "mediation", "synthetic_share"]
    )
    """The measures to record."""
    noise: Noise = Field(default_factory=dict)
    """Standard deviations: one for all, or a table by column. Relative (lognormal, mean one) for
    Track B and perplexity, by default 0.03. Absolute for the rest, by default 0.01, and 0 for
    `synthetic_share`."""
    sample_tokens: Annotated[Whole, Field(ge=2, lt=10**9)] | None = None
    """Measure Track B on a sample of this size. By default on the whole."""
    every: Annotated[Whole, Field(ge=1)] = 1
    """Record generation 0 and each multiple of this."""

    @model_validator(mode="after")
    def _names_measures(self) -> Self:
        noisy = list(self.noise) if isinstance(self.noise, dict) else []
        for name in (*self.columns, *noisy):
            if name not in MEASURES:
                raise unknown_name("column", name, MEASURES)
        return self
