import pickle
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest

import femto


@pytest.fixture
def hits():
    return femto.Table(event=[2**60 + 1, -4, 7], energy=np.float32([0.5, 2, 3.25]), good=[True, False, True])


def test_behaves_like_a_data_frame(hits):
    frame = pd.DataFrame(hits)
    assert frame.to_dict("list") == {name: values.tolist() for name, values in hits.items()}
    assert hits[hits.energy > 1].event.tolist() == [-4, 7] and len(hits[-1]) == 1
    assert list(hits[["good", "event"]]) == ["good", "event"] and "energy" in dir(hits)
    assert np.shares_memory(femto.Table(hits).energy, hits.energy)
    hits.twice = 2 * hits.energy
    assert pickle.loads(pickle.dumps(hits))["twice"].tolist() == [1, 4, 6.5]
    assert repr(hits).splitlines()[3].split() == ["-4", "2", "False", "4"]
    with pytest.raises(femto.InputError, match=r"shape \(2,\), not \(3,\)"):
        hits["short"] = [1, 2]
    with pytest.raises(AttributeError, match="no column 'z' among event"):
        _ = hits.z


@pytest.mark.parametrize("name", ["hits.csv", "hits.tsv.zst", "hits.h5"])
def test_files_keep_every_value(hits, command, name):
    hits.write(name)
    again = femto.read_table(Path(name))
    assert [values.dtype for _, values in again.items()] == ["int64", "float64", "int64"]
    assert np.asarray(again).tolist() == np.asarray(hits).tolist()
    assert list(femto.read_table(name, ["Energy"])) == ["energy"]
    hits[:0].write(name)
    assert list(femto.read_table(name)) == list(hits)


@pytest.mark.parametrize("name", ["ids.csv", "ids.h5"])
def test_identifiers_keep_64_bits(command, name):
    ids = femto.Table(cell=np.uint64([2**64 - 1, 2**63 + 1, 5]), event=[2**63 - 1, -(2**63), 0])
    ids.write(name)
    assert np.asarray(femto.read_table(name)).tolist() == np.asarray(ids).tolist()


def test_files_as_people_save_them(command):
    Path("hits.csv").write_text("My hits\nName;DetId;E\nfirst;0x8010a040;1,5\nsecond;17;2\n", "utf-16")
    with pytest.warns(femto.FemtoWarning, match="leaving out the column 'name'") as caught:
        hits = femto.read_table("hits.csv")
    assert caught[0].filename == __file__
    assert np.asarray(hits).tolist() == [(0x8010A040, 1.5), (17, 2)]


def test_mistakes_in_files(hits, command):
    Path("bad.csv").write_text("x,y\n1,2\n3,oops\n")
    for message, call in [
        ("bad.csv:3: .*oops", lambda: femto.read_table("bad.csv")),
        ("bad.csv:1: .*'z'", lambda: femto.read_table("bad.csv", ["x", "z"])),
        ("absent.csv", lambda: femto.read_table("absent.csv")),
        ("row 1: column 'x' is inf", lambda: femto.Table(x=[1, np.inf]).write("bad.csv")),
    ]:
        with pytest.raises(femto.InputError, match=message):
            call()
    assert [file.read_text() for file in Path().iterdir()] == ["x,y\n1,2\n3,oops\n"]


@pytest.mark.parametrize("kind", [dict, ak.Array])
def test_lists_for_each_event(kind):
    hits = femto.Table.from_events(
        kind({"run": [5, 5, 6], "id": [[1, 2], [], [3]], "e": [[0.5, 1], [], [2]]})
    )
    assert np.asarray(hits).tolist() == [(5, 0, 1, 0.5), (5, 0, 2, 1), (6, 2, 3, 2)]
    assert hits.id.dtype == np.int64
    with pytest.raises(femto.InputError, match="'b' differ in length"):
        femto.Table.from_events(kind({"a": [[1], [2, 3]], "b": [[1, 2], [3]]}))


def test_entries_of_one_event_are_not_merged_silently():
    entries = {"Run": [1, 2, 2], "event": [7, 7, 7], "e": [[1], [2], [3]]}
    with pytest.warns(femto.FemtoWarning, match="entries 1 and 2 are both event 7"):
        femto.Table.from_events(entries)


def test_every_way_to_add_a_column_checks_it(hits):
    for add in (hits.update, hits.__ior__, lambda new: hits.setdefault("b", new["b"])):
        with pytest.raises(femto.InputError, match="'b' has the shape"):
            add({"a": [1, 2, 3], "b": [1]})
    assert list(hits) == ["event", "energy", "good"]
    hits.update([("a", [1, 2, 3])], b=[4, 5, 6])
    assert (hits.a + hits.b).tolist() == [5, 7, 9]
