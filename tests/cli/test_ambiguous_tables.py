"""Tables that can be read in two ways give the result that was meant, or a message."""

import numpy as np
import pytest

ak, uproot = map(pytest.importorskip, ("awkward", "uproot"))

CLUE = ("--density-radius", 1, "--min-density", 10)


def pairs(entries, prefix="hit_", axes="xy"):
    """In each entry, two points that make one cluster of the weight 14."""
    columns = {axes[0]: [0.0, 0.5], axes[1]: [0.0, 0.0], "energy": [8.0, 6.0]}
    return {prefix + name: [values] * entries for name, values in columns.items()}


@pytest.fixture
def tree(tmp_path):
    def write(**columns):
        arrays = {name: ak.Array(values) for name, values in columns.items()}
        with uproot.recreate(tmp_path / "in.root") as file:
            file.mktree("t", {name: array.type.content for name, array in arrays.items()}).extend(arrays)

    return write


@pytest.fixture
def energies(femto, table, tmp_path):
    def of_clusters(file, *flags):
        femto("clue", file, *CLUE, *flags, "--clusters", "out.csv")
        return list(table(tmp_path / "out.csv")["energy"])

    return of_clusters


def test_events_of_two_jobs_are_not_merged(femto, tree, energies, tmp_path):
    tree(event=[0, 1, 0, 1], **pairs(4))
    assert "--column event=entry" in femto.error("clue", "in.root", *CLUE)
    assert energies("in.root", "--column", "event=entry") == [14] * 4
    (tmp_path / "in.csv").write_text("event,x,y,energy\n0,0,0,12\n1,0,0,12\n" * 2)
    assert "files that were joined" in femto.error("clue", "in.csv", *CLUE)
    tree(trigger=[5, 5], **pairs(2))
    assert "the one before it" in femto.error("clue", "in.root", *CLUE, "--column", "event=trigger")


def test_an_event_brings_its_run(tree, energies):
    tree(run=[1, 1, 2, 2], event=[0, 1, 0, 1], **pairs(4))
    assert energies("in.root", "--by", "event") == [14] * 4


def test_entries_are_events_only_where_their_lists_are_read(femto, tree, energies):
    tree(trigger=[1, 1, 2, 2], x=[0, 0.5] * 2, y=[0.0] * 4, energy=[8.0, 6.0] * 2, samples=[[1, 2]] * 4)
    assert "the column 'trigger'" in femto.error("clue", "in.root", *CLUE, "--coords", "x,y")
    assert energies("in.root", "--coords", "x,y", "--column", "event=trigger") == [14] * 2
    tree(hit_frame=[[1, 1]] * 2, trigger=[1, 1], **pairs(2))
    assert energies("in.root") == [14] * 2


def test_a_guessed_collection_hides_no_list(tree, energies):
    tree(**pairs(1, ""), sim_x=[[50.0]], sim_y=[[0.0]], sim_energy=[[20.0]], sim_detid=[[1]])
    assert energies("in.root", "--coords", "x,y", "--weight", "energy") == [14]
    assert energies("in.root:sim") == [20]


def test_padding_is_not_read(femto, tree, energies):
    padded = {"hit_x": [[0, 0.5, 9, 9.5]] * 2, "hit_y": [[0.0] * 4] * 2, "hit_energy": [[8.0, 6, 9, 9]] * 2}
    fixed = {name: np.array(values) for name, values in padded.items()}
    tree(nhit=[4, 2], **fixed)
    assert sorted(energies("in.root")) == [14, 14, 18]
    tree(nhit=[4, 5], **fixed)
    assert "'nhit' does not fit the size of its lists in entry 1" in femto.error("clue", "in.root", *CLUE)


def test_an_events_weight_is_not_that_of_its_hits(tree, energies):
    tree(weight=[0.5, 0.5], **pairs(2, axes="uv"))
    assert energies("in.root", "--coords", "u,v") == [14] * 2


def test_an_energy_is_no_coordinate_unasked(femto, energies, tmp_path):
    (tmp_path / "in.csv").write_text("x,y,edep,weight\n0,0,8.5,0.1\n0.5,0,6.5,0.1\n")
    assert energies("in.csv", "--column", "energy=edep") == [15]
    (tmp_path / "in.csv").write_text("x,y,energy,weight\n0,0,8.5,8\n0.5,0,6.5,6\n")
    assert "the column 'energy'" in femto.error("clue", "in.csv", *CLUE)
    assert energies("in.csv", "--coords", "x,y") == [14]


