"""Reads Les Houches event files."""

import html
import io
import math
import os
import re
from array import array
from collections.abc import Iterator

import numpy as np

from femto import _core
from femto._arguments import Array, File, whole
from femto._wrong_types import explained
from femto.errors import InputError, _warn
from femto.events import Events, Particles

_EVENT = ("count", "process", "weight", "scale", "alpha", "alpha_s")
_PARTICLE = ("pdg", "status", "mother1", "mother2", "colour", "anticolour")
_MOMENTUM = ("px", "py", "pz", "e", "mass")
_TAG = re.compile(r"\s*<(/?\w+)")
_MATCHING_SCALE = re.compile(r"""\bpt_clust_(\d+)\s*=\s*["']([^"']*)["']""")
_WEIGHT = re.compile(r"<wgt\s+id\s*=\s*['\"]([^'\"]*)['\"][^>]*>([^<]*)</wgt>")
_WEIGHT_NAME = re.compile(r"<weight\s[^>]*?\bid\s*=\s*['\"]([^'\"]*)['\"][^>]*>([^<]*)</weight>")
_SECOND_FILE = (
    "a second file starts here, and its cross section cannot be joined to the first's; read each alone"
)
_MAX_LINE = 1 << 20


@explained
def read_lhe(file: File, count: int | None = None) -> Events:
    """The events of a Les Houches file, femto's or another program's, or only the first `count`.

    The file may be compressed with gzip, xz or zstd. Where its header has no cross section (-1 or 0), that is
    the mean weight.
    """
    most = math.inf if count is None else whole("count", count)
    lines = _lines(_core.TextStream(file))
    return _Reader(os.fspath(file), lines).read(most)


def _lines(stream: _core.TextStream) -> Iterator[str]:
    """With their line ends. One that is too long comes as soon as that is known."""
    unfinished = ""
    while len(unfinished) < _MAX_LINE and (piece := stream.next()):
        whole_lines, end, unfinished = (unfinished + piece).rpartition("\n")
        yield from io.StringIO(whole_lines + end)
    if unfinished:
        yield unfinished


