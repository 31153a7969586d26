"""Every speed benchmark in turn: uv run --group bench python benchmarks/speed.py [NAME ...]"""

import os
import subprocess
import sys
import time
from pathlib import Path

BENCHMARKS = ("simulation", "fit", "commands", "scale", "text", "sweep")

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n== {name}", flush=True)
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, Path(__file__).with_name(f"{name}.py")])
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{name} failed")
        print(
            f"-- {time.perf_counter() - start:.0f} s in all, peak {usage.ru_maxrss / 1024:.0f} MB"
        )
