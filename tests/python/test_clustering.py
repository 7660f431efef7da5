import pickle
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import femto


def test_follows_the_definition(device):
    rng = np.random.default_rng(1)
    x, weight = rng.uniform(0, 10, (400, 3)), rng.uniform(0.5, 2, 400)
    found = femto.Clue(1.2, 3, outlier_distance=1.5, seeding_distance=2, device=device).fit(x, None, weight)
    distance = np.linalg.norm(x[:, None] - x, axis=2)
    density = 0.5 * ((distance <= 1.2) @ weight + weight)
    np.testing.assert_allclose(found.density_, density)
    density = found.density_
    higher = (density > density[:, None]) | ((density == density[:, None]) & ~np.tri(400, dtype=bool))
    distance[~higher | (distance > np.where(density >= 3, 2, 1.5)[:, None])] = np.inf
    nearest = np.where(np.isfinite(distance.min(axis=1)), distance.argmin(axis=1), -1)
    assert found.nearest_higher_.tolist() == nearest.tolist()
    seeds = np.flatnonzero((nearest < 0) & (density >= 3))
    assert found.clusters_.seed.tolist() == seeds.tolist() and len(seeds) > 3
    assert (found.labels_ == found.labels_[nearest])[nearest >= 0].all()
    members = found.labels_ == 2
    np.testing.assert_allclose(found.cluster_centers_[2], np.average(x[members], 0, weight[members]))


def test_is_at_home_in_scikit_learn():
    x, truth = make_blobs(600, centers=[(0, 0), (10, 0), (0, 10)], random_state=0)
    clue = clone(femto.Clue(1, 5, device=femto.Device("cpu", 1))).set_params(density_radius=0.4)
    labels = make_pipeline(StandardScaler(), clue).fit_predict(pd.DataFrame(x))
    assert adjusted_rand_score(truth, labels) > 0.98
    assert pickle.loads(pickle.dumps(clue)).labels_.tolist() == labels.tolist()


@pytest.mark.parametrize("metric", ["euclid", "mahalanobis", "periodic:0:5"])
def test_a_data_frame_is_read_like_a_file(command, assert_same, metric):
    rng = np.random.default_rng(2)
    names = ["X", "y", "sigma_x", "sigma_y", "Energy", "sigma", "ignored"]
    frame = pd.DataFrame(rng.uniform(0.5, 5, (900, 7)).astype("f4"), columns=names)
    frame = frame.assign(
        event=rng.integers(2, size=900), layer=rng.integers(3, size=900), detid=range(900, 0, -1)
    )
    frame.to_csv("points.csv")
    flags = ("--density-radius", 0.3, "--min-density", 2, "--metric", metric, "--kernel", "gauss:1:1")
    command("clue", "points.csv", *flags, "-o", "labels.csv", "--clusters", "clusters.csv")
    for points, dtype in [(frame, None), (frame.to_records(index=False), None), ("points.csv", "float32")]:
        with pytest.warns(femto.FemtoWarning, match="x,y as the coordinates, but not ignored;"):
            clue = femto.Clue(0.3, 2, metric=metric, kernel="gauss:1:1", dtype=dtype).fit(points)
        labels = femto.Table(rho=clue.density_, nearest_higher=clue.nearest_higher_, cluster=clue.labels_)
        assert_same(labels, "labels.csv", besides=["is_seed"])
        assert_same(clue.clusters_, "clusters.csv")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("names", ["depth x y energy", "eta phi z weight"])
def test_a_file_without_an_order_keeps_every_coordinate(command, assert_same, names):
    with h5py.File("points.h5", "w") as file:
        for name, values in zip(names.split(), np.random.default_rng(3).random((4, 500), "f4"), strict=True):
            file[name] = values
    command("clue", "points.h5", "--density-radius=0.1", "--min-density=1", "--clusters=clusters.csv")
    clue = femto.Clue(0.1, 1, dtype="f4").fit("points.h5")
    assert_same(clue.clusters_, "clusters.csv")
    assert clue.cluster_centers_.shape[1] == 3
    with pytest.raises(femto.InputError, match="points.h5: the file keeps no order"):
        femto.Clue(0.1, 1, metric="periodic:0:6:0").fit("points.h5")


