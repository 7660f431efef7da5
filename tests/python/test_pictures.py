import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import femto
from femto.plot.command import main


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def draw(command, monkeypatch, capsys):
    """Runs femto-plot in this process, and gives its figure or its message."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["femto-plot", "--dpi=30", *map(str, arguments)])
        before = set(Path().iterdir())
        if status == 0:
            main()
            assert set(Path().iterdir()) - before <= {Path(capsys.readouterr().out.strip())}
            return plt.gcf()
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == status and set(Path().iterdir()) == before
        return capsys.readouterr().err

    return run


def dots(axes):
    return sum(len(collection.get_offsets()) for collection in axes.collections)


def test_histogram_has_the_errors_of_weighted_counts():
    heights, errors, _ = femto.plot.histogram([0.5, 0.6, 2, 9], [3, 4, -2, 1], [0, 1, 3])
    assert (heights.tolist(), errors.tolist()) == ([7, -1], [5, 1])
    bars = plt.gca().containers[0][2][0].get_segments()
    np.testing.assert_array_equal(bars, [[[0.5, 2], [0.5, 12]], [[2, -2], [2, 0]]])


@pytest.mark.parametrize(
    ("process", "settings", "last"),
    [
        ("p p > t t~ $ z", {"event_norm": "unity", "use_syst": True}, "$m$ [GeV]"),
        ("e+ e- > mu+ mu-", {}, r"$\cos\theta$"),
        ("p p > z", {}, r"$\cos\theta$"),
    ],
)
def test_distributions_add_up_to_the_cross_section(draw, process, settings, last):
    generator = femto.Generator(process, accuracy=0.05, overweight=0.05, seed=1, **settings)
    generator.write("sample.1.lhe.gz", 300)
    figure = draw("sample.1.lhe.gz")
    heights, edges, _ = figure.axes[1].patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(generator.cross_section)
    assert figure.texts[0].get_text().startswith(process) and figure.axes[2].get_xlabel() == last
    assert Path("sample.1.png").read_bytes().startswith(b"\x89PNG")


def test_calorimeters(draw):
    hgcal, hcal = femto.Hgcal(), femto.Pflow()
    for table in hgcal.reconstruct(hgcal.simulate(2, noise=False)):
        table.write("hgcal.h5")
        layer = table[-1].layer[0]
        side, front, _ = draw("hgcal.h5", "--event=1", "--layer", layer).axes
        assert dots(side) == np.sum((table.event == 1) & (table.z * table.z[-1] > 0) & (table.cluster >= 0))
        assert dots(front) > 0 and f"layer {layer}," in front.get_title()
    assert "there is no event 5" in draw("hgcal.h5", "--event=5", status=2)
    merged = hcal.cluster(hcal.simulate(2)).merged
    merged.write("merged.csv")
    figure = draw("merged.csv", "-o", "merged.svg", "--title", "$5 <or> $6")
    assert dots(figure.axes[0]) == np.sum(merged.event == 0)
    assert "$5 &lt;or&gt; $6" in Path("merged.svg").read_text()


def test_points(draw, command, root):
    blobs = root / "examples/clue/blobs.csv"
    command(
        "clue", blobs, "--density-radius=1", "--min-density=10", "--seeding-distance=2", "-o", "labels.csv"
    )
    labels = femto.read_table("labels.csv").cluster
    noise, members = draw(blobs, "--labels=labels.csv").axes[0].collections
    assert len(noise.get_offsets()) == np.sum(labels < 0)
    assert len(np.unique(members.get_facecolors(), axis=0)) == labels.max() + 1
    assert "--labels" in draw(blobs, status=2) and "these are labels" in draw("labels.csv", status=2)


def test_event_display(draw):
    chamber = femto.Tpc()
    digits = chamber.simulate(2, dndeta=2, gas_electrons=0).digits
    clusters = chamber.clusterize(digits)
    tracking = chamber.track(clusters)
    chamber.compress(clusters, "frame.ftf")
    digits.write("digits.h5")
    for figure in (femto.plot.tpc(clusters, tracking), draw("frame.ftf"), draw("digits.h5")):
        front, side, _ = figure.axes
        z = side.collections[0].get_offsets()[:, 0]
        assert dots(front) == len(clusters) and len(z) == np.sum(tracking.labels >= 0)
        assert np.abs(z).max() < chamber.geometry.drift_length + 5
    femto.plot.tpc(clusters[:0]).savefig("nothing.png", dpi=30)


def test_tracks_may_be_sorted_or_filtered():
    chamber = femto.Tpc()
    clusters = chamber.clusterize(chamber.simulate(3, dndeta=2, gas_electrons=0).digits)
    tracking = chamber.track(clusters)
    tracks, labels = tracking
    kept = tracks[::-2]
    on_kept = np.isin(labels, kept.track)
    fewer, expected = tracking._replace(tracks=kept), tracking._replace(labels=np.where(on_kept, labels, -1))
    assert 0 < on_kept.sum() < np.sum(labels >= 0)
    z = chamber.positions(clusters, fewer).z
    shift = np.where(on_kept, tracks.t0_bins[labels], 0) * chamber.geometry.cm_per_bin
    np.testing.assert_allclose(np.abs(z - chamber.positions(clusters).z), np.abs(shift), atol=1e-3)
    ours, theirs = (femto.plot.tpc(clusters, each).axes[1].collections[0] for each in (fewer, expected))
    np.testing.assert_array_equal(ours.get_offsets(), theirs.get_offsets())
    np.testing.assert_array_equal(ours.get_array(), theirs.get_array())


def test_a_frame_is_drawn_in_its_own_field_and_chamber(draw, root):
    def pt(figure):
        return np.median(np.asarray(figure.axes[1].collections[0].get_array()))

    small = root / "examples/tpc/small-chamber.toml"
    for geometry, flags in [(None, []), (small, ["--geometry", small])]:
        chamber = femto.Tpc(geometry, bz=2)
        clusters = chamber.clusterize(chamber.simulate(dndeta=5, gas_electrons=0).digits)
        chamber.compress(clusters, "frame.ftf")
        clusters.write("clusters.h5")
        expected = pytest.approx(pt(femto.plot.tpc(clusters, chamber=chamber)), rel=0.02)
        assert pt(draw("frame.ftf", *flags)) == expected
        assert pt(draw("clusters.h5", "--bz=2", *flags)) == expected
        assert pt(draw("frame.ftf", "--bz=4", *flags)) != expected
    for file in ("frame.ftf", "clusters.h5"):
        message = draw(file, status=2)
        assert f"{file}: " in message and "give --geometry" in message


def test_a_format_that_needs_a_missing_program(draw, monkeypatch):
    monkeypatch.setenv("PATH", "")
    Path("steps.csv").write_text("iteration,energy,residual\n1,-1,0.1\n")
    assert "cannot write 'a.pgf'" in draw("steps.csv", "-o", "a.pgf", status=1)


def test_nuclei(draw, command):
    words = (
        "cc",
        "nucleus",
        "minnesota",
        "--z",
        2,
        "--n",
        2,
        "--eom",
        "ee",
        "--levels",
        3,
        "--spins",
        "0+,1-",
    )
    command(*words, "--hw", "24,28", "--emax", "1,2", "-o", "scan.csv", "--levels-out", "levels.csv")
    scan = femto.read_table("scan.csv")
    by_hw, by_emax = draw("scan.csv").axes
    assert [list(line.get_ydata()) for line in by_hw.lines] == [list(scan.e_total[i::2]) for i in (0, 1)]
    assert [list(line.get_xdata()) for line in by_emax.lines] == [[1, 2]] * 2
    assert len(draw("levels.csv").axes[0].get_xticklabels()) == 4
    result = femto.CoupledCluster().nucleus(
        "minnesota", 2, 2, hw=28, emax=2, eom="ip", nucleon="p", levels=3, mass=4
    )
    axes = femto.plot.level_scheme(result).axes[0]
    assert [line.get_ydata()[0] for line in axes.lines] == pytest.approx(
        result.levels.omega - result.levels.omega[0]
    )
    assert [line.get_linestyle() for line in axes.lines] == ["-", "--", "--"]
    assert [text.get_text() for text in axes.texts][0] == "1/2$^+$"


def test_coupled_cluster(draw, command):
    scan = ("cc", "matter", "--particles=14", "--n2max=2", "--density=0.08,0.04", "--triples")
    done = command(*scan)
    for name, text in {
        "scan.csv": done.stdout,
        "run.log": done.stderr,
        "s.json": command(*scan, "--json").stdout,
    }.items():
        Path(name).write_text(text)
    solver = femto.CoupledCluster(triples=True)
    table, first = solver.equation_of_state(14, [0.04, 0.08], n2max=2), solver.matter(14, 0.08, n2max=2)
    for figure in (femto.plot.equation_of_state(table), draw("scan.csv"), draw("s.json")):
        np.testing.assert_allclose(figure.axes[0].lines[-1].get_xydata().T, [table.density, table.e_total])
    for figure in (femto.plot.convergence(first), draw("run.log")):
        np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), first.history.energy, atol=1e-9)
    Path("one.json").write_text(
        command("cc", "pairing", "--levels=2", "--particles=2", "--g=1", "--json").stdout
    )
    assert "2> FILE" in draw("one.json", status=2)


def test_a_title_stays_text(draw):
    femto.Generator("p p > e+ e- $$ z", accuracy=0.1, overweight=0.05, seed=1).write("z.lhe", 20)
    assert draw("z.lhe").get_suptitle().startswith("p p > e+ e- $$ z")
    title = draw("z.lhe", "--title", 30 * r"$\nonsense{$ ").get_suptitle()
    assert title.split() == 30 * [r"$\nonsense{$"] and "\n" in title


def test_a_picture_replaces_no_input_and_no_protected_file(draw):
    Path("points.png").write_text("x,y,weight\n0,0,1\n")
    Path("labels.csv").write_text("cluster\n0\n")
    Path("link.png").symlink_to("labels.csv")
    Path("kept.png").touch(0o444)
    for output, message in [
        ("points", "overwrite the input"),
        ("link", "overwrite the input"),
        ("kept", "write-protected"),
    ]:
        assert message in draw("points.png", "--labels=labels.csv", "-o", f"{output}.png", status=2)


def test_mistakes(draw, command):
    Path("events.hepmc").write_text("HepMC::Version 3.01.02\n")
    Path("noise.bin").write_bytes(bytes(range(256)))
    assert "absent.lhe" in draw("absent.lhe", status=2)
    assert "from LHE files" in draw("events.hepmc", status=2)
    assert "noise.bin" in draw("noise.bin", status=2)
    assert "must end in .png" in draw("events.hepmc", "-o", "events.hepmc", status=2)
    assert "no folder" in draw("events.hepmc", "-o", "absent/a.png", status=2)
    program = Path(command.program).with_name("femto-plot")
    assert femto.__version__ in subprocess.check_output([program, "--version"], text=True)


def test_showers_in_three_dimensions(draw):
    hgcal = femto.Hgcal()
    clusters = hgcal.reconstruct(hgcal.simulate(particles=1, noise=False)).clusters
    showers, labels = hgcal.showers(clusters)
    clusters.write("clusters.h5"), showers.write("showers.csv"), labels.write("labels.csv")
    title = f"{len(showers)} showers with {showers.energy.sum():,.0f} GeV"
    assert title in draw("showers.csv").get_suptitle()
    figure = draw("clusters.h5", "--labels", "labels.csv")
    assert title in figure.get_suptitle()
    assert len(figure.axes[0].collections[1].get_offsets()) == showers.clusters.sum()
    assert "name the clusters as FILE" in draw("labels.csv", status=2)


def test_dedx_against_momentum(draw):
    femto.Table(
        q_over_pt=[2, -2, 0.5, 1], tgl=[0.75, 0.75, 0, 0], dedx=[54, 54, 70, 0], n_fitted=[99] * 4
    ).write("t.csv")
    (cells,) = draw("t.csv").axes[0].collections
    row, column = np.unravel_index(cells.get_array().argmax(), cells.get_array().shape)
    assert cells.get_array().sum() == 3
    assert tuple(cells.get_coordinates()[row, column]) == pytest.approx((0.625, 54), rel=0.05)
