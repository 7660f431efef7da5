import math

import pytest

import femto
import femto.plot

QUICK = {"accuracy": 0.02, "overweight": 0.02, "seed": 1}


@pytest.fixture
def model(root):
    return root / "examples/models/zprime"


def test_widths_are_the_textbooks(model, device):
    found = femto.widths("zp", model=model, MZp=2000, gq=0.2, device=device)["zp"]
    assert found.mass == 2000 and found.total == pytest.approx(sum(found.partial.values()))
    assert found.partial["d", "d~"] == pytest.approx(3 * 0.2**2 * 2000 / (12 * math.pi), rel=1e-6)


def test_a_scan_is_the_commands(command, model, table):
    points = list(femto.scan("u u~ > mu+ mu-", model=model, over={"MZp": [1000, 2000]}, WZp="auto", **QUICK))
    settings = ("--set", "MZp=scan:[1000, 2000]", "--set", "WZp=auto", "--scan-table", "scan.csv")
    command(
        "generate", "u u~ > mu+ mu-", "--model", model, *settings, *(f"--{k}={v}" for k, v in QUICK.items())
    )
    rows = table("scan.csv")
    assert [point.values["MZp"] for point in points] == list(rows["MZp"])
    assert [point.generator.cross_section for point in points] == pytest.approx(rows["cross_section_pb"])
    for scan in (points, femto.read_table("scan.csv")):
        (axes,) = femto.plot.cross_sections(scan).axes
        assert axes.get_xlabel().lower() == "mzp"
        assert axes.lines[0].get_ydata() == pytest.approx(rows["cross_section_pb"])


def test_weights_follow_the_coupling_and_survive_a_file(model, tmp_path):
    generator = femto.Generator("u u~ > zp", model=model, gq=0.1, reweight={"twice": {"gq": 0.2}}, **QUICK)
    generator.write(tmp_path / "a.lhe", 20, seed=2)
    for events in (generator.events(20, seed=2), femto.read_lhe(tmp_path / "a.lhe")):
        assert events.variations["twice"] == pytest.approx(4 * events.weight, rel=1e-6)
