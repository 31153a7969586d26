"""One agent of each kind is the paper's toy, and a run can be trusted, saved and extended."""

import gc
import subprocess
import sys
import weakref

import mesa
import numpy as np
import oracle
import pandas as pd
import pytest
import xarray as xr
from interlock import (
    Curator,
    Ecology,
    InputError,
    Trainer,
    Writer,
    load_scenario,
    observe,
    read_table,
    simulate,
)
from interlock.agents.results import write_netcdf
from interlock.agents.simulate import resume
from interlock.cli.app import app
from interlock.model import rules
from interlock.model.compiled.caching import cached_jit
from interlock.model.measures import ALL_TRACK_B, MEASURES
from interlock.tables.writing.storage import read_record
from scipy import stats
from typer.testing import CliRunner

SMALL = {"types": 2000, "training_tokens": 40_000, "generations": 12}
EVERYTHING = SMALL | {
    "extends": "full-loop",
    "drift": 0.01,
    "writers": {
        "count": 40,
        "record": True,
        "alpha": {"distribution": "lognormal", "sigma": 0.3},
        "niche": {"east": 3, "west": 1},
        "influence": 0.3,
        "network": {"degree": 4},
        "declaration": 0.8,
        "learning": 1,
        "curatorial_exit": 0.05,
        "infrastructural_exit": 0.05,
        "groups": {"holdouts": {"share": 0.25, "mediation": 0, "model": "lab"}},
    },
    "curator": {"granularity": "fine", "miss_rate": 0.5, "discount": 0.5, "synthetic_cap": 0.3},
    "trainers": {
        "lab": {"data": "accumulate", "carry_over": 0.2, "human_text": "reuse"},
        "commons": {"top_p": 0.99, "leak": 0.01, "teacher": "lab", "distillation": 0.1},
    },
    "keyholder": {"trainers": ["lab"], "sweep": 0.9, "key": "rotating", "contexts": 2},
}


class Tiring(Writer):
    """Has state of its own, and uses each kind of random number."""

    def choose_mediation(self, diversity):
        self.fatigue = getattr(self, "fatigue", 0) + 0.01 * self.chance("tiring")
        wobble = 0.01 * (self.model.rng.random() + self.random.random())
        return np.minimum(super().choose_mediation(diversity) + self.fatigue + wobble, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("recursion", {}),
        ("full-loop", {}),
        ("retention", {}),
        ("ratchet", {"singleton_weight": 0.6, "novelty": 0.7, "drift": 0.03, "leak": 0.02}),
        ("ratchet", {"start": "collapsed", "singleton_weight": 1.0}),
    ],
)
def test_agents_match_the_plain_transcription_in_distribution(preset, settings):
    """Two-sample KS tests of every measure at four generations, Bonferroni-corrected at 1%."""
    settings, seeds = SMALL | settings | {"generations": 18}, 100
    ours = simulate(preset, seed=1, replicates=seeds, settings=settings)
    plain = [oracle.run(seed, **oracle.PAPER[preset], **settings) for seed in range(seeds)]
    assert set(plain[0]) >= set(MEASURES) - {"machine_share", "novelty"}
    times = [0, 1, 7, 18]
    for name in plain[0]:
        theirs = np.array([run[name][times] for run in plain])
        test = stats.ks_2samp(ours[name].values[:, times].round(8), theirs.round(8), method="asymp")
        assert test.pvalue.min() > 0.01 / (len(plain[0]) * len(times)), name


@pytest.mark.parametrize("weighting", ["base", "uniform", "model"])
def test_measures_equal_the_rules_that_the_likelihood_calls(weighting):
    probes = {"quality_weighting": weighting, "recall_share": 0.5, "head": [3, 700]}
    ecology = Ecology(seed=1, settings=SMALL | {"probes": probes}).run()
    model, base, head = ecology.trainers[0].distribution, ecology.base, slice(2, 700)
    weights = {"base": base, "uniform": np.ones_like(base), "model": model}[weighting]
    expected = oracle.track_b("model_", model, 800) | {
        "quality": rules.quality(model[head], weights[head]),
        "perplexity": np.exp(-rules.quality(model, base)),
        "recall_head": (model >= 0.5 * base)[head].mean(),
    }
    assert {name: ecology.row[name] for name in expected} == pytest.approx(expected, rel=1e-8)


