"""femto cc. The reference rows that take long are in bench/cc.py."""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest
from pytest import approx

PAIRING = ("cc", "pairing", "--levels", 4, "--particles", 4, "--g", 0.5)
NEUTRONS = ("cc", "matter", "--kind", "neutron", "--particles", 14, "--density", 0.08, "--n2max", 4)
# PySCF 2.15, which also wrote the file.
H4 = {"e_ref": -2.1593451995, "de_mbpt2": -0.0332691094, "de_cc": -0.0529481208, "de_t": -0.0000453088}


def rows(reference, name):
    with (reference / "cc" / name).open() as file:
        return list(csv.DictReader(file))


def check(found, row, tolerance, **columns):
    for key, column in columns.items():
        if row[column]:
            assert found[key] == approx(float(row[column]), abs=tolerance), (row, key)


def test_pairing_rows(femto, reference):
    for row in rows(reference, "pairing.csv"):
        found = femto.json(
            "cc", "pairing", *(f"--{name}={row[name]}" for name in ("levels", "particles", "g"))
        )
        check(found, row, 1e-8, e_ref="e_ref", de_mbpt2="de_mbpt2", de_cc="de_ccd")


def test_matter_rows(femto, reference):
    for row in rows(reference, "matter.csv"):
        if int(row["particles"]) * int(row["states"]) > 20000:
            continue
        flags = [f"--{name}={row[name]}" for name in ("particles", "density", "n2max", "cube") if row[name]]
        words = ["cc", "matter", "--kind", row["matter"], *flags, *(["--triples"] if row["de_t"] else [])]
        if not row["e_ccd"]:
            assert "did not converge" in femto.error(*words, "--json", status=1)
            words += ["--method", "mbpt2"]
        found = femto.json(*words)
        found["e_mbpt2"] = found["e_ref"] + found["de_mbpt2"]
        found["e_ccd"] = found["e_total"] - found.get("de_t", 0)
        check(found, row, 1e-6, **{key: key for key in ("states", "e_ref", "e_mbpt2", "e_ccd", "de_t")})


def test_nuclei_rows(femto, reference):
    for row in rows(reference, "nuclei.csv"):
        words = ["cc", "nucleus", reference / "cc" / row["file"], "--z", row["Z"], "--n", row["N"]]
        found = femto.json(*words, "--triples", *(["--radius"] if row["rp_ccsd"] else []))
        check(found, row, 1e-5, e_ref="e_hf", de_mbpt2="de_mbpt2", de_cc="de_ccsd", de_t="de_t")
        if row["rp_hf"] and not row["rp_ccsd"]:
            found = femto.json(*words, "--method", "hf", "--radius")
        check(found, row, 1e-5, e_unmixed="e_unmixed", states="states")
        check(found, row, 1e-4, rp_hf="rp_hf", rp_ccsd="rp_ccsd")
        assert (found["filled_protons"], found["filled_neutrons"]) == (
            row["filled_protons"],
            row["filled_neutrons"],
        )


def test_molecule_rows(femto, reference):
    for row in rows(reference, "molecules.csv"):
        found = femto.json("cc", "fcidump", reference / "cc" / row["file"], "--triples")
        check(found, row, 1e-8, e_ref="e_hf", de_mbpt2="de_mp2", de_cc="de_ccsd", de_t="de_t")


def test_the_examples(femto, root):
    examples = root / "examples/cc"
    found = femto.json("cc", "fcidump", examples / "h4.fcidump", "--triples")
    assert {key: found[key] for key in H4} == approx(H4, abs=1e-9)
    assert found["e_total"] == approx(H4["e_ref"] + H4["de_cc"] + H4["de_t"], abs=1e-9)

    exact = np.linalg.eigvalsh([[2 * -3.5 - 0.5, -0.70710678], [-0.70710678, 2 * 1.0 - 1.0]])[0]
    found = femto.json(
        "cc", "nucleus", examples / "pairing_force.snt", "--z", 8, "--n", 16, "--neutrons", "1s1"
    )
    assert found["e_total"] == approx(exact, abs=1e-9)


def test_a_scan_gives_what_single_runs_give(femto, root):
    words = (
        "cc",
        "matter",
        "--config",
        root / "examples/cc/neutron_matter.toml",
        "--particles",
        14,
        "--n2max",
        4,
    )
    table = list(csv.DictReader(femto(*words).stdout.splitlines()))
    scan = femto.json(*words)["scan"]
    assert [point["density"] for point in scan] == [i / 50 for i in range(1, 11)]
    assert [float(row["e_total"]) for row in table] == approx([point["e_total"] for point in scan], abs=1e-10)
    assert scan[3]["e_total"] == femto.json(*NEUTRONS)["e_total"]


