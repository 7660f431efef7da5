"""Cards as physicists keep them give MadGraph's physics, or are refused by name."""

import json
import os
import re
import shutil
import xml.etree.ElementTree as ElementTree

import pytest

QUICK = ("--accuracy", 0.02, "--overweight", 0.02, "--seed", 1)


def flags(settings):
    return [word for setting in settings.split() for word in ("--set", setting)]


@pytest.fixture
def tops(root, tmp_path):
    """A copy of the example set, with the prefix "tops"."""
    for card in (root / "examples/generate").glob("tops_*"):
        shutil.copy(card, tmp_path)
    return tmp_path


def append(file, text):
    file.write_text(file.read_text() + text)


def header_settings(file):
    lines = ElementTree.parse(file).find("header/MGRunCard").text.strip().splitlines()
    return {name: value for value, _, name in (line.rpartition(" = ") for line in lines)}


@pytest.mark.parametrize(
    ("process", "settings", "expected", "error"),
    [
        ("p p > e+ e-", "", 841, 3),
        ("ve e- > ve e-", "etal=-1 ptl=0", 120.67, 0.01),
        ("e- p > e- j", "", 100.2, 0.3),
        ("p p > e+ e-", "el=50 fixed_scale=91.188", 27.29, 0.08),
        ("p p > t t~", "dynamical_scale_choice=1", 447.0, 1.2),
    ],
)
def test_defaults_are_madgraphs(femto, process, settings, expected, error):
    found = femto.json("generate", process, *flags(settings), "--seed", 1, "--accuracy", 0.005)
    assert found["cross_section_pb"] == pytest.approx(
        expected, abs=3 * (error**2 + found["error_pb"] ** 2) ** 0.5
    )


def test_a_run_card_wins_over_the_model(femto, tmp_path):
    (tmp_path / "process").write_text("import model sm-no_b_mass\ngenerate p p > z b b~\n")
    (tmp_path / "run").write_text("4 = maxjetflavor\n50 = ptb\n2.5 = etab\n0.4 = drbb\n")
    scales = flags("dynamical_scale_choice=3 alphas_two_loop=F")
    found = femto.json("generate", "--proc-card", "process", "--run-card", "run", *scales, *QUICK)
    assert found["cross_section_pb"] == pytest.approx(9.51, abs=4 * found["error_pb"])


def test_the_later_source_chooses_the_pdf(femto, reference, tmp_path):
    (tmp_path / "run").write_text("nn23lo1 = pdlabel\n230000 = lhaid\n")
    arguments = (
        "generate",
        "p p > t t~",
        "--run-card",
        "run",
        "--seed",
        1,
        *flags("dynamical_scale_choice=3"),
    )
    pdfs = os.environ | {"LHAPDF_DATA_PATH": str(reference / "generate/pdf")}
    found = femto.json(*arguments, "--set", "lhaid=315200", env=pdfs)
    assert found["cross_section_pb"] == pytest.approx(502.9, abs=3 * found["error_pb"])
    assert "lhapdf install NNPDF31_nnlo_hessian_pdfas" in femto.error(*arguments, "--set", "lhaid=306000")


def test_a_resonance_has_its_area_for_any_width(femto):
    def cross_section(process, settings):
        return femto.json("generate", process, *flags(settings), "--seed", 1)["cross_section_pb"]

    chain = "e+ e- > z h, h > b b~"
    assert cross_section(chain, "ebeam=125 wh=1e-14") / cross_section(
        chain, "ebeam=125 wh=1e-3"
    ) == pytest.approx(1e11, rel=0.002)
    assert (
        0.5 < cross_section("e+ e- > z h, h > w+ w-", "mh=400") / cross_section("e+ e- > z h", "mh=400") < 0.7
    )


@pytest.mark.parametrize(
    ("card", "subprocesses"),
    [
        ("import model sm-c_mass; generate p p > z j", 24),
        ("generate p p > e+ e- / u u~ d d~ s s~ c c~ b b~ t t~", 8),
        ("generate p p > t t~, (t > b e+ ve) / h", 9),
        ("generate g g > 2j aS=2 aEW=0", 5),
        ("generate g g > t t~; launch; update dependent; set param_card mass 24 80; set ebeam1 7k", 1),
        ("generate g g > t t~; launch; set param_card sminputs 4 91.2; set ebeam2 13600/2", 1),
    ],
)
def test_a_dry_run_accepts(femto, tmp_path, card, subprocesses):
    (tmp_path / "card").write_text(card.replace("; ", "\n"))
    assert femto.json("generate", "--proc-card", "card", "--dry-run")["subprocesses"] == subprocesses


