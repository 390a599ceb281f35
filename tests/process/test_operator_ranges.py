"""Operator ranges, on a CPU build of PyTorch."""

from pathlib import Path

import pytest
import range_log
from built import torch_python
from recorded import OPERATOR_CATEGORY, OPERATOR_STEP_CATEGORY

JOB = Path(__file__).with_name("operators_job.py")


@pytest.fixture
def play(watch):
    def start(*scene, **more):
        job = watch(torch_python(), JOB, *map(str, scene), **more)
        assert "nvtxauto:" not in job.stderr
        return job

    return start


def launches(job):
    """Each kernel, with the innermost operator that is open as its range ends."""
    found, operators, kernel = [], [], None
    for kind, _, _, domain, category, _, _, name in range_log.read_events(job.log, {"push", "pop"}):
        if domain == "Operators" and kind == "push":
            assert int(category) == OPERATOR_CATEGORY
            operators.append(name)
        elif domain == "Operators":
            operators.pop()
        elif kind == "push" and category.startswith("7690017"):
            kernel = name
        elif kind == "pop" and kernel:
            found.append((kernel, operators[-1] if operators else None))
            kernel = None
    assert not operators
    return found[1:]


def steps(job):
    """Each step's mark as a letter, or l if it was only listened to."""
    letters, kinds = [], {"start", "push", "mark"}
    marks = {"heard": "h", "repeated": "r", "of passes repeated": "p"}
    for _, _, _, domain, category, _, _, name in range_log.read_events(job.log, kinds):
        if name.startswith("step "):
            letters.append("-")
        elif int(category) == OPERATOR_STEP_CATEGORY:
            letters[-1] = marks[name.removeprefix("operators ")]
        elif domain == "Operators" and letters:
            letters[-1] = "l"
    return "".join(letters)


def test_a_kernel_has_its_innermost_operator_with_all_arguments(play):
    assert launches(play("arguments")) == [
        ("pair", "job::pair bf16:4x6 int64:"),
        ("pair", "job::pair bf16:4x6 bf16:4x6#0"),
        ("pair", "job::pair bf16:6x4 bf16:4x6#6"),
        ("pair", "job::pair fp32:7x4#10 fp32:0x3"),
        ("pair", "job::pair fp32:2x5x3x1x1x2#12 ?"),
        ("pair", "job::pair bf16:4x6 ?"),
        ("mixed", "job::mixed (bf16:4x6;_;bool:4x6) (0;-1) 1 _ _"),
        ("mixed", "job::mixed (bf16:216;fp32:10) () 0 _ _"),
        ("lists", "job::lists (bf16:4x6) (bf16:4x6#0) (bf16:4x6)"),
        ("before", "job::outer bf16:4x6 0"),
        ("pair", "job::pair bf16:6 _"),
        ("after", "job::outer bf16:4x6 0"),
        ("before", "job::outer bf16:4x6 1"),
        ("pair", "job::pair bf16:6 _"),
        ("alone", None),
    ]


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([10, 10, 10, 10, 20, 10, 10, 10, 10], "lhrr-rllr"),  # another grid, once
        ([10, 20, 10, 20, 10, 20], "llhhrr"),  # two kinds take turns
        ([10, 11, 12, 12, 12], "lllll"),  # shapes change where grids do not
    ],
)
def test_listening_stops_only_while_steps_repeat(play, lengths, expected):
    assert steps(play("steps", *lengths)) == expected


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ("10+10 10+10 10+10 10", "lhrp"),
        ("10+10 10+10 10+10 10+20", "lhrp"),
        ("10+10 10+10 10+10 20+10", "lhr-"),
        ("11+20 10+10 10+10 10+30", "llh-"),  # shapes have differed where grids did not
        ("10+20 11+20 10+10 10+10 10+30", "lllh-"),
    ],
)
def test_a_step_that_only_logs_otherwise_repeats_its_passes(play, lengths, expected):
    assert steps(play("logging", *lengths.split())) == expected


def test_a_windows_first_step_is_heard_whole(play):
    assert steps(play("steps", *[10] * 8, NVTXAUTO_STEPS="3-6")) == "lhrr"


@pytest.mark.parametrize(
    ("every", "expected"),
    [(4, "lhlllllhrrrrrrr"), (10, "lhlllllllllllll"), (100, "lhrrrrrrrrrrrrr")],
)
def test_a_window_listens_for_a_rarer_kind_of_step_that_came_before_it(play, every, expected):
    assert steps(play("taking_turns", every, NVTXAUTO_STEPS="40-54")) == expected


def test_pytorchs_profiler_and_a_forked_child_work_beside_it(play):
    job = play("profiling_and_forking")
    assert job.stdout == "[[[3], []]]\n3.0\n"
    assert launches(job) == [("pair", "job::pair fp32:3 _")] * 2


def test_a_record_that_the_job_names_and_ends_on_another_thread_is_no_operator(play):
    found = launches(play("ending_elsewhere"))
    assert found == [("inside", None), ("later", None), ("pair", "job::pair fp32:3 _")]


def test_pytorchs_callbacks_are_left_alone_once_the_process_exits(play):
    assert play("exiting").stdout == "0 0\n"
