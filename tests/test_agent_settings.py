"""The annotated fields of a user's agent are settings like any other."""

import runpy
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import ClassVar

import cloudpickle
import interlock
import numpy as np
import pytest
from interlock import InputError, load_scenario

SMALL = {"types": 300, "training_tokens": 5000, "generations": 6}


class Reform(interlock.Curator):
    reform_generation: int = 4
    reformed_admission: float = 1
    strict: bool = False
    version: ClassVar[int] = 2
    _hidden: float = 0.0
    miss_rate: float = 0.5  # the curator's own already
    unset: float

    def admit(self):
        reformed = self.model.generation >= self.reform_generation
        return self.reformed_admission if reformed else super().admit()


class Fixed(interlock.Writer):
    level: float = 0.2

    def choose_mediation(self, diversity):
        return self.level


def test_only_annotated_fields_with_plain_defaults_are_settings():
    assert load_scenario("ratchet", agents=Reform).agent_settings == {
        "curator.reform_generation": 4,
        "curator.reformed_admission": 1.0,
        "curator.strict": False,
    }


def test_a_file_and_settings_reach_the_agent_and_its_record(tmp_path):
    (path := tmp_path / "town.toml").write_text("admission = 0.5\n[curator]\nreform_generation = 2")
    settings = SMALL | {"curator.reformed_admission": 0.75}
    run = interlock.simulate(path, settings=settings, agents=Reform, seed=1)
    assert run["w_H"][0].to_numpy().tolist() == [0.5] * 2 + [0.75] * 5
    assert len(interlock.observe(run)) == 7  # which reads the record with no agent at hand
    scenario = load_scenario(path, settings, Reform)
    written = tomllib.loads(scenario.to_toml())
    assert written["curator"]["reformed_admission"] == 0.75
    assert load_scenario(written, agents=Reform).to_mapping() == scenario.to_mapping()


def test_a_group_or_a_trainer_may_have_its_own():
    groups = {"a": {"share": 0.5, "level": 0.7}, "b": {"share": 0.5}}
    trainers = {"x": {"curator": {"reform_generation": 0}}, "y": {"market_share": 2.0}}
    settings = SMALL | {"writers.groups": groups, "trainers": trainers, "writers.level": 0.1}
    run = interlock.simulate("ratchet", settings=settings, agents=[Fixed, Reform], seed=1)
    np.testing.assert_allclose(run["group_mediation"][0, 0], [0.7, 0.1])
    np.testing.assert_allclose(run["trainer_w_H"][0, 0], [1, 0.97])


def test_a_branch_and_a_sweep_change_them():
    ecology = interlock.Ecology("ratchet", seed=1, settings=SMALL, agents=Reform).run()
    branch = ecology.branch({"curator.reformed_admission": 0.3, "generations": 7}).run()
    assert branch.row["w_H"] == 0.3
    spec = {
        "scenario": SMALL,
        "ranges": {"curator.reform_generation": [5, 8]},
        "samples": 4,
        "outcomes": ["final_w_H"],
    }
    swept = interlock.sweep(spec, agents=Reform, seed=1, workers=1)
    expected = np.where(swept["curator.reform_generation"] <= 6, 1, 0.97)
    np.testing.assert_allclose(swept["final_w_H"].squeeze(), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"curator.reform_generation": 2.5}, "whole number"),
        ({"curator.reformed_admission": "high"}, "must be a number"),
        ({"curator.reformed_admission": float("nan")}, "must be a number"),
        ({"curator.strict": 1}, "true or false"),
        ({"curator.reform_generaton": 2}, "Did you mean 'curator.reform_generation'"),
        ({"writers.reform_generation": 2}, "unknown setting"),
    ],
)
def test_a_bad_value_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        load_scenario("ratchet", change, Reform)


def test_its_settings_never_run_without_it():
    with pytest.raises(InputError, match="give its class"):
        interlock.simulate(load_scenario(SMALL, agents=Reform))


def test_a_setting_is_read_back_with_what_it_inherits():
    groups = {"a": {"share": 0.4, "alpha": 2.0}, "b": {"share": 0.6}}
    spread = {"distribution": "beta", "concentration": 4.0}
    scenario = load_scenario("ratchet", {"writers": {"groups": groups, "novelty": spread}}, Fixed)
    keys = ["groups.a.alpha", "groups.b.alpha", "groups.a.share", "groups.b.level"]
    assert [scenario.number(f"writers.{key}") for key in keys] == [2, 1, 0.4, 0.2]
    assert scenario.number("writers.novelty.concentration") == 4
    assert scenario.number("synthetic_share") is None


def test_they_survive_the_way_to_a_worker():
    kind = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "reform.py"))["Reform"]
    scenario = load_scenario(SMALL, {"curator.reform_generation": 2}, kind)
    code = "import pickle, sys, interlock; s, k = pickle.load(sys.stdin.buffer)\n"
    code += "print(interlock.Ecology(s, agents=k).run().row['w_H'])"
    sent = cloudpickle.dumps((scenario, kind))
    assert subprocess.check_output([sys.executable, "-c", code], input=sent).strip() == b"0.9"


def test_a_changed_class_attribute_is_the_new_default(monkeypatch):
    load_scenario(SMALL, agents=Fixed)
    monkeypatch.setattr(Fixed, "level", 0.6)
    assert interlock.Ecology(SMALL, agents=Fixed).row["mediation"] == pytest.approx(0.6)
