"""Tensor contractions on NumPy's arrays."""

import functools
import math
import operator
import re
import string
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from femto import _core
from femto._arguments import TENSOR_TYPES, Array, choice, plain_array, tensor_type
from femto._wrong_types import explained
from femto.arrays import DeviceArray, GpuArray, _Call, _empty, _is_on_device, _refuse_stream
from femto.blocks import BlockTensor, _contract_blocks
from femto.device import DeviceLike, _handle
from femto.errors import InputError

Shape = tuple[int, ...]
Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Order = Literal["C", "F", "A", "K"]

_ORDERS: tuple[Order, ...] = ("C", "F", "A", "K")
_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")
_CACHE_LINE, _LEAST_ALIGNED = 64, 1 << 18  # bytes
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


@overload
def contract(
    expression: str,
    *operands: BlockTensor,
    out: BlockTensor | None = None,
    alpha: complex = 1,
    beta: complex | None = None,
    algorithm: str = "auto",
) -> BlockTensor: ...
@overload
def contract(
    expression: str,
    *operands: GpuArray,
    out: GpuArray | None = None,
    alpha: complex = 1,
    beta: complex | None = None,
    algorithm: str = "auto",
    device: DeviceLike = "auto",
    stream: object = None,
) -> Any: ...
@overload
def contract(
    expression: str,
    *operands: ArrayLike,
    out: Array | None = None,
    alpha: complex = 1,
    beta: complex | None = None,
    algorithm: str = "auto",
    device: DeviceLike = "auto",
) -> Array: ...
@explained
def contract(
    expression: str,
    *operands: Any,
    out: Any = None,
    alpha: complex = 1,
    beta: complex | None = None,
    algorithm: str = "auto",
    device: DeviceLike = "auto",
    stream: object = None,
) -> Any:
    """Computes `out = alpha * product + beta * out`, and returns `out`.

    `expression` is "ik,kj->ij" or "c(i,j) = a(i,k) * b(k,j)"; `beta` is by default 0, or 1 after "+=".
    On a CPU, arrays of the result's type are used where they lie, with any strides. Integers count as
    float64. `algorithm` is "auto", "direct", "ttgt" or "loops". The operands may instead be one or two
    `BlockTensor`s, which are contracted on their own device. Arrays on a GPU are contracted there, on the
    `stream`, and must all have one type.
    """
    if any(isinstance(tensor, BlockTensor) for tensor in (*operands, out)):
        return _contract_blocks(expression, operands, out, alpha, beta, algorithm, device)
    if any(map(_is_on_device, (*operands, out))):
        call = _Call([*operands, out], device, stream)
        return _contract_on_device(call, expression, operands, out, alpha, beta, algorithm)
    _refuse_stream(stream)
    arrays = [plain_array("an operand", operand) for operand in operands]
    plan = _shapes(expression, *(array.shape for array in arrays))
    _check_names(expression, arrays)
    beta = _beta_for(plan, beta, out)
    types = [array.dtype for array in arrays] + ([out.dtype] if isinstance(out, np.ndarray) else [])
    if any(dtype.kind not in "biufc" for dtype in types):
        raise InputError(f"tensors hold numbers, but the types are {', '.join(map(str, types))}")
    dtype = np.result_type(*(dtype if dtype.kind in "fc" else np.float64 for dtype in types), np.float32)
    if alpha.imag or beta.imag:
        dtype = np.result_type(dtype, np.complex64)
    dtype = tensor_type(dtype)
    if out is None:
        out = _new_result(plan.output, dtype, "C")
    _check_output(out, plan.output, dtype, "same_kind")
    _run(expression, plan, arrays, out, dtype, alpha, beta, algorithm, device)
    return out


def _check_names(expression: str, arrays: list[Array]) -> None:
    """Operands stand for the inputs in turn. Of one shape, those with one name must be one tensor."""
    if "=" not in expression:
        return
    first: dict[tuple[str, Shape], Array] = {}
    names = re.findall(r"(\w[\w']*)\s*(?:\([^)]*\))?", expression.partition("=")[2])
    for name, array in zip(names, arrays, strict=True):
        other = first.setdefault((name, array.shape), array)
        if other is not array and not np.array_equal(other, array, equal_nan=array.dtype.kind in "fc"):
            raise InputError(f"{name!r} stands for two arrays that differ; give each its own name")


