"""Each record of a measure or a mechanism agrees with the code that goes by it."""

import interlock
import numpy as np
import pytest
from interlock.inference.parameters import PARAMETERS
from interlock.model.instruments import RareWords, plug_in
from interlock.model.measures import MEASURES, TRACK_B
from interlock.model.mechanisms import EXTRAS, JUDGED, MECHANISMS

SMALL = {"types": 2_000, "training_tokens": 10_000, "generations": 4, "singleton_weight": 0.5}


@pytest.mark.parametrize("rare_count", [1, 5])
def test_the_compiled_measures_equal_their_definitions(rare_count):
    ecology = interlock.Ecology(seed=1, settings=SMALL | {"rare_count": rare_count}).run()
    trainer = ecology.trainers[0]
    weights = ecology.instruments.weights(RareWords.of(trainer.first_counts, rare_count))
    for prefix, shares in (("", trainer.counts / trainer.tokens), ("model_", trainer.distribution)):
        names = [prefix + name for name in TRACK_B]
        expected = plug_in([MEASURES[name] for name in names], shares, weights)
        np.testing.assert_allclose([ecology.row[name] for name in names], expected, rtol=1e-9)


def test_rare_words_go_missing_from_a_healthy_ecology_as_poisson_counts_would():
    healthy = {"synthetic_share": 0.0, "mediation": 0.0, "admission": 1.0}
    run = interlock.simulate("recursion", settings=SMALL | healthy, seed=1, replicates=50)
    rates = 10_000 * interlock.load_scenario("recursion", SMALL).base_distribution()
    rare = np.exp(-rates) * (rates + rates**2 / 2)
    expected = np.average(-np.expm1(-rates), weights=rare)
    assert expected < 0.8 and (run["rare_word_survival"][:, 0] == 1).all()
    assert run["rare_word_survival"][:, 1:].mean() == pytest.approx(expected, abs=0.005)


def test_no_two_records_share_a_parameter_or_a_header():
    assert sum(len(each.parameters) for each in MECHANISMS.values()) == len(PARAMETERS)
    headers = [header for name, each in MEASURES.items() for header in (name, *each.synonyms)]
    assert len(set(headers)) == len(headers)


def test_records_name_only_settings_and_parameters_that_exist():
    assert {each.size for each in JUDGED.values()} <= interlock.Scenario.model_fields.keys()
    for each in EXTRAS.values():
        assert {*each.requires, *each.removes}.union(*each.starts) <= PARAMETERS.keys()
