"""Other fields, rows and pads, dE/dx and the calibration, all against the truth of simulations."""

import numpy as np
import pytest
from test_tpc import read, slow, write

ONLY_PRIMARIES = ("--secondaries", 0, "--gas-electrons", 0, "--deposits", 0)


def simulate(femto, flaws, *flags):
    femto(
        "tpc", "simulate", *flaws, *ONLY_PRIMARIES, "-o", "digits.h5", "--particles", "particles.csv", *flags
    )


def reconstruct(femto, *flags, min_rows=70):
    femto("tpc", "clusterize", "digits.h5", "-o", "clusters.csv", *flags)
    femto("tpc", "track", "clusters.csv", "-o", "tracks.csv", "--labels", "labels.csv", *flags)
    files = ("--particles", "particles.csv", "--tracks", "tracks.csv", "--labels", "labels.csv")
    return femto.json("tpc", "evaluate", "clusters.csv", *files, "--min-rows", min_rows, *flags)


def ionisation_of_pions(folder):
    """dE/dx over the Bethe-Bloch curve and |tgl|, for long tracks of 0.3 to 1.5 GeV; most are pions."""
    tracks = read(folder / "tracks.csv")
    momentum = np.hypot(1, tracks["tgl"]) / abs(tracks["q_over_pt"])
    chosen = (tracks["n_fitted"] >= 60) & (momentum > 0.3) & (momentum < 1.5)
    beta_gamma = momentum[chosen] / 0.13957
    power = (beta_gamma / np.hypot(1, beta_gamma)) ** 2.05873
    curve = 0.0820172 * (9.94795 - power - np.log(8.97292e-5 + beta_gamma**-1.65272)) / power
    charge = tracks["dedx"][chosen] / curve
    near = abs(np.log(charge / np.median(charge))) < 0.3
    return charge[near], abs(tracks["tgl"][chosen][near])


def z_errors_of_primaries(folder):
    """In cm, from the times of the tracks whose middle cluster is of a findable primary."""
    tracks, particles = read(folder / "tracks.csv"), read(folder / "particles.csv")
    labels, clusters = read(folder / "labels.csv")["track"], read(folder / "clusters.csv")
    owners = clusters["particle"]
    crossed = np.unique(np.column_stack([owners, clusters["row"]])[owners >= 0], axis=0)[:, 0]
    rows = np.bincount(crossed.astype(int), minlength=len(particles))
    order = np.argsort(labels, kind="stable")
    middles = np.searchsorted(labels[order], tracks["track"]) + tracks["n_clusters"].astype(int) // 2
    owner = owners[order][middles].astype(int)
    truth = particles[owner]
    chosen = (owner >= 0) & (truth["kind"] == 0) & (truth["pt"] > 0.15) & (abs(truth["eta"]) < 0.9)
    chosen &= (tracks["n_clusters"] >= 20) & (rows[owner] >= 70)
    assert chosen.sum() > 700
    return 0.516 * (tracks["t0_bins"] - truth["t0_bins"])[chosen]


def width(values):
    return np.ptp(np.quantile(values, [0.1587, 0.8413])) / 2 / np.median(values)


@pytest.fixture
def small(root):
    return ("--geometry", root / "examples/tpc/small-chamber.toml")


@slow
def test_loopers_of_a_strong_field_are_joined(femto, tmp_path):
    simulate(femto, ("--collisions", 6, "--dndeta", 120, "--seed", 3), "--bz", 14)
    result = reconstruct(femto, "--bz", 14)
    assert result["findable_primaries"] > 700 and result["efficiency"] > 0.997
    assert result["clone_rate"] < 0.012 and result["fake_rate"] < 0.002
    assert np.mean(abs(z_errors_of_primaries(tmp_path)) > 30) < 0.01
    charge, steepness = ionisation_of_pions(tmp_path)
    for chosen in (steepness < 0.3, (steepness > 0.3) & (steepness < 0.9), steepness > 0.9):
        assert np.median(charge[chosen]) == pytest.approx(54, rel=0.03)


