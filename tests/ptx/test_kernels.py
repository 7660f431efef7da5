"""Runs the PTX that nvcc makes of every kernel. cases.py lists the cases."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cases import COMMANDS, NEVER_LAUNCHED, NOT_A_RESULT, NUMBER, TESTS, TOLERANCE


@pytest.fixture(scope="module")
def finished():
    """The mock of each case that has run."""
    return []


@pytest.fixture
def case(mock, finished):
    yield mock
    finished.append(mock)
    assert not mock.logged("fault")
    assert mock.logged("launched")


@pytest.mark.parametrize(("program", "pattern"), TESTS)
def test_passes_on_the_interpreter(case, program, pattern):
    command = [case.tests / f"{program}_test", f"--gtest_filter=On/{pattern}/cuda:-*Slow*"]
    done = subprocess.run(command, env=case.environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def assert_same_text(found, expected):
    found, expected = NUMBER.split(found), NUMBER.split(expected)
    assert found[::2] == expected[::2]
    for one, other in zip(found[1::2], expected[1::2], strict=True):
        assert one == other if other.isdigit() else float(one) == pytest.approx(float(other), TOLERANCE, 1e-9)


@pytest.mark.parametrize("name", COMMANDS)
def test_gives_what_the_cpu_gives(case, femto, root, tmp_path, name):
    *earlier, last = (shlex.split(command.replace("{out}", str(tmp_path))) for command in COMMANDS[name])
    output = Path(last[last.index("-o") + 1]) if "-o" in last else None
    femto.folder = root
    for words in earlier:
        femto(*words, "--device", "cpu")

    def run(device):
        summary = femto.json(*last, "--device", device, "--threads", 2, env=case.environment())
        figures = json.dumps({key: value for key, value in summary.items() if not NOT_A_RESULT.search(key)})
        return figures, output and (np.load(output) if output.suffix == ".npy" else output.read_text())

    for found, expected in zip(run("cuda"), run("cpu"), strict=True):
        if isinstance(expected, np.ndarray):
            np.testing.assert_allclose(found, expected, atol=TOLERANCE * np.abs(expected).max(), rtol=0)
        elif expected:
            assert_same_text(found, expected)


def test_every_kernel_was_launched(finished):
    assert len(finished) == len(TESTS) + len(COMMANDS), "this needs all of the cases to have run"
    kernels, launched = (
        {name for mock in finished for name in mock.logged(event) if not name.startswith("test::")}
        for event in ("has", "launched")
    )
    assert kernels - launched == set(NEVER_LAUNCHED), "add a case to cases.py, or the reason for having none"
    print(f"{len(launched)} of {len(kernels)} kernels were launched")
