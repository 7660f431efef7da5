"""Pictures of femto's results. Each function gives a matplotlib figure, to show, change or save."""

from femto.plot.calorimeters import clusters, hgcal, pflow
from femto.plot.cc import convergence, equation_of_state
from femto.plot.chamber import dedx, tpc
from femto.plot.events import distributions, histogram
from femto.plot.nuclei import basis_convergence, level_scheme
from femto.plot.scans import cross_sections
from femto.plot.tracksters import showers

__all__ = [
    "basis_convergence",
    "clusters",
    "convergence",
    "cross_sections",
    "dedx",
    "distributions",
    "equation_of_state",
    "hgcal",
    "histogram",
    "level_scheme",
    "pflow",
    "showers",
    "tpc",
]
