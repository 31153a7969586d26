"""Hooks 3 and 5, in worlds where the answer can be worked out."""

import numpy as np
import pytest
from interlock import Ecology, InputError
from interlock.experiments.chains import mediation_chains
from interlock.experiments.units import expected_quantities, unit_gap
from interlock.model import rules
from numpy.testing import assert_allclose

SMALL = {"types": 2000, "training_tokens": 40_000}
STEADY = SMALL | {"synthetic_share": 0.5, "mediation": 0.4, "admission": 1}


def test_labels_decay_geometrically_and_the_verdict_follows_the_longer_lived():
    chains = mediation_chains(
        STEADY, label_rates=[0.6, 1], key_tilts=[1e-6, 0.2], hops=12, replicates=20, seed=1
    )
    assert_allclose(chains.traceable[0], np.array([[0.6], [1]]) ** np.arange(1, 13))
    assert chains.provenance_hops.sel(bound="median")[0].values.tolist() == [1, np.inf]
    assert chains.detected[0].mean() < 0.05
    assert chains.verdict.values.tolist() == [["provenance"] * 2, ["signature", "provenance"]]
    with pytest.raises(InputError, match="label_rates"):
        mediation_chains(STEADY, label_rates=[50])
    with pytest.raises(InputError, match="over the limit of 1,000,000 generations"):
        mediation_chains(STEADY, hops=10**30)


def test_expected_quantities_match_sampled_units():
    base = rules.zipf(200, 1.1)
    text = np.where(np.arange(200) % 3, rules.zipf(200, 0.8), 0)
    text /= text.sum()
    present = np.random.default_rng(1).multinomial(30, text, 20_000) > 0
    sampled = [present.sum(1).mean(), present[:, 80:].sum(1).mean(), (present @ base).mean()]
    assert_allclose(expected_quantities(text, base, 80, np.array([30]))[0], sampled, rtol=0.01)


def test_the_gap_is_zero_for_an_absent_component_and_at_the_ensemble():
    gaps = unit_gap("ratchet", settings=SMALL, unit_tokens={"author": 40_000}, replicates=3, seed=1)
    assert (gaps.aggregate.sel(component=["signature", "mediation"]) == 0).all()
    assert (gaps.at_ensemble.sel(component="mediation") > 0).all()


def test_a_unit_of_one_token_sees_only_the_tail_mass():
    gaps = unit_gap("ratchet", settings=SMALL, unit_tokens={"item": 1}, replicates=1, seed=1)
    opacity = gaps.sel(bound="median", component="opacity")
    tails = []
    for change in ({}, {"synthetic_share": 0}):
        row = Ecology("ratchet", seed=1, settings=SMALL | change | {"generations": 10}).run().row
        base_tail = row["tail_mass"] / row["diversity"]
        tails.append(rules.mixture(row["fresh_share"], base_tail, row["model_tail_mass"]))
    assert_allclose(opacity.at_unit[:2], [0, 1 - tails[0] / tails[1]], atol=1e-9)
    assert_allclose(opacity.aggregate**2, ((opacity.at_unit - opacity.at_ensemble) ** 2).mean())
