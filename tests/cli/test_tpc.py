import lzma
import os
import re
import shlex

import numpy as np
import pytest

CLUSTER_HEADER = "sector,row,time64,pad64,sigma_time32,sigma_pad32,qmax,qtot,flags\n"
DIGIT_HEADER = "sector,row,pad,time,charge4\n"
slow = pytest.mark.skipif("sanitize" in os.environ.get("FEMTO", ""), reason="too slow under the sanitizers")


def read(path):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt") as file:
        header, *lines = file.read().splitlines()
    return np.loadtxt(lines, dtype=[(name, float) for name in header.split(",")], delimiter=",", ndmin=1)


def write(path, **columns):
    rows = np.transpose(np.broadcast_arrays(*columns.values()))
    np.savetxt(path, rows, "%.9g", ",", header=",".join(columns), comments="")


def track_and_evaluate(femto, clusters, particles, *flags):
    femto("tpc", "track", clusters, "-o", "tracks.csv", "--labels", "labels.csv", *flags)
    files = ("--particles", particles, "--tracks", "tracks.csv", "--labels", "labels.csv")
    return femto.json("tpc", "evaluate", clusters, *files, *flags)


def simulate_clusters(femto, simulation, *flags):
    femto("tpc", "simulate", *simulation.split(), "-o", "digits.h5", "--particles", "particles.csv", *flags)
    femto("tpc", "clusterize", "digits.h5", "-o", "clusters.csv", *flags)


@pytest.fixture
def small(root):
    return ("--geometry", root / "examples/tpc/small-chamber.toml")


@slow
def test_the_example_runs_as_typed(femto, root):
    block = re.search(r"```console\n(.*?)```", (root / "docs/tpc.md").read_text(), re.DOTALL)[1]
    for line in re.findall(r"^\$ femto (.*)", block, re.MULTILINE):
        output = femto(*shlex.split(line)).stdout
    assert float(re.search(r"efficiency, primaries +([\d.]+)%", output)[1]) > 99


@slow
def test_reference_digits_give_the_clusters_of_o2(femto, tmp_path, reference):
    femto("tpc", "clusterize", reference / "tpc/sim_dense_digits.csv.xz", "-o", "clusters.csv")
    found, expected = read(tmp_path / "clusters.csv"), read(reference / "tpc/sim_dense_clusters.csv.xz")
    expected = expected[(expected["sector"] == 1) & (expected["row"] % 4 == 0)]
    assert len(found) == 40037
    for name in found.dtype.names:
        assert np.array_equal(found[name], expected[name]), name


@slow
@pytest.mark.parametrize(
    ("sample", "findable", "o2_figures"),
    [
        ("light", 540, [100, 100, 8.5, 0.09, 0, 1.05, 1.07]),
        ("dense", 696, [99.43, 98.7, 5.1, 2.66, 0.64, 1.28, 1.62]),
    ],
)
def test_reference_samples_against_o2(femto, reference, sample, findable, o2_figures):
    clusters, particles, o2_tracks = (
        reference / f"tpc/sim_{sample}_{name}.csv.xz" for name in ("clusters", "particles", "o2_tracks")
    )
    files = ("--particles", particles, "--tracks", o2_tracks, "--label-column", "o2_track")
    o2 = femto.json("tpc", "evaluate", clusters, *files)
    rates, resolutions = (
        ["clone_rate", "fake_rate", "long_fake_rate"],
        ["pt_resolution", "pt_resolution_1gev"],
    )
    assert o2["findable_primaries"] == findable
    names = ["efficiency", "secondary_efficiency", *rates, *resolutions]
    assert [100 * o2[name] for name in names] == pytest.approx(o2_figures, rel=0.005, abs=0.005)

    ours = track_and_evaluate(femto, clusters, particles)
    assert ours["efficiency"] >= 0.994 and ours["secondary_efficiency"] >= 0.98
    assert all(ours[name] <= o2[name] + 0.003 for name in rates)
    assert all(ours[name] <= 1.05 * o2[name] for name in resolutions)
    assert all(0.8 < ours["pulls"][name]["width"] < 1.3 for name in ("tgl", "q_over_pt"))


