"""Every measure, as one record. The simulator, `measure`, the table reader, the fit and the
reports all go by these.

A Track B measure is a sum over words of a weight times one moment of the word's count. Each
source of counts gives the moments in its own way, so such a measure needs no code of its own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Literal, NamedTuple

from .rules import Array

# For a word with the share x of a sample: x, whether x > 0, −x·log x and x².
type Moment = Literal["mass", "presence", "entropy", "concentration"]

# What text was measured, and the prefix that its Track B columns carry.
SOURCE_PREFIX: dict[str, str] = {"corpus": "", "model": "model_", "human": "human_"}

WORD_COUNTS = (
    "word_counts"  # no measure, but what can be taken in place of any: the texts themselves
)

# Constant columns through which a table declares the world that it was measured in.
SETTINGS = ("types", "training_tokens", "tail_rank", "zipf_exponent", "rare_count")
DECLARED = (*SETTINGS, "base_tokens")


class Weights(NamedTuple):
    """The weights that a sum over words can give each word.

    Attributes:
        tail: 1 if it is ranked past `tail_rank`, and `tail_share` its share of such words.
        rare_share: Its share of the words that were rare in generation 0.
    """

    tail: Array
    tail_share: Array
    rare_share: Array
    all: Array = 1.0


@dataclass(frozen=True)
class Measure:
    """Attributes:
    track: A sees a model item by item, and B a whole text. A driver mixes the next corpus.
    moment, over: For Track B, what is summed, and under which of the `Weights`.
    probed: For Track A, whether it reads the probe bands.
    synonyms: Other headers under which researchers save it.
    chosen: Whether a study sets it, so that it may stand among a run's settings.
    saturates: Whether real scores may all be exactly 1, so that this is no sign of a ratio.
    logged: Whether the fit compares it on a log scale.
    own_scale: Whether real scores have a level and a scale that the model cannot know.
    precision: The least error that the fit allows it, since the expected course is approximate.
    discrepancy: The usual size of the model's smooth error in it.
    offset: The usual size of a constant error in it, if estimates tend to have one.
    cost: Of measuring it, against a column that a program counts from text.
    """

    kind: str
    track: Literal["A", "B", "driver"]
    label: str
    moment: Moment | None = None
    over: Literal["all", "tail", "tail_share", "rare_share"] = "all"
    probed: bool = False
    synonyms: tuple[str, ...] = ()
    chosen: bool = False
    range: tuple[float, float] = (0, 1)
    worse: Literal["lower", "higher"] = "lower"
    saturates: bool = False
    logged: bool = False
    own_scale: bool = False
    precision: float = 1e-3
    discrepancy: float = 0.003
    offset: float = 0.0
    cost: int = 1
    source: str = "corpus"

    @property
    def name(self) -> str:
        """Its column."""
        return SOURCE_PREFIX[self.source] + self.kind

    @property
    def ranked(self) -> bool:
        """Whether it depends on which words the ranking puts in the tail."""
        return self.over in ("tail", "tail_share")

    @property
    def follows_rare_words(self) -> bool:
        return self.over == "rare_share"

    @property
    def counts_words(self) -> bool:
        """Whether it counts distinct words and needs no ranking."""
        return self.moment == "presence" and not self.ranked

    @property
    def sees_head(self) -> bool:
        """Whether the commonest words decide it, so that it shows a keyed tilt."""
        return self.moment in ("entropy", "concentration") and not self.ranked

    def term(self, moments: Mapping[Moment, Callable[[], Array]], weights: Weights) -> Array:
        """Each word's part of a Track B measure. Only the moment that it needs is worked out."""
        assert self.moment
        return getattr(weights, self.over) * moments[self.moment]()


def _recall(band: str, precision: float) -> Measure:
    recall = Measure(f"recall_{band}", "A", f"Recall of {band} probes", probed=True, saturates=True)
    return replace(recall, precision=precision, discrepancy=0.01)


# The precisions above 0.001 are where few bands stand for the probes or the rare words, or few
# parameters for the key and the writers.
_KINDS = (
    Measure("tail_mass", "B", "Tail mass (share of tokens)", "mass", "tail", logged=True),
    Measure(
        "coverage", "B", "Coverage (share of tail words)", "presence", "tail_share", logged=True
    ),
    Measure(
        "entropy",
        "B",
        "Entropy (nats)",
        "entropy",
        synonyms=("shannon_entropy", "unigram_entropy", "word_entropy"),
        range=(0, inf),
        precision=0.01,
    ),
    Measure(
        "simpson", "B", "Simpson rate", "concentration", worse="higher", logged=True, precision=0.01
    ),
    Measure(
        "vocabulary",
        "B",
        "Vocabulary (distinct words)",
        "presence",
        synonyms=(
            *("vocabulary_size", "vocab_size", "vocab", "n_types", "num_types", "n_unique"),
            *("unique_words", "unique_tokens", "distinct_words", "distinct_tokens"),
        ),
        range=(0, inf),
        logged=True,
        precision=0.003,
    ),
    Measure(
        "rare_word_survival",
        "B",
        "Survival of the first rare words",
        "presence",
        "rare_share",
        synonyms=("rare_token_survival", "rare_survival"),
        logged=True,
        precision=0.01,
    ),
    _recall("head", 0.02),
    _recall("mid", 0.004),
    _recall("tail", 0.001),
    Measure("benchmark", "A", "Benchmark", probed=True, precision=0.02, discrepancy=0.01),
    Measure("quality", "A", "Quality", probed=True, range=(-inf, inf), own_scale=True),
    Measure(
        "perplexity",
        "A",
        "Perplexity",
        synonyms=("ppl", "perplexities"),
        range=(1, inf),
        worse="higher",
        logged=True,
        own_scale=True,
    ),
    # These need people or disclosure, and so cost more.
    Measure("mediation", "driver", "Mediation m", chosen=True, precision=0.003, cost=5),
    Measure(
        "synthetic_share",
        "driver",
        "Synthetic share s",
        synonyms=("synthetic_fraction", "synthetic_frac", "synthetic_ratio"),
        chosen=True,
        cost=3,
    ),
    Measure("machine_share", "driver", "Model-written share", precision=0.003, offset=0.02, cost=2),
    Measure("admission", "driver", "Admission w_H", chosen=True, logged=True, cost=8),
    Measure("novelty", "driver", "Novelty g₀", chosen=True, logged=True, cost=10),
)

TRACK_B, TRACK_A, DRIVERS = (
    tuple(each.kind for each in _KINDS if each.track == track) for track in ("B", "A", "driver")
)
_OF_TEXT = [
    replace(each, source=source, synonyms=tuple(prefix + other for other in each.synonyms))
    for source, prefix in SOURCE_PREFIX.items()
    for each in _KINDS
    if each.track == "B"
]
ALL_TRACK_B = tuple(each.name for each in _OF_TEXT)
MEASURES = {each.name: each for each in (*_OF_TEXT, *_KINDS)}


def split_source(column: str) -> tuple[str, str]:
    """('model', 'entropy') for `model_entropy`; a column with no prefix is of the corpus."""
    for source, prefix in SOURCE_PREFIX.items():
        if prefix and column.startswith(prefix):
            return source, column.removeprefix(prefix)
    return "corpus", column
