"""Parton distributions."""

import numbers
import os

import numpy as np
from numpy.typing import ArrayLike

from femto import _core
from femto._arguments import Array, File, real_array, whole
from femto.device import DeviceLike, _handle
from femto.errors import InputError


class Pdf:
    """The built-in NNPDF2.3 LO, or an LHAPDF6 set by `NAME[/MEMBER]`, id or folder."""

    def __init__(self, name: File | int = "NNPDF23_lo_as_0130_qed", *, device: DeviceLike = "auto") -> None:
        self._device = _handle(device)
        text = str(name) if isinstance(name, int | numbers.Integral) else os.fspath(name)
        self._core = _core.Pdf(self._device, text)

    def xf(self, pdg: int, x: ArrayLike, q: ArrayLike) -> Array:
        """x f(x, Q) with Q in GeV, broadcast over `x` and `q`. The gluon is 21 or 0."""
        return self._evaluate(whole("pdg", pdg, least=-(2**31)), x, q)

    def alpha_s(self, q: ArrayLike) -> Array:
        """The set's own strong coupling at Q in GeV."""
        return self._evaluate(None, 1, q)

    def _evaluate(self, pdg: int | None, x: ArrayLike, q: ArrayLike) -> Array:
        fractions, scales = np.broadcast_arrays(real_array("x", x, float), real_array("q", q, float))
        if ((fractions <= 0) | (fractions > 1)).any() or (scales <= 0).any():
            raise InputError("x must be above 0 and at most 1, and q above 0")
        values = np.empty(scales.shape)
        if values.size > 0:
            self._core.evaluate(self._device, pdg, fractions.flatten(), scales.flatten(), values.reshape(-1))
        return values[()]
