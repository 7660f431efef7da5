"""Tables of named columns, in memory and in files."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import Any, Self, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from femto import _core
from femto._arguments import Array, File, plain_array, rereadable
from femto._columns import Columns, column_names, column_of
from femto._wrong_types import explained
from femto.errors import InputError, _warn

TableLike: TypeAlias = Any
"""A `Table`, data frame, dictionary of arrays, structured array, or the name of a table file."""

_WHOLE_TYPES = ("uint8", "uint16", "int32", "uint32", "int64", "uint64")


class Table(dict[str, Array]):
    """A dictionary of NumPy arrays of one length.

    As in a data frame, `table.energy` is a column, `table[table.energy > 1]` picks rows, and `len(table)`
    counts them. `pandas.DataFrame(table)` converts it; `numpy.asarray(table)` is a structured array.
    """

    def __init__(self, source: TableLike = None, /, **columns: ArrayLike) -> None:
        for name in _names_in(source) if source is not None else []:
            self[str(name)] = column_of(source, name)
        for name, values in columns.items():
            self[name] = values

    @classmethod
    def from_events(cls, arrays: TableLike) -> Self:
        """Flattens columns that have a list for each event, as uproot gives them.

        A column with one number for each event is repeated, and `event` counts the events if it is missing.
        Entries with the same `run` and `event` become one event, with a warning.
        """
        table, counts, single = cls(), None, {}
        for name in _names_in(arrays):
            entries = [np.asarray(entry) for entry in column_of(arrays, name)]
            if not entries or entries[0].ndim == 0:
                single[str(name)] = np.array(entries)
                continue
            lengths = [len(entry) for entry in entries]
            if counts not in (None, lengths):
                raise InputError(
                    f"the lists of {name!r} differ in length from those of {next(iter(table))!r}"
                )
            counts = lengths
            table[str(name)] = np.concatenate([entry for entry in entries if len(entry)] or entries)
        if counts is None and any(len(values) for values in single.values()):
            raise InputError("no column has a list for each event")
        repeats = np.array(counts or [], np.int64)
        if not Columns(single | table).has("event"):
            single["event"] = np.arange(len(repeats))
        _warn_of_repeats(Columns(single))
        return cls({name: np.repeat(values, repeats) for name, values in single.items()} | dict(table))

    def __len__(self) -> int:
        return len(next(iter(self.values()), ()))

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: SupportsIndex | slice | Array | list[int] | list[str]) -> Self: ...
    def __getitem__(self, key: Any) -> Array | Self:
        if isinstance(key, str):
            return super().__getitem__(key)
        if isinstance(key, list) and key and isinstance(key[0], str):
            return type(self)({name: self[name] for name in key})
        return type(self)({name: np.atleast_1d(values[key]) for name, values in self.items()})

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        column = plain_array(f"column {name!r}", values)
        if column.ndim != 1 or (self.keys() and len(column) != len(self)):
            rows = len(self) if self.keys() else "rows"
            raise InputError(f"column {name!r} has the shape {column.shape}, not ({rows},)")
        super().__setitem__(name, column)

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(f"no column {name!r} among {', '.join(self)}")
        return self[name]

    def __setattr__(self, name: str, values: ArrayLike) -> None:
        self[name] = values

    def update(self, other: Any = (), /, **columns: ArrayLike) -> None:
        """Changes nothing unless all columns then have one length."""
        super().update(Table({**self, **dict(other), **columns}))

    def __ior__(self, other: Any) -> Self:  # type: ignore[override, misc]
        self.update(other)
        return self

    def setdefault(self, name: str, values: ArrayLike, /) -> Array:
        if name not in self:
            self[name] = values
        return self[name]

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self]

    def copy(self) -> Self:
        """With arrays of its own."""
        return type(self)({name: values.copy() for name, values in self.items()})

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a table becomes one array only as a copy")
        records = np.empty(len(self), [(name, values.dtype) for name, values in self.items()])
        for name, values in self.items():
            records[name] = values
        return np.asarray(records, dtype)

    def __repr__(self) -> str:
        shown = 5
        cells = [
            [name, *(f"{value:.6g}" if values.dtype.kind == "f" else str(value) for value in values[:shown])]
            for name, values in self.items()
        ]
        aligned = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
        lines = [f"{type(self).__name__} of {len(self)} rows", *map("  ".join, zip(*aligned, strict=True))]
        return "\n".join(lines + ["..."] * (len(self) > shown))

    @explained
    def write(self, file: File) -> None:
        """Writes any table format, by the name's ending. The file appears whole or not at all."""
        if not self.keys():
            raise InputError("a table needs a column to be written")
        _core.write_table(file, Columns(self), list(self), [_stored_type(self[name].dtype) for name in self])


