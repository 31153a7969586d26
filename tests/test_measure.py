import json
import tracemalloc
from collections import Counter
from itertools import islice, product
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
import regex
from interlock import InputError, measure, read_table
from interlock.cli.app import app
from interlock.model.rules import zipf
from interlock.report.measure import driver_rows
from interlock.tables.table import measured_rows
from interlock.text.reading import documents as reading
from interlock.text.reading.tokens import Vocabulary
from interlock.text.tally import Tally
from typer.testing import CliRunner

WORDS = np.array(["".join(word) for word in islice(product(ascii_lowercase, repeat=3), 2_000)])
BASE = zipf(len(WORDS), 1.0)
RANKS = pd.DataFrame({"word": WORDS, "probability": BASE})
TRACK_B = ["tail_mass", "coverage", "entropy", "simpson"]
OF_WORDS = ["vocabulary", "rare_word_survival"]


def documents(random, year, count, length=60, rates=BASE, topical=0):
    """Independent words, then one word said `topical` times."""
    words = random.choice(WORDS, (count, length), p=rates)
    topics = random.choice(WORDS, (count, 1)).repeat(topical, axis=1)
    topics[random.random(count) < 0.5] = WORDS[0]
    return pd.DataFrame({"year": year, "text": map(" ".join, np.hstack([words, topics]))})


def rows_of(texts, **options):
    return measured_rows(measure(texts, **{"source": "corpus", "ranks": RANKS} | options))


@pytest.fixture(scope="module")
def corpus():
    random = np.random.default_rng(0)
    return pd.concat([documents(random, 2020, 30), documents(random, 2021, 120)], ignore_index=True)


def test_tokens_match_a_regular_expression():
    random = np.random.default_rng(1)
    alphabet = [*"abcXYZ  .'-9\néßЖж—’😀漢", "हि"]
    texts = ["".join(random.choice(alphabet, size)) for size in random.integers(0, 300, 2_000)]
    vocabulary = Vocabulary()
    tokens = vocabulary.encode(texts)
    words = np.array(list(vocabulary.index), object)
    assert len(words) > 10_000  # enough to enlarge the table of hashes
    found = [list(words[ids]) for ids in np.split(tokens.ids, tokens.starts[1:-1])]
    assert found == [regex.findall(r"\p{L}[\p{L}\p{M}]*", text.casefold()) for text in texts]


def test_measures_are_expectations_under_subsampling(corpus):
    row = rows_of(corpus).iloc[1]
    counts = Counter(" ".join(corpus.query("year == 2021")["text"]).split())
    pool = [counts[word] for word in WORDS]
    shares = np.random.default_rng(2).multivariate_hypergeometric(pool, 1_800, 1_000) / 1_800
    plug_in = {
        "tail_mass": shares[:, 800:].sum(axis=1),
        "coverage": (shares[:, 800:] > 0).mean(axis=1),
        "entropy": -(shares * np.log(np.where(shares, shares, 1))).sum(axis=1),
        "simpson": (shares**2).sum(axis=1),
    }
    assert (row["sample_tokens"], row["tail_rank"]) == (1_800, 800)
    for name, draws in plug_in.items():
        assert abs(row[name] - draws.mean()) < 4 * draws.std() / len(draws) ** 0.5


def test_standard_errors_respect_documents():
    """Over 150 like periods with bursty words, the mean error is the measures' spread."""
    random = np.random.default_rng(3)
    texts = pd.concat(documents(random, 1800 + year, 60, 40, topical=10) for year in range(150))
    rows = rows_of(texts, sample_tokens=1_500)
    for name in TRACK_B:
        assert 0.8 < rows[f"{name}_se"].mean() / rows[name].std() < 1.25
    share = rows["tail_mass"].mean()
    assert rows["tail_mass_se"].mean() > 1.8 * np.sqrt(share * (1 - share) / 3_000)


