import tracemalloc

import numpy as np
import pytest

import femto

TYPES = [np.float32, np.float64, np.complex64, np.complex128]


def random_array(rng, shape, dtype=np.float64):
    """In any order of the axes, with gaps and reversals."""
    order, steps = rng.permutation(len(shape)), rng.choice([1, 1, 2, -1], len(shape))
    stored = [shape[axis] * abs(steps[axis]) for axis in order]
    values = rng.normal(size=stored) + (1j * rng.normal(size=stored) if np.dtype(dtype).kind == "c" else 0)
    whole = np.asarray(values).astype(dtype).transpose(np.argsort(order))
    return whole[(*(slice(None, None, step) for step in steps), ...)]


def assert_like_numpy(*arguments, device="auto", **options):
    ours, theirs = femto.einsum(*arguments, device=device, **options), np.einsum(*arguments, **options)
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
    tolerance = 500 * np.finfo(ours.dtype).eps if ours.dtype.kind in "fc" else 0
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def test_random_expressions(device):
    rng = np.random.default_rng(1)
    for _ in range(300 if device in ("baseline", "avx2", "avx512") else 20):
        extents = dict(
            zip("abCdZ", rng.choice([0, 1, 2, 3, 4, 5], 5, p=[0.03, 0.17, *[0.2] * 4]), strict=True)
        )
        inputs = ["".join(rng.choice(list(extents), rng.integers(4))) for _ in range(rng.integers(1, 4))]
        output = "".join(
            letter for letter in rng.permutation(sorted(set("".join(inputs)))) if rng.random() < 0.6
        )
        dtype = TYPES[rng.integers(4)]
        arrays = [random_array(rng, [extents[letter] for letter in letters], dtype) for letters in inputs]
        assert_like_numpy(",".join(inputs) + rng.choice(["", "->" + output]), *arrays, device=device)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("...ij,...jk->...ik", [(5, 1, 2, 3), (4, 3, 6)]),
        ("i...,...", [(3, 4), ()]),
        ("ij,ij->i", [(3, 1), (1, 4)]),
        ("ij,jk,k->", [(3, 1), (4, 5), (1,)]),
        ("ij,ij->j", [(0, 2), (1, 2)]),
        (" i j , j k -> k i ", [(70, 80), (80, 90)]),
    ],
)
def test_broadcasting(subscripts, shapes):
    rng = np.random.default_rng(2)
    assert_like_numpy(subscripts, *(random_array(rng, shape) for shape in shapes))


def test_lists_of_subscripts():
    a, b = np.arange(24.0).reshape(2, 3, 4), np.arange(20.0).reshape(4, 5)
    assert_like_numpy(a, [..., 30, 1], b, [1, 2])
    assert_like_numpy(a, [0, 1, 2], b, [2, 3], [3, 0])


def test_types_and_storage():
    a = np.arange(12).reshape(3, 4)
    packed = np.zeros(
        (3, 4), [("flag", "u1"), ("value", "f8"), ("pad", "u1", 7), ("z", "c16"), ("more", "f8")]
    )
    packed["value"], packed["z"] = a, a * 1j
    frozen = np.broadcast_to(a[0] / 2, (3, 4))
    others = [a, a.tolist(), a > 3, a.astype(">f8"), a.astype("f4"), packed["value"], packed["z"], frozen]
    for other in others:
        assert_like_numpy("ij,kj", a / 3, other)
        assert_like_numpy("ij,kj", np.asarray(other), other)
    assert femto.einsum("i,i", [2**31 + 1], [2**31 + 1]) == (2**31 + 1) ** 2
    assert_like_numpy("ij->j", a, dtype=float)
    assert_like_numpy("ij->j", a / 3, dtype="f4", casting="same_kind")
    assert femto.einsum("ij,kj", a / 3, a[:2], order="F").flags.f_contiguous
    assert not np.shares_memory(femto.einsum("ij->ji", a), a)
    assert np.isnan(femto.einsum("ij,j", [[1, np.nan], [1, 2]], [1.0, 0])).tolist() == [True, False]


def test_out_may_be_strided_or_an_input():
    a = np.random.default_rng(3).normal(size=(40, 40))
    expected, whole = a @ a, np.full((40, 80), np.nan)
    out = whole[::-1, ::2]
    assert femto.einsum("ij,jk", a, a, out=out) is out
    np.testing.assert_allclose(out, expected, atol=1e-12)
    assert np.isnan(whole[:, 1::2]).all()
    np.testing.assert_allclose(
        femto.einsum("ij,jk", a, a, out=np.empty((40, 40), ">f8")), expected, atol=1e-12
    )
    np.testing.assert_allclose(femto.einsum("ij,jk", a, a, out=a), expected, atol=1e-12)


@pytest.mark.parametrize("algorithm", ["direct", "ttgt", "loops"])
def test_contract_scales_and_adds(algorithm):
    a, b, c = (random_array(np.random.default_rng(seed), (9, 9)) for seed in range(3))
    expected = c + 2 * a @ b.T
    femto.contract("c(i,j) += a(i,k) * b(j,k)", a, b, out=c, alpha=2, algorithm=algorithm)
    np.testing.assert_allclose(c, expected, atol=1e-13)
    np.testing.assert_allclose(femto.contract("ij->ji", a, alpha=1j, algorithm=algorithm), 1j * a.T)
    assert femto.contract("i,i", [1, 2], [3, 4]) == 11


