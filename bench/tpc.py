"""Times `femto tpc clusterize` and `track` against ALICE O2's speeds, and against the frame's length."""

import argparse
import lzma
import tempfile
from pathlib import Path
from typing import Any

import report

# Million clusters/s on one core of an AMD Zen 5 with AVX-512.
O2_CLUSTERS = {"light": 0.34, "dense": 0.40}
O2_TRACKS = {"light": 0.73, "dense": 0.46}
LOOKALIKES = {
    "light": "--collisions 3 --dndeta 120 --seed 1",
    "dense": "--collisions 12 --sectors 3 --seed 2",
}


def tpc(*words: object) -> Any:
    return report.femto("tpc", *words)


def measure(label: str, command: tuple[object, ...], o2: float | None, options: argparse.Namespace) -> None:
    """The gain is that of a second thread or, for a GPU, over one core."""
    core = ("--device", options.device, "--threads", 1)
    other = ("--device", options.device, "--threads", 2)
    on_gpu = report.is_gpu(options.device)
    if on_gpu:
        core = ("--device", "cpu", "--threads", 1)
    rounds = [[tpc(*command, *how, "--repeat", 3) for how in (core, other)] for _ in range(options.rounds)]
    one, two = (
        min(runs, key=lambda run: float(run["compute_seconds"])) for runs in zip(*rounds, strict=True)
    )
    shown = two if on_gpu else one
    rate = shown["clusters"] / shown["compute_seconds"] / 1e6
    report.row(
        label,
        f"{shown['clusters']:,}",
        f"{rate:.1f}",
        *((f"{o2:.2f}", f"{rate / o2:.1f}") if o2 else ("", "")),
        f"{one['compute_seconds'] / two['compute_seconds']:.2f}",
        f"{shown['peak_memory_bytes'] / 1e6:.0f}" if "peak_memory_bytes" in shown else "",
    )


def repeat_in_time(source: Path, copies: int, target: Path) -> None:
    """Makes a longer frame with the same occupancy."""
    with lzma.open(source, "rt") if source.suffix == ".xz" else source.open() as file:
        header, *lines = file.read().splitlines()
    rows = [line.split(",", 3) for line in lines]
    length = max(int(row[2]) for row in rows) + 64 * 50
    with target.open("w") as file:
        file.write(header + "\n")
        for copy in range(copies):
            file.writelines(f"{row[0]},{row[1]},{int(row[2]) + copy * length},{row[3]}\n" for row in rows)


def main() -> None:
    parser = report.parser(__doc__)
    parser.add_argument("--frame", action="store_true", help="also simulate 12 collisions in all sectors")
    options = parser.parse_args()
    reference = options.reference / "tpc" if options.reference else None
    gain = "CPU cores replaced" if report.is_gpu(options.device) else "gain of 2 threads"
    report.heading("", "clusters", "million/s", report.peer("O2", False), "ratio", gain, "MB")
    with tempfile.TemporaryDirectory() as name:
        digits, clusters, long_frame = (
            Path(name) / file for file in ("digits.h5", "clusters.csv", "long.csv")
        )
        if reference:
            command = ("clusterize", reference / "sim_dense_digits.csv.xz")
            measure("cluster finder, digits of *dense*", command, O2_CLUSTERS["dense"], options)
        for sample, flags in LOOKALIKES.items():
            tpc("simulate", *flags.split(), "-o", digits)
            lookalike = f"lookalike of *{sample}*"
            measure(f"cluster finder, {lookalike}", ("clusterize", digits), O2_CLUSTERS[sample], options)
            tpc("clusterize", digits, "-o", clusters)
            source = reference / f"sim_{sample}_clusters.csv.xz" if reference else clusters
            label = f"*{sample}*" if reference else lookalike
            measure(f"tracker, {label}", ("track", source), O2_TRACKS[sample], options)
        for copies in (3, 12):
            repeat_in_time(source, copies, long_frame)
            measure(f"the same, {copies} times as long", ("track", long_frame), None, options)
        if options.frame:
            tpc("simulate", "--collisions", 12, "--seed", 2, "-o", digits)
            measure("cluster finder, whole frame", ("clusterize", digits), 0.46, options)
            tpc("clusterize", digits, "-o", clusters)
            measure("tracker, whole frame", ("track", clusters), 0.34, options)


if __name__ == "__main__":
    main()
