"""What the benchmark scripts share: running the command, their flags, and printing Markdown tables."""

import argparse
import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("FEMTO_BUILD_DIR", ROOT / "build"))
FEMTO = Path(os.environ.get("FEMTO", BUILD / "bin/femto"))


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    flags.add_argument("--device", default="cpu")
    flags.add_argument("--rounds", type=int, default=3)
    flags.add_argument(
        "--reference",
        type=Path,
        default=os.environ.get("FEMTO_REFERENCE_DIR"),
        help="the folder of other people's samples",
    )
    return flags


def femto(*words: object) -> Any:
    """The command's summary."""
    return json.loads(subprocess.check_output([FEMTO, *map(str, words), "--json", "--quiet"]))


def is_gpu(device: str) -> bool:
    return device.startswith(("cuda", "hip", "sycl"))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def peer(name: str, is_measured: bool) -> str:
    """A peer's column, which says if its figures come from another machine."""
    return name if is_measured else f"{name}, recorded"
