import re
import resource
import shlex
import tomllib

import numpy as np
import pytest
from test_tpc import slow

CELL = 2148534336  # 120 µm silicon in layer 1 at +z


def write(path, **columns):
    rows = np.transpose(np.broadcast_arrays(*map(np.atleast_1d, columns.values())))
    np.savetxt(path, rows, "%d", ",", header=",".join(columns), comments="")
    return path


def raw_columns(hits):
    return {
        name: hits[name] for name in ("event", "detid", "tdc", "counts", "toa") if name in hits.dtype.names
    }


def field(detid, first, bits):
    return detid.astype(np.int64) >> first & (1 << bits) - 1


def seed_rows(labels):
    seeds = np.flatnonzero(labels["is_seed"])
    rows = np.full(len(seeds) + 1, -1)
    rows[labels["cluster"][seeds].astype(int)] = seeds
    return rows[labels["cluster"].astype(int)]


@pytest.fixture
def reconstruct(femto, tmp_path, table):
    def run(columns, *flags):
        write(tmp_path / "raw.csv", **columns)
        femto("hgcal", "reconstruct", "raw.csv", "-o", "clusters.csv", "--hits-out", "hits.csv", *flags)
        return table(tmp_path / "hits.csv"), table(tmp_path / "clusters.csv")

    return run


@pytest.mark.parametrize(
    ("name", "expected", "flags"),
    [
        ("silicon_a", "silicon_a", []),
        ("silicon_b", "silicon_b", []),
        ("scintillator", "scintillator.2x2", []),
        ("scintillator", "scintillator", ["--scintillator-rule", "all"]),
    ],
)
def test_reference_events_from_raw_counts(reconstruct, tmp_path, reference, table, name, expected, flags):
    folder = reference / "clue/hgcal"
    given = table(folder / f"{name}.csv")
    (tmp_path / "tiles.toml").write_text(f"correction_hadronic = [0.84, 0.84, 0.84, {1 / 0.9}]\n")
    hits, clusters = reconstruct(raw_columns(given), "--conditions", "tiles.toml", *flags)
    precision = 0.3 if name == "scintillator" else 1e-4
    assert np.array_equal(hits["layer"], given["layer"] % 100)
    np.testing.assert_allclose(hits["energy"], given["weight"], rtol=5e-7)
    np.testing.assert_allclose(hits["sigma"], given["sigma"], rtol=5e-5)  # given to five digits
    np.testing.assert_allclose([hits["x"], hits["y"]], [given["x"], given["y"]], atol=precision)
    labels = table(folder / f"{expected}.out.csv")
    np.testing.assert_allclose(hits["rho"], labels["rho"], rtol=2e-6)
    got, want = seed_rows(hits), seed_rows(labels)
    assert np.mean(got != want) <= 0.02
    if (folder / f"{expected}.clusters.csv").exists():
        changed = np.union1d(got[got != want], want[got != want])
        others = table(folder / f"{expected}.clusters.csv")
        ours, theirs = (c[~np.isin(c["seed"], changed)] for c in (clusters, others))
        assert np.array_equal(ours[["seed", "hits"]], theirs[["seed", "hits"]])
        np.testing.assert_allclose(ours["energy"], theirs["energy"], rtol=1e-5)
        np.testing.assert_allclose([ours["x"], ours["y"]], [theirs["x"], theirs["y"]], atol=precision + 1e-4)


def test_silicon_positions_are_cmssw_s(reconstruct, tmp_path, reference, table):
    ids = table(reference / "clue/hgcal/detids_v9.csv")
    ids = ids[(ids["det"] != 10) & (ids["layer"] <= 50)]
    ids = ids[np.unique(ids["detid"], return_index=True)[1]]
    (tmp_path / "wide.toml").write_text(f"r_min = {[0] * 50}\nr_max = {[230] * 50}\n")
    hits, _ = reconstruct({"detid": ids["detid"], "tdc": 0, "counts": 20}, "--conditions", "wide.toml")
    np.testing.assert_allclose([hits["x"], hits["y"]], [ids["x"], ids["y"]], atol=1e-4)
    assert np.array_equal(hits["layer"], ids["layer"] - 1 + 50 * (ids["z"] > 0))


