import json
import os
import socket
import subprocess
import sys
import time
import tracemalloc
from contextlib import contextmanager

import interlock
import numpy as np
import pytest
import tomli_w
import xarray as xr
import zarr
from interlock import InputError, sensitivity, sweep
from interlock.agents.loading import load_agent
from interlock.experiments import runner
from interlock.experiments.sweep.sensitivity import _indices, unit_samples
from interlock.experiments.sweep.store import open_sweep
from interlock.model.turning import half_life
from interlock.report import style
from interlock.report import sweep as sweeps

TINY = {"types": 500, "training_tokens": 10_000, "generations": 12}
SPEC = {
    "scenario": "full-loop",
    "set": TINY,
    "seed": 3,
    "replicates": 4,
    "grid": {"alpha": [0.5, 1.0, 1.5, 2.0]},
    "trajectories": ["tail_mass"],
}

# On a worker, it waits while the file "hold" exists, and dies once if the file "die" does.
FRAIL = """
import os, pathlib, time
import interlock

class Frail(interlock.Writer):
    def step(self):
        if (folder := os.environ.get("SIGNALS")) and self.alpha > 1:
            while pathlib.Path(folder, "hold").exists():
                time.sleep(0.02)
            try:
                pathlib.Path(folder, "die").unlink()
                os._exit(1)
            except FileNotFoundError:
                pass
        super().step()
"""

NOTEBOOK = """
import interlock, json, sys

class Holdout(interlock.Writer):
    def choose_mediation(self, diversity):
        return 0.25

result = interlock.sweep(json.loads(sys.argv[1]), agents=[Holdout], workers=2)
print(json.dumps(result.tail_mass.values.tolist()))
"""


@pytest.fixture(scope="module")
def reference():
    return sweep(SPEC, workers=1)


def test_each_point_is_the_simulation_of_its_settings(reference):
    run = interlock.simulate("full-loop", settings=TINY | {"alpha": 1.5}, seed=3, replicates=4)
    point = reference.sel(alpha=1.5)
    np.testing.assert_array_equal(point.tail_mass, run.tail_mass)
    np.testing.assert_array_equal(point.half_life, half_life(run.model_tail_mass.T))
    assert np.unique(point.tail_mass.sum("generation")).size == 4


def test_samples_fill_their_ranges_and_members_can_be_kept():
    spec = {
        "scenario": "full-loop",
        "set": TINY | {"writers.groups.poets": {"share": 0.5, "mediation": 0.3}},
        "ranges": {"novelty": [0, 1], "trainer": {"truncation": [1, 4]}},
        "samples": 8,
        "outcomes": ["final_novelty", "final_group_mediation.poets"],
    }
    result = sweep(spec, workers=1, seed=1).squeeze()
    assert sorted((result.novelty * 8).astype(int).values) == list(range(8))
    assert sorted(result["trainer.truncation"].values) == [1, 1, 2, 2, 3, 3, 4, 4]
    np.testing.assert_allclose(result.final_novelty, result.novelty)
    np.testing.assert_allclose(result["final_group_mediation.poets"], 0.3)


def test_indices_match_ishigamis_closed_form():
    x, y, z = (2 * np.pi * unit_samples(4096, 3, crossed=True, seed=1) - np.pi).T
    found = _indices(np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2, 3, seed=1)
    truth = np.array([[0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]])
    np.testing.assert_allclose(found[:, 1], truth, atol=0.02)
    assert ((found[:, 0] < truth) & (truth < found[:, 2])).all()


def test_indices_credit_only_the_setting_that_acts():
    spec = {
        "scenario": "full-loop",
        "set": TINY | {"generations": 1},
        "ranges": {"novelty": [0.1, 1], "admission": [0.1, 1]},
        "samples": 32,
        "sensitivity": True,
        "outcomes": ["final_novelty", "final_p", "detection_lag"],
    }
    result = sweep(spec, workers=1, seed=1)
    indices = sensitivity(result)
    total = indices.total_order.sel(statistic="estimate")
    np.testing.assert_allclose(total.sel(outcome="final_novelty"), [1, 0], atol=0.15)
    assert total.sel(outcome=["final_p", "detection_lag"]).isnull().all()
    assert indices.undefined.sel(outcome="detection_lag") > 0
    assert sweeps.sweep_page(result, indices).html().count("<img") == 3


