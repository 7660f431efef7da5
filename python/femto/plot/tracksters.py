"""HGCAL's showers in three dimensions."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from femto._arguments import Array, real_array
from femto.errors import InputError
from femto.plot._common import NOISE_COLOUR, label_colours, marker_areas, one_event, set_title
from femto.table import TableLike, _open

_MOST_NAMED = 3  # showers whose energy is written beside them


def showers(table: TableLike, labels: ArrayLike | None = None, *, event: int | None = None) -> Figure:
    """The endcap with more energy, seen from the side and from above.

    `table` has layer clusters, which get the colours of their `labels` (the column `trackster`). Or it has
    the showers themselves, which are drawn as their axes over two standard deviations each way.
    """
    columns = _open(table)
    shown, title = one_event(columns, event, len(columns.get("energy")))
    shower = columns.get("trackster", "int64") if labels is None else real_array("a label", labels, np.int64)
    if shower.shape != shown.shape:
        raise InputError(f"there are {shower.size} labels for {len(shown)} clusters")
    z, energy = columns.get("z"), columns.get("energy")
    if not shown.any():
        raise InputError("there is nothing to draw")
    counted = shown & (shower >= 0) if (shown & (shower >= 0)).any() else shown
    side = 1 if energy[counted & (z > 0)].sum() >= energy[counted & (z < 0)].sum() else -1
    shown &= side * z > 0
    place = np.array([side * z, columns.get("x"), columns.get("y")])[:, shown]
    energy, shower = energy[shown], shower[shown]
    free = shower < 0
    colours = label_colours(shower[~free])

    figure = plt.figure(figsize=(9, 6.4), layout="constrained")
    axes: Any = figure.add_subplot(projection="3d", computed_zorder=False)
    dots = {"lw": 0, "depthshade": False, "rasterized": True}
    areas = marker_areas(energy, 2, 90)
    axes.scatter(*place[:, free], s=areas[free], c=NOISE_COLOUR, alpha=0.35, **dots)
    axes.scatter(*place[:, ~free], s=areas[~free], c=colours, alpha=0.85, **dots)
    if labels is None:
        axis = np.array([side * columns.get("axis_z"), columns.get("axis_x"), columns.get("axis_y")])[
            :, shown
        ]
        reach = 2 * axis * np.sqrt(columns.get("lambda_1")[shown])
        start, step = (place - reach)[:, ~free], 2 * reach[:, ~free]
        axes.quiver(*start, *step, colors=colours, arrow_length_ratio=0, linewidth=1.2)
    count = _name_largest(axes, place[:, ~free], energy[~free], shower[~free])
    axes.set(xlabel="$|z|$ [cm]", ylabel="$x$ [cm]", zlabel="$y$ [cm]")
    axes.set_box_aspect((1.6, 1, 1), zoom=1.12)
    axes.locator_params(nbins=5)
    axes.view_init(elev=24, azim=-58)
    endcap = "+" if side > 0 else "−"
    set_title(figure, f"HGCAL {title}{count:,} showers with {energy[~free].sum():,.0f} GeV at {endcap}z")
    return figure


def _name_largest(axes: Any, place: Array, energy: Array, shower: Array) -> int:
    """Returns how many showers there are."""
    numbers, rows = np.unique(shower, return_inverse=True)
    totals = np.bincount(rows, energy, len(numbers))
    for largest in np.argsort(-totals)[:_MOST_NAMED]:
        if totals[largest] > 0:
            centre = np.average(place[:, rows == largest], axis=1, weights=energy[rows == largest])
            axes.text(*centre, f"{totals[largest]:.3g} GeV\n", fontsize=9, ha="center", va="bottom", zorder=5)
    return len(numbers)
