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
_QUEUE = 1024  # types drawn together by rejection
_LARGE = 60.0  # rates above this are drawn by rejection, the rest by inversion
_LONGEST = 160  # no count under a rate of _LARGE gets here, short of rounding error
_LANE = 1 << 40  # a type's further random numbers lie this far apart in the stream
_single = np.float32
_DOUBT = _single(3e-5)  # five times the largest rounding error found in a single-precision CDF
_CLEAR = 2 * _DOUBT
# Masses go four counts at a time: from k to k + n, they gain rateⁿ times k!/(k + n)!.
_FACTORS = (1 / np.arange(1, _LONGEST + 1).reshape(-1, 4).cumprod(axis=1)).astype(_single)


def multinomial(
    tokens: int, share: float, source: np.ndarray, rest: np.ndarray, stream: int
) -> np.ndarray:
    """Counts, as floats, of `tokens` draws from share·source + (1 − share)·rest."""
    # Settling costs about √tokens steps. Where that would dominate, stop short and draw again.
    spread = math.sqrt(tokens)
    short = spread > max(source.size / 8, 3000)
    aim = tokens - 10 * spread if short else tokens
    counts = np.empty(source.size)
    missing = _draw(aim * share, source, aim * (1 - share), rest, stream, counts, tokens, short)
    if missing:
        counts += multinomial(missing, share, source, rest, stream ^ 0x5DEECE66D5DEECE6)
    return counts


@compiled
def _draw(
    a: float,
    x: np.ndarray,
    b: float,
    y: np.ndarray,
    stream: int,
    counts: np.ndarray,
    tokens: int,
    short: bool,
) -> int:
    """Set `counts` to total `tokens`, or if `short` to no more. Return the number missing."""
    rates, drawn = poisson_counts(a, x, b, y, stream, counts)
    missing = tokens - int(drawn[-1])
    if short and missing > 0:
        return missing
    _settle(a, x, b, y, stream, counts, rates if missing > 0 else drawn, missing)
    return 0


@compiled
def bits(stream: int, position: int) -> np.uint64:
    """The 64 bits at any position of a SplitMix64 stream."""
    z = np.uint64(stream) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@compiled
def uniform(stream: int, position: int) -> float:
    return float(np.int64(bits(stream, position) >> np.uint64(11))) * 2.0**-53


@compiled
def _proposal(rate: float, leading: np.int64) -> tuple[float, float, float, float]:
    """Transformed rejection (Hörmann 1993): a count to try, then its a, b and 1/(½ − |u|)."""
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = 0.02483 * b - 0.059
    u = (leading + 0.5) * 2.0**-32 - 0.5
    slope = 1 / (0.5 - abs(u))
    return np.floor((2 * a * slope + b) * u + rate + 0.43), a, b, slope


@compiled
def _squeeze(rate: float, leading: np.int64, height: float) -> float:
    """As `_attempt` where it is sure to succeed, which takes no logarithm to see, and else −1."""
    count, _, b, slope = _proposal(rate, leading)
    return count if (slope <= 1 / 0.07) & ((0.9277 - height) * (b - 2) >= 3.6224) else -1.0


@compiled
def _attempt(rate: float, leading: np.int64, height: float) -> float:
    """One try: a Poisson count, or −1 to try again."""
    count, a, b, slope = _proposal(rate, leading)
    n = max(count, 0.0) + 1
    # Stirling's series, arranged so that large terms cancel before they are rounded.
    inverse = 1 / n
    correction = (1 / 12 - (1 / 360 - inverse**2 / 1260) * inverse**2) * inverse
    log_mass = count * log_ratio(rate, n) + (n - rate) - correction
    # The height is tested as a ratio, with 1/(b − 3.4) multiplied through.
    height *= (1.1239 * (b - 3.4) + 1.1328) * math.sqrt(2 * math.pi * n)
    hat = (a * slope * slope + b) * (b - 3.4)
    return count if log_ratio(height + 1e-100, hat) <= log_mass else -1.0


@compiled
def _invert(rate: float, leading: np.int64, further: float) -> float:
    """Inversion in double precision, of a uniform number with these 32 leading bits."""
    mass = math.exp(-rate)
    left, count = (leading + further) * 2.0**-32 - mass, 0.0
    while left > 0 and count < _LONGEST:
        count += 1
        mass *= rate / count
        left -= mass
    return count


@compiled
def _draw_queue(
    types: np.ndarray,
    rates: np.ndarray,
    leading: np.ndarray,
    waiting: int,
    stream: int,
    counts: np.ndarray,
) -> None:
    """Draw the first `waiting` of these types in double precision, each try for all together."""
    tried, lane = np.empty(waiting), _LANE
    while waiting:
        for j in range(waiting):
            tried[j] = _attempt(max(rates[j], 1.0), leading[j], uniform(stream, types[j] + lane))
        failed = 0
        for j in range(waiting):
            i, rate, count = types[j], rates[j], tried[j]
            if _single(rate) < _LARGE:
                count = _invert(rate, leading[j], uniform(stream, i + lane))
            counts[np.uint64(i)] = count
            types[np.uint64(failed)], rates[np.uint64(failed)] = i, rate
            failed += count < 0
        for j in range(failed):
            leading[j] = bits(stream, types[j] + lane + _LANE) >> np.uint64(32)
        waiting, lane = failed, lane + 2 * _LANE


