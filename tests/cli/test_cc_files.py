"""femto cc on files as other programs write them, and on those that it must refuse."""

import json

import numpy as np
import pytest
from pytest import approx

FIGURES = ("e_ref", "de_mbpt2", "de_cc", "de_t")


class Molecule:
    """The integrals of an FCIDUMP, to be changed and written again."""

    def __init__(self, file):
        header, body = file.read_text().split("&END\n")
        count, self.electrons = (int(header.split(f"{key}=")[1].split(",")[0]) for key in ("NORB", "NELEC"))
        self.h, self.v = np.zeros((count,) * 2), np.zeros((count,) * 4)
        for value, *indices in map(str.split, body.splitlines()):
            i, j, k, m = (int(index) - 1 for index in indices)
            if k >= 0:
                for bra in ((i, j), (j, i)):
                    for ket in ((k, m), (m, k)):
                        self.v[bra + ket] = self.v[ket + bra] = value
            elif i >= 0:
                self.h[i, j] = self.h[j, i] = value
            else:
                self.constant = float(value)

    def turn(self, orbitals):
        self.h = orbitals.T @ self.h @ orbitals
        self.v = np.einsum("pqrs,pi,qj,rk,sm->ijkm", self.v, *[orbitals] * 4, optimize=True)
        return self

    def lines(self):
        """The two-body lines, the one-body lines, and the constant's."""
        pairs = list(zip(*np.tril_indices(len(self.h)), strict=True))

        def listed(values, places, end=""):
            return [
                f"{values[at]:.15g} {' '.join(str(p + 1) for p in at)}{end}\n"
                for at in places
                if abs(values[at]) > 1e-14
            ]

        quartets = [bra + ket for n, bra in enumerate(pairs) for ket in pairs[: n + 1]]
        return listed(self.v, quartets), listed(self.h, pairs, " 0 0"), [f"{self.constant} 0 0 0 0\n"]

    def write(self, file, lines=None, header=""):
        lines = sum(self.lines(), []) if lines is None else lines
        file.write_text(f"&FCI NORB={len(self.h)},NELEC={self.electrons},{header}\n&END\n" + "".join(lines))
        return file


@pytest.fixture
def data(root):
    return root / "tests/data/cc"


@pytest.fixture
def h4(root):
    return Molecule(root / "examples/cc/h4.fcidump")


def figures(femto, file):
    done = femto("cc", "fcidump", file, "--triples", "--json")
    return [json.loads(done.stdout)[key] for key in FIGURES], done.stderr


def rotation(rng, *sizes):
    """Mixes the orbitals within each block."""
    matrix, first = np.zeros((sum(sizes),) * 2), 0
    for size in sizes:
        matrix[first : first + size, first : first + size] = np.linalg.qr(rng.normal(size=(size, size)))[0]
        first += size
    return matrix


def test_stretched_nitrogen_finds_its_filling_in_any_order(femto, data, tmp_path):
    file = data / "n2_sto3g_1.6_irrep.fcidump"
    assert femto.json("cc", "fcidump", file)["e_total"] == approx(-107.529351, abs=1e-6)
    expected, messages = figures(femto, file)
    assert "warning" not in messages
    for seed in range(6):
        shuffled = Molecule(file).turn(np.random.default_rng(seed).permutation(np.eye(10)))
        assert figures(femto, shuffled.write(tmp_path / "n2"))[0] == approx(expected, abs=1e-7)


def test_localised_water_has_the_canonical_corrections(femto, data):
    (_, de_mbpt2, _, de_t), messages = figures(femto, data / "h2o_localised.fcidump.xz")
    assert (de_mbpt2, de_t) == approx((-0.178113, -0.003070), abs=1e-6)
    assert "warning" not in messages


@pytest.mark.parametrize("seed", range(4))
def test_mixing_holes_or_particles_changes_nothing(femto, h4, tmp_path, seed):
    expected = figures(femto, h4.write(tmp_path / "canonical"))[0]
    rng = np.random.default_rng(seed)
    h4.turn(rotation(rng, 2, 2)).turn(rng.permutation(np.eye(4)) if seed else np.eye(4))
    assert figures(femto, h4.write(tmp_path / "mixed"))[0] == approx(expected, abs=1e-9)


def test_other_orbitals_take_the_lowest_filling_and_no_triples(femto, h4, tmp_path):
    cos, sin = np.cos(0.1), np.sin(0.1)
    h4.turn(np.array([[cos, 0, sin, 0], [0, 1, 0, 0], [-sin, 0, cos, 0], [0, 0, 0, 1]]))
    in_order = femto.json("cc", "fcidump", h4.write(tmp_path / "f"))["e_total"]
    done = femto("cc", "fcidump", h4.turn(np.eye(4)[::-1]).write(tmp_path / "f"), "--json", "--quiet")
    assert json.loads(done.stdout)["e_total"] == approx(in_order, abs=1e-9)
    assert "not Hartree-Fock" in done.stderr and "the occupied ones are 3 4" in done.stderr
    assert "triples need Hartree-Fock orbitals" in femto.error("cc", "fcidump", "f", "--triples")