def test_every_form_of_input_gives_the_same_table(corpus, tmp_path):
    expected = rows_of(corpus)
    dated = corpus.sample(frac=1, random_state=0).rename(columns={"year": "Date"})
    dated["Date"] = dated["Date"].astype(str) + "-03-04T10:00:00Z"
    dated.to_parquet(tmp_path / "a.parquet")
    dated.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    dated.to_csv(tmp_path / "a.csv.bz2", index=False, sep=";")
    (tmp_path / "a.json").write_text(json.dumps(dated.to_dict("records"), indent=1))
    (tmp_path / "a.tsv").write_text("My texts\n\n" + dated.to_csv(index=False, sep="\t") + "\n")
    for row, (year, text) in corpus.iterrows():
        (tmp_path / "a" / str(year)).mkdir(parents=True, exist_ok=True)
        (tmp_path / "a" / str(year) / f"{row}.txt").write_text(text.upper())
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(rows_of(path), expected)
    words = corpus.assign(word=corpus["text"].str.split()).explode("word")
    counted = rows_of(words.groupby(["year", "word"]).size().reset_index(name="count"))
    np.testing.assert_allclose(counted[TRACK_B], expected[TRACK_B])
    np.testing.assert_allclose(counted["entropy_se"], expected["entropy_se"], rtol=0.5)


@pytest.mark.parametrize(
    ("period", "labels"),
    [
        ("50 years", ["2000"]),
        ("year", ["2020", "2021"]),
        ("quarter", ["2020-10", "2021-01"]),
        ("week", ["2020-12-28", "2021-01-04"]),
    ],
)
def test_periods_follow_the_calendar(period, labels):
    texts = pd.DataFrame({"date": ["2020-12-31", "2021-01-03", "2021-01-04"], "text": "aaa aab"})
    assert (
        measure(texts, source="human", ranks=RANKS, period=period)["period"].values.tolist()
        == labels
    )