def test_a_boson_and_four_jets_fit_in_five_flavours(femto):
    summary = femto.json("generate", "p p > l+ vl j j j j", "--model", "sm-no_b_mass", "--dry-run")
    assert summary["subprocesses"] > 1000


def test_names_of_other_versions_are_known_and_the_later_of_two_counts(femto, tmp_path):
    others = "0 = ievo_eva; F = fixed_extra_scale; 91.188 = mue_ref_fixed; 1 = mue_over_ref; 0 = xmtcentral; "
    others += "1 = d; 0 = gseed; '' = issgridfile; [] = bypass_check; 0 = time_of_flight; "
    (tmp_path / "run").write_text((others + "20 = ptj; 35 = PTJ; 7k = ebeam1").replace("; ", "\n"))
    femto("generate", "g g > g g", "--run-card", "run", *QUICK, "--events", 1, "-o", "a.lhe")
    settings = header_settings(tmp_path / "a.lhe")
    assert (settings["ptj"], settings["ebeam1"]) == ("35", "7000")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("p p > t t~", "p p > t~ t"), "counted twice"),
        (("p p > z, z > e+ e-", "p p > e+ e-"), "counted twice"),
        (("p p > t t~", "p p > t t~, t > b w+"), "counted twice"),
        (("g g > t t~, t > b w+", "g g > t t~, t > b w+, t~ > b~ w-"), "counted twice"),
        (("g g > t t~, t > b e+ ve", "g g > t t~, t~ > b~ e- ve~"), "counted twice"),
        (("g g > t t~, t > b w+, (t > b w+, w+ > e+ ve)",), "counted twice"),
        (("g g > t t~, t > b e+ ve, (t > b w+, w+ > e+ ve)",), "counted twice"),
        (("g g > t t~, t > b w+, t~ > b~ w-", "g g > t w- b~, t > b w+"), "counted twice"),
        (("g g > t t~, t~ > b~ w-", "g g > t w- b~ $ t"), "counted twice"),
        (("u u~ > z mu+ mu-, z > d d~", "u u~ > z d d~ QCD=0, z > mu+ mu-"), "counted twice"),
        (("u u~ > z j j QCD=0, z > e+ e-", "u u~ > e+ e- j j QED=4"), "counted twice"),
        (("u u~ > w+ j j QCD=0, w+ > j j", "u u~ > w- j j QCD=0, w- > j j"), "counted twice"),
        (("u u~ > t t t~ t~, t > b w+, (t > b w+, w+ > e+ ve)",), "decay alike"),
        (("define w = w+ w-", "e+ e- > w w, w > j j, w > all all"), "which particle takes which decay"),
        (("p p > t t~", "p p > t t~ j", "--set", "ptj=100"), "would change ptj from 100 to 30"),
        (("e+ e- > mu+ mu-", "--set", "pdlabel=cepc240ll"), "cepc240ll"),
        (("p p > t t~", "--events", 1000), "needs -o"),
        (("e+ e- > z h, z > e+ e- a",), "cut_decays"),
        (("p p > t t~ [QCD]",), "NLO"),
        (("g g > h [noborn=QCD]",), "loop-induced"),
        (("p p > z", "p p > z j", *flags("ickkw=1 ktdurham=30")), "ktdurham"),
        (("p p > z j", *flags("ickkw=1 xqcut=20 ktscheme=2")), "ktscheme"),
    ],
)
def test_what_cannot_be_honoured_is_named(femto, arguments, cause):
    assert cause in femto.error("generate", *arguments)


@pytest.mark.parametrize("other", ["p p > e+ e- $ z", "p p > e+ e- / z", "p p > z j j"])
def test_a_chain_may_stand_beside_a_process_that_lacks_it(femto, other):
    chain = "p p > z z, z > j j, z > e+ e-" if "j j" in other else "p p > z, z > e+ e-"
    assert femto.json("generate", chain, other, "--dry-run")["subprocesses"] > 8


