"""A nucleus's levels, and the convergence of its energy with the basis."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from femto._arguments import Array
from femto.cc import Result
from femto.errors import InputError
from femto.plot._common import panels, set_title
from femto.table import TableLike, _open

_LABELS_IN_A_COLUMN = 24  # that fit one above another


def basis_convergence(table: TableLike) -> Figure:
    """The total energy against hbar omega for each emax, and against emax for each hbar omega."""
    columns = _open(table)
    energy, emax = columns.get("e_total"), columns.get("emax")
    hw = columns.get("hw") if columns.has("hw") else np.zeros(len(emax))
    views = [
        (hw, r"$\hbar\omega$ [MeV]", emax, "$e_\\mathrm{{max}}$ = {:g}"),
        (emax, r"$e_\mathrm{max}$", hw, r"$\hbar\omega$ = {:g} MeV"),
    ]
    views = [view for view in views if len(np.unique(view[0])) > 1] or views[1:]

    figure, row = panels([4.8] * len(views), 3.8)
    for axes, (along, name, fixed, label) in zip(row, views, strict=True):
        for value in np.unique(fixed):
            chosen = np.flatnonzero(fixed == value)
            chosen = chosen[np.argsort(along[chosen])]
            axes.plot(along[chosen], energy[chosen], "o-", markersize=4, label=label.format(value))
        axes.set(xlabel=name, ylabel="energy [MeV]")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if columns.has("hw"):
            axes.legend(frameon=False)
    set_title(figure, "convergence with the basis")
    return figure


def level_scheme(levels: Result | TableLike) -> Figure:
    """Levels by their excitation energy, with a column for each basis. Spurious ones are dashed and grey.

    The zero is the ground state of the reference nucleus or, for an odd neighbour, its lowest level.
    """
    columns = _open(levels.levels if isinstance(levels, Result) else levels)
    if not columns.has("omega") or len(columns.get("omega")) == 0:
        raise InputError("there are no levels to draw")
    omega, two_j, parity = (columns.get(name) for name in ("omega", "two_j", "parity"))
    is_spurious = columns.get("spurious") > 0 if columns.has("spurious") else np.zeros(len(omega), bool)
    keys = [name for name in ("emax", "hw") if columns.has(name)]
    bases, basis_of = np.unique(
        np.column_stack([np.zeros(len(omega)), *map(columns.get, keys)]), axis=0, return_inverse=True
    )

    schemes = []
    for place in range(len(bases)):
        rows = np.flatnonzero(basis_of.ravel() == place)
        rows = rows[np.argsort(omega[rows])]
        if two_j[rows[0]] % 2 == 1:
            lowest = omega[rows[np.argmin(is_spurious[rows])]]
            schemes.append([(omega[i] - lowest, two_j[i], parity[i], is_spurious[i]) for i in rows])
        else:
            schemes.append(
                sorted([(0, 0, 1, False), *((omega[i], two_j[i], parity[i], is_spurious[i]) for i in rows)])
            )
    spacing = np.ptp([level[0] for scheme in schemes for level in scheme]) / _LABELS_IN_A_COLUMN

    figure, (axes,) = panels([max(3.6, 1.2 + 1.5 * len(bases))], 4.8)
    for place, scheme in enumerate(schemes):
        heights = _spread(np.array([level[0] for level in scheme]), spacing)
        for (energy, twice, sign, spurious), height in zip(scheme, heights, strict=True):
            colour = "0.6" if spurious else "black" if sign > 0 else "tab:red"
            axes.plot([place - 0.35, place + 0.1], [energy] * 2, "--" if spurious else "-", color=colour)
            spin = f"{twice:.0f}/2" if twice % 2 else f"{twice / 2:.0f}"
            axes.annotate(
                f"{spin}$^{'+' if sign > 0 else '-'}$",
                (place + 0.1, energy),
                (place + 0.2, height),
                color=colour,
                va="center",
                size=9,
                arrowprops={
                    "arrowstyle": "-",
                    "color": colour,
                    "linewidth": 0.4,
                    "relpos": (0, 0.5),
                    "shrinkA": 0,
                },
            )
            axes.update_datalim([(place, height)])
    formats = {"emax": "$e_\\mathrm{{max}}$ = {:g}", "hw": r"$\hbar\omega$ = {:g} MeV"}
    names = [
        "\n".join(formats[key].format(value) for key, value in zip(keys, basis[1:], strict=True))
        for basis in bases
    ]
    axes.set(xlim=(-0.5, len(bases) - 0.5), ylabel="excitation energy [MeV]")
    axes.set_xticks(range(len(bases)), names)
    axes.tick_params(axis="x", length=0)
    set_title(figure, "levels" + ("; dashed ones are spurious" if is_spurious.any() else ""))
    return figure


def _spread(heights: Array, spacing: float) -> Array:
    """Moves rising heights up until they are so far apart."""
    steps = spacing * np.arange(len(heights))
    return np.asarray(np.maximum.accumulate(heights - steps) + steps)
