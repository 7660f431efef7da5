"""Reads and writes ROOT, Parquet and Arrow files for the library, which runs this in a Python of its own.

Descriptor 0 is a socket to the library, and descriptor 3 the file. A message is its size in eight bytes, a
letter, and its contents: fields of text that end in zero bytes, or a column's NumPy type code and values.
The letter is + unless the message says why the input is bad (!) or what else has failed (?).

    the library                                  this program
    read, format, part, sources of --column      advice; names; full names
    columns                                      whether those tell all entries apart
    columns to read; those that number events    for each chunk: its rows and the share done; the rows of each
                                                 entry; each column. Then no fields.

    write, format, tree                          no fields
    names; for each chunk: rows; each column
    no fields                                    no fields
"""

import importlib
import os
import re
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

CHUNK_BYTES = 1 << 22
ROWS_IN_GROUP = 1 << 17
ENTRY = "entry"  # the name of the made-up column that numbers the entries
CELL_NAMES = {"detid", "cellid", "rawid"}
PLACE_NAMES = CELL_NAMES | {"x", "eta", "ieta"}  # what has one of these is a hit or a cluster
MEASUREMENT_NAMES = {"weight", "energy", "e", "sigma", "time", "t"}
EDM4HEP_LENGTHS = re.compile(r"\.(\w*[pP]osition|vertex|endpoint|referencePoint)\.[xyz]$|\.pathLength$")


class BadInput(Exception):
    pass


class MissingLibrary(Exception):
    pass


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        line = f"{sys.executable} -m pip install {name.partition('.')[0]}"
        raise MissingLibrary(
            f"it needs a library that is missing ({error}); install it with: {line}"
        ) from error


def receive() -> bytes:
    size = int.from_bytes(sys.stdin.buffer.read(8), sys.byteorder)
    message = sys.stdin.buffer.read(size)
    if size == 0 or len(message) < size:
        os._exit(0)  # the library has gone
    return message[1:]


def receive_fields() -> list[str]:
    return receive().decode(errors="surrogateescape").split("\0")[:-1]


def send(*parts: bytes, letter: bytes = b"+") -> None:
    with open(0, "wb", closefd=False) as socket:
        socket.writelines([(1 + sum(map(len, parts))).to_bytes(8, sys.byteorder), letter, *parts])


def send_fields(*fields: object, letter: bytes = b"+") -> None:
    send(*(f"{field}\0".encode(errors="surrogateescape") for field in fields), letter=letter)


def send_column(values: Any) -> None:
    code = "f" if values.dtype.char in "ef" else {"f": "d", "u": "Q"}.get(values.dtype.kind, "q")
    send(code.encode(), values.astype(code).tobytes())


@dataclass
class Leaf:
    """Something that an entry of the file has one of, or a list of."""

    name: str
    is_list: bool
    holds_numbers: bool
    path: tuple[str, ...] = ()
    units_in_cm: int = 1


Values = tuple[Any, Any]
"""A leaf's values in some entries, and how many each entry has; or None for that, if it is no list."""
Chunks = Iterator[tuple[int, float, Callable[[Leaf], Values]]]
"""For each range of entries: their number, the share of the file that is done, and a way to read a leaf."""


