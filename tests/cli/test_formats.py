"""ROOT, Parquet and Arrow files, against CSV and against what uproot and pandas make and read."""

import os
import subprocess

import numpy as np
import pytest
from test_tpc import read, slow, write

ak, pd, uproot = map(pytest.importorskip, ("awkward", "pandas", "uproot"))
pa = pytest.importorskip("pyarrow")

CLUE = ("--density-radius", 1.3, "--min-density", 0.02)


def lists(**columns):
    return {name: ak.Array(values) for name, values in columns.items()}


def write_tree(path, columns, name="events"):
    with uproot.recreate(path) as file:
        file.mktree(name, {key: values.type.content for key, values in columns.items()}).extend(columns)


@pytest.fixture
def formats(reference):
    return reference / "showers/formats"


def test_the_reference_hits_read_alike_in_every_format(femto, tmp_path, formats):
    def clusters(file):
        femto("clue", file, *CLUE, "--column", "detid=cellID", "--clusters", "out.csv")
        return (tmp_path / "out.csv").read_text()

    want, files = clusters(formats / "hits.csv"), sorted(formats.glob("hits_*"))
    assert len(files) == 8 and want.count("\n") > 800
    for file in files:
        assert clusters(file) == want, file.name


def test_edm4hep_collections_are_joined_and_in_cm(femto, tmp_path, formats):
    hits = pd.read_csv(formats / "edm4hep_clic_gamma.hits.csv")
    file = f"{formats}/edm4hep_clic_gamma.root"
    alone = ("--density-radius", 0.01, "--min-density", 0, "--coords", "x,y,z", "--clusters", "out.csv")
    femto("clue", f"{file}:{','.join(hits.collection.unique())}", *alone)
    found, hits = read(tmp_path / "out.csv"), hits.sort_values("event", kind="stable")
    np.testing.assert_allclose([found[k] for k in "xyz"], [hits[k] / 10 for k in "xyz"], rtol=1e-6)
    np.testing.assert_allclose(found["energy"], hits.energy, rtol=1e-6)
    assert "ECALBarrel, ECALEndcap" in femto.error("clue", file, *CLUE)
    femto("clue", f"{formats}/edm4hep_example_tree.root:CalorimeterHitCollection", *alone)
    assert read(tmp_path / "out.csv")[0][["energy", "x", "z"]].tolist() == pytest.approx((43, 4.6, 4.8))


@pytest.mark.parametrize(
    ("name", "jets"), [("nanoaod_tree.root:Jet", 537), ("nanoaod_rntuple.root:Events/Jet", 75)]
)
def test_nanoaod(femto, formats, name, jets):
    assert (
        femto.json("clue", f"{formats}/{name}", *CLUE, "--coords", "eta,phi", "--weight", "pt")["points"]
        == jets
    )


def test_a_real_ntuple_leads_to_showers(femto, reference):
    found = femto.json(
        "hgcal", "reconstruct", reference / "showers/cmssw/hgcal_ntuple_v9.root", "-o", "c.csv"
    )
    assert (found["events"], found["hits"]) == (2, 63036)
    assert "numbered by their entries" in found["warnings"][0]
    # A muon's clusters are too faint for CMSSW's seeds.
    assert femto.json("hgcal", "showers", "c.csv", "--min-density", 0.1, "--min-hits", 1)["showers"] >= 4


@slow
def test_others_read_what_femto_writes(femto, tmp_path):
    femto("hgcal", "simulate", "--pileup", 30, "--events", 2, "-o", "hits.h5")
    femto("hgcal", "reconstruct", "hits.h5", "-o", "c.csv", "--hits-out", "h.root:ana/hits")
    femto("hgcal", "reconstruct", "hits.h5", "-o", "c.parquet", "--hits-out", "h.arrow")
    clusters, hits = pd.read_parquet(tmp_path / "c.parquet"), pd.read_feather(tmp_path / "h.arrow")
    assert clusters.equals(pd.read_csv(tmp_path / "c.csv", dtype=dict(clusters.dtypes)))
    with uproot.open(tmp_path / "h.root") as file:
        assert len(hits) > 1 << 17 and hits.equals(pd.DataFrame(file["ana/hits"].arrays(library="np")))
    femto("hgcal", "reconstruct", "h.root", "-o", "again.csv")
    assert np.array_equal(read(tmp_path / "again.csv")["seed"], clusters.seed)


