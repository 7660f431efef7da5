import lzma
import re
import shlex
import zlib

import pytest

MARK = b"\x89FTF\r\n\x1a"


def packed_lines(file):
    return [
        ",".join(line.split(",")[:9]) for line in lzma.decompress(file.read_bytes()).decode().splitlines()
    ]


@pytest.fixture
def frames(femto, root, tmp_path):
    """Three events in a.csv and a.ftf; returns the lines of each."""
    header, *lines = packed_lines(root / "tests/data/tpc/frame_clusters.csv.xz")
    events = {
        number: [f"{number},{line}" for line in lines[900 * i : 900 * i + 900]]
        for i, number in enumerate((7, 3, 9))
    }
    (tmp_path / "a.csv").write_text(
        "\n".join(["event," + header, *(line for lines in events.values() for line in lines)]) + "\n"
    )
    femto("tpc", "compress", "a.csv", "-o", "a.ftf")
    return events


def test_the_example_runs_as_typed(femto, root):
    block = re.search(r"```sh\n(.*?)```", (root / "docs/compression.md").read_text(), re.DOTALL)[1]
    printed = [femto(*shlex.split(line)[1:]).stdout for line in block.splitlines()]
    assert re.search(r"(\d+) clusters", printed[1])[1] == re.search(r"(\d+) clusters", printed[-1])[1] != "0"


def test_frames_come_back_together_or_singly(femto, frames, tmp_path):
    femto("tpc", "decompress", "a.ftf", "-o", "b.csv")
    assert (tmp_path / "b.csv").read_text() == (tmp_path / "a.csv").read_text()
    femto("tpc", "decompress", "a.ftf", "-o", "b.csv", "--event", 3)
    assert (tmp_path / "b.csv").read_text().splitlines()[1:] == frames[3]
    assert "event 4" in femto.error("tpc", "decompress", "a.ftf", "--event", 4)
    info = femto.json("tpc", "info", "a.ftf")
    assert info["bits_per_cluster"] == 8 * (tmp_path / "a.ftf").stat().st_size / 2700
    assert sum(info["columns"].values()) == pytest.approx(info["bits_per_cluster"])
    femto("tpc", "compress", "a.csv", "-o", "b.ftf", "--threads", 3)
    assert (tmp_path / "b.ftf").read_bytes() == (tmp_path / "a.ftf").read_bytes()


def test_damage_is_an_error_and_the_rest_can_be_recovered(femto, frames, tmp_path):
    whole = (tmp_path / "a.ftf").read_bytes()
    _, first, second, third, end = (found.start() for found in re.finditer(MARK, whole))

    def flipped(at):
        return whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]

    for damaged, intact in [
        (flipped(second + 500), (7, 9)),
        (flipped(second + 26), (7, 9)),
        (flipped(0), (7, 3, 9)),
        (flipped(first - 3), (7, 3, 9)),
        (whole[: third + 100], (7, 3)),
        (whole[:end], (7, 3, 9)),
        (whole + whole, (7, 3, 9)),
        (whole[:second] + whole[third:], (7, 9)),
        (whole[: first + 99] + whole[first + 199 :], (3, 9)),
    ]:
        (tmp_path / "bad.ftf").write_bytes(damaged)
        assert "bad.ftf" in femto.error("tpc", "decompress", "bad.ftf", "-o", "none.csv")
        assert "bad.ftf" in femto.error("tpc", "info", "bad.ftf")
        assert "warning" in femto("tpc", "decompress", "bad.ftf", "-o", "b.csv", "--recover").stderr
        assert (tmp_path / "b.csv").read_text().splitlines()[1:] == [
            line for n in intact for line in frames[n]
        ]

    payload = b"\x02" + whole[41:first]
    head = whole[:32] + zlib.crc32(payload).to_bytes(4, "little")
    (tmp_path / "new.ftf").write_bytes(head + zlib.crc32(head).to_bytes(4, "little") + payload)
    assert "version 2" in femto.error("tpc", "decompress", "new.ftf")
    assert "not a .ftf file" in femto.error("tpc", "decompress", "a.csv")


def test_digits_empty_tables_and_bad_rows(femto, root, tmp_path):
    digits = root / "tests/data/tpc/digits.csv.xz"
    femto("tpc", "clusterize", digits, "-o", "a.csv")
    femto("tpc", "compress", digits, "-o", "a.ftf")
    femto("tpc", "decompress", "a.ftf", "-o", "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()

    header = (tmp_path / "a.csv").read_text().splitlines()[0] + "\n"
    (tmp_path / "a.csv").write_text(header)
    femto("tpc", "compress", "a.csv", "-o", "a.ftf")
    femto("tpc", "decompress", "a.ftf", "-o", "b.csv")
    assert (tmp_path / "b.csv").read_text() == header
    (tmp_path / "a.csv").write_text(header + "0,0,5,5,1,1,9,9,0\n0,152,5,5,1,1,9,9,0\n")
    assert "end in .ftf" in femto.error("tpc", "compress", "a.csv", "-o", "c.csv")
    for flags in ((), ("--no-tracks",)):
        assert "a.csv:3:" in femto.error("tpc", "compress", "a.csv", "-o", "c.ftf", *flags)


@pytest.mark.parametrize("sample", ["light", "dense"])
def test_the_reference_samples(femto, reference, tmp_path, sample):
    if "sanitize" in femto.program:
        pytest.skip("tracking them under the sanitizers takes minutes")
    clusters = reference / f"tpc/sim_{sample}_clusters.csv.xz"
    assert femto.json("tpc", "compress", clusters, "-o", "a.ftf", "--truncate")["bits_per_cluster"] < 34.5
    assert femto.json("tpc", "compress", clusters, "-o", "a.ftf")["bits_per_cluster"] < 42
    femto("tpc", "decompress", "a.ftf", "-o", "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines() == packed_lines(clusters)


def test_a_file_is_tracked_like_its_clusters(femto, frames, root, tmp_path):
    for name in ("a.csv", "a.ftf"):
        femto("tpc", "track", name, "-o", f"{name}-tracks.csv", "--labels", f"{name}-labels.csv")
    for table in ("tracks", "labels"):
        assert (tmp_path / f"a.ftf-{table}.csv").read_text() == (tmp_path / f"a.csv-{table}.csv").read_text()
    other = ("--geometry", root / "examples/tpc/small-chamber.toml")
    assert "give the geometry" in femto.error("tpc", "track", "a.ftf", *other)
