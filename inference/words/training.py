"""What each model of a lineage was trained on, as far as its texts and its arm's design tell."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from ...model.errors import InputError
from ...model.rules import presence
from ...model.scenario.arms import Arm
from ...tables.corpora import Run


class Training(NamedTuple):
    """A word's count is a binomial share `taken` of those `seen`, plus a count with the mean
    `unseen`, whose variance ÷ mean is 1 + `doubt` since its rate is not known."""

    seen: np.ndarray
    taken: float
    unseen: np.ndarray
    doubt: np.ndarray | float = 1e-9

    @property
    def mean(self) -> np.ndarray:
        return self.seen * self.taken + self.unseen

    @property
    def none_unseen(self) -> np.ndarray:
        return 1 - presence(self.unseen, self.doubt)

    @property
    def vocabulary(self) -> float:
        return float((1 - (1 - self.taken) ** self.seen * self.none_unseen).sum())

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return rng.binomial(self.seen.astype(np.int64), self.taken) + rng.poisson(self.unseen)


class Step(NamedTuple):
    """From the model of `generation` to the `following` text. `human` is that text's fresh part."""

    generation: int
    training: Training
    following: np.ndarray
    human: np.ndarray


def batches(run: Run, arm: Arm) -> list[np.ndarray]:
    """Each generation's new text. An arm that accumulates may have saved its running totals."""
    texts = [run.corpus(row) for row in range(len(run.generations))]
    if arm.data != "replace" and (run.generations != np.arange(len(texts))).any():
        raise InputError(f"{run.condition or 'an arm'} accumulates, so it needs every generation")
    if arm.data == "accumulate" and all(starmap(_holds, pairwise(texts))):
        return [texts[0], *np.diff(texts, axis=0)]
    return texts


def _holds(earlier: np.ndarray, later: np.ndarray) -> bool:
    return bool((later >= earlier).all() and later.sum() > earlier.sum())


def trainings(
    run: Run, arm: Arm, base: np.ndarray, apart: bool
) -> Iterator[tuple[np.ndarray, Training]]:
    """Each text, and what the model that wrote the next one was trained on.

    A sample of a model's output is part of that, unless it was drawn `apart` from it.
    """
    texts, archive = batches(run, arm), np.zeros(len(base))
    for count, text in enumerate(texts, start=1):
        size = arm.training_tokens or text.sum()
        # A model's output becomes a corpus only once the human text is added.
        written = size * (arm.synthetic_share if arm.source == "model" else 1.0)
        archive = text if arm.data == "replace" else archive + text
        corpora = count if arm.data == "accumulate" else 1
        read = 0 if apart and arm.source == "model" else min(written, text.sum())
        unread = (written - read) * corpora
        human, model = (size - written) * corpora * base, unread * _rates(archive, base)
        doubt = unread / archive.sum() * model / np.maximum(human + model, 1e-300) + 1e-9
        taken = min(written * corpora / archive.sum(), 1.0) if read else 0.0
        yield text, Training(archive, taken, human + model, doubt)


def _rates(counts: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Good–Turing: the words that a sample lacks have the share of those that it has once."""
    once, absent = (counts == 1).sum() + 0.5, base * (counts == 0)
    rates = np.maximum(counts - once / (np.count_nonzero(counts) + 1), 0)
    rates += once * absent / max(absent.sum(), 1e-300)
    return rates / rates.sum()


def steps(run: Run, arm: Arm, base: np.ndarray, apart: bool) -> Iterator[Step]:
    """Between each two generations that follow one another."""
    reused = arm.human_text == "reuse" and arm.source != "model" and arm.synthetic_share < 1
    if reused and run.generations[0]:
        raise InputError(f"{run.condition or 'an arm'} reuses generation 0, which is missing")
    human, last = run.corpus(0) / run.tokens[0] if reused else base, None
    for generation, (text, training) in zip(
        run.generations, trainings(run, arm, base, apart), strict=True
    ):
        if last and last[0] == generation - 1:
            yield Step(*last, text, human)
        last = int(generation), training
