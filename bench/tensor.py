"""Contractions beside DGEMM, NumPy and TBLIS, and a million small products beside a loop of BLAS calls."""

import argparse
import csv
import ctypes
import json
import os
import re
import subprocess
import time
from pathlib import Path
from statistics import geometric_mean

os.environ["OPENBLAS_NUM_THREADS"] = "1"
# NumPy's temporaries then come from a heap that is never handed back, and cost no page faults.
ctypes.CDLL(None).mallopt(-4, 0)  # M_MMAP_MAX
ctypes.CDLL(None).mallopt(-1, 2**31 - 1)  # M_TRIM_THRESHOLD

import numpy as np  # noqa: E402

FOLDER = Path(__file__).resolve().parent


def measure(options: argparse.Namespace, threads: int, *words: str) -> dict[str, float]:
    command = [options.program, options.device, str(threads), *words]
    seconds: dict[str, float] = json.loads(subprocess.check_output(command))
    return seconds


def numpy_seconds(einsum: str, extents: str) -> float:
    sizes = {word[0]: int(word[2:]) for word in extents.split()}
    random = np.random.default_rng(1)
    inputs = [random.random([sizes[i] for i in term]) for term in einsum.split("->")[0].split(",")]
    times = []
    for _ in range(3):
        start = time.process_time()
        np.ascontiguousarray(np.einsum(einsum, *inputs, optimize=True))
        times.append(time.process_time() - start)
    return min(times)


def rates(options: argparse.Namespace, row: dict[str, str]) -> dict[str, float]:
    problem = ["dense", row["einsum"], row["extents"]]
    times = measure(options, 1, *problem, *([options.tblis] if options.tblis else []))
    flops = times.pop("flops")
    if "gemm" in times:
        times["gemm"] = min(times["gemm"], times.pop("gemm_turned"))
    if not options.no_numpy:
        times["numpy"] = numpy_seconds(row["einsum"], row["extents"])
    if options.threads > 1:
        times[f"{options.threads} threads"] = measure(options, options.threads, *problem)["femto"]
    return {name: flops / seconds / 1e9 for name, seconds in times.items()}


def dense(options: argparse.Namespace) -> None:
    with (FOLDER / "tensor_contractions.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if re.search(options.rows, row["name"])]
    table: list[dict[str, float]] = []

    def show(name: str, line: dict[str, float]) -> None:
        ratios = "".join(
            f"  {line['femto'] / line[peer]:.2f} of {peer}" for peer in ("gemm", "tblis") if peer in line
        )
        print(f"{name:22}" + "".join(f"{rate:10.1f}" for rate in line.values()) + ratios, flush=True)

    for row in rows:
        table.append(rates(options, row))
        if len(table) == 1:
            print(f"{'GFLOP/s':22}" + "".join(f"{name:>10}" for name in table[0]))
        show(row["name"], table[-1])
    if table:
        show("geometric mean", {name: geometric_mean(line[name] for line in table) for name in table[0]})


def small(options: argparse.Namespace) -> None:
    times = measure(options, 1, "small")
    print(f"a planned 4x4x4 call: {times['call'] * 1e9:.0f} ns; new extents: {times['reshape'] * 1e9:.0f} ns")
    for kind in ("cached", "streamed"):
        figures = [
            f"{who} {times[key]:.3f} s"
            for who in ("femto", "planning", "gemm")
            if (key := f"{who}_{kind}") in times
        ]
        print(f"a million products, {kind}: " + ", ".join(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(FOLDER.parent / "build/bench/tensor_bench"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1, help="also time femto on this many threads")
    parser.add_argument("--tblis", help="libtblis.so of version 1.3, built for this CPU's best kernels")
    parser.add_argument(
        "--rows", default="", help="a pattern for the rows' names; 'small' is the small products"
    )
    parser.add_argument("--no-numpy", action="store_true")
    options = parser.parse_args()
    try:
        name = ctypes.CDLL("libopenblas.so.0").openblas_get_corename
        name.restype = ctypes.c_char_p
        print(f"OpenBLAS kernels: {name().decode()}; NumPy {np.__version__}")
    except OSError:
        print("OpenBLAS is not installed")
    dense(options)
    if re.search(options.rows, "small"):
        small(options)


if __name__ == "__main__":
    main()
