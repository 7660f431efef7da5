"""femto cc. The reference rows that take long are in bench/cc.py."""

import csv
import itertools
import json
import shutil
import signal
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


def test_the_output_has_a_row_for_each_result(femto, table, tmp_path):
    found = femto.json(*PAIRING, "-o", "one.csv")
    written = table(tmp_path / "one.csv")
    for key in ("e_ref", "de_mbpt2", "de_cc", "e_total"):
        assert np.ravel(written[key]).tolist() == [found[key]]
    assert femto(*NEUTRONS, "-o", "/dev/stdout").stdout.startswith(
        "density,e_ref,de_mbpt2,de_cc,e_total\n0.08,"
    )
    assert "did not converge" in femto.error(*PAIRING, "-o", "two.csv", "--max-iterations", 2, status=1)


def test_a_scan_goes_on_after_a_failure(femto, table, tmp_path):
    words = ("cc", "matter", "--kind=symmetric", "--particles=28", "--n2max=4", "--max-iterations=40")
    done = femto(*words, "--density", "0.16,0.08,0.2,0.07", "--json", "-o", "scan.csv", status=1)
    assert "error: the densities 0.08, 0.07 failed" in done.stderr
    found, written = json.loads(done.stdout), table(tmp_path / "scan.csv")
    assert found["failed_densities"] == [0.08, 0.07]
    assert [point["density"] for point in found["scan"]] == list(written["density"]) == [0.16, 0.2]
    assert written["e_total"][1] == femto.json(*words, "--density", 0.2)["e_total"]


def test_a_list_in_a_settings_file_is_joined_or_refused(femto, root, tmp_path):
    def settings(text):
        (tmp_path / "run.toml").write_text(text)
        return "--config", "run.toml"

    matter = ("cc", "matter", "--particles", 14, "--n2max", 2, *settings("density = [0.04, '0.08:0.1:0.02']"))
    assert [point["density"] for point in femto.json(*matter)["scan"]] == [0.04, 0.08, 0.1]
    assert "scan" not in femto.json(*matter, "--density", 0.08)
    nucleus = ("cc", "nucleus", root / "examples/cc/pairing_force.snt", "--z", 8, "--n", 20)
    assert femto.json(*nucleus, *settings("neutrons = ['0d3', '1s1']"))["filled_neutrons"] == "0d3 1s1"
    for words, text in [
        (PAIRING, "g = [0.5, 1]"),
        (PAIRING, "triples = [true, false]"),
        (("cc", "fcidump"), "file = ['a', 'b']"),
        (("devices",), "threads = [1, 2]"),
    ]:
        cause = f"run.toml:1: '{text.split()[0]}' takes one value, not a list"
        assert cause in femto.error(*words, *settings(text))


def pairing(levels, particles, g):
    return "cc", "pairing", "--levels", levels, "--particles", particles, "--g", g


@pytest.mark.parametrize(("levels", "g"), [(4, -3), (4, -1.99), (8, -1.9), (30, 2)])
def test_two_particles_reach_their_ground_state(femto, levels, g):
    done = femto(*pairing(levels, 2, g), "--json")
    exact = np.linalg.eigvalsh(np.diag(2.0 * np.arange(levels)) - g / 2)[0]
    assert json.loads(done.stdout)["e_total"] == approx(exact, abs=1e-7)
    assert ("warning: only a second try" in done.stderr) == (g > 0)
    assert ("warning: the Fock gap is inverted" in done.stderr) == (g < -2)


def test_a_solution_above_the_reference_is_a_failure(femto):
    assert "its correction is 1.17" in femto.error(*pairing(8, 8, 2), "-o", "a.csv", status=1)
    done = femto(*pairing(4, 2, -3), "--level-shift", 0, "--quiet", "--checkpoint", "state", status=1)
    assert "did not find the ground state" in done.stderr and done.stdout == ""
    assert femto.json(*pairing(4, 2, -3), "--checkpoint", "state")["de_cc"] < 0


@pytest.mark.parametrize("model", [(8, 4, 10), (10, 10, 5)])
def test_an_excited_solution_below_the_reference_is_a_failure_too(femto, model):
    # The steps lead to solutions with 26% and 4% of the exact correlation energy.
    assert "did not find the ground state" in femto.error(*pairing(*model), status=1)


