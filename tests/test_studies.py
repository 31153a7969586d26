"""Files in the styles of public collapse studies: each has the same runs, however it is saved."""

import json

import pandas as pd
import pytest
from interlock import InputError, read_table

ARMS, SEEDS, TIMES = ("replace", "accumulate"), (0, 1, 2), range(5)


def ppl(arm, seed, time):
    return 30.5 + seed + time * (4 if arm == "replace" else 1)


def words(arm, seed, time):
    return 900 + seed - time * (90 if arm == "replace" else 10)


def both(*run, time):
    return {"ppl": ppl(*run, time), "vocab_size": words(*run, time)}


def log(*run, time="gen", times=TIMES):
    return [({time: t} if time else {}) | both(*run, time=t) for t in times]


def lists(*run, times=TIMES):
    return pd.DataFrame(log(*run, time=None, times=times)).to_dict("list")


def runs(leaf, seed="seed_{}", name=lambda arm: arm):
    return {name(arm): {seed.format(s): leaf(arm, s) for s in SEEDS} for arm in ARMS}


def files(name, leaf):
    return {name.format(arm, seed): leaf(arm, seed) for arm in ARMS for seed in SEEDS}


def each_time(name, leaf=both):
    return {
        name.format(arm, seed, t): leaf(arm, seed, time=t)
        for arm in ARMS
        for seed in SEEDS
        for t in TIMES
    }


ROWS = [{"arm": a, "seed": s} | row for a in ARMS for s in SEEDS for row in log(a, s)]
FRAME = pd.DataFrame(ROWS)
LONG = FRAME.melt(["arm", "seed", "gen"])
LATER = range(1, 5)
STARTS = {f"seed_{s}": both("", s, time=0) for s in SEEDS}


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def renamed(**headers):
    return {"a.csv": csv(FRAME.rename(columns=headers))}


def split(row):
    return {"train": {"ppl": 9.5, "loss": 2.1}, "val": {"ppl": row.pop("ppl"), "loss": 3.0}, **row}


