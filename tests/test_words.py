"""The fit of the words themselves: its readers, its rules, its likelihood and its verdicts."""

import sys
from collections import Counter
from pathlib import Path

import interlock
import numpy as np
import pandas as pd
import pytest
from interlock import InputError
from interlock.cli.app import app
from interlock.inference.fit import numerics
from interlock.inference.words.cells import pooled
from interlock.inference.words.knowns import check_knowns
from interlock.inference.words.model import NextCount, WordModel, process
from interlock.inference.words.problem import make_problem
from interlock.inference.words.training import Step, Training
from interlock.model import rules
from interlock.tables.results.design import Design
from interlock.text.counting import Reading, count_words
from interlock.text.reading.recognizing import holds_texts
from scipy import stats
from typer.testing import CliRunner

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.insert(0, str(EXAMPLES))
from ngram_lineage import lineage, words_of  # noqa: E402

SMALL = {"types": 8_000, "training_tokens": 100_000, "generations": 3, "temperature": 0.97}
SUPPLY = {"synthetic_share": 0.5, "mediation": 0.2}
WORLD = SMALL | SUPPLY | {"singleton_weight": 0.4, "admission": 0.8}
TOLD = SUPPLY | {"leak": 0}


def simulated(**changes):
    return interlock.simulate("recursion", settings=WORLD | changes, seed=1)


def counts(**changes):
    return interlock.word_counts(simulated(**changes))


def summary(texts, **options):
    return interlock.summary(interlock.fit(texts, seed=1, **options))


def holds(entry, value):
    """Within twice the 90% interval, which a sound fit misses once in a thousand."""
    return abs(entry["median"] - value) <= entry["high"] - entry["low"] + 1e-9


@pytest.fixture(scope="module")
def human():
    return words_of(" ".join(pd.read_csv(EXAMPLES / "addresses.csv")["text"]))


def as_texts(corpora):
    return pd.DataFrame({"generation": range(len(corpora)), "text": map(" ".join, corpora)})


def test_the_agents_counts_come_back_on_their_own_base(tmp_path):
    options = [f"--set={key}={value}" for key, value in (WORLD | {"zipf_exponent": 1.2}).items()]
    file, command = tmp_path / "counts.csv", ["simulate", "recursion", "--seed=1", *options]
    assert CliRunner().invoke(app, [*command, f"--counts={file}", "--replicates=2"]).exit_code == 0
    assert [*pd.read_csv(file)][:3] == ["generation", "word", "count"]
    pd.read_csv(file).sample(frac=1, random_state=0).rename(columns=str.title).to_csv(
        file, index=False
    )
    corpora = count_words(file, Reading(), {})
    np.testing.assert_allclose(corpora.base, rules.zipf(8_000, 1.2))
    assert (len(corpora.runs), corpora.tail_rank, corpora.unused) == (2, 3_200, ())
    ecology = interlock.Ecology("recursion", settings=WORLD | {"zipf_exponent": 1.2}, seed=1).run()
    np.testing.assert_array_equal(corpora.runs[0].corpus(3), ecology.trainers[0].counts)


def test_a_text_file_of_ranks_is_running_text_unless_it_has_a_word_a_line(tmp_path, human):
    texts = as_texts([human[:2000], human[2000:4000]])
    (tmp_path / "text.txt").write_text(" ".join(human), encoding="utf-8")
    (tmp_path / "list.txt").write_text("\n".join(sorted({*human})), encoding="utf-8")
    running, listed = (
        count_words(texts, Reading(ranks=tmp_path / name), {}) for name in ("text.txt", "list.txt")
    )
    seen = Counter(human)
    assert running.words[0] == "the" and listed.own_base and not running.own_base
    assert running.base[0] == pytest.approx(seen["the"] / len(human), rel=0.01)
    once = sum(count == 1 for count in seen.values())
    assert running.base[running.words == ""].sum() == pytest.approx(once / len(human), rel=0.01)
    assert [*listed.runs[0].tokens] == [2000, 2000]


def test_a_table_of_texts_ranks_words_as_its_running_text_does(tmp_path, human):
    texts, table = as_texts([human[:2000], human[2000:4000]]), EXAMPLES / "addresses.csv"
    (tmp_path / "text.txt").write_text("\n".join(pd.read_csv(table)["text"]), encoding="utf-8")
    one, other = (count_words(texts, Reading(ranks=x), {}) for x in (table, tmp_path / "text.txt"))
    np.testing.assert_array_equal(one.base, other.base)


