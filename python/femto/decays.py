"""Widths and branching ratios at tree level."""

from typing import NamedTuple

from femto import _core
from femto._arguments import File
from femto.amplitude import _model_with
from femto.device import DeviceLike, _handle


class Width(NamedTuple):
    """In GeV. `partial` has the width of each decay by the names of its products, with the largest first."""

    mass: float
    total: float
    partial: dict[tuple[str, ...], float]


def widths(
    *particles: str | int,
    model: File | None = None,
    param_card: File | None = None,
    device: DeviceLike = "auto",
    **parameters: float | str,
) -> dict[str, Width]:
    """Of particles given by their names or PDG codes, such as `widths("t", "h", mh=160)`.

    The other arguments are those of `Amplitude`.
    """
    config = _model_with(parameters, model, param_card)
    found = _core.widths(_handle(device), config, [str(particle) for particle in particles])
    return {name: Width(mass, total, partial) for name, mass, total, partial in found}
