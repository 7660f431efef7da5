"""Calorimeters that are given by their cells' positions alone."""

import numpy as np
import pytest
from test_tpc import read, write

CUTS = {"threshold": 0.01, "seed_threshold": 0.1}


@pytest.fixture
def neighbours(femto, tmp_path):
    """Each cell's edges and corners, as sets of rows."""

    def run(**columns):
        write(tmp_path / "cells.csv", detid=1 + np.arange(len(columns["x"])), **columns, **CUTS)
        femto("pflow", "channels", "--channels", "cells.csv", "-o", "map.csv")
        return sets_of(read(tmp_path / "map.csv"))

    return run


def sets_of(channels):
    rows = np.transpose([channels[f"n{j}"] for j in range(8)]).astype(int)
    return [(set(own[:4]) - {-1}, set(own[4:]) - {-1}) for own in rows]


def test_the_barrel_of_hcal_gets_its_own_neighbours(femto, tmp_path, neighbours):
    femto("pflow", "channels", "-o", "hcal.csv")
    hcal = read(tmp_path / "hcal.csv")
    barrel = np.flatnonzero(hcal["detid"].astype(np.int64) >> 25 & 7 == 1)
    found, want = neighbours(**{name: hcal[name][barrel] for name in ("depth", "x", "y", "z")}), sets_of(hcal)
    assert len(barrel) > 9000
    assert [tuple(set(barrel[list(part)]) for part in own) for own in found] == [want[row] for row in barrel]


@pytest.mark.parametrize("length", [1, 2.5, 4])
def test_rectangles_with_a_hole_and_a_crack(neighbours, length):
    cells = [(i, j) for i in range(14) for j in range(6) if i not in (7, 8) and (i, j) != (3, 3)]
    i, j = np.transpose(cells)
    for (edges, corners), own in zip(neighbours(x=i, y=length * j, z=100), cells, strict=True):
        steps = abs(np.array(cells) - own)
        assert edges == set(np.flatnonzero(steps.sum(axis=1) == 1))
        assert corners == set(np.flatnonzero((steps == 1).all(axis=1)))


def test_a_shower_in_hexagons_has_one_seed_at_its_centre(femto, tmp_path, neighbours):
    u, v = np.mgrid[-5:6, -5:6].reshape(2, -1)
    place = 1.2 * (u + v * np.exp(1j * np.pi / 3))
    for own, (edges, corners) in zip(place, neighbours(x=60 + place.real, y=place.imag, z=320), strict=True):
        assert edges | corners == set(np.flatnonzero(abs(abs(place - own) - 1.2) < 0.01))
    # Whichever neighbour is the second highest, it is no seed.
    ring, centre = 1 + np.flatnonzero(abs(abs(place) - 1.2) < 0.01), 1 + np.argmin(abs(place))
    write(
        tmp_path / "hits.csv",
        event=np.arange(6).repeat(2),
        detid=np.c_[[centre] * 6, ring].ravel(),
        energy=[5, 2] * 6,
    )
    summary = femto.json("pflow", "hits.csv", "--channels", "cells.csv")
    assert summary["clusters"] == 6 and summary["shower_sigma"] == pytest.approx(0.75, rel=1e-6)


def test_a_calorimeter_of_any_size_gives_the_same_clusters(femto, tmp_path):
    i, j = np.mgrid[:12, :8].reshape(2, -1)
    energy = 9 * np.exp(-np.hypot(i - 3, j - 4)) + 4 * np.exp(-np.hypot(i - 7.3, j - 3))
    write(tmp_path / "hits.csv", detid=1 + np.arange(len(i)), energy=energy)
    found = []
    for size in (2, 16, 60):
        write(
            tmp_path / "cells.csv", detid=1 + np.arange(len(i)), x=80 * size, y=size * i, z=size * j, **CUTS
        )
        femto("pflow", "hits.csv", "--channels", "cells.csv", "-o", "clusters.csv")
        clusters = read(tmp_path / "clusters.csv")
        found.append(np.r_[clusters["energy"], clusters["y"] / size])
    assert len(found[0]) == 4 and found[0] == pytest.approx(found[1], rel=1e-5) == found[2]


@pytest.mark.parametrize("era", ["run1", "run3"])
def test_hcal_keeps_cmssw_s_width(femto, tmp_path, era):
    (tmp_path / "hits.csv").write_text("ieta,iphi,depth,energy\n")
    assert femto.json("pflow", "hits.csv", "--era", era)["shower_sigma"] == 10


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [1, 2, 1]}, "cells.csv:4: this channel has the position"),
        ({"x": [1, 2, 3], "neighbour_1": 0}, "n0 to n7"),
    ],
)
def test_bad_cells_are_named(femto, tmp_path, columns, message):
    write(tmp_path / "cells.csv", detid=[1, 2, 3], y=0, z=9, **columns, **CUTS)
    assert message in femto.error("pflow", "channels", "--channels", "cells.csv", "-o", "map.csv")
