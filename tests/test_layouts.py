"""Results as researchers save them: every layout gives the rows of the plain table."""

import json

import numpy as np
import pandas as pd
import pytest
from interlock import InputError, read_table

PLAIN = pd.DataFrame(
    {
        "condition": arm,
        "series": seed,
        "generation": generation,
        "coverage": round((0.4 + seed / 100) * fall**generation, 5),
        "perplexity": round((30 + seed) / fall**generation, 2),
        "synthetic_share": share,
    }
    for arm, fall, share in (("closed", 0.5, 1.0), ("mixed", 0.9, 0.6))
    for seed in (0, 1)
    for generation in range(4)
)
KEYS, MEASURES = list(PLAIN)[:3], list(PLAIN)[3:]
RUNS = {key: run.drop(columns=KEYS[:2]) for key, run in PLAIN.groupby(KEYS[:2])}
ONE = RUNS["closed", 0]
LONG = PLAIN.melt(KEYS, var_name="metric")
START = PLAIN.query("generation == 0 and condition == 'closed'").assign(synthetic_share=0)
LATER = PLAIN.query("generation > 0")
SHORT = {"condition": "arm", "series": "seed", "generation": "gen", "perplexity": "ppl"}


def records(frame):
    return frame.to_dict("records")


def nested(leaf, seed="{}", runs=RUNS):
    found = {}
    for (arm, number), run in runs.items():
        found.setdefault(arm, {})[seed.format(number)] = leaf(run)
    return found


def by_run(name, leaf=lambda run: run):
    return {name.format(*key): leaf(run) for key, run in RUNS.items()}


def by_generation(run, name="gen_{}"):
    return {name.format(row.pop("generation")): row for row in records(run)}


def grouped(row):
    return {
        "gen": row["generation"],
        "diversity": {"coverage": {"mean": row["coverage"], "std": 0.1}},
        "eval": {"ppl": row["perplexity"], "loss": 1.5},
        "synthetic_share": row["synthetic_share"],
        "samples": ["a text", "another"],
    }


def wide(values, name):
    frame = LONG.pivot(index=[*KEYS[:2], "metric"], columns="generation", values=values)
    return frame.rename(columns=name.format).reset_index()


def with_config(run):
    config = {"synthetic_share": run["synthetic_share"].iloc[0], "vocab_size": 50257, "lr": 0.1}
    history = records(run.drop(columns="synthetic_share"))
    return {"config": config, "history": history, "final": {"coverage": 0.01}}


