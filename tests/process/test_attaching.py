"""CUPTI attaches for a window, and detaches after it where that is safe.

The stand-in stops a job where the real one would harm it. The word `cupti` prints a letter:
`-` for no CUPTI, `a` for one that is attached with its records off, and `R` for one that records.
"""

import pytest
from built import PROGRAMS
from recordings import only_line, two_layers

ONE = {"NVTXAUTO_STEPS": "3-4"}
EVERY = ONE | {"NVTXAUTO_EVERY": 8}
SAW_THREE_STEPS = "9 launches, 9 kernels\n"
THREE_PROFILED = "start_profiler train=3 stop_profiler finalize_profiler"


def watched(steps):
    """The GPU has caught up by the time that each step begins."""
    return f"repeat={steps} train=1 sync cupti end"


@pytest.fixture
def job(preloaded):
    def run(script, windows, **variables):
        return preloaded(PROGRAMS / "scripted", *script.split(), **windows | variables)

    return run


@pytest.fixture
def window(whole):
    return lambda first: whole(f"out/steps-{first}-{first + 1}")


def has_two_steps(found):
    return found.sums("layer") == two_layers(2)


@pytest.mark.parametrize(
    ("windows", "states"),
    [
        (ONE, "--RRR--------"),
        (EVERY, "--RRR-----RRR"),
        ({"NVTXAUTO_STEPS": "0-1"}, "RR-----------"),
        ({"NVTXAUTO_STEPS": "on-demand"}, "-------------"),
        ({}, "RRRRRRRRRRRRR"),
    ],
    ids=["one", "every", "first", "on demand", "none"],
)
def test_cupti_is_there_from_the_step_before_a_window_to_its_end(job, windows, states):
    assert job(watched(13), windows).stdout == states


def test_a_waiting_job_does_not_load_cupti(job):
    assert "libcupti" not in job("train=2", ONE, LD_DEBUG="files").stderr


def test_each_window_has_its_work_though_correlation_ids_start_again(job, window):
    assert job(watched(22), EVERY).stderr == ""
    assert all(has_two_steps(window(first)) and not window(first).notes for first in (3, 11, 19))


def test_kernels_find_their_launches_in_one_file_when_steps_are_numbered_anew(job, exported):
    assert job("repeat=12 launch=a launch=b sync end cupti train=6", ONE).stdout == "-"
    kernels = [line for line in exported() if line["kind"] == "kernel"]
    assert [kernel["layer"] for kernel in kernels] == 4 * [None] + 2 * ["first", "second", "second"]


def test_a_job_that_exits_in_a_window_leaves_cupti_before_its_exit_handlers(job, whole):
    assert job("train=5", ONE, STANDIN_LAG_MS=50).stderr == ""
    assert has_two_steps(whole())


def test_the_last_step_does_not_hold_our_wait_at_exit(job, window):
    job("train=5", EVERY, STANDIN_LAG_MS=600)
    assert window(3).steps["step 4"]["host_ns"] < 300_000_000


def test_a_window_opens_without_cupti_while_a_constructor_has_the_loaders_lock(preloaded, report):
    ran = preloaded("loading", "constructor_that_waits", NVTXAUTO_STEPS="1-1")
    assert "while CUPTI was attaching" in only_line(ran.stderr)
    assert "while CUPTI was attaching" in report("out").notes


def test_cupti_attaches_only_once_the_gpu_is_idle(job, window):
    """The profiler brings the stand-in's GPU to life, which then is 400 ms behind."""
    script = "sync start_profiler stop_profiler finalize_profiler train=3 cupti train=2 cupti"
    assert job(script, EVERY, STANDIN_LAG_MS=400).stdout.endswith("-R")
    assert has_two_steps(window(3))


def test_the_job_is_held_while_a_busy_gpu_catches_up(job):
    assert job("train=6 cupti", ONE, STANDIN_LAG_MS=100).stdout == "-"


def test_threads_that_have_ended_and_autograds_do_not_keep_cupti(job):
    assert job("helper=pt_autograd_0 train=4 thread train=2 cupti", ONE).stdout == "-"


