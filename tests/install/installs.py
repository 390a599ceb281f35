"""What the install tests share. They run in scratch folders, with a user's bare environment."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from built import ROOT, VENDOR_INCLUDES, need

MESON = [sys.executable, "-m", "mesonbuild.mesonmain"]
VENDOR_ROOTS = "-Dvendor_roots=" + ",".join(
    str(next(parent for parent in (folder, *folder.parents) if parent.name == "include").parent)
    for folder in VENDOR_INCLUDES
)
RELEASE = ROOT / ".deps/release"
USERS_PATH = "/usr/bin:/bin"
IN_PRIVATE_MOUNTS = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]

# A step of examples/dense.c, by the stand-in GPU's times.
ANSWER = "A step: 86.0 us of kernels"


@dataclass
class Tree:
    prefix: Path
    python: Path
    variables: dict = field(default_factory=dict)
    build_log: str = ""


def call(*command, status=0, cwd=None, environment=os.environ, **variables):
    """Gives all that the command printed. A variable that is None is unset."""
    merged = {name: str(v) for name, v in {**environment, **variables}.items() if v is not None}
    process = subprocess.run(
        command,
        cwd=cwd,
        env=merged,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert process.returncode == status, process.stdout
    return process.stdout


def skip_unless_mounting_works(mounts, cwd=None):
    probe = [*IN_PRIVATE_MOUNTS, "sh", "-c", mounts]
    if subprocess.run(probe, cwd=cwd, capture_output=True, check=False).returncode:
        pytest.skip("the kernel denies a mount namespace")


def release_wheels():
    """By processor."""
    paths = os.environ.get("NVTXAUTO_TEST_WHEELS", "").splitlines()
    return {path.partition("manylinux_2_28_")[2][: -len(".whl")]: ROOT / path for path in paths}


def release_wheel(processor="x86_64"):
    return need(release_wheels().get(processor), "a release wheel; scripts/test-install builds it")


def copy_job(build, folder):
    """The example and its rules, and the stand-ins that it runs on in `gpu`."""
    (folder / "gpu").mkdir(parents=True)
    for library in (build / "tests/standins").rglob("lib*.so.*"):
        if library.is_file():
            shutil.copy(library, folder / "gpu")
    shutil.copy(build / "tests/programs/dense", folder / "dense")
    shutil.copy(ROOT / "examples/dense.rules", folder)
