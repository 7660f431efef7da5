"""The second part: each domain's time on the device and on the CPU, and a sweep of each threshold."""

from functools import partial
from typing import Any, NamedTuple

from steps import Session

STEP_SECONDS = 40


class Job(NamedTuple):
    """Commands, of which the last is timed. A job may use the files of those before it."""

    commands: list[str]
    size: int = 0  # for {n} on a GPU
    small_size: int = 0  # on the stand-in


JOBS = {
    "g g > t t~": Job(["amplitude 'g g > t t~' --rambo {n} --repeat 3"], 10_000_000, 20_000),
    "g g > t t~ g g": Job(["amplitude 'g g > t t~ g g' --rambo {n} --repeat 3"], 1_000_000, 500),
    "g g > t t~ g g g": Job(["amplitude 'g g > t t~ g g g' --rambo {n} --repeat 3"], 50_000, 20),
    "events": Job(["generate 'p p > t t~ j' --events {n} --seed 1 -o {out}/events.lhe"], 300_000, 300),
    "hgcal": Job(
        [
            "hgcal simulate --pileup 20 --events {n} -o {out}/hits.csv",
            "hgcal reconstruct {out}/hits.csv -o {out}/clusters.csv --repeat 3",
        ],
        100,
        3,
    ),
    "showers": Job(["hgcal showers {out}/clusters.csv --repeat 3"]),
    "clue": Job(["clue {out}/clusters.csv --coords x,y --density-radius 5 --min-density 1 --repeat 3"]),
    "pflow": Job(
        ["pflow simulate --pileup 60 --events {n} -o {out}/cells.csv", "pflow {out}/cells.csv --repeat 3"],
        1000,
        10,
    ),
    "tpc clusters": Job(
        [
            "tpc simulate --collisions {n} --dndeta 200 -o {out}/digits.csv",
            "tpc clusterize {out}/digits.csv -o {out}/tpc.csv --repeat 3",
        ],
        20,
        1,
    ),
    "tpc tracks": Job(["tpc track {out}/tpc.csv --repeat 3"]),
    "tpc compression": Job(["tpc compress {out}/tpc.csv -o {out}/tpc.ftf --repeat 3"]),
    "tpc decompression": Job(["tpc decompress {out}/tpc.ftf -o {out}/back.csv --repeat 3"]),
    "contraction": Job(
        ["contract aebf,dfce->abcd --random a={n},b={n},c={n},d={n},e={n},f={n} --repeat 3"], 64, 12
    ),
    "coupled cluster": Job(["cc matter --particles 14 --density 0.08 --n2max {n}"], 16, 2),
}

# For each threshold of compute/gpu_tuning.hpp, a job that depends on it, and values around its own.
SWEEPS = {
    "amplitude_shared_bytes": ("g g > t t~ g g", [24 << 10, 96 << 10, 200 << 10]),
    "amplitude_threads": ("g g > t t~ g g", [32, 64, 256]),
    "amplitude_lone_bytes": ("g g > t t~", [1, 1 << 20]),
    "batch_points": ("events", [1 << 18, 1 << 22]),
    "convoy_tasks": ("showers", [8, 32]),
    "lone_transfer_bytes": ("showers", [4 << 10, 1 << 20]),
    "convoy_rows": ("hgcal", [1 << 20, 1 << 22]),
    "convoys_in_flight": ("events", [1, 2, 6]),
}


def commands_of(session: Session, name: str) -> list[str]:
    job = JOBS[name]
    return [
        each.format(out=session.work, n=job.size if session.is_gpu else job.small_size)
        for each in job.commands
    ]


def describe(summary: Any) -> str:
    counts = summary.get("device_counts", {})
    return ", ".join([f"{summary['compute_seconds']:.4g} s", *(f"{n} {what}" for what, n in counts.items())])


def time_on_device(session: Session, name: str) -> str:
    *earlier, last = commands_of(session, name)
    for command in earlier:
        session.femto("cpu", command, STEP_SECONDS)
    return describe(session.femto(session.device, last, STEP_SECONDS))


def time_again(session: Session, name: str, device: str, tuning: str = "") -> str:
    summary = session.femto(
        device, commands_of(session, name)[-1], STEP_SECONDS, {"FEMTO_GPU_TUNING": tuning}
    )
    return describe(summary) + (f" on {summary['threads']} threads" if device == "cpu" else "")


def measure(session: Session) -> None:
    # The CPU comes last, since its figures can also be had when the GPU is gone.
    for name in JOBS:
        session.step(name, partial(time_on_device, session, name))
    for threshold, (name, values) in SWEEPS.items():
        for tuning in (f"{threshold}={value}" for value in values):
            session.step(f"{name}, {tuning}", partial(time_again, session, name, session.device, tuning))
    for name in JOBS:
        session.step(f"{name}, CPU", partial(time_again, session, name, "cpu"))
