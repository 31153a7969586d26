"""No command destroys what it did not write, and a failed write leaves the earlier result whole."""

import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import interlock
import pytest
from interlock import InputError
from interlock.agents.loading import load_agent
from interlock.cli.app import app
from interlock.experiments import study as studying
from interlock.experiments.design import design as designing
from interlock.tables.writing.destination import FIT_FILES, Destination
from typer.testing import CliRunner

OLD_FIT = Path(__file__).parent / "stored" / "fit_0.1.0.nc"
SCENARIO = '# Mine.\nextends = "full-loop"\ngenerations = 4\ntypes = 200\ntraining_tokens = 2000\n'
MAIN = [sys.executable, "-c", "from interlock.cli.app import main; main()"]
# Each command with its destination, and one file that it would write there.
COMMANDS = {
    "audit texts.csv --out {}": "audit.csv",
    "design full-loop --out {}": "plan.html",
    "fit table.csv --out {}": "posterior.nc",
    "forecast old.nc --generations 2 --out {}/f.csv": "f.png",
    "measure texts.csv --source human --out {}/m.csv": "m.png",
    "panel texts.csv texts.csv --out {}": "panel.csv",
    "reproduce --out {}": "figures/phase.pdf",
    "simulate mine.toml --out {}/run.csv": "run.csv",
    "simulate mine.toml --out run.csv --save {}/state.zip": "state.zip",
    "study mine.toml --out {}": "scenario.toml",
    "sweep spec.toml --out s.zarr --report {}/s.html": "s.html",
    "sweep spec.toml --out {}": "notes.txt",
    "tracks table.csv --out {}": "report.html",
    "validate --out {}": "summary.json",
}


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{n},{0.1 * 0.8**n},{0.9 - 0.002 * n * n}\n" for n in range(12))
    Path("table.csv").write_text("generation,tail_mass,benchmark\n" + rows)
    text = "the heron and the zeugma were in the garden with all of their friends"
    Path("texts.csv").write_text("year,text\n" + f"2020,{text}\n2021,{text}\n" * 8)
    Path("mine.toml").write_text(SCENARIO)
    Path("spec.toml").write_text('scenario = "mine.toml"\n[grid]\nalpha = [0.5, 1.0]\n')
    shutil.copy(OLD_FIT, "old.nc")


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).output


def refused(line, words):
    before = everything()
    with pytest.raises(InputError, match=words):
        run(line)
    assert everything() == before


def write(command, names, text="new", **options):
    with Destination(command, "out", names, **options).writing() as folder:
        for name in names:
            (folder / name).write_text(text)


@pytest.fixture
def no_work(monkeypatch):
    def fail(*_, **__):
        pytest.fail("the work began")

    for place in (
        "agents.ecology.Ecology.step",
        "experiments.audit.audit",
        "experiments.fit.fit_table",
        "experiments.forecast.forecast.FittedEcology",
        "experiments.runner.Runner.__enter__",
        "experiments.tracks.tracks",
        "text.measure.measure",
        "text.panel.panel",
    ):
        monkeypatch.setattr(f"interlock.{place}", fail)