def test_the_state_of_an_excited_solution_is_refused(femto, tmp_path):
    # Orbital 2 solves Hartree-Fock, as the listed energies say. Orbital 3 is lower, and is not coupled.
    coulomb = "".join(f"0.5 {p} {p} {q} {q}\n" for p in (1, 2, 3) for q in range(1, p + 1))
    core = "1 1 1 0 0\n-1 2 2 0 0\n-1.1 3 3 0 0\n1 1 0 0 0\n-0.5 2 0 0 0\n1 3 0 0 0\n"
    (tmp_path / "f").write_text(f"&FCI NORB=3,NELEC=2 /\n{coulomb}{core}0 0 0 0 0\n")
    assert "0.2 hartree less" in femto("cc", "fcidump", "f", "--method", "hf", "--quiet").stderr
    assert "the ground state's is below -0.2" in femto.error("cc", "fcidump", "f", status=1)


def test_a_cut_fcidump_is_refused_wherever_its_constant_stands(femto, data, h4, tmp_path):
    assert "lacks the line 'value 4 4 0 0'" in femto.error("cc", "fcidump", data / "cut_e0_first.fcidump")
    two, one, constant = h4.lines()
    for lines in (two + one + constant, constant + two + one, constant + one + two, one + constant + two):
        found = femto.json("cc", "fcidump", h4.write(tmp_path / "f", lines))
        assert found["e_total"] == approx(-2.2122933203, abs=1e-9)
        for kept in (*range(0, len(lines), 7), len(lines) - 1):
            assert "cut off" in femto.error("cc", "fcidump", h4.write(tmp_path / "f", lines[:kept]))
    assert "cut off" in femto.error("cc", "fcidump", h4.write(tmp_path / "f", two + one[:-1] + constant))


@pytest.mark.parametrize("interleaved", [False, True])
def test_spin_orbitals_are_refused_without_a_flag(femto, h4, tmp_path, interleaved):
    same = np.eye(2)
    h4.h, h4.v = np.kron(same, h4.h), np.kron(np.einsum("ij,km->ijkm", same, same), h4.v)
    if interleaved:
        h4.turn(np.eye(8)[:, [0, 4, 1, 5, 2, 6, 3, 7]])
    assert "spin orbitals" in femto.error("cc", "fcidump", h4.write(tmp_path / "f"))


@pytest.mark.parametrize("header", ["KSYM=1,2,3,4,", "KSYM=.TRUE.,", "NPROP=2,1,1, PROPBITLEN=15,"])
def test_orbitals_with_k_points_are_refused(femto, h4, tmp_path, header):
    assert "k-point" in femto.error("cc", "fcidump", h4.write(tmp_path / "f", header=header))


def helium(file):
    return "cc", "nucleus", file, "--z", 2, "--n", 2


def test_three_values_are_two_potentials_and_the_momenta(femto, data, tmp_path):
    file = data / "three_value_columns.snt"
    assert femto.json(*helium(file))["e_total"] == approx(-26.703425, abs=1e-6)
    rows = [line.split() for line in file.read_text().splitlines()]

    def written(rows):
        (tmp_path / "a.snt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
        return helium("a.snt")

    shared = [[*row[:5], float(row[5]) - 1, 1, row[7]] if len(row) == 8 else row for row in rows]
    assert femto.json(*written(shared))["e_total"] == approx(-26.703425, abs=1e-6)
    assert "a.snt:89: expected 'a b c d J V V' P'" in femto.error(*written([*rows[:-1], rows[-1][:7]]))
    assert "every line" in femto.error(*written([[*row, 0] if len(row) == 8 else row for row in rows]))


def test_a_nucleus_needs_all_of_its_kinetic_energy(femto, data, tmp_path):
    assert "lacks the kinetic energy" in femto.error(*helium(data / "no_kinetic.snt"))
    text = (data / "no_kinetic.snt").read_text()
    (tmp_path / "plain_hw20_A16.snt").write_text(text)
    for words in (helium("plain_hw20_A16.snt"), (*helium(data / "no_kinetic.snt"), "--hw", 20)):
        assert femto.json(*words)["e_total"] == approx(4 * 11.25 - 8 - 9 - 9 - 3 * 14)

    def with_one_body(lines, name="a.snt"):
        (tmp_path / name).write_text(text.replace("\n0 0\n", f"\n{lines}\n"))
        return helium(name)

    assert "lacks the kinetic energy" in femto.error(*with_one_body("2 0\n1 1 0\n2 2 0"))
    assert "orbit 2 has no kinetic energy" in femto.error(*with_one_body("1 10 20\n1 1 0.75"))
    assert "both must have it" in femto.error(*with_one_body("2 10 20\n1 1 0.75\n2 2 0.75"))
    scaled = "2 0\n1 1 11.25\n2 2 11.25"
    assert "for A = 16, not 4" in femto.error(*with_one_body(scaled, "hw20_A16.Akshell.snt"))
    found = femto.json(*with_one_body(scaled, "hw20_A4.Akshell.snt"))
    assert found["e_total"] == approx(4 * 11.25 - 8 - 9 - 9 - 3 * 14)
