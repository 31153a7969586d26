"""The Python functions refuse bad arguments as the commands do, and take any fair spelling."""

import inspect
import pickle
from annotationlib import Format

import interlock
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from interlock import InputError

SMALL = {"extends": "full-loop", "types": 200, "training_tokens": 2000, "generations": 3}
FUNCTIONS = [name for name in dir(interlock) if not name[0].isupper()]


@pytest.mark.parametrize("name", sorted({*FUNCTIONS} - {"pruning_probability"}))
def test_every_argument_is_checked(name):
    function = getattr(interlock, name)
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    needed = {key: object() for key, each in parameters.items() if each.default is each.empty}
    for key in parameters:  # of several bad arguments, the first in the signature is named
        with pytest.raises(InputError, match=f"^{next(iter(needed), key)} must be"):
            function(**needed | {key: object()})
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize(
    ("name", "first", "options", "words"),
    [
        ("simulate", SMALL, {"seed": "1"}, "seed must be a whole number, not '1'"),
        ("simulate", SMALL, {"seed": 1.5}, "seed must be a whole number"),
        ("simulate", SMALL, {"seed": True}, "seed must be a whole number"),
        ("simulate", SMALL, {"replicates": [-1]}, "replicates must be"),
        ("simulate", SMALL, {"workers": 0}, "workers"),
        ("simulate", SMALL, {"settings": ["alpha=1"]}, "settings must be a dict"),
        ("simulate", SMALL, {"agents": ["Writer"]}, "agents must be a class"),
        ("fit", "t.csv", {"priors": {"alpha": 2}}, "priors of alpha must be a list"),
        ("fit", "t.csv", {"collapse_level": np.nan}, "must be a finite number"),
        ("fit", "t.csv", {"out": 5}, "out must be text or a path"),
        ("measure", None, {"source": "human"}, "texts must be a path or data"),
        ("measure", "t.csv", {"source": "human", "freeze": "no"}, "True or False"),
        ("self_bleu", "one text", {}, "texts must be a list"),
        ("plot_phase", xr.DataTree(), {}, "another kind of result"),
        ("pruning_probability", 0.9, {"singleton_weight": 2, "training_tokens": 9}, "0 to 1"),
        ("pruning_probability", "hot", {"singleton_weight": 1, "training_tokens": 9}, "numbers"),
    ],
)
def test_the_message_says_what_is_wanted(name, first, options, words):
    with pytest.raises(InputError, match=words):
        getattr(interlock, name)(first, **options)


def test_numpy_values_and_other_fair_spellings_pass():
    run = interlock.simulate(SMALL, seed=3, replicates=2)
    for replicates in (np.int64(2), np.arange(2), range(2), iter([0, 1]), 2.0, xr.DataArray(2)):
        again = interlock.simulate(SMALL, seed=np.uint8(3), replicates=replicates)
        xr.testing.assert_equal(again, run)
    pd.testing.assert_frame_equal(
        interlock.observe(run, columns="tail_mass", noise=np.float32(0.5), sample_tokens=1e3),
        interlock.observe(run, columns=["tail_mass"], noise=0.5, sample_tokens=1000),
    )
