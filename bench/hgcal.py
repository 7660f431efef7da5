"""Times `femto hgcal reconstruct` on simulated events, against the pile-up."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FEMTO = os.environ.get("FEMTO", str(Path(__file__).resolve().parent.parent / "build/bin/femto"))


def hgcal(*words: object) -> Any:
    return json.loads(subprocess.check_output([FEMTO, "hgcal", *map(str, words), "--json", "--quiet"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--events", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(
        "pile-up    hits  selected  clusters  events/s  M hits/s  2 threads  efficiency  purity  conditions"
    )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "hits.h5"
        for pileup in (0, 50, 100, 140, 200):
            hgcal("simulate", "--pileup", pileup, "--events", options.events, "-o", file)
            command = ("reconstruct", file, "--device", options.device)
            summary = hgcal(*command)
            seconds = {1: float("inf"), 2: float("inf")}
            for threads in (1, 2) * options.rounds:
                stages = hgcal(*command, "--threads", threads, "--ignore-truth", "--repeat", 3)["stages"]
                seconds[threads] = min(seconds[threads], sum(stages.values()) - stages["conditions"])
            counts = (summary[name] // options.events for name in ("hits", "selected_hits", "clusters"))
            print(
                "{:7}{:8}{:10}{:10}".format(pileup, *counts),
                f"{options.events / seconds[1]:9.1f}{summary['hits'] / seconds[1] / 1e6:10.2f}",
                f"{seconds[1] / seconds[2]:9.2f}x{summary['efficiency']:12.3f}{summary['purity']:8.3f}",
                f"{summary['stages']['conditions']:9.3f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
