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

_KEPT = 0.9  # of what human text has
_REGAINED = 0.1  # the rise from the lowest point, on the same scale, that counts as a return
_SURE = 0.95  # the share of the runs that must agree

_NO_CLAIM = "This fit cannot tell whether rare words are kept, or whether a collapse would last."
_RECOVERIES = {
    "trapped": "a collapse would last",
    "recovers": "a collapse would not last",
    "undecided": "the data cannot tell whether a collapse would last",
    None: "these settings cannot be tested for a lasting collapse",
}


class Fate(NamedTuple):
    """Of one run: its last corpus's distinct rare `words` and rare `tokens` against human text's,
    and the `fewest` such words that it had on the way."""

    words: float
    tokens: float
    fewest: float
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
        yield Fate(words[-1], tokens[-1], words.min(), _recovery(plan.after, seed))


def verdict(found: Sequence[Fate], last: int) -> Verdict:
    """Of the runs that were `found` to end so at the generation `last`."""
    if not found:
        return Verdict(_NO_CLAIM, "")
    recovery = _agreed([x.recovery for x in found])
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
    return Verdict(f"{_course(found)}, and {_RECOVERIES[recovery]}.", evidence)


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def _course(found: Sequence[Fate]) -> str:
    words, tokens, fewest = np.median([x[:3] for x in found], axis=0)
    if words > fewest + _REGAINED and fewest < _KEPT - _REGAINED:
        return "Rare words are coming back"
    match _agreed(["kept" if x.words >= _KEPT else "lost" for x in found]):
        case "kept":
            return "Rare words are being kept" + (" but used less" if tokens < _KEPT else "")
        case "lost":
            return "Rare words are being lost"
    return "The data cannot tell whether rare words are kept"


def _recovery(scenario: Scenario, seed: int) -> str | None:
    trainers = [casting.trainer_traits(scenario, name) for name in casting.trainer_names(scenario)]
    if any(traits.human_text == "reuse" for traits in trainers):
        return None  # the collapsed start would itself be reused as the human text
    # Drift is a change in human text, and no collapse.
    return true_recovery(scenario.changed({"drift": 0.0}), scenario.generations, seed, None)


def _agreed(answers: Sequence[str | None]) -> str | None:
    answer, count = Counter(answers).most_common(1)[0]
    return answer if count >= _SURE * len(answers) else "undecided"


def _range(shares: list[float]) -> str:
    """The middle 90%, or the one value that there is."""
    return " to ".join(dict.fromkeys(map(percent, np.quantile(shares, (0.05, 0.95)))))
