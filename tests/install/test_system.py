"""A system install, in a mount namespace where /usr/local and /etc are scratch folders."""

import shlex
import sys
from pathlib import Path

import pytest
from built import BUILD
from installs import ANSWER, IN_PRIVATE_MOUNTS, MESON, release_wheel, skip_unless_mounting_works

HIDE_THE_SYSTEM = """
mkdir -p local etc cache
[ -f etc/passwd ] || cp -r /etc/ld.so.* /etc/passwd etc
mount --bind local /usr/local
mount --bind etc /etc
mount --bind cache /var/cache
PATH=/usr/local/bin:$PATH:/usr/sbin:/sbin
"""
JOB = "NVTXAUTO_OUTPUT=out LD_PRELOAD=libnvtxauto.so ./dense 30"


@pytest.fixture
def on_system(shell):
    skip_unless_mounting_works("mount --bind /tmp /usr/local")
    if Path(sys.executable).resolve().is_relative_to("/usr/local"):
        pytest.skip("this Python is in /usr/local, which the test hides")
    return lambda script: shell(HIDE_THE_SYSTEM + script, inside=IN_PRIVATE_MOUNTS)


def test_after_meson_install_the_bare_name_can_be_preloaded(on_system):
    assert "cannot be preloaded" in on_system(JOB)
    on_system(shlex.join([*MESON, "install", "-C", str(BUILD), "--no-rebuild"]))
    assert ANSWER in on_system(f"{JOB}; nvtxauto report out")


def test_after_pip_install_and_ldconfig_the_bare_name_can_be_preloaded(on_system):
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--prefix=/usr/local"]
    on_system(f"{shlex.join([*pip, str(release_wheel())])}; ldconfig -X")
    assert ANSWER in on_system(f"{JOB}; nvtxauto report out")
