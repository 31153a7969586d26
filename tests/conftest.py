import os

import interlock
import pytest
from platformdirs import user_cache_path

# As on the command line, compiled fits are kept between runs, and idle BLAS threads stay off.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("interlock") / "jax"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """Tests that share a fixture go to one worker, so that its fit is made once."""
    for item in items:
        group = "study" if "study_folder" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def study_folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    interlock.study(out=out, seed=1)
    return out


@pytest.fixture(scope="session")
def studied(study_folder):
    """The main job's result, as it comes back from disk."""
    return interlock.load_fit(study_folder)
