"""Traps that the loader sets for a preload. tests/support/guards.py lists each with its guard."""

import re
import subprocess

import pytest
from built import LIBRARY, PROGRAMS, ROOT, TOOL
from guards import GUARDS

LOOKED_UP_GEMM = "gemm fp32 m=2 n=3 k=4 NN cublasSgemm_v2 > standin_sgemm"
LIFELONG = f"{LIBRARY}:{PROGRAMS / 'liblifelong_plugin.so'}"


@pytest.mark.parametrize("order", [1, -1])
def test_an_allocator_can_call_dlsym_from_its_first_malloc(watch, order):
    preloads = [str(LIBRARY), str(PROGRAMS / "libodd_heap.so")][::order]
    assert watch("loading", "by_dlsym", LD_PRELOAD=":".join(preloads)).paths == [LOOKED_UP_GEMM]


@pytest.mark.parametrize("tool", [TOOL, None, "nonesuch.so"], ids=["tool", "none", "missing"])
def test_the_first_call_leaves_no_dlerror(watch, tool):
    job = watch("linked", "no_dlerror", NVTX_INJECTION64_PATH=tool, STANDIN_TRACE=1)
    assert job.stdout == "cuGraphLaunch\n"


@pytest.mark.parametrize("tool", [TOOL, None, "absent.so"], ids=["tool", "none", "missing"])
def test_the_first_call_keeps_a_waiting_dlerror(watch, tool):
    job = watch("linked", "waiting_dlerror", NVTX_INJECTION64_PATH=tool, STANDIN_TRACE=1)
    assert job.stdout == "cuGraphLaunch\n"


def test_the_first_recorded_call_keeps_a_waiting_dlerror(preloaded):
    preloaded("linked", "waiting_dlerror")


def test_a_function_that_the_driver_lacks_stays_null(watch):
    assert watch("loading", "null_answers").ranges == []


def test_past_the_last_slot_the_job_gets_the_real_pointers(watch):
    job = watch("loading", "more_functions_than_slots")
    assert job.stdout == "4094\n"  # and the look-up itself, and one launch
    assert job.paths == ["graph cuGraphLaunch"]
    assert job.stderr.count("more than 4096 functions") == 1


def test_both_forms_of_the_drivers_look_up_keep_their_arguments(watch):
    assert watch("loading", "both_forms_of_the_look_up").paths == ["graph cuGraphLaunch"] * 2


def test_libraries_are_still_found_by_their_loaders_run_path(watch):
    assert watch("loading", "by_run_path", LD_LIBRARY_PATH=None).paths == [LOOKED_UP_GEMM]


def test_a_constructor_can_wait_for_a_thread_that_uses_the_gpu(watch):
    assert watch("loading", "constructor_that_waits").paths[-1] == "awaited"


def test_a_constructor_can_wait_for_a_thread_that_is_recorded(preloaded, whole):
    preloaded("loading", "constructor_that_waits")
    assert whole().kernels["awaited"]["count"] == 1


def test_a_constructor_can_wait_for_the_call_that_would_load_the_tool(watch):
    assert watch("loading", "constructor_that_waits_for_the_first_call").paths == ["after"]


def test_a_constructor_can_wait_for_the_call_that_would_load_the_recorder(preloaded, whole):
    preloaded("loading", "constructor_that_waits_for_the_first_call")
    assert whole().kernels["after"]["count"] == 1


def test_a_call_can_wait_for_a_thread_that_calls_and_forks(watch):
    job = watch("awkward", "call_that_waits_for_a_thread")
    assert sorted(r.fields["m"] for r in job.ranges if r.op) == [1, 2, 3]


@pytest.mark.parametrize("command", [["linked", "launch_forms"], ["events", "capture"]])
def test_the_driver_gets_no_call_of_ours_but_for_names(watch, command):
    bare = watch(*command, STANDIN_TRACE=1, LD_PRELOAD=None).stdout
    assert bare and watch(*command, STANDIN_TRACE=1).stdout == bare


def test_grandchildren_still_have_the_preload(watch):
    job = watch("/usr/bin/env", "env", PROGRAMS / "loading", "by_dlsym")
    assert job.paths == [LOOKED_UP_GEMM]


def test_calls_before_our_constructor_and_after_our_destructor(watch):
    rules = "[rule]\nop = kernel\nlayer = In {kernel}"
    job = watch("/bin/true", LD_PRELOAD=LIFELONG, rules=rules)
    assert job.paths == ["In before > before", "In after > after"]


def test_a_call_before_our_constructor_is_recorded(preloaded, whole):
    preloaded("/bin/true", LD_PRELOAD=LIFELONG)
    assert whole().kernels["before"]["count"] == 1


def test_a_child_can_load_libraries_after_a_fork_amid_our_look_up(watch):
    job = watch("forking", "beside_a_paused_thread", PAUSE_IN_LOADER=1)
    assert job.paths.count("layer > in_child") == 1


def test_a_fork_does_not_wait_for_ever_for_a_look_up_that_the_job_holds_up(watch):
    assert watch("forking", "beside_a_scan_that_waits_for_it").stderr == ""


def test_a_child_has_steps_after_a_fork_amid_the_start_of_one(watch):
    job = watch("forking", "beside_a_paused_thread", RANGE_LOG_PAUSES_IN_START=1)
    assert job.paths.count("layer > in_child") == 1


@pytest.mark.parametrize("scenario", ["all_on_a_small_stack", "forked_from_a_small_stack"])
def test_a_tool_that_needs_much_stack_loads_from_the_smallest(watch, scenario):
    job = watch("awkward", scenario, KERNEL="last", RANGE_LOG_NEEDS_STACK=1)
    assert job.paths[-1].endswith("last")


def test_each_thread_gives_us_a_few_words_of_its_stack():
    segments = subprocess.check_output(["readelf", "-lW", LIBRARY], text=True)
    size = re.search(r"TLS(?: +\S+){4} +(\S+)", segments)[1]
    assert int(size, 16) <= 64


@pytest.mark.parametrize("guard", GUARDS, ids=lambda guard: guard.name)
def test_each_listed_guard_is_still_in_the_code(guard):
    file, _, test = guard.test.partition("::")
    assert (ROOT / guard.file).read_text().count(guard.code) == 1
    assert f"def {test.partition('[')[0]}(" in (ROOT / "tests/process" / file).read_text()
