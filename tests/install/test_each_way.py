"""Each way to install gives the whole product."""

import shutil
import sys
from pathlib import Path

import pytest
from built import ROOT, need
from installs import ANSWER, MESON, USERS_PATH, VENDOR_ROOTS, Tree, call, release_wheel

PYTHON = Path(sys.executable)


def in_new_venv(prefix, python, *to_install):
    call(python, "-m", "venv", prefix)
    pip = [prefix / "bin/python", "-m", "pip", "install", "--verbose", *to_install]
    # With no toolkit in sight, and no meson or ninja.
    log = call(*pip, cwd=prefix, PATH=USERS_PATH, CUDA_HOME=None, LIBRARY_PATH=None)
    return Tree(prefix, prefix / "bin/python", build_log=log)


def from_wheel(prefix, version):
    python = ROOT / f".deps/pythons/{version}/bin/python"
    need(python.exists(), f"Python {version}; scripts/test-install fetches it")
    return in_new_venv(prefix, python, "--no-index", release_wheel())


@pytest.fixture(scope="module")
def oldest_python(tmp_path_factory):
    return from_wheel(tmp_path_factory.mktemp("venv"), "3.9")


@pytest.fixture(scope="module")
def recent_python(tmp_path_factory):
    return from_wheel(tmp_path_factory.mktemp("venv") / "My Project", "3.14")


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    return in_new_venv(tmp_path_factory.mktemp("venv"), PYTHON, f"git+{ROOT.as_uri()}")


@pytest.fixture(scope="module")
def meson_then_moved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meson")
    build, prefix, moved = folder / "build", folder / "My Tools", folder / "opt/nvtxauto"
    options = [f"--prefix={prefix}", "--libdir=lib64", "--buildtype=plain", "-Dtests=disabled"]
    call(*MESON, "setup", build, ROOT, VENDOR_ROOTS, *options)
    log = call(*MESON, "install", "-C", build)
    shutil.rmtree(build)
    shutil.move(prefix, moved)
    (package,) = moved.glob("lib/python3*/*-packages")
    return Tree(moved, PYTHON, {"PYTHONPATH": package}, log)


