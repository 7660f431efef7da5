"""Times `femto hgcal reconstruct` on simulated events, against the pile-up."""

import tempfile
from pathlib import Path

import report
from report import femto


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
    print(
        f"\nFilling the conditions takes another {summary['stages']['conditions']:.2f} s for each interval."
    )


if __name__ == "__main__":
    main()