LAYOUTS = {
    "records": {"a.json": records(PLAIN)},
    "lines": {"a.jsonl": records(PLAIN)},
    "parquet": {"a.parquet": PLAIN},
    "short headers": {"a.csv": PLAIN.rename(columns=SHORT)},
    "nested": {"a.json": nested(records)},
    "nested lists": {
        "a.json": {
            "note": "x",
            "last": 3,
            "all": {arm: list(seeds.values()) for arm, seeds in nested(records).items()},
        }
    },
    "columns": {"a.json": nested(lambda run: run.to_dict("list"), "seed_{}")},
    "columns without time": {"a.json": nested(lambda run: run[MEASURES].to_dict("list"))},
    "records without time": {"a.json": nested(lambda run: records(run[MEASURES]))},
    "named generations": {"a.json": nested(by_generation, "seed{}")},
    "numbered generations": {"a.json": nested(lambda run: by_generation(run, "{}"), "run{}")},
    "grouped measures": {"a.json": nested(lambda run: [*map(grouped, records(run))])},
    "config and summary": {"a.json": nested(with_config)},
    "lists of samples": {"a.jsonl": [row | {"entropy": [1.5, 2.5]} for row in records(PLAIN)]},
    "measure first": {
        "a.json": {key: nested(lambda run, key=key: list(run[key])) for key in MEASURES[:2]}
        | {"synthetic_share": {"closed": 1.0, "mixed": 0.6}}
    },
    "a run on each line": {
        "a.jsonl": [
            {"regime": arm, "seed": seed, "metrics": run[MEASURES].to_dict("list")}
            for (arm, seed), run in RUNS.items()
        ]
    },
    "a list of runs": {
        "a.json": [
            {"args": {"arm": arm, "seed": seed}, "generations": records(run)}
            for (arm, seed), run in RUNS.items()
        ]
    },
    "a measure on each line": {
        "a.jsonl": [{"lr": 0.1}]
        + [{key: row[key] for key in (*KEYS, name)} for row in records(PLAIN) for name in MEASURES]
    },
    "a line of settings": {
        "a.jsonl": [
            line
            for (arm, seed), run in RUNS.items()
            for line in [
                {"arm": arm, "seed": seed, "lr": 0.1}
                | {"synthetic_share": run["synthetic_share"].iloc[0]},
                *with_config(run)["history"],
            ]
        ]
    },
    "a run's own date and length": {
        "a.json": nested(
            lambda run: {"date": "2025-01-01", "rounds": 3, **run[MEASURES].to_dict("list")}
        )
    },
    "means and spreads": {
        "a.json": nested(lambda run: {"mean": run.to_dict("list"), "std": {"coverage": [0.1] * 4}})
    },
    "samples in a named generation": {
        "a.json": nested(lambda run: by_generation(run.assign(entropy=[[1.5, 2.5]] * 4)), "seed{}")
    },
    "labelled generations": {
        "a.csv": PLAIN.assign(generation=["baseline", "gen1", "Gen 2", "gen_3"] * 4)
    },
    "texts under generation": {
        "a.csv": PLAIN.rename(columns={"generation": "round"}).assign(
            generation="text", vocab="bpe"
        )
    },
    "a column for each seed": {
        "a.csv": PLAIN.pivot(index=KEYS[::2], columns="series")
        .pipe(lambda frame: frame.set_axis([f"{m}_seed{s}" for m, s in frame], axis=1))
        .reset_index()
    },
    "whole numbers with a point": {"a.csv": PLAIN.astype(dict.fromkeys(KEYS[1:], float))},
    "beside an earlier fit": by_run("{}_seed{}.csv")
    | {"fit/summary.json": {"a": {"coverage": [0.1, 0.2]}}, "fit/posterior.nc": ""},
    "files with different headers": by_run("{}_seed{}.csv")
    | {"mixed_seed1.csv": RUNS["mixed", 1].rename(columns=SHORT)},
    "pandas columns": {"a.json": json.loads(PLAIN.to_json())},
    "pandas split": {"a.json": json.loads(PLAIN.to_json(orient="split"))},
    "pandas index": {"a.json": json.loads(PLAIN.to_json(orient="index"))},
    "dotted headers": {"a.csv": PLAIN.rename(columns={"coverage": "metrics.coverage"})},
    "long": {"a.csv": LONG},
    "long lines": {"a.jsonl": records(LONG.rename(columns={"metric": "name"}))},
    "wide": {"a.csv": wide("value", "Gen {}")},
    "wide, bare numbers": {"a.csv": wide("value", "{}")},
    "wide records": {"a.json": records(wide("value", "gen_{}"))},
    "wide, measures in the headers": {
        "a.csv": PLAIN.pivot(index=KEYS[:2], columns="generation")
        .pipe(lambda frame: frame.set_axis([f"{m}_gen{g}" for m, g in frame], axis=1))
        .reset_index()
    },
    "files": by_run("{}_seed{}.csv"),
    "folders": by_run("{}/seed{}/results.json", records) | {"notes.csv": pd.DataFrame({"a": [1]})},
    "folders with a config": by_run("{}/{}/log.csv", lambda run: run.drop(columns=MEASURES[2]))
    | by_run("{}/{}/config.json", lambda run: with_config(run)["config"]),
    "a folder for each generation": {
        f"{row['condition']}/seed_{row['series']}/{row['generation']}/scores.json": {
            key: row[key] for key in MEASURES
        }
        for row in records(PLAIN)
    },
    "a file for each measure": {
        f"{arm}/{metric}.csv": rows[[*KEYS[1:], "value"]]
        for (arm, metric), rows in LONG.groupby(["condition", "metric"])
    },
    "shared start": {"a.csv": pd.concat([START.assign(condition="zero"), LATER])},
    "shared start, no name": {"a.csv": pd.concat([START.assign(condition=None), LATER])},
    "shared start, no time": {
        "a.json": {
            "wikitext": {
                f"seed{row['series']}": {k: row[k] for k in MEASURES} for row in records(START)
            },
            "runs": nested(lambda run: records(run[1:]), "seed{}"),
        }
    },
}


