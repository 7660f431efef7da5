"""Threads, processes, signals and messages."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import femto

QUICK = {"accuracy": 0.05, "overweight": 0.05, "seed": 1}
HUGE = np.lib.stride_tricks.sliding_window_view(np.ones(2 * 10**6, "f4"), 10**6)[:24_000:8]

# Each would take from minutes to years.
LONG_WORK = {
    "einsum": lambda device: femto.einsum("ik,jk", HUGE, HUGE, device=device),
    "clue": lambda device: femto.Clue(9, 1, device=device).fit(np.random.default_rng(1).random((10**6, 3))),
    "warm-up": lambda device: femto.Generator("g g > t t~ g g g", accuracy=1e-4, device=device),
    "events": lambda device: femto.Generator("e+ e- > z h", **QUICK, device=device).write(
        "zh.lhe.gz", 10**11
    ),
    "cc": lambda device: femto.CoupledCluster(device=device).equation_of_state(38, [0.08] * 10**4, n2max=9),
    "hgcal": lambda device: femto.Hgcal(device=device).simulate(10**5, particles=40, noise=False),
    "tpc": lambda device: femto.Tpc(device=device).simulate(1000, dndeta=3000, rate=1000, deposits=0),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("work", LONG_WORK)
def test_ctrl_c_stops_long_work(command, work, threads):
    """The timer's thread can only run because the GIL is free."""
    device = femto.Device("cpu", threads)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            LONG_WORK[work](device)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, earlier)
    assert not list(Path().iterdir())
    assert femto.einsum("i,i", [1.0, 2], [3, 4], device=device) == 11


DAEMONS = """
import threading, time, numpy as np, femto
a, points = np.ones((200, 200)), np.random.default_rng(1).random((3000, 2))
def repeat(work):
    while True:
        work()
for work in (
    lambda: femto.einsum("ij,jk", a, a),
    lambda: femto.Clue(0.02, 8).fit(points),
    lambda: femto.Generator("e+ e- > z h", accuracy=0.05, progress=lambda *_: time.sleep(0.01)),
    lambda: femto.Generator("p p > t t~ j", accuracy=1e-4),
):
    threading.Thread(target=repeat, args=[work], daemon=True).start()
time.sleep(0.3)
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
femto.last = SlowToGo()
"""


def test_python_exits_while_daemon_threads_work():
    done = subprocess.run([sys.executable, "-c", DAEMONS], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: femto.generate("e+ e- > z h", progress=True), "progress must be None or a function"),
        (lambda: femto.CoupledCluster(progress=1).pairing(2, 2, 1), "progress must be"),
        (lambda: femto.Generator("e+ e- > z h", accuracy="1%"), "accuracy must be a number, not '1%'"),
        (lambda: femto.Generator.from_gridpack(None), "file must be a string or a path"),
        (lambda: femto.Hgcal(device=None), "device must be a name"),
        (lambda: femto.Device(0), "name must be a string"),
        (lambda: femto.Clue("a", 3).fit([0, 1]), "density_radius must be a number, not 'a'"),
        (lambda: femto.Clue(1, 3, metric=None).fit([0, 1]), "metric must be a string"),
        (lambda: femto.Tpc(bz="5"), "bz must be a number or None"),
        (lambda: femto.Pflow().simulate(pileup=None), "pileup must be a number"),
        (lambda: femto.contract("i", [1.0], algorithm=None), "algorithm must be a string"),
        (lambda: femto.read_lhe(3), "file must be"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_progress_is_reported_and_may_stop_the_work():
    calls = []
    femto.generate("e+ e- > z h", events=10, **QUICK, progress=lambda *call: calls.append(call))
    assert calls and all(isinstance(task, str) and 0 <= fraction <= 1 for task, fraction in calls)
    with pytest.raises(ZeroDivisionError):
        femto.Generator("e+ e- > z h", progress=lambda *_: 1 / 0)


def test_messages_are_warnings_and_log_records(caplog):
    with caplog.at_level(logging.INFO, "femto"), pytest.warns(femto.FemtoWarning, match="PDF") as caught:
        femto.Generator("p p > t t~", use_syst=True, **QUICK)
    assert caught[0].filename == __file__ and "width" in caplog.text


def cluster(seed):
    return femto.Clue(0.02, 8).fit_predict(np.random.default_rng(seed).random((20_000, 2))).tolist()


def test_threads_share_objects():
    generator, hcal, chamber = femto.Generator("p p > t t~", **QUICK), femto.Pflow(), femto.Tpc()
    clusters = chamber.clusterize(chamber.simulate(dndeta=2).digits)

    def work(seed):
        a = np.random.default_rng(seed).random((90, 90))
        return (
            cluster(seed),
            femto.einsum("ij,jk", a, a).tolist(),
            generator.events(200, seed=seed).particles.px.tolist(),
            hcal.cluster(hcal.simulate(seed=seed)).merged.energy.tolist(),
            chamber.track(clusters[seed:]).labels.tolist(),
        )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == list(map(work, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_processes_work_and_return_errors():
    expected = list(map(cluster, range(2)))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(cluster, range(2)).get(60) == expected
        with pytest.raises(femto.RowError, match="row 1"):
            pool.apply_async(femto.Clue(1, 1).fit, [[0, np.nan]]).get(60)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_just_after_threaded_work_gets_the_same_bits():
    device, a = femto.Device("cpu", 3), np.random.default_rng(1).random((400, 400))
    for _ in range(20):
        expected = femto.einsum("ij,jk", a, a, device=device)
        if (child := os.fork()) == 0:
            signal.alarm(30)
            same = [np.array_equal(femto.einsum("ij,jk", a, a, device=d), expected) for d in (device, "cpu")]
            del device
            os._exit(0 if all(same) else 1)
        assert os.waitpid(child, 0)[1] == 0


def test_devices_and_version(command, root):
    listed = command.json("devices")["devices"]
    assert [status[:2] for status in femto.devices()] == [(each["name"], each["usable"]) for each in listed]
    assert femto.Device("cpu", 3).threads == 3
    with pytest.raises(femto.InputError, match="unknown device"):
        femto.einsum("i", [1.0], device="avx5")
    assert femto.__version__ == tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]


def test_no_output_replaces_an_input_or_a_protected_file(command):
    Path("run.dat").write_text("100 = ebeam1\n")
    generator = femto.Generator("e+ e- > mu+ mu-", run_card="run.dat", accuracy=0.05)
    femto.Table(sector=[0], row=[5], pad=[20], time=[100], charge4=[200]).write("digits.csv")
    Path("link.lhe").symlink_to("run.dat")
    Path("link.ftf").hardlink_to("digits.csv")
    Path("kept.h5").touch(0o444)
    before = {file: file.read_bytes() for file in Path().iterdir()}
    for message, call in [
        ("would overwrite the input run.dat", lambda: generator.save_gridpack("run.dat")),
        ("would overwrite the input run.dat", lambda: generator.write("link.lhe", 5)),
        ("would overwrite the input digits.csv", lambda: femto.Tpc().compress("digits.csv", "link.ftf")),
        ("write-protected", lambda: femto.Table(x=[1]).write("kept.h5")),
    ]:
        with pytest.raises(femto.InputError, match=message):
            call()
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