@explained
def read_table(file: File, columns: Iterable[str] | None = None) -> Table:
    """Reads a table file of any format, with the names in lower case.

    A column of whole numbers becomes int64, or uint64 if it needs that, and any other float64. Unless
    `columns` names those wanted, a column of text is left out with a warning.
    """
    names = _names_in_file(file)
    if columns is not None:
        names = [name.lower() for name in ([columns] if isinstance(columns, str) else columns)]
    names, integers = _readable_columns(file, list(dict.fromkeys(names)), may_skip=columns is None)
    table = Table(_core.read_table(file, names, integers, [], None))
    for name, values in table.items():
        largest = np.abs(values).max(initial=0)
        if values.dtype.kind != "f" or len(values) == 0 or largest > 2**64 or (values % 1).any():
            continue
        if largest < 2**53:
            table[name] = values.astype(np.int64)
            continue
        # A double has lost digits here.
        for unsigned in ([], [name]) if values.min() >= 0 else ([],):
            with contextlib.suppress(InputError):
                table[name] = _core.read_table(file, [name], [name], unsigned, None)[name]
                break
    return table


def _warn_of_repeats(entries: Columns) -> None:
    keys = [entries.given(name).tolist() for name in ("run", "event") if entries.has(name)]
    first: dict[tuple[Any, ...], int] = {}
    for entry, key in enumerate(zip(*keys, strict=False) if entries.has("event") else ()):
        if first.setdefault(key, entry) != entry:
            advice = "to keep them apart, leave out the column 'event'"
            _warn(f"entries {first[key]} and {entry} are both event {key[-1]}, and become one; {advice}")
            return


def _names_in_file(file: File) -> list[str]:
    return [name for name in _core.column_names(rereadable(file)) if name]


def _readable_columns(file: File, names: list[str], may_skip: bool) -> tuple[list[str], list[str]]:
    """By the first row: the columns of numbers, and those of them that only read as integers, like 0x1f."""

    def refusal(tried: list[str], integers: list[str]) -> InputError | None:
        try:
            _core.read_table(file, tried, integers, [], 1)
        except InputError as error:
            return error
        return None

    if (first_refusal := refusal(names, [])) is None:
        return names, []
    refused = {name: error for name in names if (error := refusal([name], []))}
    integers = [name for name in refused if not refusal([name], [name])]
    unread = [name for name in refused if name not in integers]
    if len(unread) == len(names):
        raise first_refusal
    for name in unread:
        if not may_skip:
            raise refused[name]
        _warn(f"leaving out the column {name!r}: {refused[name]}")
    return [name for name in names if name not in unread], integers


def _stored_type(dtype: np.dtype[Any]) -> str:
    if dtype.kind in "biu":
        return next((name for name in _WHOLE_TYPES if np.can_cast(dtype, name)), "int64")
    return "float32" if np.can_cast(dtype, "float32") else "float64"


def _names_in(table: TableLike) -> list[Any]:
    if (names := column_names(table)) is None:
        raise TypeError(f"a table with named columns is needed, not {type(table).__name__!r}")
    return names


class _FileColumns:
    """A file whose faults, as for the commands, matter only in the columns that are used."""

    def __init__(self, file: File) -> None:
        self._file, self._names, self._read = file, _core.column_names(rereadable(file)), Table()
        with contextlib.suppress(InputError):
            self._read = read_table(file, filter(None, self._names))

    def keys(self) -> list[str]:
        return self._names

    def __getitem__(self, name: str) -> Array:
        if name not in self._read:
            self._read[name] = read_table(self._file, [name])[name]
        return self._read[name]


def _open(table: TableLike) -> Columns:
    return Columns(_FileColumns(table) if isinstance(table, str | os.PathLike) else table)


class _Input:
    """A table for the library's event loop, which reads a file itself, as it does for the commands."""

    def __init__(self, table: TableLike, columns: Mapping[str, str] | None = None) -> None:
        self.file = table if isinstance(table, str | os.PathLike) else None
        self.columns = (
            None if self.file is not None else table if isinstance(table, Columns) else Columns(table)
        )
        self.renamed = [f"{name}={source}" for name, source in (columns or {}).items()]