@pytest.fixture(params=["oldest_python", "recent_python", "git_url", "meson_then_moved"])
def tree(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def as_user(shell, tree):
    path = f"{tree.prefix / 'bin'}:{tree.python.parent}:{USERS_PATH}"
    common = {"PATH": path, "PREFIX": tree.prefix, "PYTHON": tree.python, **tree.variables}
    return lambda script, **variables: shell(script, **common | variables)


def test_the_main_job_and_what_follows_it(as_user, tmp_path):
    printed = as_user("nvtxauto profile --steps 20-25 -o train -- python train.py")
    assert " in 'dense " in printed and ANSWER in printed

    as_user("nvtxauto report train -o train.html; nvtxauto export train -o train.json.gz")
    assert "dense 2" in (tmp_path / "train.html").read_text()
    assert '"step 20"' in as_user("zcat train.json.gz")
    assert "Nothing got slower" in as_user("nvtxauto diff train train --threshold 5")


def test_rules_are_learned_and_the_shipped_ones_found(as_user):
    assert "with 5 layers" in as_user("nvtxauto learn -o job.rules -- python train.py")
    assert ANSWER in as_user("nvtxauto profile -r job.rules -- python train.py")
    assert "gemm 1024x128x8" in as_user("nvtxauto profile -r by-shape -- python train.py")


def test_the_library_path_is_what_to_preload(as_user, tree):
    assert as_user('realpath "$(nvtxauto --library-path)"').startswith(f"{tree.prefix}/lib")
    as_user("NVTXAUTO_OUTPUT=out LD_PRELOAD=$(nvtxauto --library-path) python train.py")
    assert ANSWER in as_user("nvtxauto report out")


def test_the_python_package_finds_its_command_off_the_path(as_user, tree):
    as_user("nvtxauto profile -r dense.rules -o train -- python train.py")
    code = "import nvtxauto; print(nvtxauto.__file__, nvtxauto.load('train').layers)"
    printed = as_user('"$PYTHON" -c "$CODE"', CODE=code, PATH=USERS_PATH)
    assert printed.startswith(str(tree.prefix)) and "'Input projection'" in printed

    (package,) = tree.prefix.glob("lib/python3*/*-packages/nvtxauto")
    sources = ROOT / "python/nvtxauto"
    assert {p.name for p in package.glob("*.*")} == {p.name for p in sources.glob("*.*")}


def test_the_header_marks_a_layer(as_user, tmp_path):
    (tmp_path / "marked.c").write_text(
        """#include <nvtxauto.h>
        int cublasScopy_v2(void *handle, int n, const float *x, int incx, float *y, int incy);
        int main(void) {
            nvtxauto_layer_begin("Marked");
            cublasScopy_v2(NULL, 8, NULL, 1, NULL, 1);
            nvtxauto_layer_end();
        }"""
    )
    as_user('cc -I"$PREFIX/include" marked.c gpu/libcublas.so.13 -ldl')
    assert " in 'Marked'" in as_user("nvtxauto profile ./a.out")


def test_nothing_but_glibc_is_needed(as_user):
    needed = as_user(
        'readelf -d "$PREFIX"/{bin/nvtxauto,lib*/libnvtxauto.so,lib*/nvtxauto/*.so} | '
        r"sed -n 's/.*\(NEEDED\|PATH\).*\[\(.*\)\]/\2/p'"
    )
    names = {name.partition(".so")[0] for name in needed.split()}
    assert "libc" in names
    assert names <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64"}


def test_the_licence_notices_manual_and_completion_are_there(tree):
    for installed, source in {
        "share/doc/nvtxauto/LICENSE": "LICENSE",
        "share/doc/nvtxauto/NOTICE": "NOTICE",
        "share/bash-completion/completions/nvtxauto": "install/completion/nvtxauto",
    }.items():
        assert (tree.prefix / installed).read_text() == (ROOT / source).read_text()
    assert "NVTXAUTO_OUTPUT" in (tree.prefix / "share/man/man7/libnvtxauto.7").read_text()


def test_bash_completion_finds_the_script(as_user, tree):
    loader = Path("/usr/share/bash-completion/bash_completion")
    need(loader.exists(), "bash-completion")
    script = f"set +eu; source {loader}; _completion_loader nvtxauto; complete -p nvtxauto"
    assert "-F _nvtxauto " in as_user(script, XDG_DATA_DIRS=tree.prefix / "share")


def test_a_build_from_git_takes_every_header_from_its_requirements(git_url):
    summary = git_url.build_log.partition("Vendor headers")[2].partition("User defined options")[0]
    folders = [word for word in summary.split() if word.startswith("-I")]
    assert folders and all("/site-packages/nvidia/" in folder for folder in folders)


def test_meson_says_that_the_loader_does_not_search_a_private_prefix(meson_then_moved):
    assert "preload what 'nvtxauto --library-path' prints" in meson_then_moved.build_log


def test_pip_uninstall_leaves_no_file(tmp_path):
    tree = from_wheel(tmp_path / "venv", "3.14")
    call(tree.python, "-m", "pip", "uninstall", "--yes", "nvtxauto")
    left = [path for path in tree.prefix.rglob("*") if path.is_file()]
    assert not [path for path in left if "nvtxauto" in str(path.relative_to(tree.prefix))]


def test_a_missing_library_is_named_with_how_to_get_it(tmp_path):
    printed = call(*MESON, "setup", tmp_path / "b", ROOT, PKG_CONFIG_LIBDIR=tmp_path, status=1)
    assert (
        "static libraries of: inih, LZ4, SQLite" in printed and "apt install pkg-config" in printed
    )