class RootFile:
    def __init__(self, file: BinaryIO, part: str) -> None:
        uproot, self.awkward = library("uproot"), library("awkward")
        folder = uproot.open(file, array_cache=None)
        classes = folder.classnames(cycle=False)
        trees = [
            name for name, kind in classes.items() if kind.startswith(("TTree", "TNtuple", "ROOT::RNTuple"))
        ]
        named = [name for name in trees if (part + "/").startswith(name + "/")]
        usual = [name for name in trees if len(trees) == 1 or name.lower() == "events"]
        self.parts = f"its trees are: {', '.join(trees)}" if trees else "it has no tree or RNTuple"
        if not named and len(usual) != 1:
            raise BadInput(
                f"{f'no tree {part!r}' if part else 'name a tree as FILE.root:TREE'}; {self.parts}"
            )
        self.tree = folder[(named or usual)[0]]
        self.collections = part[len(named[0]) + 1 :] if named else part
        self.is_ntuple = classes[(named or usual)[0]] == "ROOT::RNTuple"
        if self.is_ntuple:
            self.leaves = list(self._leaves_of(self.tree.arrays(entry_stop=0).type.content, (), 0))
        else:
            self.leaves = [
                self._leaf_of(uproot, key, branch)
                for key, branch in self.tree.iteritems()
                if not branch.branches and branch.name
            ]
        if classes.keys() & {"podio_metadata", "col_metadata"}:
            for leaf in self.leaves:
                leaf.units_in_cm = 10 if EDM4HEP_LENGTHS.search(leaf.name) else 1

    @staticmethod
    def _leaf_of(uproot: Any, key: str, branch: Any) -> Leaf:
        try:
            kind = branch.interpretation
        except Exception:  # a class that uproot does not know, which matters only if it is asked for
            kind = None
        is_jagged = isinstance(kind, uproot.AsJagged)
        kind = kind.content if is_jagged else kind
        is_number = (
            isinstance(kind, uproot.interpretation.numerical.Numerical) and kind.to_dtype.base.kind in "biuf"
        )
        depth = is_jagged + len(kind.to_dtype.shape) if is_number else 0
        return Leaf(re.sub(r"\[.*", "", branch.name), depth > 0, is_number and depth < 2, (key,))

    def _leaves_of(self, kind: Any, path: tuple[str, ...], depth: int) -> Iterator[Leaf]:
        types = self.awkward.types
        if isinstance(kind, types.RecordType):
            for name, inner in zip(kind.fields or (), kind.contents, strict=False):
                if not name.startswith(
                    "_collection"
                ):  # such fields are there a second time, by their own names
                    yield from self._leaves_of(inner, (*path, name), depth)
        elif isinstance(kind, types.ListType | types.RegularType) and not kind.parameter("__array__"):
            yield from self._leaves_of(kind.content, path, depth + 1)
        else:
            yield Leaf(".".join(path), depth > 0, isinstance(kind, types.NumpyType) and depth < 2, path)

    def chunks(self, leaves: list[Leaf]) -> Chunks:
        entries = self.tree.num_entries
        if self.is_ntuple:
            starts = [cluster.num_first_entry for cluster in self.tree.cluster_summaries]
        else:
            branches = [self.tree[leaf.path[0]] for leaf in leaves]
            size = sum(branch.uncompressed_bytes for branch in branches)
            # No less than a basket, or each would be unpacked many times.
            step = max(
                [
                    entries * CHUNK_BYTES // (size + CHUNK_BYTES // 8),
                    1,
                    *(entries // max(branch.num_baskets, 1) for branch in branches),
                ]
            )
            starts = list(range(0, entries, step))
        for start, stop in zip(starts, [*starts[1:], entries], strict=False):

            def read(leaf: Leaf, start: int = start, stop: int = stop) -> Values:
                values = self.tree[".".join(leaf.path)].array(entry_start=start, entry_stop=stop)
                counts = self.awkward.to_numpy(self.awkward.num(values)) if leaf.is_list else None
                return self.awkward.to_numpy(self.awkward.ravel(values)), counts

            yield stop - start, stop / max(entries, 1), read


class ArrowFile:
    """Also Parquet, which the same library reads."""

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

    def _is_list(self, kind: Any) -> bool:
        types = self.arrow.types
        return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))

    def _leaves_of(self, kind: Any, path: tuple[str, ...], depth: int) -> Iterator[Leaf]:
        types, kind = self.arrow.types, getattr(kind, "storage_type", kind)
        if types.is_struct(kind):
            for field in kind:
                yield from self._leaves_of(field.type, (*path, field.name), depth)
        elif self._is_list(kind) or types.is_dictionary(kind):
            yield from self._leaves_of(kind.value_type, path, depth + self._is_list(kind))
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
        for batch in self._batches(leaves):

            def read(leaf: Leaf, batch: Any = batch, first: int = first) -> Values:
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


