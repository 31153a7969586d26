"""The layout's promises: imports run one way, names load lazily, and a wheel is whole."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import interlock
import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
FOLDERS = PROJECT["tool"]["pyright"]["include"]
HEAVY = {"arviz", "jax", "matplotlib", "mesa", "numba", "numpy", "numpyro", "pandas", "xarray"}


def run(*arguments, **options):
    return subprocess.run(arguments, capture_output=True, text=True, check=False, **options)


@pytest.mark.parametrize("name", dir(interlock))
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(interlock, name).__doc__


def test_no_folder_is_crowded():
    files = Counter(path.parent for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    assert files and not {folder: count for folder, count in files.items() if count > 16}


def test_every_command_is_a_public_function():
    commands = {path.stem for path in (ROOT / "cli" / "commands").glob("[!_]*.py")}
    assert len(commands) >= 12 and commands <= {*dir(interlock)}


def test_help_imports_nothing_heavy():
    loaded = run(
        sys.executable, "-c", "import sys, interlock.cli.app; print(*sys.modules)"
    ).stdout.split()
    assert "typer" in loaded and not HEAVY & {*loaded}


@pytest.mark.parametrize(
    ("arguments", "content", "words"),
    [
        (["study", "--set", "alhpa=1"], "", "Did you mean 'alpha'"),
        (["study", "--set", "novelty=2"], "", "novelty"),
        (["fit", "table.csv"], "", "empty"),
        (["fit", "table.csv"], "generation,colour\n0,red\n1,blue\n", "no usable measure"),
        (["fit", "missing.csv"], "", "missing.csv"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, arguments, content, words):
    (tmp_path / "table.csv").write_text(content)
    done = run(
        sys.executable,
        "-c",
        "from interlock.cli.app import main; main()",
        *arguments,
        "--out",
        "out",
        cwd=tmp_path,
    )
    assert done.returncode == 2 and not (tmp_path / "out").exists()
    assert len(done.stderr.splitlines()) == 1 and words in done.stderr


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with a copy of the `source`, and its `wheel` unpacked."""
    folder = tmp_path_factory.mktemp("built")
    for name in FOLDERS:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=ignore)
    project = shutil.copytree(folder / "source", folder / "project")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    assert run(sys.executable, "-c", build, cwd=project).returncode == 0
    (wheel,) = (project / "dist").iterdir()
    shutil.unpack_archive(wheel, folder / "wheel", "zip")
    return folder


def test_the_wheel_holds_every_file_under_the_one_name(built):
    wanted = {f"interlock/{name.removeprefix('api/')}" for name in files_in(built / "source")}
    assert {name for name in files_in(built / "wheel") if ".dist-info/" not in name} == wanted
    assert {"interlock/__init__.pyi", "interlock/py.typed"} <= wanted


def test_the_linter_sees_every_module(built):
    graph = "import grimp; print(len(grimp.build_graph('interlock', cache_dir=None).modules))"
    seen = run(sys.executable, "-c", graph, cwd=built / "wheel").stdout
    assert int(seen) == len(list((built / "source").rglob("*.py")))


def lint(wheel):
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--no-logo"]
    settings = os.environ | {"COLUMNS": "200"}
    return run(*command, ROOT / "pyproject.toml", cwd=wheel, env=settings)


def test_imports_run_one_way(built):
    done = lint(built / "wheel")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("file", "line", "contract"),
    [
        ("text/__init__.py", "from ..agents import ecology", "never meet"),
        ("report/__init__.py", "from ..inference import fit", "never meet"),
        ("model/errors.py", "from .. import tables", "never meet"),
        ("inference/process/__init__.py", "from .. import observation", "made of them"),
        ("inference/observation/__init__.py", "from .. import verdicts", "made of them"),
        ("agents/members/world.py", "if TYPE_CHECKING: from . import writer", "TYPE_CHECKING"),
        ("agents/ecology.py", "from model import rules", "bare name"),
    ],
)
def test_the_linter_refuses_a_forbidden_import(built, tmp_path, file, line, contract):
    wheel = shutil.copytree(built / "wheel", tmp_path / "wheel")
    with (wheel / "interlock" / file).open("a", encoding="utf-8") as source:
        print(line, file=source)
    done = lint(wheel)
    assert done.returncode == 1 and f"{contract} BROKEN" in done.stdout


@pytest.mark.slow
def test_an_editor_knows_the_signatures(built, tmp_path):
    (tmp_path / "mine.py").write_text("import interlock\ninterlock.fit('table.csv', sed=1)\n")
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [f"{built}/wheel"]}))
    done = run(sys.executable, "-m", "pyright", "--pythonpath", sys.executable, cwd=tmp_path)
    assert 'No parameter named "sed"' in done.stdout and "1 error," in done.stdout
