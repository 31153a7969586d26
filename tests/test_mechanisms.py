"""Each mechanism beyond the paper's toy, against a limit that can be worked out."""

import numpy as np
import pytest
import xarray as xr
from interlock import Ecology, load_scenario, simulate
from interlock.agents.results import records
from interlock.model import rules
from numpy.testing import assert_allclose
from test_simulation import EVERYTHING

# With this many tokens and neutral training, the expected dynamics are all that is left.
EXACT = {
    "types": 500,
    "training_tokens": 10**12,
    "generations": 8,
    "temperature": 1.0,
    "singleton_weight": 1.0,
    "synthetic_share": 0.5,
    "admission": 1.0,
    "mediation": 0.4,
}
SMALL = {"types": 2000, "training_tokens": 40_000, "generations": 12}
BASE = rules.zipf(500, 1.1)
STEPS = np.arange(9)


def run(settings, scenario=EXACT):
    return simulate(scenario, seed=1, settings=settings).isel(replicate=0)


def world(settings, scenario=EXACT):
    return Ecology(scenario, seed=1, settings=settings)


@pytest.mark.parametrize(
    ("trait", "variance"),
    [
        ({"distribution": "lognormal", "sigma": 0.5}, 0.16 * np.expm1(0.25)),
        ({"distribution": "beta", "concentration": 5}, 0.24 / 6),
        ({"distribution": "uniform", "width": 0.6}, 0.03),
        ({"distribution": "pareto", "shape": 8}, 0.16 / 48),
    ],
)
def test_a_drawn_trait_has_its_mean_and_variance(trait, variance):
    output = (
        world({"writers": {"count": 200_000, "output": trait | {"mean": 0.4}}}).writers[0].output
    )
    assert output.mean() == pytest.approx(0.4, rel=0.01)
    assert output.var() == pytest.approx(variance, rel=0.05)


def test_identical_writers_are_one_writer_and_individuals_are_a_cohort():
    many, one = run(SMALL | {"writers.count": 64}, "full-loop"), run(SMALL, "full-loop")
    xr.testing.assert_allclose(many, one)
    xr.testing.assert_allclose(run({"writers.individuals": True}, EVERYTHING), run({}, EVERYTHING))


def test_population_values_are_weighted_by_volume_and_by_alpha():
    groups = {
        "prolific": {"share": 0.25, "output": 9, "alpha": 0.2, "novelty": 1},
        "rest": {"share": 0.75, "alpha": 0.8, "novelty": 0.5},
    }
    result = run({"writers.groups": groups})
    assert_allclose(result.alpha, 0.75 * 0.2 + 0.25 * 0.8)
    assert_allclose(result.g0, (0.75 * 0.2 + 0.25 * 0.8 * 0.5) / 0.35)
    assert_allclose(result.mediation, 1 - 0.35 * result.diversity)
    assert_allclose(result.fresh_share, 0.5 * result.alpha * result.g0 * result.diversity)


def test_unmediated_writers_are_a_floor_under_the_fresh_share():
    result = run({"mediation": 1, "writers.groups.holdouts": {"share": 0.1, "mediation": 0}})
    assert_allclose(result.fresh_share, 0.05)
    frame = records(result, "group").set_index(["group", "generation"])
    assert_allclose(frame.loc["holdouts"].tail_mass, BASE[200:].sum())
    assert_allclose(frame.loc["others"].tail_mass, result.model_tail_mass)


def test_writers_pass_on_the_model_that_they_use():
    settings = {"trainers": {"a": {"market_share": 3}, "b": {}}}
    assert world(settings).trainers[0].model_shares == pytest.approx([0.7 * 0.75, 0.7 * 0.25])
    loyal = world(settings | {"writers.model": "b"})
    assert loyal.trainers[0].model_shares == pytest.approx([0.375, 0.125 + 0.2])


def test_niches_of_any_size_stay_level_while_their_writers_are_alike():
    assert_allclose(run({"writers.niche": {"large": 9, "small": 1}}).niche_diversity, 1, rtol=1e-3)


def test_a_niche_that_writes_nothing_fresh_loses_its_tail_to_the_other():
    groups = {
        "many": {"share": 0.75, "niche": "large"},
        "few": {"share": 0.25, "niche": "small", "mediation": 1},
    }
    result = run({"writers.groups": groups})
    left = (1 - 0.5 * 0.75 * 0.6) ** STEPS
    assert_allclose(result.niche_diversity.sel(niche="small"), left, rtol=1e-3)
    assert_allclose(result.niche_diversity.sel(niche="large"), left + (1 - left) / 0.75, rtol=0.01)


def test_influence_reaches_the_fixed_point_of_its_network():
    groups = {"source": {"share": 1 / 3, "mediation": 0.9, "influence": 0}}
    writers = {"count": 3, "record": True, "influence": 0.5, "groups": groups}
    path = {"network": {"edges": [[0, 1], [1, 2]]}}
    result = run({"mediation": 0, "generations": 40, "writers": writers | path})
    assert_allclose(result.writer_mediation[-1], [0.9, 0.9 * 2 / 7, 0.9 / 7])
    everyone = run({"mediation": 0, "generations": 40, "writers": writers})
    assert_allclose(everyone.writer_mediation[-1], [0.9, 0.225, 0.225])
    assert records(result, "writer").group[:3].tolist() == ["source", "others", "others"]


