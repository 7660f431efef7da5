import re
import runpy
import sys

import numpy as np
import pandas as pd
import pytest

import femto


def test_hgcal_agrees_with_the_command(command, assert_same):
    command("hgcal", "simulate", "--events", 2, "--pileup", 1, "--particles", 2, "--seed", 7, "-o", "raw.csv")
    settings = {"noise_cut": 4, "seed_threshold": 7, "silicon_radius": 1.5, "scintillator_radius": 0.04}
    settings |= {"outlier_factor": 1.5, "scintillator_rule": "all"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    command("hgcal", "reconstruct", "raw.csv", *flags, "-o", "clusters.csv", "--hits-out", "hits.csv")
    calorimeter = femto.Hgcal(**settings)
    raw = calorimeter.simulate(2, pileup=1, particles=2, seed=7)
    assert_same(raw, "raw.csv")
    clusters, hits = calorimeter.reconstruct(raw)
    assert_same(clusters, "clusters.csv")
    assert_same(hits, "hits.csv")
    assert_same(calorimeter.reconstruct(pd.read_csv("raw.csv"), with_hits=False).clusters, "clusters.csv")
    assert list(calorimeter.reconstruct(raw[:0]).clusters) == list(clusters)

    raw.detid[-3] = 5
    with pytest.raises(femto.RowError, match="DetId") as caught:
        calorimeter.reconstruct(raw)
    assert caught.value.row == len(raw) - 3
    raw.event[-1] = 0
    with pytest.raises(femto.RowError, match="event 0 comes back"):
        calorimeter.reconstruct(raw)


def test_events_by_other_names():
    hits = {"detid": [2149633512] * 2, "tdc": [0, 0], "counts": [55, 55]}
    reconstruct = femto.Hgcal().reconstruct
    assert reconstruct(hits | {"evt": [3, 4]}).clusters.event.tolist() == [3, 4]
    assert reconstruct(hits | {"shot": [3, 4]}, columns={"event": "shot"}).clusters.event.tolist() == [3, 4]
    with pytest.raises(femto.RowError, match="row 1: the column 'shot' .* columns={'event': 'shot'}"):
        reconstruct(hits | {"shot": [3, 4]})


def test_hgcal_conditions_follow_the_run(command, root, assert_same):
    conditions = root / "examples/hgcal/ageing.toml"
    runs = re.findall(r"(?m)^first_run = (\d+)", conditions.read_text())
    parts = [femto.Hgcal(conditions, run=int(run)).simulate(particles=1, noise=False) for run in runs]
    raw = femto.Table(pd.concat(map(pd.DataFrame, parts)))
    raw.write("raw.h5")
    command("hgcal", "reconstruct", "raw.h5", "--conditions", conditions, "-o", "clusters.csv")
    assert len(runs) == 2
    assert_same(femto.Hgcal(conditions).reconstruct("raw.h5").clusters, "clusters.csv")


def test_hits_from_a_root_file(command, root, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example"])
    example = runpy.run_path(root / "examples/python/hits_from_root.py")
    made = example["calorimeter"].simulate(events=3, pileup=2)
    assert list(example["hits"]) == ["event", "detid", "tdc", "counts", "toa"]
    for name, values in example["hits"].items():
        np.testing.assert_array_equal(values, made[name])
    assert capsys.readouterr().out.count("clusters with") == 3


def test_pflow_agrees_with_the_command(command, assert_same):
    command(
        "pflow",
        "simulate",
        "--era=run1",
        "--events=3",
        "--pileup=9",
        "--jets=2",
        "--seed=7",
        "-o",
        "hits.csv",
    )
    flags = ("--era=run1", "--shower-sigma=8", "--max-rounds=4", "--stopping-tolerance=1e-4")
    command("pflow", "hits.csv", *flags, "-o", "0.csv", "--fractions", "1.csv", "--merged", "2.csv")
    calorimeter = femto.Pflow("run1", shower_sigma=8, max_rounds=4, stopping_tolerance=1e-4)
    hits = calorimeter.simulate(3, pileup=9, jets=2, seed=7)
    assert_same(hits, "hits.csv")
    by_detid = pd.DataFrame(hits).merge(pd.DataFrame(calorimeter.channels), "left")[
        ["event", "detid", "energy"]
    ]
    for given in (hits, by_detid):
        for number, found in enumerate(calorimeter.cluster(given)):
            assert_same(found, f"{number}.csv")

    hits.ieta[-1] = 99
    with pytest.raises(femto.RowError, match=f"row {len(hits) - 1}: channel .ieta 99"):
        calorimeter.cluster(hits)
    with pytest.raises(femto.InputError, match="named by a column 'detid', or"):
        calorimeter.cluster({"energy": [1]})


def test_pflow_in_another_calorimeter(root):
    calorimeter = femto.Pflow(channels=root / "examples/pflow/strip.csv")
    clusters = calorimeter.cluster(root / "examples/pflow/strip-hits.csv").clusters
    assert len(clusters) == 2 and clusters.energy.sum() == pytest.approx(24)


def test_showers_agree_with_the_command(command, assert_same):
    calorimeter = femto.Hgcal()
    clusters = calorimeter.reconstruct(calorimeter.simulate(2, particles=3, noise=False)).clusters
    clusters.write("clusters.parquet")
    flags = ("--min-density", "0.5,1,2", "--layer-reach", 2, "--own-layer-in-links")
    command("hgcal", "showers", "clusters.parquet", *flags, "-o", "showers.csv", "--labels", "labels.csv")
    found = calorimeter.showers(clusters, min_density=(0.5, 1, 2), layer_reach=2, own_layer_in_links=True)
    assert len(found.showers) > 5
    assert_same(found.showers, "showers.csv")
    assert_same(found.labels, "labels.csv")
    with pytest.raises(femto.InputError, match="one number, or three"):
        calorimeter.showers(clusters, min_density=(1, 2))
