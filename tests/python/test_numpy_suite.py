"""NumPy's own tests of einsum, as NumPy installs them, with femto's in its place."""

import numpy as np
import pytest
from numpy._core.tests import test_einsum as suite

import femto


class NumPyWithFemto:
    def __getattr__(self, name):
        return femto.einsum if name == "einsum" else getattr(np, name)


@pytest.fixture(autouse=True)
def with_femto(monkeypatch):
    monkeypatch.setattr(suite, "np", NumPyWithFemto())


class TestEinsum(suite.TestEinsum):
    """The two differences that docs/tensor.md names must still be there, so that the page stays true."""

    def test_einsum_views(self):
        with pytest.raises(AssertionError):
            super().test_einsum_views()

    def test_output_order(self):
        with pytest.raises(AssertionError):
            super().test_output_order()

    @pytest.mark.parametrize("do_opt", [True, False])
    def test_einsum_errors(self, do_opt):
        super().test_einsum_errors(do_opt, femto.einsum)  # its parameters name NumPy's function itself


class TestEinsumPath(suite.TestEinsumPath):
    pass


test_overlap = suite.test_overlap
test_einsum_chunking_precision = suite.test_einsum_chunking_precision
