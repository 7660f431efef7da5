import lzma
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

OUTPUTS = ("-o", "clusters.csv", "--fractions", "fractions.csv", "--merged", "merged.csv")
KINDS = ("clusters", "fractions", "merged")
HEADER = "event,ieta,iphi,depth,energy\n"


@pytest.fixture
def unpack(root, tmp_path):
    def copy(name):
        (tmp_path / name).write_bytes(lzma.decompress((root / f"tests/data/pflow/{name}.xz").read_bytes()))
        return tmp_path / name

    return copy


@pytest.fixture
def outputs(femto, tmp_path):
    def run(*words):
        femto("pflow", *words, *OUTPUTS)
        return [(tmp_path / f"{kind}.csv").read_text() for kind in KINDS]

    return run


@pytest.fixture
def cluster(femto, tmp_path, table):
    def run(text, *flags):
        (tmp_path / "hits.csv").write_text(text)
        femto("pflow", "hits.csv", "-o", "clusters.csv", *flags)
        return table(tmp_path / "clusters.csv")

    return run


def assert_same_places(own, expected):
    error = abs(own["energy"] / expected["energy"] - 1)
    assert np.mean(error < 1e-4) >= 0.995 and error.max() < 0.01
    for axis in "xyz":
        assert abs(own[axis] - expected[axis]).max() < 0.05


def assert_matches(table, folder, expected_file):
    own, expected = (
        {kind: table(file(kind)) for kind in KINDS} for file in (lambda k: folder / f"{k}.csv", expected_file)
    )
    exact = {
        "clusters": ("event", "seed", "topo", "hits", "parent", "merged"),
        "fractions": ("event", "seed", "hit"),
        "merged": ("event", "seed", "parts"),
    }
    for kind in KINDS:
        assert own[kind].dtype.names == tuple(n for n in expected[kind].dtype.names if n != "near_tie")
        for name in exact[kind]:
            assert np.array_equal(own[kind][name], expected[kind][name]), (kind, name)
    assert_same_places(own["clusters"], expected["clusters"])
    assert_same_places(own["merged"], expected["merged"])
    assert np.mean(own["clusters"]["iterations"] == expected["clusters"]["iterations"]) > 0.95
    assert abs(own["merged"]["depth"] - expected["merged"]["depth"]).max() < 1e-3
    assert abs(own["fractions"]["fraction"] - expected["fractions"]["fraction"]).max() < 1e-3


def test_three_toy_events_match(outputs, unpack, table, tmp_path):
    outputs(unpack("toy_run3.hits.csv"))
    assert_matches(table, tmp_path, lambda kind: unpack(f"toy_run3.{kind}.csv"))


@pytest.mark.parametrize("name", ["toy_run3", "real_run1"])
def test_the_reference_sets_match(outputs, reference, table, tmp_path, name):
    words = (reference / f"pf/{name}.hits.csv", "--era", name[-4:])
    built_in = outputs(*words)
    assert_matches(table, tmp_path, lambda kind: reference / f"pf/{name}.{kind}.csv")
    assert outputs(*words, "--channels", reference / f"pf/channels_{name[-4:]}.csv") == built_in


@pytest.mark.parametrize("era", ["run1", "run3"])
def test_the_channel_maps_match_around_phi_zero(femto, unpack, table, tmp_path, era):
    femto("pflow", "channels", "--era", era, "-o", "own.csv")
    expected = table(unpack(f"channels_{era}.csv"))
    own = table(tmp_path / "own.csv")[expected["row"].astype(int)]
    for name in expected.dtype.names[1:]:
        assert np.array_equal(own[name], expected[name]), name


@pytest.mark.parametrize("era", ["run1", "run3"])
def test_the_whole_channel_maps_match(femto, reference, table, tmp_path, era):
    femto("pflow", "channels", "--era", era, "-o", "own.csv")
    own, expected = table(tmp_path / "own.csv"), table(reference / f"pf/channels_{era}.csv")
    for name in expected.dtype.names:
        assert np.array_equal(own[name], expected[name]), name


