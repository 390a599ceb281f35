"""Jobs in hard places: odd company, forks, no memory, no stack, and other users' rights."""

import itertools
import os
import shutil
import subprocess

import pytest
from built import COMMAND, LIBRARY, PROGRAMS, ROOT, STANDINS, TOOL, need
from recordings import EXAMPLE, JOB, RULES, example_layers, two_layers

ODD_HEAP = f"{LIBRARY}:{PROGRAMS / 'libodd_heap.so'}"
in_either_order = pytest.mark.parametrize("order", [1, -1], ids=["we first", "we last"])


def system_library(name):
    path = subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
    return need(os.path.isabs(path) and path, name)


@in_either_order
@pytest.mark.parametrize("name", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libasan.so"])
def test_another_allocator_changes_nothing(watch, preloaded, whole, name, order):
    preloads = ":".join([str(LIBRARY), system_library(name)][::order])
    variables = {"NVTXAUTO_RULES": RULES, "ASAN_OPTIONS": "detect_leaks=0"}
    alone = watch(EXAMPLE, "3", **variables)
    expected = alone.stdout, alone.stderr, alone.paths
    beside = watch(EXAMPLE, "3", LD_PRELOAD=preloads, **variables)
    assert (beside.stdout, beside.stderr, beside.paths) == expected
    assert preloaded(EXAMPLE, "3", LD_PRELOAD=preloads, **variables).stderr == ""
    assert whole().sums("layer") == example_layers(3)


def build_with_address_sanitizer(run, compiler, more=""):
    source = """
        int cuModuleGetFunction(void **, void *, const char *);
        int cuLaunchKernelEx(void *, void *, void *, void *);
        int main(void) {
            void *kernel;
            cuModuleGetFunction(&kernel, 0, "_Z7checkedv");
            return cuLaunchKernelEx(0, kernel, 0, 0);
        }"""
    need(shutil.which(compiler), compiler)
    flags = ["-fsanitize=address", "-no-pie"]  # older runtimes fail at some random addresses
    run(compiler, *flags, "-xc", "-", f"-L{STANDINS}", "-lcuda", stdin=source + more)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_job_built_with_address_sanitizer_runs_unedited(run, watch, tmp_path, compiler):
    build_with_address_sanitizer(run, compiler)
    job = watch(tmp_path / "a.out", ASAN_OPTIONS="detect_leaks=0")
    assert (job.paths, job.stderr) == (["checked"], "")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_job_built_with_address_sanitizer_may_have_its_own_defaults(run, compiler):
    defaults = 'const char *__asan_default_options(void) { return "detect_leaks=0"; }'
    build_with_address_sanitizer(run, compiler, defaults)
    job = run(COMMAND, "run", "./a.out", NVTX_INJECTION64_PATH=TOOL)
    assert (job.paths, job.stderr) == (["checked"], "")


def test_500_forks_while_8_threads_make_calls(watch):
    job = watch("forking", "beside_busy_threads")
    kernels = [r for r in job.ranges if r.level == "kernel"]
    assert len({r.process for r in kernels if r.name == "in_child"}) == 500
    assert [r.name for r in kernels].count("in_parent") == 8001


def test_500_forks_while_8_threads_are_recorded(preloaded, whole):
    assert preloaded("forking", "beside_busy_threads").stderr == ""
    assert whole().sums("kernel", "count") == {"in_parent": 8001}


def at_each_allocation(tmp_path, start, fault):
    """Runs the job with the fault at each of our allocations in turn."""
    for place in itertools.count(1):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        job = start(LD_PRELOAD=ODD_HEAP, HEAP_FAULT=fault, HEAP_FAULT_AT=place)
        if not (tmp_path / "faulted").exists():
            assert place > 3
            return
        (tmp_path / "faulted").unlink()
        yield job


def test_a_fork_while_another_thread_is_at_any_of_our_allocations(watch, tmp_path):
    def start(**variables):
        return watch("forking", "beside_a_paused_thread", NVTXAUTO_RULES=RULES, **variables)

    for job in at_each_allocation(tmp_path, start, "pause"):
        assert job.paths.count("layer > in_parent") == 3


def named_calls(job):
    return [r.path for r in job.ranges if r.level == "call"]


@pytest.mark.parametrize("fault", ["once", "onward"])
@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ([EXAMPLE, "3"], RULES),
        ([EXAMPLE, "3"], None),
        (["cudnn_graphs", "matmuls"], None),
        (["recorded", "steps"], None),
    ],
    ids=["rules", "no rules", "cudnn", "marked"],
)
def test_any_of_our_allocations_can_fail_and_no_name_is_wrong(
    watch, tmp_path, command, rules, fault
):
    def start(**variables):
        return watch(*command, **{"NVTXAUTO_RULES": rules, "NVTXAUTO_LOG": "info"} | variables)

    built_in = named_calls(start(NVTXAUTO_RULES=None))
    well = start()
    expected = named_calls(well)
    for job in at_each_allocation(tmp_path, start, fault):
        assert job.stdout == well.stdout and "more than" not in job.stderr
        calls = named_calls(job)
        right = built_in if "built-in names" in job.stderr else expected
        assert calls == right[: len(calls)]
        assert calls in (right, []) or "out of memory" in job.stderr


