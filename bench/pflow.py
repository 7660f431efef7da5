"""Times particle-flow clustering beside a plain serial program, through build/bench/pflow_bench."""

import json
import subprocess

import report


def measure(device: str, *flags: str) -> None:
    command = [
        str(report.BUILD / "bench/pflow_bench"),
        f"--device={device}",
        "--benchmark_format=json",
        *flags,
    ]
    for case in json.loads(subprocess.check_output(command))["benchmarks"]:
        name = case["name"].partition("/")[0].replace("_", " ").replace("pileup", "pile-up")
        report.row(
            {"file": "ten toy events", "all lit": "all 15,840 channels lit"}.get(name, name),
            f"{case['real_time']:.2f}",
            f"{case['baseline_ms']:.2f}",
            f"{case['ratio']:.1f}",
        )


def main() -> None:
    options = report.parser(__doc__).parse_args()
    report.heading("events", "femto, ms for each", "baseline", "ratio")
    measure(options.device, f"--hits={report.ROOT}/tests/data/pflow/toy_run3.hits.csv.xz")
    measure(options.device)


if __name__ == "__main__":
    main()
