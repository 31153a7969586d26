from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from interlock import InputError, read_table
from interlock.tables.files.sheets import write_csv

EXAMPLES = Path(__file__).parent.parent / "examples"
CLEAN = """year,tail_mass,tail_mass_se,sample_tokens
2020,0.25,0.01,12000
2021,0.2,,12000
2023,0.125,0,9000
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return read_table(path, **options)

    return read


def test_a_clean_table(read):
    table = read(CLEAN)
    assert table.rows["generation"].tolist() == [0, 1, 3]
    assert table.rows["period"].tolist() == ["2020", "2021", "2023"]
    assert table.rows["tail_mass"].tolist() == [0.25, 0.2, 0.125]
    np.testing.assert_equal(table.rows["tail_mass_se"].to_numpy(), [0.01, np.nan, 0])
    assert table.measures == ["tail_mass"]
    assert "One year" in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ",").replace("12000", "12.000"),
        CLEAN.replace("12000", '"12,000"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN + "Total,0.575,0.01,33000",
        CLEAN + "Mean,0.19,0.01,11000",
        CLEAN.upper().replace("_", " "),
        "Tail mass, by year\n\n" + CLEAN + "\n,,,\nSource: our survey\n",
        CLEAN.replace("0.25,0.01", "25%,1 %").replace("0.2,", "20%,n/a"),
        "year,Tail mass (%),tail_mass_se (%),sample_tokens\n"
        "2020,25,1,12000\n2021,20,,12000\n2023,12.5,0,9000",
        "\n".join(CLEAN.splitlines()[i] for i in (0, 3, 1, 0, 2)),
    ],
)
def test_other_spellings_give_the_same_table(read, text):
    pd.testing.assert_frame_equal(read(text).rows, read(CLEAN).rows)


def test_utf16_and_workbooks(read, tmp_path):
    expected = read(CLEAN).rows
    pd.read_csv(tmp_path / "table.csv").to_excel(tmp_path / "t.xlsx", startrow=2, index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx").rows, expected)
    pd.testing.assert_frame_equal(read(CLEAN, "utf-16").rows, expected)


@pytest.mark.parametrize(
    ("dates", "period", "generations"),
    [
        (["2020-01", "2020-02", "2020-05"], None, [0, 1, 4]),
        (["Jan 2020", "July 2020", "Jan 2022"], "6 months", [0, 1, 4]),
        (["2020Q4", "Q1 2021", "2021-Q4"], None, [0, 1, 4]),
        (["31/12/2020", "01/12/2021", "05/01/2025"], None, [0, 1, 4]),
        (["01.02.2020", "01.03.2020", "01.06.2020"], None, [0, 1, 4]),
        (["Wed Jan 01 09:00:00 +0000 2020", "1 Feb 2020, 9:30 PM", "1588334400"], None, [0, 1, 4]),
        (["2020", "2021", "2022"], "6 months", [0, 2, 4]),
        (["2020.0", "2020.5", "2021.25"], None, [0, 2, 5]),
        (["2020.01", "2020.02", "2020.10"], None, [0, 1, 9]),
    ],
)
def test_calendar_time(dates, period, generations):
    table = read_table(pd.DataFrame({"date": dates, "entropy": 5.0}), period=period)
    assert table.rows["generation"].tolist() == generations


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("year,tail_mass\n", "is empty"),
        ("year,rare\n2020,0.1", "no usable measure"),
        ("tail_mass\n0.1", "no time column"),
        ("year,tail_mass\n2020,0.1\n\n2020,0.2", "row 4, column 'year'.*duplicate.*row 2"),
        ("year,Tail mass\n2020,0.1\n2021,1.2", "row 3, column 'Tail mass'.*above 1"),
        ("year,entropy,entropy_se\n2020,5,-1", "row 2, column 'entropy_se'.*negative"),
        ("year,machine_share,machine_share_se\n2020,-0.05,0.001", "below 0"),
        ("year,entropy\n2020,five", "row 2.*not a number"),
        ("year,entropy\n2020,inf", "row 2"),
        ("year,entropy\n2020,5,1", "row 2: 3 cells under 2"),
        ('year,perplexity\n2020,"1,234"', "decimal or thousands"),
        ("date,entropy\n01/02/2020,5\n01/03/2020,5", "day or the month first"),
        ("generation,entropy\n1.5,5", "whole number"),
        ("year,entropy\n2020.5,5\n2021.5,4", "month or a part of a year"),
        ("year,benchmark,benchmark_se\n2020,80%,0.3", "share or percentage points"),
        ("generation,entropy\n2020,5", "limit of 1,000 generations"),
        ("generation,entropy,Entropy\n0,5,6", "both"),
        ("generation,entropy,tail_rank\n0,5,10\n1,5,20", "row 3, column 'tail_rank'"),
        ("generation,entropy,base\n0,5,gone.base.csv", "gone.base.csv, which is missing"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_size_of_a_baseline_is_a_whole_number(read):
    size = read('year,entropy,base_tokens\n2020,5,"12,000"').declared["base_tokens"]
    assert (type(size), size) == (int, 12_000)


def test_a_noisy_estimate_may_stray_past_zero(read):
    assert read("year,machine_share,machine_share_se\n2020,-0.002,0.003").measures


def test_own_headers_and_unused_columns(read):
    text = "Step,Rare share,Rare share SE,entropi,perplexity\n0,0.1,0.01,5,-1"
    table = read(
        text, columns={"tail_mass": "rare share", "generation": "Step", "perplexity": "none"}
    )
    assert table.rows.loc[0, ["tail_mass", "tail_mass_se"]].tolist() == [0.1, 0.01]
    assert table.unused == ("entropi", "perplexity")
    assert "Did you mean entropy" in table.notes[0]


def test_where_picks_values_and_ranges(read):
    assert read(CLEAN, where={"year": "2021.."}).rows["generation"].tolist() == [0, 2]
    assert len(read_table(read(CLEAN), where={"period": [2020, 2023]}).rows) == 2
    with pytest.raises(InputError, match="no row has year=1999"):
        read(CLEAN, where={"year": 1999})


def test_written_tables_are_safe_and_read_back_exactly(tmp_path):
    labels = ["=1+1", "-x", "'=quoted", "@a", "NA", 'two, "parts"']
    values = np.random.default_rng(0).random(len(labels))
    frame = pd.DataFrame({"condition": labels, "generation": 0, "coverage": values})
    write_csv(frame, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert not any(line.startswith(("=", "-", "@")) for line in lines)
    rows = read_table(tmp_path / "t.csv").rows
    assert rows["condition"].tolist() == labels
    assert rows["coverage"].tolist() == values.tolist()


def test_the_shipped_lineages():
    table = read_table(EXAMPLES / "opt125m.csv", where={"condition": ["fresh0.3", "replace"]})
    assert table.declared == {"types": 61_822, "training_tokens": 256_000, "tail_rank": 1_000}
    assert table.rows.groupby("condition", sort=False)["synthetic_share"].max().tolist() == [1, 0.7]
    assert not table.unused


@pytest.mark.parametrize(
    ("text", "value", "error"),
    [
        ("generation,Benchmark (%)\n0,12%", 0.12, np.nan),
        ("generation,Benchmark (%),Benchmark SE\n0,80,0.3", 0.8, 0.003),
        ("generation,Entropy (bits),Entropy SE\n0,10,0.1", 6.931472, 0.06931472),
        ("generation,Entropy (bits),Entropy SE (nats)\n0,10,0.1", 6.931472, 0.1),
    ],
)
def test_units_count_once_and_reach_the_error(read, text, value, error):
    np.testing.assert_allclose(read(text).rows.iloc[0, 4:6].to_list(), [value, error], rtol=1e-6)


def test_letter_case_does_not_split_a_condition(read):
    text = "condition,generation,entropy\nreplace,1,5\nReplace,2,4\n"
    assert read(text).rows["condition"].tolist() == ["replace"] * 2
    assert read(text + "Replace,1,3").rows["condition"].nunique() == 2


@pytest.mark.parametrize("form", ["%Y/%m/%d", "%d/%m/%Y", "%Y%m%d", "%b %Y", "%Y-%m"])
@pytest.mark.parametrize(
    ("wanted", "kept"),
    [("2021-04..2022-01", [1, 2, 3, 4]), ("..2021", [0, 1, 2, 3]), ("2021Q4..2022Q1", [3, 4])],
)
def test_ranges_compare_dates(form, wanted, kept):
    dates = pd.date_range("2021-01-31", periods=6, freq="3ME").strftime(form)
    table = read_table(pd.DataFrame({"date": dates, "quality": range(6)}), where={"date": wanted})
    assert table.rows["quality"].tolist() == kept


def test_a_range_hides_no_row_without_a_time(read):
    with pytest.raises(InputError, match="row 3, column 'generation'"):
        read("generation,entropy\n0,5\n,4\n2,3", where={"generation": "0..5"})


def test_the_row_limit_counts_the_rows_kept(read, monkeypatch):
    monkeypatch.setattr("interlock.tables.layouts.sources.MAX_ROWS", 2)
    assert len(read(CLEAN, where={"year": "2021.."}).rows) == 2
    with pytest.raises(InputError, match="over 2 rows"):
        read(CLEAN)
