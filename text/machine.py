"""The model-written share of a text's words, from words that models use far more than people.

A weighted rate of those marker words is linear in the share: it runs from its value in the human
reference to its value in the model reference. Markers are chosen on one half of the references
and their rates read from the other, since words picked for being rare in a human sample are less
rare in the next one.
"""

from dataclasses import dataclass

import numpy as np

from ..model.errors import InputError
from .diversity import estimate
from .tally import Sample

# Chosen by leaving one field out of the references at a time (benchmarks/mixtures.py).
MARKER_RATIO = 8.0
MARKER_COUNT = 20  # in the model reference
MISMATCH = 3.0  # markers err together: the error is this multiple of what their scatter implies
_TYPICAL_SHARE = 0.1  # the weights are the most efficient ones at this share
_SPLITS = 32
_FEWEST_MARKERS = 5


@dataclass(frozen=True)
class Markers:
    """share = weights · rates − offset. Arrays follow `words`, which are vocabulary numbers."""

    words: np.ndarray
    weights: np.ndarray
    offset: float
    rates: np.ndarray  # in the human reference, then in the model's
    totals: np.ndarray  # the references' sizes

    def share(self, sample: Sample) -> tuple[float, float]:
        """The estimate, which noise can take a little past 0 or 1, and its standard error."""
        total = int(sample.counts.sum())
        _, ours, theirs = np.intersect1d(self.words, sample.words, True, True)
        weights, rates = np.zeros(len(sample.words)), np.zeros(len(self.words))
        weights[theirs], rates[ours] = self.weights[ours], sample.counts[theirs] / total
        rate, error = estimate(sample, lambda counts, n, _: (weights * counts / n)[None], total)
        share = float(rate[0]) - self.offset
        possible = float(np.clip(share, 0, 1))
        blend = np.array([1 - possible, possible])
        expected = blend @ self.rates
        sampling = np.fmax(error[0] ** 2, self.weights**2 @ expected / total)
        noise = sampling + self.weights**2 @ ((blend**2 / self.totals) @ self.rates)
        # Markers that disagree beyond noise show references that do not suit this text.
        excess = max(self.weights**2 @ (rates - expected) ** 2 - noise, 0)
        error = max(np.sqrt(noise + MISMATCH**2 * excess), abs(share - possible) / 2)
        return float(np.clip(share, -0.1, 1.1)), float(error)


def find_markers(
    human: np.ndarray, model: np.ndarray, spellings: list[str], ratio: float = MARKER_RATIO
) -> Markers:
    """Markers from two references' counts of each word of a vocabulary."""
    common = np.flatnonzero(model >= MARKER_COUNT / 2)
    words = np.array(sorted(common, key=spellings.__getitem__), int)
    counts = np.stack([human[words], model[words]])
    totals = np.array([[human.sum()], [model.sum()]])
    random = np.random.default_rng(0)
    weights, ends = np.zeros(len(words)), np.zeros(2)
    found = 0
    for _ in range(_SPLITS):
        half = random.binomial(counts, 0.5)
        for chosen in (half, counts - half):
            in_human, in_model = 2 * (chosen + np.array([[1], [0]])) / totals
            marker = (in_model > ratio * in_human) & (chosen[1] >= MARKER_COUNT / 2)
            gain = in_model - in_human
            weight = marker * gain / (in_human + _TYPICAL_SHARE * gain)
            weights += weight
            ends += 2 * (counts - chosen) / totals @ weight
            found += marker.sum() / (2 * _SPLITS)
    if found < _FEWEST_MARKERS or ends[1] < 2 * ends[0]:
        raise InputError(
            f"the references cannot tell model text from human text: under {_FEWEST_MARKERS} words "
            f"are reliably {ratio:g} times commoner in the model's. Give more text of each kind"
        )
    used, span = weights > 0, ends[1] - ends[0]
    rates = (counts / totals)[:, used]
    return Markers(words[used], weights[used] / span, float(ends[0] / span), rates, totals[:, 0])
