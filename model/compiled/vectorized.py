"""exp and log in operations that the compiler can put on vector registers, unlike the library's.

Numba does not notice an edit here when it loads a cached caller: delete `__pycache__` after one.
"""

import math
from typing import Any

import numpy as np

from .caching import cached_jit

# Fast math may reorder sums, which is what lets a loop be vectorized.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": True}
compiled = cached_jit(fastmath=True, **_OPTIONS)

_LOG_SERIES = tuple(2 / power for power in range(11, 0, -2))
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
# 2·atanh(r)/r in powers of r², fitted where `log` needs it, which takes fewer terms than Taylor's.
_FITTED_SERIES = (0.29924390522, 0.399748505157, 0.666668153382, 1.999999998631)
_EXP_SERIES = tuple(np.float32(math.log(2) ** n / math.factorial(n)) for n in range(7, -1, -1))


@compiled
def log_ratio(top: float, bottom: float) -> float:
    """log(top/bottom) to 10⁻⁹, far closer for a ratio near 1, and finite for a `top` of 0."""
    bits = np.float64(top).view(np.int64)
    exponent = (bits - np.float64(bottom).view(np.int64) + (1 << 51)) >> 52
    scaled = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (scaled - bottom) / (scaled + bottom)
    series = 0.0
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return exponent * math.log(2) + ratio * series


@compiled
def log(value: float) -> float:
    """The logarithm to 10⁻⁹, and finite for 0."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    scaled = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (scaled - 1) / (scaled + 1)
    series = 0.0
    for coefficient in _FITTED_SERIES:
        series = series * (ratio * ratio) + coefficient
    return exponent * math.log(2) + ratio * series


@compiled
def exp_minus(rate: np.float32) -> np.float32:
    """exp(−rate) in single precision, for a rate from 0 to 80."""
    power = rate * np.float32(-1 / math.log(2))
    whole = np.rint(power)
    series = np.float32(0)
    for coefficient in _EXP_SERIES:
        series = series * (power - whole) + coefficient
    return series * np.int32(np.int32(whole + np.float32(127)) << 23).view(np.float32)
