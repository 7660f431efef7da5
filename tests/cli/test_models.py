"""Searches in UFO models, from the folder to the table."""

import gzip
import json
import math
import os
import shutil
import xml.etree.ElementTree as ElementTree

import pytest

QUICK = ("--accuracy", 0.02, "--overweight", 0.02, "--seed", 1)


def flags(settings):
    return [word for setting in settings.split() for word in ("--set", setting)]


@pytest.fixture
def zprime(root, tmp_path):
    """A copy of the example model in the working folder."""
    shutil.copytree(root / "examples/models/zprime", tmp_path / "zprime")
    return ("--model", "zprime")


@pytest.fixture
def published(reference):
    return {"env": os.environ | {"FEMTO_MODEL_PATH": str(reference / "ufo/models")}}


def test_a_width_is_the_textbooks_and_its_card_reads_back(femto, zprime):
    found = femto.json("widths", "zp", *zprime, *flags("MZp=2000 gq=0.2 gL=0.1 gR=0.3"), "-o", "card")
    partial = {" ".join(decay["products"]): decay["width"] for decay in found["decays"]["zp"]}
    assert partial["d d~"] == pytest.approx(3 * 0.2**2 * 2000 / (12 * math.pi), rel=1e-6)
    assert partial["mu- mu+"] == pytest.approx((0.1**2 + 0.3**2) * 2000 / (24 * math.pi), rel=1e-6)
    assert found["widths"]["zp"] == pytest.approx(sum(partial.values()))
    run = ("generate", "u u~ > zp, zp > mu+ mu-", *zprime, *QUICK)
    automatic = femto.json(*run, *flags("MZp=2000 gq=0.2 gL=0.1 gR=0.3 WZp=auto"))
    assert femto.json(*run, "--param-card", "card")["cross_section_pb"] == pytest.approx(
        automatic["cross_section_pb"], rel=1e-3
    )


def test_a_higgs_boson_below_two_w_bosons_decays_into_three(femto):
    assert femto.json("widths", "h", "--set", "mh=160")["widths"]["h"] == pytest.approx(0.0947, rel=0.03)


@pytest.mark.parametrize("mass", [84, 84.6, 86, 90, 100])
def test_a_width_has_no_dip_at_a_threshold(femto, mass):
    """The threshold of t > b w+ is at 85.1 GeV. MadSpin samples the decay into three."""
    top = flags(f"mt={mass} ymt={mass} wt=auto ww=auto ebeam=250")
    run = ("generate", "e+ e- > t t~", *top, "--seed", 1)
    (femto.folder / "decay").write_text("decay t > b e+ ve\n")
    decayed, whole = (
        femto.json(*run, *more)["cross_section_pb"] for more in (("--madspin-card", "decay"), ())
    )
    assert decayed / whole == pytest.approx(1 / 9, rel=0.03)


def test_radiation_that_cancels_is_no_part_of_a_width(femto, published):
    def width(mass):
        return femto.json("widths", "y", "--model", "RS", *flags(f"MGr={mass} LRS=30000"), **published)[
            "widths"
        ]["y"]

    assert width(6000) / width(3000) == pytest.approx(8, rel=0.01)


def test_a_particle_that_decays_only_into_four_is_not_called_stable(femto, published):
    stop = ("--model", "MSSM_SLHA2", "--set", "mass 1000006=120")
    assert "only into four" in femto.error("widths", "t1", *stop, **published)


def test_a_table_does_not_hide_the_cascades_of_a_decay_into_three(femto, published, tmp_path):
    (tmp_path / "decay").write_text("decay n2 > n1 l+ l-\n")
    run = ("generate", "u u~ > n2 n1", "--model", "MSSM_SLHA2", "--madspin-card", "decay", *QUICK)
    given, automatic = (
        femto.json(*run, *more, **published)["cross_section_pb"]
        for more in ((), ("--set", "decay 1000023=auto"))
    )
    assert automatic == pytest.approx(given, rel=0.1)


def test_a_scan_writes_a_row_and_a_file_for_each_point(femto, zprime, table, tmp_path):
    run = ("generate", "u u~ > mu+ mu-", *zprime, "--set", "WZp=auto", *QUICK[:4], "--events", 5)
    scan = ("--set", "MZp=scan:[1000, 2000]", "--set", "gq=scan:[0.1, 0.2]", "--seed", 1)
    femto(*run, *scan, "-o", "a.lhe", "--scan-table", "scan.csv")
    rows = table(tmp_path / "scan.csv")
    assert sorted(zip(rows["MZp"], rows["gq"], strict=True)) == [
        (m, g) for m in (1e3, 2e3) for g in (0.1, 0.2)
    ]
    last = rows[-1]
    alone = femto.json(*run, *flags(f"MZp={last['MZp']} gq={last['gq']}"), "--seed", 9, "-o", "b.lhe")
    assert alone["cross_section_pb"] == pytest.approx(
        last["cross_section_pb"], abs=3.5 * math.hypot(alone["error_pb"], last["error_pb"])
    )
    cards = [ElementTree.parse(tmp_path / name).find("header/slha").text for name in ("a_04.lhe", "b.lhe")]
    assert cards[0] == cards[1] and "QNUMBERS 32" in cards[0].upper()


