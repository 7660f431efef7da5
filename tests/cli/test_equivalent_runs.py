"""Two ways to ask for one run give one cross section."""

import math
import os
import re
import shutil
import xml.etree.ElementTree as ElementTree

import pytest

QUICK = ("--accuracy", 0.01, "--overweight", 0.02, "--seed", 1)


@pytest.fixture
def run(femto, tmp_path):
    def cross_section(card, settings="", *more):
        (tmp_path / "card").write_text(card.replace("; ", "\n"))
        flags = [word for setting in settings.split() for word in ("--set", setting)]
        first = femto.json("generate", "--proc-card", "card", *flags, *more, *QUICK)["processes"][0]
        return first["cross_section_pb"], first["error_pb"]

    return cross_section


def agree(a, b):
    return abs(a[0] - b[0]) < 3.5 * math.hypot(a[1], b[1])


def test_cuts_by_pdg_code_add_up_unless_they_have_braces(run):
    card = "generate u u~ > t t~ h; set pt_min_pdg 6 200"
    assert run(card + "; set pt_min_pdg 25 50") == run(card, "pt_min_pdg={6:200,25:50}")
    assert run(card, "pt_min_pdg={25:50}")[0] > 2 * run(card, "pt_min_pdg=25:50")[0]


def test_the_merging_cut_applies_to_b_quarks_alone(run):
    card, cut = "generate u u~ > z b b~", "ktdurham=30 fixed_scale=91"
    assert agree(run(card, cut), run(card, cut + " maxjetflavor=5 ptj=0 etaj=-1 drjj=0"))


def test_the_merging_cut_applies_to_new_coloured_particles(run, root):
    card = f"import model {root}/tests/data/generate/models/toy_octet; generate u u~ > o8 g g"
    cut = "ktdurham=200 fixed_scale=500"
    default = run(card, cut)
    assert default == run(card, cut + " pdgs_for_merging_cut=21,9000001")
    assert not agree(default, run(card, cut + " pdgs_for_merging_cut=21"))


def test_a_weight_for_another_pdf_set_has_its_strong_coupling(femto, root, tmp_path):
    """The other set is a copy of the default, whose own coupling runs at one loop and not at two."""
    (tmp_path / "copy").mkdir()
    for file in (root / "data/pdf/NNPDF23_lo_as_0130_qed").glob("NNPDF*"):
        shutil.copy(file, tmp_path / "copy" / file.name.replace("NNPDF23_lo_as_0130_qed", "copy"))
    pdfs = os.environ | {"LHAPDF_DATA_PATH": str(tmp_path)}
    tops = ("generate", "g g > t t~", "--set", "fixed_scale=500", *QUICK)
    options = "['--mur=1', '--muf=1', '--pdf=NNPDF23_lo_as_0130_qed', '--pdf=copy']"
    weights = ("--set", "use_syst=T", "--set", f"systematics_arguments={options}")
    own = femto.json(*tops, *weights, "--events", 1, "-o", "a.lhe", env=pdfs)["cross_section_pb"]
    other = femto.json(*tops, "--set", "pdlabel=copy", env=pdfs)["cross_section_pb"]
    central, same, varied = (float(w.text) for w in ElementTree.parse(tmp_path / "a.lhe").find("event/rwgt"))
    assert same == central and other / own > 1.01
    assert varied / central == pytest.approx(other / own, rel=1e-3)


def test_repeated_options_for_variations_add_up(femto, tmp_path):
    def weights(options):
        settings = ("--set", "use_syst=T", "--set", f"systematics_arguments={options}")
        femto("generate", "g g > t t~", *settings, *QUICK, "--events", 1, "-o", "a.lhe")
        return [weight.text for weight in ElementTree.parse(tmp_path / "a.lhe").find("event/rwgt")]

    repeated = weights("['--mur=0.5', '--muf=1', '--mur=2']")
    assert repeated == weights("['--mur=0.5,2', '--muf=1']") and len(repeated) == 2


def test_a_charm_quark_that_is_no_jet_has_the_cuts_of_a_b_quark(run):
    card = "import model sm-c_mass; generate g g > c c~; set fixed_scale 50"
    assert agree(run(card, "maxjetflavor=3 ptb=20"), run(card, "ptj=20 etaj=-1 drjj=0"))


def test_photons_are_isolated_from_decay_products(run):
    card, isolation = "generate u u~ > z a, z > e+ e-", "ptgmin=20 r0gamma=1 epsgamma=0.1"
    spared = run(card, isolation)
    assert agree(spared, run(card, isolation + " cut_decays=T ptl=0 etal=-1 drll=0 dral=0"))
    assert not agree(spared, run(card, isolation + " isoem=F"))