@pytest.mark.parametrize("kind", ["small-world", "scale-free", "random"])
def test_networks_have_their_mean_degree(kind):
    network = world({"writers": {"influence": 0.5, "network": {"kind": kind}}}).population.network
    assert network.sum() / 1000 == pytest.approx(6, rel=0.01)


def test_curatorial_exit_follows_what_is_not_admitted_and_synthetic_text_fills_the_gap():
    result = run({"admission": 0.6, "writers": {"count": 50_000, "curatorial_exit": 0.25}})
    assert_allclose(result.participation, 0.9**STEPS, atol=0.01)
    assert_allclose(result.synthetic_share, 1 - 0.5 * result.participation)
    assert (run({"writers.curatorial_exit": 1}).participation == 1).all()


def test_economic_exit_feeds_on_itself():
    left, expected = 1.0, []
    for _ in STEPS:
        expected.append(left)
        left *= 1 - 0.2 * (1 - 0.5 * left)
    result = run({"writers": {"count": 50_000, "economic_exit": 0.2}})
    assert_allclose(result.participation, expected, atol=0.01)


def test_infrastructural_exit_leaves_writers_writing_through_a_model():
    result = run({"admission": 0.6, "writers": {"count": 50_000, "infrastructural_exit": 0.25}})
    assert_allclose(1 - result.mediation, 0.6 * 0.9**STEPS, atol=0.01)
    assert (result.participation == 1).all()


def test_once_every_writer_has_left_only_model_text_remains():
    result = run({"admission": 0, "writers.curatorial_exit": 1}).isel(generation=slice(2, None))
    assert (result.machine_share == 1).all()
    assert result.human_entropy.isnull().all()


def test_a_discount_on_declared_mediation_empties_the_human_class():
    curator = {"granularity": "fine", "miss_rate": 0.8, "discount": 0.5}
    writers = {"declaration": 0.9, "learning": 2}
    result = run({"curator": curator, "writers": writers, "trainer.disclosure": 1})
    odds = result.declaration / (1 - result.declaration)
    assert_allclose(odds, 9 * np.exp(-2 * 0.8 * 0.5 * STEPS))
    assert_allclose(result.human_purity, 0.6 / (0.6 + 0.4 * 0.8 * (1 - result.declaration)))
    candid = run({"curator": curator, "writers": writers | {"candour": 0.4}})
    assert_allclose(candid.declaration, 0.9)


def test_caps_under_perfect_labels_are_the_papers_retention():
    caps = {"granularity": "fine", "synthetic_cap": 0.45, "mediation_cap": 0.5}
    settings = SMALL | {"generations": 25}
    curated = run(settings | {"admission_decay": 0, "curator": caps}, "full-loop")
    for name in ("tail_mass", "entropy", "mediation", "synthetic_share"):
        assert_allclose(curated[name], run(settings, "retention")[name])
    assert_allclose(curated.label_information, 1)


@pytest.mark.parametrize(
    ("curator", "synthetic_share", "mediation"),
    [
        ({"granularity": "none"}, 0.5, 0.4),
        ({"granularity": "coarse"}, 0, 0.4),
        ({"granularity": "fine"}, 0, 0),
        ({"granularity": "fine", "miss_rate": 1}, 0.5, 0.4),
        ({"granularity": "coarse", "miss_rate": 0.7, "false_alarm_rate": 0.3}, 0.5, 0.4),
        ({"granularity": "coarse", "miss_rate": 0.2, "false_alarm_rate": 0.1}, 0.2 / 1.1, 0.4),
    ],
)
def test_caps_work_only_as_well_as_the_labels(curator, synthetic_share, mediation):
    row = world({"curator": curator | {"synthetic_cap": 0, "mediation_cap": 0}}).row
    assert (row["synthetic_share"], row["mediation"]) == pytest.approx((synthetic_share, mediation))
    assert (row["label_information"] < 1e-9) == (synthetic_share == 0.5)


def test_trainers_have_their_own_curators_and_the_headline_follows_the_market():
    trainers = {"open": {"market_share": 3}, "strict": {"curator": {"admission": 0.2}}}
    result = run({"trainers": trainers})
    assert_allclose(result.trainer_fresh_share[0], [0.3, 0.06])
    assert_allclose(result.entropy, result.trainer_entropy.values @ [0.75, 0.25])
    assert set(records(result, "trainer").trainer) == {"open", "strict"}


def test_temperature_compounds_and_truncation_loses_rare_types():
    model = world({"synthetic_share": 1, "temperature": 0.9}).run().trainers[0].distribution
    assert_allclose(model[:5], rules.zipf(500, 1.1 / 0.9**9)[:5], rtol=1e-3)
    trainer = world({"training_tokens": 5000, "trainer.truncation": 4}).trainers[0]
    assert np.array_equal(trainer.distribution > 0, trainer.counts >= 4)


