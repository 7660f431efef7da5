"""Coupled cluster for nuclei, matter and, beside PySCF, molecules; and large reference cases."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import report

WATER = "O 0 0 0.1173; H 0 0.7572 -0.4692; H 0 -0.7572 -0.4692"
MOLECULES = {"H₂O in cc-pVTZ": WATER, "N₂ in cc-pVTZ": "N 0 0 0; N 0 0 1.0977"}
NO2B_NAME, NO2B_NUMBERS = "NO2B_random_hw28_ms14_28_16.stream.bin", 258_231_375
NEUTRONS = ("matter", "--particles", 66, "--density", 0.08, "--n2max", 42)


def solve(device: str, *words: object, threads: int = 1) -> dict[str, Any] | None:
    """The summary with the whole process's CPU and wall time, or nothing if there was no convergence."""
    command = [report.FEMTO, "cc", *words, "--json", "--quiet", "--device", device, "--threads", threads]
    start, before = time.perf_counter(), os.times()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    if done.returncode == 1 and "did not converge" in done.stderr:
        return None
    if done.returncode != 0:
        sys.exit(done.stderr)
    return {**json.loads(done.stdout), "seconds": cpu, "wall_seconds": time.perf_counter() - start}


def median(options: argparse.Namespace, *words: object, threads: int = 1) -> dict[str, Any]:
    runs = [
        solve(options.device, *words, threads=threads) or sys.exit("no convergence")
        for _ in range(options.rounds)
    ]
    return sorted(runs, key=lambda run: run["seconds"])[(len(runs) - 1) // 2]


def minnesota(protons: int, neutrons: int, emax: object) -> tuple[object, ...]:
    return ("nucleus", "minnesota", "--hw", 28, "--emax", emax, "--z", protons, "--n", neutrons)


def cost(run: dict[str, Any]) -> tuple[str, str]:
    return f"{run['seconds']:.1f}", f"{run['peak_bytes'] / 1e9:.2f}"


def once(options: argparse.Namespace, *words: object) -> dict[str, Any]:
    return solve(options.device, *words) or sys.exit("no convergence")


def nuclei(options: argparse.Namespace) -> None:
    report.heading("⁴⁰Ca, emax", "amplitudes", "CCSD, s", "GB", "Λ-CCSD(T), s", "GB", "estimated GB")
    for emax in (6, 8, 10, 12, 14):
        plain, full = (once(options, *minnesota(20, 20, emax), *more) for more in ([], ["--lambda-triples"]))
        report.row(
            emax,
            f"{plain['amplitudes']:,}",
            *cost(plain),
            *cost(full),
            f"{full['estimated_bytes'] / 1e9:.2f}",
        )


def observables(options: argparse.Namespace) -> None:
    report.heading("¹⁶O, emax 10", "s", "GB")
    for more in ([], ["--radius"], ["--eom", "ip"], ["--eom", "ea"], ["--eom", "ee"]):
        report.row(
            f"`{' '.join(more)}`" if more else "CCSD", *cost(once(options, *minnesota(8, 8, 10), *more))
        )


def three_body(options: argparse.Namespace) -> None:
    """The time depends on the limits alone, so the elements can be random."""
    report.heading("⁴⁰Ca, emax 14, with a NO2B file of 14_28_16", "s", "GB")
    with tempfile.TemporaryDirectory() as folder:
        file, random = Path(folder, NO2B_NAME), np.random.default_rng(1)
        with file.open("wb") as stream:
            for first in range(0, NO2B_NUMBERS, 1 << 24):
                ((random.random(min(1 << 24, NO2B_NUMBERS - first), np.float32) - 0.5) / 10).tofile(stream)
        for method in ("hf", "ccsd"):
            run = once(options, *minnesota(20, 20, 14), "--three-body", file, "--method", method)
            report.row(f"`--method {method}`", *cost(run))


def molecules(options: argparse.Namespace) -> None:
    """femto's time is the whole command's, with its file. PySCF's starts from its Hartree-Fock solution."""
    try:
        from pyscf import cc, gto, scf
        from pyscf.tools import fcidump
    except ImportError:
        print("\nThe molecules need PySCF.")
        return
    report.heading("CCSD(T), s", "femto", "PySCF", "ratio", "difference, hartree")
    for name, atoms in MOLECULES.items():
        field = scf.RHF(gto.M(atom=atoms, basis="cc-pvtz", verbose=0)).run(conv_tol=1e-12)
        times = []
        for _ in range(options.rounds):
            start = time.process_time()
            peer = cc.RCCSD(field).run()
            energy = peer.e_tot + peer.ccsd_t()
            times.append(time.process_time() - start)
        with tempfile.NamedTemporaryFile() as file:
            fcidump.from_scf(field, file.name)
            run = median(options, "fcidump", file.name, "--triples")
        own, theirs = run["seconds"], np.median(times)
        report.row(
            name, f"{own:.2f}", f"{theirs:.2f}", f"{theirs / own:.1f}", f"{abs(run['e_total'] - energy):.0e}"
        )


def matter(options: argparse.Namespace) -> None:
    report.heading("CCD", "amplitudes", "iterations", "s", "GB", "gain of 2 threads")
    one, two = (median(options, *NEUTRONS, threads=threads) for threads in (1, 2))
    gain = f"{one['wall_seconds'] / two['wall_seconds']:.2f}"
    report.row("66 neutrons in 2,378 states", f"{one['amplitudes']:,}", one["iterations"], *cost(one), gain)


def check_minnesota_rows(options: argparse.Namespace) -> None:
    with (options.reference / "nuclear/minnesota.csv").open() as file:
        rows = list(csv.DictReader(file))
    worst = 0.0
    for row in rows:
        protons = int(row["nucleus"].rstrip("HeOCa")) // 2
        more = ["--triples"] if row["de_t"] else [] if row["de_ccsd"] else ["--method", "mbpt2"]
        found = once(options, *minnesota(protons, protons, row["emax"]), *more)
        columns = {"e_ref": "e_hf", "de_mbpt2": "de_mbpt2", "de_cc": "de_ccsd", "de_t": "de_t"}
        error = max(abs(found[key] - float(row[column])) for key, column in columns.items() if row[column])
        if not error < float(row["tolerance"]):
            sys.exit(f"{row['nucleus']} at emax {row['emax']} is off by {error:.0e} MeV")
        worst = max(worst, error)
    print(f"\nThe {len(rows)} rows of the reference table of the Minnesota force agree to {worst:.0e} MeV.")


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


def main() -> None:
    parts = {part.__name__: part for part in (nuclei, observables, three_body, molecules, matter)}
    checks = {part.__name__: part for part in (check_minnesota_rows, check_large_rows)}
    flags = report.parser(__doc__)
    flags.add_argument("parts", nargs="*", help=f"of {', '.join(parts | checks)} (default: all)")
    options = flags.parse_args()
    if options.reference:
        parts |= checks
    else:
        print("The checks need --reference or FEMTO_REFERENCE_DIR.")
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