def test_an_import_that_is_overridden_still_gives_five_flavours(run):
    card = "import model sm; define p = g u c d s u~ c~ d~ s~; import model sm-no_b_mass; generate p p > z"
    assert run(card, "", "--model", "sm-no_b_mass") == run(card)


def test_a_resonance_keeps_its_width_beside_a_process_that_makes_it(run):
    card, beams = "generate e+ e- > mu+ mu-", "ebeam=47 pta=1"
    assert agree(run(card + "; add process e+ e- > z a", beams), run(card, beams))


def test_a_yukawa_coupling_follows_the_last_mass_unless_it_is_given(run):
    card = "generate u u~ > t t~ h"
    assert run(card + "; set mt 172.5", "mt=200") == run(card, "mt=200")
    assert run(card + "; set mt 172.5; set ymt 173", "mt=200") == run(card, "mt=200 ymt=173")


def test_radiating_beams_have_the_leptons_mass(femto, tmp_path):
    radiation = ("--set", "ebeam=45.6", "--set", "pdlabel=isronlyll")
    femto("generate", "e+ e- > mu+ mu-", *radiation, *QUICK, "--events", 1, "-o", "a.hepmc")
    lines = [line.split() for line in (tmp_path / "a.hepmc").read_text().splitlines()]
    beams = [(abs(float(line[6])), float(line[8])) for line in lines if line[:1] == ["P"] and line[9] == "4"]
    assert beams == [(pytest.approx(45.6), 0)] * 2


def reweighted(femto, *words):
    return femto.json("generate", *words, "--events", 300, "-o", "a.lhe", *QUICK)


def weight_ratio(path):
    events = list(ElementTree.parse(path).iter("event"))
    own = sum(float(event.text.split()[2]) for event in events)
    return sum(float(event.findall("rwgt/wgt")[-1].text) for event in events) / own


def test_a_gridpack_reweights_as_the_run_that_made_it(femto, root, tmp_path):
    (tmp_path / "decays").write_text("decay zp > mu+ mu-")
    (tmp_path / "points").write_text("launch\nset gL 0.3\nset WZp 30")
    model = ("--model", root / "examples/models/zprime", "--set", "WZp=auto")
    cards = ("--madspin-card", "decays", "--reweight-card", "points")
    reweighted(femto, "u u~ > zp", *model, *cards, "--gridpack", "pack")
    femto("generate", "--from", "pack", "--events", 300, "--seed", 1, "-o", "b.lhe")
    assert weight_ratio(tmp_path / "b.lhe") == pytest.approx(weight_ratio(tmp_path / "a.lhe"), rel=0.02)
    assert weight_ratio(tmp_path / "b.lhe") > 4


@pytest.mark.parametrize(
    ("process", "more", "old", "new"),
    [
        ("e+ e- > z h", ("--madspin-card", "decays"), "0.1 2 13 -13", "0.2 2 13 -13"),
        ("e+ e- > mu+ mu-", ("--set", "complex_mass_scheme=True"), "24 80.4", "24 70"),
    ],
)
def test_a_parameter_card_as_a_point_is_taken_whole(femto, root, tmp_path, process, more, old, new):
    card = (root / "tests/data/generate/param_card.dat").read_text()
    card = re.sub(r"(?m)^ *24 +8\S+", " 24 80.4", card)
    card = re.sub(r"(?mi)^(DECAY +23 .*)", r"\1\n 0.1 2 13 -13\n 0.7 2 1 -1", card)
    (tmp_path / "old.dat").write_text(card)
    (tmp_path / "new.dat").write_text(card.replace(old, new))
    (tmp_path / "decays").write_text("decay z > mu+ mu-")
    (tmp_path / "points").write_text("launch\nnew.dat")
    words = (process, *more, "--set", "ebeam=250")
    own = reweighted(
        femto, *words, "--param-card", "old.dat", "--reweight-card", "points", "--gridpack", "pack"
    )
    direct = femto.json("generate", *words, "--param-card", "new.dat", *QUICK)
    ratio = direct["cross_section_pb"] / own["cross_section_pb"]
    femto("generate", "--from", "pack", "--events", 300, "--seed", 1, "-o", "b.lhe")
    assert abs(ratio - 1) > 0.03
    assert [weight_ratio(tmp_path / name) for name in ("a.lhe", "b.lhe")] == pytest.approx(
        [ratio] * 2, rel=0.01
    )
