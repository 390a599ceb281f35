"""A late window's kernels have the code of libraries that were loaded before CUPTI attached."""

import shutil
import subprocess

import made_cubins
import pytest
from built import need
from made_cubins import KERNELS, kernel
from test_cubins import BF16, UNKNOWN, verdict

LIBRARY = r"""
__asm__(".section .rodata\n.globl fatbin\n.balign 8\nfatbin: .incbin \"k.fatbin\"\n.text");
#ifdef WRAPPED
extern const char fatbin[];
const struct { int magic, version; const void *data, *more; } image = {0x466243b1, 1, fatbin};
#else
__asm__(".globl image\n.set image, fatbin");
#endif
"""


@pytest.fixture
def pack(tmp_path):
    """Makes k.fatbin from a body of `k` for each architecture. Gives the registers of the first."""
    need(shutil.which("nvcc"), "nvcc 13")

    def start(bodies, mode="size"):
        images, counts = [], []
        for architecture, body in bodies.items():
            path = tmp_path / f"{architecture}.cubin"
            counts += made_cubins.build(path, architecture, kernel("k", KERNELS[body][2])).values()
            images += [f"--image3=kind=elf,sm={architecture},file={path}"]
        packing = [] if mode == "none" else ["--compress-all", f"--compress-mode={mode}"]
        command = ["fatbinary", f"--create={tmp_path}/k.fatbin", *packing, *reversed(images)]
        subprocess.run(command, check=True)
        return counts[0]

    return start


def library_in(folder, wrapped=True):
    build = ["cc", "-shared", "-fPIC", *["-DWRAPPED"] * wrapped, "-xc", "-", "-o", "libk.so"]
    subprocess.run(build, input=LIBRARY, text=True, cwd=folder, check=True)
    return f"library={folder}/libk.so"


@pytest.fixture
def replayed(preloaded, whole, tmp_path):
    """The verdict of `k` in a graph, after its fatbin was loaded from a library."""

    def start(registers, then=(), wrapped=True, **environment):
        graph = ["capture", f"launch=1,{registers},k", "replay", "wait"]
        script = [library_in(tmp_path, wrapped), *then, *["step"] * 3, *graph, "step"]
        preloaded("modules", *script, NVTXAUTO_STEPS="2-2", **environment)
        return verdict(whole().kernels["k"])

    return start


@pytest.mark.parametrize("wrapped", [True, False])
@pytest.mark.parametrize("mode", ["none", "speed", "size"])
def test_a_fatbin_is_read_however_it_is_packed(pack, replayed, mode, wrapped):
    assert replayed(pack({"90": "bf16", "80": "fp16"}, mode), wrapped=wrapped) == BF16


@pytest.mark.parametrize(
    ("gpu", "taken", "others"),
    [
        (89, "86", ["80", "90"]),
        (86, "80", ["75", "89"]),
        (90, "90a", ["90"]),
        (103, "100f", ["100a", "120"]),
        (103, "103a", ["100f"]),
        (121, "120", ["120a", "100f"]),
    ],
)
def test_the_body_is_the_one_that_the_gpu_would_run(pack, replayed, gpu, taken, others):
    registers = pack({taken: "bf16"} | dict.fromkeys(others, "fp16"))
    assert replayed(registers, STANDIN_ARCHITECTURE=gpu) == BF16


def test_a_fatbin_with_no_cubin_for_the_gpu_says_nothing(pack, replayed):
    assert replayed(pack({"80": "bf16", "100": "bf16"})) == UNKNOWN


def test_a_replay_does_not_get_a_librarys_code_where_ptx_has_its_name(pack, replayed):
    assert replayed(pack({"90": "bf16"}), then=["image=2,90.ptx"]) == UNKNOWN


def test_a_library_that_has_gone_is_not_read(pack, replayed):
    assert replayed(pack({"90": "bf16"}), then=["close"]) == UNKNOWN


@pytest.mark.parametrize("mode", ["speed", "size"])
@pytest.mark.parametrize("at", [12, 28, 32, 72], ids=["size", "entry", "packed", "unpacked"])
def test_a_fatbin_with_a_wrong_size_says_nothing(pack, replayed, tmp_path, mode, at):
    registers = pack({"90": "bf16"}, mode)
    with (tmp_path / "k.fatbin").open("r+b") as file:
        file.seek(at)
        file.write(b"\x01")
    assert replayed(registers) == UNKNOWN


@pytest.fixture
def asks_for_modules(preloaded, whole, tmp_path):
    """In a window that launches the `k` of 90.cubin, after those loads."""

    def start(registers, *loads):
        made_cubins.build(tmp_path / "start.cubin", "90", kernel("start", ""))
        script = [library_in(tmp_path), "image=1,start.cubin", "load=2,90.cubin", *loads, "sleep"]
        script += [*["step"] * 3, f"launch=2,{registers},k", "wait", "step"]
        job = preloaded("modules", *script, NVTXAUTO_STEPS="2-2", STANDIN_TELL_MODULES=1)
        assert verdict(whole().kernels["k"]) == BF16
        return "modules are asked for" in job.stdout

    return start


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        (".version 9.0 .entry other() {}", False),
        (".version 9.0 .entry other() {} .visible .entry\nk(.param .u64 data) {}", True),
        ("neither PTX nor a cubin", True),
    ],
    ids=["other PTX", "PTX of that name", "foreign"],
)
def test_a_window_asks_cupti_for_modules_only_where_a_name_does_not_tell_the_code(
    pack, asks_for_modules, tmp_path, text, asks
):
    (tmp_path / "text").write_text(text)
    assert asks_for_modules(pack({"90": "bf16"}), "image=3,text") == asks


@pytest.mark.parametrize(
    ("kind", "architecture", "asks"),
    [("elf", "100", False), ("ptx", "100", False), ("ptx", "80", True)],
)
def test_a_fatbin_with_no_cubin_for_the_gpu_matters_only_if_its_ptx_can_run(
    pack, asks_for_modules, tmp_path, kind, architecture, asks
):
    registers = pack({"90": "bf16", architecture: "fp16"})
    file = f"{architecture}.{'cubin' if kind == 'elf' else kind}"
    image = f"--image3=kind={kind},sm={architecture},file={file}"
    subprocess.run(["fatbinary", "--create=k.fatbin", image], cwd=tmp_path, check=True)
    assert asks_for_modules(registers, "image=3,90.cubin") == asks


def test_a_library_that_is_loaded_in_one_window_and_used_after_it_is_known_in_the_next(
    pack, preloaded, whole, tmp_path
):
    made_cubins.build(tmp_path / "first.cubin", "90", kernel("k", KERNELS["adds"][2]))
    made_cubins.build(tmp_path / "start.cubin", "90", kernel("start", ""))
    registers, steps = pack({"90": "bf16"}), ["step", "wait"] * 5
    script = ["image=1,start.cubin", "image=2,first.cubin", *["step"] * 3, library_in(tmp_path)]
    script += [*steps, "load=3,90.cubin", "sleep", *steps, f"launch=3,{registers},k", *steps]
    preloaded("modules", *script, NVTXAUTO_STEPS="2-2", NVTXAUTO_EVERY=10)
    assert verdict(whole("out/steps-12-12").kernels["k"]) == BF16
