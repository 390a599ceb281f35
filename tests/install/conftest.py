import pytest
from built import BUILD
from installs import USERS_PATH, call, copy_job


@pytest.fixture
def shell(tmp_path):
    """Runs a script in a user's folder, where `python train.py` starts examples/dense.c."""
    copy_job(BUILD, tmp_path)
    (tmp_path / "train.py").write_text("import os\nos.execv('dense', ['dense', '30'])\n")
    bare = {
        "PATH": USERS_PATH,
        "HOME": tmp_path,
        "LC_ALL": "C",
        "LD_LIBRARY_PATH": tmp_path / "gpu",
    }

    def start(script, *, inside=(), **variables):
        command = [*inside, "bash", "-euo", "pipefail", "-c", script]
        return call(*command, cwd=tmp_path, environment=bare, **variables)

    return start
