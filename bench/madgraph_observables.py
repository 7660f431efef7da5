"""Reads event files, and defines the distributions by which each card set is compared."""

import gzip
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

CHARGED_LEPTONS, DOWN_QUARKS, PARTONS = (11, 13, 15), (1, 3, 5), (1, 2, 3, 4, 5, 21)
TOP, Z, W = 6, 23, 24


@dataclass(frozen=True, eq=False)
class Particle:
    line: int  # from 1
    pdg: int
    status: int
    mother: int
    p: Array  # px, py, pz, E


@dataclass(frozen=True)
class Event:
    weight: float
    scale: float
    particles: list[Particle]
    pt_clust: list[float]  # those below the collider's energy, which stands for "do not match"

    def find(self, *species: int, mother: Particle | None = None) -> list[Particle]:
        """Outgoing particles or resonances of these species, of either charge."""
        return [
            each
            for each in self.particles
            if each.status > 0 and abs(each.pdg) in species and (not mother or each.mother == mother.line)
        ]

    def partons_frame(self) -> Array:
        return self.particles[0].p + self.particles[1].p


def read_events(file: Path) -> Iterator[Event]:
    with gzip.open(file, "rt") as stream:
        body = stream.read().split("\n<init>", 1)[1]
    collider_energy = sum(map(float, body.split(maxsplit=4)[2:4]))
    for text in re.findall(r"<event[^>]*>\s*(.*?)</event>", body, re.DOTALL):
        head, *rows = (line.split() for line in text.splitlines())
        particles = [
            Particle(line, int(row[0]), int(row[1]), int(row[2]), np.array(row[6:10], dtype=float))
            for line, row in enumerate(rows[: int(head[0])], start=1)
        ]
        pt_clust = map(float, re.findall(r'pt_clust_\d+="([^"]+)"', text))
        matched = [value for value in pt_clust if value < 0.9995 * collider_energy]
        yield Event(float(head[2]), float(head[3]), particles, matched)


def pt(p: Array) -> float:
    return math.hypot(p[0], p[1])


def mass(p: Array) -> float:
    return math.sqrt(p[3] ** 2 - p[:3] @ p[:3])


def rapidity(p: Array) -> float:
    return math.atanh(p[2] / p[3])


def in_rest_frame(p: Array, frame: Array) -> Array:
    m = mass(frame)
    energy = (p[3] * frame[3] - p[:3] @ frame[:3]) / m
    return np.append(p[:3] - frame[:3] * (p[3] + energy) / (frame[3] + m), energy)


def helicity_cosine(daughter: Array, mother: Array, frame: Array) -> float:
    """Of the angle between the daughter in the mother's rest frame and the mother's flight in `frame`."""
    flight = in_rest_frame(mother, frame)
    a, b = in_rest_frame(in_rest_frame(daughter, frame), flight)[:3], flight[:3]
    return float(a @ b / math.sqrt((a @ a) * (b @ b)))


def collins_soper_cosine(lepton: Array, antilepton: Array) -> float:
    """The quark is taken to come from the side away from which the pair flies."""
    pair = lepton + antilepton
    numerator = 2 * (lepton[2] * antilepton[3] - lepton[3] * antilepton[2])
    return float(np.sign(pair[2]) * numerator / (mass(pair) * math.hypot(mass(pair), pt(pair))))


# An event's values for each distribution. A name that starts with "cos" is a spin correlation.
Observables = Callable[[Event], dict[str, float | list[float]]]


def drell_yan(event: Event) -> dict[str, float | list[float]]:
    antilepton, lepton = (each.p for each in sorted(event.find(*CHARGED_LEPTONS), key=lambda each: each.pdg))
    return {
        "pT(ll)": pt(lepton + antilepton),
        "abs y(ll)": abs(rapidity(lepton + antilepton)),
        "pT(leading jet)": max(pt(jet.p) for jet in event.find(*PARTONS)),
        "cos θ, Collins-Soper": collins_soper_cosine(lepton, antilepton),
        "SCALUP": event.scale,
        "pt_clust": event.pt_clust,
    }


def top_w_z(event: Event) -> dict[str, float | list[float]]:
    (top,), (z,), frame = event.find(TOP), event.find(Z), event.partons_frame()
    (top_w,) = event.find(W, mother=top)
    (lepton,) = event.find(*CHARGED_LEPTONS, mother=top_w)
    (other_w,) = (each for each in event.find(W) if each is not top_w)
    (quark,) = event.find(*DOWN_QUARKS, mother=other_w)
    return {
        "pT(Z)": pt(z.p),
        "m(tWZ)": mass(frame),
        "SCALUP": event.scale,
        "cos θ of the lepton in the top": helicity_cosine(lepton.p, top.p, frame),
        "cos θ* of the lepton in the top's W": helicity_cosine(lepton.p, top_w.p, top.p),
        "cos θ* of the down-type quark in the other W": helicity_cosine(quark.p, other_w.p, frame),
    }


def electroweak_w(event: Event) -> dict[str, float | list[float]]:
    (w,) = (each for each in event.find(W) if each.pdg > 0)
    (antiquark,) = event.find(*DOWN_QUARKS, mother=w)
    first, second = (jet.p for jet in event.find(*PARTONS) if jet.mother != w.line)
    return {
        "pT(W)": pt(w.p),
        "pT(leading tag jet)": max(pt(first), pt(second)),
        "m(tag jets)": mass(first + second),
        "abs Δy(tag jets)": abs(rapidity(first) - rapidity(second)),
        "SCALUP": event.scale,
        "cos θ* of the antiquark in the W": helicity_cosine(antiquark.p, w.p, event.partons_frame()),
    }
