import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
os.environ["FEMTO_PYTHON"] = sys.executable  # which has uproot and pyarrow


class Femto:
    """Runs the command in a test's own folder."""

    program = os.environ.get("FEMTO", str(ROOT / "build/bin/femto"))

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *args, status=0, **options):
        done = subprocess.run(
            [self.program, *map(str, args)], cwd=self.folder, capture_output=True, text=True, **options
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def error(self, *args, status=2, **options):
        """The message of a run that must fail and leave no new file."""
        before = set(self.folder.iterdir())
        done = self(*args, status=status, **options)
        assert set(self.folder.iterdir()) == before
        assert done.stdout == ""
        return done.stderr


@pytest.fixture
def femto(tmp_path):
    return Femto(tmp_path)


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def reference():
    if not os.environ.get("FEMTO_REFERENCE_DIR"):
        pytest.skip("FEMTO_REFERENCE_DIR is not set")
    if "sanitize" in Femto.program:
        pytest.skip("other people's samples take minutes under the sanitizers")
    return Path(os.environ["FEMTO_REFERENCE_DIR"])


@pytest.fixture
def table():
    """Reads a CSV file as a structured array of doubles."""

    def read(path):
        header, *lines = Path(path).read_text().splitlines()
        return np.loadtxt(lines, dtype=[(name, float) for name in header.split(",")], delimiter=",", ndmin=1)

    return read


class MpiRun:
    """Runs the command on several ranks of this machine."""

    def __init__(self, folder):
        self.folder = folder

    def command(self, ranks, *args, program=Femto.program):
        options = ["--allow-run-as-root", "--oversubscribe"]
        options += ["-x", "ASAN_OPTIONS=detect_leaks=0"]  # Open MPI's own
        return ["mpirun", *options, "-n", str(ranks), program, *map(str, args)]

    def __call__(self, ranks, *args, **how):
        return subprocess.run(
            self.command(ranks, *args, **how), cwd=self.folder, capture_output=True, text=True, timeout=300
        )


@pytest.fixture
def plugins():
    return Path(Femto.program).parent.parent / "lib/femto"


@pytest.fixture
def mpirun(tmp_path, plugins):
    if not shutil.which("mpirun") or not (plugins / "mpi.so").exists():
        pytest.skip("needs Open MPI")
    return MpiRun(tmp_path)