def test_what_could_be_a_table_is_read_as_one(tmp_path):
    texts = pd.DataFrame({"generation": [0, 1, 2], "text": "some words"})
    for generation in range(3):
        (tmp_path / f"gen{generation}.txt").write_text("some words", encoding="utf-8")
    assert all(holds_texts(each, None, None, None, None) for each in (texts, tmp_path))
    scores = texts.assign(entropy=[6.0, 5.5, 5.2])
    scores.drop(columns="text").to_csv(tmp_path / "scores.csv", index=False)
    assert not any(holds_texts(each, None, None, None, None) for each in (scores, tmp_path))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows[rows.generation == 0], {}, "no two generations in a row"),
        (lambda rows: rows[rows.generation % 2 == 0], {}, "no two generations in a row"),
        (lambda rows: rows.assign(word=rows.word + 8_000), {}, "is not a rank from 1 to 8,000"),
        (lambda rows: rows[(rows.word > 7_900) | (rows.generation == 0)], {}, "needs 500"),
        (None, {"settings": {"alpha": 1}}, "unknown setting of a fit of words 'alpha'"),
        (None, {"settings": {"trainer.top_p": 2}}, "top_p cannot be 2"),
        (None, {"settings": {"drift": 0.1}}, "has no drift"),
        (None, {"settings": {"leak": 0}, "priors": {"leak": (0.1, 0.2)}}, "give one"),
        (None, {"plan": "plan.json"}, "scored on a table"),
        (None, {"source": "book"}, "unknown source"),
        (lambda _: EXAMPLES / "opt125m.csv", {"ranks": "wordfreq"}, "this is a table"),
    ],
)
def test_bad_input_is_refused(change, options, message):
    with pytest.raises(InputError, match=message):
        interlock.fit(change(counts()) if change else counts(), **options)


def test_a_neural_trainers_vocabulary_follows_its_rule():
    rule = {"variety_kept": 0.85, "variety_memory": 0.8, "variety_shift": 0.05, "burst_growth": 0.3}
    world = {"synthetic_share": 1, "leak": 0.6, "singleton_weight": 1, "generations": 6}
    run = interlock.simulate("recursion", settings=SMALL | world | rule, seed=1, replicates=8)
    healthy = -np.expm1(-100_000 * rules.zipf(8_000, 1.1)).sum()
    found = np.log(run["vocabulary"].mean("replicate").to_numpy() / healthy)
    expected = np.log(0.85) + 0.8 * found[:-1] + 0.05 * (np.arange(6) == 0)
    np.testing.assert_allclose(found[1:], expected, atol=0.015)


@pytest.mark.parametrize(("setting", "share"), [("model_burstiness", 1.0), ("burstiness", 0.7)])
def test_bursts_have_their_variance_whatever_their_share_of_the_corpus(setting, share):
    world = {"synthetic_share": share, "mediation": 0, "admission": 1, "leak": 1, "generations": 1}
    ecology = interlock.Ecology(settings=SMALL | world | {setting: 2, "burst_growth": 0.5}, seed=1)
    mean = 100_000 * ecology.run().base[100:2000]
    excess = 2 * mean**0.5 * (1 if share == 1 else 1 - share)
    squares = (ecology.trainers[0].counts[100:2000] - mean) ** 2 / (mean * (1 + excess))
    assert squares.mean() == pytest.approx(1, abs=0.15)


def test_top_k_keeps_that_many_types():
    trainer = interlock.Ecology(settings=SMALL | {"trainer.top_k": 50}, seed=1).trainers[0]
    kept = trainer.distribution > 0
    assert kept.sum() == 50 and trainer.counts[kept].min() >= trainer.counts[~kept].max()


def test_the_pooled_likelihood_is_that_of_the_agents_rates_word_by_word():
    trainer = {"leak": 0.1, "leak_fading": 0.5, "doubleton_weight": 0.7, "model_burstiness": 0.5}
    corpora = count_words(counts(generations=1, **trainer), Reading(), {})
    data = make_problem(corpora, check_knowns(corpora, None, SUPPLY, {})).data
    run, found, plain = corpora.runs[0], [], []
    for change in ({}, {"temperature": 0.95}, {"singleton_weight": 0.7}, {"leak": 0.2}):
        settings = WORLD | trainer | change
        ecology = interlock.Ecology(
            "recursion", settings=settings | {"start_counts": run.corpus(0)}, seed=1
        )
        human, machine = 0.32 * ecology.base, 0.68 * ecology.trainers[0].distribution
        excess = 0.5 * machine / (human + machine)
        shape = 100_000 * (human + machine) / excess
        plain.append(stats.nbinom.logpmf(run.corpus(1), shape, 1 / (1 + excess)).sum())
        held = data.held | settings | {"fresh_level": np.array([0.8])}
        with numerics():
            rates = WordModel((), False).rates(process({}, data._replace(held=held)), data)
            terms = NextCount(*rates, data.cells).log_prob(data.cells.following)
            found.append(float((terms * data.cells.alike).sum()))
    np.testing.assert_allclose(np.diff(found), np.diff(plain), rtol=0.05, atol=2)