def test_memory_comes_first_and_then_each_iteration(femto):
    done = femto(*PAIRING)
    first, *iterations = done.stderr.splitlines()
    assert "MB" in first
    assert len(iterations) == femto.json(*PAIRING)["iterations"]
    assert all("energy" in line and "residual" in line and line.endswith(" s") for line in iterations)
    label, energy = done.stdout.splitlines()[-1].rsplit(maxsplit=1)
    assert (label, float(energy)) == ("total energy", approx(1.5 - 0.083362335, abs=1e-8))
    assert femto(*PAIRING, "--quiet").stderr == ""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((*PAIRING, "--particles", 3), "open shell"),
        ((*PAIRING, "--levels", 1), "1 levels hold"),
        ((*PAIRING, "--damping", 1), "damping"),
        ((*PAIRING, "--method", "mbpt2", "--triples"), "triples need"),
        ((*PAIRING, "--checkpoint", "missing/state"), "missing/state"),
        ((*NEUTRONS, "--particles", 20), "open shell; the nearest closed ones hold 14 and 38"),
        ((*NEUTRONS, "--particles", 114), "only 66 particles"),
        ((*NEUTRONS, "--cube", 1), "either n2max or cube"),
        ((*NEUTRONS, "--density", "0.1,-1"), "density must be"),
        ((*NEUTRONS, "--n2max", 1e12), "too large for memory"),
        ((*NEUTRONS, "--particles", 682, "--n2max", 170), "too large for memory"),
        ((*NEUTRONS, "--particles", 66, "--n2max", 42, "--memory", 0.1), "the limit is 100 MB"),
        (("cc", "fcidump", "absent"), "absent"),
    ],
)
def test_bad_input(femto, words, cause):
    assert cause in femto.error(*words)


def test_a_nucleus_must_suit_its_file(femto, root):
    words = ("cc", "nucleus", root / "examples/cc/pairing_force.snt", "--z", 8)
    assert "open shell in 0d3" in femto.error(*words, "--n", 18)
    assert "fewer than the core's 14" in femto.error(*words, "--n", 8)
    assert "holds only 20" in femto.error(*words, "--n", 28)
    assert "method 10" in femto.error(*words, "--n", 16, "--radius")


def test_a_killed_run_resumes_to_the_same_bits(femto, tmp_path):
    words = (*NEUTRONS, "--n2max", 10, "--diis", 2, "--damping", 0.9, "--tolerance", 1e-12)
    saving = (*words, "--checkpoint", "state", "--checkpoint-seconds", 0)
    with subprocess.Popen(
        [femto.program, *map(str, saving)], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as job:
        assert any("iteration   4" in line for line in job.stderr)
        job.kill()
    done = femto(*words, "--checkpoint", "state", "--json")
    assert "resuming" in done.stderr
    resumed, whole = json.loads(done.stdout), femto.json(*words)
    assert (resumed["e_total"], resumed["iterations"]) == (whole["e_total"], whole["iterations"])


def test_a_checkpoint_of_version_1_resumes(femto, root, tmp_path):
    shutil.copy(root / "tests/data/cc/h4_v1.checkpoint", tmp_path / "state")
    words = ("cc", "fcidump", root / "examples/cc/h4.fcidump", "--triples")
    done = femto(*words, "--checkpoint", "state", "--json")
    assert "after 5 iterations" in done.stderr
    resumed, whole = json.loads(done.stdout), femto.json(*words)
    assert resumed["e_total"] == approx(whole["e_total"], abs=1e-10)
    assert resumed["iterations"] == whole["iterations"]


def on_ranks(mpirun, ranks, *words):
    done = mpirun(ranks, *words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def results(summary):
    return {key: value for key, value in summary.items() if key.startswith(("e_", "de_", "rp_", "iter"))}


def test_three_ranks_give_the_bits_of_one(femto, mpirun, root):
    for words in (PAIRING, NEUTRONS, ("cc", "fcidump", root / "examples/cc/h4.fcidump")):
        assert results(on_ranks(mpirun, 3, *words, "--triples")) == results(femto.json(*words, "--triples"))


def test_a_nucleus_moves_between_ranks_in_its_checkpoint(femto, mpirun, reference):
    file = reference / "cc/n3lo_srg1.8_hw20_emax2.snt"
    words = ("cc", "nucleus", file, "--z", 8, "--n", 8, "--triples", "--radius")
    stopped = mpirun(2, *words, "--checkpoint", "state", "--max-iterations", 10)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert results(on_ranks(mpirun, 3, *words, "--checkpoint", "state")) == results(femto.json(*words))