def collection_of(leaf: Leaf) -> str:
    """`hit` for the lists `hit_x` and `hit.position.x`."""
    separator = "." if "." in leaf.name else "_"
    return leaf.name.partition(separator)[0] if leaf.is_list and separator in leaf.name[1:] else ""


def short_name(leaf: Leaf) -> str:
    collection = collection_of(leaf)
    return leaf.name[len(collection) + 1 :].removeprefix("position.") if collection else leaf.name


def have_places(leaves: Iterable[Leaf]) -> bool:
    return any(short_name(leaf).lower() in PLACE_NAMES for leaf in leaves)


class Layout:
    """The columns of a table. Each has a leaf in every collection that is read, or one of the whole entry."""

    def __init__(self, file: RootFile | ArrowFile, sources: list[str]) -> None:
        lists = [leaf for leaf in file.leaves if leaf.is_list]
        sizes = Counter(map(collection_of, lists))
        known = {
            name.lower(): name for name in sizes if name and not name.startswith("_") and "#" not in name
        }
        listing = f"its collections are: {', '.join(known.values())}" if known else ""
        asked = [name.strip().lower() for name in file.collections.split(",") if name.strip()]
        if unknown := [name for name in asked if name not in known]:
            has = "; ".join(filter(None, (file.parts, listing))) or "it has no collections"
            raise BadInput(f"no tree or collection {unknown[0]!r}; {has}")
        chosen = [known[name] for name in dict.fromkeys(asked)] or self._obvious_collection(
            file.leaves, sources
        )
        self.is_explicit = bool(asked)
        self.advice = (
            f"; {listing}; name one after the file, as FILE:NAME" if len(known) > 1 and not asked else ""
        )

        members = [
            {short_name(leaf): leaf for leaf in lists if collection_of(leaf) == name} for name in chosen
        ]
        shared = [name for name in (members or [{}])[0] if all(name in own for own in members)]
        counters = {
            f"{start}{name}{end}".lower()
            for name in sizes
            for start, end in (("n", ""), ("n_", ""), ("n", "s"), ("", "_n"), ("", "_"))
        }
        counters |= {f"n{leaf.name}".lower() for leaf in lists}
        taken = counters | {name.lower() for name in shared} if lists else set()
        singles = [leaf for leaf in file.leaves if not leaf.is_list and leaf.name.lower() not in taken]
        others = [
            leaf
            for leaf in lists
            if not asked and collection_of(leaf) not in chosen and leaf.name.lower() not in taken
        ]
        if asked:  # what belongs to other collections, but is no list of numbers
            singles = [leaf for leaf in singles if leaf.holds_numbers]
        # An event's weight or a beam's energy must not pass for that of each hit.
        if have_places(leaf for leaf in lists if collection_of(leaf) in (chosen or [""])):
            singles = [
                replace(leaf, name=f"{leaf.name}_of_all") if leaf.name.lower() in MEASUREMENT_NAMES else leaf
                for leaf in singles
            ]
        self.names = [leaf.name for leaf in singles] + shared + [leaf.name for leaf in others]
        self.columns = (
            [[leaf] for leaf in singles]
            + [[own[name] for own in members] for name in shared]
            + [[leaf] for leaf in others]
        )
        self.counted = next(
            (column for column in self.columns if column[0].is_list and column[0].holds_numbers), None
        )
        if self.counted:
            self.names.append(ENTRY)
            self.columns.append([])

    @staticmethod
    def _obvious_collection(leaves: list[Leaf], sources: list[str]) -> list[str]:
        """The only one, or the one that the user has named columns of, or the only one with cells."""
        lists = [leaf for leaf in leaves if leaf.is_list]
        entries_are_rows = have_places(leaves) and not have_places(lists)
        for telling in (
            [] if entries_are_rows else lists,
            [leaf for leaf in lists if leaf.name.lower() in sources],
            [leaf for leaf in lists if short_name(leaf).lower() in CELL_NAMES],
        ):
            if len(found := set(map(collection_of, telling))) == 1:
                return [name for name in found if name]
        return []


