"""Where the work runs."""

import functools
from typing import NamedTuple, TypeAlias

from femto import _core
from femto._arguments import whole


class Device:
    """A back end and its threads. Python's threads may share one.

    `name` is "auto", "cpu", "avx2", "cuda:1" and so on. A device cannot know its job, so "auto" is the CPU.
    `threads` is by default the cores that the process may use. Wherever a device is wanted, its name will do.
    """

    def __init__(self, name: str = "auto", threads: int | None = None) -> None:
        self._asked = (name, threads)
        self._core = _core.Device(name, 0 if threads is None else whole("threads", threads, 1))

    @property
    def name(self) -> str:
        """The back end that was picked."""
        return self._core.name

    @property
    def description(self) -> str:
        return self._core.description

    @property
    def threads(self) -> int:
        return self._core.threads

    def release_memory(self) -> None:
        """Gives back the memory that a GPU has kept for later calls, so that other libraries can have it."""
        self._core.release_memory()

    def __repr__(self) -> str:
        return f"Device({self.name!r}, threads={self.threads})"

    def __reduce__(self) -> tuple[type["Device"], tuple[str, int | None]]:
        return Device, self._asked


DeviceLike: TypeAlias = Device | str


class DeviceStatus(NamedTuple):
    name: str
    usable: bool
    detail: str


def devices() -> list[DeviceStatus]:
    """Every back end, with what it runs on here or why it cannot."""
    return [DeviceStatus(*status) for status in _core.list_devices()]


_named = functools.cache(Device)


def _device(device: DeviceLike) -> Device:
    if not isinstance(device, Device | str):
        raise TypeError(f"device must be a name, such as 'auto' or 'cpu', or a femto.Device, not {device!r}")
    return device if isinstance(device, Device) else _named(device)


def _handle(device: DeviceLike) -> _core.Device:
    return _device(device)._core
