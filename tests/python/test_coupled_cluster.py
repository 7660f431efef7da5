import pickle
from pathlib import Path

import numpy as np
import pytest

import femto

FIGURES = (
    "e_ref",
    "de_mbpt2",
    "de_cc",
    "de_t",
    "e_total",
    "e_unmixed",
    "rp_hf",
    "rp_ccsd",
    "iterations",
    "states",
)

# H2 in the STO-3G basis at 1.4 bohr: Szabo and Ostlund, Modern Quantum Chemistry, section 3.5.2.
HYDROGEN = """&FCI NORB=2, NELEC=2, MS2=0, ORBSYM=1,1, ISYM=1 &END
0.6746 1 1 1 1
0.6636 2 2 1 1
0.1813 2 1 2 1
0.6975 2 2 2 2
-1.2528 1 1 0 0
-0.4756 2 2 0 0
0.7143 0 0 0 0
"""

# Two oscillator orbits for each kind of nucleon, with a made-up force.
HELIUM = """2 2 0 0
1 0 0 1 -1
2 1 0 1 -1
3 0 0 1 1
4 1 0 1 1
6 10 20
1 1 0.75
2 2 1.75
1 2 0.6124
3 3 0.75
4 4 1.75
3 4 0.6124
5 10 20
1 1 1 1 0 -7 0
3 3 3 3 0 -8 0
1 3 1 3 1 -12 0
1 3 1 4 1 -3 0
1 3 2 4 1 -2 0
"""


def assert_as_summary(result, summary):
    assert {name: getattr(result, name) for name in FIGURES} == {name: summary.get(name) for name in FIGURES}


def random_hamiltonian(charges):
    rng, n = np.random.default_rng(1), len(charges)
    h, v, pair = rng.normal(0, 0.05, (n, n)), rng.normal(0, 0.02, (n,) * 4), np.add.outer(charges, charges)
    v = v - v.transpose(1, 0, 2, 3)
    v = v - v.transpose(0, 1, 3, 2)
    h = (h + h.T + np.diag(np.arange(n))) * np.equal.outer(charges, charges)
    return h, (v + v.transpose(2, 3, 0, 1)) * np.equal.outer(pair, pair)


@pytest.mark.parametrize("blocked", [False, True])
def test_two_particles_are_exact(blocked):
    spins = np.array([1, -1] * 4)
    h, v = random_hamiltonian(spins)
    one = np.einsum("pr,qs->pqrs", h, np.eye(8)) + np.einsum("pr,qs->pqrs", np.eye(8), h)
    pairs = np.triu_indices(8, 1)
    exact = np.linalg.eigvalsh((one - one.transpose(0, 1, 3, 2) + v)[pairs][:, *pairs])[0]
    numbers = spins if blocked else None
    with pytest.warns(femto.FemtoWarning, match="not Hartree-Fock"):
        result = femto.CoupledCluster().solve(h, np.asfortranarray(v), 2, constant=3, quantum_numbers=numbers)
    assert result.e_total == pytest.approx(3 + exact, abs=1e-8)
    assert result.amplitudes == (15 if blocked else 27)


def test_hydrogen_is_the_textbooks(command):
    Path("h2.fcidump").write_text(HYDROGEN)
    result = femto.CoupledCluster().fcidump("h2.fcidump")
    assert (result.e_ref, result.de_cc) == pytest.approx((-1.1167, -0.0206), abs=1e-4)


def test_agrees_with_the_command(command):
    solver = femto.CoupledCluster("ccd", triples=True, tolerance=1e-6, diis=3, damping=0.1)
    flags = ("--method=ccd", "--triples", "--tolerance=1e-6", "--diis=3", "--damping=0.1")
    summary = command.json("cc", "pairing", "--levels=6", "--particles=4", "--g=0.7", *flags)
    assert_as_summary(solver.pairing(6, 4, 0.7), summary)
    summary = command.json(
        "cc", "matter", "--kind=symmetric", "--particles=4", "--density=0.16", "--cube=1", *flags
    )
    assert_as_summary(solver.matter(4, 0.16, kind="symmetric", cube=1), summary)

    Path("he.snt").write_text(HELIUM)
    summary = command.json("cc", "nucleus", "he.snt", "--z=2", "--n=2", "--radius")
    result = femto.CoupledCluster().nucleus("he.snt", 2, 2, protons="0s1", radius=True)
    assert_as_summary(result, summary)
    assert result.filled_neutrons == "0s1" and result.rp_ccsd != result.rp_hf
    assert list(femto.CoupledCluster("hf").equation_of_state(14, 0.1, n2max=2)) == [
        "density",
        "e_ref",
        "e_total",
    ]