class Rows:
    """Turns chunks of entries into rows, for some columns of a layout."""

    def __init__(self, layout: Layout, wanted: list[int], numbering: list[int]) -> None:
        self.numpy, self.numbering = library("numpy"), numbering
        self.columns = [layout.columns[index] for index in wanted]
        for column in self.columns:
            if not all(leaf.holds_numbers for leaf in column):
                raise BadInput(
                    f"column {column[0].name!r} does not hold numbers, or one list of them in each entry"
                )
        self.counted = next((column for column in self.columns if column and column[0].is_list), None)
        # A table of one row in each entry may have a stray list, which must not multiply its rows.
        if not self.counted and (
            layout.is_explicit
            or all(not column or place in numbering for place, column in enumerate(self.columns))
        ):
            self.counted = layout.counted
        self.leaves = [leaf for column in (*self.columns, self.counted or []) for leaf in column]
        self.first = 0
        self.last_event: list[Any] = [[] for _ in numbering]

    def send(self, entries: int, done: float, read: Callable[[Leaf], Values]) -> None:
        numpy = self.numpy
        loaded = {leaf.name: leaf for leaf in self.leaves}
        chunk = {name: read(leaf) for name, leaf in loaded.items()}
        part_counts = [chunk[leaf.name][1] for leaf in self.counted or []]
        counts = sum(part_counts) if part_counts else numpy.ones(entries, "q")
        # The rows of several collections are joined entry by entry.
        owners = [numpy.repeat(numpy.arange(entries), own) for own in part_counts]
        order = numpy.argsort(numpy.concatenate(owners), kind="stable") if len(owners) > 1 else slice(None)

        def rows_of(column: list[Leaf]) -> Any:
            if not column:
                return numpy.repeat((self.first + numpy.arange(entries)) * bool(part_counts), counts)
            if not column[0].is_list:
                return numpy.repeat(chunk[column[0].name][0], counts)
            if len(column) != len(part_counts) or not all(
                numpy.array_equal(chunk[leaf.name][1], own)
                for leaf, own in zip(column, part_counts, strict=True)
            ):
                names = column[0].name, (self.counted or column)[0].name
                raise BadInput("the lists of {!r} differ in length from those of {!r}".format(*names))
            values = numpy.concatenate([chunk[leaf.name][0] for leaf in column])[order]
            return values if column[0].units_in_cm == 1 else values.astype("d") / column[0].units_in_cm

        columns = list(map(rows_of, self.columns))
        if part_counts:
            self._check_events(columns, counts)
        send_fields(counts.sum(), done)
        send_column(counts if part_counts else counts[:0])
        for values in columns:
            send_column(values)
        self.first += entries

    def _check_events(self, columns: list[Any], counts: Any) -> None:
        """Two entries with one number would become one event."""
        numpy = self.numpy
        filled = numpy.flatnonzero(counts)
        if not self.numbering or len(filled) == 0:
            return
        starts, repeats = (counts.cumsum() - counts)[filled], numpy.ones(len(filled), bool)
        for place, column in enumerate(self.numbering):
            numbers = columns[column][starts]
            repeats &= numpy.r_[numbers[0] in self.last_event[place], numbers[1:] == numbers[:-1]]
            self.last_event[place] = [numbers[-1]]
        if repeats.any():
            raise BadInput(
                f"entry {self.first + filled[repeats.argmax()]} has the event number of the one before it; "
                f"to number the events by their entries, give --column event={ENTRY} "
                f"(in Python, columns={{'event': '{ENTRY}'}})"
            )


def tell_entries_apart(file: RootFile | ArrowFile, leaves: list[Leaf]) -> bool:
    if not leaves or any(leaf.is_list or not leaf.holds_numbers for leaf in leaves):
        return True
    numpy = library("numpy")
    chunks = [
        numpy.stack([read(leaf)[0].astype("q") for leaf in leaves], 1) for _, _, read in file.chunks(leaves)
    ]
    return not chunks or len(numpy.unique(numpy.concatenate(chunks), axis=0)) == sum(map(len, chunks))


