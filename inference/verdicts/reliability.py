"""What stands between a fit and each of its answers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from ...model.quantities import OF_RATCHET, QUANTITIES
from ...tables.results.answers import Verdict
from ...tables.results.fit import Failure
from ..observation.problem import Condition, Problem
from ..selection.rivals import DECISIVE, in_the_wild

type _OfRatchet = Literal["fixed mediation", "no ratchet", "ratchet in doubt", "may tip"]
type _OfWords = Literal["steady mediation", "words outlive", "beyond the text"]
type _OfData = Literal["unknown size", "late start", "unsure", "prior only"]
type Obstacle = Failure | _OfRatchet | _OfWords | _OfData


@dataclass(frozen=True)
class Reliability:
    """How far a fit can be trusted.

    Attributes:
        ratchet: The log Bayes factor for a ratchet. None if m is fixed.
        start_in_doubt: Whether the first row may not be the untouched text that the model took.
        unsound: Why the fit decides nothing, if it is poor or has not converged.
        faults: How it is poor.
    """

    loop_seen: bool
    size_matters: bool
    ratchet: float | None
    start_in_doubt: bool = False
    unsound: Failure | None = None
    faults: Sequence[str] = ()

    @property
    def shows_mechanisms(self) -> bool:
        return self.loop_seen and not (self.unsound or self.start_in_doubt)

    @property
    def obstacle(self) -> Obstacle | None:
        """To saying where any condition is heading."""
        if self.unsound or not self.loop_seen:
            return self.unsound or "no loop"
        if self.size_matters:
            return "unknown size"
        return "late start" if self.start_in_doubt else None

    def without_ratchet(self, condition: Condition) -> Obstacle | None:
        if self.ratchet is None or condition.fixed_mediation is not None:
            return "fixed mediation"
        return "no ratchet" if self.ratchet < -DECISIVE and self.loop_seen else None

    def verdict_on(
        self, name: str, condition: Condition, verdict: Verdict, credit: Collection[str] = ()
    ) -> tuple[Verdict, Obstacle | None]:
        """Withdraw a verdict that holds only inside a model that the data have not established."""
        if name in OF_RATCHET and (cause := self.without_ratchet(condition)):
            return "not_applicable", cause
        audited = name in ("w_H", "g0") and {"admission", "novelty"} & {*credit}
        doubts: dict[Obstacle, bool] = {
            "no loop": not self.loop_seen,
            "late start": self.start_in_doubt,
            "unknown size": self.size_matters and QUANTITIES[name].needs_size,
            "ratchet in doubt": name in OF_RATCHET and (self.ratchet or 0) < DECISIVE,
        }
        for doubt, holds in doubts.items():
            if holds and verdict != "fixed" and not audited:
                return "unidentified", doubt
        if self.unsound and verdict in ("identified", "weak"):
            return "unidentified", self.unsound
        return verdict, None


def size_matters(problem: Problem) -> bool:
    """Whether the unknown training size would decide the answer, with nothing to check it by."""
    return "training_tokens" in problem.knowns.assumed and in_the_wild(problem)