@slow
@pytest.mark.parametrize(
    "crowd", [("--collisions", 20, "--dndeta", 60, "--rate", 1), ("--collisions", 3, "--dndeta", 2000)]
)
def test_dedx_does_not_depend_on_the_occupancy(femto, tmp_path, crowd):
    femto("tpc", "simulate", *crowd, "--sectors", 2, "-o", "digits.h5")
    femto("tpc", "clusterize", "digits.h5", "-o", "clusters.h5")
    femto("tpc", "track", "clusters.h5", "-o", "tracks.csv")
    assert np.median(ionisation_of_pions(tmp_path)[0]) == pytest.approx(54, rel=0.03)


@slow
@pytest.mark.parametrize("sample", ["light", "dense"])
def test_dedx_of_another_simulation(femto, tmp_path, reference, sample):
    femto("tpc", "track", reference / f"tpc/sim_{sample}_clusters.csv.xz", "-o", "tracks.csv")
    charge, steepness = ionisation_of_pions(tmp_path)
    for chosen in (steepness < 0.4, steepness > 0.4):
        assert np.median(charge[chosen]) == pytest.approx(54, rel=0.03)


@slow
def test_a_simulated_sample_is_tracked_without_dead_rows_or_half_of_its_clusters(femto, tmp_path):
    femto("tpc", "simulate", "--dndeta", 100, "-o", "digits.h5", "--particles", "particles.csv")
    femto("tpc", "clusterize", "digits.h5", "-o", "clusters.csv")
    clusters = read(tmp_path / "clusters.csv")
    for kept in (clusters["row"] % 5 != 0, np.random.default_rng(1).random(len(clusters)) < 0.5):
        write(tmp_path / "thin.csv", **{name: clusters[name][kept] for name in clusters.dtype.names})
        femto("tpc", "track", "thin.csv", "-o", "tracks.csv", "--labels", "labels.csv")
        files = ("--particles", "particles.csv", "--tracks", "tracks.csv", "--labels", "labels.csv")
        result = femto.json("tpc", "evaluate", "thin.csv", *files, "--min-rows", 35)
        assert result["findable_primaries"] > 150 and result["efficiency"] > 0.98


@slow
def test_circular_rows(femto, tmp_path, root):
    geometry = ("--geometry", root / "examples/tpc/sphenix-like.toml", "--readout", "triggered")
    simulate(femto, ("--collisions", 4, "--dndeta", 80), *geometry)
    result = reconstruct(femto, *geometry, min_rows=24)
    assert result["findable_primaries"] > 400 and result["efficiency"] > 0.98
    assert result["clone_rate"] < 0.02 and result["pt_resolution"] < 0.02
    for pull in result["pulls"].values():
        assert 0.7 < pull["width"] < 1.3 and abs(pull["median"]) < 0.4


def test_points_on_circular_rows(femto, tmp_path, root):
    radius = np.r_[31.4 + 0.57 * np.arange(16), 41.7 + 1.02 * np.arange(16), 58.9 + 1.1 * np.arange(16)]
    curvature = -2.99792458e-4 * 14 * 2.5
    half_turn = np.arcsin(curvature * radius / 2)
    place = radius * np.exp(1j * (0.5 + half_turn))  # over a sector's edge
    write(tmp_path / "points.csv", x=place.real, y=place.imag, z=3 + 0.4 * 2 * half_turn / curvature)
    femto(
        "tpc",
        "track",
        "points.csv",
        "--geometry",
        root / "examples/tpc/sphenix-like.toml",
        "-o",
        "tracks.csv",
    )
    (track,) = read(tmp_path / "tracks.csv")
    assert track["n_clusters"] >= 47
    assert (track["q_over_pt"], track["tgl"]) == pytest.approx((2.5, 0.4), rel=0.002)


