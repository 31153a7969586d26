"""Time `interlock sweep` as a whole command, at the usual size and at ten times it.

python benchmarks/sweep.py [--workers N]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

ALPHAS = [0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6, 1.8, 2.0, 2.2]
CASES = {  # replicates, and changes to the full loop
    "start-up": (1, {"generations": 1}),
    "usual": (10, {}),
    "10× replicates": (100, {}),
    "10× types": (10, {"types": 500_000}),
    "10× generations": (10, {"generations": 400}),
    "10⁹ tokens, flat base": (10, {"training_tokens": 10**9, "zipf_exponent": 0.5}),
}


def timed(replicates, settings, workers):
    """Seconds on the clock, seconds of CPU, and the largest process's peak memory in MB."""
    spec = {"scenario": "full-loop", "seed": 1, "trajectories": ["tail_mass", "benchmark"]}
    spec |= {"replicates": replicates, "set": settings, "grid": {"alpha": ALPHAS}}
    command = [sys.executable, "-c", "from interlock.cli.app import main; main()", "sweep"]
    command += ["spec.toml", "--out", "out.zarr", "--workers", str(workers)]
    with TemporaryDirectory() as folder:
        Path(folder, "spec.toml").write_text(tomli_w.dumps(spec))
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("the sweep failed")
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    workers = parser.parse_args().workers
    print(f"{'case':24}{'runs':>6}{'seconds':>9}{'CPU s':>8}{'peak MB':>9}")
    for name, (replicates, settings) in CASES.items():
        wall, cpu, memory = timed(replicates, settings, workers)
        runs = replicates * len(ALPHAS)
        print(f"{name:24}{runs:6}{wall:9.1f}{cpu:8.1f}{memory:9.0f}", flush=True)
