"""Coupled cluster beside PySCF's spin-orbital solver, and the large rows of the reference tables."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import time
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import report

PYSCF_RECORDED = 0.79  # seconds for an iteration with 16 holes in 80 states, on one Zen 5 core
NEUTRONS = ("matter", "--particles", 66, "--density", 0.08, "--n2max", 42)


def solve(device: str, *words: object, threads: int = 1) -> dict[str, Any] | None:
    """The summary with the whole process's time, or nothing if there was no convergence."""
    command = [report.FEMTO, "cc", *words, "--json", "--quiet", "--device", device, "--threads", threads]
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode == 1 and "did not converge" in done.stderr:
        return None
    if done.returncode != 0:
        sys.exit(done.stderr)
    return {**json.loads(done.stdout), "seconds": time.perf_counter() - start}


def median(options: argparse.Namespace, *words: object, threads: int = 1) -> dict[str, Any]:
    runs = [
        solve(options.device, *words, threads=threads) or sys.exit("no convergence")
        for _ in range(options.rounds)
    ]
    return sorted(runs, key=lambda run: run["seconds"])[(len(runs) - 1) // 2]


def oxygen(options: argparse.Namespace, file: str) -> tuple[object, ...]:
    return ("nucleus", options.reference / "cc" / file, "--z", 8, "--n", 8)


def one_iteration(options: argparse.Namespace) -> None:
    run = median(options, *oxygen(options, "n3lo_srg1.8_hw20_emax3.snt"))
    own = run["stages"]["iterations"] / run["iterations"]
    measured = pyscf_iteration_seconds(16, run["states"] - 16)
    peer = measured or PYSCF_RECORDED
    report.heading("one CCSD iteration, ms", "femto", report.peer("PySCF", measured is not None), "ratio")
    report.row("¹⁶O in 80 states", f"{own * 1e3:.2f}", f"{peer * 1e3:.0f}", f"{peer / own:.0f}")


def whole_runs(options: argparse.Namespace) -> None:
    cases: dict[str, tuple[object, ...]] = {"CCD for 66 neutrons in 2,378 states": NEUTRONS}
    if options.reference:
        large = oxygen(options, "n3lo_srg2.0_hw16_emax4.snt")
        cases["CCSD(T) for ¹⁶O in 140 states"] = (*large, "--triples")
    report.heading("whole command", "amplitudes", "iterations", "s", "MB", "estimated", "gain of 2 threads")
    for name, words in cases.items():
        one, two = (median(options, *words, threads=threads) for threads in (1, 2))
        report.row(
            name,
            f"{one['amplitudes']:,}",
            one["iterations"],
            f"{one['seconds']:.2f}",
            *(f"{one[key] / 1e6:.0f}" for key in ("peak_bytes", "estimated_bytes")),
            f"{one['seconds'] / two['seconds']:.2f}",
        )


def check_large_rows(options: argparse.Namespace) -> None:
    """Those of the table of matter that the tests leave out."""
    with (options.reference / "cc/matter.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["particles"]) * int(row["states"]) > 20000]
    worst = 0.0
    for row in rows:
        flags = [f"--{name}={row[name]}" for name in ("particles", "density", "n2max", "cube") if row[name]]
        words = ["matter", "--kind", row["matter"], *flags]
        solved = solve(options.device, *words)
        found = solved or solve(options.device, *words, "--method", "mbpt2") or {}
        energies = {
            "e_ref": found["e_ref"],
            "e_mbpt2": found["e_ref"] + found["de_mbpt2"],
            "e_ccd": found["e_total"],
        }
        error = max(abs(value - float(row[key])) for key, value in energies.items() if row[key])
        if not error < 1e-6 or bool(solved) != bool(row["e_ccd"]):
            sys.exit(f"{' '.join(words)} is off by {error:.0e} MeV, or converges unlike the reference")
        worst = max(worst, error)
    print(f"\nThe {len(rows)} large rows of the reference table of matter agree to {worst:.0e} MeV.")


def pyscf_iteration_seconds(holes: int, particles: int) -> float | None:
    """Its solver is dense, so its time depends on the sizes alone, and the elements can be random."""
    try:
        from pyscf import gto, scf
        from pyscf.cc import gccsd
    except ImportError:
        return None
    random = np.random.default_rng(1)
    solver = gccsd.GCCSD(
        scf.GHF(gto.M(verbose=0)),
        mo_coeff=np.eye(holes + particles),
        mo_occ=np.repeat([1, 0], [holes, particles]),
    )
    elements = gccsd._PhysicistsERIs()
    elements.nocc = holes
    elements.mo_energy = np.repeat([-1.0, 1.0], [holes, particles])
    elements.fock = np.diag(elements.mo_energy)
    for kind in ("oooo", "ooov", "oovv", "ovov", "ovvo", "ovvv", "vvvv"):
        setattr(elements, kind, 1e-3 * random.random([holes if leg == "o" else particles for leg in kind]))
    t1, t2 = 1e-3 * random.random([holes, particles]), elements.oovv / -4
    times = []
    for _ in range(5):
        start = time.perf_counter()
        solver.update_amps(t1, t2, elements)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    options = report.parser(__doc__).parse_args()
    whole_runs(options)
    if options.reference:
        one_iteration(options)
        check_large_rows(options)
    else:
        print("\nThe nuclei need --reference or FEMTO_REFERENCE_DIR.")


if __name__ == "__main__":
    main()
