"""Time projection chambers."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from femto import _core
from femto._arguments import MAX_SEED, Array, File, choice, rereadable, whole
from femto._columns import Columns
from femto.device import DeviceLike, _handle
from femto.errors import InputError, RowError
from femto.table import Table, TableLike, _Input, _open


class Geometry(NamedTuple):
    """Units are cm, radians, time bins and kG."""

    rows: Table
    """`x,pitch,pad_width,pads` of each pad row."""
    sectors: int
    """On each side."""
    sides: int
    first_alpha: float
    drift_length: float
    cm_per_bin: float
    delay_bins: float
    bz: float
    continuous: bool
    circular_rows: bool
    """Then a row's `x` is its radius."""


class Simulation(NamedTuple):
    digits: Table
    """`[event,]sector,row,pad,time,charge4,particle`"""
    particles: Table


class Tracking(NamedTuple):
    tracks: Table
    """`[event,]track,n_clusters,t0_bins,alpha,x,y,z,sin_phi,tgl,q_over_pt,chi2,...`, with the covariance."""
    labels: Array
    """For each cluster, the number of its `track` or -1."""


class Tpc:
    """From digits to fitted tracks and compressed clusters, in ALICE's chamber or that of a TOML `geometry`.

    `bz` in kG, `drift_velocity` in cm/us and `readout` ("continuous" or "triggered") override the geometry.
    `pads` and `distortions` are calibration files. A track needs `min_clusters` (10), or `min_stiff_clusters`
    (18) if it does not curl up; by default neither is above 60% of the rows. `merge` joins its pieces.
    A column `event` separates the frames of any table, and `columns` maps a name to the column that serves as
    it, like `--column`.
    """

    def __init__(
        self,
        geometry: File | None = None,
        *,
        bz: float | None = None,
        drift_velocity: float | None = None,
        readout: str | None = None,
        pads: File | None = None,
        distortions: File | None = None,
        min_clusters: int | None = None,
        min_stiff_clusters: int | None = None,
        merge: bool = True,
        device: DeviceLike = "auto",
    ) -> None:
        continuous = None if readout is None else choice("readout", readout, ("continuous", "triggered")) == 0
        tracking = _core.TrackerConfig(
            None if min_clusters is None else whole("min_clusters", min_clusters),
            None if min_stiff_clusters is None else whole("min_stiff_clusters", min_stiff_clusters),
            bool(merge),
        )
        self._device = _handle(device)
        self._files = _core.FileLedger()
        with self._files:
            self._core = _core.Tpc(
                self._device, geometry, bz, drift_velocity, continuous, pads, distortions, tracking
            )
        rows, *numbers = self._core.geometry()
        self.geometry = Geometry(Table(rows), *numbers)

    @classmethod
    def for_file(cls, file: File, geometry: File | None = None, **settings: Any) -> Self:
        """The chamber in which to track the clusters of a .ftf file: `bz` is by default the file's.

        The file has only the field and the pads, so it needs its `geometry` unless that is ALICE's.
        """
        chamber = cls(geometry, **settings)
        bz, has_same_pads = chamber._core.compare_with(rereadable(file))
        if not has_same_pads:
            ours = "ALICE's TPC" if geometry is None else os.fspath(geometry)
            advice = "give --geometry (in Python, geometry=) with the TOML file that it was compressed with"
            raise InputError(f"{os.fspath(file)}: its sectors or pad rows are not those of {ours}; {advice}")
        if settings.get("bz") is None and bz != chamber.geometry.bz:
            return cls(geometry, **settings | {"bz": bz})
        return chamber

    def simulate(
        self,
        collisions: int = 1,
        *,
        system: str = "pbpb",
        dndeta: float | None = None,
        rate: float = 50,
        secondaries: float = 0.6,
        gas_electrons: float = 0.25,
        deposits: float = 25,
        seed: int = 1,
    ) -> Simulation:
        """Overlapping "pbpb" or "pp" collisions at `rate` kHz, at minimum bias or with a mean `dndeta`.

        Each primary comes with so many `secondaries`, looping `gas_electrons` and isolated `deposits`.
        """
        is_pp = choice("system", system, ("pbpb", "pp")) == 1
        counts = (whole("collisions", collisions), whole("seed", seed, most=MAX_SEED))
        made = self._core.simulate(*counts, is_pp, rate, dndeta, secondaries, gas_electrons, deposits)
        return Simulation(*map(Table, made))

    def clusterize(
        self, digits: TableLike, *, keep_noisy_pads: bool = False, columns: Mapping[str, str] | None = None
    ) -> Table:
        """Packed clusters from `sector,row,pad,time` and `charge4` or `adc`; `particle` is passed on."""
        return Table(self._core.clusterize(_Input(digits, columns), not keep_noisy_pads))

    def track(self, clusters: TableLike, *, columns: Mapping[str, str] | None = None) -> Tracking:
        """Finds the tracks of packed clusters, those of FILE.ftf, or points `x,y,z[,sector][,row][,qtot]`."""
        tracks, labels = self._core.track(_Input(clusters, columns))
        return Tracking(Table(tracks), labels["track"])

    def calibrate(
        self,
        clusters: TableLike,
        file: File,
        reference: TableLike | None = None,
        *,
        nodes: tuple[int, int, int] = (13, 5, 6),
        columns: Mapping[str, str] | None = None,
    ) -> dict[str, float]:
        """Measures the gains with the tracks of packed clusters, and writes a geometry FILE.toml.

        With `reference` tracks from other detectors, it also measures the drift velocity and a map of
        distortions, with so many `nodes` in x, y and z. It returns the figures of the command's JSON.
        """
        tracks = None if reference is None else _Input(reference, None)
        counts = (whole("nodes", count) for count in nodes)
        with self._files:
            return self._core.calibrate(_Input(clusters, columns), tracks, file, *counts)

    def positions(self, clusters: TableLike, tracking: Tracking | None = None) -> Table:
        """The `x,y,z` of packed clusters in the global frame, without the distortions' corrections.

        z is that for a collision at time 0, or at the time of a cluster's track where `tracking` has it.
        """
        columns, chamber = _open(clusters), self.geometry
        sector, row = columns.get("sector", "uint8"), columns.get("row", "uint8")
        if (outside := (sector >= chamber.sectors * chamber.sides) | (row >= len(chamber.rows))).any():
            raise RowError(int(np.argmax(outside)), "the sector or the row is outside the geometry")
        bins = columns.get("time64") / 64 - chamber.delay_bins
        if tracking is not None:
            bins -= np.append(tracking[0]["t0_bins"], 0)[_track_rows(tracking, columns, len(row))]
        side = np.where(sector < chamber.sectors, 1, -1)
        x, pads, width = (chamber.rows[name][row] for name in ("x", "pads", "pad_width"))
        y = side * (columns.get("pad64") / 64 - (pads - 1) / 2) * width
        local = x * np.exp(1j * y / x) if chamber.circular_rows else x + 1j * y
        turned = local * np.exp(1j * (chamber.first_alpha + 2 * np.pi / chamber.sectors * sector))
        return Table(
            x=turned.real, y=turned.imag, z=side * (chamber.drift_length - bins * chamber.cm_per_bin)
        )

    def evaluate(
        self,
        clusters: TableLike,
        particles: TableLike,
        tracking: Tracking,
        *,
        min_rows: int = 70,
        min_pt: float = 0.15,
        max_eta: float = 0.9,
    ) -> dict[str, float | None]:
        """Efficiencies, clone and fake rates, resolutions and pull widths against a simulation's truth.

        The three limits define a findable particle. A figure that nothing enters is None.
        """
        found, truth, tracks = _open(clusters), _open(particles), _open(tracking[0])
        for name in ("kind", "pt", "eta", "pt_in"):
            truth.given(name)
        row = found.get("row", "uint8")
        matched = {
            "row": row,
            "particle": _rows_named(found.get("particle", "int64"), found, truth, "particle"),
            "track": _rows_named(_labels_of(tracking, len(row)), found, tracks, "track"),
        }
        limits = (whole("min_rows", min_rows), min_pt, max_eta)
        return self._core.evaluate(Columns(matched), truth, tracks, *limits)

    def compress(
        self,
        clusters: TableLike,
        file: File,
        *,
        truncate: bool = False,
        reject: str | None = None,
        use_tracks: bool = True,
        columns: Mapping[str, str] | None = None,
    ) -> int:
        """Writes packed clusters, or those of digits, to FILE.ftf, and returns its size in bytes.

        Nothing is lost unless `truncate` rounds the charges and widths, or `reject` ("a" or "b") drops the
        clusters of soft tracks. Without `use_tracks` it is faster, and the file larger.
        """
        rejection = choice("reject", reject or "none", ("none", "a", "b"))
        if rejection and not use_tracks:
            raise InputError("rejection needs tracks")
        if not os.fspath(file).lower().endswith(".ftf"):
            raise InputError(f"the name must end in .ftf, unlike {os.fspath(file)!r}")
        with self._files:
            return self._core.compress(
                _Input(clusters, columns), file, bool(truncate), rejection, bool(use_tracks)
            )

    def decompress(self, file: File, *, event: int | None = None, recover: bool = False) -> Table:
        """The clusters of a .ftf file, or of one `event`, sorted by each column in turn.

        This needs no geometry, but tracking them does: see `for_file`. With `recover`, damage is a warning
        and the intact frames are kept.
        """
        number = None if event is None else whole("event", event, -MAX_SEED, MAX_SEED)
        return Table(_core.decompress(self._device, file, number, bool(recover)))