def test_the_papers_half_lives_and_retention():
    for preset, published in {"recursion": 15, "ratchet": 11, "remapping": 9}.items():
        tails = simulate(preset, seed=1, replicates=5).model_tail_mass.values
        assert np.median((tails < tails[:, :1] / 2).argmax(axis=1)) == pytest.approx(
            published, abs=1
        )
    tail = simulate("retention", seed=1).model_tail_mass.values[0]
    assert tail[-1] / tail[0] == pytest.approx(0.34, abs=0.03)


def test_a_row_holds_the_settings_that_mix_the_next_corpus():
    run = simulate("full-loop", seed=1, settings=SMALL | {"novelty": 0.5}).isel(replicate=0)
    s, m, w = run.synthetic_share.values, run.mediation.values, run.admission.values
    assert run.generation.values.tolist() == list(range(13))
    np.testing.assert_allclose(run.fresh_share, (1 - s) * (1 - m) * w * 0.5)
    np.testing.assert_allclose(run.machine_share, np.r_[0, (s + (1 - s) * m)[:-1]])
    np.testing.assert_allclose(run.alpha_star, 1 / (w * 0.5))
    np.testing.assert_allclose(run.margin, (1 - s) * w * 0.5)
    np.testing.assert_allclose(run.pruning, 1 - run.model_tail_mass / run.tail_mass)
    assert simulate("recursion", seed=1, settings=SMALL).margin.isnull().all()


@pytest.mark.parametrize(("margin", "recovers"), [(0.7, False), (1.5, True)])
def test_a_collapsed_ecology_recovers_only_above_the_threshold(margin, recovers):
    frozen = load_scenario("unmarked-loop").frozen(3)
    reach = float(simulate(frozen, seed=1, settings={"generations": 0}).margin[0, 0])
    settings = {"start": "collapsed", "mediation_max": 1, "alpha": margin / reach}
    run = simulate(frozen, seed=1, settings=settings)
    np.testing.assert_allclose(run.margin, margin)
    assert bool(run.diversity[0, -1] > 0.1) is recovers


def test_total_collapse_and_a_corpus_with_no_surviving_type():
    run = simulate({"training_tokens": 3, "zipf_exponent": 0, "synthetic_share": 1}, seed=1)
    assert (run.model_simpson == 1).all()
    assert (run.entropy[0, 1:] == 0).all()
    assert np.isfinite(run.perplexity).all()


def test_a_result_is_rebuilt_from_its_record_alone(tmp_path):
    write_netcdf(simulate(EVERYTHING, replicates=2), tmp_path / "run.nc")
    run = xr.load_dataset(tmp_path / "run.nc")
    made = read_record(run.attrs, "simulation")
    xr.testing.assert_identical(run, simulate(made["scenario"], seed=made["seed"], replicates=2))
    alone = simulate(EVERYTHING, seed=made["seed"], replicates=[1])
    xr.testing.assert_equal(run.sel(replicate=[1]), alone)
    assert (run.entropy[0] != run.entropy[1]).all()


def test_scenarios_under_one_seed_share_their_noise():
    def tails(**settings):
        return simulate("ratchet", seed=1, replicates=30, settings=SMALL | settings).tail_mass[:, 4]

    assert np.corrcoef(tails(), tails(alpha=0.99))[0, 1] > 0.9


def test_a_mesa_user_steps_it_and_reads_its_data():
    ecology = Ecology("ratchet", seed=3, settings=SMALL)
    counts = ecology.trainers[0].counts
    before = counts.copy()
    while ecology.running:
        ecology.step()
    frame = ecology.datacollector.get_model_vars_dataframe()
    assert np.array_equal(frame.tail_mass, simulate("ratchet", seed=3, settings=SMALL).tail_mass[0])
    assert np.array_equal(counts, before)
    assert len(ecology.agents) == 4


