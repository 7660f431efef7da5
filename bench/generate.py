"""Times the generator.

The folder of --cudacpp holds cudacpp's standalone folders gg_tt, gg_ttg, gg_ttgg and gg_ttggg, built in
double precision with USEBUILDDIR=1. Their runs then alternate with femto's.
"""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import report
from report import FEMTO, heading, row

CUDACPP_BUILDS = {"avx512": ("512z", "512y"), "avx2": ("avx2",), "baseline": ("sse4",), "cuda": ("cuda",)}

# cudacpp's matrix elements a second with 0 to 3 gluons more, on a Zen 5 core and, by its own logs, a V100S.
CUDACPP_RECORDED = {
    "avx512": (1.1e6, 2.6e5, 2.7e4, 1100),
    "avx2": (8.6e5, 1.5e5, 1.4e4, 640),
    "cuda": (7.6e7, 1.4e7, 4.4e5, 1.3e4),
}

# The gluons added, and the points that take each program about a third of a second on one core.
AMPLITUDES = [(0, 1_500_000, 262_144), (1, 300_000, 49_152), (2, 40_000, 4096), (3, 4000, 256)]

# MadGraph5_aMC@NLO's recorded CPU seconds for 10,000 events on one Zen 5 core, less compile time.
RUNS = {
    "e+ e- > mu+ mu-": 5.3,
    "p p > t t~ j": 20.7,
    "p p > e+ e- j": 18.5,
    "g g > t t~ g g": 68,
    "p p > t t~ j j": 215,
}
LARGE_RUNS = ["g g > t t~ g g g", "p p > e+ e- j j j"]
SCALING_RUNS = [("g g > t t~ g g g", 10_000), ("p p > t t~ j j", 500_000), ("p p > t t~ j j", 10_000)]
LIKE_MADGRAPH = ("--overweight", 0.01, "--set", "fixed_ren_scale=T", "--set", "fixed_fac_scale=T")
QUALITY = ("error", "efficiency", "overweight", "MB")
STAGES = {
    "setup": ("setup",),
    "points and cuts": ("random numbers", "phase space", "cuts"),
    "densities": ("densities",),
    "PDFs": ("scales and PDFs",),
    "amplitudes": ("amplitudes",),
    "training, rejection": ("statistics", "unweighting"),
    "colour, helicity": ("colour and helicity",),
}


