"""Many small contractions in one call."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from femto import _core
from femto._arguments import Array, real_array, tensor_type, tensor_values
from femto.device import DeviceLike, _handle
from femto.errors import InputError
from femto.tensor import _check_output

_NAMES = ("a", "b", "out")


class Batch:
    """One expression with two inputs, planned once for many members that each have their own extents.

    `shapes` has a pair of shapes for each member. The members lie in three flat arrays, `a`, `b` and `out`,
    each in C's order and end to end. `offsets` may instead give each member's three starts, so that members
    share a factor or leave gaps. `sizes` are the least sizes of the three arrays.
    """

    def __init__(
        self,
        expression: str,
        shapes: Iterable[Sequence[Sequence[int]]],
        *,
        offsets: ArrayLike | None = None,
        dtype: DTypeLike = np.float64,
        device: DeviceLike = "auto",
    ) -> None:
        self.dtype = tensor_type(dtype)
        pairs = list(shapes)
        if not pairs or any(len(pair) != 2 for pair in pairs):
            raise InputError("a batch needs at least one member, and a pair of shapes for each")
        self._extents = [real_array("shapes", [pair[i] for pair in pairs], np.int64) for i in range(2)]
        if any(table.ndim != 2 for table in self._extents):
            raise InputError("a member's shapes must be lists of extents, such as ((2, 3), (3, 4))")
        ranks = [table.shape[1] for table in self._extents]
        inputs, output, self._accumulates, _ = _core.parse_expression(expression, ranks)
        places = [(inputs[0] + inputs[1]).index(index) for index in output]
        self._extents.append(np.ascontiguousarray(np.hstack(self._extents)[:, places]))

        self._counts = np.stack([table.prod(axis=1) for table in self._extents], axis=1)
        self._is_end_to_end = offsets is None
        if offsets is None:
            offsets = self._counts.cumsum(axis=0) - self._counts
        self._offsets = real_array("offsets", offsets, np.int64).copy()
        if self._offsets.shape != self._counts.shape:
            raise InputError(f"offsets must have the shape {self._counts.shape}, not {self._offsets.shape}")
        self._core = _core.Batch(_handle(device), expression, self.dtype.name, self._extents, self._offsets)
        self.sizes: tuple[int, ...] = tuple((self._offsets + self._counts).max(axis=0).tolist())

    def __len__(self) -> int:
        return len(self._offsets)

    def run(
        self,
        a: ArrayLike,
        b: ArrayLike,
        *,
        out: Array | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
    ) -> Array:
        """Computes `out = alpha * product + beta * out` for every member, on flat arrays."""
        inputs = [tensor_values("a", a, self.dtype), tensor_values("b", b, self.dtype)]
        if beta is None:
            beta = int(self._accumulates)
        if out is None:
            if beta != 0:
                raise InputError("'+=' and beta need the array to add to, as out")
            out = (np.empty if self._is_end_to_end else np.zeros)(self.sizes[2], self.dtype)
        _check_output(out, np.shape(out), self.dtype, "same_kind")
        if not np.can_cast(out.dtype, self.dtype, "same_kind"):
            raise InputError(f"out has the type {out.dtype}, which does not fit into {self.dtype}")
        result = np.require(out, self.dtype, ["C", "A"])
        left, right = (array.copy() if np.may_share_memory(array, result) else array for array in inputs)
        self._core.run(left, right, result, alpha, beta)
        if result is not out:
            out[...] = result
        return out

    def views(self, name: str, flat: Array) -> list[Array]:
        """The members within the flat array "a", "b" or "out", to be filled or read in place."""
        if name not in _NAMES:
            raise InputError(f"the arrays of a batch are 'a', 'b' and 'out', not {name!r}")
        which = _NAMES.index(name)
        if flat.ndim != 1 or flat.size < self.sizes[which]:
            raise InputError(f"{name} must be flat with {self.sizes[which]} elements, unlike {flat.shape}")
        columns = self._offsets[:, which], self._counts[:, which], self._extents[which]
        members = zip(*(column.tolist() for column in columns), strict=True)
        return [flat[start : start + count].reshape(shape) for start, count, shape in members]

    def contract(self, a: Sequence[ArrayLike], b: Sequence[ArrayLike], *, alpha: complex = 1) -> list[Array]:
        """The products of two lists of arrays. It copies them into flat ones, which `run` does not."""
        if not self._is_end_to_end:
            raise InputError("a batch with offsets takes flat arrays; call run")
        return self.views("out", self.run(self._joined(0, a), self._joined(1, b), alpha=alpha))

    def _joined(self, which: int, members: Sequence[ArrayLike]) -> Array:
        name = _NAMES[which]
        if len(members) != len(self):
            raise InputError(f"the batch has {len(self)} members, but {name} has {len(members)}")
        arrays = [tensor_values(name, member, self.dtype) for member in members]
        for number, (array, shape) in enumerate(zip(arrays, self._extents[which].tolist(), strict=True)):
            if array.shape != tuple(shape):
                raise InputError(f"{name}[{number}] must have the shape {tuple(shape)}, not {array.shape}")
        return np.concatenate(arrays, axis=None)
