"""What a fit of words says of each condition, and how far the words identify it."""

from copy import replace
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ...model.mechanisms import JUDGED
from ...model.quantities import OF_RATCHET, PLATEAUS, QUANTITIES, SHARES
from ...tables.corpora import Run
from ...tables.results.answers import Answers, Change, Estimate, Finding, Loss, WordChange
from ...tables.results.base import UNKNOWN
from ...tables.results.fit import Failure
from ..verdicts import wording
from ..verdicts.answers import SURE
from ..verdicts.identification import IDENTIFIED_RATIO, NARROWED, interval
from ..verdicts.information import on_log_scale
from ..verdicts.mechanisms import status_of
from ..verdicts.reliability import Obstacle
from .forward import MEASURED, STATE, Forward
from .modes import Mode
from .parameters import FACTORS, PARAMETERS
from .posterior import Draws, factors_at
from .problem import Problem
from .training import batches

_SEEN_GROUND = 0.8  # a plateau this near to the present richness is no extrapolation
_SAME_SIZE = 0.05  # texts this near in size differ by under 3% in the words that they find
_LISTED = 15
_AT_ZERO = 1e-4  # of a plateau, so that it has a log


@dataclass(frozen=True)
class Judge:
    """`factors` are log Bayes factors by site, and `failure` is why nothing is a finding."""

    problem: Problem
    mode: Mode
    factors: dict[str, float]
    failure: Failure | None
    faults: list[str]
    level: float

    def answers(self, condition: str, draws: Draws, prior: Draws, forward: Forward) -> Answers:
        runs = [run for run in self.problem.corpora.runs if run.condition == condition]
        last = int(max(run.generations[-1] for run in runs))
        state = dict(zip(STATE, np.moveaxis(forward.state, -1, 0), strict=True))
        now = {name: interval(state[name][:, last]) for name in STATE[:2]}
        synthetic, mediation, *_ = factors_at(self.problem, condition, last, draws)
        now |= {"mediation": interval(mediation), "synthetic_share": interval(synthetic)}
        lived: Draws = dict(zip(PLATEAUS, forward.plateaus.T, strict=True))
        lived["pruning"] = np.nanmean(state["pruning"], axis=1)
        beyond = (
            self.mode.is_neural and lived[PLATEAUS[1]].min() < _SEEN_GROUND * now["richness"].median
        )
        quantities = {
            name: self._estimate(name, (draws | lived).get(name), prior.get(name), beyond)
            for name in (*SHARES, *QUANTITIES)
        }
        chances: dict[Loss, float] = {
            loss: _chance_below(lived[name], self.level)
            for loss, name in zip(("mass", "types"), PLATEAUS, strict=True)
        }
        chance = max(chances.values())
        lost: list[Loss] = [loss for loss in chances if chances[loss] >= SURE]
        obstacle: Obstacle | None = "unsure" if 1 - SURE < chance < SURE else None
        obstacle = "beyond the text" if beyond and now["richness"].high > self.level else obstacle
        obstacle = self.failure or obstacle
        least = min((chances[loss] for loss in lost), default=chance)
        lost_words, grown_words = self._words(runs)
        return Answers(
            outlook="undecided" if obstacle else "collapses" if lost else "holds",
            outlook_reason=wording.of_outlook(obstacle, self.faults, lost, self.level, least),
            collapse_probability=chance,
            collapse_of=[] if obstacle else lost,
            recovery="not_applicable",
            recovery_reason=quantities["alpha"].reason,
            trap_probability=np.nan,
            last_generation=last,
            quantities=quantities,
            identified_combinations=[],
            mechanisms={name: self._mechanism(name, draws) for name in JUDGED},
            mappings={},
            now=now,
            parameters={
                name: interval(draws[name])
                for name in (*PARAMETERS, *FACTORS)
                if name in draws and np.ptp(draws[name])
            },
            changes=_changes(forward, runs),
            lost_words=lost_words,
            grown_words=grown_words,
        )

    def _estimate(
        self, name: str, draws: np.ndarray | None, prior: np.ndarray | None, beyond: bool
    ) -> Estimate:
        if draws is None or np.isnan(draws).all():
            cause = "steady mediation" if name in OF_RATCHET else "words outlive"
            reason = wording.TO_QUANTITIES[cause]
            return Estimate(**dict(UNKNOWN), verdict="not_applicable", reason=reason)
        entry = Estimate(**dict(interval(draws)), verdict="fixed")
        if prior is None or np.ptp(prior) > 1e-9:
            own, wide = (log_width(name, x) for x in (draws, prior))
            narrowed = own < max(NARROWED * wide, 1e-9)
            wanted = wanting(name, self.problem, self.mode)
            verdict = "identified" if own <= np.log(IDENTIFIED_RATIO) else "weak"
            verdict = verdict if narrowed and not wanted else "unidentified"
            needs = "another measurement" if wanted else "more data"
            entry = replace(
                entry,
                prior=UNKNOWN if prior is None else interval(prior),
                verdict=verdict,
                needs=None if verdict == "identified" else needs,
                ratio=float(np.exp(own)),
                confounded_with=wanted[-1] if wanted else [],
                would_help=wanted,
            )
        obstacle = self.failure
        # A neural trainer's rule follows its number of words, and not their mass.
        if self.mode.is_neural and (
            name in ("plateau", "pruning") or (beyond and name in PLATEAUS)
        ):
            obstacle = obstacle or "beyond the text"
        if (
            obstacle
            and entry.verdict != "fixed"
            and (name, obstacle) != ("outside_share", "no loop")
        ):
            reason = wording.of_obstacle(obstacle, self.faults, wording.TO_QUANTITIES)
            withdrawn = {"needs": None, "would_help": [], "verdict": "unidentified"}
            return replace(entry, **withdrawn, reason=reason)
        return replace(entry, reason=wording.of_estimate(name, entry, IDENTIFIED_RATIO))

    def _mechanism(self, name: str, draws: Draws) -> Finding:
        mechanism, factor = JUDGED[name], self.factors.get(JUDGED[name].size)
        sizes, unknown = draws.get(mechanism.size), self.problem.knowns.unknown_factors
        others = (
            ["fresh_share"] if name == "leak" and _leak_hides_fresh(self.problem, self.mode) else []
        )
        if name in ("remapping", "opacity"):
            others = [each for each in unknown if each not in ("novelty", "admission")]
        status = "undecided"
        if sizes is not None and not (others or self.failure):
            status = status_of(mechanism, sizes, factor, by_factor=False)
        return Finding(
            **dict(UNKNOWN if sizes is None else interval(sizes)),
            status=status,
            measure=mechanism.size,
            log_bayes_factor=None if factor is None else np.clip(factor, -999, 999),
            confounded_with=others,
        )

    def _words(self, runs: list[Run]) -> tuple[list[WordChange], list[WordChange]]:
        """Over all series: the commonest that are gone, and those that most clearly grew."""
        texts = (batches(run, self.problem.knowns.arms[run.condition]) for run in runs)
        first, last = np.sum([(each[0], each[-1]) for each in texts], axis=0)
        expected = (first + 1) * last.sum() / first.sum()
        growth = last * np.log(np.maximum(last, 1) / expected) - last + expected
        lists = []
        for scores in (first * (last == 0), growth * (last > expected)):
            ranks = [
                rank for rank in np.argsort(-scores, kind="stable")[:_LISTED] if scores[rank] > 0
            ]
            words = self.problem.corpora.words.tolist()
            lists.append([WordChange(word=words[r], first=first[r], last=last[r]) for r in ranks])
        return lists[0], lists[1]