def calibrate(raw, constants):
    """Each hit's energy, noise and seed noise, from the formulas."""
    detector = field(raw["detid"], 28, 4)
    tile = detector == 10
    sensor = np.where(tile, 3, field(raw["detid"], 26, 2))
    layer = np.where(tile, field(raw["detid"], 17, 5), field(raw["detid"], 20, 5)) - 1 + 28 * (detector != 8)
    a, b = np.where(tile, 68.75, 100) / 1024, np.where(tile, 1000, 10000) / 4096
    tdc_charge = (np.floor(np.where(tile, 55, 60) / a) + 1) * a + (raw["counts"] + 0.5) * b
    unit = 0.001 * np.array(constants["dedx_mev"])[layer] / np.array([2.06, 3.43, 5.15, 1])[sensor]
    c = np.choose(detector - 8, [0.77, 0.84, 0.9])
    noise = unit * np.append(np.array([2000, 2400, 2000]) * 0.00016020506, 0.01)[sensor]
    energy = np.where(raw["tdc"], tdc_charge, raw["counts"] * a) * unit / c
    z = np.where(tile, np.array(constants["z_scintillator"])[layer], np.array(constants["z_silicon"])[layer])
    return energy, noise / c, noise / np.where(tile, 0.9, 0.77), z * (1 - 2 * field(raw["detid"], 25, 1))


def check_plane(hits, rows, tile):
    """Densities and links of one plane of one subdetector, with every pair of hits."""
    h = hits[rows]
    gap = lambda values: values[None, :] - values[:, None]  # noqa: E731
    radius, quadrants = 1.3, [True]
    d = np.hypot(gap(h["x"]), gap(h["y"]))
    if tile:
        ring, sector = gap(field(h["detid"], 9, 8)), (gap(field(h["detid"], 0, 9)) + 144) % 288 - 144
        d = np.hypot(gap(np.arcsinh(h["z"] / np.hypot(h["x"], h["y"]))), np.radians(1.25) * sector)
        radius, quadrants = 0.0315, [(s * ring >= 0) & (t * sector >= 0) for s in (1, -1) for t in (1, -1)]
    near = (d < radius) & ~np.eye(len(h), dtype=bool)
    rho = h["energy"] + 0.5 * np.max([(near & q) @ h["energy"] for q in quadrants], axis=0)
    np.testing.assert_allclose(h["rho"], rho, rtol=1e-6)
    dense = h["rho"] >= 9 * h["sigma"]
    higher = (gap(h["rho"]) > 0) | ((gap(h["rho"]) == 0) & (gap(h["detid"]) > 0))
    d[~higher | (d > np.where(dense, radius, 2 * radius)[:, None])] = np.inf
    linked = h["nearest_higher"] >= 0
    assert np.array_equal(linked, np.isfinite(d.min(axis=1)))
    assert np.array_equal(h["is_seed"], dense & ~linked)
    chosen = np.searchsorted(rows, h["nearest_higher"][linked])
    np.testing.assert_allclose(d[linked, chosen], d.min(axis=1)[linked], rtol=1e-4)
    assert np.array_equal(h["cluster"][linked], h["cluster"][chosen])


def cmssw_time(time, signal_to_noise):
    """Every window is tried. The hits' times are those of the output, in single precision."""
    order = np.argsort(time)
    time, signal = time[order].astype("f4"), np.maximum(10, signal_to_noise[order])
    weight = 1 / np.where(signal > 1e4, 0.02**2, (5.5 / signal) ** 2 + 0.02**2)
    width, tolerance, best = np.float32(0.21), np.float32(0.05), []
    for first in range(len(time)):
        if len(window := time[first:][time[first:] - time[first] <= width + tolerance]) > len(best):
            best, tolerance = window, min(tolerance, abs(width - (window[-1] - window[0])))
    if len(time) < 3 or best[0] == best[-1]:
        return -99, -1
    half = (best[-1] - best[0]) / 2
    inside = (time > best[0] - half) & (time < best[-1] + half)
    return np.average(time[inside], weights=weight[inside]), weight[inside].sum() ** -0.5


