"""From a lineage's texts to its answer: the arms' design, the base, and the verdicts."""

import runpy
from pathlib import Path

import interlock
import numpy as np
import pandas as pd
import pytest
from interlock.inference.fit import numerics
from interlock.inference.knowns import check_knowns
from interlock.inference.lineage import fitted_part, implied_settings
from interlock.inference.observation.problem import make_problem
from interlock.inference.selection.rivals import compare_rivals
from interlock.model import rules
from interlock.model.scenario.arms import read_arms

lineage = runpy.run_path(Path(__file__).parents[1] / "examples" / "ngram_lineage.py")["lineage"]
ARMS = {
    "replace": {"synthetic_share": 1},
    "fresh0.3": {"synthetic_share": 0.7},
    "pile": {"synthetic_share": 1, "data": "accumulate"},
}
SIZE = 8_000


def spelt(rank):
    return "x" + "".join("abcdefghij"[int(digit)] for digit in str(rank))


@pytest.fixture(scope="module")
def human():
    """Independent words, so that what the lineages lose is known by running them."""
    ranks = np.random.default_rng(0).choice(30_000, 120_000, p=rules.zipf(30_000, 1.15))
    return list(map(spelt, ranks))


def texts_of(corpora, **labels):
    rows = [
        (generation, " ".join(corpus[at : at + 200]))
        for generation, corpus in enumerate(corpora)
        for at in range(0, len(corpus), 200)
    ]
    return pd.DataFrame(rows, columns=["generation", "text"]).assign(**labels)


@pytest.fixture(scope="module")
def corpora(human):
    designs = {"replace": {}, "fresh0.3": {"fresh": 0.3}, "pile": {"data": "accumulate"}}
    return {
        name: lineage(human, order=1, size=SIZE, generations=10, seed=1, **design)
        for name, design in designs.items()
    }


@pytest.fixture(scope="module")
def table(corpora):
    texts = pd.concat(texts_of(own, condition=name) for name, own in corpora.items())
    return interlock.read_table(interlock.measure(texts, source="corpus", ranks="baseline"))


def problem_of(table, arms=None, **settings):
    design, settings = read_arms(arms, settings, list(table.rows["condition"].unique()))
    settings = implied_settings(table.measures, bool(design), settings, {}) | settings
    fitted = fitted_part(table, design, settings)
    return make_problem(fitted, check_knowns(fitted, settings, {})), fitted


def test_a_file_and_settings_declare_the_same_design(tmp_path):
    (tmp_path / "arms.toml").write_text(
        'synthetic_share = 1\n["fresh0.3"]\nsynthetic_share = 0.7\n[pile]\ndata = "accumulate"\n'
    )
    settings = {"synthetic_share": 1, "fresh0.3.synthetic_share": 0.7, "pile.data": "accumulate"}
    expected, _ = read_arms(ARMS, {}, [*ARMS])
    assert read_arms(tmp_path / "arms.toml", {}, [*ARMS]) == (expected, {})
    assert read_arms(None, settings | {"drift": 0}, [*ARMS]) == (expected, {"drift": 0})
    assert read_arms(None, {"synthetic_share": 1}, [*ARMS]) == ({}, {"synthetic_share": 1})


@pytest.mark.parametrize(
    ("arms", "settings", "words"),
    [
        ({"replace": {"synthetic_share": 1}}, {}, "declared for fresh0.3, pile"),
        (ARMS, {"repalce.synthetic_share": 1}, "Did you mean 'replace'"),
        (ARMS, {"replace.synthetic_shar": 1}, "Did you mean 'synthetic_share'"),
        (ARMS, {"pile.data": "heap"}, "arm 'pile'"),
        (ARMS, {"replace.synthetic_share": 30}, "less than or equal to 1"),
        (ARMS, {"replace.data": "accumulate", "fresh0.3.human_text": "reuse"}, "no arm can"),
        ("missing.toml", {}, "missing.toml"),
    ],
)
def test_a_bad_design_is_refused_by_name(table, arms, settings, words):
    with pytest.raises(interlock.InputError, match=words):
        problem_of(table, arms, **settings)


def test_the_table_carries_the_sizes_and_the_design_the_rest(table):
    problem, fitted = problem_of(table, ARMS)
    assert problem.lineage and not problem.knowns.assumed
    assert {c.name: (c.course.synthetic_share[0], c.course.tokens) for c in problem.conditions} == {
        "fresh0.3": (0.7, SIZE),
        "replace": (1, SIZE),
    }
    assert any("pile, since it accumulates" in note for note in fitted.notes)
    assert table.declared["base_tokens"] == SIZE  # three copies of one start count once


