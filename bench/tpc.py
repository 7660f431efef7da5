"""Times `femto tpc clusterize` and `track` against ALICE O2's speeds, and against the frame's length."""

import argparse
import json
import lzma
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FEMTO = os.environ.get("FEMTO", str(ROOT / "build/bin/femto"))
# Million clusters/s on one core of an AMD Zen 5 with AVX-512; docs/tpc.md has the method.
O2_CLUSTERS = {"light": 0.34, "dense": 0.40}
O2_TRACKS = {"light": 0.73, "dense": 0.46}
LOOKALIKES = {
    "light": "--collisions 3 --dndeta 120 --seed 1",
    "dense": "--collisions 12 --sectors 3 --seed 2",
}


def tpc(*words: object) -> Any:
    return json.loads(subprocess.check_output([FEMTO, "tpc", *map(str, words), "--json", "--quiet"]))


def report(label: str, command: tuple[object, ...], o2: float, options: argparse.Namespace) -> None:
    runs: dict[int, list[Any]] = {1: [], 2: []}
    for threads in (1, 2) * options.rounds:
        runs[threads].append(tpc(*command, "--device", options.device, "--threads", threads, "--repeat", 3))
    one, two = (min(runs[threads], key=lambda run: float(run["compute_seconds"])) for threads in (1, 2))
    rate = one["clusters"] / one["compute_seconds"] / 1e6
    line = f"{label:28}{one['clusters']:9}{rate:8.2f}{rate / o2:8.1f}x"
    line += f"{one['compute_seconds'] / two['compute_seconds']:10.2f}x"
    if one["device"].startswith(("cuda", "hip", "sycl")):
        core = tpc(*command, "--device", "cpu", "--threads", 1, "--repeat", 3)
        line += f"  as {core['compute_seconds'] / one['compute_seconds']:.1f} cores"
    if "peak_memory_bytes" in one:
        line += f"{one['peak_memory_bytes'] / 1e6:7.0f} MB"
    print(line, flush=True)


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--reference", default=os.environ.get("FEMTO_REFERENCE_DIR"), help="has O2's samples")
    parser.add_argument("--frame", action="store_true", help="also simulate 12 collisions in all sectors")
    options = parser.parse_args()
    reference = Path(options.reference) / "tpc" if options.reference else None
    print(f"{'':28} clusters     M/s  over O2  2 threads    memory")
    with tempfile.TemporaryDirectory() as name:
        digits, clusters, long_frame = (
            Path(name) / file for file in ("digits.h5", "clusters.csv", "long.csv")
        )
        if reference:
            report(
                "clusterize, O2's digits", ("clusterize", reference / "sim_dense_digits.csv.xz"), 0.4, options
            )
        for sample, flags in LOOKALIKES.items():
            tpc("simulate", *flags.split(), "-o", digits)
            report(f"clusterize, {sample} lookalike", ("clusterize", digits), O2_CLUSTERS[sample], options)
            tpc("clusterize", digits, "-o", clusters)
            source = reference / f"sim_{sample}_clusters.csv.xz" if reference else clusters
            label = f"O2's {sample}" if reference else f"{sample} lookalike"
            report(f"track, {label}", ("track", source), O2_TRACKS[sample], options)
        for copies in (3, 12):
            repeat_in_time(source, copies, long_frame)
            report(f"track, {copies} times as long", ("track", long_frame), O2_TRACKS["dense"], options)
        if options.frame:
            tpc("simulate", "--collisions", 12, "--seed", 2, "-o", digits)
            report("clusterize, whole frame", ("clusterize", digits), 0.46, options)
            tpc("clusterize", digits, "-o", clusters)
            report("track, whole frame", ("track", clusters), 0.34, options)


if __name__ == "__main__":
    main()