@slow
def test_tracks_are_followed_over_dead_pads(femto, tmp_path, small):
    sector, row, pad = np.mgrid[:24, 25:55, :48].reshape(3, -1)
    write(tmp_path / "dead.csv", sector=sector, row=row, pad=pad, correction=0)
    (tmp_path / "chamber.toml").write_text(small[1].read_text() + '[calibration]\npads = "dead.csv"\n')
    geometry = ("--geometry", "chamber.toml", "--readout", "triggered")
    simulate(femto, ("--collisions", 3, "--dndeta", 60), *geometry)
    result = reconstruct(femto, *geometry, min_rows=45)
    assert result["findable_primaries"] > 200 and result["efficiency"] > 0.99 and result["clone_rate"] < 0.02
    # Without merging, only the map can carry a track over the hole.
    unmerged = ("tpc", "track", "clusters.csv", *small, "--readout", "triggered", "--no-merging")
    assert femto.json(*unmerged, "--pads", "dead.csv")["tracks"] < 0.8 * femto.json(*unmerged)["tracks"]


def test_digits_may_be_in_adc_counts(femto, tmp_path, small):
    femto("tpc", "simulate", *small, "--dndeta", 10, "--sectors", 2, "-o", "digits.csv")
    digits = read(tmp_path / "digits.csv")
    place = {name: digits[name] for name in ("sector", "row", "pad", "time", "particle")}
    write(tmp_path / "counts.csv", **place, adc=digits["charge4"] / 4)
    for name in ("digits", "counts"):
        femto("tpc", "clusterize", f"{name}.csv", *small, "-o", f"{name}-clusters.csv")
    assert len(read(tmp_path / "counts-clusters.csv")) > 100
    assert (tmp_path / "counts-clusters.csv").read_text() == (tmp_path / "digits-clusters.csv").read_text()
    write(tmp_path / "counts.csv", **place, adc=digits["charge4"] / 4 - 80)
    assert "subtract the pedestal" in femto.error("tpc", "clusterize", "counts.csv", *small)


@slow
def test_calibration_restores_the_resolutions(femto, tmp_path, small):
    chamber = (*small, "--bz", 10, "--readout", "triggered")
    sample = ("--collisions", 60, "--dndeta", 300, "--sectors", 2)
    simulate(femto, sample, *chamber)
    sound, sound_dedx = reconstruct(femto, *chamber), width(ionisation_of_pions(tmp_path)[0])
    flaws = (
        "--gain-spread",
        0.1,
        "--distortion-size",
        1,
        "--drift-velocity",
        2.58 * 1.01,
        "--pads-out",
        "true.csv",
    )
    simulate(femto, (*sample, *flaws), *chamber)
    assert reconstruct(femto, *chamber)["pt_resolution"] > 5 * sound["pt_resolution"]

    found = femto.json(
        "tpc", "calibrate", "clusters.csv", *chamber, "--reference", "particles.csv", "-o", "new.toml"
    )
    assert found["drift_velocity"] == pytest.approx(2.58 * 1.01, rel=0.002)
    assert found["gain_spread"] == pytest.approx(0.1, abs=0.02)
    true, measured = (
        np.loadtxt(tmp_path / name, delimiter=",", skiprows=1, max_rows=15000)[:, 3]
        for name in ("true.csv", "new-pads.csv.gz")
    )
    assert np.polyfit(np.log(measured), np.log(true), 1)[0] == pytest.approx(1, abs=0.25)
    old_clusters = ("tpc", "calibrate", "clusters.csv", "--geometry", "new.toml", "-o", "twice.toml")
    assert "count twice" in femto.error(*old_clusters)
    mended = reconstruct(femto, "--geometry", "new.toml")
    assert mended["pt_resolution"] < 1.1 * sound["pt_resolution"]
    assert width(ionisation_of_pions(tmp_path)[0]) < 1.1 * sound_dedx
    assert all(pull["width"] < 1.2 * sound["pulls"][name]["width"] for name, pull in mended["pulls"].items())

    # femto's own tracks have the other form of a reference, and agree with the clusters that they came from.
    again = femto.json(
        "tpc",
        "calibrate",
        "clusters.csv",
        "--geometry",
        "new.toml",
        "--reference",
        "tracks.csv",
        "-o",
        "again.toml",
    )
    assert again["matched_tracks"] > 0.9 * found["matched_tracks"]
    assert again["drift_velocity"] == pytest.approx(found["drift_velocity"], rel=0.001)


