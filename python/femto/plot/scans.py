"""The cross sections of a scan."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from femto._arguments import Array
from femto.errors import InputError
from femto.generator import ScanPoint
from femto.plot._common import panels, set_title
from femto.table import Table

_RESULTS = ("cross_section_pb", "error_pb")
_MOST_CURVES = 12


def cross_sections(scan: Table | Iterable[ScanPoint]) -> Figure:
    """Against the scanned parameter that has the most values, with a curve for each setting of the others.

    `scan` is the table of `femto generate --scan-table`, or the points of `femto.scan`.
    """
    columns = _columns_of(scan)
    value, error = (columns.pop(name) for name in _RESULTS)
    along, others = _axes_of(columns)
    figure, (axes,) = panels([6.0], 4.2)
    settings = np.stack([np.zeros(len(value)), *(columns[name] for name in others)], axis=1)
    curves = np.unique(settings, axis=0)
    for setting in curves:
        rows = np.flatnonzero((settings == setting).all(axis=1))
        rows = rows[np.argsort(columns[along][rows])]
        label = ", ".join(f"{name} = {number:g}" for name, number in zip(others, setting[1:], strict=True))
        axes.errorbar(columns[along][rows], value[rows], error[rows], marker="o", markersize=4, label=label)
    _label(axes, along, columns[along], value)
    if 1 < len(curves) <= _MOST_CURVES:
        for text in axes.legend(frameon=False).get_texts():
            text.set_parse_math(False)
    set_title(figure, "leading-order cross section")
    return figure


def _columns_of(scan: Table | Iterable[ScanPoint]) -> dict[str, Array]:
    if isinstance(scan, Table):
        columns = {name: np.asarray(values, float) for name, values in scan.items()}
    else:
        rows = [
            values | dict(zip(_RESULTS, (generator.cross_section, generator.error), strict=True))
            for values, generator in scan
        ]
        columns = {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}
    if not set(_RESULTS) < set(columns) or len(columns[_RESULTS[0]]) == 0:
        raise InputError("a scan needs rows of a parameter, cross_section_pb and error_pb")
    return columns


def _axes_of(columns: dict[str, Array]) -> tuple[str, list[str]]:
    """Leaves out each column that those before it fix, such as an automatic width."""
    free: list[str] = []
    points = 1
    for name in columns:
        if (more := len(np.unique(np.stack([columns[each] for each in [*free, name]]), axis=1).T)) > points:
            free, points = [*free, name], more
    along = max(free or columns, key=lambda name: len(np.unique(columns[name])))
    return along, [name for name in free if name != along]


def _label(axes: Axes, name: str, x: Array, y: Array) -> None:
    axes.set_xlabel(name, parse_math=False)
    axes.set_ylabel("cross section [pb]")
    if x.min() > 0 and x.max() > 30 * x.min():
        axes.set_xscale("log")
    if y.min() > 0 and y.max() > 10 * y.min():
        axes.set_yscale("log")
