"""scripts/check_skips.py, on what pytest, GoogleTest and ctest report."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("name", "status", "output", "build", "complaint"),
    [
        ("python", "run", "3 passed", "build", ""),
        ("python", "run", "SKIPPED [2] a.py:7: needs gfortran\n1 passed", "build", "a.py:7: needs gfortran"),
        ("python", "disabled", "", "build", "its status is 'disabled'"),
        ("core.A.B", "notrun", "a.cpp:5: Skipped\nneeds mpirun\n[  SKIPPED ] A.B", "build", ""),
        (
            "core.A.B",
            "notrun",
            "a.cpp:5: Skipped\nneeds luck\n[  SKIPPED ] A.B",
            "build",
            "core.A.B: needs luck",
        ),
        ("cli/test_a.py", "run", "SKIPPED [1] a.py:7: slow under the sanitizers", "build-sanitize", ""),
        ("cli/test_a.py", "run", "SKIPPED [1] a.py:7: slow under the sanitizers", "build", "slow under"),
    ],
)
def test_only_listed_skips_pass(root, tmp_path, name, status, output, build, complaint):
    (tmp_path / build).mkdir()
    case = f'<testcase name="{name}" status="{status}"><system-out>{output}</system-out></testcase>'
    (tmp_path / build / "tests.xml").write_text(f"<testsuite>{case}</testsuite>")
    command = [sys.executable, root / "scripts/check_skips.py", tmp_path / build]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1 if complaint else 0, "")
    assert complaint in done.stdout
