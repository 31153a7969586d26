"""The model's equations, each written once for the simulator and the likelihood.

Every function is pure and takes numbers, NumPy arrays or JAX arrays.
"""

from typing import Any

import numpy as np

type Array = Any

# The paper's probe bands, as inclusive ranks out of 50,000 types.
PROBE_BANDS = {"head": (1, 500), "mid": (5_000, 10_000), "tail": (25_000, 35_000)}
PROBE_WEIGHTS = (0.90, 0.09, 0.01)
RECALL_SHARE = 0.25  # a probe is recalled while the model gives it this share of its base rate

COLLAPSE_LEVEL = 0.1  # a tail that settles below this share of its mass or types has collapsed
SETTLING_GENERATIONS = 300  # how far ahead "settles" looks
COLLAPSED_FRESH = 0.002  # a collapsed start is the commonest type, with this share of H0
RARE_COUNT = 2  # survival follows the words that generation 0 has at most this often
MOST_RARE_COUNT = 20

_PLAIN = (float, int, np.ndarray, np.generic)


def namespace(*values: Array) -> Any:
    """`jax.numpy` if any value is a JAX array, else NumPy."""
    for value in values:
        if not isinstance(value, _PLAIN):
            return value.__array_namespace__()
    return np


def zipf(types: int, exponent: float) -> np.ndarray:
    """H0 ∝ rank^(−exponent)."""
    weights = np.arange(1.0, types + 1) ** -exponent
    return weights / weights.sum()


def sharpened(count: Array, temperature: Array) -> Array:
    """k^(1/T), for k above 0."""
    xp = namespace(count, temperature)
    return xp.exp(xp.log(count) / temperature)  # XLA's power is slower


def count_weight(count: Array, temperature: Array, singleton_weight: Array) -> Array:
    """g(k) = k^(1/T), except that g(1) is the trainer's weight on singletons (0: lost)."""
    xp = namespace(count, temperature, singleton_weight)
    weight = sharpened(xp.maximum(count, 1.0), temperature)
    return xp.where(count > 1, weight, count * singleton_weight)


def learned_share(count: Array, half_learned: Array) -> Array:
    """k/(k + h), for k above 0: a model that trains briefly takes in rare words only in part."""
    return count / (count + half_learned)


def key_weight(key: Array, key_tilt: Array) -> Array:
    """The keyed tilt exp(δ·k), for a key k of ±1."""
    return namespace(key, key_tilt).exp(key_tilt * key)


def ratchet(diversity: Array, alpha: Array, lowest: Array, highest: Array) -> Array:
    """Mediation m = clip(1 − α·D, m_min, m_max)."""
    wanted = 1 - alpha * diversity
    if isinstance(wanted, float) and type(lowest) is type(highest) is float:
        # For one writer, NumPy's minimum and maximum would be half the cost of its whole step.
        held = lowest if wanted < lowest else wanted
        return np.float64(highest if held > highest else held)
    xp = namespace(wanted, lowest, highest)
    return xp.minimum(xp.maximum(wanted, lowest), highest)


def logistic(generation: Array, start: Array, end: Array, rate: Array, midpoint: Array) -> Array:
    """A rise from `start` toward `end`, halfway at `midpoint`."""
    xp = namespace(generation, start, end, rate, midpoint)
    return start + (end - start) * (1 + xp.tanh(rate * (generation - midpoint) / 2)) / 2


def remapped_admission(generation: Array, admission: Array, admission_decay: Array) -> Array:
    """w_H = admission · (1 − decay)^(n + 1): what row n admits into corpus n + 1."""
    return admission * (1 - admission_decay) ** (generation + 1)


def drift_factor(generation: Array, drift: Array) -> Array:
    """exp(drift·n): how much more the tail types weigh in the fresh text of corpus n."""
    return namespace(generation, drift).exp(drift * generation)


def fading(diversity: Array, leak_fading: Array) -> Array:
    """D^leak_fading. A model that sees few rare types expects few, the pretrained ones included."""
    xp = namespace(diversity, leak_fading)
    return xp.exp(leak_fading * xp.log(xp.maximum(diversity, 1e-9)))


def bursts(expected: Array, burstiness: Array, burst_growth: Array) -> Array:
    """Variance ÷ mean, less 1, of the count of a word that a whole corpus is expected to have so
    often. Commoner words come in longer bursts."""
    xp = namespace(expected, burstiness, burst_growth)
    return burstiness * xp.exp(burst_growth * xp.log(xp.maximum(expected, 1e-9)))


def pool_taken(pool_depletion: Array, rarest: Array) -> Array:
    """The share of a pool that a corpus takes, given the expected count of the rarest type."""
    return pool_depletion * namespace(pool_depletion, rarest).minimum(rarest, 0.5)


def presence(mean: np.ndarray, dispersion: Array) -> np.ndarray:
    """The chance of a count above 0, where its variance ÷ mean is 1 + `dispersion`."""
    dispersion = np.where(dispersion, dispersion, 1e-300)
    return -np.expm1(-mean * (np.log1p(dispersion) / dispersion))


def fresh_share(
    synthetic_share: Array, mediation: Array, admission: Array, novelty: Array
) -> Array:
    """f = (1 − s)(1 − m)·w_H·g₀."""
    return (1 - synthetic_share) * (1 - mediation) * admission * novelty


def mixture(share: Array, source: Array, rest: Array) -> Array:
    """share·source + (1 − share)·rest, as in X' = f·H0 + (1 − f)·P."""
    return share * source + (1 - share) * rest


def machine_share(synthetic_share: Array, mediation: Array) -> Array:
    """The model-written share of the text on offer: s + (1 − s)·m."""
    return synthetic_share + (1 - synthetic_share) * mediation


def threshold(p: Array, admission: Array, novelty: Array) -> Array:
    """α* = p / (w_H·g₀)."""
    return p / (admission * novelty)


def margin(alpha: Array, synthetic_share: Array, alpha_star: Array) -> Array:
    """α(1 − s)/α*. A collapsed ecology recovers only above 1."""
    return alpha * (1 - synthetic_share) / alpha_star


PAPER_TYPES = 50_000
PROBABILITY_FLOOR = 1e-12  # what a lost type scores, so that log-likelihoods stay finite


def probe_bands(types: int) -> dict[str, tuple[int, int]]:
    """The paper's probe bands as inclusive ranks, scaled in proportion to `types`."""
    scale = types / PAPER_TYPES
    return {
        name: (1 if first == 1 else max(round(first * scale), 1), max(round(last * scale), 1))
        for name, (first, last) in PROBE_BANDS.items()
    }


def is_rare(count: Array, rare_count: int) -> Array:
    """Whether a word with this count in generation 0 is one whose survival is followed."""
    return (count >= 1) & (count <= rare_count)


def floored_log(probability: Array, floor: Array = PROBABILITY_FLOOR) -> Array:
    """log max(P, floor)."""
    xp = namespace(probability, floor)
    return xp.log(xp.maximum(probability, floor))


def quality(model: Array, weights: Array, floor: Array = PROBABILITY_FLOOR) -> Array:
    """Σ w·log max(P, floor) / Σ w over the last axis. The proxy takes the head band, w = H0."""
    return (weights * floored_log(model, floor)).sum(axis=-1) / weights.sum(axis=-1)
