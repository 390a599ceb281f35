"""Many windows that are asked of running jobs: no harm, and the same answer as from the start."""

import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from side_by_side import EXAMPLES, HERE, report

WINDOWS = {"dense": 200, "graphed": 20, "compiled": 20, "jax": 20, "threads": 20, "ranks": 20}
COMPARED = ["dense", "graphed", "compiled", "jax"]
STEPS = 4
ENVIRONMENT = {
    "PYTHONPATH": str(EXAMPLES),
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "XLA_FLAGS": "--xla_gpu_deterministic_ops=true --xla_gpu_autotune_level=0",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}


class Job:
    def __init__(self, folder, job, name, *options):
        self.path = folder / name
        profile = ["nvtxauto", "profile", "--no-report", "-o", name, *options] if options else []
        torchrun = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
        python = [sys.executable, *torchrun * (job == "ranks"), HERE / "on_demand_jobs.py"]
        with self.path.with_suffix(".log").open("w") as log:
            self.process = subprocess.Popen(
                ["timeout", "--kill-after=10", "300", *profile, *python, job, name],
                cwd=folder,
                env=os.environ | ENVIRONMENT,
                stdout=log,
                stderr=log,
            )

    def stop_after(self, steps):
        self.path.with_suffix(".new").write_text(str(steps))
        self.path.with_suffix(".new").rename(self.path.with_suffix(".stop"))

    def steps(self):
        assert self.process.wait() == 0, self.path.with_suffix(".log").read_text()[-2500:]
        return json.loads(self.path.with_suffix(".json").read_text())

    def record(self):
        start = time.monotonic()
        command = ["nvtxauto", "record", self.path, f"--steps={STEPS}", "--timeout=20"]
        done = subprocess.run(
            [*command, "--no-report"], capture_output=True, text=True, check=False
        )
        with self.path.with_suffix(".record.log").open("a") as log:
            print(f"{done.stderr}{time.monotonic() - start:.3f} s", file=log)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


class Trial:
    """A job that is asked for its windows, beside a bare one, and one with CUPTI from its start."""

    def __init__(self, folder, job):
        self.asked = Job(folder, job, job, "--on-demand", "--")
        self.bare = Job(folder, job, f"{job}_bare")
        if job in COMPARED:
            self.from_start = Job(folder, job, f"{job}_from_start", "--steps=0-520", "--")
            self.from_start.stop_after(510)
        try:
            ready = self.asked.path.with_suffix(".ready")
            while not ready.exists() and self.asked.process.poll() is None:
                time.sleep(0.01)
            self.windows = [self.asked.record() for _ in range(WINDOWS[job])]
        finally:
            self.asked.stop_after(0)
            self.bare.stop_after(len(self.asked.steps()) if self.asked.process.wait() == 0 else 0)


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """The ranks come last, since they spin on the GPU for all of their share of it."""
    folder = tmp_path_factory.mktemp("on_demand", numbered=False)
    with ThreadPoolExecutor(len(WINDOWS)) as pool:
        others = {job: pool.submit(Trial, folder, job) for job in WINDOWS if job != "ranks"}
        wait(others.values())
        yield others | {"ranks": pool.submit(Trial, folder, "ranks")}


@pytest.fixture
def trial(trials, job):
    return trials[job].result()


def steps_of(window):
    first, last = map(int, window.split("-")[-2:])
    return range(first, last + 1)


@pytest.mark.parametrize("job", COMPARED)
def test_a_window_near_step_500_reads_as_one_from_the_start(trial):
    def described(found):
        columns = ["name", "count", "kernels", "flops", "bytes", "limit"]
        columns += ["tensor_core", "tc_source", "tc_precision"]
        return {
            view: sorted(str([row.get(column) for column in columns]) for row in found.tables[view])
            for view in ("layer", "call", "kernel")
        }

    trial.from_start.steps()
    first = steps_of(trial.windows[0])[0]
    expected = report(trial.from_start.path, "--steps=501-502")
    assert first >= 490 and expected.model["gpu_ns"] > 0
    for window in (trial.windows[0], trial.windows[-1]):
        middle = "--steps={}-{}".format(*steps_of(window)[1:3])
        assert described(report(window, middle)) == described(expected)


@pytest.mark.parametrize("job", WINDOWS)
def test_the_job_has_its_bare_results_and_no_word_of_trouble(trial):
    results, bare = ([step[0] for step in job.steps()] for job in (trial.asked, trial.bare))
    assert results == bare[: len(results)]
    lines = trial.asked.path.with_suffix(".log").read_text().splitlines()
    said = [line.split()[1] for line in lines if line.startswith("nvtxauto:")]
    assert said == ["to", "recorded"], lines


@pytest.mark.parametrize("job", WINDOWS)
def test_each_window_has_all_of_its_steps_on_all_ranks(trial, job):
    kernels = set()
    for window in trial.windows:
        found = report(window, "--steps=all")
        steps = {name: row for name, row in found.steps.items() if name.startswith("step")}
        assert list(steps) == [f"step {number}" for number in steps_of(window)], window
        assert len(found.ranks) == 1 + (job == "ranks") and "incomplete" not in found.notes, window
        kernels |= {row["kernels"] for row in steps.values()}
    assert min(kernels) > 0 and (len(kernels) == 1 or job == "threads")


@pytest.mark.parametrize("job", WINDOWS)
def test_memory_is_level_and_no_window_holds_the_job_for_long(trial, job):
    _, seconds, resident = zip(*trial.asked.steps())
    fifth = steps_of(trial.windows[4])[-1]
    growth, hold = resident[-1] - resident[fifth], max(seconds[490:]) - statistics.median(seconds)
    print(f"{job}: grew {growth / 1e6:.1f} MB from window 5 on, held {1e3 * hold:.0f} ms at most")
    assert growth < 16e6 and hold < 0.2
