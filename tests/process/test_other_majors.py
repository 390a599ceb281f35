"""Majors that are not served, and a driver too old to name kernels. All are stand-ins."""

import pytest
from built import STANDINS
from made_trace import OPAQUE, SMALL, TENSOR, MadeTrace
from recordings import JOB, only_line, two_layers

VERSIONS = {
    "older": ["libcublas.so.11", "libcudart.so.11.0", "libcudnn.so.7"],
    "later": ["libcublas.so.14", "libcudart.so.14", "libcudnn.so.10"],
}
KERNELS = ["in_cublasSgemm_v2", "in_cudnnConvolutionForward", "own"]

ages = pytest.mark.parametrize("age", VERSIONS)


def told(line):
    names, _, rest = line.removeprefix("nvtxauto: calls to ").partition(" get no ranges")
    assert "their kernels do" in rest
    return sorted(names.split(", "))


@ages
@pytest.mark.parametrize("route", ["linked", "by_dlsym"])
def test_calls_pass_through_their_kernels_get_ranges_and_the_user_is_told(watch, age, route):
    job = watch(f"other_majors-{age}", route)
    assert job.paths == KERNELS
    assert told(only_line(job.stderr)) == VERSIONS[age]


def test_each_is_told_of_once_whatever_threads_and_libraries_come(watch):
    job = watch("other_majors-older", "on_threads_that_load_more")
    assert sorted(job.paths) == sorted(4 * KERNELS)
    assert sorted(n for line in job.stderr.splitlines() for n in told(line)) == VERSIONS["older"]


def test_one_that_is_loaded_later_is_told_of_then(watch):
    job = watch("other_majors-later", "loaded_late")
    assert job.paths == [*KERNELS, "in_cublasLtMatmul"]
    assert list(map(told, job.stderr.splitlines())) == [VERSIONS["later"], ["libcublasLt.so.11"]]


def test_quiet_means_quiet(watch):
    assert watch("other_majors-older", "linked", NVTXAUTO_LOG="quiet").stderr == ""


@ages
def test_their_kernels_are_in_the_report(preloaded, whole, age):
    preloaded(f"other_majors-{age}", "linked")
    assert whole().sums("kernel", "count") == dict.fromkeys(KERNELS, 1)


def test_one_runtime_is_never_asked_about_anothers_kernel(watch):
    job = watch("other_majors-older", "two_runtimes", rules="[rule]\nlayer = {api}")
    assert job.paths == ["cuLaunchKernel > from_12", "cudaLaunchKernel > from_13"]


@pytest.fixture
def old_driver(tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(STANDINS / "libcuda-old.so.1")
    return {"LD_LIBRARY_PATH": f"{tmp_path}:{STANDINS}"}


def test_with_an_old_driver_a_recording_gives_the_same_report(
    preloaded, whole, exported, old_driver
):
    preloaded(*JOB, NVTXAUTO_OUTPUT="new")
    job = preloaded(*JOB, **old_driver)
    assert "reports take their names from the trace" in only_line(job.stderr)
    old, new = whole(), whole("new")
    assert old.sums("kernel") == new.sums("kernel") and "standin_sgemm" in old.kernels
    assert old.sums("layer") == two_layers(10)
    assert {"kernel", *old.kernels} <= {event.get("name") for event in exported()}


@pytest.mark.parametrize("order", [1, -1], ids=["around the launch", "inside it"])
def test_with_an_old_driver_an_nsys_trace_gives_the_names(report, order):
    """The second is where a static runtime's ranges lie."""
    made = MadeTrace()
    with made.step(0), made.layer("only"):
        for name in [TENSOR, SMALL, OPAQUE] * 2:
            outer, inner = [made.ours("kernel", "kernel"), made.launch()][::order]
            with outer, inner:
                made.run(name, 1000)
    found = report(made, "--steps=all")
    names = [TENSOR, "vectorized_elementwise_kernel<FillFunctor float>", OPAQUE]
    assert found.sums("kernel") == dict.fromkeys(names, 2000)
    assert found.sums("layer") == {"only": 6000}
    assert found.kernels[TENSOR]["tensor_core"] == "yes"