@pytest.mark.parametrize(
    "processes",
    [
        ("g g > t t~, t~ > b~ w-", "g g > t w- b~ $ t~"),
        ("g g > t t~, t > b e+ ve", "g g > t t~, (t > b w+, w+ > j j)"),
        ("u u~ > w+{0} w-", "u u~ > w+{T} w-, w+ > e+ ve"),
        ("u u~ > z h, h > b b~, z > e+ e-", "u u~ > z z, z > b b~, z > e+ e-"),
        ("u d~ > w+ z, w+ > e+ ve, z > u u~", "u d~ > w+ u u~, w+ > e+ ve"),
        ("u u~ > z j j QCD=0, z > j j", "u u~ > z j j QED=1, z > j j"),
        ("u u~ > z j j QCD=0, z > e+ e-", "u u~ > e+ e- j j QED=2"),
        ("u u~ > t t~, t > b w+", "u u~ > b w+ t~ QCD=0"),
        ("u u~ > z mu+ mu-, z > d d~", "u u~ > z d d~ $ z QCD=0, z > mu+ mu-"),
        ("u u~ > z mu+ mu-, z > d d~", "u u~ > z d d~, z > mu+ mu-"),
        ("u u~ > t t~ a, t > b w+", "u u~ > t t~, t > b w+ a"),
    ],
)
def test_chains_with_no_event_in_common_are_added(femto, processes):
    def count(*some):
        return femto.json("generate", *some, "--dry-run")["subprocesses"]

    assert count(*processes) == count(processes[0]) + count(processes[1])


@pytest.mark.parametrize(
    ("card", "decays", "cause"),
    [
        ("generate g g > t t~", "decay t > b w+; decay t > b w+, w+ > all all", "counted twice"),
        ("generate g g > t t~", "decay t > b e+ ve; decay t > b w+, w+ > e+ ve", "counted twice"),
        ("generate u u~ > t t t~ t~", "decay t > b w+; decay t > b w+, w+ > e+ ve", "counted twice"),
        ("generate u u~ > z h", "decay h > e+ e- mu+ mu-; decay h > e+ e- mu+ mu- / a", "listed twice"),
        ("generate u u~ > z h; set mass 25 400", "decay h > w+ e- ve~", "a width is too small"),
        ("generate u u~ > z h, h > w+ w-; set mass 25 400", "decay z > e+ e-", "h has the built-in width"),
        ("generate e+ e- > ta+ ta-", "decay ta- > vt e- ve~", "needs a width for ta-"),
    ],
)
def test_decays_that_add_up_to_too_much_are_refused(femto, tmp_path, card, decays, cause):
    for name, text in (("card", card), ("decays", decays)):
        (tmp_path / name).write_text(text.replace("; ", "\n"))
    assert cause in femto.error("generate", "--proc-card", "card", "--madspin-card", "decays", "--dry-run")


def test_a_misnamed_card_is_a_warning(femto, tops):
    (tops / "tops_madspin_card.dat").rename(tops / "tops_MadSpin_card.dat.txt")
    assert "tops_MadSpin_card.dat.txt is not read" in femto("generate", "--cards", "tops", "--dry-run").stderr


def test_a_cut_off_parameter_card_is_refused(femto, root, tmp_path):
    whole = (root / "tests/data/generate/param_card.dat").read_text()
    (tmp_path / "card").write_text(whole[: whole.upper().index("DECAY")])
    assert "lacks wt, wz, ww, wh" in femto.error("generate", "p p > t t~", "--param-card", "card")