def test_accumulating_data_loses_no_type():
    settings = {"training_tokens": 2000, "synthetic_share": 1}
    kept, replaced = run(settings | {"trainer.data": "accumulate"}), run(settings)
    assert (kept.coverage == kept.coverage[0]).all()
    assert replaced.coverage[-1] < 0.6 * replaced.coverage[0]
    assert_allclose(kept.machine_share, STEPS / (STEPS + 1))


def test_reused_human_text_brings_no_new_type():
    for human_text, stays_inside in (("reuse", True), ("redraw", False)):
        ecology = world({"training_tokens": 2000, "trainer.human_text": human_text})
        unseen = ecology.trainers[0].counts == 0
        assert (not ecology.run().trainers[0].counts[unseen].any()) is stays_inside


def test_top_p_keeps_the_smallest_set_that_reaches_it():
    size = np.searchsorted(BASE.cumsum(), 0.8) + 1
    model = world({"trainer.top_p": 0.8}).trainers[0].distribution
    assert_allclose(model, np.r_[rules.zipf(size, 1.1), np.zeros(500 - size)], rtol=1e-3)


def test_a_pretrained_base_and_the_last_model_each_keep_their_weight():
    flat = {"synthetic_share": 1, "leak": 0.2, "pretrained_exponent": 0}
    assert_allclose(run(flat).tail_mass, 0.6 + (BASE[200:].sum() - 0.6) * 0.8**STEPS, rtol=1e-4)
    refill = {"start": "collapsed", "start_fresh": 0, "synthetic_share": 0, "mediation": 0}
    result = run(refill | {"trainer.carry_over": 0.7})
    assert_allclose(result.model_tail_mass, BASE[200:].sum() * (1 - 0.7**STEPS), rtol=1e-4)


def test_a_student_that_only_distils_trails_its_teacher_by_a_generation():
    trainers = {"big": {"temperature": 0.9}, "small": {"teacher": "big", "distillation": 1}}
    tails = run({"trainers": trainers}).trainer_model_tail_mass
    assert_allclose(tails[1:, 1], tails[:-1, 0], rtol=1e-4)


def test_the_mark_is_the_keyed_tilt_averaged_over_contexts():
    for contexts in (1, 5):
        ecology = world({"key_tilt": 0.3, "keyholder.contexts": contexts})
        tilted = ecology.trainers[0].learned * np.exp(0.3 * ecology.keyholder.signs())
        expected = (tilted / tilted.sum(axis=1, keepdims=True)).mean(axis=0)
        assert_allclose(ecology.trainers[0].distribution, expected)


def test_a_fixed_key_adds_up_and_a_rotating_one_does_not():
    settings = {"key_tilt": 0.01, "synthetic_share": 1}
    assert_allclose(run(settings).residue, 0.01 * STEPS, atol=0.001)
    assert abs(run(settings | {"keyholder.key": "rotating"}).residue).max() < 0.005


def test_each_replicate_has_its_own_key_unless_one_is_named():
    def keys(**keyholder):
        scenario = load_scenario("watermark", SMALL | {"keyholder": keyholder})
        return [Ecology(scenario, seed=1, replicate=n).keyholder.signs() for n in (0, 1)]

    assert not np.array_equal(*keys())
    assert np.array_equal(*keys(key_seed=7))


def test_the_detector_raises_false_alarms_at_its_nominal_rate():
    z = simulate("watermark", seed=1, replicates=300, settings=SMALL | {"generations": 0}).residue_z
    assert float(z.mean()) == pytest.approx(0, abs=0.2)
    assert float(z.std()) == pytest.approx(1, abs=0.13)


def test_only_the_keyholder_and_those_it_helps_can_drop_marked_text():
    keyholder = {"trainers": ["lab"], "sweep": 1, "edit_survival": 0}
    settings = {"key_tilt": 0.01, "trainers": {"lab": {}, "commons": {}}, "keyholder": keyholder}
    assert_allclose(run(settings).trainer_synthetic_share[0], [0.25 / 0.75, 0.5])
    helped = run(settings | {"keyholder.shared_detection": 0.4})
    assert_allclose(helped.trainer_synthetic_share[0], [0.25 / 0.75, 0.4 / 0.9])


def test_sweeping_leaves_the_residue_which_is_inherited_and_erodes_with_fresh_text():
    marked = world({"key_tilt": 0.01, "novelty": 0.25, "generations": 5}).run()
    swept = marked.branch({"keyholder": {"sweep": 1, "edit_survival": 1}, "generations": 9}).run()
    assert swept.row["machine_share"] == 0
    assert swept.row["residue"] > 0.02
    stopped = marked.branch({"key_tilt": 0, "generations": 14}).run().to_dataset().residue[0, 6:]
    assert_allclose(stopped, float(stopped[0]) * (1 - 0.5 * 0.6 * 0.25) ** STEPS, rtol=0.01)