@slow
@pytest.mark.parametrize("name", ["empty.root", "empty.parquet", "empty.arrow"])
def test_tables_without_rows(femto, name):
    femto("hgcal", "simulate", "--events", 0, "-o", name)
    assert femto.json("hgcal", "reconstruct", name)["events"] == 0


@slow
def test_entries_with_lists_are_events(femto, tmp_path):
    points = lists(hit_x=[[0, 0.5], [], [0.2]], hit_energy=[[1.0, 2], [], [4]])
    write_tree(tmp_path / "a.root", points | lists(track_pt=[[1], [2, 3], []], track_eta=[[0], [0, 0], []]))
    for choice in (
        ["a.root:hit"],
        ["a.root", "--column", "weight=hit_energy"],
        ["a.root", "--coords", "hit_x", "--weight", "hit_energy"],
    ):
        femto("clue", *choice, *CLUE, "--clusters", "out.csv")
        assert read(tmp_path / "out.csv")[["event", "energy"]].tolist() == [(0, 3), (2, 4)]
    assert "differ in length" in femto.error(
        "clue", "a.root", *CLUE, "--coords", "hit_x", "--weight", "track_pt"
    )

    ak.to_parquet(ak.Array(points | lists(event=[7, 8, 7])), tmp_path / "b.parquet")
    assert "entry 2 has the event number of the one before it" in femto.error("clue", "b.parquet", *CLUE)
    assert femto.json("clue", "b.parquet", *CLUE, "--column", "event=entry")["clusters"] == 2


def test_a_stray_list_does_not_change_a_flat_table(femto, tmp_path):
    table = pa.table({"x": [0, 0.5], "weight": [1, 2], "parents": [[1, 2, 3], []], "name": ["a", "b"]})
    with pa.ipc.new_stream(tmp_path / "stream.arrow", table.schema) as writer:
        writer.write_table(table)
    found = femto.json("clue", "stream.arrow", *CLUE, "--coords", "x")
    assert (found["points"], found["clusters"]) == (2, 1)
    assert "'name' does not hold numbers" in femto.error("clue", "stream.arrow", *CLUE, "--coords", "name")


@slow
@pytest.mark.parametrize("prefix", ["hit_", ""])
def test_an_events_weight_is_not_its_hits(femto, tmp_path, prefix):
    hits = {f"{prefix}x": [[0, 0.5]], f"{prefix}energy": [[1.0, 2]]}
    write_tree(tmp_path / "a.root", lists(weight=[10.0], sigma=[831.0], **hits))
    for choice, energy in (((), 3), (("--weight", "weight_of_all"), 20)):
        femto("clue", "a.root", *CLUE, "--coords", "x", *choice, "--clusters", "out.csv")
        assert read(tmp_path / "out.csv")[["hits", "energy"]].tolist() == [(2, energy)]


@slow
def test_row_numbers_and_lists_of_parts_do_not_replace_a_rows_energy(femto, tmp_path):
    pd.DataFrame({"x": [0, 0.5, 1], "edep": [1, 2, 4]}, index=[3, 8, 9]).to_parquet(tmp_path / "a.parquet")
    parts = pd.DataFrame({"x": [0, 0.5, 1], "energy": [1, 2, 4], "hit_energy": [[1], [1, 1], [1, 3]]})
    parts.to_parquet(tmp_path / "b.parquet")
    for name in ("a.parquet", "b.parquet"):
        femto("clue", name, *CLUE, "--clusters", "out.csv")
        assert read(tmp_path / "out.csv")[["hits", "energy"]].tolist() == [(3, 7)]


