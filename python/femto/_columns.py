"""The caller's tables, as the library wants them."""

from typing import Any

import numpy as np

from femto import _core
from femto._arguments import Array, real_array
from femto.errors import InputError, RowError


def column_names(table: Any) -> list[Any] | None:
    """Of a dictionary, data frame, structured array, or Awkward or Arrow table; None for anything else."""
    if isinstance(table, np.ndarray):
        return list(table.dtype.names) if table.dtype.names else None
    if hasattr(type(table), "to_frame"):  # a series, whose keys are its rows
        return None
    for attribute in ("keys", "column_names", "columns", "fields"):
        if hasattr(type(table), attribute):
            names = getattr(table, attribute)
            return list(names() if callable(names) else names)
    return None


class Columns:
    """Finds columns in any letter case, converts them where it must, and keeps them alive."""

    def __init__(self, table: Any, keeps_order: bool = True) -> None:
        keys = column_names(table)
        if keys is None:
            raise TypeError(f"a table with named columns is needed, not {type(table).__name__!r}")
        self._table = table
        self._keys = keys
        self._converted: dict[tuple[str, str], Array] = {}
        self.names = [str(key).strip().lower() for key in keys]
        self.keeps_order = keeps_order
        self.rows: int | None = None

    def own_name(self, name: object) -> str:
        """As it is in `names`, where "E dep" may stand as in a file: "e_dep"."""
        lower = str(name).strip().lower()
        return (
            plain if lower not in self.names and (plain := _core.plain_name(lower)) in self.names else lower
        )

    def has(self, name: str) -> bool:
        return self.own_name(name) in self.names

    def given(self, name: str) -> Any:
        if not self.has(name):
            raise InputError(f"no column {name!r} among {', '.join(self.names) or 'none'}")
        if self.names.count(self.own_name(name)) > 1:
            raise InputError(f"several columns are called {name!r}")
        return self._table[self._keys[self.names.index(self.own_name(name))]]

    def get(self, name: str, dtype: str = "float64") -> Array:
        if (name, dtype) not in self._converted:
            values = real_array(f"column {name!r}", self.given(name), dtype)
            if values.ndim != 1:
                raise InputError(f"column {name!r} must have one dimension, but its shape is {values.shape}")
            if self.rows not in (None, len(values)):
                raise InputError(f"column {name!r} has {len(values)} rows, and the others {self.rows}")
            self.rows = len(values)
            self._converted[name, dtype] = values
        return self._converted[name, dtype]

    def events(self) -> Array:
        """The number, first row, end and run of each event. Comes after `get`."""
        if not self.rows:
            return np.empty((0, 4), np.int64)
        zeros = np.broadcast_to(np.int64(0), self.rows)
        event, run = (self.get(name, "int64") if self.has(name) else zeros for name in ("event", "run"))
        begin = np.append(0, 1 + np.flatnonzero((event[1:] != event[:-1]) | (run[1:] != run[:-1])))
        _, firsts = np.unique(np.stack([run[begin], event[begin]]), axis=1, return_index=True)
        if len(firsts) < len(begin):
            row = int(np.delete(begin, firsts)[0])
            raise RowError(row, f"event {event[row]} comes back after other events; sort the rows by event")
        return np.column_stack([event[begin], begin, np.append(begin[1:], self.rows), run[begin]])
