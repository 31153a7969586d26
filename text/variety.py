"""How much variety a band of words keeps, on a scale that is fair between bands.

Common words saturate, so any loss of variety removes more rare words than common ones. Variety
is instead the share q of the unmarked texts that would show as many distinct words as the marked
texts do. A loss that is even across ranks gives the same q in every band.
"""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from .reading.generations import Generations

FEWEST_WORDS = 10


def variety(marked: Generations, unmarked: Generations, band: np.ndarray) -> np.ndarray:
    """A value for each prompt. Their mean is q, and their spread gives its sampling error."""
    size = marked.prompts.max() + 1
    prompts, _, words = _spectrum(marked, band)
    seen = np.bincount(prompts, words, size)
    prompts, holders, words = _spectrum(unmarked, band)
    texts = np.bincount(unmarked.prompts)[prompts]
    if min(seen.sum(), words[holders == 1].sum()) < FEWEST_WORDS:
        return np.full(size, np.nan)

    def found(drawn: np.ndarray) -> np.ndarray:
        """The expected distinct words in so many of a prompt's texts."""
        without = gammaln(texts - holders + 1) - gammaln(np.maximum(texts - holders - drawn + 1, 0))
        return -words * np.expm1(without - gammaln(texts + 1) + gammaln(texts - drawn + 1))

    share, steps = 0.0, np.zeros(size)
    for _ in range(100):  # Newton's method rises to the root of a concave, piecewise linear curve
        share += steps.mean()
        drawn = np.minimum(np.floor(share * texts), texts - 1)
        slope = found(drawn + 1) - found(drawn)
        expected = found(drawn) + (share * texts - drawn) * slope
        steps = (seen - np.bincount(prompts, expected, size)) * size / (slope @ texts)
        if abs(steps.mean()) < 1e-10:
            break
    return share + steps


def _spectrum(sample: Generations, band: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A prompt, a number of its texts, and how many of the band's words are in just that many."""
    ids, limit = sample.tokens.ids, len(sample.prompts) + 1
    text = np.repeat(np.arange(len(sample.prompts)), sample.tokens.lengths)
    text, word = np.divmod(pd.unique((text * len(band) + ids)[band[ids]]), len(band))
    keys, holders = np.unique(sample.prompts[text] * len(band) + word, return_counts=True)
    keys, words = np.unique(keys // len(band) * limit + holders, return_counts=True)
    return keys // limit, keys % limit, words
