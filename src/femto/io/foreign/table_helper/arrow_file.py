"""An Arrow or a Parquet file, read by pyarrow."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from table_helper.errors import BadInput, library
from table_helper.leaves import CHUNK_BYTES, ROWS_IN_GROUP, Chunks, Leaf, Values


class ArrowFile:
    parts = ""

    def __init__(self, file: BinaryIO, part: str, is_parquet: bool) -> None:
        self.arrow, self.compute = library("pyarrow"), library("pyarrow.compute")
        self.file, self.collections, self.is_parquet = file, part, is_parquet
        if is_parquet:
            self.reader = library("pyarrow.parquet").ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        else:
            has_index = os.pread(file.fileno(), 6, 0) == b"ARROW1"
            self.reader = (self.arrow.ipc.open_file if has_index else self.arrow.ipc.open_stream)(file)
        schema = self.reader.schema_arrow if is_parquet else self.reader.schema
        self.leaves = [leaf for field in schema for leaf in self._leaves_of(field.type, (field.name,), 0)]
        # pandas saves the row numbers of a filtered frame last, where they would pass for a weight.
        if "__index_level_1__" not in schema.names:
            self.leaves = [leaf for leaf in self.leaves if leaf.name != "__index_level_0__"]
        self.ranges = self._named_ranges(schema)
        self.leaves[:0] = [Leaf(name, False, True, (name,)) for name in self.ranges]

    def _named_ranges(self, schema: Any) -> dict[str, range]:
        """pandas keeps an evenly spaced index only in a note, which is stale if rows came or went.

        It differs from row to row, and so is only needed if it numbers events.
        """
        ranges = {
            str(index["name"]): range(index["start"], index["stop"], index["step"])
            for index in (schema.pandas_metadata or {}).get("index_columns", [])
            if isinstance(index, dict)
            and index["name"] not in schema.names
            and any(word in str(index["name"]).lower() for word in ("event", "evt", "frame"))
        }
        if not ranges:
            return {}
        batches = [self.reader.metadata] if self.is_parquet else self._batches([])
        rows = sum(batch.num_rows for batch in batches)
        return {name: values for name, values in ranges.items() if len(values) == rows}

    def _is_list(self, kind: Any) -> bool:
        types = self.arrow.types
        return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))

    def _leaves_of(self, kind: Any, path: tuple[str, ...], depth: int) -> Iterator[Leaf]:
        types, kind = self.arrow.types, getattr(kind, "storage_type", kind)
        if types.is_struct(kind):
            for field in kind:
                yield from self._leaves_of(field.type, (*path, field.name), depth)
        elif self._is_list(kind) or types.is_dictionary(kind):
            for leaf in self._leaves_of(kind.value_type, path, depth + self._is_list(kind)):
                yield replace(leaf, is_fixed=types.is_fixed_size_list(kind))
        else:
            is_number = types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)
            yield Leaf(".".join(filter(None, path)), depth > 0, is_number and depth < 2, path)

    def _batches(self, leaves: list[Leaf]) -> Iterator[Any]:
        if self.is_parquet:
            about = self.reader.metadata
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            entries = min(max(about.num_rows * CHUNK_BYTES // max(size, 1), 1), ROWS_IN_GROUP)
            names = list(dict.fromkeys(leaf.path[0] for leaf in leaves))
            yield from self.reader.iter_batches(entries, columns=names, use_threads=False)
        elif hasattr(self.reader, "num_record_batches"):
            yield from map(self.reader.get_batch, range(self.reader.num_record_batches))
        else:
            self.file.seek(0)
            yield from self.arrow.ipc.open_stream(self.file)

    def chunks(self, leaves: list[Leaf]) -> Chunks:
        first, size = 0, os.fstat(self.file.fileno()).st_size
        for batch in self._batches([leaf for leaf in leaves if leaf.name not in self.ranges]):

            def read(leaf: Leaf, batch: Any = batch, first: int = first) -> Values:
                if leaf.name in self.ranges:
                    own = self.ranges[leaf.name][first : first + batch.num_rows]
                    return library("numpy").arange(own.start, own.stop, own.step), None
                values, counts, path = batch.column(leaf.path[0]), None, list(leaf.path[1:])
                while True:
                    values = getattr(values, "storage", values)
                    if values.null_count > 0:
                        place = self.compute.index(values.is_null(), True).as_py()
                        entry = place if counts is None else (counts.cumsum() <= place).sum()
                        raise BadInput(f"column {leaf.name!r} has no value in entry {first + entry}")
                    if self._is_list(values.type):
                        counts, values = self.compute.list_value_length(values).to_numpy(), values.flatten()
                    elif path:
                        values = values.field(path.pop(0))
                    else:
                        return values.to_numpy(zero_copy_only=False), counts

            first += batch.num_rows
            yield batch.num_rows, self.file.tell() / size, read
