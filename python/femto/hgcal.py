"""CMS's high-granularity calorimeter."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from femto import _core
from femto._arguments import MAX_SEED, File, choice, whole
from femto.device import DeviceLike, _handle
from femto.errors import InputError
from femto.table import Table, TableLike, _Input


class Reconstruction(NamedTuple):
    """Units are cm, GeV and ns. Rows and clusters count from 0 over the whole table, and -1 means none."""

    clusters: Table
    """`[run,]event,layer,cluster,seed,hits,energy,x,y,z,time,time_error,tile,radius`; no time is -99."""
    hits: Table
    """A row for each input row, with the columns of `--hits-out`."""


class Showers(NamedTuple):
    """Rows and showers count from 0 over the whole table, and -1 means none."""

    showers: Table
    """`[run,]event,trackster,seed,clusters,energy,em_energy,x,y,z,axis_x,axis_y,axis_z,...`, with times."""
    labels: Table
    """A row for each cluster: `[run,]event,trackster,rho,nearest_higher,is_seed`."""


ByRegion = float | Sequence[float] | None
"""One value, or one each for CE-E, CE-H's silicon and the tiles. None is CMSSW's."""


class Hgcal:
    """Turns hits into layer clusters and showers by CMSSW's rules, whose defaults these are.

    `conditions` is a TOML file of geometry and constants, and `run` picks among its intervals for a table
    that has no such column. `noise_cut` and `seed_threshold` are in sigma, `silicon_radius` in cm,
    `scintillator_radius` in eta and phi, and `outlier_factor` in radii. `scintillator_rule` is "2x2" or
    "all".
    """

    def __init__(
        self,
        conditions: File | None = None,
        *,
        run: int | None = None,
        noise_cut: float = 3,
        seed_threshold: float = 9,
        silicon_radius: float = 1.3,
        scintillator_radius: float = 0.0315,
        outlier_factor: float = 2,
        scintillator_rule: str = "2x2",
        device: DeviceLike = "auto",
    ) -> None:
        two_by_two = choice("scintillator_rule", scintillator_rule, ("2x2", "all")) == 0
        radii = (silicon_radius, scintillator_radius, outlier_factor)
        config = _core.HgcalConfig(noise_cut, seed_threshold, *radii, two_by_two)
        self._run = None if run is None else whole("run", run, most=MAX_SEED)
        self._core = _core.Hgcal(_handle(device), config, conditions)

    def simulate(
        self, events: int = 1, *, pileup: float = 0, particles: int = 4, noise: bool = True, seed: int = 1
    ) -> Table:
        """Raw hits of hard photons and pions over soft collisions, with `particle` and `true_energy`.

        It suits examples and benchmarks, not physics.
        """
        counts = (whole("events", events), whole("seed", seed, most=MAX_SEED))
        return Table(
            self._core.simulate(*counts, pileup, whole("particles", particles), bool(noise), self._run)
        )

    def reconstruct(
        self, hits: TableLike, *, with_hits: bool = True, columns: Mapping[str, str] | None = None
    ) -> Reconstruction:
        """Clusters `[run,][event,]detid,tdc,counts[,toa]`, or `detid,energy[,time][,x,y,z]`.

        Without `with_hits` it is faster, and the second table is empty. `columns` maps a name to the column
        that serves as it, like `--column`.
        """
        return Reconstruction(
            *map(Table, self._core.reconstruct(_Input(hits, columns), self._run, bool(with_hits)))
        )

    def showers(
        self,
        clusters: TableLike,
        *,
        density_radius: ByRegion = None,
        seeding_distance: ByRegion = None,
        outlier_distance: ByRegion = None,
        neighbour_weight: ByRegion = None,
        min_density: ByRegion = None,
        min_own_share: ByRegion = None,
        layer_reach: ByRegion = None,
        min_hits: ByRegion = None,
        min_clusters: ByRegion = None,
        own_layer_in_density: bool = False,
        own_layer_in_links: bool = False,
        first_layer: int | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Showers:
        """Joins layer clusters into showers with CLUE3D. The settings are those of `femto hgcal showers`."""
        distances = (density_radius, seeding_distance, outlier_distance)
        limits = (neighbour_weight, min_density, min_own_share, layer_reach, min_hits, min_clusters)
        found = self._core.showers(
            _Input(clusters, columns),
            self._run,
            None if first_layer is None else whole("first_layer", first_layer),
            [_by_region(setting) for setting in (*distances, *limits)],
            bool(own_layer_in_density),
            bool(own_layer_in_links),
        )
        return Showers(*map(Table, found))


def _by_region(setting: ByRegion) -> list[float]:
    if setting is None:
        return []
    if np.shape(setting) not in ((), (3,)):
        raise InputError(
            "a setting of the showers is one number, or three: for CE-E, CE-H's silicon and the tiles"
        )
    return [float(value) for value in np.broadcast_to(setting, 3)]
