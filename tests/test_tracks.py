import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from interlock import InputError
from interlock.cli.app import app
from interlock.experiments.tracks import tracks
from typer.testing import CliRunner

GENERATIONS = np.arange(30)


def table(turn_a, turn_b, noise=(0.001, 0.001), seed=0, series=1, conditions=1):
    """Tracks that hold level, then lose 10% a generation from their turn."""
    rows = pd.MultiIndex.from_product(
        [range(conditions), range(series), GENERATIONS], names=["condition", "series", "generation"]
    ).to_frame(index=False)
    random = np.random.default_rng(seed)
    for name, turn, size in zip(["benchmark", "tail_mass"], (turn_a, turn_b), noise, strict=True):
        level = 0.5 * 0.9 ** np.maximum(rows["generation"] - turn + 1, 0)
        rows[name] = level * random.normal(1, size, len(rows))
    return rows


@pytest.mark.parametrize(
    ("turn_a", "turn_b", "lag", "verdict"),
    [
        (12, 4, 8, "supported"),
        (99, 4, np.inf, "supported"),
        (4, 12, -8, "contradicted"),
        (7, 7, 0, "contradicted"),
        (99, 99, np.nan, "undecided"),
    ],
)
@pytest.mark.parametrize("series", [1, 4])
def test_clear_cases(turn_a, turn_b, lag, verdict, series):
    result = tracks(table(turn_a, turn_b, series=series))
    np.testing.assert_equal(result["lag"].sel(bound="estimate").item(), lag)
    assert result["overall"] == verdict


@pytest.mark.parametrize("series", [1, 4])
def test_noise_in_track_b_is_not_taken_for_an_early_turn(series):
    """A true tie, in 50 worlds where B's noise alone often crosses the line first."""
    result = tracks(table(20, 20, (0.001, 0.06), series=series, conditions=50))
    assert (result["lag"].sel(bound="estimate") > 0).sum() > 20
    assert (result["verdict"] == "supported").sum() <= 4
    assert ((result["lag"][:, 0] <= 0) & (result["lag"][:, 2] >= 0)).sum() >= 45


def test_a_track_measured_less_often_does_not_seem_later():
    rows = table(7, 7, series=3)
    rows.loc[rows["generation"] % 5 > 0, "benchmark"] = np.nan
    assert tracks(rows)["overall"] == "contradicted"


@pytest.mark.parametrize("scale", [None, 1, 100])
def test_vocabulary_and_perplexity_turn_alike_as_counts_or_relative_to_the_start(scale):
    rows = table(12, 4)
    values = {"ppl": 20 / rows.pop("benchmark"), "vocab_size": 9000 * rows.pop("tail_mass")}
    for name, x in values.items():
        rows[name] = scale * (x / x[0]) if scale else x.round(name == "ppl")
    assert tracks(rows)["turn"].sel(bound="estimate").values.tolist() == [[12, 4]]


@pytest.mark.parametrize(("turn_b", "verdict"), [(99, "contradicted"), (4, "supported")])
def test_the_first_fall_of_survival_is_no_turn(turn_b, verdict):
    rows = table(12, turn_b).rename(columns={"tail_mass": "rare_word_survival"})
    rows.loc[0, "rare_word_survival"] = 1
    assert tracks(rows)["overall"] == verdict


def test_a_vocabulary_from_shrinking_samples_is_refused():
    rows = table(12, 4)
    rows["vocabulary"] = (9000 * rows.pop("tail_mass")).round()
    with pytest.raises(InputError, match="samples of different sizes"):
        tracks(rows.assign(sample_tokens=4 * rows["vocabulary"]))


def test_the_command_reads_several_files_or_their_folder(tmp_path):
    (folder := tmp_path / "runs").mkdir()
    for name, turn in (("early", 2), ("late", 12)):
        table(turn, 4).assign(condition=name).to_json(folder / f"{name}.json", orient="records")
    for given in ([folder], sorted(folder.iterdir())):
        arguments = ["tracks", *map(str, given), "--out", str(tmp_path / "out")]
        assert CliRunner().invoke(app, arguments).exit_code == 0
        found = json.loads((tmp_path / "out" / "summary.json").read_text())["conditions"]
        assert [each["verdict"] for each in found.values()] == ["contradicted", "supported"]


def test_a_table_with_one_track_is_refused():
    with pytest.raises(InputError, match="no Track A column"):
        tracks(table(1, 1).drop(columns="benchmark"))


def test_perplexity_turns_with_coverage_in_the_opt_lineages(tmp_path):
    example = str(Path(__file__).parent.parent / "examples" / "opt125m.csv")
    options = ["--where", "condition=replace", "--out", str(tmp_path)]
    assert CliRunner().invoke(app, ["tracks", example, *options]).exit_code == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["verdict"] == "contradicted"
    assert summary["conditions"]["replace"]["track_a_turn"]["estimate"] == 1
