"""Budgets for what a GPU is asked to do. The stand-in is asked for the same as a large GPU."""

import functools
import json
import subprocess

import numpy as np
import pytest
from conftest import Femto


@functools.cache
def has_stand_in():
    listing = json.loads(subprocess.run([Femto.program, "devices", "--json"], capture_output=True).stdout)
    return any(device["name"] == "sycl" and device["usable"] for device in listing["devices"])


@pytest.fixture
def counts(femto):
    if not has_stand_in():
        pytest.skip("needs the SYCL back end, which the sanitizer's build lacks")
    return lambda *words: femto.json(*words, "--device", "sycl", "--threads", 1)["device_counts"]


def test_a_cpu_has_no_counts(femto):
    assert "device_counts" not in femto.json("amplitude", "g g > g g", "--rambo", 10, "--device", "cpu")


def test_the_generator_keeps_to_its_budget(counts):
    job = ("generate", "p p > t t~ j", "--overweight", 0.1, "--seed", 1)
    start = counts(*job, "--accuracy", 0.3)
    whole = counts(*job, "--accuracy", 0.01, "--events", 3000, "-o", "a.lhe")
    assert 0 < whole["launches"] <= 450 and 0 < whole["waits"] <= 100
    assert whole["allocations"] == start["allocations"]


def make_hgcal(femto, events):
    femto("hgcal", "simulate", "--events", events, "--particles", 2, "--no-noise", "-o", "hits.csv")
    femto("hgcal", "reconstruct", "hits.csv", "-o", "clusters.csv")


def make_pflow(femto, events):
    femto("pflow", "simulate", "--events", events, "--no-noise", "-o", "hits.csv")


def make_tpc(femto, events):
    """Frames that each have a part of one collision's digits."""
    options = ("--dndeta", 10, "--deposits", 0, "--sectors", 2, "--readout", "triggered")
    femto("tpc", "simulate", *options, "-o", "all.csv")
    header, *lines = (femto.folder / "all.csv").read_text().splitlines()
    ends = np.linspace(len(lines), len(lines) // 2, events).astype(int)
    rows = (f"{event},{line.partition(',')[2]}\n" for event, end in enumerate(ends) for line in lines[:end])
    (femto.folder / "digits.csv").write_text(f"{header}\n" + "".join(rows))
    femto("tpc", "clusterize", "digits.csv", "-o", "clusters.csv")
    femto("tpc", "compress", "clusters.csv", "-o", "frames.ftf")


# Each command, with the most launches and waits for 100 events.
BUDGETS = {
    make_hgcal: {
        "hgcal reconstruct hits.csv": (60, 20),
        "hgcal showers clusters.csv": (40, 6),
        "clue clusters.csv --coords x,y --density-radius 5 --min-density 1": (15, 4),
    },
    make_pflow: {"pflow hits.csv --merged merged.csv": (55, 10)},
    make_tpc: {
        "tpc clusterize digits.csv": (20, 10),
        "tpc track clusters.csv": (200, 30),
        "tpc compress clusters.csv -o a.ftf": (250, 40),
        "tpc decompress frames.ftf -o a.csv": (100, 25),
    },
}


@pytest.mark.parametrize("make", BUDGETS)
def test_a_hundred_events_cost_at_most_three_times_one(femto, counts, make):
    found = {}
    for events in (1, 100):
        make(femto, events)
        found[events] = {command: counts(*command.split()) for command in BUDGETS[make]}
    for command, budget in BUDGETS[make].items():
        print(command, found[1][command], found[100][command])
        for what, most in zip(("launches", "waits"), budget, strict=True):
            assert 0 < found[100][command][what] <= min(most, 3 * found[1][command][what]), (command, what)
