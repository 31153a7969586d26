"""Wall time and peak memory of whole commands: python benchmarks/commands.py [WORD ...]

"Cold" is with an empty cache of compiled fits. Words pick the rows whose labels hold one.
Memory is that of the largest process. `measure`, `panel` and `audit` are timed in text.py.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

INTERLOCK = str(Path(sys.executable).with_name("interlock"))
ROOT = Path(__file__).parents[1]
LINEAGES = ROOT / "examples" / "opt125m.csv"
OBSERVED = "simulate ratchet --seed 1 --columns tail_mass,mediation,synthetic_share --out t.csv"
SIZES = {
    "the usual size": "",
    "10× types and 10× tokens": "--set types=500000 --set training_tokens=10000000",
    "10⁹ tokens, flat exponent": "--set training_tokens=1000000000 --set zipf_exponent=0.5",
    "10 series": "--replicates 10",
    "10× generations": "--set generations=400",
}
LOOPING = f"""import sys; sys.path.insert(0, {str(ROOT / "tests")!r})
import numpy as np, oracle
runs = [oracle.run(seed, **oracle.PAPER["full-loop"]) for seed in range(200)]
np.savez("runs.npz", **{{name: [run[name] for run in runs] for name in runs[0]}})
"""
REPORTING = "import interlock; interlock.fit_page(interlock.load_fit('study')).write('again.html')"


def measure(line, folder):
    """Wall seconds and peak megabytes of interlock's arguments, or of a script's text."""
    is_script = line.startswith("import ")
    command = [sys.executable, "-c", line] if is_script else [INTERLOCK, *line.split()]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 2 * ("--no-such-option" in command):
        raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def rows():
    """Each row's label, its command, and a command that prepares its input."""
    yield "simulate, one run", "simulate full-loop --out run.nc", None
    yield "study, cold", "study --out study --seed 1", None
    yield "study, warm", "study --out study --seed 2", None
    for size, options in SIZES.items():
        yield f"fit, {size}", "fit t.csv --out fit --set drift=0 --seed 1", f"{OBSERVED} {options}"
    for label, options in (("tail mass alone", "--columns tail_mass"), ("all 22 columns", "")):
        table = f"simulate unmarked-loop --seed 1 --out t.csv {options}"
        yield f"fit, {label}, cold", "fit t.csv --out fit --seed 1", table
    yield (
        "fit, OPT-125m replace, cold",
        f"fit {LINEAGES} --where condition=replace --out opt --seed 1",
        None,
    )
    for state in ("cold", "warm"):
        yield (
            f"forecast from the study, {state}",
            "forecast study --generations 20 --set synthetic_share.cap=0.45 --out f.csv",
            None,
        )
    yield "the report of the study, written again", REPORTING, None
    design = "design heterogeneous --out design --seed 1"
    yield "design, cold, without the plan", f"{design} --worlds 0", None
    yield "design, with the plan", design, None
    yield "reproduce", "reproduce --out paper --seed 1", None


def beside_baselines():
    """Each row's label, its command, and its baseline with the number of times to run that."""
    replicates = "simulate full-loop --replicates 200 --out runs.nc"
    yield "200 replicates, beside a script's loop", replicates, LOOPING, 1
    importing = "import mesa, numpyro, arviz"
    yield "--help, beside importing the libraries", "--help", importing, 3
    yield "a usage error, beside the same", "--no-such-option", importing, 3


def wanted(label):
    return any(word in label for word in sys.argv[1:] or [""])


def shown(seconds, megabytes):
    return f"{seconds:8.2f} s{megabytes:6.0f} MB"


if __name__ == "__main__":
    print(f"{'':40}{'interlock':>19}{'baseline':>19}{'ratio':>9}")
    with TemporaryDirectory() as folder:
        for label, command, baseline, repeats in beside_baselines():
            if wanted(label):
                theirs = min(measure(baseline, folder) for _ in range(repeats))
                ours = min(measure(command, folder) for _ in range(5))
                print(f"{label:40}{shown(*ours)}{shown(*theirs)}{theirs[0] / ours[0]:8.1f}×")
        for label, command, preparation in rows():
            if wanted(label):
                if "the study" in label and not Path(folder, "study").exists():
                    preparation = "study --out study --seed 1"
                if preparation:
                    measure(preparation, folder)
                print(f"{label:40}{shown(*measure(command, folder))}", flush=True)