def test_an_unseen_training_count_has_the_chances_of_its_draws():
    training = Training(np.array([0.0, 1, 3, 40]), 0.3, np.array([0.2, 0.1, 0.5, 0]))
    base = np.array([0.4, 0.3, 0.2, 0.1])
    cells, rng = pooled(Step(0, training, np.ones(4), base), base, 2), np.random.default_rng(0)
    drawn = np.array([training.draw(rng) for _ in range(5_000)])
    np.testing.assert_allclose(cells.chance[:2], [(drawn == k).mean(0) for k in (0, 1)], atol=0.02)
    square = (cells.chance * (cells.count**2 + cells.variance)).sum(axis=0)
    np.testing.assert_allclose(square, (drawn**2).mean(axis=0), rtol=0.1)


@pytest.mark.slow
def test_three_steps_settle_the_threshold_and_agree_with_the_table():
    run = simulated(generations=20)
    words = summary(interlock.word_counts(run), where={"generation": "0..3"}, settings=TOLD)
    assert (words["fit"], words["converged"], words["outlook"]) == ("ok", True, "holds")
    for name in ("alpha_star", "p", "floor", "fresh_share"):
        entry = words["quantities"][name]
        assert entry["verdict"] == "identified" and holds(entry, float(run[name][0, 3]))
    assert words["quantities"]["w_H"]["would_help"] == [["admission"], ["novelty"]]
    rows = interlock.observe(run, columns=["tail_mass"])
    table = summary(rows, settings=TOLD | {"drift": 0})["quantities"]
    assert ["word_counts"] in table["p"]["would_help"]
    for name in ("alpha_star", "plateau"):
        one, other = words["quantities"][name], table[name]
        assert one["low"] < other["high"] and other["low"] < one["high"]


@pytest.mark.slow
def test_fresh_text_is_told_from_a_leak_only_by_arms_that_differ():
    alone = summary(counts(leak=0.1), settings=SUPPLY)["quantities"]
    assert alone["outside_share"]["verdict"] == "identified"
    assert holds(alone["outside_share"], 0.32 + 0.68 * 0.1)
    assert {alone[name]["verdict"] for name in ("fresh_share", "alpha_star")} == {"unidentified"}
    arms = {"half": {"synthetic_share": 0.5}, "all": {"synthetic_share": 1.0}}
    rows = pd.concat(counts(leak=0.1, **arm).assign(condition=name) for name, arm in arms.items())
    both = summary(rows, arms=arms, settings={"mediation": 0.2})["conditions"]["half"]
    assert both["quantities"]["fresh_share"]["verdict"] == "identified"
    assert holds(both["quantities"]["fresh_share"], 0.32) and holds(both["parameters"]["leak"], 0.1)


@pytest.mark.slow
def test_top_p_is_found_or_may_be_declared():
    rows = counts(**{"trainer.top_p": 0.9})
    fitted = summary(rows, settings=TOLD)
    assert fitted["parameters"]["trainer.top_p"]["median"] == pytest.approx(0.9, abs=0.005)
    declared = summary(rows, settings=TOLD | {"trainer.top_p": 0.9})
    for found in (fitted, declared):
        assert found["fit"] == "ok" and holds(found["quantities"]["floor"], 0.8)


@pytest.mark.slow
def test_arms_that_accumulate_or_reuse_are_fitted_and_one_misdeclared_is_poor():
    world = {"admission": 1, "mediation": 0, "synthetic_share": 0.8, "generations": 6}
    designs = {"data": ("accumulate", "accumulate-subsample"), "human_text": ("reuse",)}
    arms = {x: {"synthetic_share": 0.8, key: x} for key, values in designs.items() for x in values}
    rows = pd.concat(
        counts(**world, **{f"trainer.{key}": x}).assign(condition=x)
        for key, values in designs.items()
        for x in values
    )
    told = {"leak": 0, "mediation": 0}
    found = summary(rows, arms=arms, settings=told)
    assert found["fit"] == "ok" and [*found["conditions"]] == sorted(arms)
    assert found["parameters"]["singleton_weight"]["median"] == pytest.approx(0.4, abs=0.05)
    assert found["quantities"]["alpha_star"]["verdict"] == "not_applicable"
    wrong = summary(rows, where={"condition": "reuse"}, settings=told | {"synthetic_share": 0.8})
    assert (wrong["fit"], wrong["outlook"]) == ("poor", "undecided")
    assert "run forward" in wrong["checks"]["faults"][0]


