"""What the pictures share."""

import textwrap
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from femto._arguments import Array
from femto._columns import Columns
from femto.errors import InputError

NOISE_COLOUR = "0.75"
_LETTERS_PER_INCH = 11  # in a title of 12 points


def panels(widths: Sequence[float], height: float) -> tuple[Figure, list[Axes]]:
    """A row of panels, with sizes in inches."""
    figure = plt.figure(figsize=(sum(widths), height))
    figure.set_layout_engine("constrained", wspace=0.04)
    row = list(figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)[0])
    for axes in row:
        axes.tick_params(which="both", direction="in", top=True, right=True)
    return figure, row


def set_title(figure: Figure, text: str) -> None:
    """A process may have $ signs, which matplotlib's own wrapping would take for mathematics."""
    width = int(figure.get_figwidth() * _LETTERS_PER_INCH)
    figure.suptitle("\n".join(textwrap.fill(line, width) for line in text.split("\n")), parse_math=False)


def label_colours(labels: Array) -> Array:
    """Neighbouring numbers get unlike colours. Grey is left for noise."""
    palette = np.delete(plt.get_cmap("tab20")(np.r_[0:20:2, 1:20:2]), [7, 17], axis=0)
    return np.asarray(palette[np.unique(labels, return_inverse=True)[1] % len(palette)])


def marker_areas(weights: Array, least: float, most: float) -> Array:
    """In points squared, growing with the root of the weight."""
    roots = np.sqrt(np.maximum(weights, 0))
    return np.asarray(least + (most - least) * roots / (roots.max(initial=0) or 1))


def one_event(table: Columns, event: int | None, rows: int) -> tuple[Array, str]:
    """Which rows belong to that event, or to the first, and a name for it."""
    chosen, name = np.ones(rows, bool), ""
    if table.has("event") and rows > 0:
        numbers = table.get("event", "int64")
        chosen = numbers == (numbers[0] if event is None else event)
        if not chosen.any():
            raise InputError(f"there is no event {event}; they go from {numbers.min()} to {numbers.max()}")
        name = f"event {numbers[chosen][0]}: "
    elif event:
        raise InputError(f"there is no event {event}")
    if table.has("run") and rows > 0:
        runs = table.get("run", "int64")
        chosen &= runs == runs[chosen][0]
        name = f"run {runs[chosen][0]}, {name}"
    return chosen, name