@pytest.mark.parametrize(
    ("era", "barrel", "endcap"),
    [
        ("run1", [(0.8, 1.0)] * 2, [(0.8, 1.1)] * 2),
        ("run3-2022", [(0.1, 0.125), (0.2, 0.25), (0.3, 0.35), (0.3, 0.35)], [(0.1, 0.1375), (0.2, 0.275)]),
        ("run3", [(0.4, 0.6)] + [(0.3, 0.5)] * 3, [(0.1, 0.1375), (0.2, 0.275)]),
    ],
)
def test_thresholds_follow_the_era(femto, table, tmp_path, era, barrel, endcap):
    femto("pflow", "channels", "--era", era, "-o", "own.csv")
    for row in table(tmp_path / "own.csv")[::7]:
        depth = int(row["depth"])
        expected = barrel[depth - 1] if int(row["detid"]) >> 25 & 7 == 1 else endcap[min(depth, 2) - 1]
        assert (row["threshold"], row["seed_threshold"]) == expected


def test_bytes_do_not_depend_on_threads_device_or_format(femto, outputs):
    for threads, name in ((1, "hits.csv"), (3, "hits.h5")):
        femto("pflow", "simulate", "--pileup", 60, "--events", 40, "--threads", threads, "-o", name)
    first = outputs("hits.csv", "--threads", 1, "--device", "cpu")
    assert outputs("hits.h5", "--threads", 5, "--repeat", 2) == first
    for device in femto.json("devices")["devices"]:
        if device["usable"] and device["name"] != "sycl":  # the library's tests cover that slow stand-in
            assert outputs("hits.csv", "--device", device["name"], "--threads", 2) == first


def test_simulation_follows_its_flags(femto):
    def hits(*flags):
        return femto.json("pflow", "simulate", "--events", 4, "-o", "hits.csv", *flags)["hits"] / 4

    assert hits("--jets", 0, "--no-noise") == 0
    assert 100 < hits("--jets", 0) < 160  # 15,840 channels above 2.4 sigma
    assert 1700 < hits("--pileup", 60) < 2700
    assert hits("--seed", 2) != hits("--seed", 3)
    hits("--era", "run1")
    assert femto.json("pflow", "hits.csv", "--era", "run1")["clusters"] > 0
    assert "pile-up" in femto.error("pflow", "simulate", "--pileup", -1, "-o", "new.csv")


def test_hits_may_be_named_by_either_kind_of_detid(cluster):
    by_tower = cluster("ieta,iphi,depth,energy\n3,7,1,5\n-20,6,2,2\n")
    new = [0x43000000 | 1 << 20 | 1 << 19 | 3 << 10 | 7, 0x45000000 | 2 << 20 | 20 << 10 | 6]
    old = [0x42000000 | 1 << 14 | 1 << 13 | 3 << 7 | 7, 0x44000000 | 2 << 14 | 20 << 7 | 6]
    assert list(by_tower["energy"]) == [5, 2]
    for ids in (new, old):
        assert np.array_equal(cluster("detid,energy\n{},5\n{},2\n".format(*ids)), by_tower)


def test_runs_number_their_own_events(cluster):
    clusters = cluster("run," + HEADER + "7,1,3,7,1,-5\n7,1,4,7,1,5\n8,1,3,7,1,6\n")
    assert clusters[["run", "event", "seed", "energy"]].tolist() == [(7, 1, 1, 5), (8, 1, 0, 6)]


@pytest.mark.parametrize("rows", ["", "0,1,1,1,-3\n1,1,1,1,0.5\n"])
def test_events_without_clusters_give_headers_alone(outputs, tmp_path, rows):
    (tmp_path / "hits.csv").write_text(HEADER + rows)
    assert [text.count("\n") for text in outputs("hits.csv")] == [1, 1, 1]


def test_thresholds_and_bad_channels_come_from_files(femto, cluster, tmp_path):
    hits = HEADER + "0,3,7,1,5\n0,4,7,1,2\n0,5,7,1,1\n0,9,9,1,0.25\n"
    (tmp_path / "bad.csv").write_text("ieta,iphi,depth\n4,7,1\n")
    (tmp_path / "cuts.csv").write_text(
        "ieta,iphi,depth,threshold,seed_threshold\n9,9,1,0.1,0.25\n5,7,1,1.5,2\n"
    )
    assert list(cluster(hits)["energy"]) == [8]
    assert list(cluster(hits, "--bad-channels", "bad.csv")["energy"]) == [5, 1]
    assert list(cluster(hits, "--thresholds", "cuts.csv")["energy"]) == [7, 0.25]
    femto("pflow", "channels", "--thresholds", "cuts.csv", "--bad-channels", "bad.csv", "-o", "map.h5")
    assert list(cluster(hits, "--channels", "map.h5")["energy"]) == [5, 0.25]


