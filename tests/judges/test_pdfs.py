"""femto's PDFs and alpha_s equal LHAPDF's, for each kind of set that LHAPDF reads."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

lhapdf = pytest.importorskip("lhapdf")
package = pytest.importorskip("femto")

INSTALLED = Path(sys.prefix) / "share/LHAPDF"
DEVICES = [device.name for device in package.devices() if device.usable]
FLAVOURS = [-2, 1, 21]
X = np.array([1e-5, 2e-4, 1e-3, 0.02, 0.1, 0.35, 0.6, 1])
SUBGRIDS = ([1.2, 1.5, 2.2, 3.5, 4.75], [4.75, 9, 30, 200, 1000])
TABLE = (
    "AlphaS_Type: ipol\nAlphaS_Qs: [1, 3, 4.75, 4.75, 20, 1000]\nAlphaS_Vals: [.5, .26, .21, .22, .15, .09]\n"
)
MASSES = "MDown: 0\nMUp: 0\nMStrange: 0\nMCharm: 1.4\nMBottom: 4.75\nMTop: 173.1\n"


@pytest.fixture
def make_set(tmp_path, monkeypatch):
    """Writes a set of rough random values, on which the ways to interpolate differ."""
    monkeypatch.setenv("LHAPDF_DATA_PATH", f"{tmp_path}:{INSTALLED}")
    lhapdf.setVerbosity(0)

    def make(settings, subgrids=SUBGRIDS, header="", name=None, seed=1):
        name = name or f"set{abs(hash(tmp_path))}"  # LHAPDF remembers each name's settings
        (tmp_path / name).mkdir()
        common = f"Format: lhagrid1\nDataVersion: 1\nNumMembers: 1\nFlavors: {FLAVOURS}\n"
        (tmp_path / name / f"{name}.info").write_text(common + settings)
        random = np.random.default_rng(seed)
        text = f"PdfType: central\nFormat: lhagrid1\n{header}---\n"
        for q in subgrids:
            values = random.uniform([-0.3, 1, 2], [0.5, 2, 3], (len(X) * len(q), len(FLAVOURS)))
            text += "".join(" ".join(map(str, row)) + "\n" for row in (X, q, FLAVOURS, *values)) + "---\n"
        (tmp_path / name / f"{name}_0000.dat").write_text(text)
        return name

    return make


def points(lowest_x=1e-5, lowest_q=1.2, highest_q=1000):
    random = np.random.default_rng(2)
    x, q = np.exp(random.uniform(np.log([lowest_x, lowest_q]), np.log([1, highest_q]), (400, 2))).T
    return np.append(x, [1, 0.1, 1e-5]), np.append(q, [4.75, 1000, 1.2])


def assert_same_pdf(wanted, x, q):
    theirs = lhapdf.mkPDF(wanted)
    for pdg in (*FLAVOURS, 3):
        expected = [theirs.xfxQ(pdg, *point) for point in zip(x, q, strict=True)]
        for device in DEVICES:
            found = package.Pdf(wanted, device=device).xf(pdg, x, q)
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def assert_same_coupling(name, q, tolerance):
    theirs = lhapdf.mkPDF(name)
    np.testing.assert_allclose(
        package.Pdf(name).alpha_s(q), [theirs.alphasQ(one) for one in q], rtol=tolerance
    )


@pytest.mark.parametrize("interpolator", ["linear", "log", "cubic", "LogCubic"])
@pytest.mark.parametrize("extrapolator", ["continuation", "nearest"])
def test_each_interpolator_and_extrapolator(make_set, interpolator, extrapolator):
    name = make_set(f"{TABLE}Interpolator: {interpolator}\nExtrapolator: {extrapolator}\n")
    # For the nearest point above its last knot, LHAPDF reads past the end of its knots.
    assert_same_pdf(name, *points(1e-7, 0.5, 1000 if extrapolator == "nearest" else 5000))


@pytest.mark.parametrize("interpolator", ["linear", "log", "logcubic"])
def test_subgrids_of_two_knots(make_set, interpolator):
    subgrids = ([1.2, 1.5], [1.5, 2, 4.75], [4.75, 30], [30, 50, 200], [200, 1000])
    assert_same_pdf(make_set(f"{TABLE}Interpolator: {interpolator}\n", subgrids), *points(1e-7, 0.5, 5000))


def test_a_set_may_forbid_extrapolation(make_set):
    name = make_set(f"{TABLE}Extrapolator: error\n")
    assert_same_pdf(name, *points())
    for x, q in (9e-6, 10), (0.1, 1.1), (0.1, 1001):
        with pytest.raises(RuntimeError):
            lhapdf.mkPDF(name).xfxQ(21, x, q)
        with pytest.raises(package.InputError, match="Extrapolator: error"):
            package.Pdf(name).xf(21, x, q)


@pytest.mark.parametrize("header", ["", "ForcePositive: 0\nForcePositive: 2\n"])
def test_the_last_value_of_a_key_wins(make_set, header):
    repeated = "Interpolator: linear\nForcePositive: 0\nInterpolator: log\nForcePositive: 1\n"
    name = make_set(f"AlphaS_Vals: [1, 1, 1, 1, 1, 1]\n{TABLE}{repeated}", header=header)
    assert_same_pdf(name, *points())
    assert_same_coupling(name, points()[1], 1e-10)


def test_a_blank_id_and_an_overstated_range(make_set):
    assert_same_pdf(make_set(f"{TABLE}SetIndex:\nQMax: 1e5\n"), *points(highest_q=1e5))


def test_an_id_goes_through_the_index(make_set):
    for seed, name in enumerate(["A_copy", "CT10as", "Z_copy"]):
        make_set(f"{TABLE}SetIndex: 10860\n", name=name, seed=seed)
    assert_same_pdf(10860, *points())


def test_the_built_in_ids_are_those_of_the_index(root):
    index = {tuple(line.split()[:2]) for line in (INSTALLED / "pdfsets.index").read_text().splitlines()}
    known = set(
        re.findall(r'\{(\d+), "(\w+)"\}', (root / "src/femto/generate/pdf/catalogue.cpp").read_text())
    )
    assert len(known) > 30 and known <= index


SCHEMES = ["", "NumFlavors: 4\n", "NumFlavors: 6\n", "AlphaS_FlavorScheme: fixed\nAlphaS_NumFlavors: 4\n"]
THRESHOLDS = "".join(
    f"Threshold{quark}: {q}\n"
    for quark, q in dict(Down=0, Up=0, Strange=0, Charm=2.1, Bottom=8.1, Top=301).items()
)
SCALES = np.geomspace(1.3, 2e4, 300)


@pytest.mark.parametrize("scheme", [*SCHEMES, THRESHOLDS])
@pytest.mark.parametrize("loops", [1, 2, 3, 4])
def test_analytic_coupling(make_set, loops, scheme):
    lambdas = "AlphaS_Lambda3: 0.339\nAlphaS_Lambda4: 0.296\nAlphaS_Lambda5: 0.213\n"
    name = make_set(f"AlphaS_Type: analytic\nAlphaS_OrderQCD: {loops}\n{lambdas}{MASSES}{scheme}")
    assert_same_coupling(name, np.append(SCALES, 4.75), 1e-5)


def test_analytic_coupling_with_lhapdfs_defaults(make_set):
    assert_same_coupling(make_set("AlphaS_Lambda4: 0.326\nAlphaS_Lambda5: 0.226\n"), SCALES, 1e-5)


def knots(charm, bottom, top):
    return f"AlphaS_Qs: {sorted([1.1, 1.2, 1.3, 3, 12, 40, 100, 350, 400, *2 * [charm, bottom, top]])}\n"


@pytest.mark.parametrize(
    ("loops", "settings"),
    [
        (3, ""),
        *((loops, "NumFlavors: 6\n" + knots(1.4, 4.75, 173.1)) for loops in range(6)),
        *((3, scheme + knots(1.4, 4.75, 173.1)) for scheme in SCHEMES if "4" in scheme),
        *((loops, THRESHOLDS + "NumFlavors: 6\n" + knots(2.1, 8.1, 301)) for loops in (1, 2, 3, 4)),
        (2, "AlphaS_MassReference: 20\nAlphaS_Reference: 0.15\nAlphaS_Qs: [1.1, 2, 4, 6, 9, 15, 50]\n"),
    ],
)
def test_coupling_from_its_differential_equation(make_set, loops, settings):
    # A light Z, since LHAPDF's solver takes a time that grows as its mass squared.
    reference = "MZ: 30.1\nAlphaS_MZ: 0.14\nAlphaS_MassReference: 30.1\nAlphaS_Reference: 0.14\n"
    name = make_set(f"AlphaS_Type: ode\nAlphaS_OrderQCD: {loops}\n{reference}{MASSES}{settings}")
    theirs, ours = np.vectorize(lhapdf.mkPDF(name).alphasQ), package.Pdf(name).alpha_s
    high, thresholds = SCALES[SCALES > 12], np.array([1.4, 2.1, 4.75, 8.1, 173.1, 301])
    np.testing.assert_allclose(ours(high), theirs(high), rtol=1e-5)
    below, above = thresholds * (1 - 1e-9), thresholds * (1 + 1e-9)
    np.testing.assert_allclose(ours(below) / ours(above), theirs(below) / theirs(above), rtol=1e-4)
    # LHAPDF's solver can step past a threshold with the old number of flavours. At one loop it then misses
    # the closed form by 4e-4, which pdf_test.cpp holds femto to.
    np.testing.assert_allclose(ours(SCALES), theirs(SCALES), rtol=2e-3)
