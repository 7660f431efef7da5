"""Reads raw HGCAL hits from a ROOT file with uproot, and clusters them.

    python hits_from_root.py [FILE.root]

The tree "hits" has an entry for each event, with the lists detid, tdc, counts and toa. Without a file, the
example first writes one.
"""

import sys

import awkward as ak
import numpy as np
import uproot

import femto

BRANCHES = ["detid", "tdc", "counts", "toa"]
calorimeter = femto.Hgcal()


def write_example(name: str) -> str:
    hits = calorimeter.simulate(events=3, pileup=2)
    lists = {branch: ak.unflatten(hits[branch], np.bincount(hits.event)) for branch in BRANCHES}
    with uproot.recreate(name) as file:
        file.mktree("hits", {branch: values.type.content for branch, values in lists.items()}).extend(lists)
    return name


with uproot.open(sys.argv[1] if len(sys.argv) > 1 else write_example("hits.root")) as file:
    hits = femto.Table.from_events(file["hits"].arrays(BRANCHES, library="np"))

clusters, _ = calorimeter.reconstruct(hits)
for event in np.unique(clusters.event):
    energy = clusters.energy[clusters.event == event]
    print(f"event {event}: {len(energy)} clusters with {energy.sum():.1f} GeV")