STUDIES = {
    "generations as bare keys, then seeds in a list": {
        "a.json": {
            a: {t: [{"seed": s} | both(a, s, time=t) for s in SEEDS] for t in TIMES} for a in ARMS
        }
    },
    "bare seeds, then bare generations": {
        "a.json": runs(lambda *run: {t: both(*run, time=t) for t in TIMES}, "{}")
    },
    "bare generations, then bare seeds": {
        "a.json": {a: {t: {s: both(a, s, time=t) for s in SEEDS} for t in TIMES} for a in ARMS}
    },
    "bare generations under their name": {
        "a.json": runs(lambda *r: {"per_generation": {t: both(*r, time=t) for t in TIMES}}, "{}")
    },
    "bare generations with a list of seeds for each measure": {
        "a.json": {
            a: {
                t: {"ppl": [ppl(a, s, t) for s in SEEDS]}
                | {"vocab_size": [words(a, s, t) for s in SEEDS]}
                for t in TIMES
            }
            for a in ARMS
        }
    },
    "a measure, then bare generations": {
        "a.json": runs(lambda *run: pd.DataFrame(lists(*run)).to_dict())
    },
    "train and val": {"a.json": runs(lambda *run: [*map(split, log(*run))])},
    "train and val lists": {
        "a.json": runs(lambda *run: {"train": {"ppl": [9.5] * 5}, "validation": lists(*run)})
    },
    "train and test rows": {
        "a.csv": csv(pd.concat([FRAME.assign(split="train", ppl=9.5), FRAME.assign(split="test")]))
    },
    "train and val headers": {
        "a.csv": csv(FRAME.rename(columns={"ppl": "val/ppl"}).assign(**{"train/ppl": 9.5}))
    },
    "lists after a baseline": {
        "a.json": {"baseline": STARTS} | runs(lambda *run: lists(*run, times=LATER))
    },
    "lists that repeat the baseline": {"a.json": {"baseline": STARTS} | runs(lists)},
    "a baseline in each run": {
        "a.json": runs(
            lambda *r: {"initial": both(*r, time=0), "rounds": log(*r, time=None, times=LATER)}
        )
    },
    "a baseline beside timed records": {
        "a.json": runs(lambda *r: {"baseline": both(*r, time=0), "log": log(*r, times=LATER)})
    },
    "a baseline with a list of seeds": {
        "a.json": {"real": [*STARTS.values()]}
        | {a: [log(a, s, times=LATER) for s in SEEDS] for a in ARMS}
    },
    "a baseline in its own file": files("{}_seed{}.json", lambda *run: log(*run, times=LATER))
    | {f"original_{seed}.json": start for seed, start in STARTS.items()},
    "a baseline row with no generation": {
        "a.csv": csv(
            pd.concat([FRAME[:15:5].assign(arm="baseline", gen=None), FRAME.query("gen > 0")])
        )
    },
    "groups of metrics": {
        "a.json": runs(
            lambda *run: [
                {"generation": t, "model_path": f"m/gen_{t}/best.ckpt"}
                | {"fit_metrics": {"perplexity": ppl(*run, t), "val_loss": 3.1}}
                | {"text_metrics": {"unique_tokens": words(*run, t), "2gram_diversity": 0.3}}
                for t in TIMES
            ]
        )
    },
    "arm and seed in a tuple": {"a.json": files("('{}', {})", log)},
    "arm and seed joined by a bar": {"a.json": files("{}|seed={}", lists)},
    "results under a wrapper": {
        "a.json": {"config": {"vocab_size": 50257, "generations": 5, "seeds": [0, 1, 2]}}
        | {"results": runs(log), "elapsed": 12.5}
    },
    "a shared list of generations": {"a.json": {"generations": [*TIMES]} | runs(lists)},
    "seeds by generations": {
        "a.json": {
            a: {key: [lists(a, s)[key] for s in SEEDS] for key in ("ppl", "vocab_size")}
            for a in ARMS
        }
    },
    "named runs in a list": {
        "a.json": [{"name": a, "seed": s, "history": log(a, s)} for a in ARMS for s in SEEDS]
    },
    "suffixes on the lists": {
        "a.json": runs(
            lambda *run: {
                "ppl_per_gen": lists(*run)["ppl"],
                "vocab_sizes": lists(*run)["vocab_size"],
            }
        )
    },
    "a summary beside the runs": files("{}/seed{}/metrics.jsonl", log)
    | {"summary.json": {a: {"ppl": 40.0} for a in ARMS}, "arms.toml": "[replace]\n"},
    "a common prefix in file names": files("metrics_{}_seed{}.json", log),
    "a trainer's folders": each_time(
        "{}/seed{}/generation_{}/eval_results.json",
        lambda *r, time: both(*r, time=time) | {"epoch": 3.0},
    )
    | each_time("{}/seed{}/generation_{}/config.json", lambda *r, time: {"vocab_size": 50257}),
    "a file for each measure and generation": each_time(
        "{}/run{}/iter{}/ppl.json", lambda *run, time: {"ppl": ppl(*run, time)}
    )
    | each_time("{}/run{}/iter{}/diversity.json", lambda *r, time: {"vocab": words(*r, time)}),
    "a file for each generation": each_time("{}_seed{}_gen{:02}.json"),
    "bare numbers for files": each_time("{}/seed{}/{}.json"),
    "one-row tables": each_time(
        "{}/seed{}/gen{}.csv", lambda *run, time: csv(pd.DataFrame([both(*run, time=time)]))
    ),
    "tables of metric and value": each_time(
        "{}/seed{}/gen{}.csv",
        lambda *run, time: csv(
            pd.Series(both(*run, time=time)).rename_axis("metric").rename("value"), index=True
        ),
    ),
    "texts beside the scores": files("{}/seed{}/metrics.json", log)
    | each_time("{}/seed{}/samples_gen{}.jsonl", lambda *run, time: [{"text": "a b"}] * 2),
    "pandas' index": {"a.csv": csv(FRAME, index=True)},
    "pandas' melt": {"a.csv": csv(LONG)},
    "tensorboard's tags": {
        "a.csv": csv(
            LONG.assign(variable="eval/" + LONG["variable"]).rename(
                columns={"variable": "tag", "gen": "step"}
            )
        )
    },
    "a logger's step beside the generation": {"a.csv": csv(FRAME.assign(step=range(0, 3000, 100)))},
    "a logger's clock": {
        "a.csv": csv(FRAME.assign(timestamp="2025-03-01 10:00:00", date="2025-03-01"))
    },
    "a clock beside iterations": {
        "a.csv": csv(FRAME.rename(columns={"gen": "iteration"}).assign(date="2025-03-01"))
    },
    "spelt-out headers": renamed(
        arm="Training regime",
        seed="Random Seed",
        gen="Generation #",
        ppl="Test PPL",
        vocab_size="Vocab. size",
    ),
    "arrows in the headers": renamed(ppl="PPL ↓", vocab_size="Unique words ↑", gen="Gen."),
    "other short headers": renamed(
        arm="setting", seed="rep", gen="g", ppl="heldout_ppl", vocab_size="n_unique"
    ),
    "numbered headers": renamed(
        gen="generation_number", seed="run_idx", ppl="validation_perplexity"
    ),
    "spaces after commas": {"a.csv": csv(FRAME, quoting=2).replace(",", ", ")},
    "cells with a spread": {"a.csv": csv(FRAME.assign(ppl=FRAME["ppl"].map("{} ± 1.5".format)))},
    "a condition written once": {
        "a.csv": csv(FRAME.assign(arm=FRAME["arm"].mask(FRAME["arm"].duplicated())))
    },
    "generations across": {
        "a.csv": csv(
            LONG.pivot(index=["arm", "seed", "variable"], columns="gen", values="value").add_prefix(
                "Generation "
            ),
            index=True,
        )
    },
    "generations across, in each file": files(
        "{}_seed{}.csv", lambda *run: csv(pd.DataFrame(lists(*run)).T.add_prefix("G"), index=True)
    ),
    "generations first in the headers": {
        "a.csv": csv(
            FRAME.pivot(index=["arm", "seed"], columns="gen").pipe(
                lambda f: f.set_axis([f"iter{t}_{m}" for m, t in f], axis=1)
            ),
            index=True,
        )
    },
    "bare generations after the measure": {
        "a.csv": csv(
            FRAME.pivot(index=["arm", "seed"], columns="gen").pipe(
                lambda f: f.set_axis([f"{m}_{t}" for m, t in f], axis=1)
            ),
            index=True,
        )
    },
    "a column for each arm and measure": {
        "a.csv": csv(
            FRAME.pivot(index=["seed", "gen"], columns="arm").pipe(
                lambda f: f.set_axis([f"{a}_{m}" for m, a in f], axis=1)
            ),
            index=True,
        )
    },
    "a dotted column for each arm": {
        "a.csv": csv(
            FRAME.pivot(index=["seed", "gen"], columns="arm").pipe(
                lambda f: f.set_axis([f"{a}/{m}" for m, a in f], axis=1)
            ),
            index=True,
        )
    },
    "a mean over the seeds": {"a.csv": csv(pd.concat([FRAME, FRAME[:5].assign(seed="mean")]))},
    "a mean beside the seeds": {
        "a.json": {arm: seeds | {"mean": log(arm, 9)} for arm, seeds in runs(log).items()}
    },
    "a tokenizer's words beside the scores": each_time("{}/seed{}/gen{}/scores.json")
    | {"replace/seed0/gen0/vocab.json": {"entropy": 7} | {"a" * n: n for n in range(1, 1_200)}},
    "the generation in a model's name": {
        "a.json": [{"model": name} | row for name, row in each_time("{}_seed{}_gen{}").items()]
    },
    "a trainer's two copies": each_time("{}/seed{}/gen{}/eval_results.json")
    | each_time("{}/seed{}/gen{}/all_results.json"),
    "pandas' table": {"a.json": json.loads(FRAME.to_json(orient="table"))},
    "lines saved as json": {"a.json": "\n".join(map(json.dumps, ROWS))},
    "numbers as text": {"a.json": FRAME.astype(str).to_dict("records")},
}


