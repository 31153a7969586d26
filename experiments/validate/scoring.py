"""One fitted world beside its truth, and the scores of a case's worlds."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from ...tables.results.answers import Outlook, Recovery, Status, Verdict
from ...tables.results.validation import PAPER_CEILING, SMALL_P, CaseScores, Coverage, Tally

SCORED = ("alpha_star", "p", "floor", "margin", "alpha")


class Scored(NamedTuple):
    """An estimate, with the true value and its rank among the draws. NaN does not apply."""

    median: float
    low: float
    high: float
    verdict: Verdict
    true: float
    rank: float

    @property
    def covered(self) -> bool:
        return self.low <= self.true * (1 + 1e-9) and self.true <= self.high * (1 + 1e-9)


class Detection(NamedTuple):
    on: bool
    status: Status


class Trial(NamedTuple):
    """One world. A true answer is None where its settings cannot be held."""

    case: str
    number: int
    mediation_max: float
    converged: bool
    fit: str
    loop: str
    outlook: Outlook
    recovery: Recovery
    true_outlook: Outlook | None
    true_recovery: Recovery | None
    quantities: dict[str, Scored]
    mechanisms: dict[str, Detection]
    free: Sequence[str] = ()
    combinations: str = ""

    def to_json(self) -> bytes:
        return json.dumps(self, default=lambda number: number.item()).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Trial:
        return TypeAdapter(cls).validate_python(json.loads(text))

    def flat(self) -> dict[str, object]:
        """As the variables of `validate`'s result."""
        row = self._asdict()
        del row["free"]
        for name, part in (*row.pop("quantities").items(), *row.pop("mechanisms").items()):
            row |= {f"{name}_{key}": value for key, value in part._asdict().items()}
        return {key: "" if value is None else value for key, value in row.items()}

    @property
    def false_alarm(self) -> bool:
        trapped = self.recovery == "trapped" and self.true_recovery not in ("trapped", None)
        return trapped or (self.outlook, self.true_outlook) == ("collapses", "holds")


def score(about: str, trials: list[Trial]) -> CaseScores:
    """Coverage counts every fit, converged or not."""
    small = [x for x in trials if x.quantities["p"].true < SMALL_P and not x.free]
    usual = [x for x in trials if x.free or not x.quantities["p"].true < SMALL_P]

    def statuses(name: str, on: bool) -> dict[Status, int]:
        found = (trial.mechanisms[name] for trial in trials)
        return Counter(sorted(one.status for one in found if one.on == on))

    return CaseScores(
        about=about,
        worlds=len(trials),
        converged=sum(trial.converged for trial in trials),
        poor=sum(trial.fit == "poor" for trial in trials),
        false_alarms=sum(trial.false_alarm for trial in trials),
        quantities=_coverage(usual),
        small_p=_coverage(small),
        low_ceiling=_coverage(
            [x for x in usual if x.mediation_max <= PAPER_CEILING and not x.free]
        ),
        free=[*trials[0].free],
        outlook=_tally((trial.outlook, trial.true_outlook) for trial in trials),
        recovery=_tally((trial.recovery, trial.true_recovery) for trial in trials),
        mechanisms={
            name: {"on": statuses(name, True), "off": statuses(name, False)}
            for name in trials[0].mechanisms
        },
    )


def _coverage(trials: list[Trial]) -> dict[str, Coverage]:
    scores = {}
    for name in trials[0].quantities if trials else ():
        found = [one for trial in trials if np.isfinite((one := trial.quantities[name]).true)]
        # A fit of free settings is told the rest, so what follows from them tests nothing.
        if found := [one for one in found if not (trials[0].free and one.verdict == "fixed")]:
            median, low, high, true = np.array([(*one[:3], one.true) for one in found]).T
            scores[name] = Coverage(
                worlds=len(found),
                covered=sum(one.covered for one in found),
                identified_and_covered=sum(e.covered and e.verdict == "identified" for e in found),
                median_ratio=np.median(np.nan_to_num(high / np.maximum(low, 1e-9), nan=1e9)),
                median_error=np.median(np.nan_to_num(median / np.maximum(true, 1e-9) - 1)),
                verdicts=Counter(sorted(one.verdict for one in found)),
            )
    return scores


def _tally(answers: Iterable[tuple[str, str | None]]) -> Tally:
    known = [(said, true) for said, true in answers if true]
    right = sum(said == true for said, true in known)
    declined = sum(said == "undecided" for said, _ in known)
    return Tally(right=right, wrong=len(known) - right - declined, declined=declined)