@pytest.mark.parametrize(
    ("script", "variables", "cause"),
    [
        ("capture=a train=4 replay=a", {}, "CUDA graphs"),
        ("train=4", {"NVTXAUTO_COUNTERS": 1}, "counters"),
        ("train=4", {"STANDIN_CUPTI_VERSION": 23}, "12.6 or later"),
        ("helper=pt_nccl_watchdg train=4", {}, "other threads"),
        ("train=4", {"STANDIN_OTHER_CONTEXT": 1}, "several GPUs or contexts"),
        ("start_profiler stop_profiler finalize_profiler train=4", {}, "a profiler of its own"),
    ],
    ids=["graphs", "counters", "old", "threads", "context", "profiler"],
)
def test_where_detaching_is_in_doubt_cupti_stays_and_the_report_says_why(
    job, window, script, variables, cause
):
    ran = job(f"{script} {watched(9)}", EVERY, **variables)
    assert ran.stdout.endswith("RaaaaaRRR") and ran.stderr == ""
    assert all(cause in window(first).notes for first in (3, 11))
    assert "4 to 9%" in window(11).notes and has_two_steps(window(11))


def test_cupti_stays_once_it_has_been_detached_a_thousand_times(job):
    ran = job("train=6 repeat=1100 sync cupti train=8 end", EVERY)
    assert ["-" in ran.stdout[1000:], ran.stdout[:1000]] == [False, 1000 * "-"]


def test_a_gpu_that_waits_for_the_job_holds_it_only_so_long(job, whole):
    assert job("train=6 cupti sync step cupti", ONE, STANDIN_STALLED=1).stdout == "R-"
    assert has_two_steps(whole()) and "needs an idle GPU" in whole().notes


def test_the_jobs_profiler_works_before_between_and_after_windows(job, window):
    ran = job(f"repeat=3 {THREE_PROFILED} train=4 end", EVERY)
    assert (ran.stdout, ran.stderr) == (3 * SAW_THREE_STEPS, "")
    assert all(has_two_steps(window(first)) for first in (3, 11, 19))


def test_a_profiler_that_keeps_its_subscription_keeps_cupti(job):
    ran = job("repeat=2 start_profiler train=3 stop_profiler train=3 end", ONE)
    assert ran.stdout == 2 * SAW_THREE_STEPS and "TEARDOWN_CUPTI=1" in only_line(ran.stderr)


def test_the_jobs_profiler_works_where_cupti_stayed_for_a_graph(job, window):
    ran = job(f"capture=a train=7 {THREE_PROFILED} train=2 replay=a train=2", EVERY)
    assert (ran.stdout, ran.stderr) == (SAW_THREE_STEPS, "")
    assert window(11).sums("layer") == two_layers(3)


def test_a_window_that_is_due_while_the_jobs_profiler_runs_says_why_it_has_no_gpu_work(job, window):
    ran = job(f"train=2 {THREE_PROFILED} train=9", EVERY)
    assert ran.stdout == SAW_THREE_STEPS and "the job's own profiler" in only_line(ran.stderr)
    assert "the job's own profiler" in window(3).notes and not window(3).model["gpu_ns"]
    assert has_two_steps(window(11)) and "only ranges" not in window(11).notes


def test_a_profiler_that_starts_inside_a_window_ends_only_that_window(job, report, window):
    ran = job(f"train=4 {THREE_PROFILED} train=7", EVERY, STANDIN_LAG_MS=20)
    assert ran.stdout == SAW_THREE_STEPS
    stopped = report("out/steps-3-4", "--steps=all")
    assert "records from here on" in stopped.notes and stopped.sums("layer") == two_layers(1)
    assert has_two_steps(window(11))


def test_counters_are_sampled_again_after_the_jobs_profiler(job, window):
    slow = {"NVTXAUTO_COUNTERS": 1, "STANDIN_SLOWDOWN": 400, "STANDIN_LAG_MS": 20}
    assert job(f"train=6 {THREE_PROFILED} train=5", EVERY, **slow).stderr == ""
    for first in (3, 11):
        assert window(first).layers["first"]["tc_active"] == pytest.approx(0.6, abs=0.03)