def test_real_alice_events(femto, tmp_path, root, reference):
    file = reference / "tpc/alice_pp_clusters.csv.xz"
    geometry = ("--geometry", root / "examples/tpc/alice-run1.toml")
    femto("tpc", "track", file, *geometry, "-o", "tracks.csv", "--labels", "labels.csv")
    clusters, alice = read(file), read(reference / "tpc/alice_pp_tracks.csv")
    tracks, labels = read(tmp_path / "tracks.csv"), read(tmp_path / "labels.csv")["track"].astype(int)
    pt = np.hypot(alice["px"], alice["py"])
    marked = np.flatnonzero(
        (alice["n_near"] >= 70) & (alice["status"].astype(np.int64) & 16 > 0) & (pt > 0.15)
    )
    differences = []
    for i in marked:
        near = labels[
            (clusters["event"] == alice["event"][i]) & (clusters["near_track"] == alice["track"][i])
        ]
        counts = np.bincount(near[near >= 0], minlength=1)
        best = tracks[counts.argmax()]
        if counts.max() > len(near) / 2 and np.sign(best["q_over_pt"]) == alice["charge"][i]:
            assert best["event"] == alice["event"][i]
            differences.append(abs(1 / abs(best["q_over_pt"]) / pt[i] - 1))
    assert len(marked) == 61 and len(differences) >= 58
    assert np.median(differences) < 0.05


@slow
def test_the_whole_chain_has_honest_errors_and_measures_ionisation(femto, tmp_path):
    simulate_clusters(femto, "--collisions 3 --dndeta 200 --sectors 6 --seed 5")
    result = track_and_evaluate(femto, "clusters.csv", "particles.csv")
    assert result["findable_primaries"] > 100 and result["efficiency"] > 0.99
    assert result["pt_resolution"] < 0.013
    assert len(result["pulls"]) == 5
    for pull in result["pulls"].values():
        assert 0.8 < pull["width"] < 1.3 and abs(pull["median"]) < 0.3

    tracks, particles, clusters = (
        read(tmp_path / f"{name}.csv") for name in ("tracks", "particles", "clusters")
    )
    labels = read(tmp_path / "labels.csv")["track"].astype(int)
    assert np.array_equal(np.bincount(labels[labels >= 0]), tracks["n_clusters"])
    tracks = tracks[tracks["n_fitted"] > 100]
    truth = particles[[int(np.median(clusters["particle"][labels == track])) for track in tracks["track"]]]
    assert np.median(tracks["chi2"] / (2 * tracks["n_fitted"] - 5)) == pytest.approx(0.9, abs=0.2)
    primary = truth["kind"] == 0
    known_time = truth["t0_bins"] - truth["vz"] / 0.51498  # the vertex is taken to be at z = 0
    assert np.median(abs(tracks["t0_bins"] - known_time)[primary]) < 1
    momentum = truth["pt_in"] * np.hypot(1, truth["tgl_in"])
    minimum = np.median(tracks["dedx"][(abs(truth["pdg"]) == 211) & (abs(momentum - 0.5) < 0.1)])
    assert minimum == pytest.approx(54, rel=0.08)
    assert np.median(tracks["dedx"][abs(truth["pdg"]) == 11]) / minimum == pytest.approx(1.5, abs=0.2)


