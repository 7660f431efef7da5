"""Arrays that stay on a device, and pass to and from other libraries without a copy."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from femto import _core
from femto._arguments import Array, plain_array
from femto.device import Device, DeviceLike, _device, _named, devices
from femto.errors import InputError

Shape: TypeAlias = tuple[int, ...]

# DLPack's numbers for kinds of memory and of element.
_CPU, _CUDA, _PINNED_CUDA, _ROCM, _PINNED_ROCM, _MANAGED_CUDA, _ONEAPI = 1, 2, 3, 10, 11, 13, 14
_HOST = (_CPU, _PINNED_CUDA, _PINNED_ROCM)
_BACK_ENDS = {_CUDA: "cuda", _ROCM: "hip", _ONEAPI: "sycl"}
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DEFAULT_STREAMS = {_CUDA: 1, _ROCM: 0}


class GpuArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...


class DeviceArray:
    """An array in a device's memory, which `to_device`, `from_dlpack` and calls with such arrays return.

    CuPy, PyTorch and JAX take it without a copy, through their `from_dlpack`. It does no arithmetic.
    """

    def __init__(
        self,
        device: Device,
        owner: object,
        address: int,
        shape: Sequence[int],
        dtype: DTypeLike,
        steps: Sequence[int] | None = None,
        read_only: bool = False,
    ) -> None:
        self.device, self.address, self.shape, self.dtype = device, address, tuple(shape), np.dtype(dtype)
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self._owner, self._read_only = owner, read_only
        self._steps = tuple(_row_major(self.shape) if steps is None else steps)  # in elements
        # Another library's array is ready only for the stream that it was taken for.
        self._stream: int | None = None

    def to_numpy(self) -> Array:
        """A copy in the host's memory."""
        if self.size == 0:
            return np.empty(self.shape, self.dtype)
        reaches = [(extent - 1) * step for extent, step in zip(self.shape, self._steps, strict=True)]
        before, item = -sum(reach for reach in reaches if reach < 0), self.dtype.itemsize
        memory = np.empty((sum(map(abs, reaches)) + 1) * item, np.uint8)
        _core.download(self.device._core, self._stream, self.address - before * item, memory)
        strides = [step * item for step in self._steps]
        return np.asarray(np.ndarray(self.shape, self.dtype, memory, before * item, strides), order="C")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        raise TypeError(f"this array is on {self.device.name}; to_numpy() copies it to the host")

    def __dlpack_device__(self) -> tuple[int, int]:
        return _place_of(self.device)

    def __dlpack__(self, *, stream: object = None, **options: Any) -> Any:
        self._share()
        element = (_TYPE_CODES[self.dtype.kind], 8 * self.dtype.itemsize)
        return _core.exporter_of(self, element, _place_of(self.device), self._read_only).__dlpack__(**options)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if _place_of(self.device)[0] != _CUDA:
            raise AttributeError(f"this array is on {self.device.name}, not on a CUDA device")
        self._share()
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.address, self._read_only),
            "strides": tuple(step * self.dtype.itemsize for step in self._steps),
            "stream": None,
        }

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<DeviceArray of {self.dtype} with the shape {self.shape} on {self.device.name}>"

    def _share(self) -> None:
        self._make_ready(None)
        if isinstance(self._owner, _core.DeviceMemory):
            self._owner.note_shared()

    def _make_ready(self, stream: int | None) -> None:
        if self._stream not in (None, stream):
            _core.wait_for_stream(self.device._core, self._stream)
            self._stream = None

    def _view(self, shape: Sequence[int], steps: Sequence[int]) -> "DeviceArray":
        return DeviceArray(self.device, self, self.address, shape, self.dtype, steps, self._read_only)

    def _broadcast(self, shape: Shape) -> "DeviceArray":
        own = [step if extent > 1 else 0 for extent, step in zip(self.shape, self._steps, strict=True)]
        return self._view(shape, [0] * (len(shape) - self.ndim) + own)

    def _as_matrix(self, name: str, row_axes: int) -> "DeviceArray":
        """The same memory, with the first axes as one and the others as one."""
        extents, steps = [], []
        for part in (slice(row_axes), slice(row_axes, None)):
            axes = [axis for axis in zip(self.shape[part], self._steps[part], strict=True) if axis[0] != 1]
            if self.size and any(axes[k - 1][1] != math.prod(axes[k]) for k in range(1, len(axes))):
                raise InputError(f"{name} has gaps between its axes; pass a contiguous copy")
            extents.append(math.prod(self.shape[part]))
            steps.append(axes[-1][1] if axes else 1)
        return self._view(extents, steps)


def to_device(values: ArrayLike, device: DeviceLike) -> DeviceArray:
    """A copy of a host's array in the memory of a device."""
    given = plain_array("the array", values)
    if given.dtype.kind not in _TYPE_CODES or given.dtype.char in "gG":
        raise InputError(f"a device holds numbers of up to double precision, not {given.dtype}")
    given = np.asarray(given, given.dtype.newbyteorder("="), order="C")
    array = _empty(_device(device), given.shape, given.dtype)
    _core.upload(array.device._core, given.reshape(-1).view(np.uint8), array.address)
    return array


def from_dlpack(array: object, *, stream: object = None) -> DeviceArray:
    """Another library's array where it lies, through DLPack or else `__cuda_array_interface__`."""
    return _Call([array], "auto", stream).take("the array", array)