def _labels_of(tracking: Tracking, clusters: int) -> Array:
    labels = Columns({"labels": tracking[1]}).get("labels", "int64")
    if len(labels) != clusters:
        raise InputError(f"there are {len(labels)} labels for {clusters} clusters")
    return labels


def _track_rows(tracking: Tracking, clusters: Columns, count: int) -> Array:
    """Each cluster's row among the tracks, which may have been sorted or filtered, or else -1."""
    labels, tracks = _labels_of(tracking, count), _open(tracking[0])
    if not tracks.has("track"):
        return labels
    return _rows_named(labels, clusters, tracks, "track", may_lack=True)


def _rows_named(numbers: Array, users: Columns, table: Columns, name: str, may_lack: bool = False) -> Array:
    """For each number, the row of `table` that has it as `name` in the user's own event; -1 stays."""
    shared = [key for key in ("run", "event") if users.has(key) and table.has(key)]
    rows = len(table.get(name, "int64"))
    codes = np.zeros(rows + len(numbers), np.int64)
    for key in (*shared, name):
        values = np.append(table.get(key, "int64"), numbers if key == name else users.get(key, "int64"))
        _, ranks = np.unique(values, return_inverse=True)
        _, codes = np.unique(codes * len(codes) + ranks, return_inverse=True)
    row_of = np.full(len(codes), -1)
    row_of[codes[:rows]] = np.arange(rows)
    if (twice := row_of[codes[:rows]] != np.arange(rows)).any():
        raise RowError(int(np.argmax(twice)), f"this {name} is there twice")
    found = np.where(numbers < 0, -1, row_of[codes[rows:]])
    if not may_lack and (missing := (numbers >= 0) & (found < 0)).any():
        raise RowError(int(np.argmax(missing)), f"{name} {numbers[missing][0]} is not among the {name}s")
    return found
