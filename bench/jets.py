"""Times processes with many jets, once each.

The folder of --amplicol holds AmpliCol with its two programs built, and with this script's settings in its
run_card.dat. It then runs before femto does, which takes a quarter of an hour or more in all.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import report
from generate import QUALITY, Bench, quality
from report import heading, row

SETTINGS = ("--set=lhc=14", "--set=ptj=30", "--set=dynamical_scale_choice=3", "--set=alphas_two_loop=F")
LEPTON_CUTS = ("--set=ptl=20", "--set=mmll=50")


class PeerRun(NamedTuple):
    """AmpliCol 0a8e4a6 on a 2.8 GHz Xeon. Its library of amplitudes must first be written and compiled."""

    process: str
    asked: int
    kept: int
    seconds: float
    with_library: str


RECORDED = {
    "p p > j j j j": PeerRun("p p > 4j", 10_000, 8458, 96, "63 + 82"),
    "p p > j j j j j": PeerRun("p p > 5j", 10_000, 7984, 482, "303 + 205"),
    "p p > j j j j j j": PeerRun("p p > 6j", 2000, 1527, 773, ""),
    "p p > w+ j j j j": PeerRun("p p > w+ 4j", 15_000, 11_089, 379, ""),
}
LARGEST = [
    ("p p > e+ e- j j j j j", LEPTON_CUTS),
    ("p p > t t~ j j j j", ()),
    ("p p > j j j j j j j", ()),
]


def run_amplicol(folder: Path, recorded: PeerRun) -> PeerRun:
    def seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = seconds()
    for command in (
        [sys.executable, "process_list.py", "--serial", "-FS", "4", recorded.process],
        ["./amplicol_generate", f"--nevents={recorded.asked}", "--seed=101"],
        ["./amplicol_reweight", "Outputs/events.lhe", "--unwgt"],
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    kept = (folder / "Outputs/events.lhe.rwgt").read_text().count("<event")
    return recorded._replace(kept=kept, seconds=seconds() - start)


class JetBench:
    def __init__(self, bench: Bench, amplicol: Path | None) -> None:
        self.bench, self.amplicol = bench, amplicol

    def run(self, process: str, events: int, *flags: object) -> dict[str, Any]:
        return self.bench.generate(process, *SETTINGS, *flags, "--events", events)

    def peer(self) -> None:
        name = report.peer("AmpliCol", self.amplicol is not None)
        heading("process", "events", "CPU s", name, "ratio", "with its library, recorded", *QUALITY)
        for process, recorded in RECORDED.items():
            peer = run_amplicol(self.amplicol, recorded) if self.amplicol else recorded
            run = self.run(process, peer.kept)
            times = (f"{run['cpu']:.1f}", f"{peer.seconds:.0f}", f"{peer.seconds / run['cpu']:.0f}")
            row(f"`{process}`", f"{peer.kept:,}", *times, peer.with_library, *quality(run))
        look = self.run("p p > e+ e- j j j j", 100, *LEPTON_CUTS, "--accuracy", 0.03)
        print(f"\nA quick look at `p p > e+ e- j j j j`, with 100 events, takes {look['cpu']:.1f} s.")

    def largest(self) -> None:
        heading("process", "CPU s", *QUALITY)
        for process, cuts in LARGEST:
            run = self.run(process, 1000, *cuts)
            row(f"`{process}`", f"{run['cpu']:.0f}", *quality(run))


if __name__ == "__main__":
    parser = report.parser(__doc__)
    parser.add_argument("--amplicol", type=Path)
    parser.add_argument("tables", nargs="*", default=["peer", "largest"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        jets = JetBench(Bench(options.device, 1, None, Path(scratch)), options.amplicol)
        for table in options.tables:
            getattr(jets, table)()
