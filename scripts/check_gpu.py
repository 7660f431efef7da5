"""The second half of check-gpu: runs a build's tests and benchmarks, and sums them up in a table."""

import json
import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

GPU_BACKENDS = ("cuda", "hip", "sycl")
# Each process, with the points that keep a CPU busy for a moment. A GPU gets more.
AMPLITUDES = {"g g > t t~ g": 1_000_000, "g g > t t~ g g": 200_000, "g g > t t~ g g g": 20_000}
GENERATED = "g g > t t~ g g"
BENCH = Path(__file__).resolve().parent.parent / "bench"
BENCHMARKS = ("compute", "clue", "hgcal", "pflow", "tpc", "compression", "tensor", "cc")


class Row(NamedTuple):
    what: str
    device: str
    result: str
    passed: bool = True


class CommandFailed(Exception):
    pass


def femto(build: Path, device: str, *arguments: object) -> Any:
    command = [str(build / "bin/femto"), *map(str, arguments), "--device", device, "--json", "--quiet"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise CommandFailed(done.stderr.strip() or f"exit status {done.returncode}")
    return json.loads(done.stdout)


def is_gpu(device: str) -> bool:
    return device.startswith(GPU_BACKENDS)


def run_tests(build: Path, results: Path, devices: list[str]) -> Iterator[Row]:
    report = results / "tests.xml"
    report.unlink(missing_ok=True)
    jobs = min(len(os.sched_getaffinity(0)), 4)  # each test has its own context on the GPU
    options = ["--output-on-failure", "--no-tests=error", "--timeout", "900", "--output-junit", str(report)]
    status = subprocess.run(["ctest", "--test-dir", str(build), "--parallel", str(jobs), *options]).returncode
    if status != 0:
        yield Row("ctest", "", f"exit status {status}", passed=False)
    if not report.exists():
        return
    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case in ElementTree.parse(report).iter("testcase"):
        label = case.attrib["name"].rpartition("/")[2].replace("_", ":")
        outcomes[label if label in devices else "host"][case.attrib["status"]] += 1
    for device in [*devices, "host"]:
        count = outcomes[device]
        skipped = count.total() - count["run"] - count["fail"]
        result = f"{count['run']} passed, {count['fail']} failed, {skipped} skipped"
        yield Row("tests", device, result, passed=count["run"] > 0 and count["fail"] == 0)


def run_benchmarks(build: Path, results: Path, device: str) -> Iterator[Row]:
    environment = os.environ | {"FEMTO_BUILD_DIR": str(build)}
    for part in BENCHMARKS:
        command = [sys.executable, str(BENCH / "all.py"), "--device", device, "--rounds", "1", part]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
        print(done.stdout, flush=True)
        (results / f"{part}.md").write_text(done.stdout)
        yield Row(f"bench: {part}", device, f"exit status {done.returncode}", passed=done.returncode == 0)


def time_generator(build: Path, results: Path, device: str) -> Iterator[Row]:
    scale = 20 if is_gpu(device) else 1
    try:
        for process, points in AMPLITUDES.items():
            summary = femto(build, device, "amplitude", process, "--rambo", points * scale, "--repeat", 3)
            yield Row(process, device, f"{summary['events_per_second']:.3g} matrix elements/s")
        events = 1000 * scale
        summary = femto(
            build, device, "generate", GENERATED, "--events", events, "-o", results / "events.lhe"
        )
        rate = f"{events} events in {summary['compute_seconds']:.3g} s"
        yield Row(
            GENERATED, device, f"{rate}, {summary['cross_section_pb']:.4g} +- {summary['error_pb']:.2g} pb"
        )
    except CommandFailed as error:
        yield Row("generator", device, str(error), passed=False)


def main(build: Path, wanted: str) -> int:
    try:
        listing = femto(build, wanted, "devices")
    except CommandFailed as error:
        sys.exit(str(error))
    for device in listing["devices"]:
        print(f"{device['name']:9} {device['detail']}", flush=True)
    chosen = listing["device"]
    if wanted == "auto":  # which by itself takes no GPU that has yet to pass this check
        gpus = [each for each in listing["devices"] if each["usable"] and each["is_gpu"]]
        if not gpus:
            sys.exit("check-gpu: no GPU can be used, for the reasons above; `check-gpu cpu` runs without one")
        chosen = gpus[0]["name"]

    results = build / "results"
    results.mkdir(exist_ok=True)
    usable = {device["name"]: device["detail"] for device in listing["devices"] if device["usable"]}
    rows = [Row("device", chosen, usable[chosen])]
    rows += run_tests(build, results, list(usable))
    rows += run_benchmarks(build, results, chosen)
    for device in dict.fromkeys([chosen, femto(build, "cpu", "devices")["device"]]):
        rows += time_generator(build, results, device)

    table = "".join(f"{'ok' if r.passed else 'FAILED':7} {r.what:18} {r.device:9} {r.result}\n" for r in rows)
    (results / "summary.txt").write_text(table)
    print(f"\nThe full results are in {results}\n\n{table}", end="")
    return 0 if all(row.passed for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2]))