def test_the_example_calorimeter_shares_its_middle_cell(cluster, root):
    folder = root / "examples/pflow"
    clusters = cluster((folder / "strip-hits.csv").read_text(), "--channels", folder / "strip.csv")
    assert clusters["energy"] == pytest.approx([12, 12])
    assert clusters["x"][0] == pytest.approx(-clusters["x"][1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "0,1,1,1,1\n0,21,2,1,1\n", "hits.csv:3: channel (ieta 21, iphi 2, depth 1) does not exist"),
        (HEADER + "0,0,1,1,1\n", "hits.csv:2: channel (ieta 0,"),
        (
            HEADER + "0,1,1,1,1\n1,1,1,1,1\n1,1,1,1,-2\n",
            "hits.csv:4: channel (ieta 1, iphi 1, depth 1) comes",
        ),
        (HEADER + "0,1,1,1,nan\n", "hits.csv:2:"),
        (HEADER + "0,1,1,1,1e20\n", "hits.csv:2: an energy"),
        ("detid,energy\n0,1\n", "hits.csv:2: DetId 0 does not exist"),
        ("detid,ieta,iphi,depth,energy\n1125123073,1,1,1,1\n", "hits.csv:2: DetId 1125123073 is channel"),
        ("ieta,iphi,energy\n1,1,1\n", "no column 'depth'"),
        ("cell,energy\n1,1\n", "named by a column 'detid'"),
    ],
)
def test_bad_hits_name_their_line(femto, tmp_path, text, message):
    (tmp_path / "hits.csv").write_text(text)
    assert message in femto.error("pflow", "hits.csv", *OUTPUTS)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,1,0,9,1,2,-1,-1", "map.csv:2: one-way neighbours"),
        ("2,1,0,9,1,2,0,2", "map.csv:3: neighbour 2 does not exist"),
        ("2,1,0,9,1,2,0,0", "map.csv:3: neighbour 0 is listed twice"),
        ("2,1,0,9,1,2,0,1", "map.csv:3: row 1 (from 0) is its own neighbour"),
        ("1,1,0,9,1,2,0,-1", "map.csv:3: DetId 1 is listed twice"),
        ("2,1,0,9,0,2,0,-1", "map.csv:3: a threshold"),
        ("2,1e7,0,9,1,2,0,-1", "map.csv:3: a coordinate"),
    ],
)
def test_bad_calorimeters_name_their_line(femto, tmp_path, row, message):
    (tmp_path / "map.csv").write_text(
        f"detid,x,y,z,threshold,seed_threshold,n0,n1\n1,0,0,9,1,2,1,-1\n{row}\n"
    )
    assert message in femto.error("pflow", "channels", "--channels", "map.csv", "-o", "out.csv")


def test_bad_settings_are_refused(femto, tmp_path):
    (tmp_path / "hits.csv").write_text(HEADER)
    (tmp_path / "cuts.csv").write_text("ieta,iphi,depth,threshold,seed_threshold\n1,1,1,1,2\n1,1,1,1,3\n")
    (tmp_path / "map.csv").write_text("detid,x,y,z,n0\n1,0,0,9,-1\n")
    assert "is required" in femto.error("pflow")
    for flags, message in (
        (("--era", "run2"), "era must be"),
        (("--shower-sigma", 0), "sigma"),
        (("--max-rounds", 0), "rounds"),
        (("--stopping-tolerance", -1), "tolerance"),
        (("--thresholds", "cuts.csv"), "cuts.csv:3: channel (ieta 1, iphi 1, depth 1) is listed twice"),
        (("--channels", "map.csv"), "map.csv:2: a channel outside HB and HE needs"),
        (("--merged", "hits.csv"), "hits.csv"),
        (("--bad-channels", "cuts.csv", "-o", "cuts.csv"), "cuts.csv"),
    ):
        assert message in femto.error("pflow", "hits.csv", *flags)


def test_every_channel_lit_needs_little_memory(femto, table, tmp_path):
    if b"libasan" in subprocess.check_output(["ldd", femto.program]):
        pytest.skip("the sanitizers take memory of their own")
    femto("pflow", "channels", "-o", "map.csv")
    channels = table(tmp_path / "map.csv")
    # A chequerboard has the most seeds times other hits.
    energy = 1 + 5 * ((channels["ieta"] + channels["iphi"]) % 2)
    rows = np.transpose([channels["detid"], energy])
    np.savetxt(tmp_path / "hits.csv", rows, "%d", ",", header="detid,energy", comments="")
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, femto.program, "pflow", "hits.csv", "--device", "cpu", *OUTPUTS]
    assert int(subprocess.check_output(command, cwd=tmp_path).split()[-1]) < 200_000
    assert table(tmp_path / "merged.csv")["energy"].sum() == pytest.approx(energy.sum(), rel=1e-4)


