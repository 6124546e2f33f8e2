import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
PYTHON_VERSION = (REPOSITORY_ROOT / ".python-version").read_text().strip()


@pytest.fixture
def checkout(tmp_path):
    """A checkout with no dependencies, whose environment was created by Python 3.13."""
    directory = tmp_path / "my checkout"
    (directory / ".venv/bin").mkdir(parents=True)
    for name in ("run", ".python-version"):
        shutil.copy(REPOSITORY_ROOT / name, directory)
    for name in ("requirements.txt", ".venv/requirements.txt"):
        (directory / name).touch()
    for name in ("python", "uv"):
        (directory / ".venv/bin" / name).touch(mode=0o755)
    (directory / ".venv/pyvenv.cfg").write_text("version = 3.13.0\n")
    (directory / "manage.py").write_text("import sys; print('%d.%d' % sys.version_info[:2])")
    return directory


def run_script(checkout, **variables):
    """Run offline: the script has already put uv in the cache, to install these tests."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHON": sys.executable,
        "UV_OFFLINE": "1",
    }
    return subprocess.run(
        [checkout / "run"], env=environment | variables, capture_output=True, text=True
    )


def test_environment_of_another_python_version_is_replaced_once(checkout):
    first_run = run_script(checkout)
    assert (first_run.returncode, first_run.stdout) == (0, f"{PYTHON_VERSION}\n"), first_run.stderr

    second_run = run_script(checkout)
    assert (second_run.stdout, second_run.stderr) == (f"{PYTHON_VERSION}\n", "")


@pytest.mark.parametrize(
    ("variables", "expected_message"),
    [
        ({"CC": "missing-compiler"}, "LightFM needs a C compiler. Install one: apt install gcc"),
        ({"PYTHON": "/missing/python"}, f"Matinee needs Python {PYTHON_VERSION}."),
    ],
)
def test_missing_prerequisite_is_named_and_the_old_environment_is_kept(
    checkout, variables, expected_message
):
    result = run_script(checkout, **variables)

    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(expected_message)
    assert (checkout / ".venv/pyvenv.cfg").read_text() == "version = 3.13.0\n"
