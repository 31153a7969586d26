"""An exact multinomial draw, compiled.

Each type draws a Poisson count from a random number of its own, so that two draws under one
stream stay close when their rates are close. Given their total, Poisson counts are multinomial,
and they stay so when tokens are added or removed at random until the total is right.
"""

import math

import numpy as np
from numba import njit

# Reordering sums is what lets the compiler put these loops on vector registers.
compiled = njit(cache=True, fastmath=True, error_model="numpy", no_cfunc_wrapper=True)

_BLOCK = 64  # types drawn in lockstep
_LARGE = 32.0  # rates above this are drawn by rejection, the rest by inversion
_LONGEST = 120  # no count under a rate of _LARGE gets here, short of rounding error
_LANE = 1 << 40  # a type's further random numbers lie this far apart in the stream
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


def multinomial(
    tokens: int, share: float, source: np.ndarray, rest: np.ndarray, stream: int
) -> np.ndarray:
    """Counts, as floats, of `tokens` draws from share·source + (1 − share)·rest."""
    counts = np.empty(source.size)
    rates, drawn = np.empty((2, -(-source.size // _BLOCK) + 1))
    # Settling costs about √tokens steps. Where that would dominate, stop short and draw again.
    spread = math.sqrt(tokens)
    short = spread > max(source.size, 1000)
    aim = tokens - 10 * spread if short else tokens
    mix = (aim * share, source, aim * (1 - share), rest)
    poisson_counts(*mix, stream, counts, rates, drawn)
    missing = tokens - int(drawn[-1])
    if short and missing > 0:
        return counts + multinomial(missing, share, source, rest, stream ^ 0x5DEECE66D5DEECE6)
    _settle(*mix, stream, counts, rates if missing > 0 else drawn, missing)
    return counts


@compiled
def _uniform(stream: int, position: int) -> float:
    """The number at any position of a SplitMix64 stream, in [0, 1)."""
    z = np.uint64(stream) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@compiled
def _poisson_large(rate: float, stream: int, position: int) -> float:
    """Transformed rejection with squeeze (Hörmann 1993), exact for rates of 10 and more."""
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = 0.02483 * b - 0.059
    while True:
        u = _uniform(stream, position) - 0.5
        v = _uniform(stream, position + _LANE)
        position += 2 * _LANE
        edge = 0.5 - abs(u) + 1e-300
        count = np.floor((2 * a / edge + b) * u + rate + 0.43)
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count < 0 or (edge < 0.013 and v > edge):
            continue
        height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
        # Stirling's series, arranged so that large terms cancel before they are rounded.
        n = count + 1
        correction = (1 / 12 - (1 / 360 - 1 / (1260 * n * n)) / (n * n)) / n
        log_mass = count * math.log1p((rate - n) / n) + (n - rate) - correction
        if math.log(height * math.sqrt(2 * math.pi * n)) <= log_mass:
            return count


@compiled
def poisson_counts(
    a: float,
    x: np.ndarray,
    b: float,
    y: np.ndarray,
    stream: int,
    counts: np.ndarray,
    rates: np.ndarray,
    drawn: np.ndarray,
) -> None:
    """Fill `counts` with Poisson(a·x + b·y), and `rates` and `drawn` with running block totals."""
    small, mass, left = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    rates[0] = drawn[0] = 0.0
    for block in range(rates.size - 1):
        start = block * _BLOCK
        size = min(_BLOCK, x.size - start)
        expected, large, pending = 0.0, 0, 0
        for j in range(size):
            i = np.uint64(start + j)  # unsigned, or a check for negative indices blocks vectors
            rate = a * x[i] + b * y[i]
            expected += rate
            large += rate > _LARGE
            small[j] = rate = 0.0 if rate > _LARGE else rate
            none = 0.0  # exp(−rate) as a series squared six times: the library's is scalar
            for coefficient in _EXP_SERIES:
                none = coefficient - none * (rate / 64)
            for _ in range(6):
                none *= none
            mass[j] = none
            left[j] = _uniform(stream, start + j) - none
            pending += left[j] >= 0
            counts[i] = 0.0
        total, k = 0.0, 1
        while pending and k < _LONGEST:
            pending = 0
            for j in range(size):
                term, remainder, steps = mass[j], left[j], 0.0
                for ahead in range(4):
                    steps += 1.0 if remainder >= 0 else 0.0
                    term *= small[j] * (1 / (k + ahead))
                    remainder -= term
                mass[j], left[j] = term, remainder
                counts[np.uint64(start + j)] += steps
                total += steps
                pending += remainder >= 0
            k += 4
        for j in range(size if large else 0):
            i = np.uint64(start + j)
            rate = a * x[i] + b * y[i]
            if small[j] == 0 and rate > _LARGE / 2:
                counts[i] = _poisson_large(rate, stream, start + j)
                total += counts[i]
        rates[block + 1] = rates[block] + expected
        drawn[block + 1] = drawn[block] + total


@compiled
def _settle(
    a: float,
    x: np.ndarray,
    b: float,
    y: np.ndarray,
    stream: int,
    counts: np.ndarray,
    totals: np.ndarray,
    missing: int,
) -> None:
    """Add `missing` tokens by rate, or remove −`missing` of those drawn, each equally likely."""
    position = 0
    while missing:
        position -= 1
        target = _uniform(stream, position) * totals[-1]
        block, span = 0, totals.size - 1
        while span > 1:
            half = span >> 1
            block += half * (totals[np.uint64(block + half)] <= target)
            span -= half
        target -= totals[block]
        # A target past the end of its block is a token already removed, and is drawn again.
        for index in range(block * _BLOCK, min((block + 1) * _BLOCK, x.size)):
            i = np.uint64(index)
            target -= a * x[i] + b * y[i] if missing > 0 else counts[i]
            if target < 0:
                change = 1 if missing > 0 else -1
                counts[i] += change
                missing -= change
                break