def test_a_failed_scan_keeps_its_finished_points(femto, table, tmp_path):
    scan = ("--set", "mt=scan:[170, 180, 300]", "--scan-table", "scan.csv")
    assert "threshold" in femto("generate", "e+ e- > t t~", "--set", "ebeam=250", *scan, status=2).stderr
    assert list(table(tmp_path / "scan.csv")["mt"]) == [170, 180]


def test_a_gridpack_needs_no_model_and_keeps_its_weights(femto, zprime, root, tmp_path):
    card = ("--reweight-card", root / "examples/generate/zprime_reweight_card.dat")
    events = ("--events", 50, "--seed", 1, "-o")
    run = ("generate", "u u~ > zp, zp > mu+ mu-", *zprime, "--set", "WZp=auto", *card, *QUICK[:4])
    femto(*run, "--gridpack", "pack", *events, "a.lhe.gz")
    shutil.rmtree(tmp_path / "zprime")
    femto("generate", "--from", "pack", *events, "b.lhe.gz")
    first, second = (gzip.decompress((tmp_path / name).read_bytes()) for name in ("a.lhe.gz", "b.lhe.gz"))
    assert first == second
    weights = ElementTree.fromstring(first).find("event/rwgt")
    assert [weight.get("id") for weight in weights] == ["left_handed", "gq_1", "gq_2", "gq_3"]


def test_a_models_python_is_never_run(femto, zprime, tmp_path):
    (tmp_path / "zprime/__init__.py").write_text("open('ran', 'w')\n")
    before = femto.json("widths", "zp", *zprime)["widths"]
    with (tmp_path / "zprime/parameters.py").open("a") as file:
        file.write("\nunused = open('ran', 'w')\n")
    assert femto.json("widths", "zp", *zprime)["widths"] == before
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--model", "zprme"), "did you mean 'zprime'"),
        (("--model", "zprime-massless"), "has no restriction 'massless'"),
        (("--model", "zprime", "--set", "MZq=1"), "did you mean 'MZp'"),
        (("--model", "zprime", "--set", "MZp=scan:[1000,"), "MZp"),
        (("--model", "zprime", "--scan-table", "a.csv"), "needs a parameter with a scan"),
    ],
)
def test_mistakes_are_named(femto, zprime, arguments, cause):
    assert cause in femto.error("generate", "u u~ > mu+ mu-", *arguments)


def test_ranks_give_the_same_weighted_events(femto, mpirun, zprime, root, tmp_path):
    card = ("--reweight-card", root / "examples/generate/zprime_reweight_card.dat")
    run = ("generate", "u u~ > zp, zp > mu+ mu-", *zprime, "--set", "WZp=auto", *card, *QUICK, "--events", 50)
    alone = femto.json(*run, "-o", "a.lhe")
    done = mpirun(2, *run, "-o", "b.lhe", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["reweighted"] == alone["reweighted"]
    assert (tmp_path / "a.lhe").read_bytes() == (tmp_path / "b.lhe").read_bytes()


SMEFT = "SMEFTsim_topU3l_MwScheme_UFO-massless"


@pytest.mark.parametrize(
    ("model", "process", "card", "settings", "expected", "allowance"),
    [
        ("heft", "p p > h j", "heft_hj", "ptj=50 etaj=-1", 7.251, 0.001),
        ("MSSM_SLHA2", "p p > go go", "mssm_gogo", "", 10.080, 0.001),
        ("DMsimp_s_spin1", "p p > xd xd~ j", "dmsimp_xxj", "ptj=150 etaj=5", 89.69, 0.015),
        (SMEFT, "p p > t t~ NP<=1 NP^2==1 SMHLOOP=0", "smeft_tt_int", "", 26.91, 0.001),
    ],
)
def test_published_models_have_the_reference_cross_sections(
    femto, reference, published, model, process, card, settings, expected, allowance
):
    cards = ("--model", model, "--param-card", reference / f"ufo/cards/{card}.dat")
    run = (*flags(settings + " fixed_scale=91.188"), "--accuracy", 0.005, "--seed", 1)
    found = femto.json("generate", process, *cards, *run, **published)
    assert found["cross_section_pb"] == pytest.approx(
        expected, abs=3 * found["error_pb"] + allowance * expected
    )