def test_a_cut_off_run_card_is_refused(femto, root, tmp_path):
    lines = (root / "tests/data/generate/run_card.dat").read_text().splitlines()
    heading = "# This file is used to set the parameters of the run."
    (tmp_path / "card").write_text("\n".join([heading, *lines[: len(lines) // 4]]))
    assert "cut off" in femto.error("generate", "p p > t t~", "--run-card", "card")


def test_a_set_is_its_cards(femto, tops):
    femto("generate", "--cards", "tops", *QUICK, "--events", 20, "-o", "a.lhe")
    singly = ("--proc-card", "tops_proc_card.dat", "--run-card", "tops_run_card.dat")
    singly += ("--madspin-card", "tops_madspin_card.dat", *flags("mt=172.5 ymt=172.5 wt=auto"))
    femto("generate", *singly, *QUICK, "--events", 20, "-o", "b.lhe")
    first, second = ((tops / name).read_text().partition("<init>")[2] for name in ("a.lhe", "b.lhe"))
    assert first == second and first.count("<event>") == 20


def test_a_dry_run_lists_every_obstacle(femto, tops):
    assert "nothing stands in the way" in femto("generate", "--cards", "tops", "--dry-run").stdout
    append(tops / "tops_run_card.dat", "lhapdf = pdlabel\n306000 = lhaid\nxPTJMIN = ptj\n")
    (tops / "tops_cuts.f").write_text("      end\n")
    (tops / "tops_customizecards.dat").write_text("set run_card pjt 3\n")
    message = femto.error("generate", "--cards", "tops", "--dry-run")
    for cause in ("tops_run_card.dat:9: ptj", "lhapdf install", "Fortran cuts", "tops_customizecards.dat:1"):
        assert cause in message


def test_a_madspin_line_that_a_cascade_escapes_is_a_warning(femto, tmp_path):
    (tmp_path / "card").write_text("decay t > b w+\ndecay w+ > e+ ve\ndecay z > e+ e-\n")
    warnings = femto("generate", "g g > t t~", "--madspin-card", "card", "--dry-run").stderr
    assert warnings.count("stays undecayed") == 1 and "the w+ of" in warnings


def test_the_header_has_what_other_programs_read(femto, tmp_path):
    (tmp_path / "card").write_text("BLOCK MASS\n 25 1.25D+02\nDECAY 25 4.1e-3\n 1.0 2 22 22\n")
    arguments = (
        "p p > z h",
        "--param-card",
        "card",
        "--set",
        "use_syst=T",
        "--events",
        2,
        "--accuracy",
        0.05,
    )
    done = femto("generate", *arguments, "--seed", 0, "-o", "-")
    assert "has one member" in done.stderr
    (tmp_path / "a.lhe").write_text(done.stdout)
    header = ElementTree.fromstring(done.stdout).find("header")
    assert "generate p p > z h" in header.find("MG5ProcCard").text
    assert header.find("slha").text.split("DECAY  25")[1].split()[1:5] == ["1.000000000e+00", "2", "22", "22"]
    seed = header_settings(tmp_path / "a.lhe")["iseed"]
    assert seed != "0" and femto("generate", *arguments, "--seed", seed, "-o", "-").stdout == done.stdout


def test_real_sets_pass_a_dry_run(femto, reference):
    pdfs = os.environ | {"LHAPDF_DATA_PATH": str(reference / "generate/pdf")}
    sets = sorted((reference / "cards/sm").glob("*_proc_card.dat"))
    assert len(sets) == 16
    for card in sets:
        # This one is a template, which a script fills in for each bin.
        filled = flags("ptllmin=100 ptllmax=200") if "Zpt-HTx" in card.name else []
        done = femto(
            "generate", "--cards", card, "--set", "lhaid=315200", *filled, "--dry-run", "--json", env=pdfs
        )
        assert json.loads(done.stdout)["subprocesses"] > 0, card


def test_the_listed_defaults_are_those_of_a_run(femto, tmp_path):
    listed = femto("generate", "--list-settings").stdout.splitlines()
    in_help = set(listed) & set(femto("generate", "--help").stdout.splitlines())
    assert {"ebeam1", "ickkw"} <= {line.split()[0] for line in in_help} and len(in_help) < len(listed) / 2
    femto("generate", "p p > z j", "--events", 1, "--accuracy", 0.1, "--seed", 1, "-o", "z.lhe")
    card = (tmp_path / "z.lhe").read_text().split("<MGRunCard>")[1].split("</MGRunCard>")[0]
    used = {name: value for value, name in re.findall(r"^\s*(\S+)\s*= (\w+)", card, re.M)}
    defaults = dict(line.split()[:2] for line in listed)
    for name in ("ebeam1", "ptj", "etaj", "bwcutoff", "maxjetflavor", "scalefact"):
        assert float(used[name]) == float(defaults[name])


@pytest.mark.parametrize(
    ("process", "settings", "remedy"),
    [("p p > j j", ["ptj=0"], "ptj"), ("p p > e+ e-", ["ptl=0", "drll=0"], "mmll")],
)
def test_the_least_scale_hides_no_divergence(femto, process, settings, remedy):
    message = femto.error("generate", process, *(f"--set={setting}" for setting in settings), *QUICK)
    assert "diverges" in message and remedy in message


def test_a_cut_below_the_least_scale_is_no_divergence(femto):
    def cross_section(mass):
        cuts = ("--set=ptl=0", "--set=drll=0", "--set=etal=-1", f"--set=mmll={mass}")
        return femto.json("generate", "p p > e+ e-", *cuts, *QUICK)["cross_section_pb"]

    assert cross_section(1) == pytest.approx(cross_section(2), rel=0.08)  # as in MadGraph
