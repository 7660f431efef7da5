"""Contractions beside DGEMM, NumPy and TBLIS, and a million small products beside a loop of BLAS calls."""

import argparse
import csv
import ctypes
import json
import os
import re
import subprocess
import time
from collections import defaultdict
from statistics import geometric_mean

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["TBLIS_NUM_THREADS"] = "1"
# OpenBLAS falls back to older kernels on a CPU that is newer than it is.
with open("/proc/cpuinfo") as cpu:
    if "avx512vl" in cpu.read():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
# NumPy's temporaries then come from a heap that is never handed back, and cost no page faults.
ctypes.CDLL(None).mallopt(-4, 0)  # M_MMAP_MAX
ctypes.CDLL(None).mallopt(-1, 2**31 - 1)  # M_TRIM_THRESHOLD

import numpy as np  # noqa: E402
import report  # noqa: E402

KINDS = {"ttm": "tensor times matrix", "ao2mo": "integral transformation", "ccsd": "CCSD", "ccsdt": "triples"}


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
    rounds = []
    for _ in range(options.rounds):
        rounds.append(measure(options, 1, *problem, *([options.tblis] if options.tblis else [])))
        if options.threads > 1:
            rounds[-1]["threads"] = measure(options, options.threads, *problem)["femto"]
    times = {name: min(times[name] for times in rounds) for name in rounds[0]}
    flops = times.pop("flops")
    if "gemm" in times:
        times["gemm"] = min(times["gemm"], times.pop("gemm_turned"))
    if not options.no_numpy:
        times["numpy"] = numpy_seconds(row["einsum"], row["extents"])
    found = {name: flops / seconds / 1e9 for name, seconds in times.items()}
    return {"tblis": float(row["tblis_gflops"])} | found


def dense(options: argparse.Namespace) -> None:
    with (report.ROOT / "bench/tensor_contractions.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if re.search(options.rows, row["name"])]
    if not rows:
        return
    tblis = report.peer("TBLIS", options.tblis is not None)
    columns = {"femto": "femto", "tblis": tblis, "numpy": "NumPy", "gemm": "DGEMM"}
    ratios = {"tblis": "femto / TBLIS", "gemm": "femto / DGEMM"}
    gain = f"gain of {options.threads} threads"
    report.heading("GFLOP/s", "rows", *columns.values(), *ratios.values(), gain)

    def show(name: str, lines: list[dict[str, float]]) -> None:
        mean = {key: geometric_mean(line[key] for line in lines) for key in lines[0]}
        report.row(
            name,
            len(lines),
            *(f"{mean[key]:.1f}" if key in mean else "" for key in columns),
            *(f"{mean['femto'] / mean[key]:.2f}" if key in mean else "" for key in ratios),
            f"{mean['threads'] / mean['femto']:.2f}" if "threads" in mean else "",
        )

    kinds, table = defaultdict(list), {}
    for row in rows:
        line = table[row["name"]] = rates(options, row)
        kinds[KINDS.get(row["name"].partition("_")[0], "nuclear coupled cluster")].append(line)
        if options.each:
            show(row["name"], [line])
    for kind, lines in kinds.items():
        show(kind, lines)
    show("all", list(table.values()))
    ratio, name = min((line["femto"] / line["tblis"], name) for name, line in table.items())
    print(f"\nThe lowest row, {name}, is at {ratio:.2f} of TBLIS.")


def small(options: argparse.Namespace) -> None:
    times = measure(options, 1, "small")
    columns = {"femto": "`Batch::run`", "planning": "making the `Batch`", "gemm": "a loop of BLAS calls"}
    report.heading("a million products with sides of 2 to 16, seconds", *columns.values(), "ratio")
    for kind, label in {"cached": "in cache", "streamed": "streamed, 1.95 GB"}.items():
        seconds = [times.get(f"{who}_{kind}", float("nan")) for who in columns]
        report.row(label, *(f"{value:.3f}" for value in seconds), f"{seconds[2] / seconds[0]:.2f}")
    print(
        f"\nA planned 4 × 4 × 4 call takes {times['call'] * 1e9:.0f} ns, "
        f"and giving its plan new extents {times['reshape'] * 1e6:.1f} µs."
    )


def main() -> None:
    parser = report.parser(__doc__)
    parser.add_argument("--program", default=str(report.BUILD / "bench/tensor_bench"))
    parser.add_argument("--threads", type=int, default=2, help="also time femto on this many threads")
    parser.add_argument("--each", action="store_true", help="print every row, and not only the means")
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