def test_columns_are_named_as_people_see_them(command, assert_same):
    frame = pd.DataFrame({"Pos X": [0, 0.5, 9], "E dep": [1, 5, 1]})
    frame.to_csv("points.csv")
    command(
        "clue", "points.csv", "--density-radius=1", "--min-density=2", "--weight=E dep", "--clusters=c.csv"
    )
    for points in (frame, "points.csv"):
        for coords in (None, ["Pos X"]):
            clue = femto.Clue(1, 2, weight="E dep", coords=coords, dtype="f4")
            assert clue.fit_predict(points).tolist() == [0, 0, -1]
    assert_same(clue.clusters_, "c.csv")
    assert femto.Clue(1, 2, weight=0).fit_predict(pd.DataFrame([[1, 0], [5, 9]])).tolist() == [-1, 0]
    with pytest.raises(femto.InputError, match="no column '2' among"):
        femto.Clue(1, 2, weight=2).fit(frame)


@pytest.mark.parametrize("name", ["index", "cellID", "Unnamed: 0", "hit_id"])
def test_a_row_number_or_an_id_is_no_coordinate(name):
    frame = pd.DataFrame({name: [7, 30, 2**40], "x": [0, 0.3, 0], "y": [0, 0, 0.3], "weight": [8, 5, 6]})
    assert femto.Clue(1, 10).fit_predict(frame).tolist() == [0, 0, 0]


def test_sets_and_doubtful_columns():
    points = {"x": [0, 0], "y": [0, 0], "z": [0, 0.5], "weight": [12, 11]}
    clue = femto.Clue(1, 10).fit({"EventID": [4, 5]} | points)
    assert clue.labels_.tolist() == [0, 1] and clue.clusters_.event.tolist() == [4, 5]
    for name, by in [("layer", "by="), ("entry", "by="), ("mystery", "coords=")]:
        with pytest.raises(femto.InputError, match=f"'{name}'.*{by}"):
            femto.Clue(1, 10).fit({name: [0, 1]} | points)
    assert femto.Clue(1, 10, by="none").fit_predict({"layer": [0, 1]} | points).tolist() == [0, 0]
    assert femto.Clue(1, 10, by=["side"]).fit_predict({"side": [0, 1]} | points).tolist() == [0, 1]
    twins = {"x": [0, 0], "weight": [9, 9], "detid": np.uint64([2**63 + 1, 2**32 + 2])}
    assert femto.Clue(1, 10).fit(twins).clusters_.seed.tolist() == [0]


def test_plain_inputs():
    clue = femto.Clue(1.5, 1.5)
    assert clue.fit_predict([0, 1, 5, 9, 10]).tolist() == [0, 0, -1, 1, 1]
    assert clue.fit_predict(pd.DataFrame({"x": [0, 0, 0], "y": [0, 1, 5]})).tolist() == [0, 0, -1]
    assert clue.fit_predict(pd.Series([0, 1, 5])).tolist() == [0, 0, -1]
    assert clue.fit(np.empty((0, 2))).cluster_centers_.shape == (0, 2)
    table = {"name": ["a", "b"], "u": [0, 9], "q": [1, 2]}
    assert femto.Clue(1, 1.5, coords=["u"], weight="q").fit_predict(table).tolist() == [-1, 0]


def test_only_the_columns_in_use_must_be_sound(tmp_path):
    (file := tmp_path / "points.csv").write_text("x,y,weight,remark\n0,0,2,1\n0,9,1,odd\n")
    assert femto.Clue(1, 1.5, coords="x,y").fit_predict(file).tolist() == [0, -1]
    file.write_text("x,y,weight\n0,nan,2\n0,9,1\n")
    with pytest.raises(femto.InputError, match="points.csv:2: column 'y'"):
        femto.Clue(1, 1.5).fit(file)