@pytest.fixture
def save(tmp_path):
    def save(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith(".parquet"):
                content.to_parquet(path)
            elif name.endswith(".csv"):
                content.to_csv(path, index=False)
            else:
                lines = content if name.endswith(".jsonl") else [content]
                path.write_text("\n".join(map(json.dumps, lines)))
        return tmp_path if len(files) > 1 else path

    return save


def same(table, frame, **options):
    pd.testing.assert_frame_equal(table.rows, read_table(frame, **options).rows)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_plain_table(save, layout):
    path = save(LAYOUTS[layout])
    same(read_table(path), PLAIN)
    where = {"condition": "mixed", "generation": "0..2"}
    same(read_table(path, where=where), PLAIN, where=where)


def test_python_objects_and_lists_of_files(save):
    same(read_table(records(PLAIN)), PLAIN)
    same(read_table(nested(lambda run: run)), PLAIN)
    same(read_table({key: column.to_numpy() for key, column in ONE[MEASURES].items()}), ONE)
    same(read_table(sorted(save(LAYOUTS["files"]).iterdir())), PLAIN)
    for bad in (3, [], {}, [1, 2], [None]):
        with pytest.raises(InputError):
            read_table(bad)


def test_what_was_taken_and_what_was_left_is_said(save):
    table = read_table(save(LAYOUTS["short headers"]))
    assert "'arm' as condition, 'seed' as series, 'gen' as generation, 'ppl' as" in table.notes[0]
    assert read_table(save(LAYOUTS["nested lists"])).unused == ("note", "last")
    assert read_table(save(LAYOUTS["lists of samples"])).unused == ("entropy (list)",)
    assert "'place in list' as generation" in read_table(ONE[MEASURES].to_dict("list")).notes[0]
    assert "no time: closed/0/final" in read_table(nested(with_config)).notes[0]
    assert not read_table(json.loads(PLAIN.to_json())).notes


def test_lists_that_do_not_line_up():
    with pytest.raises(InputError, match=r"'generations'.*does not match"):
        read_table({"generations": [1, 2, 4], "ppl": [30, 31, 32, 33]})
    assert "different lengths" in read_table({"ppl": [30, 31], "entropy": [5, 4, 3]}).notes[0]


def test_an_unnamed_measure_is_asked_for(save):
    years = pd.DataFrame({"venue": ["a", "b"], "2020": [0.1, 0.2], "2022": [0.3, 0.4]})
    arms = pd.DataFrame({"gen": [0, 1], "a_rare": [0.1, 0.3], "b_rare": [0.2, 0.4]})
    lists = {"a": [0.1, 0.3], "b": [0.2, 0.4]}
    for source, header in ((years, "*"), (lists, "*"), (arms, "*_rare")):
        with pytest.raises(InputError, match=r"no usable measure.*NAME=(\*|HEADER)"):
            read_table(source)
        rows = read_table(source, columns={"tail_mass": header}).rows
        assert rows["condition"].tolist() == list("aabb")
        assert rows["tail_mass"].tolist() == [0.1, 0.3, 0.2, 0.4]


def test_a_wide_table_with_a_shared_start(save):
    wide = pd.DataFrame({"arm": ["base", "a", "b"], "g0": [30, None, None], "g1": [None, 31, 32]})
    table = read_table(save({"a.csv": wide.convert_dtypes()}), columns={"perplexity": "*"})
    assert table.rows["perplexity"].tolist() == [30, 31, 30, 32]


def test_runs_with_a_field_of_their_own_are_not_pooled():
    runs = [
        {"seconds": 10.5 * n, "label": arm, "seed": seed, "log": records(run.iloc[:, :3])}
        for n, ((arm, seed), run) in enumerate(RUNS.items())
    ]
    same(read_table(runs), PLAIN.iloc[:, :5])


def test_all_unknowns_are_asked_for_at_once():
    frame = PLAIN[[*KEYS, "coverage"]].set_axis(["kind", "copy", "when", "rare"], axis=1)
    for source in (frame, records(frame)):
        with pytest.raises(InputError, match=r"no usable measure and no time.*rare"):
            read_table(source)
    with pytest.raises(InputError, match=r"NAME=HEADER.*generation=HEADER.*kind, copy"):
        read_table(frame)
    with pytest.raises(InputError, match="no time column"):  # a list's order is not its `when`
        read_table(records(frame), columns={"coverage": "rare"})
    columns = {"coverage": "rare", "generation": "when"}
    with pytest.raises(InputError, match=r"duplicate.*perhaps kind\+copy"):
        read_table(frame, columns=columns)
    rows = read_table(frame, columns=columns | {"condition": "kind+copy"}).rows
    assert rows["condition"].unique().tolist() == ["closed/0", "closed/1", "mixed/0", "mixed/1"]


def test_usual_headers_yield_to_the_table_s_own():
    same(read_table(PLAIN.assign(seed=range(16), step=100, arm="x", ppl=2.0)), PLAIN)
    table = read_table(ONE.assign(seed=[5, 6, 7, 8], vocab_size=50257))
    same(table, ONE)
    assert table.unused == ("seed", "vocab_size")
    dated = pd.DataFrame({"year": [2020, 2022], "round": [1, 2], "entropy": [5.0, 4.0]})
    assert read_table(dated).rows["generation"].tolist() == [0, 2]


def test_several_factors_make_the_condition_and_markers_are_missing():
    frame = PLAIN.rename(columns={"condition": "domain", "series": "mixing_ratio"})
    table = read_table(frame.assign(model="gpt2", perplexity=-1))
    assert table.rows["condition"].unique()[1] == "closed/1"
    assert table.unused == ("perplexity", "model")


def test_a_start_with_no_series_goes_to_every_series():
    start = START[:1].assign(condition="human", series=None)
    rows = read_table(pd.concat([start, LATER])).rows.query("generation == 0")
    assert rows["coverage"].tolist() == [0.4] * 4
    assert rows["synthetic_share"].tolist() == [1, 1, 0.6, 0.6]


def test_a_refusal_names_the_file_among_several(save):
    files = LAYOUTS["files"] | {"mixed_seed1.csv": ONE.assign(coverage=[0.4, 0.3, 7, 0.1])}
    with pytest.raises(InputError, match="row 4 of mixed_seed1, column 'coverage'"):
        read_table(save(files))


def table_of(where=None, columns=None, **values):
    frame = pd.DataFrame({"generation": range(3), **values})
    return read_table(frame, where=where, columns=columns)


@pytest.mark.parametrize(
    ("values", "relative"),
    [
        ({"coverage": [1, 1.02, 0.5]}, ("coverage",)),
        ({"coverage": ["100%", "102%", "50%"]}, ("coverage",)),
        ({"coverage": [100, 102, 50]}, ("coverage",)),
        ({"entropy": [1, 1.02, 0.5], "source": "model"}, ("model_entropy",)),
        ({"recall_head": [1, 1.02, 0.5]}, ("recall_head",)),
        ({"recall_head": [1, 1, 0.5], "synthetic_share": [1, 1, 0.5]}, ()),
        ({"rare_word_survival": [1, 0.7, 0.5]}, ()),
        ({"coverage": [1, 0.7, 0.5], "zipf_exponent": 1.1}, ()),
        ({"coverage": [0.99, 0.7, 0.5]}, ()),
    ],
)
def test_measures_relative_to_generation_0(values, relative):
    table = table_of(**values)
    assert table.relative == relative
    assert table.rows[table.measures[0]].iloc[-1] == 0.5
    assert any("relative" in note for note in table.notes) == bool(relative)


def test_a_ratio_stays_one_without_its_start():
    values, later = {"coverage": [1, 0.8, 0.4]}, {"generation": "1.."}
    for table in (table_of(later, **values), read_table(table_of(**values), where=later)):
        assert (table.relative, table.rows["coverage"].tolist()) == (("coverage",), [0.8, 0.4])


@pytest.mark.parametrize("values", [{"coverage": [1, 0.5]}, {"ttr": [0.2, 0.1]}])
def test_a_ratio_to_a_later_generation_counts_from_it(values):
    table = read_table(pd.DataFrame({"generation": [1, 2], **values}))
    assert table.rows[["generation", *table.relative]].to_numpy().tolist() == [[0, 1], [1, 0.5]]
    assert table.rows["period"].tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("others", "vocabulary", "size"),
    [
        ({"sample_tokens": 1000, "training_tokens": 5000}, [200, 100, 50], 1000),
        ({"n_tokens": 1000}, [200, 100, 50], 1000),
        ({"training_tokens": 1000}, [200, 100, 50], np.nan),
        ({"vocab_size": [9, 8, 7], "distinct1": 0.5}, [9, 8, 7], np.nan),
        ({"vocab_size": ["2,617", "2,060", "900"]}, [2617, 2060, 900], np.nan),
        ({}, [1, 0.5, 0.25], np.nan),
    ],
)
def test_a_type_token_ratio_is_the_vocabulary(others, vocabulary, size):
    table = table_of(ttr=[0.2, 0.1, 0.05], ttr_se=0.02, **others)
    assert table.measures == ["vocabulary"]
    assert table.relative == (() if others else ("vocabulary",))
    np.testing.assert_allclose(table.rows["vocabulary"], vocabulary)
    np.testing.assert_equal(table.rows["sample_tokens"].iloc[0], size)
    if "vocab_size" not in others:
        np.testing.assert_allclose(table.rows["vocabulary_se"], vocabulary[0] / 10)


def test_measures_of_word_order_are_kept_and_not_fitted():
    table = table_of(entropy=5.0, distinct_2gram=0.6, **{"Self-BLEU": 12.0})
    assert (table.measures, table.unfitted) == (["entropy"], ["distinct_2", "self_bleu"])
    assert "not fitted" in table.notes[-1]


def test_survival_mapped_to_coverage_is_warned_of():
    table = table_of(columns={"coverage": "rare_word_survival"}, rare_word_survival=[1, 0.7, 0.5])
    assert "different measure" in table.notes[0]