@compiled
def _draws_nothing(rates: np.ndarray, leading: np.ndarray) -> bool:
    """Whether each uniform number is below 1 − rate, and so below exp(−rate)."""
    some = False
    for j in range(_BLOCK):
        some |= _single(leading[j]) * _single(2.0**-32) + rates[j] > _single(1) - _DOUBT
    return not some


@compiled
def _all_large(rates: np.ndarray) -> bool:
    some = False
    for j in range(_BLOCK):
        some |= rates[j] < _single(_LARGE)
    return not some


@compiled
def _invert_block(
    rates: np.ndarray,
    leading: np.ndarray,
    steps: np.ndarray,
    mass: np.ndarray,
    left: np.ndarray,
    last: np.ndarray,
) -> None:
    """Set `steps` to a block's counts, which stand wherever `last` is above _CLEAR.

    `mass` is that of the count so far, `left` what remains of the uniform number, and `last` its
    last value above 0. The number is raised by _DOUBT, so a close call either way leaves that low.
    """
    pending = False
    for j in range(_BLOCK):
        large = rates[j] >= _single(_LARGE)
        rates[j] = rate = _single(0) if large else rates[j]
        mass[j] = exp_minus(rate)
        left[j] = remainder = _single(leading[j]) * _single(2.0**-32) + _DOUBT - mass[j]
        last[j] = _single(0) if large else remainder if remainder > 0 else _single(1)
        steps[j] = remainder > 0
        pending |= remainder > _CLEAR
    for k in range(len(_FACTORS)):
        if not pending:
            break
        pending, factors = False, (_FACTORS[k, 0], _FACTORS[k, 1], _FACTORS[k, 2], _FACTORS[k, 3])
        for j in range(_BLOCK):
            power, remainder, count, gap = mass[j], left[j], steps[j], last[j]
            for factor in factors:
                power *= rates[j]
                remainder -= power * factor
                if remainder > 0:
                    count, gap = count + _single(1), remainder
            # A finished type stops here, or its mass would sink into slow subnormal numbers.
            mass[j] = power * factors[3] if remainder > 0 else _single(0)
            left[j], steps[j], last[j] = remainder, count, gap
            pending |= remainder > _CLEAR


@compiled
def poisson_counts(
    a: float, x: np.ndarray, b: float, y: np.ndarray, stream: int, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Set counts ~ Poisson(a·x + b·y). Return the running totals by block of rates and counts."""
    blocks = -(-x.size // _BLOCK)
    totals, drawn = np.zeros(blocks + 1), np.zeros(blocks + 1)
    pairs, work = np.empty(_BLOCK // 2, np.uint64), np.zeros((5, _BLOCK), _single)
    leading = pairs.view(np.uint32)
    rates, steps, mass, left, last = work[0], work[1], work[2], work[3], work[4]
    queue = np.empty(_QUEUE, np.int64), np.empty(_QUEUE), np.empty(_QUEUE, np.int64)
    waiting = 0
    for block in range(blocks):
        start = block * _BLOCK
        size = min(_BLOCK, x.size - start)
        expected = 0.0
        for j in range(size):
            i = np.uint64(start + j)  # unsigned, or a check for negative indices blocks vectors
            rates[j] = rate = a * x[i] + b * y[i]
            expected += rate
        totals[block + 1] = totals[block] + expected
        for j in range(_BLOCK // 2):
            pairs[j] = bits(stream, start // 2 + j)
        if expected < 0.5 and _draws_nothing(rates, leading):
            for j in range(size):
                counts[np.uint64(start + j)] = 0.0
            continue
        total, undrawn = _single(0), _single(_BLOCK)
        if expected < _LARGE * _BLOCK or not _all_large(rates):
            _invert_block(rates, leading, steps, mass, left, last)
            undrawn = _single(0)
            for j in range(size):
                counts[np.uint64(start + j)] = steps[j] if last[j] > _CLEAR else _single(-1)
                total += steps[j]
                undrawn += _single(last[j] <= _CLEAR)
        drawn[block + 1] = -1 if undrawn else total
        if not undrawn:
            continue
        for j in range(size if undrawn > _BLOCK // 8 else 0):
            i = np.uint64(start + j)
            rate, height = a * x[i] + b * y[i], uniform(stream, start + j + _LANE)
            tried = _squeeze(max(rate, 1.0), np.int64(leading[j]), height)
            counts[i] = tried if _single(rate) >= _single(_LARGE) else counts[i]
        queued = waiting
        for j in range(size):
            queue[0][np.uint64(waiting)] = start + j
            waiting += counts[np.uint64(start + j)] < 0
        for j in range(np.uint64(queued), np.uint64(waiting)):
            i = np.uint64(queue[0][j])
            queue[1][j], queue[2][j] = a * x[i] + b * y[i], leading[i % np.uint64(_BLOCK)]
        if waiting > _QUEUE - _BLOCK:
            _draw_queue(*queue, waiting, stream, counts)
            waiting = 0
    _draw_queue(*queue, waiting, stream, counts)
    _accumulate(drawn, counts)
    return totals, drawn


@compiled
def _accumulate(drawn: np.ndarray, counts: np.ndarray) -> None:
    """Turn the blocks' totals into running ones, first adding up those that are marked −1."""
    for block in range(drawn.size - 1):
        total = drawn[block + 1]
        if total < 0:
            total = 0.0
            for j in range(min(_BLOCK, counts.size - block * _BLOCK)):
                total += counts[np.uint64(block * _BLOCK + j)]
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
            targets[j] = -log_ratio(1 - uniform(stream, position - j - 1), 1.0)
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
