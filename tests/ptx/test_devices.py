"""The command and the Python package with a GPU that is busy, or that a parent process has used."""

import json
import subprocess
import sys

import pytest


def test_a_large_job_says_why_it_is_on_the_cpu(femto, mock):
    environment = mock.environment(FEMTO_CHECKED_GPUS="cuda", MOCK_CUDA_STATE="busy")

    def contract(extent):
        extents = f"i={extent},j={extent},k={extent}"
        words = ("contract", "ik,kj", "--random", extents, "--type=float32", "--threads=1", "--json")
        done = femto(*words, env=environment)
        assert json.loads(done.stdout)["device"] != "cuda"
        return done.stderr

    assert "the CPU does the work, because cuda cannot be used" in contract(3800)
    assert contract(100) == ""


FORKS = """
import gc, multiprocessing, os, femto

def dot(device):
    try:
        return float(femto.einsum("i,i", [1.0, 2], [3, 4], device=device))
    except femto.Error as error:
        return str(error)

def in_child(*devices):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map_async(dot, devices).get(60)

assert in_child("cuda") == [11]
gpu = femto.Device("cuda")
assert dot(gpu) == dot("cuda") == 11
used_before, opened_now, *others = in_child("cuda", "cuda:0", "auto", "cpu")
assert "forked" in used_before and "spawn" in opened_now and others == [11, 11]
if os.fork() == 0:
    del gpu
    gc.collect()
    raise SystemExit(0)
assert os.wait()[1] == 0 and dot(gpu) == 11
"""


def test_a_forked_child_is_told_why_it_has_no_gpu(mock):
    pytest.importorskip("femto")
    done = subprocess.run(
        [sys.executable, "-c", FORKS], env=mock.environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
