import json
from itertools import product

import pandas as pd
import pytest
from interlock import InputError, measure
from interlock.text.reading.documents import Documents
from interlock.text.reading.tokens import Vocabulary
from interlock.text.tally import Tally

TEXT = "the heron stood in the water"
ARMS = list(product(["accumulate", "replace"], "12", "01"))


def read(source, **options):
    """Each period's tokens, and the notes."""
    documents = Documents(source, **options)
    tally = Tally(documents, Vocabulary())
    return {key: tally.size(key) for key in tally.keys}, " ".join(documents.notes + tally.notes)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str):
            content = "\n".join(map(json.dumps, content))
        (folder / name).write_text(content)
    return folder


@pytest.mark.parametrize(
    ("layout", "record"),
    [
        ("{0}/seed{1}/gen{2}.txt", None),
        ("{0}_seed{1}_gen{2}.txt", None),
        ("{0}/seed{1}/gen{2}.jsonl", {}),
        ("{0}/seed{1}/gen{2}.jsonl", {"timestamp": "2024-05-17"}),
        ("{0}/seed{1}/gen{2}.jsonl", {"arm": "{0}", "seed": "{1}", "gen": "{2}"}),
        ("{0}/{1}/part-{2}.jsonl", {"iteration": "{2}"}),
        ("{0}{1}{2}/a.jsonl", {"regime": "{0}", "seed": "{1}", "round": "{2}"}),
    ],
)
def test_arms_and_seeds_are_measured_apart(tmp_path, layout, record):
    for key in ARMS:
        cells = {name: cell.format(*key) for name, cell in (record or {}).items()}
        write(tmp_path, {layout.format(*key): TEXT if record is None else [cells | {"text": TEXT}]})
    columns = {"condition": "regime"} if "regime" in (record or {}) else {}
    assert read(tmp_path, columns=columns)[0] == dict.fromkeys(ARMS, 6)
    chosen = read(tmp_path, columns=columns, where={"seed": "2"})[0]
    assert list(chosen) == [key for key in ARMS if key[1] == "2"]
    pooled = read(tmp_path, columns=columns | {"series": "none"})[0]
    assert pooled == {(arm, "", time): 12 for arm, _, time in ARMS}


def test_a_column_and_a_folder_both_count(tmp_path):
    rows = [{"group": group, "year": 2020, "text": TEXT} for group in "xy"]
    sizes, _ = read(write(tmp_path, {"north/a.jsonl": rows, "south/a.jsonl": rows}))
    assert [key[0] for key in sizes] == ["north/x", "north/y", "south/x", "south/y"]


def test_a_column_that_contradicts_its_path_is_refused(tmp_path):
    rows = [{"generation": sample, "text": TEXT} for sample in range(3)]
    write(tmp_path, {"gen0.jsonl": rows, "gen1.jsonl": rows})
    with pytest.raises(InputError, match=r"row 2.*not the path's generation, 0"):
        read(tmp_path)
    assert list(read(tmp_path, columns={"generation": "none"})[0].values()) == [18, 18]
    assert list(read(tmp_path, columns={"generation": "generation"})[0].values()) == [12, 12, 12]


@pytest.mark.parametrize("start", ["gen0.txt", "human/gen0.txt"])
def test_a_shared_start_begins_every_series(tmp_path, start):
    later = {f"{arm}/seed{seed}/gen1.txt": TEXT for arm, seed, _ in ARMS}
    sizes, notes = read(write(tmp_path, later | {start: "one two"}))
    assert sizes == {key: 2 if key[2] == "0" else 6 for key in ARMS}
    assert "starts each series" in notes


def test_other_files_make_one_short_note(tmp_path):
    files = {f"a/gen{n}.{end}": [{"text": TEXT}] for n in range(9) for end in ("jsonl", "npy")}
    sizes, notes = read(
        write(
            tmp_path, files | {"a/config.json": [{"rate": 1}], "prompts.txt": TEXT, "arms.toml": ""}
        )
    )
    assert list(sizes) == [("a", "", str(n)) for n in range(9)]
    assert "Files not read: a/gen0.npy and 8 like it, a/config.json, prompts.txt." in notes


def test_empty_texts_and_generations_are_reported(tmp_path):
    rows = [(0, TEXT), (0, None), (1, "..."), (2, ""), (2, ""), (None, None), ("Source: me", None)]
    sizes, notes = read(pd.DataFrame(rows, columns=["generation", "text"]))
    assert sizes == {("", "", "0"): 6}
    assert "no words, left out: 4." in notes
    assert "no words, left out: 1, 2." in notes
    _, notes = read(write(tmp_path, {"gen0.txt": TEXT, "gen1.txt": "", "gen2.txt": " "}))
    assert "no words, left out: 1, 2." in notes


def test_a_row_may_list_its_texts():
    (batch,) = Documents([{"year": 2020, "text": [TEXT, TEXT]}, {"year": 2021, "text": TEXT}])
    assert batch["period"].tolist() == ["2020", "2020", "2021"]
    with pytest.raises(InputError, match="is not text"):
        read([{"year": 2020, "text": [{"role": "user"}]}])


@pytest.mark.parametrize("name", ["Total", "TOTAL:", "Grand total", "__total__", "Sum"])
def test_a_row_of_totals_is_left_out_and_the_word_total_is_not(name):
    counts = [("the", 60), ("heron", 30), ("total", 10), (name, 100)]
    rows = [(year, *row) for year in ("2020-01", "2020-02") for row in counts] + [(None, name, 200)]
    sizes, notes = read(pd.DataFrame(rows, columns=["date", "word", "count"]))
    assert sizes == {("", "", "2020"): 200}
    assert name in notes


@pytest.mark.parametrize(
    ("headers", "keys"),
    [
        ("2019,2020", [("", "", "2019"), ("", "", "2020")]),
        ("gen_0,gen_1", [("", "", "0"), ("", "", "1")]),
        ("0,1", [("", "", "0"), ("", "", "1")]),
        ("closed_gen1,mixed_gen1", [("closed", "", "1"), ("mixed", "", "1")]),
    ],
)
def test_counts_may_have_a_column_for_each_period(tmp_path, headers, keys):
    write(tmp_path, {"a.csv": f"Word,{headers},Total\nthe,5,7,12\nheron,,2,2\nTotal,5,9,14\n"})
    assert read(tmp_path / "a.csv")[0] == dict(zip(keys, [5, 9], strict=True))


def test_a_period_in_another_language_is_named():
    texts = {2020: TEXT, 2021: TEXT, 2022: "Niemand hatte dem Koch etwas gesagt"}
    result = measure(pd.DataFrame({"year": list(texts), "text": texts.values()}), source="human")
    assert "of the words in 2022 are rare" in result.attrs["interlock"]


def test_labels_that_differ_only_in_spelling_are_one():
    arms = ["caf\u00e9 a", "Cafe\u0301\u00a0a "]
    assert read([{"arm": arm, "gen": 0, "text": TEXT} for arm in arms])[0] == {
        (arms[0], "", "0"): 12
    }


def test_a_time_of_day_may_follow_a_compact_date():
    sizes, _ = read([{"date": date, "text": TEXT} for date in ("202302011200", "20240201120059")])
    assert [key[2] for key in sizes] == ["2023", "2024"]
