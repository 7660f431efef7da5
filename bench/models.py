"""Times the generator in published UFO models, which come from the reference folder.

The folder of --madgraph holds MadGraph's Fortran standalone folders heft_gg_hgg and smeft_gg_tth, each with
its matrix element and model linked as matrix.so. Their runs then alternate with femto's.
"""

import ctypes
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import report
from generate import Bench
from report import heading, row

SMEFT = "SMEFTsim_topU3l_MwScheme_UFO"

# Files of matrix elements, whose headers name the process and the model.
AMPLITUDES = ("heft_gg_hgg", "smeft_gg_tth")
POINTS, PEER_POINTS = 100_000, 3000

# The model, the card, the settings, and MadGraph's recorded CPU seconds from the model to 10,000 events.
RUNS = {
    "p p > h j": ("heft", "heft_hj", "ptj=50 etaj=-1", 32.2),
    "p p > go go": ("MSSM_SLHA2", "mssm_gogo", "", 34.2),
    "p p > xd xd~ j": ("DMsimp_s_spin1", "dmsimp_xxj", "ptj=150 etaj=5", 40.5),
    "p p > t t~ NP<=1 NP^2==1 SMHLOOP=0": (f"{SMEFT}-massless", "smeft_tt_int", "", 42.9),
    "p p > w+{0} w-{T}": ("sm", "pol_ww", "", 31.1),
    "e+ e- > w+ w-": ("sm", "polbeam_ww", "ebeam=250 polbeam1=30 polbeam2=-80", 22.2),
}

REWEIGHTED = "p p > t t~ NP<=1 SMHLOOP=0 NPprop=0, t > b e+ ve NP<=1, t~ > b~ mu- vm~ NP=0"
COEFFICIENTS = ("ctGRe", "ctWRe", "cQj18", "ctu8")
WEIGHTS = 100


def fortran_rate(folder: Path, file: Path) -> float:
    """Matrix elements a second. They must be those of the file, so that both programs do the same work."""
    library, table = ctypes.CDLL(str(folder / "matrix.so")), np.loadtxt(file)
    os.chdir(folder / "Cards")  # where it looks for the names of its parameters
    card = str(file.with_suffix(".dat")).encode()
    library.setpara_(card, ctypes.c_size_t(len(card)))
    points = [point[:-1].ctypes for point in table] * (PEER_POINTS // len(table))
    result, start = ctypes.c_double(), time.process_time()
    for point in points:
        library.smatrix_(point, ctypes.byref(result))
    seconds = time.process_time() - start
    assert abs(result.value / table[-1, -1] - 1) < 1e-9, f"{folder} has another process"
    return len(points) / seconds


def amplitudes(bench: Bench, data: Path, madgraph: Path | None) -> None:
    heading("model", "process", "femto", "MadGraph's Fortran", "ratio")
    for name in AMPLITUDES:
        file = data / f"me/{name}.txt"
        header = dict(line[2:].split(": ", 1) for line in file.read_text().splitlines()[:2])
        model = ("--model", header["model"], "--param-card", file.with_suffix(".dat"))
        rounds = [
            (
                bench.femto("amplitude", header["process"], *model, "--rambo", POINTS)["events_per_second"],
                fortran_rate(madgraph / name, file) if madgraph else np.nan,
            )
            for _ in range(bench.rounds)
        ]
        ours, theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
        row(
            f"`{header['model']}`",
            f"`{header['process']}`",
            f"{ours:,.0f}",
            f"{theirs:,.0f}",
            f"{ours / theirs:.0f}",
        )


def median_seconds(bench: Bench, *arguments: object) -> float:
    return float(
        statistics.median(bench.generate(*arguments, seed=n + 1)["cpu"] for n in range(bench.rounds))
    )


def runs(bench: Bench, data: Path) -> None:
    heading("model", "process", "CPU s", report.peer("MadGraph", False), "ratio")
    for process, (model, card, settings, recorded) in RUNS.items():
        flags = [f"--set={setting}" for setting in (*settings.split(), "fixed_scale=91.188")]
        cards = ("--model", model, "--param-card", data / f"cards/{card}.dat")
        seconds = median_seconds(bench, process, *cards, *flags)
        row(f"`{model}`", f"`{process}`", f"{seconds:.2f}", recorded, f"{recorded / seconds:.0f}")


def reweighting(bench: Bench) -> None:
    values = np.random.default_rng(1).uniform(-2, 2, (WEIGHTS, len(COEFFICIENTS)))
    card = bench.folder / "reweight_card.dat"
    card.write_text("".join("launch\n" + "".join(map("set {} {}\n".format, COEFFICIENTS, v)) for v in values))
    run = (REWEIGHTED, "--model", f"{SMEFT}-massless", *(f"--set={name}=1" for name in COEFFICIENTS))
    plain, weighted = median_seconds(bench, *run), median_seconds(bench, *run, "--reweight-card", card)
    heading("CPU s", f"with {WEIGHTS} weights", "ratio")
    row(f"{plain:.2f}", f"{weighted:.2f}", f"{weighted / plain:.2f}")


if __name__ == "__main__":
    parser = report.parser(__doc__)
    parser.add_argument("--madgraph", type=lambda name: Path(name).resolve())
    options = parser.parse_args()
    if not options.reference:
        parser.error("the models are other people's, so give --reference")
    ufo = options.reference.resolve() / "ufo"
    os.environ["FEMTO_MODEL_PATH"] = str(ufo / "models")
    with tempfile.TemporaryDirectory() as scratch:
        timer = Bench(options.device, options.rounds, None, Path(scratch))
        amplitudes(timer, ufo, options.madgraph)
        runs(timer, ufo)
        reweighting(timer)