def saved(folder, study):
    for name, content in study.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        lines = content if name.endswith(".jsonl") else [content]
        path.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, lines)))
    return folder if len(study) > 1 else path


@pytest.mark.parametrize("study", STUDIES)
def test_every_study_gives_the_same_runs(tmp_path, study):
    rows = read_table(saved(tmp_path, STUDIES[study])).rows
    read = rows[["condition", "series", "generation", "perplexity", "vocabulary"]]
    expected = FRAME.astype({"seed": str}).itertuples(index=False, name=None)
    assert sorted(read.itertuples(index=False, name=None)) == sorted(expected)


@pytest.mark.parametrize(
    ("keys", "column"),
    [
        (["0", "25", "50", "100"], "condition"),
        (["0", "0.5", "1"], "condition"),
        (["100", "1000"], "condition"),
        (["1", "7", "42", "123", "456", "789"], "series"),
    ],
)
def test_bare_numbers_over_lists(keys, column):
    rows = read_table({key: lists("replace", 0) for key in keys}).rows
    assert rows[column].unique().tolist() == keys
    assert rows["generation"].tolist() == [*TIMES] * len(keys)


def test_a_few_counted_keys_over_long_lists_are_not_the_time():
    orders = {n: {"ppl": [300 / n + 5 * time for time in range(12)]} for n in (1, 2, 3)}
    assert read_table(orders).rows["generation"].max() == 11