def check_cluster(cluster, h, noise):
    energy, peak = h["energy"], h[np.argmax(h["energy"])]
    weight = energy
    if field(h["detid"], 28, 4)[0] != 10:
        close = np.hypot(h["x"] - peak["x"], h["y"] - peak["y"]) <= 1.3
        weight = np.maximum(0, 2.9 + np.log(energy / energy.sum())) * close
    x, y = (np.average(h[k], weights=weight) if weight.any() else peak[k] for k in "xy")
    timed = (h["time"] >= 0) & (field(h["detid"], 28, 4) != 10)
    time = cmssw_time(h["time"][timed], (energy / noise)[timed])
    want = [peak["event"], peak["layer"], len(h), energy.sum(), x, y, peak["z"], *time]
    got = [cluster[k] for k in ("event", "layer", "hits", "energy", "x", "y", "z", "time", "time_error")]
    assert got == pytest.approx(want, rel=1e-6, abs=1e-5)
    tile = field(h["detid"], 28, 4)[0] == 10
    radius = h["x"].std() + h["y"].std() if len(h) > 1 else 2 * np.hypot(x, y) * np.radians(1.25)
    assert (cluster["tile"], cluster["radius"]) == pytest.approx((int(tile), tile * radius), abs=1e-4)


def test_every_column_of_simulated_events(femto, reconstruct, tmp_path, root, table):
    femto("hgcal", "simulate", "--pileup", 3, "--particles", 8, "--events", 2, "-o", "sim.csv")
    raw = table(tmp_path / "sim.csv")
    raw = raw[np.lexsort((np.random.default_rng(1).random(len(raw)), raw["event"]))]
    hits, clusters = reconstruct(raw_columns(raw))
    energy, noise, sigma, z = calibrate(raw, tomllib.loads((root / "data/hgcal/conditions.toml").read_text()))
    time = np.where(raw["toa"] < 0, -1, 0.0244 * raw["toa"])
    np.testing.assert_allclose(
        [hits[k] for k in ("energy", "sigma", "z", "time")], [energy, sigma, z, time], rtol=3e-7
    )
    assert np.array_equal(hits["rho"] > 0, energy >= 3 * noise)
    assert raw["tdc"].any()

    tile = field(raw["detid"], 28, 4) == 10
    plane = np.where(hits["rho"] > 0, 1000 * hits["event"] + 2 * hits["layer"] + tile, -1)
    assert tile.sum() > 100
    for number in np.unique(plane[plane >= 0]):
        check_plane(hits, np.flatnonzero(plane == number), number % 2 == 1)
    assert np.array_equal(clusters["cluster"], np.lexsort([clusters[k] for k in ("seed", "layer", "event")]))
    assert np.array_equal(hits["cluster"][clusters["seed"].astype(int)], clusters["cluster"])
    for cluster in clusters[::3]:
        own = hits["cluster"] == cluster["cluster"]
        check_cluster(cluster, hits[own], noise[own])


def test_a_late_hit_does_not_drag_the_time(reconstruct):
    cells = 2292944136 + np.array([0, -1, 1, -32, 32, -33, 33])
    hits = {"detid": cells, "tdc": 0, "counts": [600] + 6 * [300]}
    _, (cluster,) = reconstruct(hits | {"toa": [205, 204, 206, 204, 206, 205, 900]})
    assert cluster["time"] == pytest.approx(205 * 0.0244, rel=1e-6) and 0.008 < cluster["time_error"] < 0.03
    # CMSSW's bounds are strict, so equal times give none.
    _, (cluster,) = reconstruct(hits | {"toa": 6 * [205] + [900]})
    assert (cluster["hits"], cluster["time"], cluster["time_error"]) == (7, -99, -1)


def test_times_of_crowded_clusters(femto, reconstruct, tmp_path, root, table):
    femto("hgcal", "simulate", "--particles", 3, "-o", "sim.csv")
    raw, rng = table(tmp_path / "sim.csv"), np.random.default_rng(2)
    raw["toa"] = np.round(200 + 4 * rng.standard_cauchy(len(raw)).clip(-60, 200))
    hits, clusters = reconstruct(raw_columns(raw))
    noise = calibrate(raw, tomllib.loads((root / "data/hgcal/conditions.toml").read_text()))[1]
    assert (clusters["time"] > 0).sum() > 50 and clusters["hits"].max() > 40
    for cluster in clusters[clusters["hits"] > 2]:
        own = hits["cluster"] == cluster["cluster"]
        check_cluster(cluster, hits[own], noise[own])


@pytest.mark.parametrize("others", [[], [CELL + 2, CELL + 1]])
def test_a_cell_has_one_hit_in_an_event(femto, tmp_path, others):
    write(tmp_path / "raw.csv", event=0, detid=[CELL, *others, CELL], tdc=0, counts=55)
    message = f"raw.csv:{3 + len(others)}: DetId {CELL} comes twice"
    assert message in femto.error("hgcal", "reconstruct", "raw.csv")


