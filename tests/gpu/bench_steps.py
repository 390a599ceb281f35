"""Step times in each mode, beside the bare job's and other tools'. See scripts/bench-steps."""

import argparse
import os
import random
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import turns


class Plan(NamedTuple):
    steps_in_turn: int  # of which the first third is not counted
    copies: int  # since two processes of one kind differ by some percent for as long as they live
    at_once: int | None = None  # how many can step at the same time in 80 GB, if not all


PLANS = {"dense": Plan(45, 3), "resnet50": Plan(6, 2, 8), "gpt2": Plan(6, 1, 4)}
TRACERS = {"nsys, emit_nvtx with shapes": "emit_nvtx", "torch.profiler": "profiler"}
WARM_UP = 12
BUILD = Path(os.environ.get("NVTXAUTO_TEST_BUILD", Path(__file__).parents[2] / "build")).resolve()
RULES = """\
[job]
module_names = no

[rule]
op    = gemm|conv|attention
layer = {op} {nth}
"""


def set_ups(folder):
    """The words that go before python."""
    (folder / "bench.rules").write_text(RULES)
    nsys = os.environ.get("NVTXAUTO_NSYS") or shutil.which("nsys")
    nsys_alone = [nsys, "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none"]
    nsys_alone += ["--cuda-graph-trace=node"]  # as `nvtxauto nsys` has it
    wrappers = {
        "bare": [],
        "bare again": [],
        "no tool": ["nvtxauto", "run", "--"],
        "disabled": ["env", "NVTXAUTO_DISABLE=1", "nvtxauto", "run", "--"],
        "profile, after the window": ["nvtxauto", "profile", "--no-report", "--steps=2-3", "--"],
        "CUPTI alone": ["env", f"CUDA_INJECTION64_PATH={BUILD}/tests/libcupti_floor.so"],
        "torch.profiler": [],
        "nsys alone": nsys_alone,
        "nsys, emit_nvtx with shapes": nsys_alone,
    }
    for tool in "profile", "nsys":
        command = ["nvtxauto", tool, "--no-report"]
        wrappers[f"{tool}, from the calls"] = ["env", "NVTXAUTO_MODULE_NAMES=0", *command, "--"]
        wrappers[f"{tool}, from rules"] = [*command, "-r", "bench.rules", "--"]
        wrappers[f"{tool}, PyTorch's names"] = [*command, "--"]
    return wrappers


def take_turns(job, rounds):
    """For each set-up, round and process, the median step."""
    plan = PLANS[job]
    makes_room = plan.at_once is not None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        wrappers = set_ups(Path(name))
        labels = {f"{each} {n}": each for each in wrappers for n in range(plan.copies)}
        planned = {label: (job, wrappers[each]) for label, each in labels.items()}
        medians = {each: [[] for _ in range(rounds)] for each in wrappers}
        with turns.started(planned, Path(name), lets_finish=False) as jobs:
            jobs.step_all(WARM_UP, plan.at_once, makes_room=makes_room)
            for index in range(rounds):
                for label in random.sample(list(labels), len(labels)):
                    each = labels[label]
                    times, _ = jobs.step(
                        label, plan.steps_in_turn, tracer=TRACERS.get(each), makes_room=makes_room
                    )
                    medians[each][index].append(statistics.median(times[len(times) // 3 :]))
    return medians


def ratio(own, base):
    ratios = [statistics.median(a) / statistics.median(b) for a, b in zip(own, base)]
    low, middle, high = statistics.quantiles(ratios, n=4, method="inclusive")
    return f"{middle:.3f} ({low:.3f} to {high:.3f})"


def measure(job, rounds):
    medians = take_turns(job, rounds)
    bare = medians.pop("bare")
    print(
        f"\n{job}: a bare step takes {1e3 * statistics.median(map(statistics.median, bare)):.2f} ms"
    )
    print(f"  {'median and quartiles':30}{'over bare':26}over nsys alone")
    for each, own in medians.items():
        over_nsys = ratio(own, medians["nsys alone"]) if each.startswith("nsys,") else ""
        print(f"  {each:30}{ratio(own, bare):26}{over_nsys}".rstrip(), flush=True)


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
    parser.add_argument("jobs", nargs="*", default=[*PLANS, "memory"])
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
