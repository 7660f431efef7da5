"""Tables keep their events and identifiers, in every command that reads one."""

import lzma
import subprocess

import numpy as np
import pytest

CLUE = ("--density-radius", 1, "--min-density", 10)
CLUSTER = "sector,row,time64,pad64,sigma_time32,sigma_pad32,qmax,qtot,flags", "0,5,6400,1280,16,16,50,70,0"
# A command, the columns and one row of its input, and the key of the summary that counts events.
COMMANDS = {
    "clue": (("clue", *CLUE), "x,y,weight", "0,0,12", "clusters"),
    "hgcal": (("hgcal", "reconstruct"), "detid,tdc,counts", "2149633512,0,55", "events"),
    "pflow": (("pflow",), "ieta,iphi,depth,energy", "1,1,1,5", "events"),
    "clusterize": (("tpc", "clusterize"), "sector,row,pad,time,charge4", "0,5,20,100,200", "events"),
    "track": (("tpc", "track"), *CLUSTER, "events"),
    "compress": (("tpc", "compress", "-o", "out.ftf"), *CLUSTER, "events"),
}


class Reader:
    """One command on a table whose rows are all the same, but for some columns before them."""

    def __init__(self, femto, name):
        self.femto, self.name = femto, name
        command, self.names, self.row, self.key = COMMANDS[name]
        words = 1 if name in ("clue", "pflow") else 2
        self.command = (*command[:words], "in.csv", *command[words:])

    def write(self, names, *starts):
        rows = [f"{start},{self.row}" for start in starts]
        (self.femto.folder / "in.csv").write_text("\n".join([f"{names},{self.names}", *rows, ""]))

    def events(self, *flags):
        return self.femto.json(*self.command, *flags)[self.key]

    def error(self, *flags):
        return self.femto.error(*self.command, *flags)


@pytest.fixture(params=COMMANDS)
def reader(request, femto):
    return Reader(femto, request.param)


def test_events_by_their_usual_other_names(reader):
    for name in ("event_id", "fEventNumber", "evt", "evn", "nev", "Event No", "frame"):
        reader.write(name, 2**62, 2**62 + 1)
        assert reader.events() == 2, name
    reader.write("run_number,ievt", "1,7", "2,7")
    assert reader.events() == 2


def test_a_column_that_may_number_events_is_not_dropped(reader):
    for name in ("entry", "trigger_id", "cms_event"):
        reader.write(name, 0, 1)
        assert f"the column '{name}'" in reader.error()
    assert reader.events("--column", "event=CMS event") == 2
    reader.write("Entry$", 0, 1)
    assert "the column 'entry$'" in reader.error()
    reader.write("event,lumi", "1,1", "1,2")
    assert reader.events() == 2 if reader.name == "clue" else "in.csv:3: the column 'lumi'" in reader.error()
    assert reader.events("--column", "run=lumi") == 2
    reader.write("entry", 0)
    assert reader.events("--column", "event=none") == 1


def test_any_column_can_be_renamed_and_slips_are_named(reader, tmp_path):
    first, _, others = reader.names.partition(",")
    reader.names = f"mine,{others}"
    reader.write("event", 0, 1)
    assert reader.events("--column", f"{first}=mine") == 2
    (tmp_path / "c.toml").write_text(f'column = {{ {first} = "mine" }}')
    assert reader.events("--config", "c.toml") == 2
    assert "did you mean 'mine'" in reader.error("--config", "c.toml", "--column", f"{first}=mime")
    assert "NAME=SOURCE" in reader.error("--column", first)
    assert (
        first in reader.femto(*reader.command, "--help").stdout.partition("Columns")[2]
        or reader.name == "clue"
    )


def test_unused_columns_are_named(femto):
    reader = Reader(femto, "hgcal")
    reader.write("colour,tao", "red,5")
    assert femto(*reader.command).stderr == "note: these columns are not used: colour, tao\n"
    assert "did you mean 'toa'" in reader.error("--column", "tao=tao")
    assert "cannot serve as both" in reader.error("--column", "toa=tao", "--column", "event=tao")


@pytest.mark.parametrize(("second", "warnings"), [(0, 1), (1, 0)])
def test_files_that_are_joined_within_an_event_draw_a_warning(femto, second, warnings):
    summary = femto.json(*clue(femto, f"event,x,weight 0,0,9 event,x,weight {second},0,9"))
    assert ["p.csv:4: files were joined" in text for text in summary["warnings"]] == warnings * [True]


def test_compression_keeps_the_numbers_of_events(femto, tmp_path, table):
    reader = Reader(femto, "compress")
    reader.write("event_id", 4, 9)
    reader.events()
    femto("tpc", "decompress", "out.ftf", "-o", "out.csv")
    assert list(table(tmp_path / "out.csv")["event"]) == [4, 9]


def clue(femto, text, *flags):
    (femto.folder / "p.csv").write_text(text.replace(" ", "\n"))
    return "clue", "p.csv", *CLUE, *flags


@pytest.mark.parametrize("name", ["index", "cellID", "id", "hit_no", "RawId", "level_0", "det_id", "trackID"])
def test_a_row_number_or_an_id_is_no_coordinate(femto, name):
    for text in (f"{name},x,y,energy 1,0,0,9 33,1,0,3", f"x,y,q,{name} 0,0,9,1 1,0,3,33"):
        summary = femto.json(*clue(femto, text))
        assert (summary["clusters"], summary["outliers"]) == (1, 0)
    assert femto.json(*clue(femto, f"{name},x,energy 1,0,9 33,1,3", "--coords", f"{name},x"))["clusters"] == 0


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("row", 0, 5),
        ("channel", 0, 5),
        ("k", 0, 1),
        ("geo", 2**30, 2**31),
        ("module", 3, 7),
        ("copyno", 3, 7),
    ],
)
def test_a_column_that_may_be_either_is_refused(femto, name, first, second):
    assert f"'{name}'" in femto.error(*clue(femto, f"{name},x,energy {first},0,9 {second},1,3"))


