"""Particle-flow clustering."""

from collections.abc import Mapping
from typing import NamedTuple

from femto import _core
from femto._arguments import MAX_SEED, File, whole
from femto.device import DeviceLike, _handle
from femto.errors import InputError
from femto.table import Table, TableLike, _Input


class Clustering(NamedTuple):
    """Units are cm and GeV. A hit is named by its row within its event, and a cluster by its seed hit."""

    clusters: Table
    """Within one depth: `event,seed,topo,iterations,hits,energy,x,y,z,parent,merged`."""
    fractions: Table
    """Each hit's share in each cluster: `event,seed,hit,fraction`."""
    merged: Table
    """After joining depths: `event,seed,parts,energy,x,y,z,depth`."""


class Pflow:
    """Clusters the hits of CMS's hadron calorimeter by CMSSW's rules, or those of another calorimeter.

    `era` is "run3", "run3-2022" or "run1". The files `channels`, `thresholds` and `bad_channels` replace or
    change its map. `shower_sigma` is in cm: by default 10, or for much smaller or larger cells by their size.
    `max_rounds` and `stopping_tolerance` end the sharing of energy.
    """

    def __init__(
        self,
        era: str = "run3",
        *,
        channels: File | None = None,
        thresholds: File | None = None,
        bad_channels: File | None = None,
        shower_sigma: float | None = None,
        max_rounds: int = 50,
        stopping_tolerance: float = 1e-8,
        device: DeviceLike = "auto",
    ) -> None:
        self._device, self._era, self._is_hcal = _handle(device), era, channels is None
        sharing = (shower_sigma, whole("max_rounds", max_rounds), stopping_tolerance)
        self._core = _core.Pflow(self._device, era, channels, thresholds, bad_channels, *sharing)

    @property
    def channels(self) -> Table:
        """Each channel's names, position and thresholds."""
        return Table(self._core.channels())

    def simulate(
        self, events: int = 1, *, pileup: float = 0, jets: int = 4, noise: bool = True, seed: int = 1
    ) -> Table:
        """Hits of jets over soft collisions. It suits examples and benchmarks, not physics."""
        if not self._is_hcal:
            raise InputError("only the built-in calorimeter can be simulated")
        counts = (whole("events", events), whole("seed", seed, most=MAX_SEED))
        return Table(
            _core.simulate_pflow(self._device, self._era, *counts, pileup, whole("jets", jets), bool(noise))
        )

    def cluster(self, hits: TableLike, *, columns: Mapping[str, str] | None = None) -> Clustering:
        """Clusters `[run,][event,]ieta,iphi,depth,energy` or `[run,][event,]detid,energy`.

        `columns` maps a name to the column that serves as it, like `--column`.
        """
        return Clustering(*map(Table, self._core.cluster(_Input(hits, columns))))