@slow
def test_simulation_is_reproducible_and_follows_its_settings(femto, tmp_path, small):
    command = (
        "tpc",
        "simulate",
        *small,
        "--system",
        "pp",
        "--collisions",
        200,
        "--rate",
        500,
        "--sectors",
        2,
    )
    command += ("--gas-electrons", 0.02, "--secondaries", 0.1)
    femto(*command, "--threads", 1, "-o", "a.csv", "--particles", "particles.csv")
    femto(*command, "--threads", 3, "-o", "b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    digits, particles = read(tmp_path / "a.csv"), read(tmp_path / "particles.csv")
    assert set(digits["sector"]) == {0, 1} and digits["charge4"].min() == 12
    primaries = particles[particles["kind"] == 0]
    assert np.sum(abs(primaries["eta"]) < 0.5) / 200 == pytest.approx(7, rel=0.15)
    assert np.mean(abs(primaries["pdg"]) == 211) == pytest.approx(0.82, abs=0.02)
    assert particles["t0_bins"].max() * 0.199606 == pytest.approx(200 * 2, rel=0.2)
    entered = primaries[primaries["pt_in"] > 0]
    assert np.hypot(entered["x_in"], entered["y_in"]) == pytest.approx(29, abs=0.02)
    assert -0.01 < np.median(entered["pt_in"] / entered["pt"] - 1) < 0
    assert "fit in a frame" in femto.error("tpc", "simulate", "--collisions", 5000, "-o", "c.csv")


def test_gain_maps_restore_the_charges(femto, tmp_path, small):
    command = ("tpc", "simulate", *small, "--dndeta", 40, "--sectors", 2, "-o", "digits.csv")
    femto(*command, "--gain-spread", 0.12, "--pads-out", "pads.csv")
    pads = read(tmp_path / "pads.csv")
    assert np.std(1 / pads["correction"]) == pytest.approx(0.12, rel=0.03)

    def charge_ratio(*flags):
        femto("tpc", "clusterize", "digits.csv", *small, "-o", "clusters.csv", *flags)
        clusters = read(tmp_path / "clusters.csv")
        return np.divide(*(np.median(clusters["qtot"][clusters["row"] % 2 == odd]) for odd in (1, 0)))

    columns = {name: pads[name] for name in ("sector", "row", "pad")}
    write(tmp_path / "pads.csv", **columns, correction=np.where(pads["row"] % 2, 0.5, 1))
    femto(*command, "--pads", "pads.csv")
    assert charge_ratio() == pytest.approx(2, rel=0.15)
    assert charge_ratio("--pads", "pads.csv") == pytest.approx(1, rel=0.15)


def test_triggered_events_as_clusters_and_as_points(femto, tmp_path, small):
    flags = (*small, "--readout", "triggered")
    simulate_clusters(femto, "--collisions 9 --dndeta 6", *flags)
    result = track_and_evaluate(femto, "clusters.csv", "particles.csv", *flags)
    assert result["findable_primaries"] > 30 and result["efficiency"] == 1
    clusters, packed = read(tmp_path / "clusters.csv"), read(tmp_path / "tracks.csv")
    assert set(packed["event"]) == set(range(9)) and not packed["t0_bins"].any()

    side, alpha = np.where(clusters["sector"] < 12, 1, -1), np.radians(15 + 30 * clusters["sector"])
    x = 30.5 + 0.6 * clusters["row"]
    pads = np.floor(2 * (x * np.tan(np.radians(15)) - 0.5) / 0.3)
    position = (x + 0.3j * side * (clusters["pad64"] / 64 - (pads - 1) / 2)) * np.exp(1j * alpha)
    z = side * (105 - (clusters["time64"] / 64 - 0.977) * 0.51498)
    write(tmp_path / "points.csv", event=clusters["event"], x=position.real, y=position.imag, z=z)
    femto("tpc", "track", "points.csv", *small, "-o", "tracks.csv")
    plain = read(tmp_path / "tracks.csv")
    distances = [
        np.min(
            np.hypot(plain["z"] - track["z"], plain["q_over_pt"] - track["q_over_pt"])[
                plain["event"] == track["event"]
            ]
        )
        for track in packed[packed["n_fitted"] > 70]
    ]
    assert np.median(distances) < 0.1


def test_stored_clusters_are_tracked_again_with_another_calibration(femto, tmp_path, small):
    flags = (*small, "--readout", "triggered")
    simulate_clusters(femto, "--dndeta 10", *flags)

    def track(*calibration):
        femto("tpc", "track", "clusters.csv", *flags, "-o", "tracks.csv", *calibration)
        tracks = read(tmp_path / "tracks.csv")
        tracks = tracks[tracks["n_fitted"] > 70]
        return {name: np.median(abs(tracks[name])) for name in ("tgl", "z", "q_over_pt")}

    before = track()
    assert track("--drift-velocity", 2.58 * 1.02)["tgl"] == pytest.approx(1.02 * before["tgl"], rel=0.003)
    assert track("--bz", 7)["q_over_pt"] == pytest.approx(2 * before["q_over_pt"], rel=0.02)
    write(tmp_path / "map.csv", x=[90, 20, 20, 90], y=0, z=[0, 0, 105, 105], dx=0, dy=0, dz=0.5)
    assert track("--distortions", "map.csv")["z"] == pytest.approx(before["z"] + 0.5, abs=0.02)


def test_empty_tables_are_ordinary(femto, tmp_path):
    femto("tpc", "simulate", "--collisions", 0, "-o", "digits.csv", "--particles", "particles.csv")
    assert femto.json("tpc", "clusterize", "digits.csv", "-o", "clusters.csv")["clusters"] == 0
    assert track_and_evaluate(femto, "clusters.csv", "particles.csv")["efficiency"] is None
    assert (
        (tmp_path / "tracks.csv").read_text().startswith("track,n_clusters,t0_bins,alpha,x,y,z,sin_phi,tgl,")
    )


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        (
            "clusterize bad",
            DIGIT_HEADER + "0,0,5,5,40\n0,0,66,5,40\n",
            "bad:3: pad 66 is outside pad row 0's",
        ),
        ("clusterize bad", DIGIT_HEADER + "0,0,5,-1,40\n", "bad:2:"),
        (
            "track bad",
            "event," + CLUSTER_HEADER + "0,0,0,9,9,9,9,9,9,0\n1,0,152,9,9,9,9,9,9,0\n",
            "bad:3: pad row 152",
        ),
        ("track bad", CLUSTER_HEADER + "0,0,16777216,9,9,9,9,9,0\n", "bad:2: time bin 262144"),
        ("track bad", DIGIT_HEADER, "clusterize them first"),
        ("track bad", "x,y,z\n100,0,0\n1000,0,0\n", "bad:3: the point (1000, 0, 0)"),
        ("track bad --readout continuous", "x,y,z\n100,0,0\n", "'sector' is needed"),
        ("track good --distortions bad", "x,y,z,dx,dy,dz\n1,0,0,0,0,0\n2,0,9,0,0,0\n", "needs 4 rows, not 2"),
        (
            "clusterize good --pads bad",
            "sector,row,pad,noisy\n0,0,0,1\n0,0,0,1\n",
            "bad:3: this pad is listed twice",
        ),
        (
            "track good --geometry bad",
            "[gas]\ndrift_velocty = 2\n",
            "bad:2: unknown key 'gas.drift_velocty'; did you",
        ),
        ("track good --geometry bad", "bz_kg = 2\n", "did you mean 'chamber.bz_kg'"),
        ("track good --geometry bad", "[chamber]\nsectors = 2\n", "bad:2: chamber.sectors must be"),
        ("track good --geometry bad", "[chamber]\nsectors = 36\n", "wider than their sector"),
        ("track good --geometry bad", "format = 2\n", "bad:1: format must be"),
        ("track good --geometry bad", "\n[[region]]\nfirst_x = 50\n", "bad:2: the region needs row_pitch"),
        ("track good --bz 1000", "", "chamber.bz_kg must be"),
    ],
)
def test_bad_input_is_named(femto, tmp_path, command, text, message):
    (tmp_path / "bad").write_text(text)
    (tmp_path / "good").write_text(CLUSTER_HEADER)
    assert message in femto.error("tpc", *command.split(), "-o", "out.csv")


def test_a_chamber_of_few_rows_needs_no_settings(femto, root):
    short = root / "tests/data/tpc/short16"
    summary = femto.json("tpc", "track", f"{short}.csv", "--geometry", f"{short}.toml")
    assert (summary["tracks"], summary["attached_clusters"]) == (10, 160)
