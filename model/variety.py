"""What a neural trainer takes from its corpus beyond the counts: how varied its text is.

A fine-tuned model copies few of its rare words, but it repeats itself more if its corpus did. So
its text has a vocabulary that follows the corpus's, and its bursts are as long as that takes.
"""

import numpy as np

from . import rules
from .rules import Array

_BINS_A_UNIT = 16  # of log rate. Pooling rates within 6% moves a vocabulary by under 0.01%
_BURSTS = np.geomspace(1e-3, 1e4, 71)


def variety(vocabulary: Array, tokens: float, base: np.ndarray) -> float:
    """The log of a text's vocabulary over that of as many independent human words."""
    return float(np.log(vocabulary / -np.expm1(-tokens * base).sum()))


def learned_variety(
    trained: Array, human: Array, variety_kept: Array, variety_memory: Array, variety_shift: Array
) -> Array:
    """The variety of a model's text, from that of its training data and their `human` share."""
    log = rules.namespace(variety_kept).log
    return log(variety_kept) + variety_memory * trained + variety_shift * human


def leak_at(trained: Array, leak: Array, leak_decline: Array) -> Array:
    """A model that found little variety in its data keeps less of its pretrained base."""
    xp = rules.namespace(trained, leak, leak_decline)
    return xp.minimum(leak * xp.exp(leak_decline * trained), xp.maximum(leak, 1))


def after_batch(
    before: tuple[float, float],
    varieties: tuple[float, float],
    fresh_share: float,
    newest: float,
    power: float,
) -> tuple[float, float]:
    """The variety that a trainer finds in its data, and their human share, once a batch has become
    the share `newest` of them. `varieties` are those of the batch's human text and its model text.

    It learns how many tokens a document spends on each new word, on average. That goes as the
    length of its bursts over its leak, so as exp(−power × variety) with the sum of their powers.
    So human text mends a corpus's vocabulary more than it mends the next model's.
    """
    power = max(power, 1e-3)
    old, human, machine = np.exp(-power * np.array([before[0], *varieties]))
    repetition = rules.mixture(newest, rules.mixture(fresh_share, human, machine), old)
    return float(-np.log(repetition) / power), rules.mixture(newest, fresh_share, before[1])


def burstiness_for(vocabulary: float, expected: np.ndarray, burst_growth: float) -> float:
    """The burstiness at which words with these expected counts make this vocabulary, or nearest."""
    expected = expected[expected > 1e-12]
    bins = (_BINS_A_UNIT * np.log(expected * 1e12)).astype(int)
    words = np.bincount(bins)
    rates = np.bincount(bins, expected)[words > 0] / words[words > 0]
    found = (
        rules.presence(rates, rules.bursts(rates, _BURSTS[:, None], burst_growth))
        @ words[words > 0]
    )
    return float(np.exp(np.interp(-vocabulary, -found, np.log(_BURSTS))))
