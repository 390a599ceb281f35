"""A steady step allocates nothing, takes no mutex and makes no system call."""

import pytest
import range_log
from built import BUILD, real_library

BENCH = BUILD / "tests/bench"
RULES = "[rule]\nkernel = drop*\nlayer = dropout\n[rule]\nop = gemm|conv\nlayer = {op} {nth}\n"


@pytest.mark.parametrize("rules", [None, RULES], ids=["from the calls", "from rules"])
@pytest.mark.parametrize("kind", ["cublas", "cudnn"])
def test_only_the_first_steps_allocate(watch, kind, rules):
    tool = BENCH / "libidle_tool.so"
    job = watch(BENCH / "steady", kind, rules=rules, NVTX_INJECTION64_PATH=tool)
    bare = watch(BENCH / "steady", kind, LD_PRELOAD=None)
    assert int(job.stdout) > int(bare.stdout) + 48, "the preload's allocations are counted"
    assert job.stderr == ""


@pytest.mark.parametrize("kind", ["cublas", "cublaslt", "cudnn"])
def test_the_benchmarks_calls_are_described(watch, kind):
    """Else it would time less work than a job's calls take."""
    real = real_library("libcublasLt.so.13") if kind == "cublaslt" else None
    job = watch(BENCH / "calls", kind, stdin="steps 1 1 1\n", REAL_CUBLASLT=real)
    calls = [r for r in range_log.read_recording(job.log).ranges if r.level == "call"]
    assert len(calls) == 9 * 144 and all(call.payload for call in calls)
