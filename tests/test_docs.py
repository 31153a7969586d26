"""Every command and Python example in the manual runs, page by page, in an empty folder."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from interlock.cli.app import app
from interlock.inference.parameters import PARAMETERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)( [\w.-]+)?\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """Language, tag and text. The tag is `slow`, or the name of a file to save the block as."""
    return [
        (kind, tag.strip(), text)
        for kind, tag, text in BLOCK.findall(page.read_text(encoding="utf-8"))
    ]


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page
def test_commands_parse_even_where_they_are_too_slow_to_run(page):
    commands = typer.main.get_command(app).commands
    text = "".join(text for kind, _, text in blocks(page) if kind == "sh").replace("\\\n", " ")
    for line in re.findall(r"^(?:uv run (?:--\S+ \S+ )?)?interlock (\w.*)", text, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        assert commands[name].make_context(name, arguments).params


def test_every_prior_is_documented_as_it_is():
    page = (ROOT / "docs" / "priors.md").read_text(encoding="utf-8")
    for name, parameter in PARAMETERS.items():
        if not name.startswith("head_tilt_") or name.endswith("_1"):
            assert re.search(
                rf"^\| `{name}`.*\| {parameter.prior[0]:g}, {parameter.prior[1]:g} \|",
                page,
                re.MULTILINE,
            ), name


@pytest.mark.manual
@each_page
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MPLBACKEND": "Agg"}
    steps = []
    for kind, tag, text in blocks(page):
        if "." in tag:
            (tmp_path / tag).write_text(text, encoding="utf-8")
        elif kind == "sh" and not tag:
            text = text.replace("uv run pytest", "true").replace("uv run ", "")
            steps.append(f"subprocess.run(['bash', '-ec', {text!r}], check=True)")
        elif kind == "python" and not tag:
            steps.append(text)
    # One script a page, so that later examples see the names and files of earlier ones.
    (tmp_path / "page.py").write_text("\n".join(["import subprocess", *steps]), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
