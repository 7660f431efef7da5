"""Runs three of CMS's card sets in MadGraph5_aMC@NLO 3.5.7 and in femto, and compares the results.

A cross section may differ by 1% (6% with MLM and two jets) plus three times the combined error. A quantile
may differ by 2% (of 1 for a cosine) plus three times its combined error, and a cosine must also pass the
Kolmogorov-Smirnov test at 0.1%. The exit status is 1 if anything differs by more.

MadGraph must work as it is, with `fortran_compiler` set in its configuration. Its events stay in
the work folder, so that a later call reruns only femto. Remove a set's folder there to run it afresh.
"""

import argparse
import math
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from madgraph_observables import Array, Observables, drell_yan, electroweak_w, read_events, top_w_z
from madgraph_run import COMMON_SETTINGS, MadGraph, children_cpu_seconds, generate
from report import femto, heading, row

QUANTILES = np.array([0.1, 0.5, 0.9])
QUANTILE_ALLOWANCE = 0.02
LEAST_PROBABILITY = 0.001

# Each set's distributions, and the share by which its cross section may differ.
SETS: dict[str, tuple[Observables, float]] = {
    "DY2Jets_madgraph_5f_LO": (drell_yan, 0.06),
    "st_tWqqZ_5f_LO": (top_w_z, 0.01),
    "ewkwpjjjj_5f_LO": (electroweak_w, 0.01),
}


@dataclass(frozen=True)
class Distribution:
    values: Array  # in rising order
    shares: Array  # of the weight, up to each value
    size: float  # the number of unweighted entries that would be as precise

    @classmethod
    def of(cls, entries: list[tuple[float, float]]) -> "Distribution":
        values, weights = np.array(sorted(entries)).T
        return cls(values, weights.cumsum() / weights.sum(), weights.sum() ** 2 / (weights @ weights))

    def quantiles(self, shares: Array = QUANTILES) -> Array:
        return np.asarray(np.interp(shares, self.shares, self.values))

    def quantile_errors(self) -> Array:
        """The share below a value is binomial, and its error is carried over to the value."""
        spread = np.sqrt(QUANTILES * (1 - QUANTILES) / self.size)
        return (self.quantiles(QUANTILES + spread) - self.quantiles(QUANTILES - spread)) / 2

    def shares_up_to(self, values: Array) -> Array:
        return np.append(0, self.shares)[np.searchsorted(self.values, values, side="right")]


def distributions(file: Path, observables: Observables) -> dict[str, Distribution]:
    entries: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for event in read_events(file):
        for name, values in observables(event).items():
            entries[name] += [(value, event.weight) for value in np.atleast_1d(values)]
    for name, found in entries.items():
        if not found:
            sys.exit(f"{file} has no values of {name}")
    return {name: Distribution.of(found) for name, found in entries.items()}


def kolmogorov_smirnov(a: Distribution, b: Distribution) -> tuple[float, float]:
    """The largest distance between the cumulative distributions, and the chance of one as large."""
    values = np.concatenate([a.values, b.values])
    distance = float(np.abs(a.shares_up_to(values) - b.shares_up_to(values)).max())
    z = distance * math.sqrt(a.size * b.size / (a.size + b.size))
    if z < 0.2:  # Kolmogorov's series converges too slowly here, and its sum is 1
        return distance, 1.0
    return distance, 2 * sum((-1) ** (k - 1) * math.exp(-2 * (k * z) ** 2) for k in range(1, 100))


def verdict(agrees: bool) -> str:
    return "agrees" if agrees else "**differs**"


def compare_distribution(name: str, theirs: Distribution, ours: Distribution) -> bool:
    is_cosine = name.startswith("cos")
    allowed = QUANTILE_ALLOWANCE * (1 if is_cosine else np.abs(theirs.quantiles()))
    allowed = allowed + 3 * np.hypot(theirs.quantile_errors(), ours.quantile_errors())
    distance, probability = kolmogorov_smirnov(theirs, ours)
    agrees = bool((np.abs(ours.quantiles() - theirs.quantiles()) <= allowed).all())
    agrees &= not is_cosine or probability >= LEAST_PROBABILITY
    style = ".3f" if is_cosine else ".4g"
    cells = (" / ".join(format(value, style) for value in each.quantiles()) for each in (theirs, ours))
    row("", name, *cells, f"D = {distance:.3f}, p = {probability:.2g}", verdict(agrees))
    return agrees


def compare_set(name: str, flags: argparse.Namespace) -> bool:
    observables, allowance = SETS[name]
    prefix, work = flags.cards.resolve() / name, flags.work.resolve()
    theirs = generate(
        MadGraph(flags.madgraph.resolve(), flags.python, flags.cores), prefix, flags.events, work
    )

    file, start = work / f"{name}-femto.lhe.gz", children_cpu_seconds()
    settings = [f"--set={setting}={value}" for setting, value in COMMON_SETTINGS.items()]
    run = ("--events", flags.events, "--seed", 1, "--threads", flags.cores, "-o", file)
    ours = femto("generate", "--cards", prefix, *settings, *run)
    seconds = children_cpu_seconds() - start

    value, error = ours["cross_section_pb"], ours["error_pb"]
    allowed = allowance * theirs.cross_section + 3 * math.hypot(error, theirs.error)
    agrees = bool(abs(value - theirs.cross_section) <= allowed)
    cells = f"{theirs.cross_section:.5g} ± {theirs.error:.2g}", f"{value:.5g} ± {error:.2g}"
    row(f"`{name}`", "σ (pb)", *cells, f"{value / theirs.cross_section - 1:+.1%}", verdict(agrees))
    expected, found = distributions(theirs.events, observables), distributions(file, observables)
    for observable, distribution in expected.items():
        agrees &= compare_distribution(observable, distribution, found[observable])
    row("", "CPU seconds", f"{theirs.cpu_seconds:.0f}", f"{seconds:.0f}", "", "")
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("madgraph", type=Path, help="MadGraph's folder, which holds bin/mg5_aMC")
    parser.add_argument("cards", type=Path, help="the folder of CMS's card sets")
    parser.add_argument("--work", type=Path, required=True, help="the folder for both programs' files")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--python", default="python3", help="runs MadGraph, and needs the package six")
    flags = parser.parse_args()
    heading("set", "quantity (10 / 50 / 90% quantiles; GeV)", "MadGraph", "femto", "difference", "verdict")
    results = [compare_set(name, flags) for name in flags.sets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
