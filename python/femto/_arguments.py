"""Checks of single arguments, so that a mistake gets a message and never a silent conversion."""

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from femto.errors import InputError, RowError

Array: TypeAlias = NDArray[Any]
File: TypeAlias = str | os.PathLike[str]
OnProgress: TypeAlias = Callable[[str, float], object] | None

MAX_SEED = 2**63 - 1
TENSOR_TYPES = frozenset(map(np.dtype, (np.float32, np.float64, np.complex64, np.complex128)))


def whole(name: str, value: float, least: int = 0, most: int = 2**31 - 1) -> int:
    """Also takes 1e6."""
    if not (isinstance(value, numbers.Real) and least <= value <= most and value == int(value)):
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def choice(name: str, value: str, choices: Sequence[str]) -> int:
    """The place of `value`, in any letter case."""
    if str(value).lower() not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(str(value).lower())


def as_in_a_card(value: object) -> str:
    """A setting's text. Inside a container, `str` would write NumPy's numbers with their types."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {each}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple | np.ndarray) and np.ndim(value) == 1:
        return str([each.item() if isinstance(each, np.generic) else each for each in value])
    return str(value)


def rereadable(file: File) -> File:
    if os.path.exists(file) and not (os.path.isfile(file) or os.path.isdir(file)):
        raise InputError(f"{os.fspath(file)} is read more than once, so it cannot be a pipe")
    return file


def plain_array(name: str, values: ArrayLike) -> Array:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values; fill them or leave them out")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array") from error


def tensor_type(dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in TENSOR_TYPES:
        raise InputError(f"tensors are float32, float64, complex64 or complex128, not {np.dtype(dtype)}")
    return np.dtype(dtype)


def tensor_values(name: str, values: ArrayLike, dtype: np.dtype[Any]) -> Array:
    """Of this type and side by side in memory. They may be rounded, but lose no imaginary part."""
    given = plain_array(name, values)
    if not np.can_cast(given.dtype, dtype, "same_kind"):
        raise InputError(f"{name} has the type {given.dtype}, which does not fit into {dtype}")
    return np.require(given, dtype, ["C", "A"])


def real_array(name: str, values: ArrayLike, dtype: DTypeLike) -> Array:
    """Finite values of exactly this type, side by side in memory. Copies only what is not so already."""
    given = plain_array(name, values)
    if given.dtype.kind == "O" and all(isinstance(value, numbers.Real) for value in given.flat):
        given = np.array(given.tolist())
    if given.dtype.kind not in "biuf" and given.size > 0:
        raise InputError(f"{name} must hold real numbers, but its type is {given.dtype}")
    with np.errstate(all="ignore"):
        array: Array = np.require(given, dtype, ["C", "A"])
    if array.dtype.kind == "f":
        good, kind = np.isfinite(array), f"a finite {array.dtype}"
    elif np.can_cast(given.dtype, array.dtype):
        return array
    else:
        limits = np.iinfo(array.dtype)
        good = (array == given) & ((array < 0) == (given < 0))
        kind = f"a whole number from {limits.min} to {limits.max}"
    if not good.all():
        place = np.unravel_index(np.argmin(good), good.shape)
        cause = f"{name} is {given[place]}, which is not {kind}"
        raise RowError(int(place[0]), cause) if place else InputError(cause)
    return array