def test_an_offset_beyond_double_is_refused(femto):
    assert femto.json(*clue(femto, f"t,weight {10**15},9 {10**15 + 1},3"))["clusters"] == 1
    assert "too coarse for 't'" in femto.error(*clue(femto, f"t,weight {10**17},9 {10**17 + 1},3"))


def test_pixels_have_rows_and_columns(femto):
    assert femto.json(*clue(femto, "row,col,weight 0,0,9 1,0,3"))["clusters"] == 1


def test_layers_do_not_split_three_dimensions_unasked(femto, tmp_path):
    shower = "event,layer,x,y,z,energy 0,1,0,0,0,12 0,2,0,0,1,11 0,3,0,0,2,10"
    for flags in ((), ("--coords", "x,y,z"), ("--coords", "x,z")):
        assert "--by event to cluster across" in femto.error(*clue(femto, shower, *flags))
    assert "--by event" in femto.error(*clue(femto, shower.replace("z", "depth"), "--coords", "x,depth"))
    for flags, clusters in [
        (("--by", "event"), 1),
        (("--by", "none"), 1),
        (("--by", "layer"), 3),
        (("--coords", "x,y"), 3),
    ]:
        assert femto.json(*clue(femto, shower, *flags))["clusters"] == clusters


def test_any_columns_divide_the_points(femto, tmp_path):
    femto(
        *clue(
            femto, "a,b,event,x,weight 0,0,1,0,11 0,1,1,0,12 0,0,2,0,13", "--by", "b,a", "--clusters", "c.csv"
        )
    )
    assert (tmp_path / "c.csv").read_text().split() == [
        "b,a,cluster,seed,hits,energy,x",
        "1,0,0,1,1,12,0",
        "0,0,1,2,2,24,0",
    ]


@pytest.mark.parametrize(
    ("larger", "smaller"), [(2**48 + 4, 2**32 + 5), (2**64 - 1, 2**64 - 2), ("0xffffffffff", 7), (-1, 2**62)]
)
def test_identifiers_have_64_bits(femto, tmp_path, table, larger, smaller):
    femto(*clue(femto, f"x,energy,detid 0,9,{larger} 0,9,{smaller}", "-o", "out.csv"))
    assert list(table(tmp_path / "out.csv")["is_seed"]) == [1, 0]

    cuts = "-1,0.1,0.2"
    (tmp_path / "map.csv").write_text(
        f"detid,x,y,z,n0,threshold,seed_threshold\n{larger},100,0,0,{cuts}\n{smaller},0,100,0,{cuts}\n"
    )
    (tmp_path / "hits.csv").write_text(f"cellID,energy\n{smaller},5\n")
    femto("pflow", "hits.csv", "--channels", "map.csv", "-o", "out.csv")
    assert list(table(tmp_path / "out.csv")["y"]) == [100]


@pytest.mark.parametrize(
    ("command", "flag", "text", "name"),
    [
        ("clusterize", "--pads", "sector,row,pad,gain,noisy 0,5,20,0,0", "gain"),
        ("clusterize", "--pads", "sector,row,pad,correction,masked 0,5,20,1,1", "masked"),
        ("clusterize", "--pads", "sector,row,pad,correction,noisy,dead 0,5,20,1,0,1", "dead"),
        ("pflow", "--bad-channels", "ieta,iphi,depth,good 1,1,1,1", "good"),
        ("pflow", "--channels", "ieta,iphi,depth,x,y,z,n0,thresh 1,1,1,9,0,0,-1,7", "thresh"),
    ],
)
def test_a_calibration_column_is_never_ignored(femto, tmp_path, command, flag, text, name):
    reader = Reader(femto, command)
    reader.write("event", 0)
    (tmp_path / "c.csv").write_text(text.replace(" ", "\n"))
    assert f"c.csv:1: the column '{name}' would be ignored" in reader.error(flag, "c.csv")


def test_other_programs_hdf5_files(femto, tmp_path, root):
    data = root / "tests/data/tables"
    flags = (*CLUE, "--outlier-distance", 1.5, "--seeding-distance", 2)
    clean = femto("clue", root / "examples/clue/blobs.csv", *flags, "-o", "-").stdout
    assert femto("clue", data / "pd_fixed.h5", *flags, "-o", "-").stdout == clean
    assert femto("clue", data / "one_wide.h5", *flags, "-o", "-").stdout == clean
    assert "'position' has 2 numbers in each row" in femto.error(
        "clue", data / "one_wide.h5", *CLUE, "--coords", "position"
    )
    (tmp_path / "t.h5").write_bytes(lzma.decompress((data / "pd_table.h5.xz").read_bytes()))
    assert "pandas wrote it as a 'table'" in femto.error("clue", "t.h5", *CLUE)
    assert "the filter 'lzf'" in femto.error("clue", data / "h5_lzf.h5", *CLUE)


@pytest.mark.parametrize("packer", [["pzstd"], ["zstd", "--long=28"]])
def test_other_programs_text_files(femto, tmp_path, packer):
    np.savetxt(tmp_path / "p.txt", [[0, 0, 9], [1, 0, 3]], header="x,y,weight")
    packed = subprocess.run(
        [*packer, "-c"], input=(tmp_path / "p.txt").read_bytes(), capture_output=True, check=True
    )
    (tmp_path / "p.zst").write_bytes(packed.stdout)
    assert femto("clue", "p.zst", *CLUE).stdout == "2 points: 1 clusters, 0 outliers\n"