@pytest.mark.parametrize(
    ("conditions", "channels", "message"),
    [
        ("noise = [0, 0, 0, 0]", "", "noise needs numbers from 0.001"),
        ("noise = [0.3, 0.3, 0.3, 0]", "", "noise needs numbers from 0.001"),
        (
            'channels = "ch.csv"',
            f"detid,noise_factor\n{CELL},0",
            "ch.csv:2: a channel that is on needs a noise",
        ),
        ('channels = "ch.csv"', f"detid,gain,noise_factor\n{CELL},2,1", "'gain' would be ignored"),
    ],
)
def test_conditions_that_would_give_nonsense(femto, tmp_path, conditions, channels, message):
    (tmp_path / "c.toml").write_text(conditions)
    (tmp_path / "ch.csv").write_text(channels)
    write(tmp_path / "raw.csv", detid=CELL, tdc=0, counts=55)
    assert message in femto.error("hgcal", "reconstruct", "raw.csv", "--conditions", "c.toml")


@slow
def test_simulation_is_reproducible_and_keeps_the_energy(femto, tmp_path, table):
    simulate = ("hgcal", "simulate", "--pileup", 5, "--seed", 7, "--no-noise")
    true = femto.json(*simulate, "--events", 3, "--threads", 3, "-o", "a.csv")
    femto(*simulate, "--events", 2, "--threads", 1, "-o", "b.csv")
    assert (tmp_path / "a.csv").read_text().startswith((tmp_path / "b.csv").read_text())
    femto(*simulate, "--events", 3, "-o", "a.h5")
    found = [femto.json("hgcal", "reconstruct", f"a.{end}", "-o", f"{end}.csv") for end in ("csv", "h5")]
    assert (tmp_path / "csv.csv").read_text() == (tmp_path / "h5.csv").read_text()
    femto("hgcal", "reconstruct", "a.h5", "--hits-out", "hits.csv")
    assert table(tmp_path / "hits.csv")["energy"].sum() == pytest.approx(true["energy_gev"], rel=1e-3)
    assert found[0]["energy_gev"] == pytest.approx(table(tmp_path / "h5.csv")["energy"].sum())
    assert 0.9 < found[0]["efficiency"] < found[0]["purity"] < 1
    assert found[0]["noise_clusters"] == 0


def test_conditions_follow_the_run(femto, reconstruct, tmp_path, root):
    columns = {"run": [5, 1000, 6], "event": 1, "detid": CELL, "tdc": 0, "counts": 36}
    ageing = ("--conditions", root / "examples/hgcal/ageing.toml")
    hits, clusters = reconstruct(columns, *ageing)
    assert list(clusters["run"]) == [5, 1000, 6]
    np.testing.assert_allclose(hits["energy"], 0.019713702 / np.array([1, 0.9, 1]), rtol=3e-7)
    assert femto.json("hgcal", "reconstruct", "raw.csv", *ageing)["conditions_filled"] == 2
    write(tmp_path / "raw.csv", detid=CELL, tdc=0, counts=36)
    assert "several intervals" in femto.error("hgcal", "reconstruct", "raw.csv", *ageing)
    assert "no interval with run 0" in femto.error("hgcal", "reconstruct", "raw.csv", *ageing, "--run", 0)


def test_other_designs_and_single_channels(reconstruct, tmp_path, root):
    columns = {"detid": [CELL, CELL + 1], "tdc": 0, "counts": 36}
    hits, _ = reconstruct(columns, "--conditions", root / "examples/hgcal/47-layers.toml")
    assert list(hits["layer"]) == [47, 47]
    np.testing.assert_allclose(hits["energy"], 0.001 * 36 * 100 / 1024 / 2.06 * 9.205 / 0.75, rtol=3e-7)
    write(tmp_path / "gains.csv", detid=[CELL + 1, CELL], energy_factor=[0, 4], noise_factor=[1, 2])
    (tmp_path / "c.toml").write_text('channels = "gains.csv"\n')
    hits, _ = reconstruct(columns, "--conditions", "c.toml")
    np.testing.assert_allclose(
        [hits["energy"], hits["sigma"]], [[0.0788548, 0], [0.0035934, 0.0017967]], rtol=1e-4
    )
    assert list(hits["cluster"]) == [0, -1]