def test_a_calibration_needs_tracks(femto, tmp_path, small):
    simulate(femto, ("--dndeta", 10, "--sectors", 2), *small)
    femto("tpc", "clusterize", "digits.h5", *small, "-o", "clusters.csv")
    command = ("tpc", "calibrate", "clusters.csv", *small, "-o")
    assert "a calibration needs 100" in femto.error(*command, "new.toml")
    assert "must end in .toml" in femto.error(*command, "new.csv")
    assert "no column 'alpha'" in femto.error(*command, "new.toml", "--reference", "clusters.csv")
    write(
        tmp_path / "two.csv",
        event=[1, 2],
        **dict.fromkeys(("alpha", "x", "y", "z", "sin_phi", "tgl", "q_over_pt", "t0_bins"), [0, 0]),
    )
    assert "of several events" in femto.error(*command, "new.toml", "--reference", "two.csv")
    assert "2 or more nodes" in femto.error(*command, "new.toml", "--nodes-y", 1)


@slow
@pytest.mark.parametrize("name, rows", [("alice-run1", 70), ("small-chamber", 40), ("sphenix-like", 24)])
def test_every_example_geometry_has_unit_pulls(femto, tmp_path, root, name, rows):
    geometry = ("--geometry", root / f"examples/tpc/{name}.toml", "--readout", "triggered")
    simulate(femto, ("--collisions", 4, "--dndeta", 80), *geometry)
    for pull in reconstruct(femto, *geometry, min_rows=rows)["pulls"].values():
        assert 0.7 < pull["width"] < 1.3 and abs(pull["median"]) < 0.4


def helices(step, count=20):
    """Points at even steps along each path, as Geant4 gives them, with a charge of 100 for each cm."""
    random = np.random.default_rng(1)
    q_over_pt = random.uniform(0.5, 4, (count, 1)) * random.choice([-1, 1], (count, 1))
    tgl, phi = random.uniform(-0.9, 0.9, (count, 1)), random.uniform(0, 2 * np.pi, (count, 1))
    path, curvature = np.arange(0, 320, step), 2.99792458e-4 * 5.00668 * q_over_pt
    place = np.exp(1j * phi) * (np.exp(1j * curvature * path) - 1) / (1j * curvature)
    inside = (abs(place) > 84) & (abs(place) < 247)
    x, y, z = (v[inside] + random.normal(0, 0.08, inside.sum()) for v in (place.real, place.imag, tgl * path))
    owner = np.nonzero(inside)[0]
    return {"x": x, "y": y, "z": z, "qtot": 100 * step * np.hypot(1, tgl[owner, 0])}, owner, q_over_pt[:, 0]


@pytest.mark.parametrize("step", [1, 0.7, 0.5, 0.2, 0.05])
def test_steps_finer_than_the_rows_make_one_track(femto, tmp_path, step):
    points, owner, q_over_pt = helices(step)
    write(tmp_path / "steps.csv", **points)
    femto("tpc", "track", "steps.csv", "-o", "tracks.csv", "--labels", "labels.csv")
    tracks, labels = read(tmp_path / "tracks.csv"), read(tmp_path / "labels.csv")["track"].astype(int)
    assert len(tracks) == len(q_over_pt)
    own = np.array([np.median(labels[owner == i]) for i in range(len(q_over_pt))], int)
    assert np.mean(labels == own[owner]) > 0.95
    assert tracks["q_over_pt"][own] == pytest.approx(q_over_pt, rel=0.03, abs=0.02)
    if step < 0.1:
        assert np.median(tracks["dedx"]) == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize("by_radius", [False, True])
