"""Coupled cluster beside PySCF's spin-orbital solver, and the large rows of the reference tables."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

ROOT = Path(__file__).resolve().parent.parent


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.folder = Path(options.reference) / "cc"
        self.failures = 0

    def run(self, *words: object) -> dict[str, Any] | None:
        """The summary with the whole process's time, or nothing if there was no convergence."""
        command = [self.options.program, "cc", *words, "--json", "--quiet"]
        command += ["--device", self.options.device, "--threads", self.options.threads]
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode == 1 and "did not converge" in done.stderr:
            return None
        if done.returncode != 0:
            sys.exit(done.stderr)
        return {**json.loads(done.stdout), "seconds": time.perf_counter() - start}

    def median(self, *words: object) -> dict[str, Any]:
        runs = [self.run(*words) or sys.exit("no convergence") for _ in range(self.options.repeat)]
        return sorted(runs, key=lambda run: run["seconds"])[(len(runs) - 1) // 2]

    def oxygen(self, file: str, *flags: str) -> dict[str, Any]:
        return self.median("nucleus", self.folder / file, "--z", 8, "--n", 8, *flags)

    def speed(self) -> None:
        small = self.oxygen("n3lo_srg1.8_hw20_emax3.snt")
        own = small["stages"]["iterations"] / small["iterations"]
        peer = pyscf_iteration_seconds(16, small["states"] - 16)
        beside = f"PySCF {peer:.2f} s, {peer / own:.0f} times as long" if peer else "PySCF is not installed"
        print(f"16O, emax 3, one CCSD iteration: {own * 1e3:.2f} ms; {beside}")
        neutrons = self.median("matter", "--particles", 66, "--density", 0.08, "--n2max", 42)
        large = self.oxygen("n3lo_srg2.0_hw16_emax4.snt", "--triples")
        for name, run in (("66 neutrons in 2378 states", neutrons), ("16O, emax 4, with (T)", large)):
            stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in run["stages"].items())
            memory = f"{run['peak_bytes'] / 1e6:.0f} MB (estimated {run['estimated_bytes'] / 1e6:.0f})"
            print(f"{name}: {run['seconds']:.2f} s, {memory}, {run['iterations']} iterations; {stages}")

    def matter_rows(self) -> None:
        """Those that the tests leave out."""
        with (self.folder / "matter.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if int(row["particles"]) * int(row["states"]) > 20000]
        for row in rows:
            flags = [
                f"--{name}={row[name]}" for name in ("particles", "density", "n2max", "cube") if row[name]
            ]
            words = ["matter", "--kind", row["matter"], *flags]
            solved = self.run(*words)
            found = solved or self.run(*words, "--method", "mbpt2") or {}
            energies = {
                "e_ref": found["e_ref"],
                "e_mbpt2": found["e_ref"] + found["de_mbpt2"],
                "e_ccd": found["e_total"],
            }
            error = max(abs(value - float(row[key])) for key, value in energies.items() if row[key])
            agrees = error < 1e-6 and bool(solved) == bool(row["e_ccd"])
            self.failures += not agrees
            outcome = f"{solved['seconds']:.2f} s" if solved else "no CCD solution"
            print(
                f"{' '.join(words[2:])}: off by {error:.0e} MeV, {outcome}{'' if agrees else '  WRONG'}",
                flush=True,
            )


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(ROOT / "build/bin/femto"))
    parser.add_argument("--reference", default=os.environ.get("FEMTO_REFERENCE_DIR"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--only", choices=["speed", "rows"])
    options = parser.parse_args()
    if not options.reference:
        parser.error("the reference files are needed: give --reference, or set FEMTO_REFERENCE_DIR")
    bench = Bench(options)
    if options.only != "rows":
        bench.speed()
    if options.only != "speed":
        bench.matter_rows()
    sys.exit(1 if bench.failures else 0)


if __name__ == "__main__":
    main()