@pytest.mark.parametrize(("line", "name"), COMMANDS.items())
def test_every_command_checks_its_destination_before_the_work(no_work, line, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("mine")
    refused(line.format("out"), "out.* exists")
    refused(line.format("table.csv/x"), "table.csv is a file")
    Path("disk").symlink_to("missing")
    refused(line.format("disk/x"), "disk is a link to missing")
    refused(line.format("x" * 300), "cannot be written")


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs permissions that bind")
def test_what_is_read_only_is_refused():
    write("fit", ["a.csv"])
    Path("out/a.csv").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write("fit", ["a.csv"])
    Path("out").chmod(0o555)
    with pytest.raises(InputError, match="Permission denied"):
        Destination("fit", "out", ["b.csv"])
    Path("out").chmod(0o755)


@pytest.mark.parametrize(
    ("line", "source", "name"),
    [
        ("tracks {} --out out", "table.csv", "tracks.csv"),
        ("audit {} --out out", "texts.csv", "audit.csv"),
        ("panel {} texts.csv --out out", "texts.csv", "panel.csv"),
        ("fit {} --out out", "table.csv", "summary.json"),
        ("sweep {0} --out out/s.zarr --report {0}", "spec.toml", "spec.toml"),
        ("measure {0} --source human --out {0}", "texts.csv", "texts.csv"),
    ],
)
def test_an_input_is_never_replaced(no_work, line, source, name):
    Path("out").mkdir()
    refused(line.format(shutil.copy(source, f"out/{name}")), "is an input")


def test_a_scenario_does_not_become_a_checkpoint():
    refused("simulate mine.toml --out run.csv --save mine.toml", "mine.toml exists")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_its_own_result_is_safe_while_it_is_an_input(link):
    write("fit", ["a.csv"])
    Path("runs").mkdir()
    link(Path("runs/b.csv"), Path("out/a.csv").absolute())
    for inputs in (["runs/b.csv"], [["table.csv", Path("runs/b.csv")]], ["runs"]):
        with pytest.raises(InputError, match="is an input"):
            write("fit", ["a.csv"], inputs=inputs)
    with pytest.raises(InputError, match="among the input"):
        Destination("fit", "runs/new/fit", ["a.csv"], ["runs"])


def test_a_command_replaces_its_own_result_and_nothing_else():
    run("tracks table.csv --out out")
    Path("out/notes.txt").write_text("mine")
    first = Path("out/summary.json").read_text()
    Path("out/tracks.csv").unlink()
    Path("out").rename("moved")
    run("tracks table.csv --fall 0.2 --out moved")
    assert Path("moved/summary.json").read_text() != first
    assert Path("moved/notes.txt").read_text() == "mine"
    refused("audit texts.csv --out moved", "a result of `interlock tracks`")
    Path("moved/report.html").write_text("annotated")
    refused("tracks table.csv --out moved", "report.html has changed")


def test_a_ranking_that_is_no_longer_used_goes_unless_it_is_the_users():
    measure = "measure texts.csv --source human --out m.csv"
    run(f"{measure} --ranks baseline --tail-rank 3")
    assert Path("m.base.csv").exists()
    run(measure)
    assert not Path("m.base.csv").exists()
    Path("m.base.csv").write_text("mine")
    run(measure)
    assert Path("m.base.csv").read_text() == "mine"
    refused("simulate mine.toml --out m.csv", "a result of `interlock measure`")


def test_a_result_without_a_receipt_is_known_by_its_record():
    run("tracks table.csv --out out")
    simulate = "simulate mine.toml --out out/run.nc --save out/state.zip"
    run(simulate)
    run("simulate mine.toml --out out/run.csv")
    for receipt in Path("out").glob(".*"):
        receipt.unlink()
    refused("audit texts.csv --out out", "a result of `interlock tracks`")
    refused("simulate mine.toml --out out/run.csv", "move or delete it")
    refused("forecast old.nc --generations 2 --out out/run.nc", "`interlock simulate`")
    assert "Report" in run("tracks table.csv --out out") and "Wrote" in run(simulate)
    Path("fit").mkdir()
    shutil.copy(OLD_FIT, "fit/posterior.nc")
    page = Path(shutil.copy("out/report.html", "fit"))
    destination = Destination("fit", "fit", FIT_FILES)
    assert destination.owns(page.name)
    os.utime(page, (page.stat().st_mtime + 3600,) * 2)
    assert not destination.owns(page.name)
    page.write_text("mine")
    assert not destination.owns(page.name)


def test_a_damaged_result_can_be_made_again_but_a_replaced_one_is_the_users():
    run(line := "simulate mine.toml --seed 1 --out run.nc")
    whole = Path("run.nc").read_bytes()
    Path("run.nc").write_bytes(whole[:-500] + bytes(500))
    run(line)
    assert Path("run.nc").read_bytes() == whole
    Path("run.nc").write_text("mine")
    refused(line, "has changed")


def test_a_checkpoint_can_be_resumed_in_place():
    run("simulate mine.toml --out run.nc --save state.zip")
    for last in (6, 8):
        again = f"simulate --resume state.zip --save state.zip --set generations={last}"
        assert f"generation {last}" in run(f"{again} --out run.nc")


def test_a_study_leaves_its_scenario_as_it_was(monkeypatch):
    monkeypatch.setattr(studying, "fit_table", lambda *_, **__: interlock.load_fit("old.nc"))
    monkeypatch.setattr(studying, "write_fit", lambda *_: None)
    scenario, as_run = Path("out/scenario.toml"), Path("out/scenario-as-run.toml")
    interlock.study("mine.toml", out="out")
    written = scenario.read_text()
    interlock.study(scenario, out="out", settings={"generations": 5})
    assert scenario.read_text() == written
    assert interlock.load_scenario(as_run).generations == 5
    interlock.study("mine.toml", out="out")
    assert not as_run.exists()
    scenario.write_text(SCENARIO)
    run(f"study {scenario} --out out")
    assert scenario.read_text() == SCENARIO


def test_a_design_with_no_plan_sets_the_earlier_one_aside():
    write("design", ["report.html", "plan.json", "plan.html"], "registered")
    destination = Destination("design", "out", ["report.html"], stale=["plan.json", "plan.html"])
    with destination.writing() as folder:
        designing._write_plan(None, destination, folder)
    assert not list(Path("out").glob("plan.*"))
    assert Path("out/earlier-plan-1.json").read_text() == "registered"


@pytest.mark.skipif(os.name != "posix", reason="needs ulimit")
def test_a_full_disk_ends_in_one_line_and_keeps_both_earlier_files():
    line = "simulate mine.toml --out run.nc --save state.zip"
    run(line)
    before = everything()
    sizes = sorted(Path(name).stat().st_size for name in ("run.nc", "state.zip"))
    for limit in (4096, sum(sizes) // 2):  # room for neither, and then for one
        limited = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit},) * 2); "
        command = [*MAIN[:2], limited + MAIN[2], *line.split()]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        (error,) = (x for x in done.stderr.splitlines() if x and "Simulating" not in x)
        assert done.returncode == 2 and "cannot be written" in error and ".partial" not in error
        assert everything() == before