def test_strong_correlation_has_a_warning(femto):
    assert "may overbind" in femto(*pairing(6, 6, 2), "--quiet").stderr


def test_carbon_converges_across_its_inverted_gap(femto, reference):
    # From a dense solver in NumPy.
    for emax, de_cc in [(1, -16.235128), (2, -22.018373)]:
        file = reference / f"cc/n3lo_srg1.8_hw20_emax{emax}.snt"
        assert femto.json("cc", "nucleus", file, "--z", 6, "--n", 6)["de_cc"] == approx(de_cc, abs=1e-6)
    for flags in (["--triples"], ["--method", "mbpt2"]):
        assert "inverted" in femto.error("cc", "nucleus", file, "--z", 6, "--n", 6, *flags).splitlines()[-1]


@pytest.mark.parametrize("iterations", [4, 300])
def test_a_diverging_run_does_not_spoil_the_next(femto, iterations):
    words = (*pairing(4, 4, -1.5), "--diis", 0)
    femto(
        *words, "--checkpoint", "state", "--checkpoint-seconds", 0, "--max-iterations", iterations, status=1
    )
    damped = (*words, "--damping", 0.8)
    assert results(femto.json(*damped, "--checkpoint", "state")) == results(femto.json(*damped))


def test_the_orbitals_of_an_fcidump_may_come_in_any_order(femto, root, tmp_path):
    header, body = (root / "examples/cc/h4.fcidump").read_text().split("&END\n")
    for order in itertools.combinations(range(1, 5), 2):
        place = [0, *order[::-1], *(p for p in range(1, 5) if p not in order)]
        lines = [
            [value, *(str(place[int(p)]) for p in at)] for value, *at in map(str.split, body.splitlines())
        ]
        (tmp_path / "h4").write_text(header + "&END\n" + "".join(" ".join(line) + "\n" for line in lines))
        done = femto("cc", "fcidump", "h4", "--triples", "--json")
        assert {key: json.loads(done.stdout)[key] for key in H4} == approx(H4, abs=1e-9)
        assert ("the occupied ones are {} {}".format(*order) in done.stderr) == (order != (1, 2))
        assert "warning" not in done.stderr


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
        ((*NEUTRONS, "--n2max", 1e12), "too large: n2max"),
        ((*NEUTRONS, "--particles", 682, "--n2max", 170), "too large: holes x particles"),
        ((*NEUTRONS, "--particles", 66, "--n2max", 42, "--memory", 0.1), "the limit is 100 MB"),
        ((*PAIRING, "--level-shift", -1), "level shift"),
        ((*PAIRING, "--checkpoint", "state", "--repeat", 2), "--repeat cannot go with --checkpoint"),
        ((*PAIRING, "--checkpoint", "state", "-o", "state"), "state"),
        ((*PAIRING, "-o", "missing/result.csv"), "missing/result.csv"),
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
    words = (*NEUTRONS, "--diis", 0, "--damping", 0.995, "--max-iterations", 9999)
    saving = (*words, "--checkpoint", "state", "--checkpoint-seconds", 0)
    with subprocess.Popen(
        [femto.program, *map(str, saving)], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as job:
        # Its thousands of notes overfill the pipe, so it cannot finish unread.
        assert any("iteration   4" in line for line in job.stderr)
        job.kill()
    assert job.returncode == -signal.SIGKILL
    done = femto(*words, "--checkpoint", "state", "--json")
    assert "resuming" in done.stderr
    assert done.stderr.count("note: iteration") > 100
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
    for words in (PAIRING, pairing(4, 4, -5), NEUTRONS, ("cc", "fcidump", root / "examples/cc/h4.fcidump")):
        assert results(on_ranks(mpirun, 3, *words, "--triples")) == results(femto.json(*words, "--triples"))


def test_a_nucleus_moves_between_ranks_in_its_checkpoint(femto, mpirun, reference):
    file = reference / "cc/n3lo_srg1.8_hw20_emax2.snt"
    words = ("cc", "nucleus", file, "--z", 8, "--n", 8, "--triples", "--radius", "--scheme", "m")
    stopped = mpirun(2, *words, "--checkpoint", "state", "--max-iterations", 10)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert results(on_ranks(mpirun, 3, *words, "--checkpoint", "state")) == results(femto.json(*words))