def test_a_finished_world_is_freed_without_the_garbage_collector():
    corpora = []

    class Watched(Trainer):
        def train(self, counts):
            corpora.append(weakref.ref(counts))
            return super().train(counts)

    gc.disable()
    try:
        simulate("ratchet", seed=1, replicates=3, settings=SMALL, agents=Watched)
        assert not any(corpus() is not None for corpus in corpora)
    finally:
        gc.enable()


@pytest.mark.parametrize("individuals", [False, True])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, individuals):
    scenario = load_scenario(EVERYTHING, {"writers.individuals": individuals})
    common, path = {"seed": 2, "replicates": 2, "agents": Tiring}, tmp_path / "state.zip"
    simulate(scenario, settings={"generations": 5}, save=path, **common)
    resumed = resume(path, settings={"generations": 12}, agents=Tiring, save=path)
    xr.testing.assert_equal(resumed, simulate(scenario, **common))
    with pytest.raises(InputError, match="made with Tiring"):
        Ecology.load(path)
    with pytest.raises(InputError, match="set generations above"):
        resume(path, agents=Tiring)


def test_a_branch_shares_the_past_and_leaves_its_parent_alone():
    parent = Ecology(seed=1, settings=SMALL | {"generations": 5}).run()
    branch = parent.branch({"generations": 12, "synthetic_share": 0, "admission_decay": 0}).run()
    run, unbroken = branch.to_dataset(), simulate("full-loop", seed=1, settings=SMALL)
    xr.testing.assert_equal(run.isel(generation=slice(6)), parent.to_dataset())
    assert (run.synthetic_share[0, 6:] == 0).all()
    assert run.diversity[0, -1] > 1.5 * unbroken.diversity[0, -1]
    whole = observe(run, columns=["entropy"], noise=0, sample_tokens=40_000)
    np.testing.assert_allclose(whole.entropy, run.entropy[0])
    with pytest.raises(InputError, match="cannot change types"):
        parent.branch({"types": 3000})


def test_a_removed_writer_writes_no_more():
    settings = SMALL | {"writers": {"count": 4, "individuals": True}}
    ecology = Ecology(seed=1, settings=settings)
    ecology.writers[0].remove()
    for world in (ecology.branch(), ecology):
        assert world.run().row["participation"] == 0.75


def test_faulty_subclasses_are_named():
    class Eager(Writer):
        def choose_mediation(self, diversity):
            return 1.5

    class Short(Trainer):
        def train(self, counts):
            return counts[:10]

    class Generous(Curator):
        def admit(self):
            return 2

    for agent, message in {
        Eager: "writer 0",
        Short: "Short.train",
        Generous: "admit",
        int: "not a sub",
    }.items():
        with pytest.raises(InputError, match=message):
            simulate("ratchet", settings=SMALL, agents=agent)


def test_observed_noise_has_the_stated_size_and_no_bias():
    run = simulate("ratchet", seed=1, replicates=100, settings=SMALL)
    table = observe(run)
    ratio = table.tail_mass / run.tail_mass.values.ravel()
    assert ratio.mean() == pytest.approx(1, abs=0.003)
    assert ratio.std() == pytest.approx(0.03, rel=0.08)
    assert (table.mediation - run.mediation.values.ravel()).std() == pytest.approx(0.01, rel=0.08)
    assert np.array_equal(table.synthetic_share, run.synthetic_share.values.ravel())
    assert (table.synthetic_share_se == 0).all()
    sparse = observe(run.sel(replicate=7), every=5)
    expected = table[(table.series == 7) & (table.generation % 5 == 0)].drop(columns="series")
    pd.testing.assert_frame_equal(sparse, expected.reset_index(drop=True))