class _Reader:
    def __init__(self, name: str, text: Iterator[str]) -> None:
        self.name, self.text, self.line_number = name, text, 0
        self.last_line = ""  # at which `until` stopped
        self.events, self.particles, self.matching_scales = array("d"), array("d"), array("d")
        self.weights: dict[str, array[float]] = {}

    def read(self, most: float) -> Events:
        self.find_root()
        header = self.until("init")[0]
        beams = self.numbers(10)
        processes = [self.numbers(4) for _ in range(self.count(beams[9]))]
        count = 0
        while count < most and self.finds_event():
            self.read_event(count)
            count += 1

        events = dict(zip(_EVENT, np.reshape(self.events, (-1, 6)).T.copy(), strict=True))
        columns = np.reshape(self.particles, (-1, 13)).T
        particles = Particles(event=np.repeat(np.arange(count), events.pop("count").astype(np.int64)))
        for name, values in zip((*_PARTICLE, *_MOMENTUM), columns, strict=False):
            particles[name] = values.astype(np.int32 if name in _PARTICLE else np.float64)
        particles["lifetime"] = columns[11].copy()
        particles["pt_clust"] = np.array(self.matching_scales)
        spins = columns[12]  # other programs may write a cosine
        particles["helicity"] = spins.astype(np.float64 if (spins % 1).any() else np.int32)
        events["process"] = events["process"].astype(np.int32)
        names = {key: name.strip() for key, name in _WEIGHT_NAME.findall(header)}
        # A reweighting point is known by its id, and its text is a list of commands.
        names = {key: name for key, name in names.items() if not name.startswith("set ")}
        if len(set(names.values())) < len(names):
            names = {}
        cross_section, error = self.cross_section(processes, events["weight"], strategy=beams[8])
        return Events(
            particles,
            **events,
            cross_section=cross_section,
            error=error,
            variations={names.get(key) or key: np.array(values) for key, values in self.weights.items()},
            title=_processes_in(header),
            seed=int(seed[1]) if (seed := re.search(r"(?m)^\s*(\d{1,19})\s*=\s*iseed\b", header)) else None,
        )

    def find_root(self) -> None:
        line = self.line()
        while (line := line.lstrip()).startswith(("<?", "<!")) or not line:
            end = "-->" if line.startswith("<!--") else ">"
            while end not in line:
                line = self.line()
            line = line.partition(end)[2].strip() or self.line()
        if "<LesHouchesEvents" not in line:
            raise self.error("this is not a Les Houches event file")

    def finds_event(self) -> bool:
        """After the last, only remarks may follow, such as POWHEG's state of its random numbers."""
        tag = self.until("event", "/LesHouchesEvents", "LesHouchesEvents", "init")[1]
        if tag == "event":
            return True
        line: str | None = self.last_line
        while line is not None:
            if re.search(r"<(LesHouchesEvents|init)\b", line):
                raise self.error(_SECOND_FILE)
            if re.match(r"\s*<event\b", line):
                raise self.error("an event follows </LesHouchesEvents>")
            line = self.line_or_end()
        return False

    def cross_section(
        self, processes: list[list[float]], weights: Array, strategy: float
    ) -> tuple[float, float]:
        stated = [process[0] for process in processes]
        if -1 not in stated and any(stated):
            return sum(stated), math.hypot(*(process[1] for process in processes))
        if len(weights) == 0:
            return 0, 0
        if abs(strategy) != 4:
            _warn(
                f"{self.name} states no cross section, and its weights need not be in pb; taking their mean"
            )
        return float(weights.mean()), float(weights.std() / math.sqrt(len(weights)))

    def read_event(self, before: int) -> None:
        head = self.numbers(6)
        if not (head[1].is_integer() and abs(head[1]) < 2**31):
            raise self.error(f"{head[1]:g} is not the number of a process")
        self.events.extend(head)
        for _ in range(self.count(head[0])):
            particle = self.numbers(13)
            if not all(value.is_integer() and abs(value) < 2**31 for value in particle[:6]):
                raise self.error("a particle's line must start with six whole numbers")
            self.particles.extend(particle)
        rest, tag = self.until("/event", "event")
        if tag == "event":
            raise self.error("the event before this one has no end")
        scales = dict(_MATCHING_SCALE.findall(rest))
        self.matching_scales.extend(
            self.parse([scales.get(str(line + 1), "0") for line in range(int(head[0]))])
        )
        weights = dict(_WEIGHT.findall(rest))
        if before > 0 and weights.keys() != self.weights.keys():
            raise self.error("this event's weights are not those of the first")
        for key, value in weights.items():
            self.weights.setdefault(key, array("d")).extend(self.parse([value]))

    def line(self) -> str:
        if (line := self.line_or_end()) is None:
            raise self.error("the file ends before </LesHouchesEvents>")
        return line

    def line_or_end(self) -> str | None:
        """The next that is not blank."""
        for line in self.text:
            self.line_number += 1
            if len(line) >= _MAX_LINE:
                raise self.error("a line may have 1 MiB")
            if not line.isspace():
                return line
        return None

    def until(self, *tags: str) -> tuple[str, str]:
        """The text up to a line that starts with one of these tags, outside comments, and that tag."""
        lines = []
        while not ((tag := _TAG.match(line := self.line())) and tag[1] in tags):
            lines.append(line)
            if line.lstrip().startswith("<!--"):
                while "-->" not in lines[-1]:
                    lines.append(self.line())
        self.last_line = line
        return "".join(lines), tag[1]

    def numbers(self, count: int) -> list[float]:
        while (words := self.line().split())[0].startswith("#"):
            pass
        if len(words) < count:
            raise self.error(f"{count} numbers are needed here, not {len(words)}")
        return self.parse(words[:count])

    def parse(self, words: list[str]) -> list[float]:
        try:
            values = [float(word.replace("D", "e").replace("d", "e")) for word in words]
        except ValueError:
            values = [math.nan]
        if not sum(map(abs, values)) < 1e150:  # so that squares are finite too
            raise self.error(f"finite numbers are needed here, not {' '.join(words)[:200]!r}")
        return values

    def count(self, value: float) -> int:
        if value < 0 or value % 1:
            raise self.error(f"{value:g} is not a count")
        return int(value)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.name}:{max(self.line_number, 1)}: {cause}")


def _processes_in(header: str) -> str:
    own = re.search(r"(?s)<femtoProcesses>(.*?)</femtoProcesses>", header)
    lines = own[1].strip().splitlines() if own else re.findall(r"(?m)^(?:generate|add process) +(.*)", header)
    return html.unescape("; ".join(line.strip() for line in lines if not line.startswith("define")))
