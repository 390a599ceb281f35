"""Tensor Core verdicts from cubins that nvcc builds, which a job loads on the stand-in driver."""

import shutil
import subprocess
from collections import Counter

import made_cubins
import pytest
from built import ROOT, need
from made_cubins import ARCHITECTURES, CALLERS, FMA_LOOPS, KERNELS, NONE, kernel

BF16, FP16, EITHER = (("yes", "code", types) for types in ("bf16", "fp16", None))
NO, UNKNOWN = ("no", "code", None), ("unknown", None, None)
SEEDS = ROOT / "tests/fuzz/seeds/cubin"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Gives a cubin's path, and its kernels' registers."""
    need(shutil.which("nvcc"), "nvcc 13")
    folder = tmp_path_factory.mktemp("cubins")

    def start(name, ptx, architecture="80", *options):
        path = folder / f"{name}.cubin"
        return path, made_cubins.build(path, architecture, ptx, *options)

    return start


def verdict(row):
    return row["tensor_core"], row["tc_source"], row["tc_precision"]


@pytest.fixture
def launch_all(preloaded, whole):
    def start(path, registers):
        launches = [f"launch=1,{count},{name}" for name, count in registers.items()]
        preloaded("modules", f"load=1,{path}", *launches)
        return whole()

    return start


@pytest.fixture
def verdicts(launch_all):
    def start(path, registers):
        rows = launch_all(path, registers).kernels
        return {name: verdict(rows[name]) for name in registers}

    return start


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_matrix_instruction_is_found_with_its_precision(build, verdicts, architecture):
    kernels = {name: row for name, row in KERNELS.items() if architecture in row[1]}
    ptx = "".join(kernel(name, body) for name, (_, _, body) in kernels.items())
    assert verdicts(*build(architecture, ptx, architecture)) == {
        name: NO if types == NONE else ("yes", "code", types)
        for name, (types, _, _) in kernels.items()
    }


def test_code_outweighs_a_name_and_counts_in_the_share(build, launch_all):
    bodies = {"cupy_add": KERNELS["bf16"][2] + KERNELS["tf32"][2], "nvjet_hsh_3000": ""}
    found = launch_all(*build("named", "".join(kernel(*row) for row in bodies.items())))
    assert [verdict(found.kernels[name]) for name in [*bodies, "start"]] == [
        ("yes", "code", "tf32+bf16"),
        NO,
        UNKNOWN,
    ]
    assert [found.model[c] for c in ("gpu_ns", "tc_ns", "tc_unknown_ns")] == [5000, 1000, 1000]


def test_a_product_of_plain_fmas_gets_advice_and_a_polynomial_does_not(build, launch_all):
    found = launch_all(*build("loops", FMA_LOOPS))
    assert verdict(found.kernels["tiled"]) == verdict(found.kernels["polynomial"]) == NO
    (advice,) = (row for row in found.advice if row["cause"] == "plain_kernel")
    assert advice["example"] == "tiled" and "tl.dot" in advice["remedy"]


def test_an_unlisted_kernel_with_no_product_may_be_waiting_for_a_rank(build, preloaded, report):
    path, _ = build("waits", kernel("spins_10000000", "") + kernel("cupy_add_10000000", ""))
    spins, adds = "launch=1,18,spins_10000000", "launch=1,18,cupy_add_10000000"
    for rank, step in enumerate([[adds, adds, spins, spins], [adds, spins, spins, spins]]):
        preloaded(
            "modules", f"load=1,{path}", *["step", *step, "wait"] * 8, RANK=rank, WORLD_SIZE=2
        )
    assert report("out").ranks["rank 0"]["straggler"] == "yes"


def test_a_device_function_counts_for_its_caller(build, verdicts):
    assert verdicts(*build("whole", CALLERS)) == {"calls": FP16, "calls_other": NO, "alone": NO}


def test_a_caller_is_unknown_where_device_functions_were_compiled_apart(build, verdicts):
    path, _ = build("apart", CALLERS, "80", "-rdc=true")
    linked = path.with_name("linked.cubin")
    subprocess.run(["nvlink", "-arch=sm_80", path, "-o", linked], check=True)
    expected = {"calls": UNKNOWN, "calls_other": UNKNOWN, "alone": NO}
    assert verdicts(linked, dict.fromkeys(expected, 24)) == expected


def test_a_cubin_of_cuda_12_is_read(verdicts):
    assert verdicts(SEEDS / "cuda_12", {"direct": 24, "divides": 16}) == {
        "direct": FP16,
        "divides": NO,
    }


@pytest.mark.parametrize("fault", ["sm_70", "sm_130", "truncated", "empty"])
def test_names_decide_where_the_code_cannot_be_read(build, verdicts, fault):
    path, registers = build(fault, kernel("k", KERNELS["bf16"][2]) + kernel("nvjet_hsh", ""))
    cubin = bytearray(path.read_bytes())
    if fault.startswith("sm_"):
        cubin[49] = int(fault[3:])  # in the ELF header's flags
    else:
        del cubin[len(cubin) // 2 if fault == "truncated" else 1 :]
    path.write_bytes(cubin)
    assert verdicts(path, registers) == {"k": UNKNOWN, "nvjet_hsh": ("yes", "name", None)}


@pytest.fixture(scope="module")
def bodies(build):
    """Of one name. Only `fma` can be told from the others by its registers."""
    built = {n: build(n, kernel("k", KERNELS[n][2])) for n in ("bf16", "fp16", "adds", "fma")}
    counts = [registers["k"] for _, registers in built.values()]
    assert counts[0] == counts[1] == counts[2] != counts[3]
    return built


@pytest.mark.parametrize(
    ("script", "counts"),
    [
        ("+bf16 +fma bf16 fma fma", {BF16: 1, NO: 2}),
        ("+bf16 +fma capture bf16 fma fma replay", {BF16: 1, NO: 2}),
        ("+bf16 +adds +fp16 bf16 adds adds fp16 fp16 fp16", {BF16: 1, NO: 2, FP16: 3}),
        ("+bf16 bf16 +adds adds adds +bf16 bf16 bf16", {BF16: 3, NO: 2}),
        ("+bf16 +bf16 +adds bf16 adds adds", {BF16: 1, NO: 2}),
        ("+bf16 capture bf16 replay +adds adds adds", {BF16: 1, NO: 2}),
        ("+bf16 +fp16 capture bf16 fp16 replay", {EITHER: 2}),
        ("+bf16 +adds bf16 capture bf16 adds replay", {BF16: 1, UNKNOWN: 2}),
        ("+bf16 " * 2000 + "bf16", {BF16: 1}),
        ("+bf16 +adds " * 300 + "bf16", {BF16: 1}),
    ],
    ids=lambda value: value[:50] if isinstance(value, str) else "",
)
def test_each_body_of_a_name_has_its_own_verdict(preloaded, whole, bodies, script, counts):
    preloaded("modules", *arguments_for(script, bodies))
    assert counts_of_k(whole()) == counts


def test_modules_that_were_loaded_before_the_window_are_known(preloaded, whole, bodies):
    script = "+bf16 +adds bf16 adds step bf16 step step adds step bf16 adds adds step bf16"
    preloaded("modules", *arguments_for(script, bodies), NVTXAUTO_STEPS="3-3")
    assert counts_of_k(whole()) == {BF16: 1, NO: 2}


def test_a_name_with_too_many_bodies_is_unknown(preloaded, whole, bodies, tmp_path):
    variants = {}
    for number in range(600):
        path, registers = bodies[["bf16", "adds"][number % 2]]
        variant = tmp_path / f"{number}.cubin"
        variant.write_bytes(path.read_bytes() + bytes(number))
        variants[str(number)] = variant, registers
    script = " ".join(f"+{name}" for name in variants) + " 598"
    preloaded("modules", *arguments_for(script, variants))
    assert counts_of_k(whole()) == {UNKNOWN: 1}


def test_each_window_has_its_own_bodies_whenever_they_were_loaded(preloaded, whole, bodies):
    """Before the first window, inside it, and while CUPTI is away again."""
    steps = ["+bf16", "", "", "bf16 +adds adds adds", "", "", "+fp16", "", "", "fp16 bf16 adds", ""]
    script = " ".join(f"step {step} wait" for step in steps)
    preloaded("modules", *arguments_for(script, bodies), NVTXAUTO_STEPS="3-3", NVTXAUTO_EVERY=6)
    assert counts_of_k(whole("out/steps-3-3")) == {BF16: 1, NO: 2}
    assert counts_of_k(whole("out/steps-9-9")) == {BF16: 1, NO: 1, FP16: 1}


@pytest.mark.parametrize("way", ["image", "file"])
@pytest.mark.parametrize(
    ("loaded", "counts"),
    [("+bf16 +fma", {BF16: 1, NO: 1}), ("+bf16 +fma +adds", {UNKNOWN: 1, NO: 1})],
)
def test_a_replay_has_the_code_of_cubins_from_before_the_window(
    preloaded, whole, bodies, way, loaded, counts
):
    script = f"{loaded} step step step capture bf16 fma replay step"
    preloaded("modules", *arguments_for(script, bodies, way), NVTXAUTO_STEPS="2-2")
    assert counts_of_k(whole()) == counts


def test_a_replay_of_a_librarys_body_that_was_never_met_is_unknown(preloaded, whole, bodies):
    script = "+bf16 +fma step step step fma capture bf16 replay step"
    preloaded("modules", *arguments_for(script, bodies), NVTXAUTO_STEPS="2-2")
    assert counts_of_k(whole()) == {NO: 1, UNKNOWN: 1}


def test_a_kernel_that_got_an_unloaded_ones_handle_has_its_own_name_and_code(
    build, preloaded, whole, bodies
):
    old, counts = build("old", kernel("old", KERNELS["adds"][2]))
    new, registers = bodies["bf16"]
    tuning = [f"load=1,{old}", f"launch=1,{counts['old']},old", "unload"]
    preloaded("modules", *tuning, f"load=2,{new}", *[f"launch=2,{registers['k']},k,old"] * 2)
    found = whole()
    assert counts_of_k(found) == {BF16: 2} and found.kernels["old"]["count"] == 1


def arguments_for(script, bodies, way="load"):
    """+BODY loads it as a new module, and BODY launches from the latest such."""
    modules = {}
    for index, word in enumerate(script.split(), 1):
        if word.startswith("+"):
            modules[word[1:]] = index
            yield f"{way}={index},{bodies[word[1:]][0]}"
        elif word in bodies:
            yield f"launch={modules[word]},{bodies[word][1]['k']},k"
        else:
            yield word


def counts_of_k(report):
    counts = Counter()
    for row in report.tables["kernel"]:
        if row["name"] == "k":
            counts[verdict(row)] += row["count"]
    return counts