def test_the_manual_s_examples_print_what_they_say(femto, tmp_path, root):
    (tmp_path / "examples").symlink_to(root / "examples")
    examples = re.findall(r"```console\n(.*?)```", (root / "docs/pflow.md").read_text(), re.DOTALL)
    assert examples
    for step in "".join(examples).split("$ femto ")[1:]:
        command, printed = step.split("\n", 1)
        assert femto(*shlex.split(command)).stdout == printed


def test_a_flag_before_the_subcommand_is_not_dropped(femto):
    assert "--era must come after 'simulate'" in femto.error(
        "pflow", "--era", "run1", "simulate", "-o", "a.csv"
    )


def test_unusual_calorimeters(cluster, tmp_path):
    def run(channels, hits):
        (tmp_path / "map.csv").write_text("detid,depth,x,y,z,threshold,seed_threshold,n0\n" + channels)
        return cluster("detid,energy\n" + hits, "--channels", "map.csv", "--shower-sigma", 10)

    # Of two parents at one distance the stronger wins, on either side of the ring and at any depths.
    for x, (shallow, deep) in [
        (200, (1, 2)),
        (-200, (1, 2)),
        (-200, (0, 1)),
        (200, (-3, 900)),
        (200, (11, 12)),
    ]:
        channels = (
            f"1,{shallow},{x},20,0,.1,.2,-1\n2,{shallow},{x},-20,0,.1,.2,-1\n3,{deep},{x},0,0,.1,.2,-1\n"
        )
        assert list(run(channels, "1,5\n2,9\n3,1\n")["parent"]) == [-1, -1, 1]
    assert len(run("1107320961,1,100,0,0,.1,.2,-1\n", "1125647361,5\n")) == 1
    assert list(run("1,1,200,0,0,1e-6,1,1\n2,1,200,5000,0,1e-6,1,0\n", "1,1e8\n2,0.5\n")["hits"]) == [1]


@pytest.mark.parametrize(("y", "sigma", "joined"), [(60.3, 1.5, 2), (3, 1.5, 1), (60.3, 10, 1)])
def test_depths_are_joined_by_the_width_of_the_showers(femto, tmp_path, y, sigma, joined):
    (tmp_path / "map.csv").write_text(
        f"detid,depth,x,y,z,n0,threshold,seed_threshold\n1,1,216,0,0,-1,0.005,0.05\n2,2,217.8,{y},0,-1,0.005,0.05\n"
    )
    (tmp_path / "hits.csv").write_text("detid,energy\n1,20\n2,10\n")
    summary = femto.json("pflow", "hits.csv", "--channels", "map.csv", "--shower-sigma", sigma)
    assert (summary["clusters"], summary["merged_clusters"]) == (2, joined)


@pytest.mark.parametrize("era", ["run1", "run3"])
def test_hcal_lies_where_its_least_width_is_cmssw_s(femto, tmp_path, table, era):
    femto("pflow", "channels", "--era", era, "-o", "map.csv")
    channels = table(tmp_path / "map.csv")
    assert np.hypot(channels["x"], channels["y"]).max() < 3 * 10 / 0.1


def test_depths_near_the_origin_are_refused(femto, table, tmp_path):
    def write(front):
        cells = [(x, y, depth) for depth in (1, 2) for x in range(-4, 5) for y in range(-4, 5)]
        rows = [f"{i + 1},{2 * x},{2 * y},{front + 2 * d},{d},0.1,0.2" for i, (x, y, d) in enumerate(cells)]
        (tmp_path / "map.csv").write_text("\n".join(["detid,x,y,z,depth,threshold,seed_threshold", *rows]))

    (tmp_path / "hits.csv").write_text("detid,energy\n41,5\n122,3\n")
    run = ("pflow", "hits.csv", "--channels", "map.csv", "-o", "a.csv", "--merged", "merged.csv")
    write(front=5)
    assert "move it upstream" in femto.error(*run)
    write(front=200)
    femto(*run)
    assert list(table(tmp_path / "merged.csv")["energy"]) == [8]
