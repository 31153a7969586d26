"""Are the rare words kept, and would a collapse last? The agents are run to find out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..experiments.truth import true_recovery
from ..model.rules import COLLAPSE_LEVEL, SETTLING_GENERATIONS
from ..model.scenario import casting
from ..model.scenario.settings import Scenario
from .run import Run
from .trial import Trial

_KEPT = 0.9  # of human text's, in distinct rare words and in their tokens
_REGAINED = 0.1  # the rise from the lowest point, on the same scale, that counts as a return
_SURE = 0.95  # the share of the runs that must agree

_COURSES = {
    "kept": "Rare words are being kept",
    "lost": "Rare words are being lost",
    "returning": "Rare words are coming back",
    "undecided": "The data cannot tell whether rare words are kept",
}
_RECOVERIES = {
    "trapped": "a collapse would last",
    "recovers": "a collapse would not last",
    "undecided": "the data cannot tell whether a collapse would last",
    None: "these settings cannot be tested for a lasting collapse",
}


class Fate(NamedTuple):
    """Of one run. `words` and `tokens` are its last corpus's rare ones, against human text's."""

    words: float
    tokens: float
    course: str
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
        left = np.minimum(words, tokens)
        returning = left[-1] > left.min() + _REGAINED and left.min() < _KEPT - _REGAINED
        course = "returning" if returning else "kept" if left[-1] >= _KEPT else "lost"
        yield Fate(words[-1], tokens[-1], course, _recovery(plan.after, seed))


def verdict(found: Sequence[Fate], last: int) -> Verdict:
    """Of the runs that were `found` to end so at the generation `last`."""
    course, recovery = _agreed([x.course for x in found]), _agreed([x.recovery for x in found])
    joint = "but" if (course, recovery) in (("lost", "recovers"), ("kept", "trapped")) else "and"
    words, tokens = _range([x.words for x in found]), _range([x.tokens for x in found])
    evidence = (
        f"By generation {last}, the corpus has {words} as many distinct rare words as human text, "
        f"and {tokens} as many rare tokens."
    )
    if recovery:
        trapped = sum(x.recovery == "trapped" for x in found)
        end = "is still collapsed" if trapped else "is out of it"
        count = f", in {trapped or len(found)} of {len(found)} runs drawn from the fit"
        count = count if len(found) > 1 else ""
        evidence += (
            f" Below {COLLAPSE_LEVEL:.0%} of either is a collapse. Started in one, with the last "
            f"settings held, it {end} {SETTLING_GENERATIONS} generations later{count}."
        )
    return Verdict(f"{_COURSES[str(course)]}, {joint} {_RECOVERIES[recovery]}.", evidence)


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def _recovery(scenario: Scenario, seed: int) -> str | None:
    trainers = [casting.trainer_traits(scenario, name) for name in casting.trainer_names(scenario)]
    if any(traits.human_text == "reuse" for traits in trainers):
        return None  # the collapsed start would itself be reused as the human text
    # Drift is a change in human text, and no collapse.
    return true_recovery(scenario.changed({"drift": 0.0}), scenario.generations, seed, None)


def _agreed(answers: list[str | None]) -> str | None:
    answer, count = Counter(answers).most_common(1)[0]
    return answer if count >= _SURE * len(answers) else "undecided"


def _range(shares: list[float]) -> str:
    """The middle 90%, or the one value that there is."""
    return " to ".join(dict.fromkeys(map(percent, np.quantile(shares, (0.05, 0.95)))))
