import numpy as np
import pytest
from interlock import InputError, simulate, thresholds
from interlock.experiments.thresholds import least_passing

SMALL = {"types": 10_000, "synthetic_share": 0.5, "admission": 0.8}


def measured(**settings):
    found = thresholds("ratchet", settings=SMALL | settings, seed=1, replicates=1, workers=1)
    return found.isel(replicate=0)


@pytest.mark.parametrize("guess", [1e-5, 0.3, 1.0, 5000.0])
def test_the_search_does_not_depend_on_its_guess(guess):
    for truth in np.exp(np.random.default_rng(0).uniform(-5, 6, 20)):
        assert least_passing(truth.__le__, guess) == pytest.approx(truth, rel=0.01)
    assert least_passing(lambda _: False, guess) == np.inf
    assert least_passing(lambda _: True, guess) == 0


@pytest.mark.slow
def test_recovery_is_at_the_formula_and_tipping_below_it():
    found = measured(novelty=0.5)
    assert found.recovery == pytest.approx(1 / (0.5 * 0.8 * 0.5), rel=0.1)
    assert found.tipping < 0.9 * found.recovery
    for factor, holds in ((0.85, False), (1.15, True)):
        frozen = {"alpha": factor * float(found.tipping), "mediation_max": 1.0, "generations": 150}
        run = simulate(SMALL | frozen | {"novelty": 0.5}, seed=2)
        assert (run.diversity[0, -1] > 0.01) == holds


@pytest.mark.slow
def test_mixed_writers_recover_by_their_responsiveness_weighted_novelty():
    groups = {
        "eager": {"share": 0.5, "alpha": 1.6, "novelty": 0.2},
        "reluctant": {"share": 0.5, "alpha": 0.4, "novelty": 0.8},
    }
    weighted = (1.6 * 0.2 + 0.4 * 0.8) / 2
    found = measured(writers={"count": 2, "groups": groups})
    assert found.recovery == pytest.approx(1 / (0.5 * 0.8 * weighted), rel=0.1)


def test_there_is_no_threshold_without_a_trap_or_a_ratchet():
    assert np.isnan(measured(leak=0.05).recovery)
    with pytest.raises(InputError, match="set alpha"):
        thresholds("recursion")