@pytest.mark.parametrize(("keys", "length"), [(3, 3), (4, 12), (10, 5)])
def test_two_counts_that_could_be_the_time_are_refused_with_the_mend(keys, length):
    grid = {n: {"ppl": [300 / (n + 1) + 5 * at for at in range(length)]} for n in range(keys)}
    with pytest.raises(InputError, match=r"could be the time.*place in list"):
        read_table(grid)
    for header, count in (("place in list", length), ("generation in path", keys)):
        rows = read_table(grid, columns={"generation": header}).rows
        assert (rows["generation"].nunique(), len(rows)) == (count, keys * length)


def test_steps_of_training_are_not_generations():
    with pytest.raises(InputError, match="no time column"):
        read_table(pd.DataFrame({"step": [0, 500, 1000], "ppl": [30, 31, 33]}))


def test_a_unit_after_the_generation_in_a_header():
    wide = pd.DataFrame({"coverage_gen0 (%)": [0.8], "coverage_gen1 (%)": [0.4]})
    assert read_table(wide).rows["coverage"].tolist() == [0.008, 0.004]


def test_each_arm_has_its_own_config(tmp_path):
    study = {f"{arm}_results.json": log(arm, 0) for arm in ARMS}
    study |= {
        f"{arm}_config.json": {"synthetic_ratio": s} for arm, s in zip(ARMS, (1, 0.5), strict=True)
    }
    rows = read_table(saved(tmp_path, study)).rows
    assert {*zip(rows["condition"], rows["synthetic_share"], strict=True)} == {
        ("replace", 1),
        ("accumulate", 0.5),
    }


def test_few_generations_over_many_seeds():
    seeds = [[{"seed": s} | both("replace", s, time=t) for s in range(5)] for t in range(3)]
    samples = {t: {"ppl": [row["ppl"] for row in rows]} for t, rows in enumerate(seeds)}
    for source in (dict(enumerate(seeds)), {"generations": samples}):
        assert read_table(source).rows["perplexity"].tolist()[:4] == [30.5, 34.5, 38.5, 31.5]
