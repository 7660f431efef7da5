"""Times `femto hgcal reconstruct` on simulated events, against the pile-up, and `femto hgcal showers`."""

import tempfile
from pathlib import Path

import report
from report import femto

# The standalone serial CLUE3D on an Ice Lake core, for an event of 11,000 to 12,000 clusters that take part.
STANDALONE_MS = 25


def time_showers(clusters: Path, name: str, standalone_ms: float | None, device: str, rounds: int) -> None:
    command = ("hgcal", "showers", clusters, "--device", device, "--threads", 1, "--repeat", 5)
    summary = min((femto(*command) for _ in range(rounds)), key=lambda run: run["compute_seconds"])
    events = summary["events"]
    ms = 1000 * summary["compute_seconds"] / events
    peer = (standalone_ms, f"{standalone_ms / ms:.1f}") if standalone_ms else ("", "")
    report.row(
        name, f"{summary['clusters'] // events:,}", f"{summary['showers'] // events:,}", f"{ms:.2f}", *peer
    )


def main() -> None:
    parser = report.parser(__doc__)
    parser.add_argument("--events", type=int, default=8)
    options = parser.parse_args()
    counted = {"hits": "hits", "above the cut": "selected_hits", "clusters": "clusters"}
    report.heading("pile-up", *counted, "events/s", "M hits/s", "gain of 2 threads", "efficiency", "purity")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "hits.h5"
        for pileup in (0, 50, 100, 140, 200):
            femto("hgcal", "simulate", "--pileup", pileup, "--events", options.events, "-o", file)
            command = ("hgcal", "reconstruct", file, "--device", options.device)
            summary = femto(*command)
            seconds = {1: float("inf"), 2: float("inf")}
            for threads in (1, 2) * options.rounds:
                stages = femto(*command, "--threads", threads, "--ignore-truth", "--repeat", 3)["stages"]
                seconds[threads] = min(seconds[threads], sum(stages.values()) - stages["conditions"])
            report.row(
                pileup,
                *(f"{summary[name] // options.events:,}" for name in counted.values()),
                f"{options.events / seconds[1]:.1f}",
                f"{summary['hits'] / seconds[1] / 1e6:.1f}",
                f"{seconds[1] / seconds[2]:.2f}",
                f"{summary['efficiency']:.3f}",
                f"{summary['purity']:.3f}",
            )
        print(f"\nFilling the conditions takes another {summary['stages']['conditions']:.2f} s an interval.")

        report.heading(
            "showers of", "clusters", "showers", "ms for an event", report.peer("CLUE3D", False), "ratio"
        )
        if options.reference:
            sample = options.reference / "showers/clue3d/clusters.csv.xz"
            time_showers(sample, "CMSSW's simulation", STANDALONE_MS, options.device, options.rounds)
        femto(*command, "-o", Path(folder) / "clusters.h5")
        time_showers(Path(folder) / "clusters.h5", "pile-up 200", None, options.device, options.rounds)


if __name__ == "__main__":
    main()
