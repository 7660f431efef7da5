import gzip
import json
import os
import re
import subprocess

import numpy as np
import pytest

RANDOM = np.random.default_rng(9)


def sample(shape, dtype="f8"):
    values = RANDOM.uniform(-1, 1, shape) + 1j * RANDOM.uniform(-1, 1, shape)
    return np.asarray(values if np.dtype(dtype).kind == "c" else values.real, dtype)


def contract(femto, expression, arrays, *flags):
    for i, array in enumerate(arrays):
        np.save(femto.folder / f"{i}.npy", array)
    femto("contract", expression, *(f"{i}.npy" for i in range(len(arrays))), "-o", "c.npy", *flags)
    return np.load(femto.folder / "c.npy")


@pytest.mark.parametrize("algorithm", ["auto", "loops", "ttgt", "direct"])
def test_agrees_with_numpy(femto, algorithm):
    for expression, shapes, dtypes in [
        ("kbcj,acik->abij", [(5, 9, 7, 8), (11, 7, 6, 5)], ["f8", "f8"]),
        ("ik,kj", [(70, 41), (41, 53)], ["f4", "f4"]),
        ("cdb,ad->abc", [(16, 9, 24), (13, 9)], ["c16", "c16"]),
        ("bij,bjk,kl->bli", [(3, 9, 8), (3, 8, 7), (7, 6)], ["c8", "f4", "c8"]),
        ("iijk,k->ji", [(4, 4, 5, 6), (6,)], ["f4", "f8"]),
        ("...ij,...jB", [(2, 3, 4, 5), (3, 5, 6)], [">f8", "c8"]),
        ("ii", [(6, 6)], ["f8"]),
        (",i->i", [(), (3,)], ["f8", "f8"]),
        ("ik,kj->ij", [(3, 0), (0, 2)], ["f8", "f8"]),
    ]:
        arrays = [sample(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
        arrays[0] = arrays[0].copy(order="F")
        expected = np.einsum(expression, *arrays)
        result = contract(femto, expression, arrays, "--algorithm", algorithm)
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(result, expected, rtol=0, atol=100 * np.finfo(result.dtype).eps)


def test_adds_to_a_tensor_once_however_often_it_repeats(femto, tmp_path):
    a, c = sample((3, 4)), sample((4, 3))
    np.save(tmp_path / "old.npy", c)
    flags = ["--add-to", "old.npy", "--alpha", 2, "--repeat", 3]
    np.testing.assert_array_equal(contract(femto, "c(j,i) += a(i,j)", [a], *flags), 2 * a.T + c)
    np.testing.assert_array_equal(contract(femto, "ij->ji", [a], *flags, "--beta", -1), 2 * a.T - c)


def test_reads_what_numpy_writes(femto, tmp_path):
    for dtype in ["?", "u1", "<i2", ">i4", "i8", ">c8"]:
        array = np.arange(-3, 3).astype(dtype)
        np.testing.assert_array_equal(contract(femto, "i", [array]), array)
    for version in [(1, 0), (2, 0), (3, 0)]:
        with gzip.open(tmp_path / "a.npy.gz", "wb") as file:
            np.lib.format.write_array(file, np.arange(4.0), version)
        femto("contract", "i->", "a.npy.gz", "-o", "c.npy")
        assert np.load(tmp_path / "c.npy") == 6


def test_settings_and_summary(femto, tmp_path):
    (tmp_path / "run.toml").write_text('[contract]\nalgorithm = "ttgt"\ndevice = "cpu"\n')
    summary = femto.json("contract", "ik,kj->ij", "--random", "i=20, j=30,k=40", "--config", "run.toml")
    assert (summary["algorithm"], summary["flops"], summary["bytes"]) == ("ttgt", 48000, 8 * 2600)
    assert summary["gflops"] == pytest.approx(48000 / summary["compute_seconds"] / 1e9)


def test_speed_does_not_rest_on_a_blas(femto):
    def loaded(algorithm):
        flags = ["--random", "i=200,j=200,k=200", "--device", "cpu", "--algorithm", algorithm]
        return femto("contract", "ik,kj", *flags, env=os.environ | {"LD_DEBUG": "libs"}).stderr

    assert "libopenblas" in loaded("ttgt")
    assert not re.search("lib(open)?blas", loaded("auto"))


def test_bad_input(femto, tmp_path):
    np.save(tmp_path / "a.npy", sample((3, 4)))
    np.save(tmp_path / "text.npy", np.array(["a"]))
    np.savez(tmp_path / "z.npz", sample(2))
    whole = (tmp_path / "a.npy").read_bytes()
    (tmp_path / "cut.npy").write_bytes(whole[:-9])
    (tmp_path / "two.npy").write_bytes(2 * whole)
    (tmp_path / "huge.npy").write_bytes(whole.replace(b"(3, 4), }" + 16 * b" ", b"(300000000, 400000000), }"))
    (tmp_path / "empty.npy").write_bytes(b"")
    for words, cause in [
        (["ik,k?->ij", "a.npy", "a.npy"], "character 5"),
        (["ik,kj->ij", "a.npy", "a.npy"], "index 'k' has extent 4 in input 1, but 3 in input 2"),
        (["ik,kj->ij", "a.npy"], "2 inputs, but 1 files"),
        (["ij", "cut.npy"], "cut.npy: the file is cut off"),
        (["ij", "two.npy"], "more follows"),
        (["ij", "huge.npy"], "does not fit in memory"),
        (["ij", "empty.npy"], "not a .npy file"),
        (["ij", "missing.npy"], "missing.npy"),
        (["i", "text.npy"], "of type '<U1'"),
        (["i", "z.npz"], "archive"),
        (["c(i,j)+=a(i,j)", "a.npy"], "--add-to"),
        (["ij", "a.npy", "--algorithm", "fast"], "unknown algorithm"),
        (["ij"], "--random"),
        (["ij", "--random", "i=2"], "no extent for index 'j'"),
        (["ij", "--random", "i=2,j=-1"], "index 'j'"),
        (["ij", "--random", "i=2,j=2,x=1"], "'x'"),
        (["i,j", "--random", "i=1e7,j=1e7"], "GB of memory"),
        (
            [
                "ik,kj",
                "--random",
                "i=9,j=9,k=9",
                "--algorithm",
                "ttgt",
                "--blas",
                "./no.so",
                "--device",
                "cpu",
            ],
            "BLAS",
        ),
    ]:
        assert cause in femto.error("contract", *words, "-o", "c.npy")


@pytest.mark.parametrize(
    "expression, extents, sectors",
    [
        ("c(a,b,i,j)=t(a,e,i,m)*v(m,b,e,j)", "a=14,b=14,e=14,i=9,j=9,m=9", 5),
        ("t(a,b,c,i,j,k) += v(a,b,c,e,f,g) t(e,f,g,i,j,k)", "a=6,b=6,c=6,e=6,f=6,g=6,i=4,j=4,k=4", 1),
    ],
)
def test_ranks_share_blocks_and_agree(femto, mpirun, expression, extents, sectors):
    words = ["contract", expression, "--random", extents, "--sectors", sectors, "--piece-elements", 900]
    alone = femto.json(*words)
    assert alone["checksum"] != 0
    for ranks in (2, 3):
        done = mpirun(ranks, *words, "--json")
        assert done.returncode == 0, done.stderr
        summary = json.loads(done.stdout)
        assert summary["checksum"] == alone["checksum"]
        assert summary["threads"] <= max(1, len(os.sched_getaffinity(0)) // ranks)
        for shares, (whole,) in zip(summary["elements_on_ranks"], alone["elements_on_ranks"], strict=True):
            assert sum(shares) == whole
            assert max(shares) < 1.3 * whole / ranks


def test_the_manual_starts_with_an_example_that_runs(femto, root):
    manual = (root / "docs/tensor.md").read_text()
    command = re.search(r"^    femto (.*)", manual, re.MULTILINE)[1]
    output = subprocess.check_output(f"{femto.program} {command}", shell=True, cwd=femto.folder, text=True)
    assert "GFLOP/s" in output


def test_extents_may_come_piecewise(femto, tmp_path):
    (tmp_path / "run.toml").write_text("random = {i = 3, j = 4}\n")
    summary = femto.json("contract", "ik,kj", "--config", "run.toml", "--random", "k=5")
    assert (summary["shape"], summary["flops"]) == ([3, 4], 120)


def test_a_wrong_ending_and_oversized_blocks_are_refused(femto):
    assert "end in .npy" in femto.error("contract", "i->i", "--random", "i=2", "-o", "x.npy.csv")
    assert "GB" in femto.error("contract", "ik,kj->ij", "--random", "i=2e6,j=2e6,k=2e6", "--sectors", 4)


def test_names_must_not_contradict_the_order_of_the_files(femto, tmp_path):
    a, b = sample((3, 3)), sample((3, 3))
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    files = ("a.npy", "b.npy", "-o", "c.npy")
    assert "in the order b, a" in femto.error("contract", "c(i,j)=b(i,k)*a(k,j)", *files)
    assert "'a' stands for both" in femto.error(
        "contract", "c(i,j) += a(i,k) a(j,k)", *files, "--add-to=a.npy"
    )
    femto("contract", "c(i,j)=b(i,k)*a(k,j)", "b.npy", "a.npy", "-o", "c.npy")
    assert np.load(tmp_path / "c.npy") == pytest.approx(b @ a)
    assert contract(femto, "c(i,j)=a(i,k)*a(j,k)", [a, a]) == pytest.approx(a @ a.T)
