import gzip
import pickle
import random
import re
from pathlib import Path

import numpy as np
import pytest

import femto

QUICK = {"accuracy": 0.03, "overweight": 0.02, "seed": 3}
QUICK_FLAGS = ("--accuracy", 0.03, "--overweight", 0.02, "--seed", 3)


@pytest.fixture(scope="module")
def generator():
    return femto.Generator("p p > w+ j, w+ > e+ ve", ptj=30, fixed_ren_scale=False, use_syst=True, **QUICK)


def test_writes_the_commands_file(command):
    Path("run.dat").write_text("3000 = ebeam1\n2000 = ebeam2\n7 = nevents\n")
    Path("proc.mg5").write_text("define q = u d\ngenerate q g > q g\nset ptj 50\n")
    cards = ("--run-card", "run.dat", "--proc-card", "proc.mg5")
    summary = command.json("generate", "g g > t t~", *cards, "--set", "mt=170", *QUICK_FLAGS, "-o", "c.lhe")
    ours = femto.Generator(["g g > t t~"], run_card="run.dat", proc_card=Path("proc.mg5"), MT=170, **QUICK)
    ours.write("p.lhe")
    assert Path("p.lhe").read_text() == Path("c.lhe").read_text()
    assert (ours.cross_section, ours.error) == (summary["cross_section_pb"], summary["error_pb"])
    parts = {part["id"]: (part["cross_section_pb"], part["error_pb"]) for part in summary["processes"]}
    assert ours.cross_sections == parts and len(parts) == 2


def test_columns_are_what_pylhe_reads(generator, tmp_path):
    pylhe = pytest.importorskip("pylhe")
    generator.write(tmp_path / "w.lhe.gz", 40, seed=5)
    theirs = list(pylhe.LHEFile.fromfile(tmp_path / "w.lhe.gz").events)
    for ours in (generator.events(40, seed=5), femto.read_lhe(tmp_path / "w.lhe.gz")):
        assert (len(ours), ours.seed, ours.title) == (40, 5, "p p > w+ j, w+ > e+ ve")
        assert (ours.cross_section, ours.error) == pytest.approx((generator.cross_section, generator.error))
        for name, their_name in {"process": "pid", "alpha": "aqed", "alpha_s": "aqcd"}.items() | {
            ("weight", "weight"),
            ("scale", "scale"),
        }:
            np.testing.assert_allclose(
                getattr(ours, name), [getattr(e.eventinfo, their_name) for e in theirs]
            )
        renamed = {"pdg": "id", "colour": "color1", "anticolour": "color2", "mass": "m", "helicity": "spin"}
        for name in ours.particles.keys() - {"event", "pt_clust"}:
            expected = [getattr(p, renamed.get(name, name)) for event in theirs for p in event.particles]
            np.testing.assert_allclose(ours.particles[name], expected, atol=1e-9, err_msg=name)
        assert np.bincount(ours.particles.event).tolist() == [len(event.particles) for event in theirs]
        assert "MUR=2 MUF=0.5 PDF=247000" in ours.variations
        expected = [list(event.weights.values()) for event in theirs]
        np.testing.assert_allclose(np.transpose(list(ours.variations.values())), expected)


def test_kinematics(generator):
    events = pickle.loads(pickle.dumps(generator.events(300)))
    boson, positrons = events.total(-11, 12), events.outgoing(-11)
    np.testing.assert_allclose(boson.mass, events.particles.mass[events.particles.pdg == 24])
    assert boson.pt.min() > 30 and events.total().pt.max() < 1e-9 and len(events.outgoing()) == 900
    np.testing.assert_allclose(positrons.pt * np.cosh(positrons.eta), positrons.e)
    np.testing.assert_allclose(positrons.pt * np.sin(positrons.phi), positrons.py)
    np.testing.assert_allclose(np.tanh(boson.rapidity), boson.pz / boson.e)
    assert len(generator.events(0).total()) == 0


def test_samples_repeat_only_when_asked(generator, command):
    generator.save_gridpack("w.pack")
    first, second = (femto.Generator.from_gridpack("w.pack", seed=8) for _ in range(2))
    samples = [source.events(5).particles.px.tolist() for source in (first, first, second, second)]
    assert samples[0] == samples[2] != samples[1] == samples[3]
    assert generator.events(5, seed=8).particles.px.tolist() == samples[0]
    command("generate", "--from", "w.pack", "--seed", 8, "-n", 5, "-o", "w.lhe.xz")
    np.testing.assert_allclose(femto.read_lhe("w.lhe.xz").particles.px, samples[0], atol=1e-9)
    assert len(set(generator.events(50, weighted=np.True_).weight)) == 50