def test_columns_are_not_copied():
    points = {name: np.random.default_rng(ord(name[0])).random(200_000) for name in ("x", "y", "weight")}
    tracemalloc.start()
    clue = femto.Clue(0.002, 100).fit(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points["x"].nbytes / 2 and len(clue.density_) == 200_000


@pytest.mark.parametrize(
    ("points", "settings", "message"),
    [
        ({"x": [0, np.nan]}, {}, "row 1: column 'x' is nan"),
        ({"x": [0, 1e60]}, {"dtype": "f4"}, "not a finite float32"),
        (pd.DataFrame({"x": pd.array([1, None], "Int64")}), {}, "column 'x'"),
        ({"x": [0, 1], "y": [0]}, {}, "'y' has 1 rows, and the others 2"),
        ({"x": [0, 1], "event": [0, 0.5]}, {}, "row 1: column 'event' is 0.5"),
        ({"x": [0, 1], "tag": [0, 0.5]}, {}, "from 0 to 18446744073709551615"),
        ({"x": ["a", "b"]}, {}, "must hold real numbers"),
        ({"x": [0], "X": [1]}, {"coords": "x"}, "more than one column"),
        ({"x": [0]}, {"coords": "x,z"}, "no column 'z' among 'x'"),
        (np.zeros((2, 11)), {}, "1 to 10"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        ([[0, 1], [2]], {}, "rectangular"),
        ([0, 1], {"kernel": "box"}, "box"),
        ([0, 1], {"outlier_distance": -1}, "outlier"),
    ],
)
def test_mistakes(points, settings, message):
    with pytest.raises(ValueError, match=message):
        femto.Clue(1, 1, **settings).fit(points)


def test_an_index_divides_the_points_but_is_no_coordinate():
    frame = pd.DataFrame({"event": [1, 1, 2, 2], "x": [0, 0.5, 0.1, 0.6], "energy": [8.0, 6, 8, 7]})
    indexed, clue = frame.set_index("event"), femto.Clue(1, 1)
    assert list(clue.fit_predict(indexed)) == [0, 0, 1, 1]
    assert list(femto.Table(indexed).event) == [1, 1, 2, 2]
    timed = frame.drop(columns="energy").assign(time=[0, 9, 18, 27]).set_index(["event", "time"])
    assert list(clue.fit_predict(timed)) == [0, 0, 1, 1]
    assert list(clue.fit_predict(frame.rename_axis("hit"))) == [0, 0, 1, 1]
    with pytest.raises(femto.InputError, match="'sample' may divide"):
        clue.fit(timed.rename_axis(["sample", None]))
    entries = timed.rename_axis(["entry", "subentry"])  # as Awkward makes them
    with pytest.raises(femto.InputError, match="'entry' may number events"):
        clue.fit(entries)
    assert list(femto.Clue(1, 1, by="entry").fit_predict(entries)) == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["edep", "light"])
def test_the_weights_are_no_coordinate(name):
    frame = pd.DataFrame({"x": [0, 0.5], "y": [0.0, 0], name: [8.5, 6]})
    with pytest.raises(femto.InputError, match=name):
        femto.Clue(1, 5).fit(frame, sample_weight=frame[name])
    assert list(femto.Clue(1, 5, coords="x,y").fit_predict(frame, sample_weight=frame[name])) == [0, 0]


def test_timestamps_that_a_double_would_round_are_refused():
    times = 100 * np.arange(6)
    assert list(femto.Clue(20, 1).fit_predict({"t": times + 1_700_000_000_000_000})) == list(range(6))
    with pytest.raises(femto.InputError, match="subtract its offset"):
        femto.Clue(20, 1).fit({"t": times + 1_700_000_000_000_000_000})


def test_an_outer_level_of_an_index_needs_a_name():
    event = pd.DataFrame({"x": [0, 0.5], "energy": [8.0, 6]})
    joined, clue = pd.concat([event, event], keys=[1, 2]), femto.Clue(1, 1)
    with pytest.raises(femto.InputError, match="may number events"):
        clue.fit(joined)
    assert list(clue.fit_predict(joined.rename_axis(["event", None]))) == [0, 0, 1, 1]
    assert list(clue.fit_predict(joined.assign(event=[5, 5, 6, 6]))) == [0, 0, 1, 1]
    with pytest.raises(femto.InputError, match="may number events"):
        clue.fit(joined.assign(event=5))
