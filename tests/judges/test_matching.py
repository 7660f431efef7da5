"""Pythia's MLM matching keeps the shares of femto's events that it keeps of MadGraph's."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

pytest.importorskip("pythia8")

# The matching is a plug-in header, which Pythia's Python module lacks.
MATCH = """
#include <Pythia8/Pythia.h>
#include <Pythia8Plugins/JetMatching.h>
int main(int count, char** arguments) {
  Pythia8::Pythia pythia(arguments[1], false);
  for (int i = 2; i < count; ++i) {
    if (!pythia.readString(arguments[i])) return 1;
  }
  pythia.setUserHooksPtr(std::make_shared<Pythia8::JetMatchingMadgraph>());
  if (!pythia.init()) return 1;
  while (!pythia.info.atEndOfFile()) {
    if (pythia.next()) std::cout << "kept process " << pythia.info.codeSub() << "\\n";
  }
  pythia.stat();
}
"""

PARTON_SHOWER_ALONE = [
    "PartonLevel:MPI = off",
    "PartonLevel:Remnants = off",
    "HadronLevel:all = off",
    "Check:event = off",
]


@pytest.fixture(scope="module")
def matcher(tmp_path_factory):
    folder, prefix = tmp_path_factory.mktemp("matcher"), Path(sys.prefix)
    (folder / "match.cpp").write_text(MATCH)
    libraries = [prefix / "lib/libpythia8.so", prefix / "lib/libstdc++.so.6", f"-Wl,-rpath,{prefix / 'lib'}"]
    subprocess.run(
        ["c++", "match.cpp", "-o", "match", "-idirafter", prefix / "include", *libraries],
        cwd=folder,
        check=True,
    )
    return [folder / "match", prefix / "share/Pythia8/xmldoc"]


@pytest.fixture
def match(matcher, root, tmp_path):
    """The events read and kept for each process, with the example's settings and some more."""
    example = (root / "examples/generate/z_jets.cmnd").read_text().splitlines()

    def run(*settings):
        command = [*matcher, *example, "Beams:LHEF = a.lhe", "Print:quiet = on", *settings]
        printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        errors = re.findall(r"\|\s+\d+\s+((?:Error|Abort).*?)\s*\|", printed)
        assert [line for line in errors if "end of Les Houches" not in line] == []
        read = Counter(re.findall(r"<event>\s+\d+\s+(\d+)", (tmp_path / "a.lhe").read_text()))
        kept = Counter(re.findall(r"kept process (\d+)", printed))
        return [(read[process], kept[process]) for process in sorted(read)]

    return run


@pytest.mark.parametrize(
    ("hard", "settings", "without_scales", "with_scales"),
    [
        ("e+ e-", "xqcut=20 mmll=50 ptl=0 etal=-1 drll=0", [0.817, 0.374, 0.330], [0.813, 0.334, 0.316]),
        ("t t~", "xqcut=30", [0.499, 0.498], [0.395, 0.410]),
    ],
)
def test_shares_are_madgraphs(femto, match, hard, settings, without_scales, with_scales):
    jets = range(len(with_scales))
    flags = [word for setting in settings.split() for word in ("--set", setting)]
    processes = [f"p p > {hard} {'j ' * n}@{n}" for n in jets]
    femto("generate", *processes, *flags, "--seed", 1, "--accuracy", 0.01, "--events", 8000, "-o", "a.lhe")
    cut = 1.5 * float(settings.split()[0].split("=")[1])
    for switch, shares in (("off", without_scales), ("on", with_scales)):
        counts = match(
            *PARTON_SHOWER_ALONE,
            f"JetMatching:qCut = {cut}",
            f"JetMatching:nJetMax = {jets[-1]}",
            f"Beams:setProductionScalesFromLHEF = {switch}",
        )
        print(hard, switch, [round(kept / read, 3) for read, kept in counts])
        for (read, kept), share in zip(counts, shares, strict=True):
            error = (share * (1 - share) / read + 0.007**2) ** 0.5  # the second term is MadGraph's
            assert kept / read == pytest.approx(share, abs=3 * error)


def test_pythia_finds_its_settings_in_the_header(femto, match, root):
    femto(
        "generate",
        "--proc-card",
        root / "examples/generate/z_jets.mg5",
        "--seed",
        1,
        "--events",
        300,
        "-o",
        "a.lhe",
    )
    from_header = match("PartonLevel:MPI = off", "JetMatching:setMad = on")
    assert from_header == match("PartonLevel:MPI = off", "JetMatching:qCut = 20")
    assert from_header != match("PartonLevel:MPI = off")