@pytest.mark.parametrize("fault", ["once", "onward"])
def test_any_of_the_recorders_allocations_can_fail(preloaded, whole, tmp_path, fault):
    def start(**variables):
        return preloaded(*JOB, **variables)

    for job in at_each_allocation(tmp_path, start, fault):
        assert job.stdout == "done\n"
        if not job.stderr and fault == "once":
            found = whole()
            assert found.notes or sum(found.sums("layer").values()) == sum(two_layers(10).values())


def longest_symbol():
    rows = (ROOT / "tests/data/tensor-core-kernels.tsv").read_text().splitlines()
    return max((row.split("\t")[-1] for row in rows), key=len)


@pytest.mark.parametrize(
    "variables",
    [{}, {"NVTXAUTO_LOG": "debug", "NVTXAUTO_RULES": RULES}, {"NVTXAUTO_STEPS": "1-3"}],
    ids=["plain", "rules and log", "window"],
)
def test_all_calls_can_come_from_the_smallest_stack(watch, preloaded, whole, variables):
    command, variables = (
        ["awkward", "all_on_a_small_stack"],
        variables | {"KERNEL": longest_symbol()},
    )
    assert "Kernel<" in watch(*command, **variables).paths[-1]
    preloaded(*command, **variables)
    assert whole().layers["first"]["count"] >= 3


def test_it_is_inert_in_a_setuid_program(run, tmp_path):
    """The loader ignores LD_PRELOAD there, so it is linked in, as by /etc/ld.so.preload."""
    source = """
        #include <stdio.h>
        #include <sys/auxv.h>
        int cuGraphLaunch(void *, void *);
        int main(void) { printf("%lu\\n", getauxval(AT_SECURE)); return cuGraphLaunch(0, 0); }"""
    libraries = ["-Wl,--no-as-needed", LIBRARY, STANDINS / "libcuda.so.1"]
    run(
        "gcc",
        "-xc",
        "-",
        "-xnone",
        *libraries,
        f"-Wl,-rpath,{LIBRARY.parent}:{STANDINS}",
        stdin=source,
    )
    noisy = {"NVTXAUTO_LOG": "debug", "NVTXAUTO_RULES": "nonesuch", "NVTXAUTO_OUTPUT": "out"}
    assert run("./a.out", NVTX_INJECTION64_PATH=TOOL).paths == ["graph cuGraphLaunch"]

    if os.geteuid() != 0:
        pytest.skip("only root can run a program as another user")
    (tmp_path / "a.out").chmod(0o4755)
    as_another_user = ["setpriv", "--ruid=1", "./a.out"]
    for variables in [noisy, noisy | {"NVTX_INJECTION64_PATH": TOOL}]:
        job = run(*as_another_user, **variables)
        assert (job.stdout, job.stderr) == ("1\n", "")
        assert [path.name for path in tmp_path.iterdir()] == ["a.out"]
