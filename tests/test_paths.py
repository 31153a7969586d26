from itertools import product

import pytest
from interlock.model.errors import InputError
from interlock.tables.files.paths import Place, read_paths

ARMS = ["replace", "fresh30", "alpha_0.5", "temp=0.9", "gpt2", "story-gen-2b", "lark-2048"]


def places(paths, **options):
    return [tuple(vars(place).values()) for place in read_paths(paths, **options).places.values()]


@pytest.mark.parametrize("documents", [True, False])
@pytest.mark.parametrize(
    "layout",
    [
        "{arm}/seed{seed}/gen{time}.jsonl",
        "outputs/{arm}/run_{seed}/iter_{time}/texts.csv.gz",
        "{arm}_seed{seed}_gen{time}.txt",
        "seed-{seed}/round-{time}-{arm}.txt",
        "{arm}/{seed}/Generation {time:03}.txt",
        "{arm}/seed={seed}/{time}/scores.json",
        "{arm}/{seed}/{time}/scores.json",
        "{arm}/run{seed}/model_{time}/samples.txt",
        "{arm}/seed{seed}_g{time}.txt",
        "{arm}/{seed}_gen{time}.txt",
        "{arm}/gen{time}_{seed}.txt",
        "gen{time}/{arm}/rep{seed}.txt",
        "gen{time}/{arm}-seed{seed}.txt",
        "2024-05-17/{arm}/seed{seed}/gen{time}/{arm}_gen{time}.txt",
    ],
)
def test_arms_seeds_and_generations_are_kept_apart(layout, documents):
    cells = list(product(ARMS, [7, 42], [0, 1, 2]))
    paths = [layout.format(arm=arm, seed=seed, time=time) for arm, seed, time in cells]
    found = read_paths(paths, documents=documents).places.values()
    for place, (arm, seed, time) in zip(found, cells, strict=True):
        assert (place.series, place.generation) == (str(seed), time)
        assert place.condition == arm


@pytest.mark.parametrize(
    "layout",
    ["gen{0}/doc{1}.txt", "gen{0}_doc{1}.txt", "gen{0}_{1}.txt", "{0}/{1}.txt", "{0}/essay{1}.md"],
)
def test_numbered_documents_are_pooled_and_that_is_said(layout):
    cells = list(product([0, 1], [1, 2, 3]))
    read = read_paths([layout.format(*cell) for cell in cells], documents=True)
    assert list(read.places.values()) == [Place(generation=time) for time, _ in cells]
    assert "pooled" in read.notes[-1]


@pytest.mark.parametrize(
    "dates",
    [
        {"2021/a.txt": "2021", "2021/b.txt": "2021", "2022/a.txt": "2022", "2022/b.txt": "2022"},
        {"2021-03-04.txt": "2021-03-04", "20210305T1200.txt": "2021-03-05", "2022.txt": "2022"},
        {"2021/03/04/a.txt": "2021-03-04", "2021/4/a.txt": "2021-04", "2021Q3.txt": "2021-Q3"},
        {"2021/2021-03-04.txt": "2021-03-04", "2022/2022-01-01.txt": "2022-01-01"},
        {"2021/0001.txt": "2021", "2021/1987.txt": "2021", "2022/doc1999.txt": "2022"},
        {"2020-Jan.txt": "2020-01", "2020/june/a.txt": "2020-06", "may_2021.txt": "2021-05"},
        {"2020_a.txt": "2020", "2020_b.txt": "2020", "2021_a.txt": "2021", "2021_b.txt": "2021"},
        {"1790-Washington.txt": "1790", "1791-Washington.txt": "1791", "1797-Adams.txt": "1797"},
        {"2024-05-17/09-30-12/2019.txt": "2019", "2024-05-17/09-30-12/2020.txt": "2020"},
    ],
)
def test_dates(dates):
    assert places(list(dates), documents=True) == [(None, None, None, d) for d in dates.values()]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("42/gen0.txt 42/gen1.txt", [(None, None, 0, None), (None, None, 1, None)]),
        ("seed2023/gen0.txt seed2024/gen0.txt", [(None, "2023", 0, None), (None, "2024", 0, None)]),
        (
            "lark-2048/2021.txt lark-2048/2022.txt",
            [("lark-2048", None, None, "2021"), ("lark-2048", None, None, "2022")],
        ),
        ("gen0.txt a/seed1/gen1.txt", [("(top folder)", "(none)", 0, None), ("a", "1", 1, None)]),
        ("0.1/gen0.txt 0.5/gen0.txt", [("0.1", None, 0, None), ("0.5", None, 0, None)]),
        ("2024-05-17/gen0.txt 2024-05-18/gen1.txt", [(None, None, 0, None), (None, None, 1, None)]),
        ("gen0_t=0.txt gen0_t=1.txt", [("t=0", None, 0, None), ("t=1", None, 0, None)]),
        ("gen0_arm1.txt gen0_arm2.txt", [("arm1", None, 0, None), ("arm2", None, 0, None)]),
        ("n1600/1/a.txt n2000/2/a.txt", [("n1600", None, 1, None), ("n2000", None, 2, None)]),
        (
            "a/0.txt a/1.txt b/1.txt",
            [("a", None, 0, None), ("a", None, 1, None), ("b", None, 1, None)],
        ),
        (
            "gen0/model1.txt gen0/model2.txt gen1/model1.txt gen1/model2.txt",
            [(f"model{n}", None, time, None) for time in (0, 1) for n in (1, 2)],
        ),
        ("50/gen0.txt 100/gen0.txt", [("50", None, 0, None), ("100", None, 0, None)]),
        ("1.txt 2.txt", 2 * [(None, None, None, None)]),
    ],
)
def test_odd_trees(paths, expected):
    assert places(paths.split(), documents=True) == expected


def test_time_in_a_column():
    for layout in ("{}_seed{}.csv", "{}/seed{}/results.json", "{}/{}/results.json", "{}/{}"):
        cells = list(product(["closed", "mixed"], "01"))
        paths = [layout.format(*cell) for cell in cells]
        assert places(paths, column="generation") == [(*cell, None, None) for cell in cells]
    for kind, paths in (("generation", ["gen0.csv", "gen1.csv"]), ("date", ["2020", "2021"])):
        assert places(paths, column=kind) == 2 * [(None, None, None, None)]
    arms = read_paths(["replace.csv", "accumulate.csv"], column="generation", documents=True)
    assert [place.condition for place in arms.places.values()] == ["replace", "accumulate"]


@pytest.mark.parametrize("layout", ["{}/{}/a.txt", "iter{}/generation{}.txt", "202{}/201{}.txt"])
def test_two_times_are_refused(layout):
    with pytest.raises(InputError, match=r"could be the .* Rename"):
        read_paths([layout.format(*cell) for cell in product("012", "012")], documents=True)


def test_the_reading_is_stated():
    paths = [f"{arm}/seed{seed}/gen0.txt" for arm in "ab" for seed in "12"]
    assert read_paths(paths).notes == [
        "b/seed2/gen0.txt is read as condition b, series 2, generation 0.",
        "The paths give 2 conditions: a, b.",
        "The paths give 2 series: 1, 2.",
    ]
