import os
import re
import subprocess
from pathlib import Path

import pytest


class Build:
    """The build folder of the command under test."""

    folder = Path(os.environ.get("FEMTO", Path(__file__).parents[2] / "build/bin/femto")).resolve().parents[1]

    def setting(self, name):
        return re.search(rf"(?m)^{name}:\w+=(.*)", (self.folder / "CMakeCache.txt").read_text())[1]


@pytest.fixture(scope="session")
def build():
    return Build()


@pytest.fixture(scope="session")
def run():
    """Gives a program's output. Nothing leads it to the build folder."""

    def run(*words, cwd=None, **variables):
        kept = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "FEMTO")}
        done = subprocess.run(
            list(map(str, words)),
            cwd=cwd,
            env=kept | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def check_installation(run, root, tmp_path):
    """A command makes events in an empty folder, and nothing under the prefix refers to the checkout."""

    def check(program, prefix, **variables):
        folder = tmp_path / "empty"
        folder.mkdir()
        run(
            program,
            "generate",
            "p p > t t~",
            "-n",
            5,
            "--accuracy",
            0.05,
            "-o",
            "tt.lhe",
            cwd=folder,
            **variables,
        )
        assert (folder / "tt.lhe").read_text().count("<event>") == 5
        binaries = [*prefix.rglob("*.so"), *prefix.rglob("bin/femto")]
        assert len(binaries) >= 3
        for binary in binaries:
            if binary.name != "sycl.so" and binary.read_bytes()[:4] == b"\x7fELF":
                assert f"{root}/build" not in run("readelf", "--dynamic", binary)

    return check