@pytest.mark.parametrize(
    ("row", "conditions", "message"),
    [
        ("1,0,0,5", "", "raw.csv:3: unknown DetId 0"),
        (f"1,{CELL | 31},0,5", "", f"raw.csv:3: unknown DetId {CELL | 31}"),
        (f"1,{CELL},2,5", "", "raw.csv:3: tdc must be 0 or 1"),
        (f"1,{CELL},0,-5", "", "raw.csv:3: column 'counts'"),
        ("", "\nnoize = 1", "c.toml:2: unknown key 'noize'; did you mean 'noise'"),
        ("", "noise = [1, 2]", "c.toml:1: noise needs four numbers"),
        ("", "wafer_width = nan", "c.toml:1: wafer_width needs numbers from"),
        ("", "dedx_mev = [1]", "z_silicon has 50 layers, but dedx_mev has 1"),
        ("", "[[interval]]\nfirst_run = 5\nlast_run = 6", "c.toml holds for some runs only"),
        ("", f"first_ring_radius = {[300] * 50}", "first_ring_radius of layer 37"),
        ("", "format = 2", "format must be the number 1"),
        ("", "# nothing", "sets no conditions"),
        (
            "",
            "[[interval]]\nlast_run = 5\n[[interval]]\nfirst_run = 5",
            "c.toml:3: this interval shares runs",
        ),
    ],
)
def test_bad_input_is_named(femto, tmp_path, row, conditions, message):
    (tmp_path / "raw.csv").write_text(f"event,detid,tdc,counts\n0,{CELL},0,5\n{row}\n")
    (tmp_path / "c.toml").write_text(conditions or "format = 1")
    assert message in femto.error(
        "hgcal", "reconstruct", "raw.csv", "--conditions", "c.toml", "-o", "out.csv"
    )


@pytest.mark.parametrize("name", ["raw.csv", "raw.h5"])
def test_a_full_disk_leaves_no_file(femto, name):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

    simulate = ("hgcal", "simulate", "--device", "cpu", "-o", name)
    assert f"cannot write {name}" in femto.error(*simulate, status=1, preexec_fn=limit_files)


@pytest.mark.parametrize("start", ["", "[[interval]]\n"])
def test_the_channels_table_is_protected_and_named(femto, tmp_path, start):
    before = write(tmp_path / "ch.csv", detid=[CELL, CELL], energy_factor=2).read_text()
    write(tmp_path / "raw.csv", detid=CELL, tdc=0, counts=36)
    (tmp_path / "c.toml").write_text(start + 'channels = "ch.csv"\n')
    run = ("hgcal", "reconstruct", "raw.csv", "--conditions", "c.toml")
    for command in ((*run, "-o"), (*run, "--hits-out"), ("hgcal", "simulate", *run[3:], "-o")):
        assert "would overwrite the input" in femto.error(*command, "ch.csv")
    assert (tmp_path / "ch.csv").read_text() == before
    assert f"ch.csv: row 1: DetId {CELL} is there twice" in femto.error(*run)


def test_shares_of_nothing_are_not_numbers(femto, tmp_path):
    run = ("hgcal", "reconstruct", write(tmp_path / "raw.csv", detid=CELL, tdc=0, counts=1, particle=-1))
    assert "efficiency n/a, purity n/a" in femto(*run).stdout
    write(tmp_path / "raw.csv", detid=CELL, tdc=0, counts=1, particle=0)
    summary = femto.json(*run)
    assert (summary["efficiency"], summary["purity"]) == (0, None)


@pytest.mark.parametrize("setting", ["silicon radius", "scintillator radius", "outlier factor"])
def test_a_bad_setting_is_named(femto, setting):
    flag = "--" + setting.replace(" ", "-")
    assert f"the {setting} must be" in femto.error("hgcal", "reconstruct", "raw.csv", flag, 0)


def test_no_hits_give_no_clusters(femto, tmp_path):
    femto("hgcal", "simulate", "--events", 0, "-o", "raw.csv")
    femto("hgcal", "reconstruct", "raw.csv", "-o", "out.csv")
    assert (
        tmp_path / "out.csv"
    ).read_text() == "event,layer,cluster,seed,hits,energy,x,y,z,time,time_error,tile,radius\n"


@slow
@pytest.mark.parametrize("page", ["clue", "hgcal"])
def test_the_manual_s_first_example_prints_what_it_says(femto, tmp_path, root, page):
    (tmp_path / "examples").symlink_to(root / "examples")
    example = re.search(r"```console\n(.*?)```", (root / f"docs/{page}.md").read_text(), re.DOTALL)[1]
    for step in example.split("$ scripts/run ")[1:]:
        command, printed = step.split("\n", 1)
        assert femto(*shlex.split(command)).stdout == printed
