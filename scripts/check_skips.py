"""check_skips.py BUILD: fails if its last ctest run skipped a test that is not allowed to be skipped."""

import re
import sys
import tomllib
import xml.etree.ElementTree as ElementTree
from collections.abc import Iterator
from pathlib import Path

ALLOWED = Path(__file__).resolve().parent.parent / "tests/allowed_skips.toml"
# How pytest -rs and GoogleTest print a skipped test's reason.
REASONS = re.compile(r"^SKIPPED \[\d+\] (.*)|: Skipped\n(.*)", re.MULTILINE)


def skips(report: Path) -> Iterator[tuple[str, str]]:
    """The name that ctest has for each test that did not run in full, and the reason that it gave."""
    for case in ElementTree.parse(report).iter("testcase"):
        name, output = case.attrib["name"], case.findtext("system-out") or ""
        reasons = [from_pytest or from_gtest for from_pytest, from_gtest in REASONS.findall(output)]
        if not reasons and case.attrib["status"] not in ("run", "fail"):
            reasons = [f"its status is '{case.attrib['status']}'"]
        yield from ((name, reason) for reason in reasons)


def main(build: Path) -> int:
    allowed = [
        entry
        for entry in tomllib.loads(ALLOWED.read_text())["skip"]
        if build.name == entry.get("build", build.name)
    ]
    unlisted = [
        f"{name}: {reason}"
        for name, reason in skips(build / "tests.xml")
        if not any(re.search(entry["test"], name) and entry["says"] in reason for entry in allowed)
    ]
    if unlisted:
        print(f"These tests were skipped, and are not in {ALLOWED.name}:", *unlisted, sep="\n  ")
    return 1 if unlisted else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
