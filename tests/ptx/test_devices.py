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


ARRAYS = """
import numpy as np, femto

class ByInterface:
    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__ | changes

class ByDlpack:
    def __init__(self, array):
        self.array, self.__dlpack_device__, self.streams = array, array.__dlpack_device__, []
    def __dlpack__(self, stream):
        self.streams.append(stream)
        return self.array.__dlpack__()

class Stream:
    ptr = 0

amplitude = femto.Amplitude("u u~ > t t~ g")
momenta = amplitude.random_momenta(6)
there = femto.to_device(momenta, "cuda")
assert there.__dlpack_device__() == (2, 0)
old = ByDlpack(there)
for foreign in (old, ByInterface(there), ByInterface(there, strides=None, stream=1)):
    assert femto.from_dlpack(foreign).address == there.address
    squared = amplitude(foreign, stream=Stream())
    assert squared.__cuda_array_interface__["data"] == (squared.address, False)
    np.testing.assert_allclose(squared.to_numpy(), amplitude(momenta), rtol=1e-12)
assert old.streams == [1, 1]
try:
    femto.Amplitude("u u~ > t t~ g", device="cpu")(there)
except femto.InputError as error:
    print(error)
"""


def test_arrays_of_other_libraries_are_used_where_they_lie(mock):
    pytest.importorskip("femto")
    done = subprocess.run(
        [sys.executable, "-c", ARRAYS], env=mock.environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "the array is on cuda, not on" in done.stdout
    assert not mock.logged("fault")


def test_an_amplitude_keeps_its_currents_out_of_main_memory(femto, mock):
    """The memory model of docs/gpu.md."""
    points, environment = 64, mock.environment(MOCK_CUDA_TRAFFIC="1")
    femto("amplitude", "g g > t t~ g g", "--rambo", points, "--device", "cuda", env=environment)
    moved = [int(line.split()[0]) for line in mock.logged("moved") if "RunProgram" in line]
    assert 200 <= max(moved) / points <= 10_000
