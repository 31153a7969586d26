"""Settings of the four kinds of agent. Every default leaves the paper's toy as it is."""

from typing import Annotated, Literal

from pydantic import Field

from ..traits import (
    AmountTrait,
    Choice,
    Settings,
    Share,
    ShareTrait,
    TemperatureTrait,
    Tokens,
    Whole,
)

Data = Literal["replace", "accumulate", "accumulate-subsample"]


class WriterTraits(Settings):
    """What one writer can have of its own."""

    output: AmountTrait = 1.0
    """How much it writes, relative to the others."""
    alpha: AmountTrait | None = None
    """Its responsiveness α. Under `[writers]`, a distribution about the scenario's `alpha`."""
    novelty: ShareTrait | None = None
    """Its g₀. Under `[writers]`, a distribution about the scenario's `novelty`."""
    mediation: ShareTrait | None = None
    """A fixed m. Under `[writers]`, a distribution about the scenario's `mediation`."""
    model: Choice | None = None
    """The trainer whose model it uses, or a table of odds. By default all, by market share."""
    niche: Choice | None = None
    """Its community, or a table of odds. Each owns a slice of the tail, by its output."""
    influence: ShareTrait = 0.0
    """The weight of its neighbours' last mediation in its own (everyone's, with no network)."""
    declaration: ShareTrait = 0.0
    """The share of its mediated text that it declares, at the start."""
    learning: AmountTrait = 0.0
    """How fast the log odds of declaring follow what declaring gains or loses."""
    candour: ShareTrait = 0.0
    """What declaring is worth to it for its own sake, in units of admitted text."""
    curatorial_exit: ShareTrait = 0.0
    """Its chance of leaving in a generation, per share of its text that is not admitted."""
    economic_exit: ShareTrait = 0.0
    """Its chance of leaving, per share of its market lost to rejection and to synthetic text."""
    infrastructural_exit: ShareTrait = 0.0
    """Its chance of writing only through a model from then on, per share not admitted."""


class Group(WriterTraits):
    """A named group of writers. Traits that it does not set come from `[writers]`."""

    share: Annotated[Share, Field(gt=0)]
    """Its share of the writers. Any that are left over form the group `others`."""


class Network(Settings):
    """Who influences whom."""

    kind: Literal["small-world", "scale-free", "random"] = "small-world"
    """Watts–Strogatz, Barabási–Albert or Erdős–Rényi."""
    degree: Annotated[Whole, Field(ge=2, le=1000, multiple_of=2)] = 6
    """The mean number of neighbours: an even number."""
    rewiring: Share = 0.1
    """The share of a small world's ties that are long."""
    edges: list[tuple[int, int]] | None = None
    """Your own graph instead, as pairs of writers, numbered from 0 in the order of the groups."""


class Writers(WriterTraits):
    """The population of writers."""

    count: Annotated[Whole, Field(ge=1, le=10_000_000)] | None = None
    """How many. By default 1, or 1,000 if they can differ."""
    individuals: bool = False
    """One Mesa agent a writer, not one cohort a group. Results are the same, and slower."""
    record: bool = False
    """Keep a record of every writer in every generation."""
    network: Network | None = None
    """Who influences whom."""
    groups: dict[str, Group] = Field(default_factory=dict)
    """Named groups."""


class CuratorTraits(Settings):
    """What a curator can see, and its policy."""

    admission: ShareTrait | None = None
    """A named trainer's own w_H, in place of the scenario's."""
    admission_decay: ShareTrait | None = None
    """A named trainer's own decay of w_H, in place of the scenario's."""
    granularity: Literal["none", "coarse", "fine"] = "none"
    """Labels tell nothing; tell synthetic text from the rest; or tell mediated text too."""
    miss_rate: ShareTrait = 0.0
    """The share of undeclared machine text that its detector passes as human."""
    false_alarm_rate: ShareTrait = 0.0
    """The share of human text that its detector flags."""
    discount: ShareTrait = 0.0
    """The share that it drops of the text labelled mediated."""
    synthetic_cap: ShareTrait = 1.0
    """The most of the corpus that may be labelled synthetic."""
    mediation_cap: ShareTrait = 1.0
    """The most of the rest that may be labelled mediated."""


class TrainerTraits(Settings):
    """How a model is trained and sampled."""

    market_share: AmountTrait = 1.0
    """Its model's share of all model text, relative to the others."""
    truncation: Annotated[Whole, Field(ge=1, le=1000)] = 1
    """Types seen fewer times than this are lost, whatever `singleton_weight` is."""
    data: Data = "replace"
    """Train on the newest corpus, on all so far, or on M tokens drawn from all so far."""
    human_text: Literal["redraw", "reuse"] = "redraw"
    """Fresh text is new, or is drawn again from generation 0's corpus."""
    top_p: ShareTrait = 1.0
    """Sample only from the likeliest types that together have this probability."""
    top_k: Annotated[Whole, Field(ge=1)] | None = None
    """Sample only from this many of the likeliest types."""
    carry_over: ShareTrait = 0.0
    """The weight of its last model in the next: continued training."""
    disclosure: ShareTrait = 0.0
    """The share of its model's synthetic text that is labelled as such."""


class NamedTrainer(TrainerTraits):
    """One of several trainers. What it does not set comes from `[trainer]` and the scenario."""

    temperature: TemperatureTrait | None = None
    """Its own T."""
    singleton_weight: ShareTrait | None = None
    """Its own weight on singletons."""
    training_tokens: Tokens | None = None
    """Its own corpus size."""
    leak: ShareTrait | None = None
    """Its own weight on the pretrained base."""
    teacher: str | None = None
    """The trainer that it distils from."""
    distillation: ShareTrait = 0.0
    """The share of its corpus that the teacher's model writes."""
    curator: CuratorTraits = Field(default_factory=CuratorTraits)
    """Its own curator. What this does not set comes from `[curator]`."""


class KeyholderTraits(Settings):
    """The key, and who can detect it. The size of the mark is `key_tilt`."""

    key: Literal["fixed", "rotating"] = "fixed"
    """One key for the run, or a new one each generation."""
    contexts: Annotated[Whole, Field(ge=1, le=4096)] = 1
    """The number of independent keys whose marked distributions are averaged."""
    key_seed: Annotated[Whole, Field(ge=0, lt=2**63)] | None = None
    """Draw the key from this seed, the same in every replicate. By default each has its own."""
    trainers: list[str] | None = None
    """The trainers that it owns and marks. By default all."""
    sweep: Share = 0.0
    """The share of the text offered to its own trainers that it checks for the mark and drops."""
    shared_detection: Share = 0.0
    """The share of other trainers' text that it lets them check."""
    edit_survival: Share = 0.5
    """The chance that the mark can still be detected in text that a writer has edited."""