@slow
def test_bad_files_are_named(femto, tmp_path):
    write_tree(tmp_path / "a.root", lists(x=[[1.0], [2, np.nan]], weight=[[1], [1, 1]]), "ana/hits")
    assert "a.root: entry 1, element 1: column 'x' needs a finite" in femto.error("clue", "a.root", *CLUE)
    assert "no tree or collection 'hit'; its trees are: ana/hits" in femto.error("clue", "a.root:hit", *CLUE)
    assert "no column 'y' among 'x, weight" in femto.error("clue", "a.root", *CLUE, "--coords", "y")
    (tmp_path / "cut.root").write_bytes((tmp_path / "a.root").read_bytes()[:400])
    assert "cannot read cut.root: it is damaged" in femto.error("clue", "cut.root", *CLUE)
    pd.DataFrame({"x": [1, None], "weight": 1}).to_parquet(tmp_path / "a.parquet")
    assert "column 'x' has no value in entry 1" in femto.error("clue", "a.parquet", *CLUE)


@slow
def test_no_tree_is_lost(femto, tmp_path):
    write(tmp_path / "points.csv", x=[0, 1], weight=1)
    write_tree(tmp_path / "old.root", lists(x=[[1.0]], weight=[[1]]))
    before = (tmp_path / "old.root").read_bytes()
    assert "would overwrite the input" in femto.error("clue", "old.root:events", *CLUE, "-o", "old.root")
    assert "replaced whole, and has events" in femto.error("clue", "points.csv", *CLUE, "-o", "old.root:new")
    assert "one file" in femto.error("clue", "points.csv", *CLUE, "-o", "b.root:x", "--clusters", "b.root:y")
    assert (tmp_path / "old.root").read_bytes() == before


def test_a_missing_library_is_named(femto, tmp_path):
    write(tmp_path / "points.csv", x=[0, 1], weight=1)
    (tmp_path / "pyarrow.py").write_text("raise SystemExit('modules are not taken from this folder')")
    femto("clue", "points.csv", *CLUE, "-o", "fine.arrow")
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec {os.environ["FEMTO_PYTHON"]} -I -S "$@"\n')
    bare.chmod(0o755)
    for python, advice in (
        (bare, "-m pip install uproot"),
        (tmp_path / "none", "pip install uproot pyarrow"),
    ):
        environment = os.environ | {"FEMTO_PYTHON": str(python)}
        assert advice in femto.error("clue", "points.csv", *CLUE, "-o", "out.root", status=1, env=environment)


@slow
@pytest.mark.parametrize("ending", ["root", "parquet"])
def test_more_events_take_no_more_memory(femto, tmp_path, ending):
    """The helper is waited for, so the peak is that of the larger of the two processes."""
    event = ak.unflatten(np.arange(1, 1001, dtype="i4").repeat(100).reshape(1000, 100).T.ravel(), 1000)
    chunk = ak.Array(
        {
            "hit_ieta": (event - 1) // 72 + 1,
            "hit_iphi": event % 72 + 1,
            "hit_depth": event * 0 + 1,
            "hit_energy": event * 1e-6,
        }
    )
    peaks = []
    for chunks in (8, 80):
        path = tmp_path / f"hits.{ending}"
        if ending == "parquet":
            ak.to_parquet_row_groups(iter([chunk] * chunks), path)
        else:
            with uproot.recreate(path, compression=None) as file:
                tree = file.mktree("events", {name: chunk[name].type.content for name in chunk.fields})
                for _ in range(chunks):
                    tree.extend({name: chunk[name] for name in chunk.fields})
        # A child starts with its parent's peak, so a small process comes between.
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [os.environ["FEMTO_PYTHON"], "-c", measure, femto.program, "pflow", path, "--threads", "1"]
        summary, peak = subprocess.check_output(command, text=True).splitlines()
        assert summary.startswith(f"{100 * chunks} events")
        peaks.append(int(peak))
    assert peaks[1] < 1.15 * peaks[0]
