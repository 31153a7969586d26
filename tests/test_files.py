"""The one way from a file to rows."""

import json
import re
import zipfile
from compression import zstd

import pandas as pd
import pytest
from interlock import InputError
from interlock.tables.files.periods import as_labels, read_date
from interlock.tables.files.records import read_whole
from openpyxl import Workbook


@pytest.fixture
def read(tmp_path):
    def read(name, content=None, encoding="utf-8"):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_whole(tmp_path / name, {"year", "text"}, encoding)

    return read


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", 'year\ttext\n1\ta\n2\t"b\n3\tc\n', "row 3 has a quote"),
        ("a.csv", 'year,text\n1,"a\n2,b\n3,"c" d\n4,e', "row 2 has a quote"),
        ("a.csv", "text,year\na,1\n#1 on the list, he said,2\n", "row 3: 3 cells"),
        ("a.csv", "year,text\n1,a broken\nline\n", "row 3: too few"),
        ("a.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', r"lists \(train, test"),
        ("a.jsonl", '{"text": "a"}\n{"text": "a", "text": "b"}', "line 2.*'text' twice"),
        ("a.json", "[" * 100_000 + "]" * 100_000, "nested too deeply"),
        ("a.txt", "some words".encode("utf-16-le"), "--encoding"),
        ("a.csv", b"year,text\n" + 50_000 * b"1,a\n" + b"2,caf\xe9\n", "--encoding"),
        ("a.xlsx", "year,text", "cannot be read"),
    ],
    ids=range(10),
)
def test_refusals(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_quotes_that_take_in_no_row_are_read(read):
    rows = read("a.tsv", '# made by hand\nyear\ttext\n1\t"Yes," I said\n# gap\n2\t"two\nlines"\n')
    assert rows["text"].to_dict() == {3: "Yes, I said", 5: "two\nlines"}


@pytest.mark.parametrize("size", range(30, 40))
def test_rows_are_whole_wherever_a_batch_ends(read, monkeypatch, size):
    monkeypatch.setattr("interlock.tables.files.grids.BATCH_BYTES", size)
    texts = 100 * ["é"] + 4 * ['a "b"\nc,\n', '"', "d", 'e""\n"f']
    content = pd.DataFrame({"year": 1, "text": texts}).to_csv(index=False)
    assert read("a.csv", content)["text"].to_dict() == dict(enumerate(texts, 2))
    with pytest.raises(InputError, match="row 118 has a quote"):
        read("a.csv", content + '1,"a""b\n2,c\n')


def test_nested_objects_have_dotted_names(read, tmp_path):
    record = {"doc": {"question": "Why?", "choices": ["a", "b"], "meta": {"id": 1}}}
    pd.DataFrame([record]).to_parquet(tmp_path / "a.parquet")
    for rows in (read("a.jsonl", json.dumps(record)), read("a.parquet")):
        assert list(rows) == ["doc.question", "doc.choices", "doc.meta.id"]
        assert list(rows.loc[1, "doc.choices"]) == ["a", "b"]


def test_records_beside_a_list_of_keywords(read):
    rows = read("a.json", '{"keywords": ["a", "b"], "examples": [{"text": "c"}]}')
    assert rows["text"].tolist() == ["c"]


def test_half_an_emoji_is_dropped(read):
    rows = read("a.jsonl", r'{"text": "a\ud83d \ud83d\ude00", "choices": ["b\ud83d"]}')
    assert rows.loc[1].tolist() == ["a 😀", ["b"]]


def test_compressed_parquet_with_periods(read):
    frame = pd.DataFrame({"year": pd.period_range("2020", periods=2, freq="Y")})
    rows = read("a.parquet.zst", zstd.compress(frame.to_parquet()))
    assert as_labels(rows["year"]).tolist() == ["2020", "2021"]


def test_a_date_run_together_with_its_time():
    assert {str(read_date(each)) for each in ("202402011200", "20240201120000")} == {"2024-02-01"}


def test_workbooks_as_programs_write_them(read, tmp_path):
    def saved(last, edit=lambda xml: xml):
        book = Workbook()
        for row in (["year", "share"], [2020, 0.12], [2021, last]):
            book.active.append(row)
        book.active["B2"].number_format = "0.0%"
        book.save(tmp_path / "b.xlsx")
        with (
            zipfile.ZipFile(tmp_path / "b.xlsx") as old,
            zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new,
        ):
            for name in old.namelist():
                new.writestr(name, edit(old.read(name)) if "sheet1" in name else old.read(name))
        return read("a.xlsx")

    stale = saved(0.1, lambda xml: re.sub(rb"A1:B3", b"A1:B2", xml))
    assert stale["share"].tolist() == ["12%", "0.1"]
    with pytest.raises(InputError, match="cell B3: a formula with no value"):
        saved("=B2/2")
    with pytest.raises(InputError, match="cannot be read"):
        saved(0.1, lambda xml: xml[:-150])