@pytest.mark.slow
def test_a_samples_standard_errors_match_its_scatter():
    run = simulate("ratchet", seed=1, settings=SMALL | {"generations": 1})
    options = {"columns": ALL_TRACK_B, "noise": 0, "sample_tokens": 10_000}
    tables = pd.concat([observe(run, seed=seed, **options).tail(1) for seed in range(120)])
    for name in ALL_TRACK_B:
        assert tables[name].std() == pytest.approx(tables[f"{name}_se"].mean(), rel=0.25), name
    for name in ("tail_mass", "model_tail_mass", "human_tail_mass"):
        assert tables[name].mean() == pytest.approx(float(run[name][0, 1]), rel=0.02)
    with pytest.raises(InputError, match="corpus has only 40,000"):
        observe(run, sample_tokens=50_000)


def test_a_run_that_cannot_be_rebuilt_is_not_sampled():
    run = simulate("ratchet", seed=1, settings=SMALL, agents=Tiring)
    assert len(observe(run, sample_tokens=100)) == 13
    with pytest.raises(InputError, match="Tiring"):
        observe(run.drop_encoding(), sample_tokens=100)


def test_the_command_writes_tables_and_branches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.toml").write_text(load_scenario("ratchet", SMALL).to_toml())
    (tmp_path / "mine.py").write_text(
        "import interlock\nclass Strict(interlock.Curator):\n    def admit(self): return 0.25\n"
    )

    def command(line):
        CliRunner().invoke(app, ["simulate", *line.split()], catch_exceptions=False)

    command("small.toml --seed 1 --out exact.csv")
    rows = read_table("exact.csv").rows
    np.testing.assert_allclose(rows.tail_mass, simulate("small.toml", seed=1).tail_mass[0])
    assert (rows[[f"{name}_se" for name in MEASURES]] == 0).all(axis=None)
    command("small.toml --columns entropy,admission --noise entropy=0.1 --every 6 --out noisy.csv")
    rows = pd.read_csv("noisy.csv")
    assert (rows.entropy_se / rows.entropy).tolist() == pytest.approx([0.1] * 3)
    command("small.toml --agent mine.py:Strict --save state.zip --out first.nc")
    command(
        "--resume state.zip --agent mine.py:Strict --set generations=14 --set alpha=2 --out b.nc"
    )
    branch = xr.load_dataset("b.nc")
    assert branch.alpha.values[0].tolist() == [1] * 13 + [2] * 2
    assert (branch.admission == 0.25).all()


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")
def test_results_are_the_same_at_any_worker_count(tmp_path):
    options = (
        "simulate heterogeneous --set types=500 --replicates 5 --seed 1 --workers 2 --out a.nc"
    )
    main = "from interlock.cli.app import main; main()"
    subprocess.run([sys.executable, "-c", main, *options.split()], cwd=tmp_path, check=True)
    alone = simulate("heterogeneous", seed=1, replicates=5, settings={"types": 500})
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "a.nc"), alone)


def test_mesa_batch_run_gives_the_rows_that_simulate_gives():
    parameters = {"scenario": "ratchet", "generations": 5, "admission": [0.5, 1.0]}
    options = {"rng": [1], "data_collection_period": 1, "display_progress": False}
    rows = mesa.batch_run(Ecology, parameters, **options)
    assert [row["Step"] for row in rows] == [*range(6)] * 2
    run = simulate("ratchet", settings={"generations": 5, "admission": 0.5}, seed=1)
    assert [row["tail_mass"] for row in rows[:6]] == run["tail_mass"][0].to_numpy().tolist()


def test_a_branch_keeps_mesas_time():
    ecology = Ecology("ratchet", seed=1)
    ecology.run_for(4)
    branch = ecology.branch()
    assert (branch.time, branch.steps) == (4, 4)
    branch.run_until(7)
    assert (branch.time, branch.steps, branch.generation) == (7, 7, 7)
    assert branch.datacollector._collection_steps == [*range(8)]


def test_compiled_code_runs_where_it_cannot_be_cached():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # Numba finds no place for code with no file
    assert cached_jit()(namespace["double"])(3) == 6