def test_a_figure_shows_the_medians(reference):
    ax = sweeps.plot_sweep(reference, "final_diversity", "alpha", style.canvas()[1][0])
    lower_median = np.sort(reference.final_diversity, axis=1)[:, 1]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), lower_median)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicate": 2}, "Did you mean 'replicates'"),
        ({"grid": {"alpah": [1]}}, "Did you mean 'alpha'"),
        ({"grid": {"novelty": [0.5, 1.5]}}, "novelty cannot be 1.5"),
        ({"grid": {"novelty": 0.5}}, "grid.novelty cannot be 0.5"),
        ({"grid": {"novelty": [1, 1.0]}}, "twice"),
        ({"grid": {"types": [100]}}, "types is set, swept or kept more than once"),
        ({"ranges": {"novelty": [1, 0]}}, "lowest, highest"),
        ({"ranges": {"novelty": [0, 1]}, "samples": 50}, "power of 2"),
        ({"sensitivity": True}, r"need \[ranges\]"),
        ({"outcomes": ["halflife"]}, "Did you mean 'half_life'"),
        ({"replicates": 10**9}, "the limit is 10,000,000"),
    ],
)
def test_a_bad_spec_is_refused_before_anything_is_written(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        sweep(SPEC | change, out=tmp_path / "out", workers=1)
    assert not list(tmp_path.iterdir())


def test_a_store_is_never_mixed_or_overwritten(tmp_path):
    def writer(level):
        class Mine(interlock.Writer):
            def choose_mediation(self, diversity):
                return level

        return Mine

    class Mine(interlock.Writer):
        def choose_mediation(self, diversity):
            return 0.1 if self.alpha < 2 else 0.9

    spec = {key: x for key, x in SPEC.items() if key != "seed"} | {"replicates": 1}
    options = {"out": tmp_path / "out", "workers": 1, "agents": writer(0.1)}
    first = sweep(spec, **options).load()
    for change, message in [
        ({"seed": 1}, "different seed"),
        ({"settings": {"novelty": 0.5}}, "different spec"),
        ({"agents": Mine}, "different agent"),
        ({"agents": writer(0.9)}, "made by code that gave another"),
        ({"out": tmp_path}, "not a sweep"),
    ]:
        with pytest.raises(InputError, match=message):
            sweep(spec, **options | change)
    xr.testing.assert_identical(sweep(spec, **options), first)


def test_streaming_holds_only_a_few_results():
    tracemalloc.start()
    with runner.Runner(workers=1) as alone:
        total = sum(x.size for _, x in alone.stream(np.ones, (10**5 for _ in range(100))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 10**7 and peak < 4 * 8e5


@pytest.mark.slow
def test_a_class_from_an_unguarded_script_runs_on_local_workers(tmp_path):
    (tmp_path / "script.py").write_text(NOTEBOOK)
    command = [sys.executable, "script.py", json.dumps(SPEC)]
    printed = subprocess.check_output(command, cwd=tmp_path, timeout=200)
    same = sweep(SPEC | {"grid": {}}, settings={"mediation": 0.25}, workers=1).tail_mass.values
    np.testing.assert_array_equal(json.loads(printed), [same] * 4)


def test_a_silent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(runner, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            sweep(SPEC, scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")


@pytest.mark.slow
def test_a_killed_sweep_resumes_and_a_lost_worker_loses_nothing(reference, tmp_path):
    (tmp_path / "frail.py").write_text(FRAIL)
    (tmp_path / "spec.toml").write_text(tomli_w.dumps(SPEC))
    (tmp_path / "hold").touch()
    out, contact, agent = tmp_path / "out", tmp_path / "contact", f"{tmp_path}/frail.py:Frail"
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    local += ["--scheduler-file", contact]
    worker = ["-m", "dask", "worker", "--no-nanny", "--nthreads", "1", *local]
    with (
        process(tmp_path, "-m", "dask", "scheduler", "--port", "0", *local),
        process(tmp_path, *worker) as one,
        process(tmp_path, *worker) as two,
    ):
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        main = ["-c", "from interlock.cli.app import main; main()", "sweep", "spec.toml"]
        with process(tmp_path, *main, "--out", out, "--scheduler", address, "--agent", agent):
            wait_for(lambda: (out / "done/c/0/0").exists())
        assert 0 < open_sweep(out).done.sum() <= 8
        written = (out / "tail_mass/c/0/0/0").stat().st_mtime_ns
        (tmp_path / "hold").unlink()
        wait_for(lambda: is_idle(address))
        (tmp_path / "die").touch()
        resumed = sweep(SPEC, out=out, scheduler=address, agents=load_agent(agent))
        assert {one.poll(), two.poll()} == {None, 1}
    xr.testing.assert_equal(resumed, reference)
    assert (out / "tail_mass/c/0/0/0").stat().st_mtime_ns == written


@contextmanager
def process(folder, *arguments):
    signals = {"SIGNALS": str(folder)} if "worker" in arguments else {}
    started = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=os.environ | signals)
    try:
        yield started
    finally:
        started.kill()
        started.wait()


def is_idle(address):
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        busy = client.run(lambda dask_worker: dask_worker.state.executing_count)
    return len(busy) == 2 and not any(busy.values())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_sweep_resumes_though_settings_were_added_since_it_began(tmp_path, monkeypatch):
    spec = {"scenario": {"extends": "ratchet", "generations": 4}, "grid": {"alpha": [0.5, 2]}}
    stated = interlock.Scenario.to_mapping
    with monkeypatch.context() as earlier:
        earlier.setattr(
            interlock.Scenario,
            "to_mapping",
            lambda self: {key: x for key, x in stated(self).items() if key != "rare_count"},
        )
        whole = sweep(spec, out=tmp_path, seed=1, workers=1).load()
    assert "rare_count" not in whole.attrs["interlock"]
    zarr.open_array(tmp_path / "done")[1] = False
    xr.testing.assert_equal(sweep(spec, out=tmp_path, workers=1), whole)
    spec["scenario"]["rare_count"] = 3
    with pytest.raises(InputError, match="a different scenario"):
        sweep(spec, out=tmp_path, workers=1)
