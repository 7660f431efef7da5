"""Every threaded part of femto on four threads, for the build with the thread sanitizer."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

# Each list runs in order, in a folder of its own. The inputs are just large enough to be shared out.
RUNS = {
    "generate": [
        "generate 'p p > t t~' --accuracy 0.05 --seed 1 --events 3000 -o a.lhe.gz --gridpack pack",
        "generate --from pack --events 3000 --seed 2 -o a.lhe.xz",
    ],
    "matching": [
        "generate --proc-card {root}/examples/generate/z_jets.mg5 --accuracy 0.1 --events 200 -o a.lhe"
    ],
    "decays": ["generate --cards {root}/examples/generate/tops --accuracy 0.1 --events 300 -o a.lhe"],
    "orderings": [
        "generate 'g u > a u g' --set sampler=ordered --accuracy 0.05 --overweight 0.1 -n 3000 -o a.lhe"
    ],
    "amplitude": ["amplitude 'g g > t t~ g' --rambo 5000"],
    "hgcal": [
        "hgcal simulate --events 5 --no-noise -o hits.csv.zst",
        "hgcal reconstruct hits.csv.zst -o clusters.csv --hits-out points.csv",
        "hgcal showers clusters.csv -o showers.csv",
        "clue clusters.csv --coords x,y --by event --density-radius 5 --min-density 1 -o a.csv",
    ],
    "pflow": [
        "pflow simulate --pileup 20 --events 12 -o hits.csv",
        "pflow hits.csv -o a.csv.gz --merged b.csv",
    ],
    "tpc": [
        "tpc clusterize {root}/tests/data/tpc/digits.csv.xz -o clusters.csv",
        "tpc track {root}/tests/data/tpc/frame_clusters.csv.xz -o tracks.csv",
        "tpc compress clusters.csv -o a.ftf",
        "tpc decompress a.ftf -o b.csv",
    ],
    "tpc simulation": ["tpc simulate --collisions 2 --dndeta 3 -o digits.csv"],
    "contract": [
        "contract ik,kj->ij --random i=200,j=200,k=100",
        "contract ki,kj->ij --random i=500,j=4,k=400",
        "contract ikb,kjb->ijb --random i=24,j=24,k=24,b=100",
        "contract abc->cba --random a=70,b=70,c=70",
        "contract abef,efij->abij --random a=12,b=12,e=12,f=12,i=8,j=8 --sectors 3",
    ],
    "cc": [
        "cc matter --particles 14 --density 0.08 --n2max 4 --triples",
        "cc fcidump {root}/tests/data/cc/n2_sto3g_1.6_irrep.fcidump --triples --tolerance 1e-2",
        "cc nucleus minnesota --hw 28 --emax 2 --z 2 --n 2 --lambda-triples --eom ee --spins 1- --levels 1"
        " --tolerance 1e-2",
    ],
}
ENVIRONMENT = {**os.environ, "TSAN_OPTIONS": "halt_on_error=1"}


@pytest.mark.parametrize("name", RUNS)
def test_has_no_race(femto, root, name):
    for command in RUNS[name]:
        femto(*(word.format(root=root) for word in shlex.split(command)), "--threads", 4, env=ENVIRONMENT)


def test_a_race_between_tasks_would_be_found(femto):
    program = Path(femto.program).parent / "deliberate_race"
    done = subprocess.run([program], env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode != 0 and "data race" in done.stderr