def read_table(kind: str, part: str, *sources: str) -> None:
    with open(3, "rb") as stream:
        file = RootFile(stream, part) if kind == "root" else ArrowFile(stream, part, kind == "parquet")
        layout = Layout(file, list(sources))
        send_fields(layout.advice)
        send_fields(*layout.names)
        send_fields(*(column[0].name if column else "" for column in layout.columns))
        send_fields(int(tell_entries_apart(file, [layout.columns[int(i)][0] for i in receive_fields()])))
        rows = Rows(layout, list(map(int, receive_fields())), list(map(int, receive_fields())))
        for chunk in file.chunks(rows.leaves):
            rows.send(*chunk)
        send_fields()


def groups_to_write(names: list[str]) -> Iterator[dict[str, Any]]:
    """Of equal size but for the last, so that the file does not depend on how the rows came."""
    numpy = library("numpy")
    waiting: list[list[Any]] = [[] for _ in names]
    rows, is_first = 0, True
    while True:
        more = receive_fields()
        for pieces in waiting if more else ():
            message = receive()
            pieces.append(numpy.frombuffer(message, chr(message[0]), offset=1))
        rows += int(more[0]) if more else 0
        if rows < ROWS_IN_GROUP and more:
            continue
        whole = [numpy.concatenate(pieces) for pieces in waiting]
        stop = rows - rows % ROWS_IN_GROUP if more else max(rows, is_first)
        for start in range(0, stop, ROWS_IN_GROUP):
            yield {
                name: values[start : start + ROWS_IN_GROUP] for name, values in zip(names, whole, strict=True)
            }
        if not more:
            return
        waiting, rows, is_first = [[values[stop:].copy()] for values in whole], rows - stop, False


def refuse_to_lose(uproot: Any, tree: str) -> None:
    """Descriptor 4 is an older file of the same name, to which the user may hope to add a tree."""
    try:
        with open(4, "rb") as stream:
            classes = uproot.open(stream).classnames(cycle=False)
    except Exception:  # there is none, or it is no ROOT file
        return
    if others := [name for name, kind in classes.items() if name != tree and kind != "TDirectory"]:
        raise BadInput(
            f"it would be replaced whole, and has {', '.join(others[:5])}; remove it, or give another name"
        )


def write_table(kind: str, tree: str) -> None:
    own = library({"root": "uproot", "parquet": "pyarrow.parquet", "arrow": "pyarrow.ipc"}[kind])
    if kind == "root" and tree:
        refuse_to_lose(own, tree)
    send_fields()
    writer = None
    with open(3, "r+b") as stream:
        folder = own.recreate(stream) if kind == "root" else None
        for group in groups_to_write(receive_fields()):
            if folder is not None:
                if writer is None:
                    writer = folder.mktree(
                        tree or "table", {name: values.dtype for name, values in group.items()}
                    )
                if len(next(iter(group.values()))) > 0:
                    writer.extend(group)
                continue
            batch = library("pyarrow").record_batch(group)
            writer = writer or (own.ParquetWriter if kind == "parquet" else own.new_file)(
                stream, batch.schema
            )
            writer.write_batch(batch)
        if (last := writer if folder is None else folder) is not None:
            last.close()
    send_fields()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the library decides when to stop
    warnings.simplefilter("ignore")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    job, *arguments = receive_fields()
    try:
        try:
            read_table(*arguments) if job == "read" else write_table(*arguments)
        except (BadInput, MissingLibrary) as error:
            send_fields(error, letter=b"!" if isinstance(error, BadInput) else b"?")
        except Exception as error:
            cause = (
                getattr(error, "strerror", None)
                or str(error).strip().partition("\n")[0]
                or type(error).__name__
            )
            is_damage = job == "read" and not isinstance(error, MemoryError)
            send_fields(
                f"it is damaged, or is not of its format ({cause})" if is_damage else cause,
                letter=b"!" if is_damage else b"?",
            )
    finally:
        os._exit(0)  # also if the library has gone, and without waiting for any thread


if __name__ == "__main__":
    main()
