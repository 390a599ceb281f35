"""Runs every GPU job once, side by side, for the tests to read."""

import shutil
import sys

import pytest
from side_by_side import EXAMPLES, HERE, Runs
from workloads import JOBS, LAUNCH_BUILDS, LAYER_RULES, NCU_FILTER, STEPS, TRUTH_JOBS, WINDOW_JOBS


def commands(nvtxauto, folder):
    """For each run's name, the commands that it takes."""

    def traced(name, *command, options=()):
        return [
            nvtxauto,
            "nsys",
            *options,
            "-o",
            name,
            "--export=sqlite",
            "--no-report",
            "--",
            *command,
        ]

    def job(name):
        return [sys.executable, EXAMPLES / "jobs.py", name, str(STEPS)]

    (folder / "layer.rules").write_text(LAYER_RULES)
    rules = ["-r", "layer.rules"]
    ncu = [
        "ncu",
        "--nvtx",
        "--nvtx-include",
        NCU_FILTER,
        "--csv",
        "--metrics",
        "sm__cycles_active.sum",
    ]
    runs = {name: [traced(name, *job(name))] for name in JOBS}
    runs |= {
        f"truth_{name}": [[sys.executable, HERE / "torch_truth.py", name]] for name in TRUTH_JOBS
    }
    for name in WINDOW_JOBS:
        long_job = [*job(name)[:-1], "40"]
        runs[f"window_{name}"] = [traced(f"window_{name}", *long_job, options=["--steps", "20-25"])]
    runs["xla"] = [traced("xla", *job("jax_cnn"), options=["--layers-from", "TSL"])]
    runs["reported"] = [[nvtxauto, "nsys", "-o", "reported", "--", *job("dense")]]
    runs["bare"] = [job("dense")]
    runs["no_tool"] = [[nvtxauto, "run", "--", *job("dense")]]
    runs["with_rules"] = [traced("with_rules", *job("dense"), options=rules)]
    runs["ncu"] = [[*ncu, nvtxauto, "run", *rules, "--", *job("dense")]]
    for name in ["other_calls", "jax_attention"]:
        runs[name] = [traced(name, sys.executable, HERE / f"{name}.py")]
    for name, flags in LAUNCH_BUILDS.items():
        build = ["nvcc", "-arch=native", *flags, HERE / "launch_forms.cu", "-lcuda", "-o", name]
        runs[name] = [build, traced(name, f"./{name}")]
    return runs


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    nvtxauto = shutil.which("nvtxauto")
    assert nvtxauto, "nvtxauto is not on PATH; use scripts/test-gpu"
    folder = tmp_path_factory.mktemp("runs", numbered=False)
    return Runs(commands(nvtxauto, folder), folder)
