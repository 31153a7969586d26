"""p = 1/L, where L is the number of tokens that one fresh singleton ever contributes."""

import numpy as np
from numpy.typing import ArrayLike

from . import rules

_NODES = 16
# With (1/T − 1)·M below this, chance outweighs sharpening and a lineage can take over the corpus.
_CRITICAL = 3


def pruning_probability(
    temperature: ArrayLike, singleton_weight: ArrayLike, training_tokens: ArrayLike
) -> np.ndarray:
    """p = 1/L in a collapsed ecology. The arguments broadcast together.

    There a count k becomes J ~ Poisson(g(k)·M^(1−1/T)), so L(k) = k + E[L(J)] and L = L(1).
    p is 1 where singletons are lost, and otherwise 0 for T ≥ 1, where L is infinite.
    """
    given = (temperature, singleton_weight, training_tokens)
    sharpness, weight, tokens = np.broadcast_arrays(*(np.asarray(x, float) for x in given))
    p = np.where(weight > 0, 0.0, 1.0)
    p[np.isnan(sharpness + weight + tokens)] = np.nan
    mortal = (p == 0) & ((1 - sharpness) * tokens > _CRITICAL * sharpness)
    p[mortal] = 1 / _lifetime(sharpness[mortal, None], weight[mortal, None], tokens[mortal, None])
    return p


def _lifetime(temperature: np.ndarray, weight: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Solve for L(1) by collocation, one row a draw.

    Lineages reach counts of about 1/(1 − T), too many for a matrix with a row for each. L is
    smooth, so it is written as b·k + Σ c·(1 − exp(−a·k)) + d·[k = 1], each term of which has
    its Poisson mean in closed form.
    """
    shrinkage = tokens ** (1 - 1 / temperature)
    # Past M/e the pull back toward zero weakens: such a type has taken over, not lingered.
    reach = np.maximum(np.minimum(30 / (1 - shrinkage + 1e-12), tokens / np.e), 30)
    counts = np.hstack([np.ones_like(reach), 2 * (reach / 2) ** np.linspace(0, 1, _NODES)])
    decays = 2 * (2 * reach) ** -np.linspace(0, 1, _NODES - 1)[None, :]
    rates = shrinkage * rules.count_weight(counts, temperature, weight)

    k, rate, a = counts[..., None], rates[..., None], decays[:, None, :]
    now = np.concatenate([k, -np.expm1(-a * k) / a, k == 1], axis=-1)
    then = np.concatenate([rate, -np.expm1(rate * np.expm1(-a)) / a, rate * np.exp(-rate)], -1)
    coefficients = np.linalg.solve((now - then) / k, np.ones_like(k))
    lifetime = (now[:, 0] * coefficients[..., 0]).sum(axis=-1)
    return np.where(lifetime > 1 - 1e-6, np.maximum(lifetime, 1), np.inf)