def _row_major(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _empty(device: Device, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
    memory = _core.allocate(device._core, math.prod(shape) * np.dtype(dtype).itemsize)
    return DeviceArray(device, memory, memory.address, shape, dtype)


def _place_of(device: Device) -> tuple[int, int]:
    kinds = {name: kind for kind, name in _BACK_ENDS.items()}
    return kinds.get(device.name.partition(":")[0], _CPU), device._core.native_index


def _where(array: Any) -> tuple[int, int | None]:
    """The kind of memory, and the device's number if the array tells it."""
    if hasattr(array, "__dlpack_device__"):
        kind, number = map(int, array.__dlpack_device__())
        return (_CPU, 0) if kind in _HOST else (_CUDA if kind == _MANAGED_CUDA else kind, number)
    return (_CUDA, None) if hasattr(array, "__cuda_array_interface__") else (_CPU, 0)


def _is_on_device(array: object) -> bool:
    return isinstance(array, DeviceArray) or (not isinstance(array, np.ndarray) and _where(array)[0] != _CPU)


def _device_at(kind: int, number: int | None) -> Device:
    if kind == _CPU:
        return _named("auto")
    if kind not in _BACK_ENDS:
        raise InputError(f"femto has no back end for the array's device, which DLPack calls type {kind}")
    if kind != _ONEAPI and number is not None:
        return _named(f"{_BACK_ENDS[kind]}:{number}" if number else _BACK_ENDS[kind])
    names = [found.name for found in devices() if found.name.startswith(_BACK_ENDS[kind])]
    if number is None and len(names) > 1:
        raise InputError("the array does not tell which GPU it is on, so name that as the device")
    for name in names or [_BACK_ENDS[kind]]:
        if number in (None, _place_of(_named(name))[1]):
            return _named(name)
    raise InputError(f"the array is on SYCL's device {number}, which femto cannot use")


def _stream_handle(stream: Any, kind: int) -> int | None:
    if stream is None:
        return _DEFAULT_STREAMS.get(kind)
    if kind not in _DEFAULT_STREAMS:
        raise InputError("a stream is for arrays on a CUDA or HIP device")
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))  # CuPy's and PyTorch's
    if not hasattr(handle, "__index__") or operator.index(handle) < 0:
        raise TypeError(f"stream must be a stream of CuPy or PyTorch, or its handle, not {stream!r:.80}")
    return operator.index(handle) or _DEFAULT_STREAMS[kind]


def _refuse_stream(stream: object) -> None:
    _stream_handle(stream, _CPU)


class _Call:
    """The device and the stream of one call, which its first array on a device decides."""

    def __init__(self, arrays: Sequence[object], device: DeviceLike, stream: object) -> None:
        first = next(filter(_is_on_device, arrays), arrays[0])
        if device != "auto":
            self.device = _device(device)
        else:
            self.device = first.device if isinstance(first, DeviceArray) else _device_at(*_where(first))
        self._check_place("the array", first)
        self.stream = _stream_handle(stream, _place_of(self.device)[0])

    def take(self, name: str, array: Any) -> DeviceArray:
        """The array where it lies, ready for the call's stream."""
        self._check_place(name, array)
        if isinstance(array, DeviceArray):
            array._make_ready(self.stream)
            return array
        if not hasattr(array, "__dlpack__") and not hasattr(array, "__cuda_array_interface__"):
            raise TypeError(f"{name} has neither __dlpack__ nor __cuda_array_interface__")
        taken = (
            self._by_dlpack(name, array) if hasattr(array, "__dlpack__") else self._by_interface(name, array)
        )
        if taken.size and taken.address % taken.dtype.itemsize:
            raise InputError(f"{name} is not aligned to the size of its elements")
        taken._stream = self.stream
        return taken

    def take_or_upload(self, name: str, values: Any, dtype: DTypeLike) -> DeviceArray:
        """Only a host's array is converted to the type."""
        if not _is_on_device(values):
            return to_device(plain_array(name, values).astype(dtype, casting="same_kind"), self.device)
        array = self.take(name, values)
        if array.dtype != dtype:
            raise InputError(f"on a device, {name} must be {np.dtype(dtype)}, not {array.dtype}")
        return array

    def _check_place(self, name: str, array: object) -> None:
        (kind, number), own = _where(array), _place_of(self.device)
        if kind != own[0] or number not in (None, own[1]):
            raise InputError(f"{name} is on {_device_at(kind, number).name}, not on {self.device.name}")

    def _by_dlpack(self, name: str, array: Any) -> DeviceArray:
        if hasattr(array, "sycl_queue"):  # which only a queue of the same library could be ordered after
            array.sycl_queue.wait()
        try:
            capsule = array.__dlpack__(stream=self.stream, max_version=(1, 0))
        except TypeError:  # as the protocol prescribes, for a library from before version 1
            capsule = array.__dlpack__(stream=self.stream)
        owner, address, shape, steps, (code, bits), read_only = _core.import_capsule(capsule)
        kinds = {number: kind for kind, number in _TYPE_CODES.items()}
        if code not in kinds or bits % 8:
            raise InputError(f"{name} has a type that NumPy lacks, such as bfloat16")
        return DeviceArray(self.device, owner, address, shape, f"{kinds[code]}{bits // 8}", steps, read_only)

    def _by_interface(self, name: str, array: GpuArray) -> DeviceArray:
        told = array.__cuda_array_interface__
        dtype, strides, (address, read_only) = np.dtype(told["typestr"]), told.get("strides"), told["data"]
        if told.get("mask") is not None or dtype.kind not in _TYPE_CODES or not dtype.isnative:
            raise InputError(f"{name} must hold plain numbers, with no mask")
        if any(stride % dtype.itemsize for stride in strides or ()):
            raise InputError(f"{name} has strides that are no multiples of its elements")
        if told.get("stream") not in (None, self.stream):
            _core.wait_for_stream(self.device._core, told["stream"])
        steps = strides and [stride // dtype.itemsize for stride in strides]
        return DeviceArray(self.device, array, address, told["shape"], dtype, steps, read_only)
