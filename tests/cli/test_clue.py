import csv
import subprocess

import numpy as np
import pytest

BASIC = ("--density-radius", 1, "--min-density", 1.5)


def write(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def test_reference_cases(femto, tmp_path, reference, table):
    cases = list(csv.DictReader((reference / "clue/cases.csv").read_text().splitlines()))
    assert len(cases) == 12
    for case in cases:
        file = reference / "clue" / case["file"]
        settings = [
            "density_radius",
            "min_density",
            "outlier_distance",
            "seeding_distance",
            "kernel",
            "metric",
        ]
        flags = [f"--{name.replace('_', '-')}={case[name]}" for name in settings]
        summary = femto.json("clue", file, *flags, "-o", "out.csv")
        got, want = table(tmp_path / "out.csv"), table(file.with_suffix(".out.csv"))
        if case["file"].startswith("public"):
            assert np.array_equal(got, want), file
            assert all(summary[name] == int(case[name]) for name in ("points", "clusters", "outliers"))
        else:
            seeds = [
                np.append(np.flatnonzero(t["is_seed"]), -1)[t["cluster"].astype(int)] for t in (got, want)
            ]
            assert np.mean(seeds[0] != seeds[1]) <= 0.003, file
            np.testing.assert_allclose(got["rho"], want["rho"], rtol=1e-6)


def test_every_output_column(femto, tmp_path):
    rows = [(5, 2, 0, 0, 1), (5, 2, 1, 0, 3), (5, 2, 9, 9, 1), (5, 1, 0, 0, 2), (4, 1, 0, 1, 2)]
    points = write(tmp_path / "p.csv", "event,layer,x,y,energy", rows)
    done = femto("clue", points, *BASIC, "-o", "out.csv", "--clusters", "c.csv")
    assert done.stdout == "5 points: 3 clusters, 1 outliers\n"
    assert (tmp_path / "out.csv").read_text().split() == [
        "rho,nearest_higher,is_seed,cluster",
        "2.5,1,0,0",
        "3.5,-1,1,0",
        "1,-1,0,-1",
        "2,-1,1,1",
        "2,-1,1,2",
    ]
    assert (tmp_path / "c.csv").read_text().split() == [
        "event,layer,cluster,seed,hits,energy,x,y",
        "5,2,0,1,2,4,0.75,0",
        "5,1,1,3,1,2,0,0",
        "4,1,2,4,1,2,0,1",
    ]


def test_sets_need_not_be_consecutive(femto, tmp_path, table):
    rows = np.random.default_rng(1).integers([0, 0, 0, 0, 1], [3, 4, 9, 9, 3], (900, 5))
    order = np.lexsort((rows[:, 1], rows[:, 0]))
    for name, data in (("mixed", rows), ("sorted", rows[order])):
        points = write(tmp_path / "p.csv", "event,layer,x,y,weight", data)
        femto("clue", points, *BASIC, "-o", f"{name}.csv", "--precision", "double")
    mixed, in_order = table(tmp_path / "mixed.csv"), table(tmp_path / "sorted.csv")
    assert np.array_equal(mixed["rho"][order], in_order["rho"])
    higher = np.append(order, -1)[in_order["nearest_higher"].astype(int)]
    assert np.array_equal(mixed["nearest_higher"][order], higher)
    seeds = mixed["cluster"][mixed["is_seed"] == 1]
    assert np.array_equal(seeds, np.arange(len(seeds)))
    assert np.array_equal(mixed["cluster"][higher[higher >= 0]], mixed["cluster"][order][higher >= 0])


@pytest.mark.parametrize(
    ("header", "rows", "flags"),
    [
        ("a,b", [(0, 1), (1, 1), (7, 1)], []),
        (",X,Weight,y", [(0, 0, 1, 0), (5, 1, 1, 5), (9, 7, 1, 9)], []),
        ("weight,x", [(1, 0), (1, 1), (1, 7)], []),
        ("q,z,x", [(1, 0, 0), (1, 5, 1), (1, 9, 7)], ["--coords", "X", "--weight", "q"]),
        ("layer", [(0,), (1,), (7,)], ["--coords", "layer", "--weight", "none"]),
        ("x,sigma_x,weight", [(0, 3, 1), (5, 4, 1), (12, 1, 1)], ["--metric", "mahalanobis"]),
    ],
)
def test_columns_are_chosen(femto, tmp_path, table, header, rows, flags):
    femto("clue", write(tmp_path / "p.csv", header, rows), *BASIC, *flags, "-o", "out.csv")
    assert list(table(tmp_path / "out.csv")["cluster"]) == [0, 0, -1]


def test_runs_are_clustered_apart(femto, tmp_path):
    rows = [(7, 1, 0, 2), (8, 1, 0, 3), (7, 1, 1, 6)]
    femto("clue", write(tmp_path / "p.csv", "run,event,x,weight", rows), *BASIC, "--clusters", "c.csv")
    assert (tmp_path / "c.csv").read_text().split() == [
        "run,event,cluster,seed,hits,energy,x",
        "8,1,0,1,1,3,0",
        "7,1,1,2,2,8,0.75",
    ]


def test_doubtful_coordinates_are_named(femto, tmp_path, root):
    points = write(tmp_path / "p.csv", "x,weight,y", [(0, 1, 0)])
    assert "taking x as the coordinates" in femto("clue", points, *BASIC).stderr
    assert femto("clue", points, *BASIC, "--coords", "x").stderr == "note: these columns are not used: y\n"
    run = ("clue", root / "tests/cli/unordered.h5", *BASIC)  # z = 0, 0; phi = 0.1, 6.2; weight = 2, 3
    assert "taking phi,z as the coordinates" in femto(*run).stderr
    periodic = (*run, "--metric", "periodic:0:6.28")
    assert "name them in order with --coords" in femto.error(*periodic)
    assert femto.json(*periodic, "--coords", "z,phi")["clusters"] == 1


@pytest.mark.parametrize(
    ("shift", "scale", "metric"),
    [(5e7, 1, "euclid"), (-1.7e9, 1, "euclid"), (0, 1e-60, "euclid"), (5e7, 1, "mahalanobis")],
)
def test_the_precision_is_enough_by_default(femto, tmp_path, table, shift, scale, metric):
    rng = np.random.default_rng(1)
    x, y = np.round(rng.normal(np.repeat([0, 9, 18], 60), 0.7, (2, 180)), 3)
    weight, errors = rng.uniform(1, 2, 180), np.full(180, 0.7)

    def labels(shift, scale, *flags):
        rows = zip(x + shift, y, errors, errors, weight * scale, strict=True)
        points = write(tmp_path / "p.csv", "x,y,sigma_x,sigma_y,weight", rows)
        limits = ("--density-radius", 1, "--min-density", 10 * scale, "--metric", metric)
        warnings = femto.json("clue", points, *limits, *flags, "-o", "out.csv")["warnings"]
        return list(table(tmp_path / "out.csv")["cluster"]), warnings

    plain = labels(0, 1)
    assert max(plain[0]) == 2 and labels(shift, scale) == plain
    assert "float is too coarse" in labels(shift, scale, "--precision", "float")[1][0]


def test_the_precision_can_rise_within_a_file_or_a_pipe(femto, tmp_path):
    text = "run,x,weight\n1,0,2\n1,0.5,1\n2,50000001,2\n2,50000002.5,2\n"
    (tmp_path / "p.csv").write_text(text)
    labels = ["rho,nearest_higher,is_seed,cluster", "2.5,-1,1,0", "2,0,0,0", "2,-1,1,1", "2,-1,1,2"]
    assert femto("clue", "p.csv", *BASIC, "-o", "-").stdout.split() == labels
    assert femto("clue", "/dev/stdin", *BASIC, "-o", "-", input=text).stdout.split() == labels


def test_pipes_and_appending(femto, tmp_path):
    command = ("clue", "/dev/stdin", *map(str, BASIC), "-o", "/dev/stdout")
    log = write(tmp_path / "log", "kept", [])
    with log.open("a") as output:
        subprocess.run([femto.program, *command], input=b"x,weight\n0,2\n", stdout=output, check=True)
    assert log.read_text() == "kept\nrho,nearest_higher,is_seed,cluster\n2,-1,1,0\n"
    assert "cannot be a pipe" in femto.error(*command, "--repeat", 2, input="x,weight\n")


def test_no_points_give_no_clusters(femto, tmp_path):
    femto("clue", write(tmp_path / "p.csv", "x,weight", []), *BASIC, "-o", "out.csv", "--clusters", "c.csv")
    assert (tmp_path / "out.csv").read_text() == "rho,nearest_higher,is_seed,cluster\n"
    assert (tmp_path / "c.csv").read_text() == "cluster,seed,hits,energy,x\n"


@pytest.mark.parametrize(
    ("row", "flags", "message"),
    [
        (("nan", 1, 1), [], "p.csv:3: column 'x'"),
        ((1, "inf", 1), [], "p.csv:3: column 'weight'"),
        ((1, 3e38, 1), ["--precision", "float"], "p.csv:3: the weight must be between"),
        ((1, 1, -1), [], "p.csv:3: the sigma must be between 0"),
        ((9, 1, 1), ["--metric", "periodic:6.28"], "p.csv:3: 9 is more than one period"),
        ((1, 1, 1), ["--coords", "z"], "p.csv:1: no column 'z'"),
        ((1, 1, 1), ["--density-radius", 0], "density radius must be positive"),
        ((1, 1, 1), ["--outlier-distance", -1], "outlier distance must be positive"),
        ((1, 1, 1), ["--kernel", "gauss:1"], "gauss:SIGMA:A"),
        ((1, 1, 1), ["--metric", "weighted:1:2"], "the metric has 2 numbers"),
        ((1, 1, 1), ["--clusters", "p.csv"], "would overwrite the input p.csv"),
    ],
)
def test_bad_input_is_named(femto, tmp_path, row, flags, message):
    write(tmp_path / "p.csv", "x,weight,sigma", [(0, 1, 1), row])
    assert message in femto.error("clue", "p.csv", *BASIC, "-o", "out.h5", *flags)
