"""An exact multinomial draw, compiled.

Each type draws a Poisson count from a random number of its own, so that two draws under one
stream stay close when their rates are close. Given their total, Poisson counts are multinomial,
and they stay so when tokens are added or removed at random until the total is right.

Small rates are inverted a block at a time in single precision, which fits twice as many in a
vector register. Any draw too close to call in that precision is made again in double.
"""

import math

import numpy as np

from .vectorized import compiled, exp_minus, log_ratio

_BLOCK = 128  # types drawn in lockstep
_LARGE = 60.0  # rates above this are drawn by rejection, the rest by inversion
_LONGEST = 160  # no count under a rate of _LARGE gets here, short of rounding error
_LANE = 1 << 40  # a type's further random numbers lie this far apart in the stream
_single = np.float32
_DOUBT = _single(3e-5)  # five times the largest rounding error found in a single-precision CDF
_RECIPROCALS = 1 / np.arange(1, _LONGEST + 5, dtype=_single)


def multinomial(
    tokens: int, share: float, source: np.ndarray, rest: np.ndarray, stream: int
) -> np.ndarray:
    """Counts, as floats, of `tokens` draws from share·source + (1 − share)·rest."""
    # Settling costs about √tokens steps. Where that would dominate, stop short and draw again.
    spread = math.sqrt(tokens)
    short = spread > max(source.size / 8, 3000)
    aim = tokens - 10 * spread if short else tokens
    mix = (aim * share, source, aim * (1 - share), rest)
    counts, rates, drawn = poisson_counts(*mix, stream)
    missing = tokens - int(drawn[-1])
    if short and missing > 0:
        return counts + multinomial(missing, share, source, rest, stream ^ 0x5DEECE66D5DEECE6)
    _settle(*mix, stream, counts, rates if missing > 0 else drawn, missing)
    return counts