@pytest.mark.parametrize("failing", range(6))
def test_a_failure_among_the_moves_puts_everything_back(monkeypatch, failing):
    write("fit", ["a.csv", "b.csv"], "earlier")
    before, replace, calls = everything(), Path.replace, iter(range(99))

    def move(source, target):
        if next(calls) == failing:
            raise OSError(errno.EACCES, "open in another program")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises(InputError, match="open in another program"):
        write("fit", ["a.csv", "b.csv"])
    assert everything() == before


def test_a_file_that_appears_during_the_work_is_kept():
    destination = Destination("fit", ".", ["a.csv"])
    Path("a.csv").write_text("mine")
    with pytest.raises(InputError, match="exists"), destination.writing() as folder:
        (folder / "a.csv").write_text("new")
    assert Path("a.csv").read_text() == "mine"


@pytest.mark.skipif(os.name != "posix", reason="needs locks on folders")
def test_commands_can_share_a_folder_at_once():
    def job(number):
        write("fit", [f"{number % 4}.csv", f"{number % 4}.png"], str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(job, range(64)))
    for name in map(str, range(4)):
        assert Path(f"out/{name}.csv").read_text() == Path(f"out/{name}.png").read_text()
        assert len(json.loads(Path(f"out/.{name}.csv.interlock").read_text())["files"]) == 2


@pytest.mark.parametrize(
    "part",
    [
        {"trajectories": ["group_tail_mass.poets/critics"]},
        {"grid": {"writers.groups.poets/critics.share": [0.2, 0.4]}},
    ],
)
def test_a_sweep_refuses_a_name_with_a_slash(part):
    scenario = {"extends": "ratchet", "writers": {"groups": {"poets/critics": {"share": 0.3}}}}
    with pytest.raises(InputError, match=r"poets/critics.*rename"):
        interlock.sweep({"scenario": scenario, **part}, out="s.zarr", workers=1)
    assert not Path("s.zarr").exists()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("\nclass Keen(", "line 2: SyntaxError"),
        ("\n\nimport no_such_module", "line 3: ModuleNotFoundError"),
        ("import json\njson.loads('{')", "line 2: JSONDecodeError"),
        ("raise SystemExit", "line 1: SystemExit"),
    ],
)
def test_an_agent_file_that_fails_is_named_with_its_line(code, words):
    Path("keen.py").write_text(code)
    with pytest.raises(InputError, match=f"keen.py, {words}"):
        load_agent("keen.py:Keen")


def test_a_windows_console_gets_the_symbols_spelt_out():
    def printed(*command):
        windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run(command, env=windows, capture_output=True, check=True).stdout

    assert b"Fit alpha*" in printed(*MAIN, "--help")
    result = (
        "from interlock.cli import app; app.app = lambda: print('\\u22122 g\\u2080'); app.main()"
    )
    assert printed(*MAIN[:2], result).strip() == b"-2 g0"