def test_operands_are_not_copied():
    a, out = np.ones((600, 1200))[::-1, ::2], np.empty((600, 600)).T
    tracemalloc.start()
    femto.einsum("ij,kj", a, a, out=out, device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 20 and (out == 600).all()


@pytest.mark.parametrize("order", ["C", "F"])
def test_large_results_start_on_a_cache_line(order):
    a, b = np.arange(300.0), np.arange(201.0)
    result = femto.einsum("i,j", a, b, order=order)
    assert result.ctypes.data % 64 == 0 and result.flags[order] and result.flags.writeable
    np.testing.assert_array_equal(result, np.outer(a, b), strict=True)


def test_mistakes():
    a = np.ones((2, 3))
    for message, arguments, options in [
        ("index 'j' has extent 3, but 2 in input 2", ("ij,jk", a, a), {}),
        ("index 'i' has extent 1, but 3", ("ii", a[:1]), {}),
        ("rank 2, but 3 indices", ("ijk", a), {}),
        ("2 inputs, not 1", ("ij,jk", a), {}),
        ("'k'", ("ij->k", a), {}),
        (r"but out has \(3,\)", ("ij->i", a), {"out": np.ones(3)}),
        ("read-only", ("ij->i", a), {"out": np.broadcast_to(0.0, 2)}),
        ("masked", ("ij", np.ma.masked_equal(a, 1)), {}),
        ("from 0 to 51", (a, [0, 52]), {}),
    ]:
        with pytest.raises(femto.InputError, match=message):
            femto.einsum(*arguments, **options)
    with pytest.raises(TypeError, match="cannot cast"):
        femto.einsum("ij->i", a, out=np.ones(2, "f4"))
    with pytest.raises(femto.InputError, match="as out"):
        femto.contract("c(i) += a(i,j)", a)
    with pytest.raises(femto.InputError, match="hold numbers"):
        femto.contract("i", ["one"])


def test_the_rarer_arguments_of_numpy(monkeypatch):
    a = np.arange(6.0).reshape(2, 3)
    assert femto.einsum(b"ij,kj", a, a).tolist() == (a @ a.T).tolist()
    assert femto.einsum("ij,kj", a, a, order="f").flags.f_contiguous
    assert femto.einsum("ij,kj", a, a, order=None).flags.c_contiguous
    with pytest.raises(ValueError, match="order must be"):
        femto.einsum("ij", a, order="Z")
    monkeypatch.setattr(np, "einsum", lambda *_, optimize, **__: optimize)
    assert femto.einsum("i,i,i", [1], [2], [3], optimize="greedy") == "greedy"


def test_tensordot_matches_numpy():
    rng = np.random.default_rng(4)
    a, b = random_array(rng, (2, 3, 4), np.complex128), random_array(rng, (3, 4, 2), np.float32)
    for axes in [2, 0, (1, 0), ([-1, 0], [1, -1]), ((0, 1, 2), (2, 0, 1)), ((), ()), np.array([[2], [1]])]:
        ours, theirs = femto.tensordot(a, b, axes), np.tensordot(a, b, axes)
        assert type(ours) is np.ndarray
        np.testing.assert_allclose(ours, theirs, atol=1e-13, strict=True)
    assert femto.tensordot([2**31 + 1], [2**31 + 1], 1) == (2**31 + 1) ** 2
    for axes in [1, 4, -1, (0, 3), ([0, -3], [2, 2]), ([1], []), (0, 1, 2)]:
        with pytest.raises(femto.InputError, match="axes"):
            femto.tensordot(a, b, axes)
    with pytest.raises(femto.InputError, match="extents"):
        femto.tensordot(np.ones(1), np.ones(3), 1)


def test_as_a_back_end_of_opt_einsum(monkeypatch):
    opt_einsum = pytest.importorskip("opt_einsum")
    rng, text = np.random.default_rng(5), "abx,bcx,cd,de,ef->fax"
    arrays = [random_array(rng, [4] * len(term)) for term in text.partition("-")[0].split(",")]
    expected, steps, contract = np.einsum(text, *arrays), [], femto._core.contract
    monkeypatch.setattr(femto._core, "contract", lambda *given: steps.append(contract(*given)))
    np.testing.assert_allclose(opt_einsum.contract(text, *arrays, backend="femto"), expected, atol=1e-12)
    assert len(steps) == 4


def test_one_name_is_one_array():
    a = np.arange(4.0).reshape(2, 2)
    assert (femto.contract("c(i,j) = a(i,k) a(j,k)", a, a.copy()) == a @ a.T).all()
    assert (femto.contract("c(i) = t(i,k) * t(k)", a, a[0]) == a @ a[0]).all()
    with pytest.raises(femto.InputError, match="'a' stands for two arrays"):
        femto.contract("c(i,j) = a(i,k) * a(j,k)", a, a + 1)
