"""Other programs read and shower femto's events."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("pythia8")
pylhe = pytest.importorskip("pylhe")

QUICK = ("--accuracy", 0.02, "--overweight", 0.02, "--seed", 1)

# Pythia prints from C++, so it runs in a process of its own.
SHOWER = """
import sys, pythia8
pythia = pythia8.Pythia(sys.prefix + "/share/Pythia8/xmldoc", False)
for setting in ["Beams:frameType = 4", "Print:quiet = on", "PartonLevel:MPI = off", *sys.argv[1:]]:
    assert pythia.readString(setting)
assert pythia.init()
showered = 0
while pythia.next() or not pythia.infoPython().atEndOfFile():
    showered += pythia.infoPython().weight() * pythia.infoPython().mergingWeight() != 0
pythia.stat()
print("showered", showered)
"""

READ_WITH_HEPMC3 = """
#include <iostream>
#include <HepMC3/LHEF.h>
int main(int, char** argv) {
  LHEF::Reader reader(argv[1]);
  int events = 0;
  double sum = 0;
  for (; reader.readEvent(); ++events) sum += reader.hepeup.XWGTUP;
  std::cout << events << " " << sum / events << " " << reader.heprup.XSECUP[0] << " "
            << reader.hepeup.weights.size();
}
"""


def shower(file, *settings):
    """The number of events that Pythia read and did not veto, and its error messages."""
    printed = subprocess.run(
        [sys.executable, "-c", SHOWER, f"Beams:LHEF = {file}", *settings],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert "Error and Warning Messages Statistics" in printed
    errors = [
        line
        for line in re.findall(r"\|\s+\d+\s+((?:Error|Abort).*?)\s*\|", printed)
        if "end of Les Houches" not in line
    ]
    return int(printed.split()[-1]), errors


@pytest.mark.parametrize(
    "process", ["p p > t t~ j j", "p p > e+ e- j", "p p > t t~, (t > b w+, w+ > l+ vl), t~ > b~ j j"]
)
def test_pythia_showers_them_and_pylhe_reads_them(femto, tmp_path, process):
    summary = femto.json("generate", process, *QUICK, "--events", 1000, "-o", "a.lhe.gz")
    assert shower(tmp_path / "a.lhe.gz") == (1000, [])
    file = pylhe.LHEFile.fromfile(tmp_path / "a.lhe.gz")
    assert [event.eventinfo.weight for event in file.events] == pytest.approx(
        [summary["cross_section_pb"]] * 1000, rel=1e-6
    )


def test_pythia_merges_the_example(femto, root, tmp_path):
    card = root / "examples/generate/top_pairs.mg5"
    summary = femto.json("generate", "--proc-card", card, *QUICK, "--events", 300, "-o", "a.lhe")
    assert [process["id"] for process in summary["processes"]] == [0, 1, 2]
    assert shower(tmp_path / "a.lhe") == (300, [])
    kept, errors = shower(tmp_path / "a.lhe", *card.with_suffix(".cmnd").read_text().splitlines())
    assert errors == [] and 100 < kept < 200  # the shower's hard emissions veto about half


def test_pythia_decays_a_new_particle_by_the_files_tables(femto, root, tmp_path):
    model = ("--model", root / "examples/models/zprime", "--set", "WZp=auto")
    femto("generate", "p p > zp j", *model, *QUICK, "--events", 200, "-o", "a.lhe")
    assert shower(tmp_path / "a.lhe") == (200, [])


@pytest.mark.parametrize("cards", ["ChargedHiggsToCB_M160", "ggh01j_M125_HiggsPt120toInf", "tcFCNC_cHDecay"])
def test_pythia_showers_cms_searches(femto, reference, tmp_path, cards):
    paths = {"FEMTO_MODEL_PATH": reference / "ufo/models", "LHAPDF_DATA_PATH": reference / "generate/pdf"}
    run = ("--cards", reference / "cards/ufo" / cards, "--set", "lhaid=315200", *QUICK, "--events", 200)
    femto("generate", *run, "-o", "a.lhe", env=os.environ | paths)
    assert shower(tmp_path / "a.lhe") == (200, [])


def test_hepmc3_reads_them(femto, tmp_path):
    (tmp_path / "read.cpp").write_text(READ_WITH_HEPMC3)
    subprocess.run(
        ["c++", "read.cpp", "-o", "read", "-idirafter", Path(sys.prefix) / "include"],
        cwd=tmp_path,
        check=True,
    )
    for process in ("p p > t t~ j j", "p p > e+ e- j"):
        summary = femto.json(
            "generate", process, *QUICK, "--events", 1000, "--set", "use_syst=T", "-o", "a.lhe"
        )
        printed = subprocess.run(
            ["./read", "a.lhe"], cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout
        expected = [1000, summary["cross_section_pb"], summary["cross_section_pb"], 10]
        assert [float(word) for word in printed.split()] == pytest.approx(expected, rel=1e-5)


def test_a_lifetime_displaces_a_hepmc3_vertex(femto, plugins, tmp_path):
    if not (plugins / "hepmc3.so").exists():
        pytest.skip("built without HepMC3")
    hepmc3 = pytest.importorskip("pyHepMC3").HepMC3
    settings = ("--set=ebeam=125", "--set=wh=1e-14", "--set=time_of_flight=0.001", "--events", 5)
    for name in ("a.lhe", "a.hepmc"):
        femto("generate", "e+ e- > z h, h > b b~", *QUICK, *settings, "-o", name)
    reader, record = hepmc3.ReaderAscii(str(tmp_path / "a.hepmc")), hepmc3.GenEvent()
    for event in pylhe.LHEFile.fromfile(tmp_path / "a.lhe").events:
        assert reader.read_event(record)
        (higgs,) = (p for p in event.particles if p.id == 25)
        (end,) = (p.end_vertex().position() for p in record.particles() if p.pid() == 25)
        assert higgs.lifetime > 0
        assert end.z() == pytest.approx(higgs.lifetime * higgs.pz / higgs.m, rel=1e-3)


def test_the_hepmc3_file_holds_the_same_events(femto, plugins, tmp_path):
    if not (plugins / "hepmc3.so").exists():
        pytest.skip("built without HepMC3")
    hepmc3 = pytest.importorskip("pyHepMC3").HepMC3
    for process in ("p p > t t~, (t > b w+, w+ > l+ vl)", "e+ e- > mu+ mu-", "e- p > e- j"):
        for name in ("a.lhe", "a.hepmc"):
            femto("generate", process, *QUICK, "--events", 600, "--set", "use_syst=T", "-o", name)
        reader, record = hepmc3.ReaderAscii(str(tmp_path / "a.hepmc")), hepmc3.GenEvent()
        for number, event in enumerate(pylhe.LHEFile.fromfile(tmp_path / "a.lhe").events, 1):
            assert reader.read_event(record) and record.event_number() == number
            assert list(record.weights()) == pytest.approx([event.eventinfo.weight, *event.weights.values()])
            assert [p.status() for p in record.particles()].count(4) == 2
            found = sorted(
                (p.pid(), p.momentum().pz(), p.status(), max(q.pid() for q in p.parents()))
                for p in record.particles()
                if p.status() < 3
            )
            expected = sorted(
                (
                    p.id,
                    p.pz,
                    p.status,
                    max(q.id for q in event.particles[int(p.mother1) - 1 : int(p.mother2)]),
                )
                for p in event.particles
                if p.status > 0
            )
            assert sum(found, ()) == pytest.approx(sum(expected, ()))
        assert number == 600