def test_no_advice_replaces_the_true_run(femto, tmp_path):
    (tmp_path / "in.csv").write_text("run,lumi,event,ieta,iphi,depth,energy\n9,1,1,1,1,1,5\n9,2,1,1,1,1,5\n")
    message = femto.error("pflow", "in.csv")
    assert "number the events through each run" in message and "run=lumi" not in message


def test_a_list_of_channels_has_no_column_that_would_change_its_meaning(femto, tmp_path):
    (tmp_path / "in.csv").write_text("ieta,iphi,depth,energy\n1,1,1,5\n")
    (tmp_path / "bad.csv").write_text("run,ieta,iphi,depth\n2,1,1,1\n")
    assert "applies to every run" in femto.error("pflow", "in.csv", "--bad-channels", "bad.csv")
    (tmp_path / "in.csv").write_text("detid,energy\n1,5\n")
    (tmp_path / "map.csv").write_text(
        "detid,layer,x,y,z,threshold,seed_threshold\n1,1,100,0,0,1,1\n2,2,110,0,0,1,1\n"
    )
    assert "the column 'layer' would be ignored" in femto.error("pflow", "in.csv", "--channels", "map.csv")


def test_millimetres_are_refused_without_z_too(femto, tmp_path):
    (tmp_path / "in.csv").write_text("detid,energy,x,y\n2149633512,1,400,300\n")
    assert "positions are in cm" in femto.error("hgcal", "reconstruct", "in.csv")


@pytest.mark.parametrize(
    "text, cause",
    [
        ("x,y,Energy (GeV),time\n0,0,8.5,20.1\n0.5,0,6.5,20.2\n", "--weight"),
        ("x,y,edep,toa\n0,0,8.5,20.1\n0.5,0,6.5,20.2\n", "the weight may be 'edep'"),
        ("x,y,hit_e,weight\n0,0,8.5,1\n0.5,0,6.5,1\n", "the column 'hit_e' is not the weight"),
        ('"X","eta","phi","energy"\n2,0,0,8\n5,0.5,0,6\n', "'x' seems to number rows"),
        ("t,energy\n0,1\n1700000000000000000,8\n1700000000000000100,7\n", "subtract its offset"),
    ],
)
def test_a_doubtful_weight_or_coordinate_is_refused(femto, tmp_path, text, cause):
    (tmp_path / "in.csv").write_text(text)
    assert cause in femto.error("clue", "in.csv", *CLUE)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,detid,energy\n0,0,3,7\n0.5,0,3,7\n",
        '"x" "y" "energy"\n"1" 0 0 8\n"2" 0.5 0 6\n',
        "e_eta,e_phi,weight\n0,0,8\n0.5,0,6\n",
        "x,z,energy\n3,0,14\n20,0,0\n",
        "t,energy\n0,8\n0.5,6\n1e30,1\n1e30,1\n1e18,1\n",
    ],
)
def test_equal_tags_row_names_and_strays_split_no_cluster(energies, tmp_path, text):
    (tmp_path / "in.csv").write_text(text)
    assert energies("in.csv") == [14]


@pytest.mark.parametrize("ending", ["parquet", "feather"])
def test_an_evenly_spaced_index_numbers_events(energies, tmp_path, ending):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": [0, 0.5], "energy": [18.0, 16]}, pd.RangeIndex(3, 7, 2, name="event"))
    getattr(frame, "to_" + ending)(tmp_path / f"in.{ending}")
    assert energies(f"in.{ending}") == [18, 16]


@pytest.mark.parametrize("step", ["reconstruct", "showers"])
def test_only_a_true_run_chooses_the_conditions(femto, root, tmp_path, step):
    command = ("hgcal", step, "in.csv", "--conditions", root / "examples/hgcal/ageing.toml")
    rest = "event,detid,layer,energy,x,y,z\n1,1,2149633512,1,1,40,30,322\n"
    (tmp_path / "in.csv").write_text("lumi," + rest)
    assert "'lumi' would choose the conditions" in femto.error(*command, "--column", "run=lumi")
    (tmp_path / "in.csv").write_text("run," + rest)
    assert "--run cannot be given" in femto.error(*command, "--run", 2)