def test_a_failure_keeps_its_history_and_resumes(command):
    with pytest.raises(femto.NotConverged) as caught:
        femto.CoupledCluster(max_iterations=3, checkpoint="state").pairing(8, 6, 0.5)
    assert pickle.loads(pickle.dumps(caught.value)).history.iteration.tolist() == [1, 2, 3]
    resumed = femto.CoupledCluster(checkpoint=Path("state")).pairing(8, 6, 0.5)
    assert resumed.history.seconds[:3].tolist() == caught.value.history.seconds.tolist()
    assert resumed.e_total == pytest.approx(femto.CoupledCluster().pairing(8, 6, 0.5).e_total, abs=1e-10)


def test_a_failed_scan_keeps_the_other_densities():
    solver = femto.CoupledCluster(max_iterations=40)
    with pytest.raises(femto.NotConverged, match=r"at density 0\.08") as caught:
        solver.equation_of_state(28, [0.08, 0.2], kind="symmetric", n2max=4)
    rows = pickle.loads(pickle.dumps(caught.value)).converged
    assert rows.density.tolist() == [0.2]
    assert rows.e_total.tolist() == [solver.matter(28, 0.2, kind="symmetric", n2max=4).e_total]


def test_mistakes():
    solver, (h, v) = femto.CoupledCluster(), random_hamiltonian(np.zeros(4))
    for message, call in [
        ("ccsdt", lambda: femto.CoupledCluster("ccsdt")),
        ("level shift", lambda: femto.CoupledCluster(level_shift=-1)),
        ("open shell", lambda: solver.pairing(4, 3, 1)),
        ("shell", lambda: solver.matter(15, 0.1, n2max=3)),
        ("memory|GB|MB|kB", lambda: femto.CoupledCluster(memory=1e-6).matter(14, 0.1, n2max=3)),
        ("must have the shapes", lambda: solver.solve(h, v[1:], 2)),
        ("real numbers", lambda: solver.solve(h + 0j, v, 2)),
        ("h must be symmetric", lambda: solver.solve(np.triu(h), v, 2)),
        ("antisymmetrised", lambda: solver.solve(h, abs(v), 2)),
        ("Hermitian", lambda: solver.solve(h, v * np.tri(4), 2)),
        ("v must conserve", lambda: solver.solve(np.eye(4), v, 2, quantum_numbers=[0, 1, 0, 1])),
        ("5", lambda: solver.solve(h, v, 5)),
    ]:
        with pytest.raises(femto.InputError, match=message):
            call()


def test_a_nucleus_has_the_figures_of_the_command(command):
    solver = femto.CoupledCluster(lambda_triples=True)
    result = solver.nucleus(
        "minnesota", 2, 2, hw=28, emax=2, radius=True, darwin_foldy=0, eom="ee", levels=2, spins="1-"
    )
    words = "cc nucleus minnesota --z 2 --n 2 --hw 28 --emax 2 --lambda-triples --radius --darwin-foldy 0"
    found = command.json(*words.split(), "--eom", "ee", "--levels", 2, "--spins", "1-")
    for name in ("e_total", "de_lambda_t", "rn_hf", "rn_ccsd", "skin", "r_charge", "r_charge_hf", "s_p"):
        assert getattr(result, name) == found[name]
    for name in found["levels"][0]:
        assert list(result.levels[name]) == [level[name] for level in found["levels"]]
    assert sum(result.occupations.occupation * (result.occupations.two_j + 1)) == pytest.approx(4)
    with pytest.raises(femto.InputError, match="need eom"):
        solver.nucleus("minnesota", 2, 2, hw=28, emax=2, nucleon="p")
