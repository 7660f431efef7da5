import os

import numpy as np
import pytest

import femto as package

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture
def command(femto, tmp_path, monkeypatch):
    """The command, in the folder that the test works in."""
    monkeypatch.chdir(tmp_path)
    return femto


@pytest.fixture(params=[status.name for status in package.devices() if status.usable])
def device(request):
    return request.param


@pytest.fixture
def assert_same(table):
    """Every column of a table equals that of a CSV file, which has only the columns `besides` more."""

    def check(ours, file, besides=()):
        theirs = table(file)
        assert len(ours) == len(theirs) > 0
        assert list(ours) == [name for name in theirs.dtype.names if name not in besides]
        for name, values in ours.items():
            np.testing.assert_array_equal(values, theirs[name].astype(values.dtype), err_msg=name)

    return check
