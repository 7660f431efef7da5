"""Each input of a model takes effect as given, through restrictions and cards, or is refused."""

import math
import shutil
import xml.etree.ElementTree as ElementTree

import pytest

QUICK = ("--accuracy", 0.02, "--overweight", 0.02, "--seed", 1)
# It ties gL to minus gq.
TIED = "BLOCK ZPRIME\n 1 0.3\n 2 -0.3\n 3 0\n 4 0\n"
MUONS = ("generate", "u u~ > mu+ mu-", "--model", "zprime-tied", *QUICK)


def flags(settings):
    return [word for setting in settings.split() for word in ("--set", setting)]


def external(name, value, block, code):
    return (
        f"\n{name} = Parameter(name='{name}', nature='external', type='real', value={value}, texname='x', "
        f"lhablock='{block}', lhacode=[{code}])\n"
    )


class Model:
    """A copy of the example model in the working folder."""

    def __init__(self, femto, root):
        self.femto, self.folder = femto, femto.folder / "zprime"
        shutil.copytree(root / "examples/models/zprime", self.folder)
        (self.folder / "restrict_tied.dat").write_text(TIED)

    def replace(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def append(self, file, text):
        with (self.folder / file).open("a") as opened:
            opened.write(text)

    def lepton_coupling(self, *arguments, restriction=""):
        """gL^2 + gR^2, from the width into muons at 1 TeV."""
        decays = self.femto.json("widths", "zp", "--model", "zprime" + restriction, *arguments)["decays"][
            "zp"
        ]
        return next(each["width"] for each in decays if "mu+" in each["products"]) * 24 * math.pi / 1000


@pytest.fixture
def model(femto, root):
    return Model(femto, root)


def test_a_card_keeps_the_ties_of_a_restriction(femto, model, tmp_path):
    (tmp_path / "card").write_text(TIED.replace("-0.3", "-0.3000001"))
    with_card = ("--param-card", "card")
    assert model.lepton_coupling(*with_card, *flags("gq=0.5"), restriction="-tied") == pytest.approx(0.25)
    assert model.lepton_coupling(*with_card, *flags("gL=0.2"), restriction="-tied") == pytest.approx(0.04)
    femto(*MUONS, *with_card, "--set", "gq=scan:[0.1, 0.2]", "--events", 1, "-o", "a.lhe")
    card = ElementTree.parse(tmp_path / "a_02.lhe").find("header/slha").text
    assert "-2.000000000e-01 # gL" in card


def test_a_card_may_give_a_tied_input_its_own_value(femto, model, tmp_path):
    (tmp_path / "card").write_text(TIED.replace("-0.3", "0.2"))
    assert model.lepton_coupling("--param-card", "card", restriction="-tied") == pytest.approx(0.04)


def test_a_card_that_leaves_a_tied_input_behind_is_refused(femto, model, tmp_path):
    (tmp_path / "card").write_text(TIED.replace("1 0.3", "1 0.5"))
    message = femto.error(*MUONS, "--param-card", "card")
    assert "card:3: gL is -0.3" in message and "ties it to gq, which makes it -0.5" in message
    assert model.lepton_coupling("--param-card", "card", restriction="-full") == pytest.approx(0.09)


@pytest.mark.parametrize(
    ("lines", "settings", "ratio"),
    [
        ("set gq 0.6", "", 16),
        ("card.dat; set gq 0.6", "", 16),
        ("set zprime all 0.15; set gq 0.6", "", 16),
        ("card.dat", "gL=0.1", 9),
    ],
)
def test_ties_hold_at_reweighting_points_and_in_gridpacks(femto, model, tmp_path, lines, settings, ratio):
    """With a fixed width, the cross section is proportional to gq^2 gL^2."""
    (tmp_path / "card.dat").write_text(TIED)
    (tmp_path / "points").write_text("launch\n" + lines.replace("; ", "\n"))
    cards = ("--param-card", "card.dat", "--reweight-card", "points")
    femto(*MUONS, *cards, *flags(settings), "--gridpack", "pack")
    femto("generate", "--from", "pack", "--events", 1, "-o", "a.lhe")
    event = ElementTree.parse(tmp_path / "a.lhe").find("event")
    assert float(event.find("rwgt")[0].text) / float(event.text.split()[2]) == pytest.approx(ratio, rel=1e-5)


def test_a_restriction_may_keep_the_yukawa_coupling_of_a_massless_quark(femto, root, tmp_path):
    def cross_section(name, *settings):
        (tmp_path / "card").write_text(f"import model {name}\ngenerate b b~ > h\n")
        return femto.json("generate", "--proc-card", "card", *settings, *QUICK)["cross_section_pb"]

    for name, mass in (("yb", "0"), ("free", "0.000001e-99")):
        (tmp_path / f"restrict_{name}.dat").write_text(f"BLOCK MASS\n 5 {mass}\nBLOCK YUKAWA\n 5 4.2\n")
    expected = cross_section("sm", *flags("mb=0 ymb=4.2"))
    assert cross_section("loop_sm-yb") == pytest.approx(expected, rel=0.01)
    assert cross_section("sm-free", *flags("mb=1e-3")) == pytest.approx(expected, rel=0.01)
    assert "fixed at 0" in femto.error("widths", "h", "--model", "sm-no_b_mass", *flags("ymb=4"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sm-no_widths", {"mh": 120, "ymt": 164.5, "ymb": 4.2}),
        ("loop_sm-no_widths", {"mh": 125, "ymt": 173, "ymb": 4.7}),
        ("sm-full", {"mc": 1.27, "ymc": 1.27}),
        ("loop_sm-full", {"mc": 1.42, "ymc": 1.27}),
    ],
)
def test_restrictions_have_madgraphs_values(femto, tmp_path, name, expected):
    femto("widths", "z", "--model", name, "-o", "card")
    lines = [line.split() for line in (tmp_path / "card").read_text().splitlines()]
    assert {words[-1]: float(words[1]) for words in lines if words[-1] in expected} == expected


def test_a_derived_width_cannot_be_set(femto, model, tmp_path):
    model.append(
        "parameters.py", "WX = Parameter(name='WX', nature='internal', type='real', value='MX/50')\n"
    )
    run = ("generate", "u u~ > x x~", "--model", "zprime", "--dry-run")
    femto(*run, "--set", "decay 52=1")
    model.replace("particles.py", "Param.MX, width=Param.ZERO", "Param.MX, width=Param.WX")
    for value in ("1", "auto", "scan:[1, 2]"):
        assert "decay 52 is derived" in femto.error(*run, "--set", f"decay 52={value}")
    assert "has no particle 53" in femto.error(*run, "--set", "decay 53=1")
    (tmp_path / "card").write_text("import model zprime\ngenerate u u~ > x x~\nset decay 52 1\n")
    assert "'decay 52' is derived" in femto("generate", "--proc-card", "card", "--dry-run").stderr


def test_a_coupling_that_runs_is_refused_where_it_counts(femto, model):
    model.append(
        "running.py",
        "from object_library import all_running_elements, Running\nimport parameters as P\n"
        "A = Running(name='A', run_objects=[[P.gL, P.gR, P.aS], [P.gR, P.gx, P.aS]], value='1/cmath.pi')\n",
    )
    run = ("generate", "u u~ > mu+ mu-", "--model", "zprime", *QUICK)
    for settings in ("", "gR=0", "gx=0"):
        message = femto.error(*run, *flags(settings))
        assert "running.py:3: " in message and "runs with the scale" in message
    assert model.lepton_coupling(*flags("gR=0 gx=0")) == pytest.approx(0.01)
    femto("generate", "u u~ > x x~", "--model", "zprime", *QUICK)


def test_an_input_may_stand_after_the_formula_that_uses_it(femto, model):
    model.append("parameters.py", "gK = Parameter(name='gK', nature='internal', type='real', value='k*gL')")
    model.append("parameters.py", external("k", 2, "NEWINFO", 1))
    model.replace("couplings.py", "*gL", "*gK")
    assert model.lepton_coupling() == pytest.approx(0.05)
    (femto.folder / "card").write_text("BLOCK NEWINFO\n 1 3\n")
    assert model.lepton_coupling("--param-card", "card") == pytest.approx(0.1)
    model.append("parameters.py", external("other", 5, "NEWINFO", 1))
    assert "k and other have different values" in femto.error("widths", "zp", "--model", "zprime")


def test_the_other_blocks_of_a_spectrum_file_are_passed_over(femto, model, tmp_path):
    spectrum = (
        "Block gauge Q= 2.4E+16\n 1 0.72\nBlock gauge Q= 1.0E+03\n 1 0.36\n"
        "Block SPhenoLowEnergy\n 20 NaN\nBlock HiggsCouplings\n NaN 3 25 24 24\n"
        "Block FOBS\n 5 1 3.2E-04 0 2 3 22\nDECAY1L 32 4.5\n 0.5 2 13 -13\nBlock ZPRIME\n 2 0.2\n"
    )
    for file in (tmp_path / "card", model.folder / "restrict_spectrum.dat"):
        file.write_text(spectrum)
    assert model.lepton_coupling("--param-card", "card") == pytest.approx(0.05)
    assert model.lepton_coupling(restriction="-spectrum") == pytest.approx(0.05)
    for more, cause in ((" 2 0.3\n", "another value"), ("Block a\nBlok ZPRIME\n", "expected BLOCK")):
        (model.folder / "restrict_spectrum.dat").write_text(spectrum + more)
        message = femto.error("widths", "zp", "--model", "zprime-spectrum")
        assert "restrict_spectrum.dat:1" in message and cause in message
