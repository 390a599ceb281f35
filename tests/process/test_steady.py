"""A steady step allocates nothing, takes no mutex and makes no system call."""

import pytest
from built import BUILD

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
