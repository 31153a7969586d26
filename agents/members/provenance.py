"""Text by its true provenance, on offer and once admitted."""

from typing import NamedTuple

from ...model import rules

# The three true origins of text, which are also its labels. Only a key reveals the fourth label.
LABELS: list[str] = ["human", "mediated", "synthetic", "marked"]
HUMAN, MEDIATED, SYNTHETIC, MARKED = LABELS
FRESH = -1  # the source of text that no model shaped


class Lot(NamedTuple):
    """Text on offer, pooled by true origin, source (a trainer's index, or FRESH) and label."""

    volume: float
    origin: str
    source: int
    declared: bool = False
    marked: float = 0.0  # the share in which the key would find the mark


class Offer(NamedTuple):
    """All of one generation's text, before any curator has seen it."""

    lots: list[Lot]
    models: int
    synthetic_share: float
    mediation: float


class Reception(NamedTuple):
    """What writers learn: the share admitted of each kind of text, and the s on offer."""

    unmediated: float
    declared: float
    hidden: float
    synthetic_share: float


class Intake(NamedTuple):
    """What one curator's decisions let into the next corpus."""

    fresh_share: float
    model_shares: list[float]
    synthetic_share: float
    mediation: float
    admission: float
    admitted: list[float]  # of unmediated, declared and hidden text
    human_purity: float  # the share of the text labelled human that is unmediated
    label_information: float
    labelled_share: float  # of the corpus: machine text that is labelled as machine text

    def distilled(self, teacher: int, share: float) -> Intake:
        """This intake, with `share` of the corpus given over to the teacher's model."""
        models = [rules.mixture(share, i == teacher, x) for i, x in enumerate(self.model_shares)]
        return self._replace(
            fresh_share=(1 - share) * self.fresh_share,
            model_shares=models,
            labelled_share=rules.mixture(share, 1.0, self.labelled_share),
            synthetic_share=rules.mixture(share, 1.0, self.synthetic_share),
        )
