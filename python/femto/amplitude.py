"""Squared matrix elements at tree level."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from femto import _core
from femto._arguments import MAX_SEED, Array, File, choice, plain_array, real_array, whole
from femto.arrays import DeviceArray, GpuArray, Shape, _Call, _empty, _is_on_device, _place_of, _refuse_stream
from femto.device import DeviceLike, _device, _handle
from femto.errors import InputError, RowError


class Particle(NamedTuple):
    name: str
    pdg: int
    mass: float
    width: float


class Amplitude:
    """|M|^2 of a process between single particles, such as "g g > t t~ g".

    It is summed over helicities and exact colours, averaged over the incoming ones, and divided by the
    permutations of identical outgoing particles. `parameters` such as `mt=172.5, wt=0, aS=0.12` win over the
    SLHA file `param_card`, and that over the `model`, which is "sm" or a UFO folder, with any restriction.
    With `precision="mixed"` the colour sum is in float.
    """

    def __init__(
        self,
        process: str,
        *,
        model: File | None = None,
        param_card: File | None = None,
        precision: str = "double",
        device: DeviceLike = "auto",
        **parameters: float | str,
    ) -> None:
        config = _model_with(parameters, model, param_card, precision)
        self._device = _handle(device)
        self._core = _core.Amplitude(self._device, process, config)
        self._asked_device, self._config = device, config
        self._by_place = {_place_of(_device(device)): self._core}
        self.process = process
        self.particles = [Particle(*particle) for particle in self._core.particles]
        self.diagrams = int(self._core.diagrams)

    @overload
    def __call__(
        self, momenta: GpuArray, alpha_s: object = None, *, check: bool = True, stream: object = None
    ) -> DeviceArray: ...
    @overload
    def __call__(
        self, momenta: ArrayLike, alpha_s: ArrayLike | None = None, *, check: bool = True
    ) -> Array: ...
    def __call__(
        self, momenta: Any, alpha_s: Any = None, *, check: bool = True, stream: object = None
    ) -> Any:
        """The value at each point of `momenta[..., particle, 4]`, which holds E, px, py, pz in GeV.

        The last two axes may also be one. `alpha_s` replaces the parameters' own, for all points or each.
        Unless `check` is off, the points must be on shell and conserve momentum.
        Momenta on a GPU give a `DeviceArray` there, and the work is done on the `stream`.
        """
        if _is_on_device(momenta):
            return self._on_device(
                _Call([momenta], self._asked_device, stream), momenta, alpha_s, bool(check)
            )
        _refuse_stream(stream)
        given = plain_array("momenta", momenta)
        squared = np.empty(self._shape_of_points(given.shape, np.shape(alpha_s)))
        points = real_array("a momentum", given.reshape(-1, 4 * len(self.particles)), np.float64)
        self._core.evaluate(points, _couplings(alpha_s, squared.shape), squared.reshape(-1), bool(check))
        _check_finite(squared)
        return squared[()]

    def _on_device(self, call: _Call, momenta: object, alpha_s: Any, check: bool) -> DeviceArray:
        given = call.take_or_upload("momenta", momenta, np.float64)
        shape = self._shape_of_points(given.shape, np.shape(alpha_s))
        if not _is_on_device(alpha_s):
            alpha_s = _couplings(alpha_s, shape)
        couplings = call.take_or_upload("alpha_s", alpha_s, np.float64)
        if couplings.ndim == 0:
            couplings = couplings._broadcast(shape)
        if (place := _place_of(call.device)) not in self._by_place:
            self._by_place[place] = _core.Amplitude(call.device._core, self.process, self._config)
        squared = _empty(call.device, shape, np.float64)
        matrices = given._as_matrix("momenta", len(shape)), couplings._as_matrix("alpha_s", couplings.ndim)
        if not self._by_place[place].evaluate_on_device(call, (*matrices, squared), check):
            _check_finite(squared.to_numpy())
        return squared

    def _shape_of_points(self, momenta: Shape, alpha_s: Shape) -> Shape:
        count = len(self.particles)
        if momenta[-2:] != (count, 4) and momenta[-1:] != (4 * count,):
            raise InputError(f"momenta must have the shape (..., {count}, 4), not {momenta}")
        points = momenta[: -2 if momenta[-1] == 4 else -1]
        if tuple(alpha_s) not in ((), points):
            raise InputError(f"alpha_s has the shape {alpha_s}, and the points {points}")
        return points

    def random_momenta(self, count: int, energy: float = 1500, seed: int = 1) -> Array:
        """`count` points spread over the phase space (RAMBO) at a collision energy in GeV."""
        points = np.empty((whole("count", count), len(self.particles), 4))
        self._core.random_momenta(self._device, energy, whole("seed", seed, most=MAX_SEED), points)
        return points

    def __repr__(self) -> str:
        return f"<Amplitude {self.process!r} of {self.diagrams} diagrams>"


def _couplings(alpha_s: ArrayLike | None, points: Shape) -> Array:
    values: ArrayLike = [] if alpha_s is None else np.broadcast_to(alpha_s, points).ravel()
    return real_array("alpha_s", values, np.float64)


def _check_finite(squared: Array) -> None:
    if not (finite := np.isfinite(squared)).all():
        raise RowError(int(np.argmin(finite)), "the amplitude is singular: a propagator is on its pole")


def _read_cards(
    precision: str,
    model: File | None,
    settings: Mapping[str, object],
    cards: File | None = None,
    proc_card: File | None = None,
    run_card: File | None = None,
    param_card: File | None = None,
    madspin_card: File | None = None,
    reweight_card: File | None = None,
) -> _core.GeneratorConfig:
    """What is wrong with the cards is kept in the result, to be raised with all other obstacles."""
    config = _core.GeneratorConfig()
    if choice("precision", precision, ("double", "mixed")):
        config.use_mixed_precision()
    # This one decides which inputs there are, so it must be known before any card is read.
    if scheme := [value for name, value in settings.items() if name.lower() == "complex_mass_scheme"]:
        config.set_parameter("complex_mass_scheme", str(scheme[-1]))
    prefix, process, run, parameters, madspin, reweight = (
        "" if file is None else file
        for file in (cards, proc_card, run_card, param_card, madspin_card, reweight_card)
    )
    config.read_cards(prefix, process, run, parameters, madspin, os.fsdecode(model or ""), reweight)
    return config


def _model_with(
    parameters: Mapping[str, object], model: File | None, param_card: File | None, precision: str = "double"
) -> _core.GeneratorConfig:
    config = _read_cards(precision, model, parameters, param_card=param_card)
    config.raise_obstacles()
    for name, value in parameters.items():
        config.set_parameter(name, str(value))
    return config
