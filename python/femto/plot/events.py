"""Distributions of generated events."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from femto._arguments import Array, File, real_array, whole
from femto.errors import InputError
from femto.events import Events, Particles
from femto.lhe import read_lhe
from femto.plot._common import panels, set_title

_SPECIES = {
    "$t$": (6,),
    r"$\bar t$": (-6,),
    "$H$": (25,),
    "$Z$": (23,),
    "$W^+$": (24,),
    "$W^-$": (-24,),
    r"$\ell^-$": (11, 13, 15),
    r"$\ell^+$": (-11, -13, -15),
    r"$\gamma$": (22,),
    "$b$": (5, -5),
    "jet": (21, 1, 2, 3, 4, -1, -2, -3, -4),
    r"$\nu$": (12, 14, 16, -12, -14, -16),
}
_MOST_CURVES = 5


def histogram(
    values: ArrayLike,
    weights: ArrayLike | None = None,
    bins: int | ArrayLike = 30,
    *,
    ax: Axes | None = None,
    **style: Any,
) -> tuple[Array, Array, Array]:
    """Draws the weight per unit of `values`, with its statistical errors, into `ax` or the current axes.

    `style` goes to matplotlib's `stairs`. Returns the heights, their errors and the bins' edges.
    """
    points = real_array("a value", values, float).ravel()
    each = np.ones_like(points) if weights is None else real_array("a weight", weights, float).ravel()
    if each.shape != points.shape:
        raise InputError(f"there are {len(each)} weights for {len(points)} values")
    sums, edges = np.histogram(points, bins, weights=each)
    widths = np.diff(edges)
    heights, errors = sums / widths, np.sqrt(np.histogram(points, edges, weights=each**2)[0]) / widths
    axes = ax or plt.gca()
    colour = axes.stairs(heights, edges, baseline=None, **({"linewidth": 1.3} | style)).get_edgecolor()
    axes.errorbar(edges[:-1] + widths / 2, heights, errors, fmt="none", ecolor=colour, elinewidth=0.9)
    return heights, errors, edges


def distributions(events: Events | File, bins: int | None = None) -> Figure:
    """The cross section by pT and rapidity of the hardest particle of each kind, and by the total mass.

    Where that mass is fixed, as for lepton beams, the polar angles take its place. Bands are the envelope of
    the events' other weights, if they have any. There are 30 `bins`, or fewer for a small sample.
    """
    sample = events if isinstance(events, Events) else read_lhe(events)
    if not (total := sample.weight.sum()):
        raise InputError("there are no events with a weight to draw")
    weights = np.array([sample.weight, *sample.variations.values()]) * (sample.cross_section / total)
    bins = min(30, 2 + math.isqrt(len(sample))) if bins is None else whole("bins", bins, 1, 10_000)
    leading, system = _hardest(sample), sample.total()

    figure, (pt, rapidity, last) = panels([4, 4, 4], 3.7)
    _draw(pt, {name: (p.pt, p.event) for name, p in leading.items()}, weights, bins, "$p_T$", "GeV")
    _draw(rapidity, {name: (p.rapidity, p.event) for name, p in leading.items()}, weights, bins, "$y$")
    if np.ptp(system.mass) > 1e-6 * system.mass.max():
        _draw(last, {"all outgoing particles": (system.mass, system.event)}, weights, bins, "$m$", "GeV")
    else:
        angles = {name: (np.tanh(p.eta), p.event) for name, p in leading.items()}
        _draw(last, angles, weights, bins, r"$\cos\theta$")
    result = f"{_with_error(sample.cross_section, sample.error)} pb, {len(sample):,} events"
    result += "; bands: scale or PDF variations" if sample.variations else ""
    set_title(figure, f"{sample.title}:  {result}" if sample.title else result)
    return figure


def _with_error(value: float, error: float) -> str:
    if not 0 < error < abs(value):
        return f"{value:.4g} ± {error:.2g}"
    digits = 2 + int(np.floor(np.log10(abs(value))) - np.floor(np.log10(error)))
    return f"{value:#.{digits}g} ± {error:#.2g}".replace(". ", " ").removesuffix(".")


def _hardest(events: Events) -> dict[str, Particles]:
    outgoing = events.outgoing()
    outgoing = outgoing[np.lexsort((-outgoing.pt, outgoing.event))]
    others = np.setdiff1d(outgoing.pdg, np.concatenate(list(_SPECIES.values())))
    found: dict[str, Particles] = {}
    for name, codes in (_SPECIES | {f"PDG {code}": (code,) for code in others}).items():
        kind = outgoing[np.isin(outgoing.pdg, codes)]
        firsts = np.unique(kind.event, return_index=True)[1]
        if len(kind) > 0 and len(found) < _MOST_CURVES:
            found[name if len(firsts) == len(kind) else f"hardest {name}"] = kind[firsts]
    return found


def _draw(
    axes: Axes, curves: dict[str, tuple[Array, Array]], weights: Array, bins: int, symbol: str, unit: str = ""
) -> None:
    """Each curve is values with their events. `weights` has a row for each variation, the usual one first."""
    curves = {name: (v[np.isfinite(v)], event[np.isfinite(v)]) for name, (v, event) in curves.items()}
    edges = _edges(np.concatenate([[], *(values for values, _ in curves.values())]), bins, bool(unit))
    drawn = [np.zeros(0)]
    for number, (name, (values, event)) in enumerate(curves.items()):
        colour = f"C{number}" if len(curves) > 1 else "black"
        drawn.append(histogram(values, weights[0, event], edges, ax=axes, label=name, color=colour)[0])
        if len(weights) > 1:
            varied = np.array([np.histogram(values, edges, weights=row[event])[0] for row in weights])
            low, high = varied.min(axis=0) / np.diff(edges), varied.max(axis=0) / np.diff(edges)
            axes.stairs(high, edges, baseline=low, fill=True, color=colour, alpha=0.18, linewidth=0)
    heights = np.concatenate(drawn)
    filled = heights[heights > 0]
    if unit and len(filled) > 0 and heights.min() >= 0 and filled.max() > 30 * filled.min():
        axes.set(yscale="log", ylim=(filled.min() / 2, filled.max() * 3))
    else:
        axes.set_ylim(1.2 * heights.min(initial=0), 1.45 * axes.dataLim.y1 if len(filled) else None)
    axes.set_xlim(edges[0], edges[-1])
    axes.set_xlabel(f"{symbol} [{unit}]" if unit else symbol)
    axes.set_ylabel(rf"d$\sigma$ / d{symbol} [pb{'/' + unit if unit else ''}]")
    if curves:
        axes.legend(
            frameon=False, ncols=1 if unit else 3, columnspacing=1, handlelength=1.2, loc="upper right"
        )


def _edges(values: Array, bins: int, is_positive: bool) -> Array:
    """The range leaves out the far tail, whose bins would be mostly empty."""
    if len(values) == 0:
        return np.linspace(0, 1, bins + 1)
    if is_positive:
        low, high = values.min(), np.quantile(values, 0.997)
        low, high = 0 if low < high / 8 else low, values.max() if values.max() < 1.1 * high else high
    else:
        high = np.abs(values).max()
        low = -high
    if high - low <= 1e-6 * max(high, 1):
        low, high = max(low - 0.5, 0) if is_positive else -0.5, high + 0.5
    return np.linspace(low, high, bins + 1)
