"""Step times under the recorder, beside the bare job's and nsys's. See scripts/bench-recorder."""

import argparse
import os
import random
import shutil
import statistics
import tempfile
from pathlib import Path

import turns

STEPS_IN_TURN = {"dense": 100, "resnet50": 6, "gpt2": 6}

# Processes for each set-up, since two of one kind differ by some percent for as long as they live.
COPIES = {"dense": 3, "resnet50": 2, "gpt2": 1}
WARM_UP = 15
BUILD = Path(os.environ.get("NVTXAUTO_TEST_BUILD", Path(__file__).parents[2] / "build")).resolve()
RULES = """\
[job]
module_names = no

[rule]
op    = gemm|conv|attention
layer = {op} {nth}
"""


def set_ups(folder):
    (folder / "bench.rules").write_text(RULES)
    profile = ["nvtxauto", "profile", "--no-report"]
    nsys = os.environ.get("NVTXAUTO_NSYS") or shutil.which("nsys")
    return {
        "bare": [],
        "CUPTI alone": ["env", f"CUDA_INJECTION64_PATH={BUILD}/tests/libcupti_floor.so"],
        "from the calls": ["env", "NVTXAUTO_MODULE_NAMES=0", *profile, "--"],
        "from rules": [*profile, "-r", "bench.rules", "--"],
        "PyTorch's names": [*profile, "--"],
        "nsys alone": [nsys, "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none"],
    }


def measure(job, rounds):
    """For each set-up, each round's median step over that of the bare job in the same round."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        wrappers = set_ups(Path(name))
        planned = {
            f"{each} {n}": (job, wrappers[each]) for each in wrappers for n in range(COPIES[job])
        }
        medians = {each: [] for each in wrappers}
        with turns.started(planned, Path(name), lets_finish=False) as jobs:
            jobs.step_all(WARM_UP)
            for _ in range(rounds):
                seconds = {each: [] for each in wrappers}
                for label in random.sample(list(planned), len(planned)):
                    times, _ = jobs.step(label, STEPS_IN_TURN[job])
                    seconds[label.rpartition(" ")[0]] += times[len(times) // 3 :]
                for each, times in seconds.items():
                    medians[each].append(statistics.median(times))
    print(f"{job}: a bare step takes {1e3 * statistics.median(medians['bare']):.2f} ms")
    for each in list(wrappers)[1:]:
        ratios = [own / bare for own, bare in zip(medians[each], medians["bare"])]
        low, middle, high = statistics.quantiles(ratios, n=4)
        print(
            f"  {each:16} {middle:.3f} times bare (quartiles {low:.3f} to {high:.3f})", flush=True
        )


def measure_memory(steps):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        recorded = ["nvtxauto", "profile", "--no-report", "--max-size=20G", "--"]
        planned = {"bare": ("dense", []), "recorded": ("dense", recorded)}
        planned["counters"] = ("dense", [*recorded[:-1], "--counters", "-o", "c/c", "--"])
        with turns.started(planned, Path(name), lets_finish=False) as jobs:
            _, bare = jobs.step("bare", 500)
            _, resident = jobs.step("counters", 1500)
            print(f"dense with --counters: {(resident - bare) / 2**20:.1f} MB more resident")
            for part in range(1, 6):
                _, resident = jobs.step("recorded", steps // 5)
                size = sum(path.stat().st_size for path in Path(name).glob("*/*.nvtxauto"))
                print(
                    f"dense after {part * steps // 5} steps: {(resident - bare) / 2**20:.1f} MB "
                    f"more resident than bare, with {size / 2**20:.0f} MB recorded",
                    flush=True,
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=[*STEPS_IN_TURN, "memory"])
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--memory-steps", type=int, default=10000)
    options = parser.parse_args()
    random.seed(0)
    for job in options.jobs:
        if job == "memory":
            measure_memory(options.memory_steps)
        else:
            measure(job, options.rounds)


if __name__ == "__main__":
    main()