def einsum(
    *arguments: Any,
    out: Any = None,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    casting: Casting = "safe",
    optimize: Any = None,
    device: DeviceLike = "auto",
    stream: object = None,
) -> Any:
    """`numpy.einsum`, in either of its forms, with femto's kernels.

    The result is always a new array, never a view, and in C's or Fortran's order. Types other than float32,
    float64, complex64 and complex128 are left to NumPy, which keeps integers exact. Only then does `optimize`
    matter, since femto always chooses the order of several products.
    """
    expression, operands = _split(arguments)
    if any(map(_is_on_device, (*operands, out))):
        if dtype is not None or order not in ("K", "C", None) or "+=" in expression:
            raise InputError("on a device, einsum takes no dtype, order or '+='")
        return contract(expression, *operands, out=out, device=device, stream=stream)
    _refuse_stream(stream)
    if order != "K":
        order = _ORDERS[choice("order", "k" if order is None else order, ("c", "f", "a", "k"))]
    arrays = [plain_array("an operand", operand) for operand in operands]
    plan = _shapes(expression, *(array.shape for array in arrays))
    if plan.accumulates:
        raise InputError("'+=' is for femto.contract")
    if casting not in _CASTINGS:
        raise InputError(f"casting must be one of {', '.join(map(repr, _CASTINGS))}, not {casting!r}")
    if out is not None:
        _require_array(out)
    if isinstance(optimize, list | tuple):  # a path that does not fit is a mistake, though none is followed
        np.einsum_path(expression, *arrays, optimize=optimize)
    if dtype is not None:
        kind = np.dtype(dtype)
    else:
        kind = np.result_type(*[array.dtype for array in arrays], *([] if out is None else [out.dtype]))
    if kind not in TENSOR_TYPES or (out is not None and out.dtype.kind not in "fc"):
        options: dict[str, Any] = {"out": out, "dtype": dtype, "order": order, "casting": casting}
        exact = np.einsum(expression, *arrays, optimize=False if optimize is None else optimize, **options)
        return exact.copy("K") if out is None and isinstance(exact, np.ndarray) else exact
    for array in arrays:
        if array.dtype != kind and not np.can_cast(array.dtype, kind, casting):
            raise TypeError(f"cannot cast an operand from {array.dtype} to {kind} by the rule {casting!r}")

    if out is None:
        by_columns = order == "F" or (order != "C" and all(np.isfortran(array) for array in arrays))
        result = _new_result(plan.output, kind, "F" if by_columns else "C")
    else:
        _check_output(result := out, plan.output, kind, casting)
    _run(expression, plan, arrays, result, kind, 1, 0, "auto", device)
    return result if out is not None or result.ndim else result[()]


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2, *, device: DeviceLike = "auto") -> Array:
    """`numpy.tensordot`, with femto's kernels, which need no transposed copies.

    `axes` is a number of a's last axes and b's first ones, or a pair of axes or of lists of axes. With this,
    `opt_einsum.contract(..., backend="femto")` runs every step in femto.
    """
    left, right = plain_array("a", a), plain_array("b", b)
    if np.result_type(left, right) not in TENSOR_TYPES:
        return np.tensordot(left, right, axes)
    if not np.iterable(axes):
        if operator.index(axes) < 0:
            raise InputError(f"axes is a number of axes, so it cannot be {axes}")
        axes = range(-axes, 0), range(axes)
    if len(axes := tuple(axes)) != 2:
        raise InputError(f"axes must be a number or a pair, not {axes}")
    in_a, in_b = _summed_axes("a", axes[0], left.ndim), _summed_axes("b", axes[1], right.ndim)
    extents = [left.shape[axis] for axis in in_a], [right.shape[axis] for axis in in_b]
    if extents[0] != extents[1]:
        raise InputError(f"the summed axes have the extents {extents[0]} in a, but {extents[1]} in b")
    of_a = [f"a{axis}" for axis in range(left.ndim)]
    of_b = [of_a[in_a[in_b.index(axis)]] if axis in in_b else f"b{axis}" for axis in range(right.ndim)]
    free = [index for index in of_a + of_b if (index in of_a) != (index in of_b)]
    expression = f"c({','.join(free)}) = a({','.join(of_a)}) * b({','.join(of_b)})"
    return np.asarray(einsum(expression, left, right, device=device))


def _summed_axes(name: str, given: Any, rank: int) -> list[int]:
    axes = [operator.index(axis) for axis in (given if np.iterable(given) else [given])]
    if not all(-rank <= axis < rank for axis in axes) or len({axis % rank for axis in axes}) < len(axes):
        raise InputError(f"{axes} are not different axes of {name}, which has {rank}")
    return [axis % rank for axis in axes]


class _Shapes(NamedTuple):
    inputs: list[Shape]  # after broadcasting
    output: Shape
    accumulates: bool