def test_one_call_gives_the_textbook_cross_section():
    events = femto.generate("e+ e- > mu+ mu- / z", events=1e2, ebeam=50, ptl=0, etal=-1, drll=0, seed=1)
    exact = 4 * np.pi / (3 * 132.507**2 * 100**2) * 0.3893793721e9
    assert len(events) == 100 and abs(events.cross_section - exact) < 4 * events.error < 0.01 * exact


def test_mistakes(generator, command):
    for message, call in [
        ("did you mean 'ptj'", lambda: femto.generate("p p > j j", ptjj=3)),
        ("'tt'", lambda: femto.generate("p p > tt")),
        ("process", femto.Generator),
        ("seed must be a whole number", lambda: femto.generate("p p > t t~", seed=-1)),
        ("derived", lambda: femto.generate("p p > t t~", reweight={"light": {"mass 24": 70}})),
        ("not 2.5", lambda: generator.events(2.5)),
        ("accuracy", lambda: femto.Generator("p p > t t~", accuracy=np.nan)),
        ("'double', 'mixed'", lambda: femto.Generator("p p > t t~", precision="half")),
        ("absent.dat", lambda: femto.Generator("p p > t t~", run_card="absent.dat")),
        (r"\.lhe", lambda: generator.write("events.root")),
    ]:
        with pytest.raises(femto.InputError, match=message):
            call()
    with pytest.raises(MemoryError, match="write them to a file"):
        generator.events(10**12)
    assert not list(Path().iterdir())


FOREIGN = """<?xml version="1.0"?>
<LesHouchesEvents version="1.0">
<!-- <event> in a comment -->
<header><MG5ProcCard>
generate u u~ > z $ a
</MG5ProcCard></header>
<init>
2212 2212 0.65D+04 0.65D+04 0 0 1 1 3 2
0.3D+01 0.3 1 1
0.1D+01 0.4 1 2
</init>
<event npLO=" -1 ">
 2 1 +1.0 91.0 0.0078 0.118
 2 -1 0 0 501 0 0 0 45.5 45.5 0 0. 9.

 23 1 1 2 0 0 0 0 0 91 91 0. -0.5
# a remark
<mgrwt>
<rscale> 0 91 </rscale>
</mgrwt>
</event>
</LesHouchesEvents>
"""


def test_reads_another_programs_file(command):
    Path("z.lhe.gz").write_bytes(gzip.compress(FOREIGN.replace("\n", "\r\n").encode("utf-8-sig")))
    events = femto.read_lhe("z.lhe.gz")
    assert (events.title, events.cross_section, events.error) == ("u u~ > z $ a", 4, 0.5)
    assert events.particles.helicity.tolist() == [9, -0.5] and events.total().mass.tolist() == [91]
    assert len(femto.read_lhe("z.lhe.gz", 0)) == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_comments_are_passed_over(command, encoding):
    text = FOREIGN.replace("<LesH", "<!-- one --> <!-- made by\n<X> -->\n<!DOCTYPE a>\n<LesH")
    text = (
        text.replace("</init>", "</init>\n<!--\n<event>\n-->") + "#Random number generator exit values: 1 2\n"
    )
    Path("z.lhe").write_text(text, encoding)
    assert femto.read_lhe("z.lhe").total().mass.tolist() == [91]


def test_the_mean_weight_stands_in_for_a_missing_cross_section(command):
    event = FOREIGN[FOREIGN.index("<event npLO") : FOREIGN.index("</LesH")]
    text = FOREIGN.replace(event, event + event.replace("+1.0", "5.0"))
    text = text.replace("0.3D+01 0.3", "-1.0 -1.0").replace("0.1D+01 0.4", "-1.0 -1.0")
    Path("z.lhe").write_text(text.replace("1 1 3 2", "1 1 -4 2"))
    events = femto.read_lhe("z.lhe")
    assert (events.cross_section, events.error) == pytest.approx((3, 2**0.5))
    Path("z.lhe").write_text(text)
    with pytest.warns(femto.FemtoWarning, match="states no cross section"):
        femto.read_lhe("z.lhe")


@pytest.mark.filterwarnings("error", "ignore::femto.FemtoWarning")
def test_a_mutated_file_is_read_or_refused(command):
    rng, refused = random.Random(1), 0
    words = re.split(r"(\s+)", FOREIGN.replace("<mgrwt>", "<wgt id='a'> 2 </wgt>\n<mgrwt>"))
    odd = ["", "\n", "-1", "0", "0.5", "1e308", "9" * 30, "nan", "\0", "\x85", "é", "#", "<!--", "-->", "<?"]
    for _ in range(2000):
        mutated = list(words)
        for _ in range(rng.randint(1, 3)):
            mutated[rng.randrange(len(words))] = rng.choice(rng.choice([odd, words]))
        (file := Path("z.lhe")).unlink(missing_ok=True)
        file.write_text("".join(mutated), rng.choice(["utf-8", "latin-1"]))
        try:
            events = femto.read_lhe(file)
        except femto.InputError as error:
            assert re.match(r"z\.lhe:\d+: |cannot read z\.lhe: it is not text", str(error))
            refused += 1
        else:
            values = [events.cross_section, events.error, *events.weight, *events.total().mass]
            assert np.isfinite(values).all() and len(events.weight) == len(events.process)
    assert 200 < refused < 1800


