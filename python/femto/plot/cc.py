"""The convergence of coupled cluster, and equations of state."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from femto.cc import NotConverged, Result
from femto.errors import InputError
from femto.plot._common import panels, set_title
from femto.table import TableLike, _open


def convergence(run: Result | NotConverged | TableLike) -> Figure:
    """Each iteration's correlation energy and residual, from a result, a failure or their `history`."""
    history = _open(run.history if isinstance(run, Result | NotConverged) else run)
    if not history.has("energy") or len(history.given("energy")) == 0:
        raise InputError("there are no iterations to draw")
    # Those of a run that diverged need not be finite.
    steps, energy, residual = (
        np.asarray(history.given(name), float) for name in ("iteration", "energy", "residual")
    )

    figure, (left, right) = panels([4.8, 4.8], 3.8)
    left.plot(steps, energy, "o-", markersize=4, color="black")
    left.set_ylabel("correlation energy")
    left.ticklabel_format(axis="y", useOffset=False)
    for values, label in [
        (residual, "residual"),
        (np.abs(energy - energy[-1]), "distance from the last energy"),
    ]:
        if (shown := np.isfinite(values) & (values > 0)).any():
            right.semilogy(steps[shown], values[shown], "o-", markersize=4, label=label)
            right.legend(frameon=False)
    for axes in (left, right):
        axes.set_xlabel("iteration")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    set_title(
        figure,
        f"coupled cluster: {energy[-1]:.9g} after {steps[-1]:.0f} iterations, residual {residual[-1]:.1e}",
    )
    return figure


def equation_of_state(table: TableLike) -> Figure:
    """The energy per particle by density at each order, and beside it the correlations alone."""
    columns = _open(table)
    order = np.argsort(columns.get("density"))
    density, reference = columns.get("density")[order], columns.get("e_ref")[order]
    parts = {"MBPT2": ["de_mbpt2"], "CCD": ["de_cc"], "CCD(T)": ["de_cc", "de_t"]}
    corrections = {
        label: np.sum([columns.get(name)[order] for name in names], axis=0)
        for label, names in parts.items()
        if all(map(columns.has, names))
    }

    figure, row = panels([4.8, 4.8] if corrections else [4.8], 3.8)
    row[0].plot(density, reference, "--", marker=".", color="black", label="Hartree-Fock")
    for (label, correction), marker in zip(corrections.items(), "so^", strict=False):
        row[0].plot(density, reference + correction, marker=marker, markersize=4, label=label)
        row[1].plot(density, correction, marker=marker, markersize=4, label=label)
    for axes, name in zip(row, ("energy", "correlation energy"), strict=False):
        axes.set(xlabel=r"density [fm$^{-3}$]", ylabel=f"{name} per particle [MeV]")
    row[0].legend(frameon=False)
    set_title(figure, "equation of state")
    return figure
