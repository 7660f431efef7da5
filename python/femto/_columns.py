"""The caller's tables, as the library wants them."""

from typing import Any

import numpy as np

from femto import _core
from femto._arguments import Array, plain_array, real_array
from femto.errors import InputError

_DIVISIONS = ("run", "event", "layer")


def column_names(table: Any) -> list[Any] | None:
    """Of a dictionary, data frame, structured array, or Awkward or Arrow table; None for anything else."""
    if isinstance(table, np.ndarray):
        return list(table.dtype.names) if table.dtype.names else None
    if hasattr(type(table), "to_frame"):  # a series, whose keys are its rows
        return None
    for attribute in ("keys", "column_names", "columns", "fields"):
        if hasattr(type(table), attribute):
            names = getattr(table, attribute)
            return list(names() if callable(names) else names) + index_names(table)
    return None


def index_names(table: Any) -> list[Any]:
    """The levels of a data frame's index that group its rows. They count as columns."""
    if not _has_index(table):
        return []
    levels, names = table.index.names, []
    for level, name in enumerate(levels):
        is_outer = level + 1 < len(levels)
        if name is None and is_outer and _splits_events(table, level):
            raise InputError(
                f"level {level} of the index may number events; call it 'event' with rename_axis, or drop "
                "the index with reset_index(drop=True)"
            )
        if name is None or name in table.columns:
            continue
        if is_outer or not table.index.is_unique or any(_numbers(name, what) for what in _DIVISIONS):
            names.append(name)
    return names


def _has_index(table: Any) -> bool:
    return hasattr(type(table), "reset_index") and hasattr(type(table), "columns")


def _numbers(name: object, what: str) -> bool:
    return _core.numbers(_core.plain_name(str(name)), what)


def _splits_events(table: Any, level: int) -> bool:
    """Without a column of events, the whole frame is one."""
    for name in table.columns:
        if _numbers(name, "event"):
            return bool(table[name].groupby(level=level).nunique().sum() > table[name].nunique())
    return len(table.index.unique(level)) > 1


def column_of(table: Any, key: Any) -> Any:
    return table.index.get_level_values(key) if _has_index(table) and key not in table.columns else table[key]


class Columns:
    """Finds columns in any letter case, converts them where it must, and keeps them alive."""

    def __init__(self, table: Any) -> None:
        keys = column_names(table)
        if keys is None:
            raise TypeError(f"a table with named columns is needed, not {type(table).__name__!r}")
        self._table = table
        self._keys = keys
        self._converted: dict[tuple[str, str], Array] = {}
        self.names = [str(key).strip().lower() for key in keys]
        self.rows: int | None = None

    def own_name(self, name: object) -> str:
        """As it is in `names`, where "E dep" may stand as in a file, "e_dep", and "event" as "event_id"."""
        lower = str(name).strip().lower()
        if lower in self.names:
            return lower
        plain = _core.plain_name(lower)
        others = (own for own in self.names if plain in _DIVISIONS and _core.numbers(own, plain))
        return plain if plain in self.names else next(others, lower)

    def has(self, name: str) -> bool:
        return self.own_name(name) in self.names

    def given(self, name: str) -> Any:
        if not self.has(name):
            raise InputError(f"no column {name!r} among {', '.join(self.names) or 'none'}")
        if self.names.count(self.own_name(name)) > 1:
            raise InputError(f"several columns are called {name!r}")
        return column_of(self._table, self._keys[self.names.index(self.own_name(name))])

    def get(self, name: str, dtype: str = "float64") -> Array:
        if (name, dtype) not in self._converted:
            given = self.given(name)
            if dtype == "uint64" and (signed := plain_array(name, given)).dtype.kind == "i":
                given = signed.astype(np.uint64)  # an identifier keeps its bits, as in a file
            values = real_array(f"column {name!r}", given, dtype)
            if values.ndim != 1:
                raise InputError(f"column {name!r} must have one dimension, but its shape is {values.shape}")
            if self.rows not in (None, len(values)):
                raise InputError(f"column {name!r} has {len(values)} rows, and the others {self.rows}")
            self.rows = len(values)
            self._converted[name, dtype] = values
        return self._converted[name, dtype]
