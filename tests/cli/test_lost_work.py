"""Nothing that a user has, or has waited for, is destroyed."""

import os
import pty
import resource
import select
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

POINTS = "x,weight\n0,2\n0.5,1\n"
CLUE = ("clue", "points.csv", "--density-radius", "1", "--min-density", "1.5")
MUONS = ("generate", "e+ e- > mu+ mu-", "--events", 10, "--seed", 1)
PAIRING = ("cc", "pairing", "--levels", 4, "--particles", 4, "--g", 0.5)
ENDLESS = ("hgcal", "simulate", "--events", "1000000", "--threads", "1")


@pytest.fixture(autouse=True)
def points(tmp_path):
    (tmp_path / "points.csv").write_text(POINTS)


@pytest.mark.parametrize(
    ("text", "command", "ending"),
    [
        ("5 0 0 5 5 0 0 -5 5 5 0 0 5 -5 0 0", ("amplitude", "e+ e- > mu+ mu-", "--momenta", "in", "-o"), ""),
        ("100 = ebeam1", (*MUONS, "-o", "e.lhe", "--run-card", "in", "--gridpack"), ""),
        ("generate e+ e- > mu+ mu-", ("generate", "--proc-card", "in", "-o"), ".lhe"),
        ("threads = 1", (*PAIRING, "--config", "in", "-o"), ".csv"),
        (POINTS, ("clue", "in", *CLUE[2:], "--clusters"), ".h5"),
        ("detid,energy_factor", ("hgcal", "simulate", "--conditions", "names-it.toml", "-o"), ".csv"),
        ("detid", ("pflow", "channels", "--bad-channels", "in", "-o"), ".csv"),
        ("", ("contract", "i,i->", "in", "in", "-o"), ".npy"),
        ("", ("tpc", "decompress", "in", "-o"), ".csv"),
    ],
)
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_output_replaces_an_input(femto, tmp_path, text, command, ending, link):
    (tmp_path / "in").write_text(text)
    (tmp_path / "names-it.toml").write_text('channels = "in"')
    link(tmp_path / "in", tmp_path / f"out{ending}")
    assert "would overwrite the input" in femto.error(*command, f"out{ending}")
    assert (tmp_path / "in").read_text() == text


def test_no_two_outputs_are_one_file(femto, tmp_path):
    assert "are one file" in femto.error(*MUONS, "-o", "e.lhe", "--gridpack", "./e.lhe")
    assert "are one file" in femto.error(*PAIRING, "-o", "a.csv", "--checkpoint", tmp_path / "a.csv")
    femto(*CLUE, "-o", "/dev/null", "--clusters", "/dev/null")


@pytest.mark.parametrize("flags", [(), ("-o", "-"), ("-o", "points.csv")])
def test_standard_output_is_an_output_too(femto, tmp_path, flags):
    with (tmp_path / "points.csv").open("a") as appended:
        done = subprocess.run([femto.program, *CLUE, *flags], cwd=tmp_path, stdout=appended)
    assert done.returncode == 2 and (tmp_path / "points.csv").read_text() == POINTS


@pytest.mark.parametrize(
    ("command", "name"),
    [((*CLUE, "-o"), "a.h5"), ((*MUONS, "-o"), "a.lhe"), ((*PAIRING, "--checkpoint"), "a.state")],
)
def test_a_protected_file_stays_and_another_keeps_its_mode(femto, tmp_path, command, name):
    (file := tmp_path / name).touch()
    file.chmod(0o444)
    assert "write-protected" in femto.error(*command, name)
    file.chmod(0o640)
    femto(*command, name)
    assert file.stat().st_size > 0 and file.stat().st_mode & 0o777 == 0o640


def break_pipe(stream):
    reading, writing = os.pipe()
    os.close(reading)
    os.dup2(writing, stream)


