"""Between true provenance and what a curator sees: labels, detection and the resulting mixture."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from ..model import rules
from ..model.errors import InputError

if TYPE_CHECKING:
    from .curator import Curator

# The three true origins of text, which are also its labels. Only a key reveals the fourth label.
HUMAN, MEDIATED, SYNTHETIC, MARKED = LABELS = ("human", "mediated", "synthetic", "marked")
FRESH = -1  # the source of text that no model shaped


class Lot(NamedTuple):
    """Text on offer, pooled by true origin, source (a trainer's index, or FRESH) and label."""

    volume: float
    origin: str
    source: int
    declared: bool = False
    marked: float = 0.0  # the share in which the key would find the mark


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
    admitted: tuple[float, float, float]  # of unmediated, declared and hidden text
    human_purity: float  # the share of the text labelled human that is unmediated
    label_information: float

    def distilled(self, teacher: int, share: float) -> "Intake":
        """This intake, with `share` of the corpus given over to the teacher's model."""
        models = [rules.mixture(share, i == teacher, x) for i, x in enumerate(self.model_shares)]
        return self._replace(
            fresh_share=(1 - share) * self.fresh_share,
            model_shares=models,
            synthetic_share=rules.mixture(share, 1.0, self.synthetic_share),
        )


def labels(lot: Lot, curator: "Curator", checked: float) -> dict[str, float]:
    """The share of a lot that gets each label, when `checked` of it is tested for the mark."""
    fine = curator.granularity == "fine"
    if curator.granularity == "none":
        shares = {HUMAN: 1.0}
    elif lot.origin == SYNTHETIC or (fine and lot.origin == MEDIATED):
        missed = 0.0 if lot.declared else curator.miss_rate
        shares = {HUMAN: missed, lot.origin: 1 - missed}
    else:
        alarm = curator.false_alarm_rate
        flagged = {MEDIATED: alarm / 2, SYNTHETIC: alarm / 2} if fine else {SYNTHETIC: alarm}
        shares = {HUMAN: 1 - alarm, **flagged}
    if found := checked * lot.marked:
        return {label: share * (1 - found) for label, share in shares.items()} | {MARKED: found}
    return shares


def curate(
    lots: list[Lot], curator: "Curator", checked: float, own: int, trainers: int, offered: float
) -> Intake:
    """Show the curator the labelled volumes, and work out what its answer admits.

    Dropped text leaves its place to the rest. Human text that is kept but not admitted at par is
    replaced by that of trainer `own`. `offered` stands in for m if no human text is kept.
    """
    seen = [labels(lot, curator, checked) for lot in lots]
    volumes, joint = dict.fromkeys(LABELS, 0.0), defaultdict[tuple[str, str], float](float)
    for lot, shares in zip(lots, seen, strict=True):
        for label, share in shares.items():
            volumes[label] += lot.volume * share
            joint[lot.origin, label] += lot.volume * share
    keep, admission = curator.weigh(dict(volumes)), float(curator.admit())
    if keep.keys() != volumes.keys() or not all(0 <= x <= 1 for x in (*keep.values(), admission)):
        raise InputError(
            f"a curator must keep 0 to 1 of each of {LABELS} and admit 0 to 1, "
            f"not {keep} and {admission}"
        )
    total = sum(volumes[label] * keep[label] for label in LABELS)
    if not total:  # a corpus has to be made of something
        keep, total = dict.fromkeys(LABELS, 1.0), sum(volumes.values())

    def kept(shares: dict[str, float]) -> float:
        return sum([share * keep[label] for label, share in shares.items()])

    origins, sources = dict.fromkeys(LABELS, 0.0), [0.0] * (trainers + 1)
    for lot, shares in zip(lots, seen, strict=True):
        share = lot.volume * kept(shares) / total
        origins[lot.origin] += share
        sources[lot.source] += share if lot.origin == SYNTHETIC else share * admission
    human = origins[HUMAN] + origins[MEDIATED]
    sources[own] += human * (1 - admission)
    synthetic, mediation = (
        min(origins[SYNTHETIC], 1.0),
        origins[MEDIATED] / human if human else offered,
    )
    fresh = sources.pop()
    if fresh:
        novelty = fresh / admission / origins[HUMAN]
        fresh = min(rules.fresh_share(synthetic, mediation, admission, novelty), 1.0)
    admitted = [admission * kept(labels(lot, curator, checked)) for lot in _writers_kinds(lots)]
    return Intake(
        fresh_share=fresh,
        model_shares=sources,
        synthetic_share=synthetic,
        mediation=mediation,
        admission=admission,
        admitted=(admitted[0], admitted[1], admitted[2]),
        human_purity=joint[HUMAN, HUMAN] / volumes[HUMAN] if volumes[HUMAN] else math.nan,
        label_information=information(joint),
    )


def _writers_kinds(lots: list[Lot]) -> list[Lot]:
    """Typical unmediated, declared and hidden text, whether or not any is on offer."""
    mediated = [lot for lot in lots if lot.origin == MEDIATED]
    marked = sum([lot.volume * lot.marked for lot in mediated])
    marked = marked and marked / sum([lot.volume for lot in mediated])
    return [
        Lot(1, HUMAN, FRESH),
        Lot(1, MEDIATED, 0, True, marked),
        Lot(1, MEDIATED, 0, False, marked),
    ]


def information(joint: dict[tuple[str, str], float]) -> float:
    """The share of the entropy of true origin that the labels remove: 0 for none, 1 for all."""
    origins, given = defaultdict[str, float](float), defaultdict[str, float](float)
    for (origin, label), volume in joint.items():
        origins[origin] += volume
        given[label] += volume
    total = sum(origins.values())
    unknown = sum([x * math.log(total / x) for x in origins.values() if x > 0])
    left = sum([x * math.log(given[label] / x) for (_, label), x in joint.items() if x > 0])
    return max(1 - left / unknown, 0.0) if unknown > 0 else math.nan
