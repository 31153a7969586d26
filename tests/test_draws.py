"""The compiled draw and sums, against the distributions and rules that they stand for."""

import numpy as np
import oracle
import pytest
from interlock.model import rules
from interlock.model.compiled import draws, kernels
from interlock.model.compiled.streams import Streams
from interlock.model.compiled.vectorized import exp_minus, log, log_ratio
from interlock.model.lifetime import pruning_probability
from scipy import stats

LEVEL = 1e-4  # of each goodness-of-fit test


def poisson(rates, stream):
    counts = np.empty_like(rates)
    draws.poisson_counts(1.0, rates, 0.0, rates, Streams(1).number(stream), counts)
    return counts


def chi_square(counts, law):
    """The p-value of `counts` in bins between quantiles of `law` that reach far into both tails."""
    levels = np.r_[1e-4, 1e-3, np.linspace(0.01, 0.99, 50), 1 - 1e-3, 1 - 1e-4]
    edges = np.unique(law.ppf(levels))
    edges = edges[law.sf(edges) * counts.size >= 5]
    observed = np.bincount(np.searchsorted(edges, counts), minlength=edges.size + 1)
    return stats.chisquare(observed, np.diff(np.r_[0, law.cdf(edges), 1]) * counts.size).pvalue


@pytest.mark.parametrize("rate", [1e-3, 0.1, 1, 3.3, 10, 30, 59.99, 60, 61, 300, 1e4, 1e6, 1e9])
def test_poisson_counts_fit_their_law(rate):
    assert chi_square(poisson(np.full(500_001, float(rate)), rate), stats.poisson(rate)) > LEVEL


@pytest.mark.parametrize(("rate", "rounds"), [(1e-6, 400), (1e-5, 100), (1e-4, 20)])
def test_rare_types_appear_at_their_rate(rate, rounds):
    rates = np.full(500_000, rate)
    total = sum(poisson(rates, n).sum() for n in range(rounds))
    assert stats.binomtest(int(total), rates.size * rounds, rate).pvalue > LEVEL


def test_a_types_count_does_not_depend_on_its_neighbours_rates():
    rates = 10 ** np.random.default_rng(0).uniform(-3, 5, 100_000)
    alone = np.where(np.arange(rates.size) % 50, 0.0, rates)
    assert np.array_equal(poisson(rates, "a")[::50], poisson(alone, "a")[::50])
    assert not poisson(alone, "a")[alone == 0].any()


