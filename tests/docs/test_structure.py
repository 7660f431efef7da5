"""The rules of docs/architecture.md that the source tree itself must follow."""

import re

from conftest import ROOT

PUBLIC, PRIVATE = ROOT / "include/femto", ROOT / "src/femto"


def sources(*folders):
    """Each file with the part of the library that it belongs to."""
    found = [(file, file.relative_to(top).parts[0]) for top in folders for file in top.rglob("*.[ch]pp")]
    assert found
    return found


def includes(file):
    return re.findall(r'#include "([^"]+)"', file.read_text())


def test_dependencies_point_one_way():
    between_domains = {"hgcal": {"clue"}, "tpc": {"entropy"}, "cc": {"tensor"}}
    foundation = {"core": set(), "compute": {"core"}, "io": {"core"}}
    for file, part in sources(PUBLIC, PRIVATE):
        allowed = {part} | foundation.get(part, set(foundation) | between_domains.get(part, set()))
        for name in includes(file):
            assert name.split("/")[0] == "femto" and name.split("/")[1] in allowed, f"{file}: {name}"


def test_public_headers_need_no_private_header_and_no_other_library():
    for file, _ in sources(PUBLIC):
        assert not (PRIVATE / file.relative_to(PUBLIC)).exists()
        for name in includes(file):
            assert (PUBLIC.parent / name).exists(), f"{file}: {name}"
        assert not re.findall(r"#include <[^>]*/[^>]*>", file.read_text()), file


def test_domains_ask_a_device_for_its_properties():
    assert [
        file for file, part in sources(PUBLIC, PRIVATE) if part != "compute" and "is_cpu" in file.read_text()
    ] == []
