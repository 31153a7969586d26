"""A stored result is refused if it is damaged, wherever the damage lies."""

import json
import shutil
from pathlib import Path

import arviz
import h5py
import interlock
import numpy as np
import pytest
import xarray as xr
from interlock import InputError
from interlock.experiments.design.preregistration import read_plan
from interlock.tables.writing import netcdf
from interlock.tables.writing.seal import ROOM

OLD_FIT = Path(__file__).parent / "stored" / "fit_0.1.0.nc"
SCENARIO = {"extends": "full-loop", "types": 200, "training_tokens": 2000, "generations": 3}


def spoilt(whole, places=40):
    """Copies with a flipped bit, with zeros, or cut short, from the first byte to the last."""
    for at in np.linspace(0, len(whole) - 1, places, dtype=int):
        yield whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        yield whole[:at]
        if any(hole := whole[at : at + 4096]):
            yield whole[:at] + bytes(len(hole)) + whole[at + 4096 :]


def refuses_all(path, load, places=40):
    whole = path.read_bytes()
    for content in spoilt(whole, places):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            load()
    path.write_bytes(whole)


def test_a_fit(tmp_path):
    path, fit = tmp_path / "alone.nc", interlock.load_fit(OLD_FIT)
    netcdf.write_netcdf(fit, path)
    refuses_all(path, lambda: interlock.load_fit(path))
    for load in (interlock.load_fit, xr.load_datatree, arviz.from_netcdf):
        xr.testing.assert_identical(load(path), fit)


@pytest.mark.parametrize("part", ["unconstrained_posterior/coordinates", "posterior/p", None])
def test_a_fit_from_before_checksums(tmp_path, part):
    path = tmp_path / "posterior.nc"
    content = bytearray(interlock.load_fit(OLD_FIT).to_netcdf(engine="h5netcdf"))
    path.write_bytes(content)
    assert interlock.summary(tmp_path)["quantities"]
    with h5py.File(path) as file:
        at = file[part].id.get_offset() + 8 if part else content.rindex(b"OHDR")
    content[at : at + 1024] = bytes(1024)
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        interlock.load_fit(tmp_path)


def test_damage_on_which_hdf5_loops_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "_TRIAL", netcdf._TRIAL.replace("(10,", "(1,"))
    content = bytearray(OLD_FIT.read_bytes())
    at = content.index(b"GCOL") + 16  # the first entry in its heap of strings
    content[at : at + 512] = bytes(512)
    (tmp_path / "posterior.nc").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        interlock.load_fit(tmp_path)


def test_a_checkpoint(tmp_path):
    def resumed():
        return interlock.resume(path, settings={"generations": 4})

    interlock.simulate(SCENARIO, save=(path := tmp_path / "state.zip"))
    refuses_all(path, resumed)
    expected = resumed()
    path.write_bytes(old := path.read_bytes()[: -len(ROOM) - 2] + bytes(2))  # as from 0.1.0
    xr.testing.assert_equal(resumed(), expected)
    for content in spoilt(old):
        path.write_bytes(content)
        try:
            xr.testing.assert_equal(resumed(), expected)
        except InputError as error:
            assert "state.zip" in str(error)


def test_a_sweep(tmp_path):
    spec = {"scenario": SCENARIO, "grid": {"alpha": [0.5, 1]}, "outcomes": ["final_diversity"]}
    store = tmp_path / "store"
    expected = interlock.sweep(spec, out=store, workers=1).load()
    for path in filter(Path.is_file, list(store.rglob("*"))):
        if path.is_relative_to(store / "done/c"):  # without its flag, a block is run again
            continue
        whole = path.read_bytes()
        for content in (*spoilt(whole, 2), None):
            path.unlink() if content is None else path.write_bytes(content)
            try:  # Zarr's own packaging has bits that mean nothing
                xr.testing.assert_identical(interlock.open_sweep(store), expected)
            except InputError as error:
                assert "damaged" in str(error)
        path.write_bytes(whole)
    shutil.copytree(store, old := tmp_path / "old", ignore=shutil.ignore_patterns("checksums"))
    xr.testing.assert_identical(interlock.sweep(spec, out=old, workers=1), expected)
    shutil.copy(store / "final_diversity/c/0/0", store / "final_diversity/c/1/0")
    with pytest.raises(InputError, match="checksum"):
        interlock.sweep(spec, out=store, workers=1)


def test_a_plan(tmp_path):
    plan = json.loads(OLD_FIT.with_name("plan_0.1.0.json").read_bytes())
    path = tmp_path / "plan.json"
    path.write_text(json.dumps(plan))
    assert read_plan(tmp_path)[0].series == 1
    for content in spoilt(path.read_bytes()):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"plan\.json"):
            read_plan(tmp_path)
    path.write_text(json.dumps(plan | {"series": 2, "digest": None}))
    assert read_plan(tmp_path)[0].series == 2
