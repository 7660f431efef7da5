"""CMS's high-granularity calorimeter."""

from collections.abc import Mapping
from typing import NamedTuple

from femto import _core
from femto._arguments import MAX_SEED, File, choice, whole
from femto.device import DeviceLike, _handle
from femto.table import Table, TableLike, _Input


class Reconstruction(NamedTuple):
    """Units are cm, GeV and ns. Rows and clusters count from 0 over the whole table, and -1 means none."""

    clusters: Table
    """`[run,]event,layer,cluster,seed,hits,energy,x,y,z,time,time_error`; no time is -99."""
    hits: Table
    """A row for each input row, with the columns of `--hits-out`."""


class Hgcal:
    """Turns raw hits into layer clusters by CMSSW's rules, whose defaults these are.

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
        """Calibrates and clusters `[run,][event,]detid,tdc,counts[,toa]`.

        Without `with_hits` it is faster, and the second table is empty. `columns` maps a name to the column
        that serves as it, like `--column`.
        """
        return Reconstruction(
            *map(Table, self._core.reconstruct(_Input(hits, columns), self._run, bool(with_hits)))
        )