@pytest.mark.parametrize("highest", [0.005, 59.9])
def test_single_precision_inversion_agrees_with_double(highest):
    rates, stream = np.random.default_rng(1).uniform(0, highest, 100_000), Streams(1).number("b")
    pairs = np.array([draws.bits(stream, n) for n in range(rates.size // 2)], np.uint64)
    uniforms = (pairs.view(np.uint32) + 0.5) / 2**32
    counts = poisson(rates, "b")
    assert (stats.poisson.cdf(counts - 1, rates) < uniforms + 2**-32).all()
    assert (stats.poisson.cdf(counts, rates) > uniforms - 2**-32).all()


def test_types_and_streams_are_independent_and_near_rates_share_noise():
    rates = np.full(400_000, 5.0)
    first, bound = poisson(rates, 1), 4 / np.sqrt(rates.size)
    for lag in (1, 2, 128):
        assert abs(np.corrcoef(first[lag:], first[:-lag])[0, 1]) < bound
    assert abs(np.corrcoef(first, poisson(rates, 2))[0, 1]) < bound
    assert np.corrcoef(first, poisson(rates * 1.01, 1))[0, 1] > 0.99


@pytest.mark.parametrize("tokens", [1, 3, 40, 5000, 10**8])
def test_multinomial_has_its_total_and_binomial_margins(tokens):
    source, rest = rules.zipf(300, 1.1), rules.zipf(300, 0.2)[::-1].copy()
    shares = rules.mixture(0.7, source, rest)
    counts = np.array(
        [draws.multinomial(tokens, 0.7, source, rest, Streams(2).number(n)) for n in range(6000)]
    )
    assert (counts.sum(axis=1) == tokens).all()
    assert counts.min() >= 0
    for part in (slice(1), slice(1, 100), slice(100, 260), slice(260, None)):
        law = stats.binom(tokens, shares[part].sum())
        assert chi_square(counts[:, part].sum(axis=1), law) > LEVEL


def test_a_stream_keeps_its_counts():
    """Stored runs are lived again from their records, so a faster draw must be the same draw."""
    base = rules.zipf(50_000, 1.1)
    sizes = (100, 10**6, 10**9)
    sums = [draws.multinomial(n, 1.0, base, base, 7) @ np.arange(base.size) for n in sizes]
    assert sums == [192180, 2616140360, 2615754928326]


@pytest.mark.parametrize("living", [1, 256, 700, 900, 2000])
@pytest.mark.parametrize("share", [0.0, 0.3])
def test_measures_skip_dead_types_without_changing(living, share):
    base = rules.zipf(2000, 1.1)
    model = np.pad(rules.zipf(living, 0.7), (0, base.size - living))
    expected = list(oracle.track_b("", rules.mixture(share, base, model), 800).values())
    for of_base in (kernels.remainders(base, 800), kernels.NO_REMAINDERS):
        measures = kernels.track_b(share, base, 1 - share, model, 800, of_base)
        assert measures == pytest.approx(expected, rel=1e-9, abs=0)
        loss = kernels.model_sums(model, base, np.log(1e-12), 800, of_base)[-1]
        assert loss == pytest.approx(-rules.quality(model, base), rel=1e-9)


def test_the_ratchet_of_one_writer_is_that_of_many():
    diversities = np.array([0.0, 0.5, 2.0, np.nan])
    each = [rules.ratchet(diversity, 1.1, 0.14, 0.88) for diversity in diversities]
    np.testing.assert_array_equal(each, rules.ratchet(diversities, 1.1, 0.14, 0.88))


def test_one_surviving_type_takes_every_token():
    only = np.eye(1, 1000, 777)[0]
    for tokens in (1, 10**6, 10**13):
        assert np.array_equal(draws.multinomial(tokens, 0.0, only * 0, only, 5), tokens * only)


def test_vectorized_log_and_exp_are_as_close_as_they_say():
    rng = np.random.default_rng(3)
    for top, bottom in 10 ** rng.uniform(-100, 100, (2000, 2)):
        assert log_ratio(top, bottom) == pytest.approx(np.log(top / bottom), abs=1e-9)
        assert log(top) == pytest.approx(np.log(top), abs=1e-9)
    assert log_ratio(1e13 + 1, 1e13) == pytest.approx(1e-13, rel=1e-9, abs=0)
    for rate in rng.uniform(0, 60, 2000).astype(np.float32):
        assert exp_minus(rate) == pytest.approx(np.exp(-float(rate)), rel=5e-6, abs=0)


def test_gather_looks_up_every_count_that_the_table_holds():
    rng, table = np.random.default_rng(4), np.sqrt(np.arange(65.0)) + 1
    counts = np.concatenate([rng.integers(top, size=700) for top in (1, 2, 5, 200)]).astype(float)
    weights = np.empty_like(counts)
    beyond = kernels.gather(counts, table, weights)
    assert np.array_equal(beyond, np.flatnonzero(counts >= 64))
    assert np.array_equal(weights[counts < 64], table[counts[counts < 64].astype(int)])


@pytest.mark.parametrize(
    ("temperature", "weight", "tokens"),
    [(0.98, 0.5, 1e6), (0.98, 1, 1e6), (0.995, 0.5, 1e6), (0.999, 1, 1e6), (0.9, 0.3, 3e4)],
)
def test_pruning_probability_equals_the_plain_linear_solve(temperature, weight, tokens):
    k = np.arange(1.0, 700)
    rates = np.where(k > 1, k ** (1 / temperature), weight) * tokens ** (1 - 1 / temperature)
    lifetime = np.linalg.solve(np.eye(k.size) - stats.poisson.pmf(k, rates[:, None]), k)[0]
    assert pruning_probability(temperature, weight, tokens) == pytest.approx(1 / lifetime, rel=1e-3)


def test_pruning_probability_at_its_limits():
    assert pruning_probability([0.9, 1, 1.2], 0, 1e6).tolist() == [1, 1, 1]
    assert pruning_probability([1, 1.2], 0.3, 1e6).tolist() == [0, 0]
    for tokens in (1e3, 3e4, 1e6, 1e9):
        falling = pruning_probability(1 - np.logspace(-0.5, -12, 300), 0.7, tokens)
        assert (np.diff(falling) <= 0).all()
        assert falling[-1] == 0
