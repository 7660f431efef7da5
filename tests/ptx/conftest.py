import os
from pathlib import Path

import pytest


class MockCuda:
    """The environment in which a program's device `cuda` is the PTX interpreter, and what that has logged."""

    tests = Path(os.environ.get("FEMTO", "build/bin/femto")).resolve().parent.parent / "tests"

    def __init__(self, log):
        self.log = log
        log.touch()
        # On a machine with a GPU, this hides the real driver, so that cuBLAS never gets the mock's addresses.
        (log.parent / "libcuda.so.1").touch()

    def environment(self, **more):
        return {
            **os.environ,
            "LD_PRELOAD": str(self.tests / "ptx/libfemto.so"),
            "LD_LIBRARY_PATH": f"{self.log.parent}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":"),
            "FEMTO_EXACT_ALLOCATIONS": "1",
            "FEMTO_TEST_DEVICE": "cuda",
            "FEMTO_TEST_PLUGINS": str(self.tests / "ptx/test_plugins"),
            "MOCK_CUDA_LOG": str(self.log),
            **more,
        }

    def logged(self, event):
        """The kernels that a plug-in "has", those that were "launched", or each "fault"."""
        lines = (line.partition(" ") for line in self.log.read_text().splitlines())
        return {detail for word, _, detail in lines if word == event}


@pytest.fixture
def mock(tmp_path_factory):
    return MockCuda(tmp_path_factory.mktemp("mock") / "log")
