"""Arrays that stay on a device. tests/ptx/test_devices.py has CUDA's streams."""

import gc
import weakref

import numpy as np
import pytest

import femto


class Foreign:
    """Another library's array, of which only DLPack tells."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def transposed(values, device):
    """The same values, stored with their axes reversed."""
    stored = femto.to_device(values.T, device)
    return stored._view(stored.shape[::-1], stored._steps[::-1])


@pytest.mark.parametrize("dtype", ["bool", "int32", "uint8", "float16", "float64", "complex64"])
def test_a_round_trip_through_dlpack_copies_nothing(device, dtype):
    values = np.arange(24).reshape(2, 3, 4).astype(dtype)
    there = transposed(values, device)
    back = femto.from_dlpack(Foreign(there))
    assert (back.address, back.shape, back.dtype) == (there.address, values.shape, dtype)
    assert back.__dlpack_device__() == there.__dlpack_device__()
    del there
    femto.to_device(np.zeros_like(values), device)  # which would take the memory if it were free
    np.testing.assert_array_equal(back.to_numpy(), values)


def test_numpy_shares_its_memory_both_ways():
    values = np.arange(24.0).reshape(4, 6).copy()
    part, alive = values[::-1, 1::2], weakref.ref(values)
    ours = femto.from_dlpack(part)
    np.from_dlpack(ours)[0, 0] = -1
    assert values[3, 1] == -1
    np.testing.assert_array_equal(ours.to_numpy(), part)
    part.flags.writeable = False
    assert not np.from_dlpack(femto.from_dlpack(part)).flags.writeable
    del values, part
    assert alive() is not None
    del ours
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("values", [np.empty((0, 3)), np.float32(2), np.arange(3, dtype=">i4")])
def test_odd_arrays_come_back(device, values):
    np.testing.assert_array_equal(femto.to_device(values, device).to_numpy(), values)


def test_amplitudes_stay_on_the_device(device):
    amplitude = femto.Amplitude("u u~ > t t~ g")
    momenta = amplitude.random_momenta(12).reshape(3, 4, 5, 4)
    alpha_s = np.linspace(0.1, 0.2, 12).reshape(3, 4)
    there, by_columns = femto.to_device(momenta, device), transposed(momenta.reshape(12, 20), device)
    for found, expected in (
        (amplitude(there), amplitude(momenta)),
        (amplitude(there, 0.3), amplitude(momenta, 0.3)),
        (amplitude(there, femto.to_device(0.3, device)), amplitude(momenta, 0.3)),
        (amplitude(there, femto.to_device(alpha_s, device)), amplitude(momenta, alpha_s)),
        (amplitude(by_columns, check=False), amplitude(momenta).ravel()),
        (amplitude(femto.to_device(momenta[:0], device)), amplitude(momenta[:0])),
    ):
        assert found.device.name == there.device.name
        np.testing.assert_allclose(found.to_numpy(), expected, rtol=1e-12, strict=True)

    with pytest.raises(femto.RowError, match="alpha_s must be positive") as error:
        amplitude(there, np.where(alpha_s > 0.15, -1, alpha_s))
    assert error.value.row == 6
    momenta[2, 1, 3, 1] += 1
    with pytest.raises(femto.RowError) as error:
        amplitude(femto.to_device(momenta, device))
    assert error.value.row == 9
    with pytest.raises(femto.InputError, match="must be float64, not float32"):
        amplitude(femto.to_device(momenta.astype("f4"), device))
    with pytest.raises(femto.InputError, match="gaps between its axes"):
        amplitude(transposed(momenta, device))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_clusters_stay_on_the_device(device, dtype):
    random = np.random.default_rng(1)
    points = random.normal(size=(500, 2)).astype(dtype) * 4
    weight = random.integers(1, 4, 500).astype(dtype)
    expected, clue = femto.Clue(1, 4).fit(points, sample_weight=weight), femto.Clue(1, 4)
    for there in (femto.to_device(points, device), transposed(points, device)):
        clue.fit(there, sample_weight=femto.to_device(weight, device))
        for name in ("labels_", "density_", "nearest_higher_"):
            np.testing.assert_array_equal(
                getattr(clue, name).to_numpy(), getattr(expected, name), strict=True
            )
        assert list(clue.clusters_["seed"]) == list(expected.clusters_["seed"]) != []
    line = points[:, 0]
    assert list(clue.fit_predict(femto.to_device(line, device)).to_numpy()) == list(
        expected.fit_predict(line)
    )
    assert len(clue.fit_predict(femto.to_device(points[:0], device))) == 0
    points[77, 1] = np.nan
    with pytest.raises(femto.RowError) as error:
        clue.fit(femto.to_device(points, device))
    assert error.value.row == 77


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_contractions_stay_on_the_device(device, dtype):
    random = np.random.default_rng(2)
    a, b, c = (random.normal(size=shape).astype(dtype) for shape in ((3, 5, 7), (1, 7, 4), (3, 4, 5)))
    there = transposed(a, device), femto.to_device(b, device)
    product = np.einsum("xik,xkj->xji", a, b)
    np.testing.assert_allclose(femto.einsum("xik,xkj->xji", *there).to_numpy(), product, atol=1e-13)
    out = transposed(c, device)
    assert femto.contract("c(x,j,i) += a(x,i,k) * b(x,k,j)", *there, out=out, alpha=2) is out
    np.testing.assert_allclose(out.to_numpy(), c + 2 * product, atol=1e-13)
    with pytest.raises(femto.InputError, match="one type"):
        femto.einsum("xik,k", there[0], femto.to_device(np.ones(7, "f4"), device))
    with pytest.raises(femto.InputError, match="overlap"):
        femto.contract("xji->xji", out, out=out)


def test_mistakes_are_named():
    there = femto.to_device(np.zeros((3, 2), int), "cpu")
    with pytest.raises(TypeError, match="to_numpy"):
        np.asarray(there)
    with pytest.raises(femto.InputError, match="float32 or float64"):
        femto.Clue(1, 4).fit(there)
    with pytest.raises(femto.InputError, match="a stream is for arrays on a CUDA or HIP device"):
        femto.Clue(1, 4).fit(np.zeros((3, 2)), stream=5)
    with pytest.raises(TypeError, match="neither __dlpack__ nor"):
        femto.from_dlpack([1, 2])
