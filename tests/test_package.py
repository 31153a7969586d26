"""The layout's promises: imports run one way, names load lazily, and a wheel is whole."""

import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import interlock
import pytest

ROOT = Path(__file__).parents[1]
LAYERS = {
    "model": 0,
    "tables": 1,
    "agents": 2,
    "inference": 2,
    "text": 2,
    "report": 3,
    "experiments": 4,
    "viewer": 5,
    "api": 6,
    "cli": 6,
}
HEAVY = {"arviz", "jax", "matplotlib", "mesa", "numba", "numpy", "numpyro", "pandas", "xarray"}


def run(*arguments, **options):
    return subprocess.run(arguments, capture_output=True, text=True, check=False, **options)


@pytest.mark.parametrize("folder", LAYERS)
def test_imports_run_one_way(folder):
    for path in (ROOT / folder).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts) - (folder == "api")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                target = (node.module or "").split(".")[0]
                assert node.level or target not in LAYERS, (
                    f"{path} imports {target} by its bare name"
                )
                if node.level == depth and target in LAYERS and target != folder:
                    assert LAYERS[target] < LAYERS[folder], f"{path} imports {target}"
                    assert folder != "report" or LAYERS[target] < 2, (
                        f"{path} must only read results"
                    )


@pytest.mark.parametrize("name", dir(interlock))
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(interlock, name).__doc__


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


def test_the_wheel_holds_every_file_under_the_one_name(tmp_path):
    source = tmp_path / "source"
    for folder in LAYERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {
        f"interlock/{path.relative_to(source).as_posix()}".replace("interlock/api/", "interlock/")
        for path in source.rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    assert run(sys.executable, "-c", build, cwd=source).returncode == 0
    (wheel,) = (source / "dist").iterdir()
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name
    } == wanted
