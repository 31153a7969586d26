"""Time and peak memory of 40 generations as the ecology grows: python benchmarks/scale.py

Each case runs in a process of its own, and its memory includes Python and the libraries.
"""

import json
import resource
import subprocess
import sys
import time

NICHES = {f"niche {n}": 1 for n in range(20)}
CASES = {
    "individual writers": (
        [1_000, 10_000],
        lambda n: {"writers": {"count": n, "individuals": True}},
    ),
    "writers in a cohort": ([100_000, 1_000_000], lambda n: {"writers.count": n}),
    "writers in 20 niches, who may leave": (
        [100_000, 1_000_000],
        lambda n: {"writers": {"count": n, "niche": NICHES, "economic_exit": 0.01}},
    ),
    "writers on a network": (
        [10_000, 100_000],
        lambda n: {"writers": {"count": n, "influence": 0.5, "network": {}}},
    ),
    "types, at 20 tokens a type": (
        [500_000, 5_000_000],
        lambda n: {"types": n, "training_tokens": 20 * n, "key_tilt": 0.04},
    ),
    "trainers": ([2, 20], lambda n: {"trainers": {f"trainer {k}": {} for k in range(n)}}),
}


def measure(settings):
    import interlock

    interlock.simulate("full-loop", seed=1, settings={"types": 100})  # loads the compiled code
    start = time.process_time()
    interlock.simulate("heterogeneous", seed=1, settings=settings)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # kB on Linux, bytes on macOS
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{time.process_time() - start:8.2f} s{megabytes:8.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(json.loads(sys.argv[1]))
    else:
        for label, (sizes, settings) in CASES.items():
            for size in sizes:
                print(f"{size:>10,} {label:38}", end="", flush=True)
                subprocess.run([sys.executable, __file__, json.dumps(settings(size))], check=True)