def test_reads_madgraphs_files(reference):
    pylhe = pytest.importorskip("pylhe")
    for name in ("eej", "ttj"):
        file = reference / f"generate/sample-{name}.lhe"
        ours, theirs = femto.read_lhe(file), list(pylhe.LHEFile.fromfile(file).events)
        assert ours.particles.pz.tolist() == [particle.pz for event in theirs for particle in event.particles]
        assert len(ours) > 0 and len(ours.variations) == len(theirs[0].weights)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FOREIGN[:-20], "z.lhe:21: the file ends before"),
        (FOREIGN.replace("45.5 45.5", "45.5 nan"), "z.lhe:14: finite numbers"),
        (FOREIGN.replace(" 2 1 +1.0", " 3 1 +1.0"), "z.lhe:18: 13 numbers"),
        (FOREIGN.replace(" 23 1 1", " 23.5 1 1"), "z.lhe:16: .* whole numbers"),
        (FOREIGN.replace("</event>", "<event>"), "has no end"),
        (FOREIGN * 2, "z.lhe:24: a second file starts here"),
        (FOREIGN.strip() + FOREIGN.partition("\n")[2], "z.lhe:22: a second file"),
        (FOREIGN[:-20] + FOREIGN, "z.lhe:23: a second file"),
        (FOREIGN + "<event>\n", "z.lhe:23: an event follows"),
        ("x,y\n1,2\n", "z.lhe:1: this is not a Les Houches"),
    ],
)
def test_damaged_files(command, text, message):
    Path("z.lhe").write_text(text)
    with pytest.raises(femto.InputError, match=message):
        femto.read_lhe("z.lhe")


def test_a_set_of_cards_and_its_dry_run(root):
    cards = root / "examples/generate/tops"
    found = femto.dry_run(cards=cards, ebeam=7000)
    assert (found.subprocesses, found.settings["ebeam1"], found.settings["maxjetflavor"]) == (11, "7000", "5")
    with pytest.raises(femto.InputError, match=r"(?s)(?=.*NLO)(?=.*lhapdf install)"):
        femto.dry_run("p p > z [QCD]", cards=cards, lhaid=306000)
    events = femto.generate(cards=cards, events=20, **QUICK)
    assert (events.particles.status == 1).sum() == 20 * 6


def test_matching_scales_reach_the_columns(tmp_path):
    generator = femto.Generator("g u > z u", ickkw=1, xqcut=25, **QUICK)
    generator.write(tmp_path / "z.lhe", 50, seed=5)
    for events in (generator.events(50, seed=5), femto.read_lhe(tmp_path / "z.lhe")):
        quarks = events.outgoing(2)
        matched = quarks.pt_clust < 13000
        assert matched.sum() > 25 and (events.outgoing(23).pt_clust == 13000).all()
        assert quarks.pt_clust[matched] == pytest.approx(quarks.pt[matched], rel=1e-4)


def test_a_sample_with_no_seed_is_not_one_that_was_asked_for_by_the_generators_own():
    generator = femto.Generator("p p > t t~", **QUICK)
    assert generator.events(5, seed=3).particles.px.tolist() != generator.events(5).particles.px.tolist()


def test_a_setting_may_hold_numpys_numbers():
    events = femto.generate("p p > t t~", events=20, pt_min_pdg={np.int64(6): np.float64(300)}, **QUICK)
    assert events.particles.pt[abs(events.particles.pdg) == 6].min() > 300


def test_the_members_of_a_set_with_no_id_keep_their_weights_apart(root, tmp_path, monkeypatch):
    built_in, name = root / "data/pdf/NNPDF23_lo_as_0130_qed", "NNPDF23_lo_as_0130_qed"
    info = re.sub(r"SetIndex:.*\n", "", (built_in / f"{name}.info").read_text())
    (tmp_path / "Own").mkdir()
    (tmp_path / "Own/Own.info").write_text(re.sub(r"NumMembers:.*", "NumMembers: 2", info))
    for member in range(2):
        (tmp_path / f"Own/Own_000{member}.dat").symlink_to(built_in / f"{name}_0000.dat")
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(tmp_path))
    events = femto.generate("p p > t t~", events=5, pdlabel="Own", use_syst=True, **QUICK)
    assert len(events.variations) == 9 + 2 and "MUR=1 MUF=1 PDF=Own/1" in events.variations
