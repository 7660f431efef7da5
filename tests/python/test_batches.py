from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import femto


def random_members(rng, count, dtype):
    def array(*shape):
        values = rng.integers(-3, 4, shape)  # so that every sum is exact
        return (values + 1j * rng.integers(-3, 4, shape) if np.dtype(dtype).kind == "c" else values).astype(
            dtype
        )

    extents = rng.integers(0, 7, (count, 4))
    return [array(i, k, x) for i, _, k, x in extents], [array(x, j, k) for _, j, k, x in extents]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_lists_match_numpy(device, dtype):
    a, b = random_members(np.random.default_rng(1), 20, dtype)
    shapes = [(x.shape, y.shape) for x, y in zip(a, b, strict=True)]
    batch = femto.Batch("ikx,xjk->ji", shapes, dtype=dtype, device=device)
    for x, y, product in zip(a, b, batch.contract(a, b, alpha=2), strict=True):
        np.testing.assert_array_equal(product, 2 * np.einsum("ikx,xjk->ji", x, y), strict=True)


def test_flat_arrays_with_a_shared_factor(device):
    a, b = np.arange(12.0).reshape(3, 4), np.arange(20.0)
    shapes, offsets = [((3, 4), (4, 2)), ((3, 4), (4, 3))], [(0, 0, 0), (0, 8, 7)]
    batch = femto.Batch("c(i,j) += a(i,k) b(k,j)", shapes, offsets=offsets, device=device)
    assert (len(batch), batch.sizes) == (2, (12, 20, 16))
    out = np.ones(32)[::2]
    assert batch.run(a, b, out=out, alpha=-1) is out
    for factor, product in zip(batch.views("b", b), batch.views("out", out), strict=True):
        np.testing.assert_array_equal(product, 1 - a @ factor)
    assert out[6] == 1 and batch.run(a, b, beta=0)[6] == 0


def test_the_output_may_be_an_input_and_threads_share_a_batch():
    a = np.random.default_rng(2).normal(size=(50, 3, 3))
    batch = femto.Batch("ik,kj", [((3, 3), (3, 3))] * 50)
    with ThreadPoolExecutor(3) as threads:
        for product in threads.map(lambda _: batch.run(a, a), range(9)):
            np.testing.assert_allclose(product, (a @ a).ravel(), atol=1e-14)
    expected = a @ a
    np.testing.assert_allclose(batch.run(a, a, out=a), expected, atol=1e-14)
    assert femto.Batch("i,i", [((2,), (2,)), ((1,), (1,))]).run([1, 2, 3], [4, 5, 6]).tolist() == [14, 18]


def test_mistakes():
    pair = ((2, 3), (3, 2))
    for message, shapes, options in [
        ("member 1: index 'k' has extent 3", [pair, ((2, 3), (4, 2))], {}),
        ("rank 1, but 2 indices", [((2,), (3, 2))], {}),
        ("rectangular", [pair, ((2,), (3, 2))], {}),
        ("negative", [((-2, 3), (3, 2))], {}),
        ("pair of shapes", [], {}),
        ("lists of extents", [(2, 3)], {}),
        ("members 0 and 1 overlap", [pair, pair], {"offsets": [(0, 0, 0), (0, 0, 3)]}),
        ("outside the array b", [pair], {"offsets": [(0, -1, 0)]}),
        (r"offsets must have the shape \(1, 3\)", [pair], {"offsets": [0, 0, 0]}),
        ("not int64", [pair], {"dtype": np.int64}),
    ]:
        with pytest.raises(femto.InputError, match=message):
            femto.Batch("ik,kj->ij", shapes, **options)
    batch, six = femto.Batch("ik,kj->ij", [pair]), np.ones(6)
    for message, call in [
        ("needs 6 elements of b, which has 5", lambda: batch.run(six, six[1:])),
        ("needs 4 elements of c, which has 3", lambda: batch.run(six, six, out=np.ones(3))),
        ("does not fit into float64", lambda: batch.run(six, 1j * six)),
        ("as out", lambda: batch.run(six, six, beta=1)),
        (
            r"b\[0\] must have the shape \(3, 2\)",
            lambda: batch.contract([np.ones((2, 3))], [np.ones((2, 3))]),
        ),
        ("has 1 members, but a has 0", lambda: batch.contract([], [])),
        ("must be flat", lambda: batch.views("a", six[1:])),
    ]:
        with pytest.raises(femto.InputError, match=message):
            call()
