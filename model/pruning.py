"""The public form of p. A fit calls `lifetime` itself, since it tries values past their range."""

import numpy as np
from numpy.typing import ArrayLike

from . import lifetime
from .errors import InputError


def pruning_probability(
    temperature: ArrayLike, singleton_weight: ArrayLike, training_tokens: ArrayLike
) -> np.ndarray:
    """p, the pruning probability of a collapsed ecology. The arguments broadcast together."""
    given = (temperature, singleton_weight, training_tokens)
    try:
        sharpness, weight, tokens = np.broadcast_arrays(*(np.asarray(x, float) for x in given))
    except TypeError, ValueError:
        raise InputError("give numbers, or arrays of them that broadcast together") from None
    if any(x is None for x in given) or np.any(
        (sharpness <= 0) | (tokens <= 0) | (weight < 0) | (weight > 1)
    ):
        raise InputError(
            "temperature and training_tokens must be above 0, and singleton_weight from 0 to 1"
        )
    return lifetime.pruning_probability(sharpness, weight, tokens)
