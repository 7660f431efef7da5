"""Times matrix elements and whole runs on one core, and prints the tables of docs/performance.md.

    scripts/python bench/generate.py [--cudacpp FOLDER]

FOLDER holds cudacpp's standalone folders gg_tt, gg_ttg, gg_ttgg and gg_ttggg, built in double precision with
USEBUILDDIR=1. Their runs then alternate with femto's; without it, only femto's figures are printed.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FEMTO = Path(__file__).resolve().parent.parent / "build/bin/femto"
ROUNDS = 3
CUDACPP_BUILDS = {"avx512": ("512z", "512y"), "avx2": ("avx2",)}

# The gluons added, and the points that take each program about a third of a second.
AMPLITUDES = [(0, 1_500_000, 262_144), (1, 300_000, 49_152), (2, 40_000, 4096), (3, 4000, 256)]

# MadGraph5_aMC@NLO 3.5.7's recorded CPU seconds for 10,000 events on one Zen 5 core, less compile time.
RUNS = {
    "e+ e- > mu+ mu-": 5.3,
    "p p > t t~ j": 20.7,
    "p p > e+ e- j": 18.5,
    "g g > t t~ g g": 68,
    "p p > t t~ j j": 215,
}


def femto(*arguments: object) -> dict[str, Any]:
    """The command's summary, with the CPU seconds of the whole process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [str(word) for word in (FEMTO, *arguments, "--threads", 1, "--json")]
    summary: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return summary | {"cpu": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime}


def cudacpp_rate(folder: Path, gluons: int, build: str, points: int) -> float:
    program = next(
        folder.glob(
            f"gg_tt{'g' * gluons}*/SubProcesses/P1_*ttx{'g' * gluons}/build.{build}_d_*/check_cpp.exe"
        )
    )
    printed = subprocess.run(
        [str(program), "-p", str(points // 32), "32", "1"], capture_output=True, text=True, check=True
    ).stdout
    return float(re.findall(r"EvtsPerSec\[MECalcOnly\].*?= \( (\S+)", printed)[0])


def matrix_elements(peer: Path | None) -> None:
    print("| process | back end | femto | with `mixed` | cudacpp | ratio |\n|---|---|---|---|---|---|")
    usable = [device["name"] for device in femto("devices")["devices"] if device["usable"]]
    for device in (name for name in usable if name in CUDACPP_BUILDS):
        for gluons, points, peer_points in AMPLITUDES:
            process = "g g > t t~" + " g" * gluons
            arguments = ("amplitude", process, "--rambo", points, "--device", device, "--set", "wt=0")
            rounds = [
                (
                    femto(*arguments)["events_per_second"],
                    femto(*arguments, "--precision", "mixed")["events_per_second"],
                    max(cudacpp_rate(peer, gluons, build, peer_points) for build in CUDACPP_BUILDS[device])
                    if peer
                    else 0,
                )
                for _ in range(ROUNDS)
            ]
            ours, mixed, theirs = (statistics.median(rates) for rates in zip(*rounds, strict=True))
            versus = f"{theirs:.2g} | {ours / theirs:.1f}" if peer else " | "
            print(f"| `{process}` | {device} | {ours:.2g} | {mixed:.2g} | {versus} |", flush=True)


def whole_runs() -> None:
    print(
        "\n| process | CPU s | efficiency | overweight | MadGraph, CPU s | ratio | largest stages |\n"
        + "|---" * 7
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for process, recorded in RUNS.items():
            arguments = (
                "generate",
                process,
                "--device",
                "cpu",
                "-o",
                Path(folder) / "events.lhe.gz",
                "--seed",
            )
            run = sorted(
                (femto(*arguments, seed + 1) for seed in range(ROUNDS)), key=lambda summary: summary["cpu"]
            )[ROUNDS // 2]
            stages = run["stages"] | {"start and output": run["cpu"] - sum(run["stages"].values())}
            largest = ", ".join(
                f"{name} {stages[name] / run['cpu']:.0%}"
                for name in sorted(stages, key=stages.__getitem__)[:-4:-1]
            )
            figures = f"{run['cpu']:.2g} | {run['efficiency']:.0%} | {run['overweight_fraction']:.2%}"
            print(
                f"| `{process}` | {figures} | {recorded} | {recorded / run['cpu']:.0f} | {largest} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cudacpp", type=Path)
    matrix_elements(parser.parse_args().cudacpp)
    whole_runs()