def poisson_counts(
    a: float, x: np.ndarray, b: float, y: np.ndarray, stream: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Poisson(a·x + b·y), then the running totals by block of the rates and of the counts."""
    ends = -(-x.size // _BLOCK) + 1
    counts, rates, drawn = np.empty(x.size), np.zeros(ends), np.zeros(ends)
    _draw_blocks(a, x, b, y, stream, counts, rates, drawn)
    return counts, rates, drawn


@compiled
def _bits(stream: int, position: int) -> np.uint64:
    """The 64 bits at any position of a SplitMix64 stream."""
    z = np.uint64(stream) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@compiled
def _uniform(stream: int, position: int) -> float:
    return float(np.int64(_bits(stream, position) >> np.uint64(11))) * 2.0**-53


@compiled
def _attempt(rate: float, leading: np.int64, height: float) -> float:
    """One try of transformed rejection (Hörmann 1993): a Poisson count, or −1 to try again."""
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = 0.02483 * b - 0.059
    u = (leading + 0.5) * 2.0**-32 - 0.5
    slope = 1 / (0.5 - abs(u))
    count = np.floor((2 * a * slope + b) * u + rate + 0.43)
    n = max(count, 0.0) + 1
    # Stirling's series, arranged so that large terms cancel before they are rounded.
    correction = (1 / 12 - (1 / 360 - 1 / (1260 * n * n)) / (n * n)) / n
    log_mass = count * log_ratio(rate, n) + (n - rate) - correction
    height *= (1.1239 + 1.1328 / (b - 3.4)) * math.sqrt(2 * math.pi * n)
    return count if log_ratio(height + 1e-100, a * slope * slope + b) <= log_mass else -1.0


@compiled
def _poisson(rate: float, leading: np.int64, stream: int, position: int) -> float:
    """One draw in double precision, from a uniform number with these 32 leading bits."""
    position += _LANE
    if _single(rate) < _LARGE:
        mass = math.exp(-rate)
        left, count = (leading + _uniform(stream, position)) * 2.0**-32 - mass, 0.0
        while left > 0 and count < _LONGEST:
            count += 1
            mass *= rate / count
            left -= mass
        return count
    while True:
        tried = _attempt(rate, leading, _uniform(stream, position))
        if tried >= 0:
            return tried
        leading = np.int64(_bits(stream, position + _LANE) >> np.uint64(32))
        position += 2 * _LANE


@compiled
def _draw_blocks(
    a: float,
    x: np.ndarray,
    b: float,
    y: np.ndarray,
    stream: int,
    counts: np.ndarray,
    rates: np.ndarray,
    drawn: np.ndarray,
) -> None:
    pairs = np.empty(_BLOCK // 2, np.uint64)
    leading = pairs.view(np.uint32)
    # For each type: its rate, the mass at the current count, what is left of its uniform number,
    # its count so far, and the nearest that the number has come to a step of the CDF.
    work = np.zeros((5, _BLOCK), _single)
    small, mass, left, steps, nearest = work[0], work[1], work[2], work[3], work[4]
    for block in range(rates.size - 1):
        start = block * _BLOCK
        size = min(_BLOCK, x.size - start)
        expected = 0.0
        for j in range(size):
            i = np.uint64(start + j)  # unsigned, or a check for negative indices blocks vectors
            rate = a * x[i] + b * y[i]
            expected += rate
            small[j] = rate
        for j in range(_BLOCK // 2):
            pairs[j] = _bits(stream, start // 2 + j)
        crowd, pending = _single(0), False
        for j in range(_BLOCK):
            large = small[j] >= _single(_LARGE)
            crowd += _single(large)
            small[j] = rate = _single(0) if large else small[j]
            mass[j] = exp_minus(rate)
            left[j] = _single(leading[j]) * _single(2.0**-32) - mass[j]
            nearest[j] = _single(-1) if large else abs(left[j])
            steps[j] = 0
            pending |= left[j] > _DOUBT
        for k in range(0, _LONGEST, 4):
            if not pending:
                break
            pending = False
            for j in range(_BLOCK):
                term, remainder, count, gap = mass[j], left[j], steps[j], nearest[j]
                for ahead in range(4):
                    count += _single(remainder > 0)
                    term *= small[j] * _RECIPROCALS[k + ahead]
                    remainder -= term
                    gap = min(gap, abs(remainder))
                # A finished type stops here, or its mass would sink into slow subnormal numbers.
                mass[j] = term if remainder > 0 else _single(0)
                left[j], steps[j], nearest[j] = remainder, count, gap
                pending |= remainder > _DOUBT
        total, doubtful = 0.0, False
        for j in range(size):
            doubt = nearest[j] <= _DOUBT
            counts[np.uint64(start + j)] = -1.0 if doubt else steps[j]
            doubtful |= doubt
        # Where large rates are many, make their first tries together.
        for j in range(size if crowd > _BLOCK // 8 else 0):
            i = np.uint64(start + j)
            height = _uniform(stream, start + j + _LANE)
            tried = _attempt(max(a * x[i] + b * y[i], 1.0), np.int64(leading[j]), height)
            counts[i] = tried if nearest[j] < 0 else counts[i]
        for j in range(size if doubtful else 0):
            i = np.uint64(start + j)
            if counts[i] < 0:
                counts[i] = _poisson(a * x[i] + b * y[i], np.int64(leading[j]), stream, start + j)
        for j in range(size):
            total += counts[np.uint64(start + j)]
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
    position, change = 0, 1 if missing > 0 else -1
    targets = np.empty(abs(missing) + 1)
    while missing:
        # Sums of exponential gaps are sorted uniform numbers, which one sweep can place.
        wanted, span = abs(missing), 0.0
        for j in range(wanted + 1):
            targets[j] = -log_ratio(1 - _uniform(stream, position - j - 1), 1.0)
        for j in range(wanted + 1):
            targets[j] = span = span + targets[j]
        position -= wanted + 1
        block, after, end, edge, taken = -1, 0, 0, 0.0, -1.0
        for j in range(wanted):
            target = targets[j] * (totals[-1] / span)
            while block < totals.size - 2 and totals[block + 1] <= target:
                block += 1
                after, end, edge = block * _BLOCK, min((block + 1) * _BLOCK, x.size), totals[block]
            while edge <= target and after < end:
                i = np.uint64(after)
                edge += a * x[i] + b * y[i] if change > 0 else counts[i]
                after += 1
            # A token picked twice, or past its block's end, is gone already: pick again next round.
            if target < edge and (change > 0 or np.floor(target) > taken):
                counts[after - 1] += change
                missing -= change
                taken = np.floor(target)
