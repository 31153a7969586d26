"""Are the rare words kept, and would a collapse last? The agents are run to find out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..experiments.truth import true_recovery
from ..model.rules import COLLAPSE_LEVEL, SETTLING_GENERATIONS
from ..model.scenario import casting
from .run import Plan, Run
from .trial import Trial

_KEPT = 0.9  # of what there was to keep
_REGAINED = 0.1  # the rise from the lowest point, on the same scale, that counts as a return
_SURE = 0.95  # the share of the runs that must agree

_LOST = "Rare words are being lost"
_NO_CLAIM = "This fit cannot tell whether rare words are kept, or whether a collapse would last."
_RECOVERIES = {
    "trapped": "a collapse would last",
    "recovers": "a collapse would not last",
    "undecided": "the data cannot tell whether a collapse would last",
    None: "these settings cannot be tested for a lasting collapse",
}


class Fate(NamedTuple):
    """One run's distinct rare `words` and rare `tokens`, by generation, against human text's."""

    words: np.ndarray
    tokens: np.ndarray
    recovery: str | None


class Verdict(NamedTuple):
    sentence: str
    evidence: str


def fates(trial: Trial) -> Iterator[Fate]:
    """One for each plausible run. Each takes a long run of the agents, so they come lazily."""
    seed = trial.subject.seed
    for replicate in range(trial.subject.runs):
        plan = trial.subject.plan(trial.changes, trial.since, replicate)
        run = Run(plan, seed, replicate)
        words, tokens = (run.series(name, run.last) for name in ("richness", "diversity"))
        yield Fate(words, tokens, _recovery(plan, seed))


def verdict(found: Sequence[Fate]) -> Verdict:
    if not found:
        return Verdict(_NO_CLAIM, "")
    course, recovery = _course(found), _agreed([x.recovery for x in found])
    words, tokens = _range([x.words[-1] for x in found]), _range([x.tokens[-1] for x in found])
    evidence = (
        f"By generation {len(found[0].words) - 1}, the corpus has {words} as many distinct rare "
        f"words as human text, and {tokens} as many rare tokens."
    )
    if (start := float(np.median([x.words[0] for x in found]))) < _KEPT:
        evidence += f" It began with {percent(start)} of the words."
    if recovery:
        trapped = sum(x.recovery == "trapped" for x in found)
        draws = f", in {trapped or len(found)} of {len(found)} draws of the fit"
        evidence += (
            f" A collapse is under {COLLAPSE_LEVEL:.0%} of either. A run that starts collapsed, "
            f"with the final settings held, {'is still so' if trapped else 'has escaped'} after "
            f"{SETTLING_GENERATIONS} generations{draws if len(found) > 1 else ''}."
        )
    joint = "but" if (course, recovery) == (_LOST, "recovers") else "and"
    return Verdict(f"{course}, {joint} {_RECOVERIES[recovery]}.", evidence)


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def _course(found: Sequence[Fate]) -> str:
    words = np.array([_kept(x.words) for x in found])
    usual, tokens = np.median(words, axis=0), np.median([_kept(x.tokens)[-1] for x in found])
    if usual.min() < min(usual[-1], _KEPT) - _REGAINED:
        return "Rare words are coming back"
    match _agreed(["kept" if last >= _KEPT else "lost" for last in words[:, -1]]):
        case "kept":
            return "Rare words are being kept" + (" but used less" if tokens < _KEPT else "")
        case "lost":
            return _LOST
    return "The data cannot tell whether rare words are kept"


def _kept(shares: np.ndarray) -> np.ndarray:
    """A real lineage may begin with less than human text has, and cannot lose what it never had.

    One that begins collapsed has lost it already.
    """
    return shares / shares[0] if COLLAPSE_LEVEL <= shares[0] < 1 else shares


def _recovery(plan: Plan, seed: int) -> str | None:
    scenario = plan.after
    trainers = [casting.trainer_traits(scenario, name) for name in casting.trainer_names(scenario)]
    if any(traits.human_text == "reuse" for traits in trainers):
        return None  # the collapsed start would itself be reused as the human text
    # Drift is a change in human text, and no collapse.
    return true_recovery(scenario.changed({"drift": 0.0}), scenario.generations, seed, plan.agents)


def _agreed(answers: Sequence[str | None]) -> str | None:
    answer, count = Counter(answers).most_common(1)[0]
    return answer if count >= _SURE * len(answers) else "undecided"


def _range(shares: list[float]) -> str:
    """The middle 90%, or the one value that there is."""
    return " to ".join(dict.fromkeys(map(percent, np.quantile(shares, (0.05, 0.95)))))