def _leak_hides_fresh(problem: Problem, mode: Mode) -> bool:
    """Whether nothing but their sum is seen of the two."""
    split = "leak_part" in mode.sites or mode.data.held["leak_part"]
    own_base = "leak_steepening" in mode.sites and problem.corpora.simulated
    return bool(split and not (own_base or mode.data.held["leak_steepening"]))


def wanting(name: str, problem: Problem, mode: Mode) -> list[list[str]]:
    """What must be known before any number of words can fix this. Each list would do."""
    unknown = problem.knowns.unknown_factors
    needed = ["leak"] * _leak_hides_fresh(problem, mode)
    if name in ("alpha_star", "floor", "w_H", "g0"):
        needed += [each for each in ("synthetic_share", "mediation") if each in unknown]
        own = {"w_H": ["admission"], "g0": ["novelty"]}.get(name, ["admission", "novelty"])
        if not {*own} & {*unknown}:
            return []
        if len(own) == 1 and {"admission", "novelty"} <= {*unknown}:
            return [own, [*needed, *({"admission", "novelty"} - {*own})]]
    elif name != "fresh_share":
        return []
    return [needed] if needed else []


def log_width(name: str, draws: np.ndarray | None) -> float:
    if draws is None:
        return np.inf
    return float(np.ptp(np.nanquantile(on_log_scale(name, draws), [0.05, 0.95])))


def _chance_below(plateaus: np.ndarray, level: float) -> float:
    """That one more run settles below the level, from a few."""
    logs = np.log(plateaus + _AT_ZERO)
    spread = logs.std(ddof=1) * np.sqrt(1 + 1 / len(logs)) + 0.01
    return float(stats.t.cdf((np.log(level) - logs.mean()) / spread, len(logs) - 1))


def _changes(forward: Forward, runs: list[Run]) -> dict[str, Change]:
    """Each measure's first and last value. Chance is taken from the runs."""
    ends = min(run.generations[0] for run in runs), max(run.generations[-1] for run in runs)
    first, last = np.nanmean(forward.measured[: len(runs), ends], axis=0)
    clear = np.abs(last - first) > 2 * np.nanstd(forward.simulated[:, ends[1]], axis=0)
    same = all(abs(run.tokens[-1] / run.tokens[0] - 1) < _SAME_SIZE for run in runs)
    return {
        name: Change(
            first=first[at],
            last=last[at],
            direction=("rose" if last[at] > first[at] else "fell") if clear[at] else None,
            since=ends[0],
            same_size=same,
        )
        for at, name in enumerate(MEASURED)
    }
