"""The first part: every domain against the CPU and its references, and then under compute-sanitizer."""

import json
import math
import os
import re
import runpy
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from steps import BUILD, ROOT, Failed, NotApplicable, Session

# Between them, the PTX run's cases launch every kernel.
CASES = runpy.run_path(str(ROOT / "tests/ptx/cases.py"))
HITS = "hgcal simulate --pileup 1 --events 6 --no-noise -o {out}/hits.csv"
CLUSTERS = "hgcal reconstruct {out}/hits.csv -o {out}/clusters.csv"
DIGITS = "tpc simulate --system pp --collisions 3 -o {out}/digits.csv"
TPC_CLUSTERS = "tpc clusterize {out}/digits.csv -o {out}/clusters.csv"
COMMANDS: dict[str, list[str]] = {
    **CASES["COMMANDS"],
    "many events of hgcal": [HITS, CLUSTERS],
    "showers": [HITS, CLUSTERS, "hgcal showers {out}/clusters.csv -o {out}/a.csv"],
    "clue": [
        HITS,
        CLUSTERS,
        "clue {out}/clusters.csv --coords x,y --density-radius 5 --min-density 1 -o {out}/a.csv",
    ],
    "pflow": ["pflow simulate --events 6 -o {out}/hits.csv", "pflow {out}/hits.csv -o {out}/a.csv"],
    "tracks": [DIGITS, TPC_CLUSTERS, "tpc track {out}/clusters.csv --labels {out}/labels.csv"],
    "compression": [
        DIGITS,
        "tpc compress {out}/digits.csv -o {out}/a.ftf",
        "tpc decompress {out}/a.ftf -o {out}/a.csv",
    ],
}


def first_difference(found: str, expected: str) -> str | None:
    ours, theirs = CASES["NUMBER"].split(found), CASES["NUMBER"].split(expected)
    if ours[::2] != theirs[::2]:
        return "other words or rows"
    for one, other in zip(ours[1::2], theirs[1::2], strict=True):
        close = math.isclose(float(one), float(other), rel_tol=CASES["TOLERANCE"], abs_tol=1e-9)
        if one != other and (other.isdigit() or not close):
            return f"{one} in place of {other}"
    return None


def compare_command(session: Session, commands: Sequence[str]) -> str:
    folder = tempfile.mkdtemp(dir=session.work)
    *earlier, last = (command.replace("{out}", folder) for command in commands)
    for command in earlier:
        session.femto("cpu", command, 60)
    results = []
    for device in (session.device, "cpu"):
        summary = session.femto(device, f"{last} --threads 2", 90)
        figures = {key: value for key, value in summary.items() if not CASES["NOT_A_RESULT"].search(key)}
        files = re.findall(r"-(?:o|-labels) (\S+\.(?:csv|lhe))", last)
        results.append(json.dumps(figures) + "".join(Path(file).read_text() for file in files))
    if difference := first_difference(*results):
        raise Failed(f"differs from the CPU: {difference}")
    return "as on the CPU"


def run_tests(session: Session, program: str, patterns: Sequence[str], tool: Sequence[str] = ()) -> str:
    chosen = ":".join(f"On/{pattern}/*" for pattern in patterns)
    settings = {"FEMTO_TEST_DEVICE": session.device} | ({"FEMTO_EXACT_ALLOCATIONS": "1"} if tool else {})
    command = [*tool, BUILD / f"tests/{program}_test", f"--gtest_filter={chosen}:-*Slow*"]
    passed = re.search(r"PASSED +\] ([1-9]\d*)", session.run(command, 180, settings))
    if not passed:
        raise Failed("no test was run")
    return f"{passed[1]} passed"


def sanitize(session: Session, tool: str, program: str, patterns: Sequence[str]) -> str:
    if not session.device.startswith("cuda"):
        raise NotApplicable("compute-sanitizer is for CUDA")
    sanitizer = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if sanitizer is None:
        raise Failed("compute-sanitizer is not on the PATH")
    # Some tests ask for too much memory on purpose, which it would count as an error.
    options = ["--tool", tool, "--error-exitcode", "9", "--report-api-errors", "no"]
    return run_tests(session, program, patterns, [sanitizer, *options])


def exchange_arrays(session: Session) -> str:
    result = session.run(
        [sys.executable, Path(__file__).with_name("exchange.py"), session.device], 90
    ).strip()
    if result.startswith("cannot"):
        raise NotApplicable(result)
    return result


def compare(session: Session) -> None:
    patterns: dict[str, list[str]] = {}
    for program, pattern in CASES["TESTS"]:
        patterns.setdefault(program, []).append(pattern)
    steps: dict[str, Callable[[], str]] = {}
    for program, own in patterns.items():
        steps[f"tests: {program}"] = partial(run_tests, session, program, own)
    for name, commands in COMMANDS.items():
        steps[f"command: {name}"] = partial(compare_command, session, commands)
    steps["arrays of Python's libraries"] = partial(exchange_arrays, session)
    for tool in ("memcheck", "racecheck"):
        for program, own in patterns.items():
            steps[f"{tool}: {program}"] = partial(sanitize, session, tool, program, own)
    # Each process has its own context and memory on the GPU.
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8) if session.is_gpu else 1) as pool:
        list(pool.map(session.step, steps, steps.values()))
