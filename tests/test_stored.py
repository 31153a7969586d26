"""What release 0.1.0 stored opens whole, and goes on as it would have. See stored/README.md."""

import json
import shutil
from pathlib import Path

import interlock
import numpy as np
import pytest
import xarray as xr

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def unpack(tmp_path):
    def unpacked(name):
        shutil.unpack_archive(STORED / f"{name}_0.1.0.zip", tmp_path)
        return tmp_path

    return unpacked


def record(result):
    return json.loads(result.attrs["interlock"])


def assert_holds(whole, part):
    """Every key of `part` is there, at any depth, with its value."""
    if isinstance(part, dict):
        for key, value in part.items():
            assert_holds(whole[key], value)
    else:
        assert whole == part


def assert_opens_whole(path):
    fit, written = interlock.load_fit(path), xr.load_datatree(path, engine="h5netcdf")
    assert len(written.children) == 10
    for name, group in written.children.items():
        xr.testing.assert_identical(fit[name].to_dataset()[list(group)], group.to_dataset())
    assert_holds(interlock.summary(fit), record(written)["summary"])
    return fit


def test_a_fit_of_a_simulated_table_opens_whole():
    fit = assert_opens_whole(STORED / "fit_0.1.0.nc")
    assert "Outlook" in interlock.terminal_summary(fit)


def test_a_fit_of_a_lineage_opens_whole_and_reports(unpack):
    folder = unpack("lineage") / "fit"
    fit = assert_opens_whole(folder / "posterior.nc")
    written = json.loads((folder / "summary.json").read_bytes())
    assert_holds(record(fit) | interlock.summary(folder), written | {"kind": "fit"})
    assert "no sign of the loop" in interlock.terminal_summary(fit)
    assert "0 divergences" in interlock.fit_page(fit).html()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "measures"),
    [
        ("onwards", ["diversity", "tail_mass", "coverage", "entropy", "simpson"]),
        # That release carried what it could not explain of coverage and entropy into a new run.
        ("fresh", ["diversity", "tail_mass", "synthetic_share"]),
    ],
)
def test_a_fit_of_a_lineage_forecasts_as_it_did(unpack, name, measures):
    """It followed the expected course. Runs of 3,000 words have a median within about 1% of it."""
    folder = unpack("lineage")
    then = xr.load_dataset(folder / f"{name}.nc")
    options = {key: record(then)[key] for key in ("generations", "settings", "start", "seed")}
    now = interlock.forecast(folder / "fit", **options)
    assert record(now)["verdict"] == record(then)["verdict"]
    assert {*then["measure"].values} <= {*now["measure"].values} and {*then} <= {*now}
    np.testing.assert_allclose(*(x["median"].sel(measure=measures) for x in (now, then)), 0.03)


def test_a_checkpoint_resumes_to_the_unbroken_run(unpack):
    folder = unpack("checkpoint")
    unbroken = xr.load_dataset(folder / "unbroken.nc")
    assert {"trainer", "group", "niche", "writer"} <= {*unbroken.dims}
    resumed = interlock.resume(folder / "checkpoint.zip", settings={"generations": 8})
    again = interlock.simulate(
        folder / "scenario.toml", seed=1, replicates=2, settings={"generations": 8}
    )
    for run in (resumed, again):
        xr.testing.assert_allclose(run[list(unbroken)], unbroken, rtol=1e-9, atol=1e-12)
    # A newer measure is right or missing, and the vocabulary needs nothing of the past.
    xr.testing.assert_allclose(resumed.fillna(again), again, rtol=1e-9, atol=1e-12)
    assert resumed["trainer_vocabulary"].sel(generation=slice(5, None)).notnull().all()


def test_a_stored_run_can_be_sampled(unpack):
    unbroken = xr.load_dataset(unpack("checkpoint") / "unbroken.nc")
    table = interlock.observe(unbroken, columns=["entropy"], noise=0, sample_tokens=10_000)
    np.testing.assert_allclose(table["entropy"], unbroken["entropy"].values.ravel(), rtol=0.02)


def test_a_sweep_opens_whole(unpack):
    store = unpack("sweep") / "sweep.zarr"
    written = xr.open_zarr(store, consolidated=False, chunks=None)
    xr.testing.assert_identical(interlock.open_sweep(store), written)
    assert written["done"].all() and written["model_tail_mass"].shape == (2, 2, 2, 9)


def test_a_half_done_sweep_resumes(unpack):
    store = unpack("sweep") / "sweep.zarr"
    whole = interlock.open_sweep(store).load()
    for chunks in list(store.glob("*/c/1")):  # as if it had been killed before the second alpha
        shutil.rmtree(chunks)
    assert interlock.open_sweep(store)["done"].sum() == 4
    resumed = interlock.sweep(store.with_name("sweep.toml"), out=store, workers=1)
    xr.testing.assert_allclose(resumed, whole, rtol=1e-9)
