"""The settings that a scenario has, each with its range and default."""

from typing import Annotated, Literal

from pydantic import Field

from .. import rules
from ..traits import Amount, Logistic, Number, Schedule, Settings, Share, Temperature, Tokens, Whole
from .observation import Observation, Probes
from .roles import CuratorTraits, KeyholderTraits, NamedTrainer, TrainerTraits, Writers

MOST_TYPES = 20_000_000

Exponent = Annotated[Number, Field(ge=0, le=10)]


class Fields(Settings):
    """Settings that are valid one by one. A `Scenario` has also checked them together."""

    types: Annotated[Whole, Field(ge=2, le=MOST_TYPES)] = rules.PAPER_TYPES
    """N, the number of types."""
    zipf_exponent: Exponent = 1.1
    """The base H0 falls with rank to this power."""
    base: tuple[float, ...] | None = Field(default=None, repr=False)
    """Your own H0: positive frequencies, or a text file with one on each line. They are ranked."""
    tail_rank: Annotated[Whole, Field(ge=1)] = 20_000
    """The tail is the types ranked above this. Unless set, it stays at 40% of `types`."""
    training_tokens: Tokens = 1_000_000
    """M, the size of each corpus."""
    rare_count: Annotated[Whole, Field(ge=1, le=rules.MOST_RARE_COUNT)] = rules.RARE_COUNT
    """`rare_word_survival` follows the words seen at most this often in corpus 0."""
    generations: Annotated[Whole, Field(ge=0, le=100_000)] = 40
    """The last generation. Rows run from 0 to this."""
    start: Literal["healthy", "collapsed"] = "healthy"
    """Corpus 0 is drawn from H0, or from the commonest type plus `start_fresh` of H0."""
    start_fresh: Share = rules.COLLAPSED_FRESH
    """The share of H0 in a collapsed start."""
    temperature: Temperature = 0.98
    """T. Below 1, training sharpens the counts."""
    singleton_weight: Share = 0.0
    """The weight of a type seen once: 0 loses it, 1 keeps it."""
    leak: Share = 0.0
    """The weight of the pretrained base in each trained model."""
    pretrained_exponent: Exponent | None = None
    """The pretrained base is Zipf with this exponent. By default it is H0."""
    key_tilt: Annotated[Number, Field(ge=0, le=10)] = 0.0
    """δ, the size of the watermark."""
    alpha: Amount | None = None
    """α. Setting it turns the ratchet on, in place of `mediation`."""
    mediation_min: Share = 0.14
    """The ratchet's lowest m."""
    mediation_max: Share = 0.88
    """The ratchet's highest m."""
    mediation: Schedule | None = 0.14
    """m, as a number or a curve in time. Setting it turns the ratchet off."""
    synthetic_share: Schedule = Logistic(start=0.06, end=0.9, rate=0.125, midpoint=9.7)
    """s, as a number or a curve in time."""
    admission: Share = 0.97
    """w_H, the share of human text admitted at par, before any decay."""
    admission_decay: Share = 0.0
    """Field Remapping: the share of w_H lost each generation."""
    novelty: Share = 1.0
    """g₀, the share of unmediated text that is fresh."""
    drift: Annotated[Number, Field(ge=-1, le=1)] = 0.0
    """The growth rate, per generation, of the tail's weight in fresh text."""
    writers: Writers = Field(default_factory=Writers)
    curator: CuratorTraits = Field(default_factory=CuratorTraits)
    trainer: TrainerTraits = Field(default_factory=TrainerTraits)
    trainers: dict[str, NamedTrainer] = Field(default_factory=dict)
    keyholder: KeyholderTraits = Field(default_factory=KeyholderTraits)
    probes: Probes = Field(default_factory=Probes)
    observation: Observation | None = None

    def bands(self) -> dict[str, tuple[int, int]]:
        """The first and last rank of each probe band."""
        scaled = rules.probe_bands(self.types)
        return {name: getattr(self.probes, name) or ranks for name, ranks in scaled.items()}
