"""Runs clang-tidy on the files given, once each, and skips those that passed as they now stand."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "femto-tidy"
GCC_ONLY = ("-Wno-restrict", "-Wno-subobject-linkage", "-fno-semantic-interposition", "-Werror")
# Between them these include every header of the GPU back ends.
GPU_FILES = {
    "src/femto/compute/cuda/plugin.cpp": "hip",
    "src/femto/compute/sycl/plugin.cpp": "sycl",
    "tests/compute/kernels/probes.cpp": "hip",
}


def compile_flags() -> dict[Path, list[str]]:
    """The flags of each file; for a kernel file, those of the last CPU plug-in."""
    flags = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        file = Path(entry["file"])
        is_unit = file.parent.name == "Unity"
        for source in re.findall(r'#include "(.*)"', file.read_text()) if is_unit else [file]:
            flags[Path(source)] = [word for word in words[1 : words.index("-o")] if word not in GCC_ONLY]
    return flags


def gpu_jobs() -> list[tuple[Path, list[str]]]:
    """The GPU files with their flags, for the back ends that the build has."""
    lists = {ROOT / name: ROOT / f"build/gpu/{backend}.flags" for name, backend in GPU_FILES.items()}
    return [(file, flags.read_text().splitlines()) for file, flags in lists.items() if flags.exists()]


def passes(file: Path, flags: list[str]) -> bool:
    compiler = "clang++-22" if "-DFEMTO_GPU_BUILD" in flags else "c++"
    expanded = subprocess.run(
        [compiler, "-E", "-P", "-C", *flags, file], capture_output=True, check=True
    ).stdout
    digest = hashlib.sha256(expanded.replace(bytes(ROOT), b"") + (ROOT / ".clang-tidy").read_bytes())
    stamp = PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    done = subprocess.run(
        ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy", file, "--", *flags],
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def inclusion(file: Path) -> str:
    line = f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n'
    entry = "LLVMFuzzerTestOneInput"  # every fuzzer has one
    return f"#define {entry} {file.stem}\n{line}#undef {entry}\n" if file.stem.endswith("_fuzzer") else line


def joined(jobs: list[tuple[Path, list[str]]], folder: Path) -> list[tuple[Path, list[str]]]:
    """One file for each part of the tree and set of flags, since most of the time goes to shared headers."""
    groups = defaultdict(list)
    for file, flags in jobs:
        parts = file.relative_to(ROOT).parts[:-1]
        groups[parts[: 3 if parts[:2] == ("src", "femto") else 2], tuple(flags)].append(file)
    units = []
    for number, ((parts, shared), files) in enumerate(
        sorted(groups.items(), key=lambda group: -len(group[1]))
    ):
        if parts == ("bench",):  # programs, each with its own main
            units += [(file, list(shared)) for file in files]
            continue
        unit = folder / f"{number}.cpp"
        unit.write_text("".join(map(inclusion, sorted(files))))
        units.append((unit, list(shared)))
    return units


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    files = {ROOT / name for name in sys.argv[1:]}
    jobs = [job for job in [*gpu_jobs(), *compile_flags().items()] if job[0] in files]
    unchecked = files - {file for file, _ in jobs} - {ROOT / name for name in GPU_FILES}
    if unchecked:
        print("clang-tidy: the build does not compile", *sorted(unchecked))
        return 1
    with TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda job: passes(*job), joined(jobs, Path(folder))))
    print(f"clang-tidy: {results.count(False)} of {len(results)} units ({len(jobs)} files) have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
