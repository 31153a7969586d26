"""Curators see labels, never true provenance, and decide the mixture that a trainer gets."""

import math
from collections.abc import Mapping

from ...model import rules
from ...model.errors import InputError
from ...model.traits import level
from .provenance import FRESH, HUMAN, LABELS, MARKED, MEDIATED, SYNTHETIC, Intake, Lot, Offer
from .world import Member

_USUAL = {HUMAN: 1.0, MEDIATED: 1.0, SYNTHETIC: 1.0, MARKED: 0.0}  # the shares kept of each label


class Curator(Member):
    """The curator of one trainer, whose `name` it shares."""

    _table = "curator"
    admission: float | tuple[float, ...]
    admission_decay: float
    granularity: str
    miss_rate: float
    false_alarm_rate: float
    discount: float
    synthetic_cap: float
    mediation_cap: float

    def admit(self) -> float:
        """w_H: the share of human text admitted at par. Model text replaces the rest."""
        now = self.model.generation
        decayed = rules.remapped_admission(now, level(self.admission, now), self.admission_decay)
        return min(decayed, 1.0)

    def weigh(self, volumes: Mapping[str, float]) -> dict[str, float]:
        """The share to keep under each label, given the volume on offer under each.

        The labels are "human", "mediated", "synthetic" and "marked".
        """
        human = volumes[HUMAN]
        mediated = min(1 - self.discount, _under_cap(self.mediation_cap, volumes[MEDIATED], human))
        others = human + mediated * volumes[MEDIATED]
        synthetic = _under_cap(self.synthetic_cap, volumes[SYNTHETIC], others)
        return {HUMAN: 1.0, MEDIATED: mediated, SYNTHETIC: synthetic, MARKED: 0.0}


def _under_cap(cap: float, volume: float, others: float) -> float:
    """The share of `volume` that leaves it at most `cap` of itself and `others` together."""
    excess = volume * (1 - cap) > cap * others
    return cap * others / (volume * (1 - cap)) if excess else 1.0


def labels(lot: Lot, curator: Curator, checked: float) -> list[tuple[str, float]]:
    """The share of a lot that gets each label, when `checked` of it is tested for the mark."""
    fine = curator.granularity == "fine"
    if curator.granularity == "none":
        shares = [(HUMAN, 1.0)]
    elif lot.origin == SYNTHETIC or (fine and lot.origin == MEDIATED):
        missed = 0.0 if lot.declared else curator.miss_rate
        shares = [(HUMAN, missed), (lot.origin, 1 - missed)]
    else:
        alarm = curator.false_alarm_rate
        as_mediated = alarm / 2 if fine else 0.0
        shares = [(HUMAN, 1 - alarm), (MEDIATED, as_mediated), (SYNTHETIC, alarm - as_mediated)]
    if found := checked * lot.marked:
        return [*((label, share * (1 - found)) for label, share in shares), (MARKED, found)]
    return shares


def curate(offer: Offer, curator: Curator, checked: float, own: int) -> Intake:
    """Show the curator the labelled volumes, and work out what its answer admits.

    Dropped text leaves its place to the rest. Human text that is kept but not admitted at par is
    replaced by that of trainer `own`.
    """
    volumes, joint = dict.fromkeys(LABELS, 0.0), {}
    for lot in offer.lots:
        for label, share in labels(lot, curator, checked):
            volumes[label] += (volume := lot.volume * share)
            joint[lot.origin, label] = joint.get((lot.origin, label), 0.0) + volume
    keep, admission = _decisions(curator, volumes)
    lots, admitted = offer.lots, [admission] * 3
    if keep is not None:

        def kept(lot: Lot, keep: dict[str, float] = keep) -> float:
            return sum(share * keep[label] for label, share in labels(lot, curator, checked))

        admitted = [admission * kept(lot) for lot in _writers_kinds(lots)]
        screened = [lot._replace(volume=lot.volume * kept(lot)) for lot in lots]
        # A corpus needs text, so a curator who would drop it all drops none.
        lots, keep = (screened, keep) if any(lot.volume for lot in screened) else (lots, None)

    origins, sources = {HUMAN: 0.0, MEDIATED: 0.0, SYNTHETIC: 0.0}, [0.0] * (offer.models + 1)
    for volume, origin, source, _, _ in lots:
        origins[origin] += volume
        sources[source] += volume if origin == SYNTHETIC else volume * admission
    human = origins[HUMAN] + origins[MEDIATED]
    total = human + origins[SYNTHETIC]
    synthetic = origins[SYNTHETIC] / total
    mediation = origins[MEDIATED] / human if human else offer.mediation
    sources[own] += human * (1 - admission)
    if fresh := sources.pop():
        novelty = min(fresh / admission / origins[HUMAN], 1.0)
        fresh = rules.fresh_share(synthetic, mediation, admission, novelty)
    purity = joint.get((HUMAN, HUMAN), 0.0) / volumes[HUMAN] if volumes[HUMAN] else math.nan
    information = labelled = 0.0
    if volumes[MEDIATED] or volumes[SYNTHETIC] or volumes[MARKED]:
        information = _information(joint, volumes)
        for (origin, label), volume in joint.items():
            if HUMAN not in (origin, label):
                at_par = admission if origin == MEDIATED else 1.0
                labelled += volume * (keep[label] if keep else 1.0) * at_par / total
    shares = [volume / total for volume in sources]
    return Intake(
        fresh, shares, synthetic, mediation, admission, admitted, purity, information, labelled
    )


def _decisions(
    curator: Curator, volumes: dict[str, float]
) -> tuple[dict[str, float] | None, float]:
    """The curator's share to keep of each label (None if it drops nothing), and its w_H."""
    keep, admission = curator.weigh(volumes.copy()), float(curator.admit())
    if keep == _USUAL and not volumes[MARKED] and 0 <= admission <= 1:
        return None, admission
    drops, valid = False, keep.keys() == volumes.keys() and 0 <= admission <= 1
    for label, share in keep.items():
        valid = valid and 0 <= share <= 1
        drops = drops or (valid and share < 1 and (volumes[label] > 0 or label != MARKED))
    if not valid:
        raise InputError(
            f"a curator must keep 0 to 1 of each of {LABELS} and admit 0 to 1, "
            f"not {keep} and {admission}"
        )
    return keep if drops else None, admission


def _writers_kinds(lots: list[Lot]) -> list[Lot]:
    """Typical unmediated, declared and hidden text, whether or not any is on offer."""
    mediated = [lot for lot in lots if lot.origin == MEDIATED]
    marked = sum(lot.volume * lot.marked for lot in mediated)
    marked = marked and marked / sum(lot.volume for lot in mediated)
    return [Lot(1, HUMAN, FRESH), *(Lot(1, MEDIATED, 0, said, marked) for said in (True, False))]


def _information(joint: dict[tuple[str, str], float], labelled: dict[str, float]) -> float:
    """The share of the entropy of true origin that the labels remove: 0 for none, 1 for all."""
    origins = dict.fromkeys(LABELS, 0.0)
    for (origin, _), volume in joint.items():
        origins[origin] += volume
    total = sum(origins.values())
    unknown = sum(x * math.log(total / x) for x in origins.values() if x > 0)
    left = sum(x * math.log(labelled[label] / x) for (_, label), x in joint.items() if x > 0)
    return max(1 - left / unknown, 0.0) if unknown > 0 else 0.0