@pytest.mark.parametrize(
    "spoil", [os.close, break_pipe, lambda stream: os.dup2(os.open("/dev/full", os.O_WRONLY), stream)]
)
@pytest.mark.parametrize(("stream", "status"), [(1, 1), (2, 0)])
def test_a_spoilt_standard_stream_loses_no_result(femto, tmp_path, spoil, stream, status):
    (tmp_path / "points.csv").write_text("x,q\n0,2\n")  # which draws a message
    femto(*CLUE, "-o", "a.csv", status=status, preexec_fn=lambda: spoil(stream))
    assert (tmp_path / "a.csv").read_text() == "rho,nearest_higher,is_seed,cluster\n2,-1,1,0\n"
    femto("no-such-command", status=2, preexec_fn=lambda: spoil(stream))


@pytest.mark.parametrize("name", ["a.h5", "a.csv.gz"])
def test_a_full_disk_leaves_the_older_file(femto, tmp_path, name):
    (tmp_path / name).write_text("older")
    limit = (resource.RLIMIT_FSIZE, (20000, 20000))
    run = ("hgcal", "simulate", "-o", name)
    assert "File too large" in femto.error(*run, status=1, preexec_fn=lambda: resource.setrlimit(*limit))
    assert (tmp_path / name).read_text() == "older"


def start_writing(femto, *command, **options):
    """Returns once the process has a file open in its folder."""
    run = subprocess.Popen([femto.program, *command], cwd=femto.folder, stderr=subprocess.PIPE, **options)
    while run.poll() is None:
        names = subprocess.run(["ls", "-l", f"/proc/{run.pid}/fd"], capture_output=True, text=True).stdout
        if str(femto.folder) in names:
            break
        time.sleep(0.02)
    return run


@pytest.mark.parametrize("name", ["SIGHUP", "SIGXCPU", "SIGTERM", "SIGINT", "SIGUSR1", "SIGUSR2"])
def test_a_signal_leaves_no_debris(femto, tmp_path, name):
    number = getattr(signal, name)
    run = start_writing(
        femto, *ENDLESS, "-o", "a.h5", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    run.send_signal(number)
    assert b"interrupted" in run.communicate(timeout=60)[1] and run.returncode == 1
    assert os.listdir(tmp_path) == ["points.csv"]


def test_a_hang_up_under_nohup_is_ignored(femto, tmp_path):
    run = start_writing(
        femto,
        *("clue", "/dev/stdin", *CLUE[2:], "-o", "a.csv"),
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    run.send_signal(signal.SIGHUP)
    run.communicate(POINTS.encode(), timeout=60)
    assert run.returncode == 0 and (tmp_path / "a.csv").exists()


def test_a_signal_after_the_computation_does_not_discard_it(femto, tmp_path):
    os.mkfifo(tmp_path / "a.npy")
    command = [femto.program, "contract", "i,j->ij", "--random", "i=1000,j=1000", "-o", "a.npy"]
    with subprocess.Popen(command, cwd=tmp_path) as run, (tmp_path / "a.npy").open("rb") as pipe:
        start = pipe.read(1)
        run.terminate()
        time.sleep(3)  # longer than unfinished work is given
        with (tmp_path / "copy.npy").open("wb") as copy:
            copy.write(start)
            shutil.copyfileobj(pipe, copy)
    assert run.returncode == 0 and np.load(tmp_path / "copy.npy").shape == (1000, 1000)


def test_warnings_are_in_the_summary_and_survive_quiet(femto, tmp_path):
    assert femto.json(*CLUE)["warnings"] == []
    (tmp_path / "points.csv").write_text("x,q\n0,2\n")
    (warning,) = femto.json(*CLUE, "--repeat", 2)["warnings"]
    assert "'q'" in warning and femto(*CLUE, "--quiet").stderr == f"warning: {warning}\n"


def test_a_step_that_reports_nothing_shows_a_sign_of_life(femto, tmp_path):
    screen, terminal = pty.openpty()
    command = [femto.program, "clue", "/dev/stdin", *CLUE[2:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal) as run:
        shown = os.read(screen, 200) if select.select([screen], [], [], 60)[0] else b""
        run.communicate(POINTS.encode())
    assert b"still working" in shown
