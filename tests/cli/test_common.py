import lzma
import os
import subprocess

import pytest


def test_json_has_the_common_fields(femto):
    summary = femto.json("devices", "--threads", 3)
    assert summary["threads"] == 3
    assert {"compute_seconds", "stages"} <= summary.keys()
    assert summary["device"] in [device["name"] for device in summary["devices"] if device["usable"]]


def test_threads_follow_the_affinity_mask(femto):
    one_core = {min(os.sched_getaffinity(0))}
    assert femto.json("devices", preexec_fn=lambda: os.sched_setaffinity(0, one_core))["threads"] == 1


def test_bad_usage_exits_with_2_and_a_suggestion(femto):
    assert "did you mean 'devices'" in femto.error("devcies")
    assert "did you mean '--threads'" in femto.error("devices", "--thraeds=2")
    assert "whole number" in femto.error("devices", "--threads", "two")
    assert "--threads" in femto.error("devices", "--threads", 0)
    assert "cannot be used" in femto.error("devices", "--device", "hip:99")
    assert "a command is needed" in femto.error()


def test_config_file_gives_flags_and_the_command_line_wins(femto, tmp_path):
    config = tmp_path / "run.toml"
    config.write_text("threads = 5\njson = true\n[devices]\nthreads = 6\n[other]\nanything = 1\n")
    assert '"threads": 6' in femto("devices", "--config", config).stdout
    assert femto.json("devices", "--config", config, "--threads", 2)["threads"] == 2
    config.write_text("quiet = true\ntreads = 5\n")
    assert "run.toml:2: unknown flag 'treads'" in femto.error("devices", "--config", config)
    config.write_text("threads = \n")
    assert "run.toml:1:" in femto.error("devices", "--config", config)


POINTS = "x,weight\n0,2\n0.5,1\n"
CLUE = ("clue", "points.csv", "--density-radius", 1, "--min-density", 1.5)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ((*CLUE, "-o"), "a.csv"),
        ((*CLUE, "-o", "other.csv", "--clusters"), "a.csv"),
        (("cc", "pairing", "--levels", 4, "--particles", 4, "--g", 0.5, "-o"), "a.csv"),
        (("contract", "ik,kj->ij", "--random", "i=2,j=2,k=2", "-o"), "a.npy"),
        (("hgcal", "simulate", "--no-noise", "-o"), "a.csv"),
        (("pflow", "simulate", "--no-noise", "-o"), "a.csv"),
        (("tpc", "simulate", "--system", "pp", "-o", "other.csv", "--particles"), "a.csv"),
    ],
)
def test_a_dash_is_standard_output_and_gets_the_data_alone(femto, tmp_path, command, name):
    (tmp_path / "points.csv").write_text(POINTS)
    assert femto(*command, name).stdout != ""
    done = subprocess.run(
        [femto.program, *map(str, command), "-"], cwd=tmp_path, capture_output=True, check=True
    )
    assert done.stdout == (tmp_path / name).read_bytes()
    assert b"note:" in done.stderr and not (tmp_path / "-").exists()
    assert "--json cannot both write to standard output" in femto.error(*command, "-", "--json")


def test_standard_output_takes_one_output_and_no_checkpoint(femto, tmp_path):
    (tmp_path / "points.csv").write_text(POINTS)
    assert "--output and --clusters cannot both" in femto.error(*CLUE, "-o", "-", "--clusters", "/dev/stdout")
    pairing = ("cc", "pairing", "--levels", 4, "--particles", 4, "--g", 0.5)
    assert "must be a file" in femto.error(*pairing, "--checkpoint", "-")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("generate", "e+ e- > mu+ mu-", "--events", 3000, "--seed", 1), "a.lhe"),
        (("hgcal", "simulate", "--pileup", 5), "a.csv"),
    ],
)
def test_an_xz_output_is_one_stream_for_any_number_of_threads(femto, tmp_path, command, name):
    femto(*command, "-o", name)
    for threads in 1, 3:
        femto(*command, "--threads", threads, "-o", f"{threads}{name}.xz")
    packed = (tmp_path / f"1{name}.xz").read_bytes()
    assert packed == (tmp_path / f"3{name}.xz").read_bytes()
    first_stream = lzma.LZMADecompressor()
    assert first_stream.decompress(packed) == (tmp_path / name).read_bytes()
    assert first_stream.eof and first_stream.unused_data == b""
