"""The 47-layer geometry, calibrated hits and CLUE3D, against CMSSW's cells and the standalone CLUE3D."""

import numpy as np
import pytest
from test_hgcal import CELL
from test_tpc import read, write


def write_hits(path, detid, **columns):
    rows = np.transpose(np.broadcast_arrays(np.atleast_1d(detid), *columns.values()))
    np.savetxt(path, rows, "%.10g", ",", header=",".join(["detid", *columns]), comments="")


@pytest.fixture
def current(root):
    return ("--conditions", root / "examples/hgcal/47-layers.toml")


def test_cells_of_47_layers_are_where_cmssw_has_them(femto, tmp_path, reference, current):
    cells = read(reference / "showers/geometry47/cells.csv")
    write_hits(tmp_path / "hits.csv", cells["detid"], energy=1)
    femto("hgcal", "reconstruct", "hits.csv", *current, "--hits-out", "placed.csv")
    placed = read(tmp_path / "placed.csv")
    assert np.array_equal(placed["layer"], cells["layer"] + 46)
    np.testing.assert_allclose([placed[k] for k in "xyz"], [cells[k] for k in "xyz"], rtol=0, atol=2e-4)


def test_layers_are_turned_and_shifted(femto, tmp_path, current):
    # One cell in layers 27, 28, 34 and 35, and then at -z.
    detid = 9 << 28 | 2 << 26 | np.array([1, 2, 8, 9]) << 20 | 4 << 15 | 1 << 10 | 3 << 5 | 5
    write_hits(tmp_path / "hits.csv", np.r_[detid, detid | 1 << 25], energy=1)
    femto("hgcal", "reconstruct", "hits.csv", *current, "--hits-out", "placed.csv")
    placed = read(tmp_path / "placed.csv")
    plain, corner = placed["x"][0] + 1j * placed["y"][0], 16.74408j / np.sqrt(3)
    want = np.array([plain, plain * np.exp(-1j * np.pi / 6), plain - corner, plain + corner])
    np.testing.assert_allclose(placed["x"] + 1j * placed["y"], np.r_[want, -want.conj()], atol=1e-4)
    np.testing.assert_allclose(placed["z"][:4], [367.976, 374.281, 412.111, 418.416], atol=1e-4)


def test_simulated_showers_stay_straight_through_turned_layers(femto, tmp_path, current):
    femto("hgcal", "simulate", *current, "--particles", 6, "--no-noise", "-o", "raw.csv")
    femto("hgcal", "reconstruct", "raw.csv", *current, "--hits-out", "hits.csv")
    hits, particle = read(tmp_path / "hits.csv"), read(tmp_path / "raw.csv")["particle"]
    slope, turned = (hits["x"] + 1j * hits["y"]) / hits["z"], np.isin(hits["layer"] % 47, [27, 29, 31])
    pions = [number for number in set(particle) if np.sum(turned & (particle == number)) > 30]
    assert pions
    for own in (particle == number for number in pions):
        centres = [
            np.average(slope[rows], weights=hits["energy"][rows]) for rows in (own & turned, own & ~turned)
        ]
        assert abs(centres[0] - centres[1]) * 380 < 3


def test_given_positions_win(femto, tmp_path):
    # Two neighbours are moved apart, and a wafer that the geometry lacks comes to lie beside the first.
    detid = [CELL, CELL + 1, CELL | 15 << 10 | 15 << 15]
    write_hits(tmp_path / "hits.csv", detid, energy=[2, 1, 1], x=[50, 70, 50.5], y=0, z=322.2)
    assert femto.json("hgcal", "reconstruct", "hits.csv", "-o", "clusters.csv")["warnings"] == []
    clusters = read(tmp_path / "clusters.csv")
    assert clusters[["hits", "energy", "z"]].tolist() == [(2, 3, 322.2), (1, 1, 322.2)]
    write_hits(tmp_path / "hits.csv", detid, energy=1)
    assert "hits.csv:4: unknown DetId" in femto.error("hgcal", "reconstruct", "hits.csv")


def test_hits_of_another_design_get_a_warning(femto, tmp_path):
    last = 9 << 28 | 24 << 20
    write_hits(tmp_path / "hits.csv", [last, last | 1 << 25, CELL], energy=5, x=50, y=0, z=[520, -520, 322])
    (warning,) = femto.json("hgcal", "reconstruct", "hits.csv", "-o", "clusters.csv")["warnings"]
    assert "another design than the 50 layers" in warning
    assert list(read(tmp_path / "clusters.csv")["layer"]) == [51, 50, 101]
    assert "another design" in femto.json("hgcal", "showers", "clusters.csv")["warnings"][0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": 500, "y": 0, "z": 3221}, "hits.csv:2: this hit is more than 10 m from the centre"),
        ({"x": 50, "y": 0, "z": -322}, "hits.csv:2: this hit's z is in the other endcap"),
        ({"z": 322}, "no column 'x'"),
    ],
)
def test_bad_calibrated_hits_are_named(femto, tmp_path, columns, message):
    write_hits(tmp_path / "hits.csv", CELL, energy=1, **columns)
    assert message in femto.error("hgcal", "reconstruct", "hits.csv")


