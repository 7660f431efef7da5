"""Parton-level events as columns."""

from dataclasses import dataclass, field

import numpy as np

from femto._arguments import Array
from femto.table import Table


class Particles(Table):
    """A table with `px`, `py`, `pz`, `e` and `mass` in GeV, and what follows from them."""

    @property
    def pt(self) -> Array:
        return np.asarray(np.hypot(self.px, self.py))

    @property
    def phi(self) -> Array:
        return np.asarray(np.arctan2(self.py, self.px))

    @property
    def eta(self) -> Array:
        """The pseudorapidity; infinite along the beam."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.arcsinh(self.pz / self.pt))

    @property
    def rapidity(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.arcsinh(self.pz / np.hypot(self.pt, self.mass)))


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """A sample of events, with an array for each quantity of the Les Houches record.

    `particles` has a row for each particle of each event: `event` (from 0), `pdg`, `status` (-1 incoming,
    1 outgoing, 2 a resonance), `mother1`, `mother2` (from 1 within the event), `colour`, `anticolour`, `px`,
    `py`, `pz`, `e`, `mass`, `helicity`, `lifetime` (in mm) and `pt_clust` (0 without MLM matching).
    `variations` maps the name of each other scale or PDF to the events' weights for it. `cross_section` and
    `error` are in pb.
    """

    particles: Particles
    weight: Array
    process: Array
    scale: Array
    alpha: Array
    alpha_s: Array
    cross_section: float
    error: float
    variations: dict[str, Array] = field(default_factory=dict)
    title: str = ""
    seed: int | None = None

    def __len__(self) -> int:
        return len(self.weight)

    def outgoing(self, *pdg: int) -> Particles:
        """The outgoing particles with these PDG codes, or all of them."""
        chosen: Array = (self.particles.status == 1) & (np.isin(self.particles.pdg, pdg) if pdg else True)
        return self.particles[chosen]

    def total(self, *pdg: int) -> Particles:
        """For each event, the sum of those particles: `events.total(11, -11).mass` is the dilepton mass."""
        parts = self.outgoing(*pdg)
        px, py, pz, e = (np.bincount(parts.event, parts[name], len(self)) for name in ("px", "py", "pz", "e"))
        mass = np.sqrt(np.maximum(0, e**2 - px**2 - py**2 - pz**2))
        return Particles(event=np.arange(len(self)), px=px, py=py, pz=pz, e=e, mass=mass)

    def __repr__(self) -> str:
        process = f" of {self.title}" if self.title else ""
        return f"<{len(self)} events{process}: {self.cross_section:.6g} +- {self.error:.2g} pb>"
