"""Prints the registers, stack and spills of the larger CUDA kernels as a Markdown table, from nvcc's report.

It compiles the kernels again with the flags of build/, which must have the cuda plug-in.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
SMALL = 64  # registers
ENTRY = re.compile(
    r"Compiling entry function '(?P<symbol>\w+)' for '(?P<architecture>\w+)'.*?"
    r"(?P<stack>\d+) bytes stack frame, (?P<spills>\d+) bytes spill stores.*?"
    r"Used (?P<registers>\d+) registers",
    re.DOTALL,
)


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, cwd=BUILD, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout)
    return done.stdout


def reports() -> Iterator[str]:
    for line in output_of(["ninja", "-t", "commands", "femto_plugins_cuda"]).splitlines():
        found = re.search(r"(\S*nvcc .*) -MD .* -c (\S*/gpu/femto_plugins/\S+)", line)
        if found:
            with tempfile.NamedTemporaryFile() as binary:
                yield output_of(
                    [*shlex.split(found[1]), "--resource-usage", "-c", found[2], "-o", binary.name]
                )


def kernel_name(symbol: str) -> str:
    declaration = output_of(["c++filt", symbol])
    kernel = declaration.partition("<")[2].partition(", femto::compute::ThreadLoop")[0]
    return kernel.replace("femto::", "")


def main() -> None:
    kernels: defaultdict[str, dict[str, re.Match[str]]] = defaultdict(dict)
    for report in reports():
        for entry in ENTRY.finditer(report):
            kernels[kernel_name(entry["symbol"])][entry["architecture"]] = entry
    if not kernels:
        sys.exit("nvcc reported no kernels")
    architectures = sorted(next(iter(kernels.values())))
    print(f"| kernel ({' / '.join(architectures)}) | registers | stack, bytes | spills, bytes |")
    print("|---|---|---|---|")
    for name, entries in sorted(kernels.items()):
        if all(int(e["registers"]) < SMALL and e["stack"] == e["spills"] == "0" for e in entries.values()):
            continue
        cells = [
            " / ".join(entries[a][field] for a in architectures) for field in ("registers", "stack", "spills")
        ]
        print(f"| `{name}` | {' | '.join(cells)} |")
    print(f"| all others | under {SMALL} | 0 | 0 |")


if __name__ == "__main__":
    main()