@pytest.mark.slow
@pytest.mark.parametrize("trained_on", [True, False])
def test_samples_of_a_models_output_give_its_trainer(trained_on):
    ecology, rng = interlock.Ecology("recursion", settings=WORLD, seed=1), np.random.default_rng(1)
    model, parts = ecology.trainers[0].distribution, []
    for generation in range(4):
        output = rng.multinomial(60_000, model)
        text = rng.binomial(output, 0.5) if trained_on else rng.multinomial(30_000, model)
        parts.append(
            pd.DataFrame({"generation": generation, "word": range(1, 8001), "count": text})
        )
        corpus = output + rng.multinomial(40_000, ecology.base)
        model = ecology.trainers[0].train(corpus.astype(ecology.trainers[0].counts.dtype))
    arm = {"synthetic_share": 0.6, "training_tokens": 100_000, "source": "model"}
    found = summary(pd.concat(parts), arms=arm, settings={"types": 8_000, "leak": 0})
    assert found["parameters"]["temperature"]["median"] == pytest.approx(0.97, abs=0.01)
    assert found["parameters"]["singleton_weight"]["median"] == pytest.approx(0.4, abs=0.15)


@pytest.mark.slow
def test_two_steps_of_bigrams_foresee_an_arm_with_fresh_text(tmp_path, human):
    shape = {"order": 2, "size": 3_000, "generations": 8, "seed": 0}
    marked = [[f"<b>{word}" for word in text] for text in lineage(human, **shape)[:3]]
    ranks = pd.DataFrame(Counter(f"<b>{word}" for word in human).items(), columns=["word", "count"])
    options = {"ranks": ranks, "tokens": "whitespace", "settings": {"synthetic_share": 1}}
    fit = interlock.fit(as_texts(marked), out=tmp_path, seed=1, **options)
    found, page = interlock.summary(tmp_path), (tmp_path / "report.html").read_text("utf-8")
    assert (found["fit"], found["outlook"]) == ("ok", "collapses")
    survival = fit["survival"].to_dataset().sel(last_count=[1, 2, 3])
    np.testing.assert_allclose(survival["fitted"], survival["measured"], rtol=0.08)
    assert "is 0 (the data show no leak)" in page
    gone = found["lost_words"][0]
    assert marked[0].count(gone["word"]) == gone["first"] and gone["word"] not in marked[2]
    assert gone["word"] not in page and gone["word"].replace("<b>", "&lt;b&gt;") in page
    ahead = interlock.forecast(fit, generations=8, start=0, settings={"synthetic_share": 0.7})
    runs = [lineage(human, fresh=0.3, again=again, **shape) for again in range(10)]
    real = np.mean([[len({*text}) for text in run] for run in runs], axis=0)
    assert np.abs(ahead["median"].sel(measure="vocabulary") - real).max() < 0.03 * real[0]


@pytest.mark.slow
def test_human_text_that_moves_on_shows_no_loop(human):
    found = summary(as_texts([human[at : at + 3_000] for at in range(0, 12_000, 3_000)]))
    assert (found["loop"], found["outlook"]) == ("no sign", "undecided")
    looped = summary(as_texts(lineage(human, order=2, size=3_000, generations=3, seed=0)))
    assert looped["loop"] == "seen"


@pytest.mark.slow
def test_a_forecast_of_fresh_text_says_that_it_knows_only_the_first_corpus(human):
    texts = as_texts(lineage(human, order=2, size=3_000, generations=2, seed=0))
    fit = interlock.fit(texts, settings={"synthetic_share": 1}, seed=1)
    for changes, verdict in ({}, "supported"), ({"synthetic_share": 0.7}, "conditional"):
        found = interlock.forecast_summary(interlock.forecast(fit, generations=3, settings=changes))
        assert found["verdict"] == verdict
    assert "like the first corpus" in found["reasons"][0]


@pytest.mark.slow
def test_a_design_asks_for_a_lineage_that_a_fit_bears_out():
    options = {"candidates": ["tail_mass", *SUPPLY, "word_counts"], "precision": 1.2, "worlds": 0}
    result = interlock.design("recursion", settings=WORLD, seed=1, **options)
    plan = Design.from_attrs(result.attrs).word_counts
    planned = next(x for x in plan.options if (x.generations, x.seeds, x.words) == (3, 1, 100_000))
    fitted = summary(counts(), settings=TOLD)["quantities"]["alpha_star"]
    assert np.log(fitted["ratio"]) == pytest.approx(np.log(planned.ratio), rel=0.25)
    assert (
        plan.least.ratio <= 1.2 and "generations 0 to" in interlock.design_answers(result)[3].answer
    )
