import gzip

import pytest

PROCESS = ("amplitude", "g g > t t~ g", "--set", "WT=0", "--momenta")


@pytest.fixture
def reference(root):
    return (root / "tests/data/generate/me/gg_ttg.txt").read_text()


def rows(text):
    return [line.split() for line in text.splitlines() if not line.startswith("#")]


def test_prints_17_digits_for_each_point_however_the_file_was_saved(femto, tmp_path, reference):
    (tmp_path / "plain.txt").write_text(reference)
    printed = femto(*PROCESS, "plain.txt").stdout
    assert [float(line) for line in printed.split()] == pytest.approx(
        [float(row[-1]) for row in rows(reference)], rel=1e-10
    )
    assert all(len(line.split("e")[0]) == 18 for line in printed.split())

    as_table = "E,px,py,pz\r\n" + "".join(
        ",".join(row[:-1]).replace("e", "D") + "\r\n\r\n" for row in rows(reference)
    )
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(as_table.encode("utf-16")))
    assert femto(*PROCESS, "table.csv.gz").stdout == printed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: row[:7], "expected 20 numbers"),
        (lambda row: ["nan", *row[1:]], "'nan' is not a finite number"),
        (lambda row: row[:8] + row[16:20] + row[8:16], "needs an energy and a mass of 173"),
        (lambda row: row[:4] + row[:4] + row[8:], "momentum is not conserved"),
    ],
)
def test_a_bad_point_is_named_by_its_line(femto, tmp_path, reference, change, cause):
    first = rows(reference)[0]
    (tmp_path / "bad.txt").write_text(" ".join(first) + "\n" + " ".join(change(first)))
    message = femto.error(*PROCESS, "bad.txt")
    assert "bad.txt:2:" in message and cause in message


def test_a_singular_point_is_an_error_and_not_a_nan(femto, tmp_path):
    (tmp_path / "forward.txt").write_text("5 0 0 5  5 0 0 -5  5 0 0 5  5 0 0 -5\n")
    assert "forward.txt:1: the amplitude is singular" in femto.error(
        "amplitude", "g g > g g", "--momenta", "forward.txt"
    )


def test_rambo_reports_a_rate(femto):
    summary = femto.json("amplitude", "e+ e- > a > mu+ mu-", "--rambo", 100000, "--repeat", 2)
    assert summary["events_per_second"] > 0
    assert summary["mean"] == pytest.approx(4 / 3 * (4 * 3.141592653589793 / 132.507) ** 2, rel=0.003)
    assert "threshold" in femto.error("amplitude", "g g > t t~", "--rambo", 1, "--energy", 300)
    assert "at most 1e12" in femto.error("amplitude", "g g > t t~", "--rambo", 1, "--energy", 1e200)
