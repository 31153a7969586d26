import numpy as np
import pytest
from interlock.model.turning import half_life, lag, spread, turning_point


@pytest.mark.parametrize("rate", [0.5, 0.8, 0.97])
def test_half_life_of_geometric_decay(rate):
    assert half_life(3 * rate ** np.arange(40)) == np.ceil(np.log(0.5) / np.log(rate))


def test_gaps_are_skipped_and_times_are_the_callers():
    assert half_life([np.nan, 8, np.nan, 5, 3], [1990, 1991, 1992, 1995, 2000]) == 2000


def test_never_is_infinite_and_no_baseline_is_undefined():
    series = np.array([[1, 0, np.nan], [1, 0, np.nan], [2, 0, np.nan]])
    np.testing.assert_array_equal(turning_point(series), [np.inf, np.nan, np.nan])


def test_worse_can_be_higher_and_values_negative():
    assert turning_point([20, 19, 21, 23], fall=0.1, worse="higher") == 3
    assert turning_point([-5, -4, -5.4, -5.6], fall=0.1) == 3


def test_a_larger_fall_is_never_reached_sooner():
    walks = np.exp(np.random.default_rng(0).normal(0, 0.1, (30, 200)).cumsum(axis=0))
    assert (turning_point(walks, fall=0.1) <= turning_point(walks, fall=0.3)).all()


def test_lag_and_spread_keep_never():
    np.testing.assert_array_equal(lag([9, np.inf, np.inf], [7, 7, np.inf]), [2, np.inf, np.nan])
    assert spread([1, 2, np.inf]).tolist() == [1, 2, np.inf]
