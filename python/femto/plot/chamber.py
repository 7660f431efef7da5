"""Pictures of a time projection chamber: an event display, and dE/dx."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from femto.errors import InputError
from femto.plot._common import NOISE_COLOUR, one_event, panels, set_title
from femto.table import Table, TableLike, _open
from femto.tpc import Geometry, Tpc, Tracking, _track_rows

_USED = (
    *("sector", "row", "pad", "time", "charge4", "adc", "x", "y", "z"),
    *("time64", "pad64", "sigma_time32", "sigma_pad32", "qmax", "qtot", "flags"),
)
_MOST_DOTS = 400_000  # more would only hide each other


def tpc(
    clusters: TableLike,
    tracking: Tracking | None = None,
    *,
    chamber: Tpc | None = None,
    event: int | None = None,
) -> Figure:
    """A frame along the beam and from the side, with tracks coloured by their pT and other clusters grey.

    It takes packed clusters, points or digits, and finds the tracks unless `tracking` has them. The side
    view has only clusters on tracks, since the others have no z in continuous readout. `chamber` is by
    default ALICE's; `Tpc.for_file` gives that of a .ftf file.
    """
    chamber, columns = chamber or Tpc(), _open(clusters)
    rows = len(columns.get("sector" if columns.has("sector") else "x"))
    shown, title = one_event(columns, event, rows)
    frame = Table({name: np.asarray(columns.given(name))[shown] for name in _USED if columns.has(name)})
    if tracking is None:
        frame = chamber.clusterize(frame) if "pad" in frame and "time64" not in frame else frame
        tracks, labels = chamber.track(frame)
    else:
        given = _open(tracking[0])
        # Without their column `track`, the labels count rows.
        tracks = Table({name: given.get(name) for name in ("t0_bins", "q_over_pt") if given.has(name)})
        labels = _track_rows(tracking, columns, rows)[shown]
    points = chamber.positions(frame, Tracking(tracks, labels)) if "time64" in frame else frame

    figure, (front, side) = panels([5.4, 5.4], 5)
    free, attached = (np.flatnonzero(chosen) for chosen in (labels < 0, labels >= 0))
    step = 1 + len(labels) // _MOST_DOTS
    dots = {"s": np.clip(20_000 / max(len(labels), 1), 0.25, 2), "lw": 0, "rasterized": True}
    front.scatter(points.x[free[::step]], points.y[free[::step]], c=NOISE_COLOUR, alpha=0.6, **dots)
    pt = 1 / np.maximum(np.abs(tracks["q_over_pt"]), 1e-3)[labels[attached[::step]]]
    on_tracks = points[attached[::step][np.argsort(pt)]]
    dots |= {"c": np.sort(pt), "norm": LogNorm(0.03, 3), "cmap": "turbo", "s": 2 * dots["s"]}
    front.scatter(on_tracks.x, on_tracks.y, **dots)
    scale = side.scatter(on_tracks.z, on_tracks.y, **dots)
    bar = figure.colorbar(scale, ax=side, label="$p_T$ [GeV]", pad=0.01, shrink=0.85, extend="both")
    bar.ax.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    _draw_chamber(front, side, chamber.geometry)
    count = len(np.unique(labels[attached]))
    set_title(figure, f"TPC {title}{len(labels):,} clusters, {count:,} tracks")
    return figure


def dedx(tracks: TableLike) -> Figure:
    """The `dedx` of tracks against their momentum, for those with a third as many clusters as the longest."""
    columns = _open(tracks)
    charge, curvature, fitted = (columns.get(name) for name in ("dedx", "q_over_pt", "n_fitted"))
    shown = (charge > 0) & (curvature != 0) & (3 * fitted >= fitted.max(initial=0))
    if not shown.any():
        raise InputError("no track has both a momentum and a dE/dx")
    momentum, charge = np.hypot(1, columns.get("tgl")[shown]) / np.abs(curvature[shown]), charge[shown]
    bins = int(np.clip(2 * np.sqrt(len(charge)), 40, 300))
    ranges = (np.quantile(values, [0.001, 0.999]) for values in (momentum, charge))
    edges = [np.geomspace(0.8 * low, 1.25 * high, bins) for low, high in ranges]

    figure, (axes,) = panels([6.8], 4.8)
    counts = np.ma.masked_equal(np.histogram2d(momentum, charge, edges)[0].T, 0)
    scale = LogNorm(0.7, max(counts.max(), 2))
    cells = axes.pcolormesh(*edges, counts, norm=scale, cmap="viridis", rasterized=True)
    figure.colorbar(cells, ax=axes, label="tracks", pad=0.01)
    axes.set(xscale="log", yscale="log", xlabel="$p$ [GeV]", ylabel="d$E$/d$x$ [ADC counts / cm]")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    set_title(figure, f"TPC: {len(charge):,} tracks")
    return figure


def _draw_chamber(front: Axes, side: Axes, geometry: Geometry) -> None:
    line: dict[str, Any] = {"color": "0.35", "linewidth": 0.5}
    half_angle, rows = np.pi / geometry.sectors, geometry.rows
    corners = np.exp(1j * (geometry.first_alpha + half_angle * (2 * np.arange(geometry.sectors + 1) - 1)))
    inner, outer = np.array([rows.x[0] - rows.pitch[0], rows.x[-1] + rows.pitch[-1]]) / np.cos(half_angle)
    walls = np.outer([inner, outer], corners)
    outlines = walls.T
    if geometry.circular_rows:
        inner, outer = np.array([inner, outer]) * np.cos(half_angle)
        walls = np.outer([inner, outer], corners)
        outlines = np.outer(np.exp(1j * np.linspace(0, 2 * np.pi, 181)), [inner, outer])
    for lines in (walls, outlines):
        front.plot(lines.real, lines.imag, **line)
    ends = geometry.drift_length * np.array([-1 if geometry.sides > 1 else 0, 0, 1])
    side.vlines(ends, -outer, outer, **line)
    side.hlines([-outer, outer], ends[0], ends[-1], **line)
    limits = (-1.03 * outer, 1.03 * outer)
    front.set(xlabel="$x$ [cm]", ylabel="$y$ [cm]", xlim=limits, ylim=limits, aspect=1)
    margin = 0.03 * geometry.drift_length
    side.set(
        xlabel="$z$ [cm]",
        ylabel="$y$ [cm]",
        xlim=(ends[0] - margin, ends[-1] + margin),
        ylim=limits,
        aspect=1,
    )