def test_a_long_file_is_one_document(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_BYTES", 2_000)
    for generation, (_, texts) in enumerate(corpus.groupby("year")):
        (tmp_path / f"gen{generation}.txt").write_text("\n".join(texts["text"]))
    rows = rows_of(tmp_path)
    np.testing.assert_allclose(rows[TRACK_B], rows_of(corpus)[TRACK_B])
    assert rows[["generation", "documents"]].to_numpy().tolist() == [["0", 1], ["1", 1]]
    assert (rows["entropy_se"] > 0).all()


def test_memory_follows_the_vocabulary(corpus, monkeypatch):
    monkeypatch.setattr("interlock.text.tally._MERGE_AFTER", 10_000)
    (batch,) = reading.Documents(corpus)
    vocabulary, peaks = Vocabulary(), []
    once = Tally([batch], vocabulary).totals()
    for repeats in (10, 100):
        tracemalloc.start()
        tally = Tally([batch] * repeats, vocabulary)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        np.testing.assert_array_equal(tally.totals(), repeats * once)
    assert peaks[1] < 1.5 * peaks[0]


def test_a_new_topic_is_named_and_can_be_frozen_out(corpus):
    plain = corpus[corpus["year"] == 2021]
    topical = plain.assign(year=2022, text=plain["text"] + " chatbot chatbot chatbot")
    texts = pd.concat([corpus, topical])
    drivers = driver_rows(measure(texts, source="corpus", ranks=RANKS))
    leader = drivers.query("`from` == '2021' and measure == 'tail_mass'").iloc[0]
    assert (leader["word"], leader["change"]) == ("chatbot", pytest.approx(3 / 63))
    frozen = rows_of(texts, freeze=True, baseline=2020)
    assert frozen.loc[0, TRACK_B].isna().all()
    np.testing.assert_allclose(*frozen.loc[1:, TRACK_B].to_numpy())


def test_a_tiny_period_does_not_set_the_sample_size(corpus):
    rows = rows_of(pd.concat([corpus, pd.DataFrame({"year": [2022], "text": "aaa aab zzz"})]))
    assert rows["sample_tokens"].tolist() == [1_800, 1_800, 3]
    assert rows["entropy"].isna().tolist() == [False, False, True]
    assert rows.loc[2, "tail_mass"] == pytest.approx(1 / 3)


def test_machine_share_recovers_known_mixtures():
    random = np.random.default_rng(4)
    model = BASE * np.where(np.arange(len(BASE)) % 25 == 24, 25, 1)
    model /= model.sum()

    def counts(share, tokens=200_000):
        drawn = random.multinomial(tokens, (1 - share) * BASE + share * model)
        return pd.DataFrame({"word": WORDS, "count": drawn})

    shares = np.linspace(0, 0.5, 21)
    texts = pd.concat(counts(share, 50_000).assign(generation=n) for n, share in enumerate(shares))
    rows = rows_of(texts, human_reference=counts(0), model_reference=counts(1))
    misses = rows["machine_share"] - shares
    assert misses.abs().max() < 0.02
    assert 0.4 < (misses / rows["machine_share_se"]).std() < 1.5
    with pytest.raises(InputError, match="cannot tell model text"):
        rows_of(texts, human_reference=counts(0), model_reference=counts(0))


@pytest.mark.parametrize("ranks", ["wordfreq", "baseline"])
def test_the_command_writes_a_table_that_carries_its_base(corpus, tmp_path, ranks):
    corpus.assign(group=["=a", "$b$"] * 75).to_csv(tmp_path / "texts.csv", index=False)
    arguments = [str(tmp_path / "texts.csv"), "--source", "model", "--ranks", ranks]
    done = CliRunner().invoke(app, ["measure", *arguments, "--out", str(tmp_path / "t.csv")])
    assert done.exit_code == 0, done.exception
    table = read_table(tmp_path / "t.csv")
    direct = read_table(measure(tmp_path / "texts.csv", source="model", ranks=ranks))
    pd.testing.assert_frame_equal(table.rows, direct.rows)
    np.testing.assert_allclose(table.base, direct.base)
    assert table.measures == [f"model_{name}" for name in (*TRACK_B, *OF_WORDS)]
    assert (table.declared["types"], table.unused) == (len(table.base), ())
    assert (tmp_path / "t.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"year,body text\n2020,hello", "needs a column 'text'"),
        ("a.csv", b"text\nhello", "no date"),
        ("a.csv", b"year,text\n2020,a\nsoon,b", "row 3, column 'year'"),
        ("a.csv", b"year,text\n2020,a, b", "row 2: 3 cells"),
        ("a.csv", b"year,text\n2020,caf\xe9", "--encoding"),
        ("a.csv", b"year,word,count\n2020,a,-1", "row 2, column 'count'"),
        ("a.csv", b"", "no words"),
        ("a.csv.gz", b"year,text", "cannot be read"),
        ("a.jsonl", b'{"year": 2020, "text": "a"}\n{"year"\n', "line 2 is not JSON"),
        ("notes.txt", b"hello", "has no date"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        rows_of(tmp_path / name)


def test_vocabulary_and_survival_are_expectations_under_subsampling(corpus):
    """Within four standard errors of the mean of 300 pairs of subsamples."""
    random, size = np.random.default_rng(1), 1_500
    first, second = (" ".join(texts).split() for _, texts in corpus.groupby("year")["text"])
    found = []
    for _ in range(300):
        before = pd.Series(random.choice(first, size, replace=False)).value_counts()
        after = set(random.choice(second, size, replace=False))
        rare = before.index[before <= 3]
        found.append((len(after), len(after.intersection(rare)), len(rare)))
    words, survivors, rare = np.array(found).T
    rows = rows_of(corpus, sample_tokens=size, rare_count=3)
    assert rows.loc[0, "rare_word_survival"] == 1 and (rows["rare_count"] == 3).all()
    for name, values in (("vocabulary", words), ("rare_word_survival", survivors / rare)):
        assert rows.loc[1, name] == pytest.approx(values.mean(), abs=4 * values.std() / 300**0.5)
