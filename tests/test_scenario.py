"""Scenarios load, change and save faithfully, and refuse what cannot work."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from interlock import InputError, Scenario, load_scenario, simulate
from interlock.model.scenario.settings import PRESETS
from interlock.model.settings_page import settings_page
from test_simulation import EVERYTHING, SMALL

TWO = {"trainers": {"a": {"temperature": 0.9}, "b": {"temperature": 0.8}}}


@pytest.mark.parametrize("scenario", [*PRESETS, EVERYTHING, {"base": [1, 5, 3]}])
def test_a_scenario_survives_a_file(tmp_path, scenario):
    original, path = load_scenario(scenario), tmp_path / "saved.toml"
    path.write_text("\ufeff" + original.to_toml(), encoding="utf-8")
    assert load_scenario(path) == original


def test_alpha_and_mediation_switch_the_ratchet():
    assert load_scenario("recursion", {"alpha": 1}) == load_scenario("ratchet")
    assert load_scenario("ratchet", {"mediation": 0.14}) == load_scenario("recursion")
    rise = {"start": 0.1, "end": 0.5, "rate": 1, "midpoint": 4}
    run = simulate("full-loop", seed=1, settings=SMALL | {"mediation": rise})
    assert float(run.mediation[0, 4]) == pytest.approx(0.3)
    assert run.alpha.isnull().all()


def test_the_tail_follows_types_unless_it_was_set():
    assert load_scenario("ratchet", {"types": np.int64(1000)}).tail_rank == 400
    assert load_scenario({"tail_rank": 100}, {"types": 1000}).tail_rank == 100


def test_a_base_file_is_ranked_and_found_beside_the_scenario(tmp_path):
    (tmp_path / "words.txt").write_text("1\n\n6\r\n3\n")
    (tmp_path / "own.toml").write_text('base = "words.txt"')
    assert load_scenario(tmp_path / "own.toml").base_distribution().tolist() == [0.6, 0.3, 0.1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"temprature": 1}, "Did you mean 'temperature'"),
        ({"writers.groups.a": {"share": 1, "alfa": 1}}, "writers.groups.a.alpha'"),
        ({"trainers.a.curator.discont": 1}, "trainers.a.curator.discount'"),
        ({"synthetic_share": 1.2}, "synthetic_share cannot be 1.2"),
        ({"temperature": float("nan")}, "temperature cannot be nan"),
        ({"alpha": True}, "alpha cannot be True"),
        ({"generations": True}, "generations cannot be True"),
        ({"types": 10**9}, "types cannot be"),
        ({"tail_rank": 50_000}, "tail_rank must be below"),
        ({"alpha": 1, "mediation": 0.2}, "either alpha"),
        ({"mediation.end": 0.5}, "mediation.start is missing"),
        ({"base": [3, 0, 1]}, "frequency 2 is 0"),
        ({"writers.novelty": {"distribution": "lognormal", "sigma": 1}}, "must stay from 0 to 1"),
        ({"writers.output": {"distribution": "pareto", "sigma": 1}}, "takes `shape`"),
        ({"writers.groups": {"a": {"share": 0.7}, "b": {"share": 0.7}}}, "add up to 1.4"),
        ({"writers.groups.a.share": 1e-5}, "'a' has no writers"),
        ({"writers.model": "gpt"}, "unknown trainer 'gpt'"),
        ({"writers": {"count": 10**6, "individuals": True}}, "the limit is 200,000"),
        ({"observation.columns": ["tailmass"]}, "Did you mean 'tail_mass'"),
        ({"mediation_max": 1}, "no effect: there is no ratchet"),
        ({"keyholder.key": "rotating"}, "no effect: nothing is marked"),
        ({"curator.synthetic_cap": 0.4}, "no effect: set curator.granularity"),
        ({"writers.network.degree": 4}, "no effect: nobody follows it"),
        ({"writers.declaration": 0.5}, "no effect: nobody reads labels"),
        ({"writers.groups.a": {"share": 0.5, "candour": 1}}, "no effect: nobody learns"),
        ({"base": [2, 1], "zipf_exponent": 1}, "no effect"),
        (TWO | {"temperature": 0.7}, "no effect: each named"),
    ],
)
def test_bad_settings_get_one_line_that_names_the_cause(change, message):
    with pytest.raises(InputError, match=message) as refusal:
        load_scenario("recursion", change)
    assert "\n" not in str(refusal.value)


def test_bad_files_presets_and_sizes_are_named(tmp_path):
    (tmp_path / "bad.toml").write_text("alpha = ")
    (tmp_path / "empty.toml").write_text("")
    (tmp_path / "words.txt").write_text("5\n#DIV/0!\n3\n")
    (tmp_path / "own.toml").write_text('base = "words.txt"')
    for scenario, message in {
        "ful-loop": "Did you mean 'full-loop'",
        tmp_path / "absent.toml": "no such file",
        tmp_path / "bad.toml": "bad.toml is not TOML",
        tmp_path / "empty.toml": "no settings",
        tmp_path / "own.toml": "#DIV/0!",
    }.items():
        with pytest.raises(InputError, match=message):
            load_scenario(scenario)
    for replicates, message in {0: "count of 1 or more", 10**9: "the limit is"}.items():
        with pytest.raises(InputError, match=message):
            simulate("ratchet", replicates=replicates)


KEYS = [name for name in Scenario.model_fields if name != "generations"] + [
    f"{table}.{name}"
    for table in ("writers", "curator", "trainer", "keyholder", "probes")
    for name in type(getattr(Scenario(), table)).model_fields
]


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([EVERYTHING, SMALL]),
    st.dictionaries(
        st.sampled_from(KEYS),
        st.sampled_from([0, 1, 2, 0.5, -1, 1e-300, "x", None, [], {}, True]),
        min_size=1,
        max_size=2,
    ),
)
def test_any_settings_are_refused_or_give_a_sound_run(scenario, change):
    try:
        run = simulate(scenario, seed=0, settings=change | {"generations": 2})
    except InputError:
        return
    for name in ("tail_mass", "model_tail_mass", "fresh_share", "synthetic_share", "benchmark"):
        assert ((run[name] >= 0) & (run[name] <= 1 + 1e-9)).all()


def test_the_settings_page_is_current():
    page = Path(__file__).parents[1] / "docs" / "settings.md"
    assert page.read_text(encoding="utf-8") == settings_page()
