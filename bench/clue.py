"""Times `femto clue` on five workloads, beside CLUEstering, and against the number of threads and points.

The peer is a program that is called as `PEER FILE DENSITY_RADIUS MIN_DENSITY OUTLIER_DISTANCE REPEATS`,
clusters the file's layers in one batched call, and prints the median seconds of that call and the number of
clusters.
"""

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import report
from numpy.typing import NDArray

# CLUEstering 2.11 on one core of an Intel Xeon (Ice Lake), in million points a second.
RECORDED = {
    "toy detector, 100 layers": 1.58,
    "HGCAL silicon, one endcap": 1.85,
    "eight of those overlaid": 1.81,
    "dense blobs": 0.087,
    "dense blobs in 3-D": 0.036,
}

Table = dict[str, NDArray[np.float64]]
Settings = tuple[float, float, float]


@dataclass
class Run:
    seconds: float
    clusters: int
    peak_bytes: int = 0


def load(file: Path, names: str) -> Table:
    columns = np.loadtxt(file, delimiter=",", skiprows=1, unpack=True)
    return dict(zip(names.split(), columns, strict=False))


def save(file: Path, table: Table) -> Path:
    np.savetxt(file, np.transpose(list(table.values())), "%.10g", ",", header=",".join(table), comments="")
    return file


def overlay(hits: Table) -> Table:
    """Eight turned copies of an event in one endcap, shared between both, which is like pile-up 200."""
    copy = np.repeat(np.arange(8), len(hits["x"]))
    place = np.tile(hits["x"] + 1j * hits["y"], 8) * np.exp(0.75j * copy)
    table = {"layer": np.tile(hits["layer"], 8) - 50 * (copy % 2), "x": place.real, "y": place.imag}
    table |= {name: np.tile(hits[name], 8) for name in ("weight", "sigma")}
    order = np.argsort(table["layer"], kind="stable")
    return {name: column[order] for name, column in table.items()}


def workloads(reference: Path) -> dict[str, tuple[Table, Settings]]:
    toy = load(reference / "public/toyDetector_10000.csv", "x y weight")
    layers = {"layer": np.repeat(np.arange(100.0), len(toy["x"]))}
    silicon = load(reference / "hgcal/silicon_b.csv", "layer x y weight sigma detid")
    return {
        "toy detector, 100 layers": (
            layers | {name: np.tile(column, 100) for name, column in toy.items()},
            (4, 2.5, 4),
        ),
        "HGCAL silicon, one endcap": (silicon, (1.3, 9, 2.6)),
        "eight of those overlaid": (overlay(silicon), (1.3, 9, 2.6)),
        "dense blobs": (load(reference / "public/data_16384.csv", "x y weight"), (1.5, 10, 1.5)),
        "dense blobs in 3-D": (load(reference / "public/blob.csv", "x y z weight"), (1, 5, 2)),
    }


def run_femto(file: Path, settings: Settings, device: str, threads: int, repeats: int) -> Run:
    names = ("density-radius", "min-density", "outlier-distance", "device", "threads", "repeat")
    flags = [
        f"--{name}={value}" for name, value in zip(names, (*settings, device, threads, repeats), strict=True)
    ]
    summary = report.femto("clue", file, *flags)
    return Run(summary["compute_seconds"], summary["clusters"], summary["peak_memory_bytes"])


def run_peer(peer: str, file: Path, settings: Settings) -> Run:
    seconds, clusters = subprocess.check_output([peer, file, *map(str, settings), "3"]).split()
    return Run(float(seconds), int(clusters))


def fastest(runs: list[Run]) -> Run:
    return min(runs, key=lambda run: run.seconds)


def compare(options: argparse.Namespace, folder: Path) -> None:
    peer_name = report.peer("CLUEstering", options.peer is not None)
    report.heading("workload", "points", "femto, million/s", peer_name, "ratio", "gain of 2 threads")
    for name, (table, settings) in workloads(options.reference / "clue").items():
        file, points = save(folder / "points.csv", table), len(table["x"])
        one, two, peer = [], [], []
        for _ in range(options.rounds):  # in turns, so that all see the same load
            one.append(run_femto(file, settings, options.device, 1, 5 if points > 1e5 else 21))
            two.append(run_femto(file, settings, options.device, 2, 5 if points > 1e5 else 21))
            peer += [run_peer(options.peer, file, settings)] if options.peer else []
        if peer and abs(peer[0].clusters - one[0].clusters) > 0.01 * one[0].clusters:
            raise SystemExit(
                f"{name}: femto finds {one[0].clusters} clusters, and the peer {peer[0].clusters}"
            )
        seconds = fastest(one).seconds
        rate, other = points / seconds / 1e6, points / fastest(peer).seconds / 1e6 if peer else RECORDED[name]
        gain = seconds / fastest(two).seconds
        report.row(name, f"{points:,}", f"{rate:.3g}", f"{other:.3g}", f"{rate / other:.1f}", f"{gain:.2f}")


def scale(options: argparse.Namespace, folder: Path) -> None:
    report.heading("uniform points in random order, with ten neighbours each", "seconds", "bytes a point")
    for points in (10**6, 10**7):
        x, y = np.random.default_rng(1).uniform(0, np.sqrt(points * np.pi / 10), (2, points))
        file = save(folder / "points.csv", {"x": x, "y": y, "weight": np.ones(points)})
        run = fastest([run_femto(file, (1, 7, 1), options.device, 1, 1) for _ in range(options.rounds)])
        report.row(f"{points:,}", f"{run.seconds:.2f}", f"{run.peak_bytes / points:.0f}")


def main() -> None:
    parser = report.parser(__doc__)
    parser.add_argument("--peer")
    parser.add_argument("--scaling", action="store_true", help="only one and ten million points")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.reference is None:
            print("The five workloads need --reference or FEMTO_REFERENCE_DIR.")
        elif not options.scaling:
            compare(options, Path(folder))
        scale(options, Path(folder))


if __name__ == "__main__":
    main()