def test_cluster_times_equal_the_reference(femto, tmp_path, reference):
    """Each reference cluster becomes an event, of cells in one place whose energies give the hits' errors."""
    times, clusters = (
        read(reference / f"showers/clue3d/{name}.csv.xz") for name in ("hit_times", "clusters")
    )
    row = (np.searchsorted(clusters["event"], times["event"]) + times["cluster"]).astype(int)
    assert (np.diff(row) >= 0).all()
    noise = 0.001 * 0.32041012 / 2.06 * 8.894541 / 0.77
    signal = 5.5 / np.sqrt(np.maximum(times["time_error"] ** 2 - 0.02**2, 1e-8))
    cells = np.array([u | v << 5 for u in range(24) for v in range(24) if -12 <= v - u < 12])
    detid = CELL & ~1023 | cells[np.arange(len(row)) - np.searchsorted(row, row)]
    write_hits(tmp_path / "hits.csv", detid, event=row, energy=signal * noise, time=times["time"], x=50, y=0)
    femto("hgcal", "reconstruct", "hits.csv", "-o", "out.csv")
    ours = read(tmp_path / "out.csv")
    want = clusters[ours["event"].astype(int)]
    assert len(ours) == len(set(row)) and (want["time_error"] > 0).sum() == (clusters["time_error"] > 0).sum()
    for name in ("time", "time_error"):
        np.testing.assert_allclose(ours[name], want[name], rtol=0, atol=1e-4)


def test_showers_equal_the_standalone_program_s(femto, tmp_path, reference):
    folder = reference / "showers/clue3d"
    femto("hgcal", "showers", folder / "clusters.csv.xz", "-o", "showers.csv", "--labels", "labels.csv")
    labels, showers = read(tmp_path / "labels.csv"), read(tmp_path / "showers.csv")
    want, tracksters = read(folder / "clusters.out.csv.xz"), read(folder / "tracksters.csv.xz")
    np.testing.assert_allclose(labels["rho"], want["rho"], rtol=1e-6)
    assert np.array_equal(labels["is_seed"], want["is_seed"])

    def within_event(name, table):
        return np.where(labels[name] < 0, -1, labels[name] - np.searchsorted(table["event"], labels["event"]))

    differs = within_event("trackster", showers) != want["trackster"]
    for wrong, allowed in (
        (differs, 5),
        (within_event("nearest_higher", labels) != want["nearest_higher"], 10),
    ):
        assert np.bincount(labels["event"].astype(int), wrong).max() <= allowed
    assert np.array_equal(
        showers["seed"] - np.searchsorted(labels["event"], showers["event"]), tracksters["seed"]
    )
    same = showers["clusters"] == tracksters["clusters"]
    assert np.sum(~same) <= 2 * differs.sum()
    for name in tracksters.dtype.names[3:]:
        np.testing.assert_allclose(
            showers[name][same], tracksters[name][same], rtol=2e-5, atol=1e-4, err_msg=name
        )


def test_settings_and_numbering_of_showers(femto, tmp_path):
    line = {"energy": [1, 3, 1], "x": 80, "y": 0, "z": [325.07, 326.02, 328.04]}
    write(tmp_path / "planes.csv", layer=[52, 53, 54], **line)
    write(tmp_path / "layers.csv", layer=[3, 4, 5], **line)
    showers = ("hgcal", "showers")
    assert femto.json(*showers, "planes.csv")["energy_gev"] == 5
    assert femto.json(*showers, "layers.csv", "--first-layer", 1)["energy_gev"] == 5
    assert femto.json(*showers, "planes.csv", "--min-density", "0.6,9,9")["showers"] == 1
    assert femto.json(*showers, "planes.csv", "--min-density", 9)["showers"] == 0
    assert "layers.csv:2: layer 3 cannot be at z = 325.1 cm" in femto.error(*showers, "layers.csv")
    assert "one number, or three" in femto.error(*showers, "planes.csv", "--min-density", "1,2")
    assert "the reach in layers must be" in femto.error(*showers, "planes.csv", "--layer-reach", 6)
    write(tmp_path / "tiles.csv", layer=[52, 53, 54], tile=[0, 1, 0], **line)
    assert "tiles.csv:3: a cluster of tiles needs a radius" in femto.error(*showers, "tiles.csv")