def test_the_points_of_two_close_particles_stay_apart(femto, tmp_path, by_radius):
    points, *_ = helices(1.6)
    twins = {name: np.tile(points[name], 2) for name in "xyz"}
    for name, shift in (("x", 0.1), ("z", 0.45)):
        twins[name][len(points["x"]) :] += shift
    order = np.argsort(np.hypot(twins["x"], twins["y"])) if by_radius else slice(None)
    write(tmp_path / "twins.csv", **{name: values[order] for name, values in twins.items()})
    femto("tpc", "track", "twins.csv", "-o", "tracks.csv")
    # Joined in pairs, the points would give half as many hits at most.
    assert read(tmp_path / "tracks.csv")["n_clusters"].sum() > 2 / 3 * len(twins["x"])


def test_the_unit_of_the_charges_of_points_changes_only_dedx(femto, tmp_path):
    points, *_ = helices(1.5)
    for name, factor in (("small", 2**-10), ("large", 16)):
        write(tmp_path / "points.csv", **points | {"qtot": factor * points["qtot"]})
        femto("tpc", "track", "points.csv", "-o", f"{name}.csv")
    small, large = read(tmp_path / "small.csv"), read(tmp_path / "large.csv")
    assert len(small) == 20 and (small["q_over_pt"] == large["q_over_pt"]).all()
    assert large["dedx"] == pytest.approx(2**14 * small["dedx"], rel=1e-3)


def test_clusters_long_after_their_trigger_are_refused(femto, tmp_path):
    header = "sector,row,time64,pad64,sigma_time32,sigma_pad32,qmax,qtot,flags\n"
    (tmp_path / "in.csv").write_text(
        header + "".join(f"0,0,{64 * time},640,9,9,9,9,0\n" for time in (900, 5000))
    )
    assert "in.csv:3: time bin 5000" in femto.error("tpc", "track", "in.csv", "--readout", "triggered")
    assert femto.json("tpc", "track", "in.csv")["clusters"] == 2
    (tmp_path / "window.toml").write_text("[readout]\ncontinuous = false\ntime_bins = 6000\n")
    assert femto.json("tpc", "track", "in.csv", "--geometry", "window.toml")["clusters"] == 2


@pytest.mark.parametrize(
    "x, z", [((850, 2500), 2500), ((0, 2500), 2500), ((0.85, 2.5), 2.5), ((-250, 250), 250)]
)
def test_a_map_in_other_units_or_the_global_frame_is_refused(femto, tmp_path, x, z):
    write(tmp_path / "points.csv", x=[100], y=[0], z=[1])
    zeros = dict.fromkeys(("y", "dx", "dy", "dz"), np.zeros(4))
    write(tmp_path / "map.csv", x=np.tile(x, 2), z=[0, 0, z, z], **zeros)
    assert "a map is in cm" in femto.error("tpc", "track", "points.csv", "--distortions", "map.csv")


@slow
def test_the_delay_and_the_charges_follow_the_sampling(femto, tmp_path):
    (tmp_path / "fast.toml").write_text("[readout]\ncontinuous = false\ntime_bin_us = 0.1\n")
    simulate(femto, ("--collisions", 2, "--dndeta", 80), "--geometry", "fast.toml")
    result = reconstruct(femto, "--geometry", "fast.toml")
    assert result["pulls"]["z"]["width"] < 1.4 and 0.85 < result["pulls"]["y"]["width"] < 1.12
    # The scaled mip_charge gives nearly every track the mass that the measured one does.
    tracks = read(tmp_path / "tracks.csv")
    measured = np.median(ionisation_of_pions(tmp_path)[0])
    (tmp_path / "fast.toml").write_text((tmp_path / "fast.toml").read_text() + f"mip_charge = {measured}\n")
    reconstruct(femto, "--geometry", "fast.toml")
    assert np.mean(np.isin(read(tmp_path / "tracks.csv")["q_over_pt"], tracks["q_over_pt"])) > 0.97
