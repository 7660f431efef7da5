"""Clusters of points and of calorimeter hits."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from femto import _core
from femto._arguments import Array, real_array
from femto.clue import _as_columns, _choose_columns
from femto.errors import InputError
from femto.plot._common import NOISE_COLOUR, label_colours, marker_areas, one_event, panels, set_title
from femto.table import TableLike, _open


def clusters(
    points: TableLike,
    labels: ArrayLike,
    *,
    coords: list[str] | str | None = None,
    event: int | None = None,
    layer: int | None = None,
) -> Figure:
    """The points that `Clue` took, by their first two coordinates, in the colours of their `labels`.

    Of several sets it shows the first event's heaviest layer, unless `event` and `layer` pick another.
    """
    table = _as_columns(points)
    chosen = _choose_columns(
        points, table, _core.ClueConfig(1, 1, None, None, "flat:1", "euclid"), coords, by="none"
    )
    names = [table.names[column] for column in chosen.coordinates]
    weight_name = None if chosen.weight is None else table.names[chosen.weight]
    x = table.get(names[0])
    weight = table.get(weight_name) if weight_name else np.ones_like(x)
    y, y_name = (table.get(names[1]), names[1]) if len(names) > 1 else (weight, weight_name or "weight")
    cluster = real_array("a label", labels, np.int64)
    if cluster.shape != x.shape:
        raise InputError(f"there are {cluster.size} labels for {len(x)} points")
    shown, title = one_event(table, event, len(x))
    if table.has("layer") and "layer" not in names:
        layer = _pick_layer(table.get("layer", "int64")[shown], weight[shown], layer)
        shown &= table.get("layer", "int64") == layer
        title += f"layer {layer}, "

    figure, (axes,) = panels([5.6], 5.2)
    largest = np.clip(20000 / max(shown.sum(), 1), 4, 40)
    _draw_labelled(
        axes, x[shown], y[shown], marker_areas(weight[shown], largest / 8, largest), cluster[shown]
    )
    axes.set_xlabel(names[0], parse_math=False)
    axes.set_ylabel(y_name, parse_math=False)
    count, noise = len(np.unique(cluster[shown & (cluster >= 0)])), np.sum(cluster[shown] < 0)
    set_title(figure, f"{title}{shown.sum():,} points, {count:,} clusters, {noise:,} outliers")
    return figure


def hgcal(table: TableLike, *, event: int | None = None, layer: int | None = None) -> Figure:
    """Either table of `Hgcal.reconstruct`: one endcap from the side, and the clusters around one shower.

    That shower is the most energetic of `layer`, by default of the layer with the most energy.
    """
    columns = _open(table)
    shown, title = one_event(columns, event, len(columns.get("energy")))
    x, y, z, energy = (columns.get(name)[shown] for name in ("x", "y", "z", "energy"))
    layers, cluster = columns.get("layer", "int64")[shown], columns.get("cluster", "int64")[shown]
    layer = _pick_layer(layers, energy, layer)
    in_layer = np.flatnonzero(layers == layer)
    peak = in_layer[np.argmax(energy[in_layer])]

    figure, (side, front) = panels([6.6, 4.9], 4.7)
    rows = np.flatnonzero((z * z[peak] > 0) & (cluster >= 0) & (energy > 0))
    rows = rows[np.argsort(energy[rows])]
    if len(rows) > 0:
        scale = LogNorm(np.median(energy[rows]) / 1.5, 1.01 * energy[rows].max())
        areas = marker_areas(energy[rows], 1.5, 70)
        place = (np.abs(z[rows]), np.hypot(x[rows], y[rows]))
        dots = side.scatter(*place, areas, energy[rows], norm=scale, cmap="magma_r", lw=0, rasterized=True)
        figure.colorbar(dots, ax=side, label="energy [GeV]", pad=0.01, extend="min")
    side.axvline(abs(z[peak]), color="C0", linewidth=0.7, linestyle="--", zorder=0)
    side.set(xlabel="$|z|$ [cm]", ylabel="$r$ [cm]", title=f"the endcap at {'+' if z[peak] > 0 else '−'}$z$")

    reach = 20  # cm
    near = in_layer[np.maximum(abs(x[in_layer] - x[peak]), abs(y[in_layer] - y[peak])) < reach]
    _draw_labelled(front, x[near], y[near], marker_areas(energy[near], 12, 150), cluster[near])
    front.set(xlim=(x[peak] - reach, x[peak] + reach), ylim=(y[peak] - reach, y[peak] + reach), aspect=1)
    front.set(xlabel="$x$ [cm]", ylabel="$y$ [cm]", title=f"layer {layer}, by cluster")
    count = len(np.unique(cluster[cluster >= 0]))
    set_title(figure, f"HGCAL {title}{count:,} clusters with {energy[cluster >= 0].sum():,.0f} GeV")
    return figure


def pflow(table: TableLike, *, event: int | None = None) -> Figure:
    """The `clusters` or `merged` of `Pflow.cluster` in eta and phi, by their transverse energy."""
    columns = _open(table)
    shown, title = one_event(columns, event, len(columns.get("energy")))
    x, y, z, energy = (columns.get(name)[shown] for name in ("x", "y", "z", "energy"))
    eta = np.arcsinh(z / np.maximum(np.hypot(x, y), 1e-6))
    transverse = energy / np.cosh(eta)
    rows = np.argsort(transverse)[np.sum(transverse <= 0) :]

    figure, (axes,) = panels([7.4], 5)
    if len(rows) > 0:
        scale = LogNorm(transverse[rows[0]], 1.01 * transverse[rows[-1]])
        place, areas = (eta[rows], np.arctan2(y, x)[rows]), marker_areas(transverse[rows], 0, 500)
        dots = axes.scatter(*place, areas, transverse[rows], norm=scale, cmap="magma_r", alpha=0.85, lw=0)
        figure.colorbar(dots, ax=axes, label="$E_T$ [GeV]", pad=0.01)
    axes.set(xlabel=r"$\eta$", ylabel=r"$\phi$", ylim=(-np.pi, np.pi))
    set_title(figure, f"{title}{len(energy):,} clusters with {energy.sum():,.0f} GeV")
    return figure


def _pick_layer(layers: Array, weight: Array, wanted: int | None) -> int:
    present, places = np.unique(layers, return_inverse=True)
    if len(present) == 0 or (wanted is not None and wanted not in present):
        raise InputError("there is nothing to draw" + ("" if wanted is None else f" in layer {wanted}"))
    return int(present[np.argmax(np.bincount(places, weight))]) if wanted is None else wanted


def _draw_labelled(axes: Axes, x: Array, y: Array, areas: Array, labels: Array) -> None:
    noise = labels < 0
    axes.scatter(x[noise], y[noise], areas[noise], NOISE_COLOUR, lw=0, rasterized=True)
    axes.scatter(x[~noise], y[~noise], areas[~noise], label_colours(labels[~noise]), lw=0, rasterized=True)
