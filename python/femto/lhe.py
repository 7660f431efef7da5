"""Reads Les Houches event files."""

import html
import io
import math
import os
import re
from array import array
from typing import Any

import numpy as np

from femto import _core
from femto._arguments import File, whole
from femto.errors import InputError
from femto.events import Events, Particles

_EVENT = ("count", "process", "weight", "scale", "alpha", "alpha_s")
_PARTICLE = ("pdg", "status", "mother1", "mother2", "colour", "anticolour")
_MOMENTUM = ("px", "py", "pz", "e", "mass")
_TAG = re.compile(r"\s*<(/?\w+)")
_WEIGHT = re.compile(r"<wgt\s+id\s*=\s*['\"]([^'\"]*)['\"][^>]*>([^<]*)</wgt>")
_WEIGHT_NAME = re.compile(r"<weight\s[^>]*?\bid\s*=\s*['\"]([^'\"]*)['\"][^>]*>([^<]*)</weight>")
_MAX_LINE = 1 << 20


def read_lhe(file: File, count: int | None = None) -> Events:
    """The events of a Les Houches file, femto's or another program's, or only the first `count`.

    The file may be compressed with gzip, xz or zstd.
    """
    with io.TextIOWrapper(io.BufferedReader(_Decompressed(file)), "utf-8-sig", "replace") as text:
        return _Reader(os.fspath(file), text).read(math.inf if count is None else whole("count", count))


class _Decompressed(io.RawIOBase):
    def __init__(self, file: File) -> None:
        self._file = _core.InputFile(file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._file.read(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)


class _Reader:
    def __init__(self, name: str, text: io.TextIOWrapper) -> None:
        self.name, self.text, self.line_number = name, text, 0
        self.events, self.particles = array("d"), array("d")
        self.weights: dict[str, array[float]] = {}

    def read(self, most: float) -> Events:
        first = self.line()
        while first.lstrip().startswith("<?xml") and "<LesHouchesEvents" not in first:
            first = self.line()
        if "<LesHouchesEvents" not in first:
            raise self.error("this is not a Les Houches event file")
        header = self.until("init")[0]
        processes = [self.numbers(4) for _ in range(self.count(self.numbers(10)[9]))]
        count = 0
        while count < most and self.until("event", "/LesHouchesEvents")[1] == "event":
            self.read_event(count)
            count += 1

        events = dict(zip(_EVENT, np.reshape(self.events, (-1, 6)).T.copy(), strict=True))
        columns = np.reshape(self.particles, (-1, 13)).T
        particles = Particles(event=np.repeat(np.arange(count), events.pop("count").astype(np.int64)))
        for name, values in zip((*_PARTICLE, *_MOMENTUM), columns, strict=False):
            particles[name] = values.astype(np.int32 if name in _PARTICLE else np.float64)
        spins = columns[12]  # other programs may write a cosine
        particles["helicity"] = spins.astype(np.float64 if (spins % 1).any() else np.int32)
        events["process"] = events["process"].astype(np.int32)
        names = {key: name.strip() for key, name in _WEIGHT_NAME.findall(header)}
        if len(set(names.values())) < len(names):
            names = {}
        return Events(
            particles,
            **events,
            cross_section=sum(process[0] for process in processes),
            error=math.hypot(*(process[1] for process in processes)),
            variations={names.get(key) or key: np.array(values) for key, values in self.weights.items()},
            title=_processes_in(header),
            seed=int(seed[1]) if (seed := re.search(r"(?m)^\s*(\d{1,19})\s*=\s*iseed\b", header)) else None,
        )

    def read_event(self, before: int) -> None:
        head = self.numbers(6)
        self.events.extend(head)
        for _ in range(self.count(head[0])):
            particle = self.numbers(13)
            if not all(value.is_integer() and abs(value) < 2**31 for value in particle[:6]):
                raise self.error("a particle's line must start with six whole numbers")
            self.particles.extend(particle)
        rest, tag = self.until("/event", "event")
        if tag == "event":
            raise self.error("the event before this one has no end")
        weights = dict(_WEIGHT.findall(rest))
        if before > 0 and weights.keys() != self.weights.keys():
            raise self.error("this event's weights are not those of the first")
        for key, value in weights.items():
            self.weights.setdefault(key, array("d")).extend(self.parse([value]))

    def line(self) -> str:
        """The next that is not blank."""
        while line := self.text.readline(_MAX_LINE):
            self.line_number += 1
            if len(line) == _MAX_LINE:
                raise self.error("a line may have 1 MiB")
            if not line.isspace():
                return line
        raise self.error("the file ends before </LesHouchesEvents>")

    def until(self, *tags: str) -> tuple[str, str]:
        """The text up to a line that starts with one of these tags, and that tag."""
        lines = []
        while not ((tag := _TAG.match(line := self.line())) and tag[1] in tags):
            lines.append(line)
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
        if not math.isfinite(sum(values)):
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