@functools.lru_cache(maxsize=1024)
def _shapes(expression: str, *shapes: Shape) -> _Shapes:
    inputs, output, accumulates, names = _core.parse_expression(expression, [len(shape) for shape in shapes])
    extents: dict[int, int] = {}
    for number, (indices, shape) in enumerate(zip(inputs, shapes, strict=True), 1):
        own: dict[int, int] = {}
        for index, extent in zip(indices, shape, strict=True):
            known = own.get(index, extents.get(index, 1))
            if extent != known and (index in own or 1 not in (extent, known)):
                raise InputError(f"index {names[index]!r} has extent {known}, but {extent} in input {number}")
            own[index] = extent
            if extents.get(index, 1) == 1:
                extents[index] = extent
    wide = [tuple(extents[index] for index in indices) for indices in (*inputs, output)]
    return _Shapes(wide[:-1], wide[-1], accumulates)


def _beta_for(plan: _Shapes, beta: complex | None, out: object) -> complex:
    if beta is None:
        beta = int(plan.accumulates)
    if out is None and beta != 0:
        raise InputError("'+=' and beta need the array to add to, as out")
    return beta


def _contract_on_device(
    call: _Call,
    expression: str,
    operands: Sequence[object],
    out: object,
    alpha: complex,
    beta: complex | None,
    algorithm: str,
) -> object:
    arrays = [call.take("an operand", operand) for operand in operands]
    plan = _shapes(expression, *(array.shape for array in arrays))
    beta, dtype = _beta_for(plan, beta, out), tensor_type(arrays[0].dtype)
    result = _empty(call.device, plan.output, dtype) if out is None else call.take("out", out)
    if others := [array.dtype for array in (*arrays, result) if array.dtype != dtype]:
        raise InputError(f"on a device, the tensors must have one type, not {dtype} and {others[0]}")
    if result.shape != plan.output:
        raise InputError(f"the result has the shape {plan.output}, but out has {result.shape}")
    if result._read_only:
        raise InputError("out is read-only")
    inputs = list(map(DeviceArray._broadcast, arrays, plan.inputs))
    _core.contract_on_device(call, expression, dtype.name, [*inputs, result], alpha, beta, algorithm)
    return result if out is None else out


def _split(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The expression and the operands, also from the form `a, [0, 1], b, [1, 2], [0, 2]`."""
    if len(arguments) < 2:
        raise InputError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], bytes):
        arguments = [arguments[0].decode("latin-1"), *arguments[1:]]
    if isinstance(arguments[0], str):
        return arguments[0].strip() or "->", arguments[1:]

    def letters(indices: Sequence[Any]) -> str:
        if any(index is not ... and index not in range(len(_LETTERS)) for index in indices):
            raise InputError(f"subscripts are whole numbers from 0 to {len(_LETTERS) - 1}, unlike {indices}")
        return "".join("..." if index is ... else _LETTERS[index] for index in indices)

    output = "->" + letters(arguments[-1]) if len(arguments) % 2 else ""
    return ",".join(map(letters, arguments[1::2])) + output or "->", arguments[:-1:2]


def _new_result(shape: Shape, dtype: np.dtype[Any], order: Literal["C", "F"]) -> Array:
    """A large one starts on a cache line, as NumPy's do not, so that the kernels write whole lines."""
    size = math.prod(shape) * dtype.itemsize
    if size < _LEAST_ALIGNED:
        return np.empty(shape, dtype, order)
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE, order=order)


def _require_array(out: object) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__!r}")


def _check_output(out: Array, shape: Shape, dtype: np.dtype[Any], casting: Casting) -> None:
    _require_array(out)
    if not np.can_cast(dtype, out.dtype, casting):
        raise TypeError(f"cannot cast the result from {dtype} to {out.dtype} by the rule {casting!r}")
    if out.shape != shape:
        raise InputError(f"the result has the shape {shape}, but out has {out.shape}")
    if not out.flags.writeable:
        raise InputError("out is read-only")


def _usable(array: Array, dtype: np.dtype[Any]) -> bool:
    # A complex array counts as aligned even if its strides are odd multiples of its parts.
    return (
        array.dtype == dtype
        and array.flags.aligned
        and (dtype.kind == "f" or not any(stride % dtype.itemsize for stride in array.strides))
    )


def _run(
    expression: str,
    plan: _Shapes,
    arrays: list[Array],
    out: Array,
    dtype: np.dtype[Any],
    alpha: complex,
    beta: complex,
    algorithm: str,
    device: DeviceLike,
) -> None:
    inputs = []
    for array, shape in zip(arrays, plan.inputs, strict=True):
        if not _usable(array, dtype) or np.may_share_memory(array, out):
            array = array.astype(dtype)
        inputs.append(array if array.shape == shape else np.broadcast_to(array, shape))
    result = out if _usable(out, dtype) else out.astype(dtype)
    _core.contract(_handle(device), expression, inputs, result, alpha, beta, algorithm)
    if result is not out:
        np.copyto(out, result, "unsafe")
