"""Tensors that are block-sparse by additive quantum numbers."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from femto import _core
from femto._arguments import Array, plain_array, real_array, tensor_type, tensor_values, whole
from femto.device import DeviceLike, _handle
from femto.errors import InputError

_KEPT_PLANS = 64
_ROUNDING = 1000  # times the type's epsilon and the largest element: what `from_dense` may drop


class Leg:
    """The states that an index runs over, in any order, and the sign with which their charges count.

    `charges` has a whole number for each state, or a row of up to eight. `moduli` has 0 for each number that
    simply adds, and 2 for a parity. `-leg` has the same states and the other sign.
    """

    def __init__(self, charges: ArrayLike, moduli: ArrayLike = 0) -> None:
        table = real_array("charges", charges, np.int32)
        if table.ndim not in (1, 2) or (table.ndim == 2 and not 1 <= table.shape[1] <= 8):
            raise InputError(f"charges must have 1 to 8 numbers for each state, not the shape {table.shape}")
        self.charges: Array = (table[:, None] if table.ndim == 1 else table).copy()
        self.charges.flags.writeable = False
        self.moduli = _numbers("moduli", moduli, self.charges.shape[1])
        self.sign = 1
        self._states = (self.charges.tobytes(), self.moduli)

    def __len__(self) -> int:
        return len(self.charges)

    def __neg__(self) -> "Leg":
        other = copy.copy(self)
        other.sign = -self.sign
        return other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Leg) and (self.sign, self._states) == (other.sign, other._states)

    def __hash__(self) -> int:
        return hash((self.sign, self._states))

    def __repr__(self) -> str:
        return f"<Leg of {len(self)} states, with the sign {self.sign:+}>"


class _Form(NamedTuple):
    """All that a plan depends on."""

    legs: tuple[Leg, ...]
    rows: int
    total: tuple[int, ...]
    antisymmetric: tuple[int, ...]  # the first leg of each pair
    dtype: np.dtype[Any]
    device: _core.Device


class BlockTensor:
    """A tensor that stores only the elements whose charges, times the legs' signs, add up to `total`.

    It starts at zero, stays on its device, and goes into `femto.contract`. It is kept as one matrix for each
    total charge of the first `rows` legs, by default half of them. `antisymmetric` lists pairs of
    neighbouring legs, within the rows or the columns, whose exchange changes the sign.
    """

    def __init__(
        self,
        legs: Sequence[Leg],
        *,
        total: ArrayLike = 0,
        rows: int | None = None,
        antisymmetric: Sequence[tuple[int, int]] = (),
        dtype: DTypeLike = np.float64,
        device: DeviceLike = "auto",
    ) -> None:
        legs = tuple(legs)
        if not all(isinstance(leg, Leg) for leg in legs):
            raise TypeError("legs must be a list of femto.Leg")
        if len({leg.moduli for leg in legs}) > 1:
            raise InputError("all legs must have the same quantum numbers, with the same moduli")
        if any(len(pair) != 2 or pair[1] != pair[0] + 1 for pair in antisymmetric):
            raise InputError(
                f"antisymmetric legs are pairs of neighbours such as (0, 1), not {antisymmetric}"
            )
        self._allocate(
            _Form(
                legs,
                len(legs) // 2 if rows is None else whole("rows", rows, 0, len(legs)),
                _numbers("total", total, len(legs[0].moduli) if legs else np.size(total)),
                tuple(sorted(whole("an antisymmetric leg", first) for first, _ in antisymmetric)),
                tensor_type(dtype),
                _handle(device),
            )
        )

    def _allocate(self, form: _Form) -> None:
        self._form = form
        self._core = _core.BlockTensor(
            form.device,
            form.dtype.name,
            [leg.charges for leg in form.legs],
            [leg.sign for leg in form.legs],
            form.legs[0].moduli if form.legs else (),
            form.total,
            form.rows,
            form.antisymmetric,
        )
        self._piece_sizes = self._core.piece_sizes()

    @classmethod
    def from_dense(cls, array: ArrayLike, legs: Sequence[Leg], **options: Any) -> "BlockTensor":
        """With the options of `BlockTensor`. It refuses an array that breaks the symmetry."""
        dense = plain_array("the array", array)
        options.setdefault("dtype", dense.dtype.type if dense.dtype.kind in "fc" else np.float64)
        tensor = cls(legs, **options)
        if dense.shape != tensor.shape:
            raise InputError(f"the legs give the shape {tensor.shape}, but the array has {dense.shape}")
        tensor.fill(lambda *states: dense[states])
        kept = tensor.to_dense()
        coarsest = max(np.finfo(kind).eps for kind in (dense.dtype, kept.dtype) if kind.kind in "fc")
        rounding = _ROUNDING * coarsest * np.abs(kept[np.isfinite(kept)]).max(initial=0)
        is_kept = np.isclose(kept, dense, rtol=0, atol=rounding, equal_nan=True)
        if not is_kept.all():
            place = tuple(map(int, np.unravel_index(np.argmin(is_kept), dense.shape)))
            raise InputError(
                f"the element {place} is {dense[place]}, but the symmetry makes it {kept[place]}"
            )
        return tensor

    @property
    def legs(self) -> tuple[Leg, ...]:
        return self._form.legs

    @property
    def total(self) -> tuple[int, ...]:
        return self._form.total

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._form.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.legs))

    @property
    def size(self) -> int:
        """The number of stored elements."""
        return sum(self._piece_sizes)

    @property
    def values(self) -> Array:
        """A read-only copy of the stored elements, which tensors of one form have in one order.

        Assign to it for work on each element: `t.values = r.values / gaps.values`.
        """
        values = np.empty(self.size, self.dtype)
        self._core.download(values.view(np.uint8))
        values.flags.writeable = False
        return values

    @values.setter
    def values(self, values: ArrayLike) -> None:
        array = tensor_values("values", values, self.dtype)
        if array.shape != (self.size,):
            raise InputError(f"values must have the shape ({self.size},), not {array.shape}")
        self._core.upload(array.view(np.uint8))

    def fill(self, value: Callable[..., ArrayLike]) -> None:
        """For each block, `value` gets an array of states for each leg, and gives those elements."""
        values = np.empty(self.size, self.dtype)
        for places, states in self._pieces():
            values[places] = tensor_values("the function's result", value(*states), self.dtype)
        self.values = values

    def to_dense(self) -> Array:
        dense, values = np.zeros(self.shape, self.dtype), self.values
        for places, states in self._pieces():
            dense[(*states, np.newaxis)] = values[places, np.newaxis]
        for leg in self._form.antisymmetric:
            dense = dense - dense.swapaxes(leg, leg + 1)
        return dense

    def zeros_like(self) -> "BlockTensor":
        other = object.__new__(BlockTensor)
        other._form, other._core, other._piece_sizes = self._form, self._core.zeros_like(), self._piece_sizes
        return other

    def copy(self) -> "BlockTensor":
        other = self.zeros_like()
        other.values = self.values
        return other

    __copy__ = copy

    def dot(self, other: "BlockTensor") -> Any:
        """The sum of the products of all elements of two tensors of one form, without conjugation."""
        _require_together([self, other])
        total = self._core.dot(other._core)
        return self.dtype.type(total if self.dtype.kind == "c" else total.real)

    def __array__(self, *_: object, **__: object) -> Array:
        raise TypeError("a BlockTensor goes into femto.contract; its to_dense() gives an array")

    def __repr__(self) -> str:
        return f"<BlockTensor of the shape {self.shape}, with {self.size} stored elements of {self.dtype}>"

    def _pieces(self) -> Iterator[tuple[slice, Array]]:
        ends = itertools.accumulate(self._piece_sizes)
        for piece, (size, end) in enumerate(zip(self._piece_sizes, ends, strict=True)):
            states = np.empty((len(self.legs), size), np.int64)
            self._core.list_states(piece, states)
            yield slice(end - size, end), states


def _numbers(name: str, given: ArrayLike, count: int) -> tuple[int, ...]:
    """A lone 0 stands for all."""
    numbers = real_array(name, given, np.int32).ravel().tolist()
    if len(numbers) != count and numbers != [0]:
        raise InputError(f"{name} needs one number for each of the {count} quantum numbers, not {numbers}")
    return tuple(numbers) if len(numbers) == count else (0,) * count


def _require_together(tensors: Sequence[object]) -> None:
    forms = [tensor._form for tensor in tensors if isinstance(tensor, BlockTensor)]
    if len(forms) < len(tensors):
        raise TypeError("a BlockTensor cannot go with an array; use from_dense or to_dense")
    if len({form.device for form in forms}) > 1:
        raise InputError("the block-sparse tensors must all be made with the same device")
    if len({form.dtype for form in forms}) > 1:
        raise InputError(f"the block-sparse tensors differ in type: {', '.join(str(f.dtype) for f in forms)}")


def _result_form(forms: Sequence[_Form], inputs: list[list[int]], output: list[int]) -> _Form:
    """A factor's conservation law may be negated as a whole, and is if its summed legs would not cancel."""
    legs, total = dict(zip(inputs[0], forms[0].legs, strict=True)), forms[0].total
    rows = min(forms[0].rows, len(output))
    if len(forms) == 2:
        second = dict(zip(inputs[1], forms[1].legs, strict=True))
        sign = -1 if any(legs[index].sign == second[index].sign for index in legs.keys() & second) else 1
        # As many rows as the first factor has free legs, so that a plain product needs no regrouping.
        rows = sum(index in legs for index in output)
        legs |= {index: leg if sign == 1 else -leg for index, leg in second.items() if index not in legs}
        total = tuple(x + sign * y for x, y in itertools.zip_longest(total, forms[1].total, fillvalue=0))
    kept = tuple(legs[index] for index in output)
    return forms[0]._replace(legs=kept, rows=rows, total=total, antisymmetric=())