def test_an_arm_of_model_output_is_fitted_as_such(table):
    problem, _ = problem_of(table, ARMS, **{"replace.source": "model"})
    measured = {c.name: {problem.outputs[at] for at in c.cells.column} for c in problem.conditions}
    assert {"model_vocabulary"} == measured["replace"] & {"vocabulary", "model_vocabulary"}
    assert {"vocabulary"} == measured["fresh0.3"] & {"vocabulary", "model_vocabulary"}


def test_a_baseline_is_continued_to_the_words_that_it_did_not_see(table, human):
    """It then foresees the vocabulary of four times as much text, which its own list cannot."""
    base = problem_of(table, ARMS)[1].base
    for size, allowed in ((SIZE, 0.02), (4 * SIZE, 0.15)):
        expected = -np.expm1(-size * base).sum()
        assert expected == pytest.approx(len(set(human[:size])), rel=allowed + 0.02)
    assert len(table.base) < 0.5 * len(set(human[: 4 * SIZE]))


def test_survival_from_a_later_start_is_not_taken_for_generation_0s(corpora):
    texts = texts_of(corpora["replace"]).query("generation > 0")
    table = interlock.read_table(interlock.measure(texts, source="corpus", ranks="baseline"))
    assert "rare_word_survival" in table.measures
    assert "rare_word_survival" not in problem_of(table, synthetic_share=1)[0].measures


@pytest.mark.slow
def test_the_arms_are_told_apart_and_their_losses_are_those_of_the_texts(table, corpora):
    fit = interlock.fit(table, arms=ARMS, seed=1)
    summary = interlock.summary(fit)
    answers = summary["conditions"]
    assert (summary["loop"], summary["fit"], summary["converged"]) == ("seen", "ok", True)
    assert [answers[name]["outlook"] for name in ("replace", "fresh0.3")] == ["collapses", "holds"]
    assert "types" in answers["replace"]["collapse_of"]
    assert summary["table"]["not_fitted"]["vocabulary"] == ["pile"]
    for name, answer in answers.items():
        head = {spelt(rank) for rank in range(table.declared["tail_rank"])}
        first, *_, last = (len({*corpus} - head) for corpus in corpora[name])
        assert answer["now"]["richness"]["median"] == pytest.approx(last / first, abs=0.1)
    assert "rare words so far" in interlock.terminal_summary(fit).splitlines()[0]
    assert "Drawn, but not fitted" in interlock.fit_page(fit).html()
    future = interlock.forecast(fit, generations=3, condition="fresh0.3")
    assert "vocabulary" in future["measure"]


@pytest.mark.slow
@pytest.mark.parametrize(("fresh", "seen"), [(0.0, True), (1.0, False)])
def test_words_that_die_out_show_the_loop_with_nothing_declared(human, fresh, seen):
    corpora = lineage(human, order=1, size=SIZE, generations=10, seed=2, fresh=fresh)
    measured = interlock.measure(texts_of(corpora), source="corpus", ranks="baseline")
    with numerics():
        problem, _ = problem_of(interlock.read_table(measured))
        assert compare_rivals(problem).best.structure.loop == seen


@pytest.mark.slow
def test_a_series_relative_to_its_start_gives_the_plateau_of_the_plain_one():
    world = {"types": 5_000, "training_tokens": 20_000, "synthetic_share": 0.6, "mediation": 0.0}
    run = interlock.simulate("recursion", settings=world | {"generations": 8}, seed=1)
    rows = interlock.observe(run, columns=["vocabulary"], noise=0.01)
    rows[["vocabulary", "vocabulary_se"]] /= rows["vocabulary"][0]
    table = interlock.read_table(rows)
    assert table.relative == ("vocabulary",)
    fit = interlock.fit(
        table, settings={"synthetic_share": 0.6, "mediation": 0, "drift": 0}, seed=1
    )
    entry = interlock.summary(fit)["quantities"]["richness_plateau"]
    coverage = run["coverage"].to_numpy()[0]
    assert entry["median"] == pytest.approx(coverage[-1] / coverage[0], rel=0.1)
    future = interlock.forecast(fit, generations=2).sel(measure="vocabulary")
    assert future["median"][-1] == pytest.approx(rows["vocabulary"].iloc[-1], rel=0.03)
