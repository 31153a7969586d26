"""Wall time and peak memory of whole commands: python benchmarks/commands.py [WORD ...]

"Cold" is with an empty cache of compiled fits. Words pick the rows whose labels hold one.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

INTERLOCK = str(Path(sys.executable).with_name("interlock"))
LINEAGES = Path(__file__).parents[1] / "examples" / "opt125m.csv"
OBSERVED = "simulate ratchet --seed 1 --columns tail_mass,mediation,synthetic_share --out t.csv"
SIZES = {
    "the usual size": "",
    "10× types and 10× tokens": "--set types=500000 --set training_tokens=10000000",
    "10⁹ tokens, flat exponent": "--set training_tokens=1000000000 --set zipf_exponent=0.5",
    "10 series": "--replicates 10",
    "10× generations": "--set generations=400",
}


def measure(command, folder):
    """Wall seconds and peak megabytes."""
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 2 * ("--no-such-option" in command):
        raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def rows():
    """Each row's label, its command, and a command that prepares its input."""
    yield "study, cold", "study --out study --seed 1", None
    yield "study, warm", "study --out study --seed 2", None
    for size, options in SIZES.items():
        yield f"fit, {size}", "fit t.csv --out fit --set drift=0 --seed 1", f"{OBSERVED} {options}"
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
    yield (
        "design, cold, without the plan",
        "design heterogeneous --worlds 0 --out design --seed 1",
        None,
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        imports = min(
            measure([sys.executable, "-c", "import mesa, numpyro, arviz"], folder)[0]
            for _ in range(3)
        )
        for option in ("--help", "--no-such-option"):
            seconds = min(measure([INTERLOCK, option], folder)[0] for _ in range(5))
            print(
                f"interlock {option}: {seconds:.2f} s, "
                f"importing the libraries {imports:.2f} s, {imports / seconds:.0f}×"
            )
        for label, command, preparation in rows():
            if any(word in label for word in sys.argv[1:] or [""]):
                if preparation:
                    measure([INTERLOCK, *preparation.split()], folder)
                seconds, megabytes = measure([INTERLOCK, *command.split()], folder)
                print(f"{label:40}{seconds:7.1f} s{megabytes:7.0f} MB", flush=True)
