import numpy as np
import pytest

import femto

PARTICLES = femto.Leg([(1, 0), (-1, 0), (1, 1), (3, 1), (-1, 1), (1, 0), (-1, 0)], moduli=(0, 2))
HOLES = femto.Leg([(-1, 0), (1, 0), (1, 1)], moduli=(0, 2))


def allowed(legs, total):
    """From the definition, for each element of the dense array."""
    states = np.indices([len(leg) for leg in legs])
    sums = sum(leg.sign * leg.charges[own] for leg, own in zip(legs, states, strict=True)) - total
    return (sums[..., 0] == 0) & (sums[..., 1] % 2 == 0)


def random_pair(seed, legs, total=(0, 0), antisymmetric=(), dtype=np.float64, **options):
    rng, mask = np.random.default_rng(seed), allowed(legs, total)
    dense = rng.integers(1, 4, mask.shape) * mask * (1 + 2j if np.dtype(dtype).kind == "c" else 1)
    for pair in antisymmetric:
        dense = dense - dense.swapaxes(*pair)
    dense = dense.astype(dtype)
    options |= {"total": total, "antisymmetric": antisymmetric}
    return dense, femto.BlockTensor.from_dense(dense, legs, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_products_match_numpy(device, dtype):
    p, h = PARTICLES, HOLES
    v, on_v = random_pair(1, [p, h, -p, -h], dtype=dtype, device=device)
    t, on_t = random_pair(2, [p, p, -h, -h], total=(2, 1), dtype=dtype, device=device, rows=1)
    assert on_v.size == np.count_nonzero(v) < v.size / 3 and on_v.shape == v.shape
    for text, dense, blocks in [
        ("amei,ebmj->abij", (v, t), (on_v, on_t)),
        ("abij,abik->kj", (t, t), (on_t, on_t)),  # the second factor's law is negated
        ("abij,abij->", (t, t), (on_t, on_t)),
        ("abij->jaib", (t,), (on_t,)),
    ]:
        expected = np.einsum(text, *dense)
        assert np.any(expected)
        for _ in range(2):  # the second finds its plan
            result = femto.contract(text, *blocks, alpha=2)
            np.testing.assert_array_equal(result.to_dense(), 2 * expected, strict=True)
    assert on_t.dot(on_t) == np.sum(t * t)


def test_antisymmetric_legs():
    p, h, pairs = PARTICLES, HOLES, [(0, 1), (2, 3)]
    v, on_v = random_pair(3, [p, p, -p, -p], antisymmetric=pairs)
    t, on_t = random_pair(4, [p, p, -h, -h], antisymmetric=pairs)
    assert on_t.size < allowed(on_t.legs, 0).sum() / 4
    ladder = np.einsum("abef,efij->abij", v, t)
    on_r = on_t.copy()
    assert femto.contract("r(a,b,i,j) += v(a,b,e,f) t(e,f,i,j)", on_v, on_t, out=on_r, alpha=0.5) is on_r
    np.testing.assert_array_equal(on_r.to_dense(), t + ladder / 2)
    np.testing.assert_array_equal(femto.contract("abef,efij->abij", on_v, on_t).to_dense(), ladder)
    assert on_r.dot(on_t) == np.sum((t + ladder / 2) * t)


def test_work_on_each_element():
    t, on_t = random_pair(5, [PARTICLES, HOLES, -HOLES], total=(1, 0))
    gaps = on_t.zeros_like()
    assert not gaps.values.any()
    gaps.fill(lambda a, i, j: 1 + a + 10 * i + 100 * j)
    on_t.values = on_t.values / gaps.values
    np.testing.assert_array_equal(
        on_t.to_dense(), t / np.fromfunction(lambda a, i, j: 1 + a + 10 * i + 100 * j, t.shape)
    )
    with pytest.raises(ValueError, match="read-only"):
        on_t.values[0] = 1
    assert femto.BlockTensor([femto.Leg([1, 1])], total=5).to_dense().tolist() == [0, 0]


def test_mistakes():
    leg = femto.Leg([0, 1])
    one, dense = femto.BlockTensor([leg, -leg]), femto.BlockTensor.from_dense
    assert dense([[1, 1e-16], [0, 2]], [leg, -leg]).values.tolist() == [1, 2]
    for message, call in [
        (r"\(0, 1\) is 1e-06, but the symmetry makes it 0", lambda: dense([[1, 1e-6], [0, 2]], [leg, -leg])),
        ("is nan", lambda: dense([[1, np.nan], [0, 2]], [leg, -leg])),
        (
            r"\(1, 0\) is 1",
            lambda: dense([[0, 1], [1, 0]], [leg, leg], total=1, rows=2, antisymmetric=[(0, 1)]),
        ),
        ("the legs give the shape", lambda: dense(np.eye(3), [leg, -leg])),
        ("whole number", lambda: femto.Leg([0.5, -0.5])),
        ("1 to 8 numbers", lambda: femto.Leg(np.zeros((2, 9)))),
        ("each of the 2 quantum numbers", lambda: femto.Leg([(0, 1)], moduli=2)),
        ("same quantum numbers", lambda: femto.BlockTensor([leg, HOLES])),
        ("pairs of neighbours", lambda: femto.BlockTensor([leg] * 3, antisymmetric=[(0, 2)])),
        ("among the rows or the columns", lambda: femto.BlockTensor([leg] * 2, antisymmetric=[(0, 1)])),
        (
            "does not conserve",
            lambda: femto.contract("ik,kj->ij", one, one, out=femto.BlockTensor([leg, leg])),
        ),
        ("exactly two", lambda: femto.contract("ii->", one)),
        ("differ in type", lambda: one.dot(femto.BlockTensor([leg, -leg], dtype="f4"))),
        ("same device", lambda: one.dot(femto.BlockTensor([leg, -leg], device=femto.Device("cpu")))),
        ("as out", lambda: femto.contract("c(i,j) += a(j,i)", one)),
        ("does not fit into float64", lambda: one.fill(lambda i, j: 1j * i)),
        (r"shape \(2,\)", lambda: setattr(one, "values", [1.0])),
    ]:
        with pytest.raises(femto.InputError, match=message):
            call()
    for call in (lambda: femto.contract("ik,kj", one, np.eye(2)), lambda: femto.einsum("ik,kj", one, one)):
        with pytest.raises(TypeError, match="to_dense"):
            call()