@functools.lru_cache(maxsize=_KEPT_PLANS)
def _plan_slot(expression: str, algorithm: str, *forms: _Form) -> list[_core.BlockPlan]:
    """Empty until the plan is made, which takes tensors that the cache must not keep."""
    return []


def _contract_blocks(
    expression: str,
    operands: Sequence[BlockTensor],
    out: BlockTensor | None,
    alpha: complex,
    beta: complex | None,
    algorithm: str,
    device: DeviceLike,
) -> BlockTensor:
    _require_together([*operands, *([] if out is None else [out])])
    if len(operands) not in (1, 2):
        raise InputError("a block-sparse expression has one or two inputs")
    forms = [operand._form for operand in operands]
    if device != "auto" and _handle(device) is not forms[0].device:
        raise InputError("block-sparse tensors are contracted on the device that they were made with")
    inputs, output, accumulates, _ = _core.parse_expression(expression, [len(form.legs) for form in forms])
    if beta is None:
        beta = int(accumulates)
    if out is None:
        if beta != 0:
            raise InputError("'+=' and beta need the tensor to add to, as out")
        out = object.__new__(BlockTensor)
        out._allocate(_result_form(forms, inputs, output))
    cores = [operand._core for operand in operands]
    slot = _plan_slot(expression, algorithm, *forms, out._form)
    if not slot:
        slot.append(_core.BlockPlan(expression, cores, out._core, algorithm))
    slot[0].run(cores, out._core, alpha, beta)
    return out
