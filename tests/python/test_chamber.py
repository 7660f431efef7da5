from pathlib import Path

import numpy as np
import pytest

import femto


@pytest.mark.parametrize("readout", ["continuous", "triggered"])
def test_the_chain_agrees_with_the_command(command, assert_same, readout):
    detector = ("--readout", readout, "--bz", -4, "--drift-velocity", 2.7)
    sample = ("--collisions=2", "--dndeta=3", "--seed=5", "--rate=20", "--deposits=9", "--secondaries=0.4")
    command("tpc", "simulate", *detector, *sample, "-o", "digits.csv", "--particles", "particles.csv")
    command("tpc", "clusterize", "digits.csv", *detector, "-o", "clusters.csv")
    command(
        "tpc", "track", "clusters.csv", *detector, "--min-clusters=12", "-o", "tracks.csv", "--labels=l.csv"
    )
    files = ("--particles=particles.csv", "--tracks=tracks.csv", "--labels=l.csv")
    figures = command.json("tpc", "evaluate", "clusters.csv", *detector, *files, "--min-pt=0.2")

    chamber = femto.Tpc(readout=readout, bz=-4, drift_velocity=2.7, min_clusters=12)
    digits, particles = chamber.simulate(2, dndeta=3, seed=5, rate=20, deposits=9, secondaries=0.4)
    clusters = chamber.clusterize(digits)
    tracking = chamber.track(clusters)
    for name, ours in {"digits": digits, "particles": particles, "clusters": clusters}.items():
        assert_same(ours, f"{name}.csv")
    assert_same(tracking.tracks, "tracks.csv")
    assert_same(femto.Table(track=tracking.labels), "l.csv", besides=["event"])
    figures |= {f"pull_{name}": pull["width"] for name, pull in figures["pulls"].items()}
    ours = chamber.evaluate(clusters, particles[::-1], tracking, min_pt=0.2)
    assert ours == pytest.approx({name: figures[name] for name in ours}) and ours["efficiency"] > 0.8
    with pytest.raises(femto.RowError, match="is not among the particles"):
        chamber.evaluate(clusters, particles[:1], tracking)


@pytest.fixture(scope="module")
def frame():
    chamber = femto.Tpc(readout="triggered")
    digits, particles = chamber.simulate(2, dndeta=4, seed=1)
    return chamber, digits, particles, chamber.clusterize(digits)


def test_positions_are_where_the_particles_were(frame):
    chamber, _, particles, clusters = frame
    points = chamber.positions(clusters)
    stiff = particles[(particles.event == 1) & (particles.pt_in > 0.3) & (np.abs(particles.tgl_in) < 0.9)]
    assert len(stiff) > 3
    for number, x, y, z, phi, tgl in np.asarray(
        stiff[["particle", "x_in", "y_in", "z_in", "phi_in", "tgl_in"]]
    ):
        own = points[(clusters.event == 1) & (clusters.particle == number)]
        steps = np.column_stack([own.x - x, own.y - y, own.z - z])
        from_tangent = np.cross(steps, [np.cos(phi), np.sin(phi), tgl]) / np.hypot(1, tgl)
        assert np.linalg.norm(from_tangent, axis=1).min() < 0.5
    points.event = clusters.event
    assert np.mean((chamber.track(points).labels >= 0) == (chamber.track(clusters).labels >= 0)) > 0.95


def test_compression(frame, command, assert_same):
    chamber, digits, _, clusters = frame
    clusters.write("clusters.h5")
    for options, flags in [({}, ()), ({"truncate": True, "reject": "b"}, ("--truncate", "--reject=b"))]:
        command("tpc", "compress", "clusters.h5", "--readout=triggered", *flags, "-o", "theirs.ftf")
        assert chamber.compress(clusters, "ours.ftf", **options) == Path("theirs.ftf").stat().st_size
        assert Path("ours.ftf").read_bytes() == Path("theirs.ftf").read_bytes()
    chamber.compress(digits, "ours.ftf", use_tracks=False)
    assert (np.asarray(chamber.decompress("ours.ftf")) == np.asarray(clusters[list(clusters)[:-1]])).all()
    assert len(chamber.decompress("ours.ftf", event=1)) == np.sum(clusters.event == 1)

    damaged = bytearray(Path("ours.ftf").read_bytes())
    damaged[len(damaged) * 7 // 8] ^= 1
    Path("ours.ftf").write_bytes(damaged)
    with pytest.raises(femto.InputError, match="ours.ftf"):
        chamber.decompress("ours.ftf")
    with pytest.warns(femto.FemtoWarning):
        assert set(chamber.decompress("ours.ftf", recover=True).event) == {0}


def test_no_rows_and_bad_rows(frame):
    chamber, digits, _, clusters = frame
    assert list(chamber.clusterize(digits[:0])) == list(clusters)
    assert len(chamber.track(clusters[:0]).labels) == 0
    bad = femto.Table(
        clusters, row=np.where(np.arange(len(clusters)) == len(clusters) - 2, 200, clusters.row)
    )
    for call in (chamber.track, chamber.positions):
        with pytest.raises(femto.RowError, match=f"row {len(clusters) - 2}: "):
            call(bad)
    with pytest.raises(femto.InputError, match="column 'pad' is -1"):
        chamber.clusterize(femto.Table(digits[:1], pad=[-1]))
    with pytest.raises(femto.InputError, match="clusterize them first"):
        chamber.track(digits)


def test_calibration_agrees_with_the_command(command, root, tmp_path):
    geometry = root / "examples/tpc/small-chamber.toml"
    chamber = femto.Tpc(geometry)
    digits, particles = chamber.simulate(dndeta=60, secondaries=0, gas_electrons=0, deposits=0)
    clusters = chamber.clusterize(digits)
    figures = chamber.calibrate(clusters, "a.toml", particles, nodes=(2, 2, 2))
    assert figures["matched_tracks"] > 100 and figures["drift_velocity"] == pytest.approx(2.58, rel=0.003)
    clusters.write("clusters.h5")
    flags = ("--geometry", geometry, "-o", "b.toml")
    command("tpc", "calibrate", "clusters.h5", *flags)
    assert (tmp_path / "a-pads.csv.gz").read_bytes() == (tmp_path / "b-pads.csv.gz").read_bytes()
    assert femto.Tpc("a.toml").geometry.rows.x == pytest.approx(chamber.geometry.rows.x)


def test_the_field_comes_back_from_a_compressed_file(command):
    chamber = femto.Tpc(bz=2)
    clusters = chamber.clusterize(chamber.simulate(dndeta=5, deposits=0).digits)
    chamber.compress(clusters, "frame.ftf")
    expected = chamber.track(clusters).tracks.q_over_pt
    assert len(expected) > 10
    command("tpc", "track", "frame.ftf", "-o", "direct.csv")
    command("tpc", "decompress", "frame.ftf", "-o", "clusters.csv")
    command("tpc", "track", "clusters.csv", "--bz", 2, "-o", "tracks.csv")
    for file in ("direct.csv", "tracks.csv"):
        assert femto.read_table(file).q_over_pt == pytest.approx(expected, rel=1e-6)
    assert (femto.Tpc.for_file("frame.ftf").track("frame.ftf").tracks.q_over_pt == expected).all()
    with pytest.raises(femto.InputError, match="taken at 2 kG"):
        femto.Tpc().track("frame.ftf")
    with pytest.raises(femto.InputError, match="taken at 2 kG"):
        femto.Tpc().compress("frame.ftf", "again.ftf")
