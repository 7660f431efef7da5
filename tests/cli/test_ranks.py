"""Runs under mpirun."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

GENERATE = ("generate", "p p > t t~", "--accuracy", 0.004, "--overweight", 0.02)


def test_any_number_of_ranks_gives_the_same_files(femto, mpirun, tmp_path):
    def outputs(name):
        return (
            "--events",
            3000,
            "--seed",
            3,
            "--set",
            "use_syst=T",
            "-o",
            f"{name}.lhe.gz",
            "--gridpack",
            f"{name}.pack",
        )

    alone = femto.json(*GENERATE, *outputs("alone"))
    for ranks in (1, 2, 3):
        done = mpirun(ranks, *GENERATE, *outputs(ranks), "--json")
        assert done.returncode == 0, done.stderr
        summary = json.loads(done.stdout)
        assert summary.get("ranks", 1) == ranks
        assert summary["points_tried"] == alone["points_tried"]
        for ending in ("lhe.gz", "pack"):
            assert (tmp_path / f"{ranks}.{ending}").read_bytes() == (
                tmp_path / f"alone.{ending}"
            ).read_bytes()


def test_threads_and_ranks_agree_on_orderings_beside_channels_with_decays(femto, mpirun, tmp_path):
    (tmp_path / "madspin").write_text("decay z > mu+ mu-\n")
    run = (
        "generate",
        "u u~ > z g",
        "u u~ > z g g g",
        "--madspin-card",
        "madspin",
        "--seed",
        2,
        "--events",
        1200,
    )
    run += ("--accuracy", 0.05, "--overweight", 0.05, "--json", "-o")
    alone = femto(*run, "alone.lhe", "--threads", 1)
    femto(*run, "threads.lhe", "--threads", 3)
    done = mpirun(2, *run, "ranks.lhe")
    assert done.returncode == 0, done.stderr
    assert "ordered amplitudes" in alone.stdout and "densities" in alone.stdout
    for name in ("threads.lhe", "ranks.lhe"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "alone.lhe").read_bytes()


@pytest.mark.parametrize(
    "isolate",
    [
        "hostname node$((OMPI_COMM_WORLD_RANK % 2))",
        "[ $OMPI_COMM_WORLD_RANK != 1 ] || mount -t tmpfs none /dev/shm",
        "mount -t tmpfs -o ro none /dev/shm",
    ],
    ids=["two machines", "one rank apart", "no shared memory"],
)
def test_ranks_need_no_memory_in_common(femto, mpirun, tmp_path, monkeypatch, isolate):
    """Namespaces of the test's own stand in for machines and containers."""
    unshare = ("--uts", "--mount", "sh", "-ec", f'{isolate}; exec "$@"', "sh")
    probe = subprocess.run(["unshare", *unshare, "true"], env=os.environ | {"OMPI_COMM_WORLD_RANK": "1"})
    if probe.returncode != 0:
        pytest.skip("needs the right to make namespaces")
    monkeypatch.setenv("OMPI_MCA_btl_vader_backing_directory", str(tmp_path))
    words = (*GENERATE, "--seed", 3, "-o")
    done = mpirun(3, *unshare, femto.program, *words, "shared.lhe", program="unshare")
    assert done.returncode == 0, done.stderr
    femto(*words, "alone.lhe")
    assert (tmp_path / "shared.lhe").read_bytes() == (tmp_path / "alone.lhe").read_bytes()


def test_a_free_rank_takes_the_tasks_of_busy_ones(femto, mpirun):
    program = Path(femto.program).parent.parent / "tests/core_test"
    done = mpirun(3, "--gtest_filter=TaskShare.AFreeRank*", "--gtest_color=no", program=program)
    assert (done.returncode, done.stdout.count("[  PASSED  ] 1 test")) == (0, 3), done.stdout + done.stderr


def test_a_users_choice_of_transport_is_kept(mpirun, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_btl", "self")
    assert mpirun(2, *GENERATE).returncode != 0  # the ranks cannot reach each other


def test_the_ranks_agree_on_a_seed_that_was_not_given(femto, mpirun, tmp_path):
    done = mpirun(2, *GENERATE, "-o", "a.lhe", "--json")
    assert done.stderr.count("the seed is") == 1
    femto(*GENERATE, "-o", "b.lhe", "--seed", json.loads(done.stdout)["seed"])
    assert (tmp_path / "a.lhe").read_bytes() == (tmp_path / "b.lhe").read_bytes()


def test_a_mistake_is_reported_once(femto, mpirun, tmp_path):
    for arguments, cause in [
        (("--set", "pjt=3"), "did you mean 'ptj'"),
        (("-o", "missing/a.lhe"), "cannot write missing/a.lhe"),
        ((":", "-n", 1, femto.program, "generate", "p p > z"), "--no-mpi"),
    ]:
        done = mpirun(2, *GENERATE, *arguments)
        assert (done.returncode, done.stderr.count(cause)) == (2, 1), done.stderr
    assert not list(tmp_path.iterdir())


def test_no_mpi_makes_independent_runs(mpirun):
    assert mpirun(2, *GENERATE, "--no-mpi").stdout.count("cross section:") == 2


def test_a_killed_rank_fails_the_job_and_leaves_no_file(mpirun, tmp_path):
    for victim in (0, 1):
        command = mpirun.command(
            2, "generate", "g g > t t~", "--seed", 1, "--events", "1e9", "-o", "a.lhe.gz"
        )
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as job:
            assert any("width" in line for line in job.stderr)  # the output is open by now
            ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
            os.kill(int(ranks[victim]), signal.SIGKILL)
            job.communicate(timeout=60)
        assert job.returncode != 0
        assert not list(tmp_path.iterdir())
