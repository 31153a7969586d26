import json

import numpy as np
import pytest
from interlock import InputError, audit, simulate
from interlock.cli.app import app
from interlock.model.turning import half_life, turning_point
from interlock.tables.reference import wordfreq_ranking
from typer.testing import CliRunner

SMALL = {"types": 5_000, "training_tokens": 100_000}
OPTIONS = {"settings": SMALL, "replicates": 3, "seed": 0}


def ranked(*ranks):
    return " ".join(wordfreq_ranking("en")[0][rank - 1] for rank in ranks)


def test_weights_follow_the_stated_rule():
    items = [
        {"question": ranked(1, 500, 1_581), "choices": [ranked(1_582), "zzqxj"], "answer": "qqqzz"},
        {"question": ranked(1, 1, 1, 7_000), "choices": {"text": [ranked(30_000)], "label": ["A"]}},
    ]
    weights = audit(items, **OPTIONS)["weights"]
    np.testing.assert_allclose(weights.sel(view="tokens"), [0.6, 0.2, 0.2])
    np.testing.assert_allclose(weights.sel(view="in_band"), [5 / 7, 1 / 7, 1 / 7])
    np.testing.assert_allclose(weights.sel(view="items"), [2 / 6, 2 / 6, 2 / 6])


def test_detection_and_reweighting_agree_with_the_simulator():
    result = audit([ranked(*[1] * 97, 7_000, 7_000, 30_000)], max_lag=1, **OPTIONS)
    own = result.sel(view="tokens", bound="median")

    def simulated(weights):
        settings = SMALL | {"probes.weights": [float(weight) for weight in weights]}
        run = simulate("full-loop", settings=settings, replicates=3, seed=0)
        detection = turning_point(run["benchmark"].T)
        return np.median(detection), np.median(detection - half_life(run["model_tail_mass"].T))

    assert simulated(own["weights"]) == (own["detection_generation"], own["lag"])
    assert own["lag"] > 1 >= simulated(own["reweighted"])[1]
    assert simulated(0.2 * own["weights"] + 0.8 * own["reweighted"])[1] > 1
    assert result["monotone"]
    assert not result["monotone_for_any_split"]


def test_refusals():
    with pytest.raises(InputError, match="It has: stem"):
        audit([{"stem": "a b"}], **OPTIONS)
    with pytest.raises(InputError, match="3 lines do not make items of 2"):
        audit(["a", "b", "c"], lines_per_item=2, **OPTIONS)
    with pytest.raises(InputError, match="no words"):
        audit(["1 + 1"], **OPTIONS)


@pytest.mark.parametrize(("generations", "detected"), [(40, True), (2, False)])
def test_the_command(tmp_path, generations, detected):
    (tmp_path / "items.txt").write_text(f"{ranked(1, 2, 3)}\n\n{ranked(4)}\n")
    changes = [
        f"--set={key}={value}" for key, value in (SMALL | {"generations": generations}).items()
    ]
    arguments = [str(tmp_path / "items.txt"), "--out", str(tmp_path), "--replicates=2", "--seed=0"]
    done = CliRunner().invoke(app, ["audit", *arguments, *changes])
    assert done.exit_code == 0, done.exception
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["weights"], summary["items"]) == ({"head": 1, "mid": 0, "tail": 0}, 2)
    assert (summary["detection_generation"] is not None) == detected