class Bench:
    def __init__(self, device: str, rounds: int, cudacpp: Path | None, folder: Path) -> None:
        self.device, self.rounds, self.cudacpp, self.folder = device, rounds, cudacpp, folder

    def femto(self, *arguments: object, threads: int = 1, ranks: int = 1) -> dict[str, Any]:
        """The command's summary, with the CPU seconds, wall time and peak memory of the whole process."""
        launcher = ("mpirun", "--allow-run-as-root", "-n", ranks) if ranks > 1 else ()
        words = (
            *launcher,
            FEMTO,
            *arguments,
            "--device",
            self.device,
            "--threads",
            threads,
            "--json",
            "--quiet",
        )
        start = time.perf_counter()
        with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, cwd=self.folder) as process:
            assert process.stdout is not None
            summary: dict[str, Any] = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
        return summary | {"cpu": cpu, "wall": wall, "megabytes": usage.ru_maxrss / 1024}

    def generate(self, *arguments: object, seed: int = 1, **how: int) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            return self.femto("generate", *arguments, "--seed", seed, "-o", f"{folder}/events.lhe.gz", **how)

    def wall_seconds(self, arguments: tuple[object, ...], copies: int = 1, **how: int) -> float:
        """For each run, while `copies` of it go on at once."""
        with ThreadPoolExecutor(copies) as pool:
            runs = pool.map(lambda _: self.generate(*arguments, **how), range(copies))
            return 1 / sum(1 / float(run["wall"]) for run in runs)

    def cudacpp_rate(self, gluons: int, device: str, points: int) -> float:
        if self.cudacpp is None:
            return CUDACPP_RECORDED[
                "cuda" if report.is_gpu(device) else "avx512" if device == "avx512" else "avx2"
            ][gluons]
        name = "g" * gluons
        shape = (1024, 256) if device == "cuda" else (points // 32, 32)
        rates = []
        for build in CUDACPP_BUILDS[device]:
            for program in self.cudacpp.glob(f"gg_tt{name}*/*/P1_*ttx{name}/build.{build}_d_*/check_*.exe"):
                printed = subprocess.check_output([str(program), "-p", *map(str, shape), "1"], text=True)
                rates.append(float(re.findall(r"EvtsPerSec\[MECalcOnly\].*?= \( (\S+)", printed)[0]))
        return max(rates)

    def amplitudes(self) -> None:
        heading("process", "femto", "with `mixed`", report.peer("cudacpp", self.cudacpp is not None), "ratio")
        for gluons, points, peer_points in AMPLITUDES:
            process = "g g > t t~" + " g" * gluons
            scale = 30 if report.is_gpu(self.device) else 1
            arguments = ("amplitude", process, "--rambo", scale * points)
            rounds = []
            for _ in range(self.rounds):
                double, mixed = self.femto(*arguments), self.femto(*arguments, "--precision", "mixed")
                peer = self.cudacpp_rate(gluons, double["device"], peer_points)
                rounds.append((double["events_per_second"], mixed["events_per_second"], peer))
            rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
            row(f"`{process}`", *(f"{rate:,.0f}" for rate in rates), f"{rates[0] / rates[2]:.1f}")

    def runs(self) -> None:
        heading(
            "process",
            "CPU s",
            report.peer("MadGraph", False),
            "ratio",
            *QUALITY,
            "CPU s at 0.1%",
        )
        medians = {}
        for process, recorded in RUNS.items():
            runs = [self.generate(process, *LIKE_MADGRAPH, seed=seed + 1) for seed in range(self.rounds)]
            run = medians[process] = sorted(runs, key=lambda run: run["cpu"])[self.rounds // 2]
            strict = self.generate(process, *LIKE_MADGRAPH[2:])["cpu"]
            row(
                f"`{process}`",
                f"{run['cpu']:.2f}",
                recorded,
                f"{recorded / run['cpu']:.0f}",
                *quality(run),
                f"{strict:.2f}",
            )
        heading("process", *STAGES, "start, output")
        for process, run in medians.items():
            shares = [
                sum(run["stages"].get(name, 0) for name in names) / run["wall"] for names in STAGES.values()
            ]
            row(f"`{process}`", *(f"{share:.0%}" for share in (*shares, 1 - sum(shares))))

    def clustering(self) -> None:
        """What the default scale and MLM matching add to a run at the scale H_T/2."""
        ways = [("dynamical_scale_choice=3",), (), ("ickkw=1", "xqcut=20")]
        heading("process", "CPU s at H_T/2", "added by the default scale", "added by MLM")
        for process in (*list(RUNS)[1:], LARGE_RUNS[1]):
            rounds = [
                [
                    self.generate(process, *LIKE_MADGRAPH[:2], *(f"--set={s}" for s in way), seed=seed + 1)[
                        "cpu"
                    ]
                    for way in ways
                ]
                for seed in range(self.rounds)
            ]
            plain, *others = (statistics.median(times) for times in zip(*rounds, strict=True))
            row(f"`{process}`", f"{plain:.2f}", *(f"{other / plain - 1:+.0%}" for other in others))

    def large(self) -> None:
        heading("process", "CPU s", *QUALITY)
        for process in LARGE_RUNS:
            run = self.generate(process, "--set", "dynamical_scale_choice=3")
            row(f"`{process}`", f"{run['cpu']:.0f}", *quality(run))

    def scaling(self) -> None:
        ways: dict[str, dict[str, int]] = {
            "2 threads": {"threads": 2},
            "2 ranks": {"ranks": 2},
            "2 separate runs": {"copies": 2},
        }
        heading("process", "events", "wall s on one thread", *(f"gain of {way}" for way in ways))
        for process, events in SCALING_RUNS:
            arguments = (process, *LIKE_MADGRAPH, "--events", events)
            rounds = [
                [self.wall_seconds(arguments, **how) for how in ({}, *ways.values())]
                for _ in range(self.rounds)
            ]
            (best, median), *others = (
                (min(times), statistics.median(times)) for times in zip(*rounds, strict=True)
            )
            gains = (f"{best / its_best:.2f} ({median / its_median:.2f})" for its_best, its_median in others)
            row(f"`{process}`", f"{events:,}", f"{best:.1f} ({median:.1f})", *gains)
        self.generate(*arguments, "--events", 1, "--gridpack", "pack", threads=2)
        start = self.generate("--from", "pack", "--events", 1)["wall"]
        megabytes = (self.folder / "pack").stat().st_size / 1e6
        print(f"\nThe last one's gridpack has {megabytes:.1f} MB, and gives an event in {start:.2f} s.")


def quality(run: dict[str, Any]) -> tuple[str, ...]:
    return (
        f"{run['error_pb'] / run['cross_section_pb']:.2%}",
        f"{100 * run['efficiency']:.2g}%",
        f"{run['overweight_fraction']:.2%}",
        f"{run['megabytes']:.0f}",
    )


if __name__ == "__main__":
    parser = report.parser(__doc__)
    parser.add_argument("--cudacpp", type=lambda name: Path(name).resolve())
    parser.add_argument("tables", nargs="*", default=["amplitudes", "runs", "clustering", "scaling", "large"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for table in options.tables:
            getattr(Bench(options.device, options.rounds, options.cudacpp, Path(scratch)), table)()
