"""What human text is like, where a table begins, and how its audits err."""

from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from .. import rules
from ..columns import MOST_TYPES, ByType
from ..traits import Amount, Exponent, Settings, Share, Steepening, Tokens, Whole
from .record import ANY, POSITIVE, Context, Mechanism, Parameter

_shared = partial(Parameter, pooling=1.0)  # one value for all of a table's conditions


def _may_deplete(context: Context) -> bool:
    """A laboratory lineage of real text draws on a finite pool, and coverage feels how.

    All-synthetic runs cannot tell that from a steeper tail, so leaving the two to the evidence
    would hide a real doubt. Where the words are ranked, their bursts are fitted instead.
    """
    declared = context.toy or "pool_depletion" in context.known
    return context.covered and not (context.has_writers or declared or context.real_lineage)


class TextSettings(Settings):
    """The scenario's base, sizes and start."""

    types: Annotated[Whole, Field(ge=2, le=MOST_TYPES)] = rules.PAPER_TYPES
    """N, the number of types."""
    zipf_exponent: Exponent = 1.1
    """The base H0 falls with rank to this power."""
    base: ByType | None = Field(default=None, repr=False)
    """Your own H0: positive frequencies, or a text file with one on each line. They are ranked."""
    tail_rank: Annotated[Whole, Field(ge=1)] = 20_000
    """The tail is the types ranked above this. Unless set, it stays at 40% of `types`."""
    base_steepening: Steepening = 0.0
    """An extra exponent of rank, by which your own `base` is tilted."""
    tail_steepening: Steepening = 0.0
    """H0's extra exponent past `tail_rank`."""
    burstiness: Amount = 0.0
    """Variance ÷ mean, less 1, of a word's count in new human text."""
    burst_growth: Share = 0.0
    """In any text, that grows as this power of the word's expected count in a corpus."""
    pool_depletion: Share = 0.0
    """Human text comes from a pool with replacement (0) or without (1). The pool is corpus 0 if
    that is reused. Otherwise it holds the rarest type once, and is at least two corpora."""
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
    start_counts: ByType | None = Field(default=None, repr=False)
    """Corpus 0 itself, as a count for each type by rank, or a file of them. If they do not add up
    to `training_tokens`, it is drawn from them."""
    initial_diversity: Share = 1.0
    """D of a healthy start. What its tail lacks goes to the other types."""
    initial_steepening: Amount = 50.0
    """The extra exponent by which they share that. At 50, the commonest takes it all."""
    initial_clumping: Amount = 0.0
    """What corpus 0 adds to `burstiness`."""


MECHANISMS = {
    "finite_pool": Mechanism(
        "Finite pool",
        "Fresh text is drawn from a pool without replacement.",
        {
            "pool_depletion": _shared(
                "fresh text drawn with replacement (0) or without (1)",
                "linear",
                (-0.3, 1.3),
                softness=0.03,
            )
        },
        optional=True,
        kept=_may_deplete,
    ),
    "bursty_words": Mechanism(
        "Bursty words",
        "A real word that appears once tends to appear again.",
        {
            "burstiness": _shared(
                "variance ÷ mean of a word's count in fresh text, less 1",
                "log",
                (0.05, 4.0),
                POSITIVE,
            )
        },
        optional=True,
        kept=lambda c: c.real_lineage,
    ),
    "base": Mechanism(
        "The base",
        "Human words' rates fall as a power of their rank.",
        {
            "zipf_exponent": _shared(
                "of H0; with a measured base, the extra exponent", "linear", (0.85, 1.35), POSITIVE
            )
        },
    ),
    "steeper_tail": Mechanism(
        "Steeper tail",
        "Those rates fall faster in the tail.",
        {
            "tail_steepening": _shared(
                "H0's extra exponent past tail_rank", "linear", (-0.3, 0.8), ANY
            )
        },
        optional=True,
        kept=lambda c: c.real_lineage or _may_deplete(c),
        tried=lambda c: not c.toy,
        starts=({"tail_steepening": 0.0},),
    ),
    "depleted_start": Mechanism(
        "Depleted start",
        "Generation 0 has already lost some of its tail.",
        {
            "initial_diversity": Parameter(
                "D of generation 0", "log", (0.01, 1.0), softness=0.03, absent=1.0
            )
        },
        optional=True,
        tried=lambda c: c.toy and c.levels,
        starts=({"initial_diversity": 0.9}, {"initial_diversity": 0.1}),
    ),
    "late_start": Mechanism(
        "Late start",
        "The loop was at work before the first row.",
        {
            "initial_steepening": Parameter(
                "its extra exponent before the tail", "log", (0.02, 0.5), POSITIVE, absent=50.0
            ),
            "initial_clumping": Parameter(
                "its counts' variance ÷ mean, less 1", "log", (0.3, 10.0), POSITIVE
            ),
        },
        optional=True,
        tried=lambda c: (
            c.known.get("initial_diversity") != 1
            and (c.has_writers or c.toy)
            and c.levels
            and not c.measured_base
        ),
        starts=tuple({"initial_diversity": d, "singleton_weight": 0.1} for d in (0.6, 0.15)),
        requires=("initial_diversity",),
    ),
    "audit_bias": Mechanism(
        "Audit bias",
        "The audit of w_H is off by a constant factor.",
        {"admission_bias": _shared("log error of the audit", "linear", (-0.2, 0.2), ANY)},
        optional=True,
    ),
    "survey_bias": Mechanism(
        "Survey bias",
        "The survey of g₀ is off by a constant factor.",
        {"novelty_bias": _shared("log error of the survey", "linear", (-0.2, 0.2), ANY)},
        optional=True,
    ),
}
