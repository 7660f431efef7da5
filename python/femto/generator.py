"""Leading-order event generation."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from femto import _core
from femto._arguments import MAX_SEED, File, OnProgress, as_in_a_card, whole
from femto.amplitude import _read_cards
from femto.device import DeviceLike, _handle
from femto.errors import _warn
from femto.events import Events, Particles


class Generator:
    """Integrates processes such as "p p > t t~ j", and then makes any number of their events.

    `settings` are the run card's and the model's, as `ptj=30, ebeam=6800, mt=172.5`, and win over MadGraph's
    cards. `cards` is the prefix of a whole set of those, and `model` is "sm" or a UFO folder, with any
    restriction, as in "sm-ckm_no_b_mass". `reweight`, such as `{"up": {"ctG": 1}}`, names other values of the
    parameters, for which the events get `variations`. Without a `seed` or the card's `iseed`, a new one is
    picked. `accuracy` is the relative error to aim at, and `overweight` the most of the cross section that
    may lie above the maximum weight. `progress(task, fraction)` is called as the work goes on.
    """

    cross_section: float
    """In pb, as is `error`."""
    error: float
    cross_sections: dict[int, tuple[float, float]]
    """The same two for each process number."""
    seed: int

    def __init__(
        self,
        *processes: str | Sequence[str],
        cards: File | None = None,
        model: File | None = None,
        proc_card: File | None = None,
        run_card: File | None = None,
        param_card: File | None = None,
        madspin_card: File | None = None,
        reweight_card: File | None = None,
        reweight: Mapping[str, Mapping[str, object]] | None = None,
        seed: int | None = None,
        accuracy: float = 0.002,
        overweight: float = 0.001,
        precision: str = "double",
        device: DeviceLike = "auto",
        progress: OnProgress = None,
        **settings: object,
    ) -> None:
        self._files = _core.FileLedger()
        with self._files:
            config = _configure(
                processes,
                cards=cards,
                model=model,
                proc_card=proc_card,
                run_card=run_card,
                param_card=param_card,
                madspin_card=madspin_card,
                reweight_card=reweight_card,
                reweight=reweight,
                seed=seed,
                accuracy=accuracy,
                overweight=overweight,
                precision=precision,
                **settings,
            )
            handle = _handle(device)
            self._adopt(_core.Generator.warm_up(handle, config, progress), handle, config.seed, progress)

    @classmethod
    def from_gridpack(
        cls, file: File, *, seed: int | None = None, device: DeviceLike = "auto", progress: OnProgress = None
    ) -> Self:
        """Starts from a stored warm-up, whose settings are frozen."""
        generator, handle = cls.__new__(cls), _handle(device)
        generator._files = _core.FileLedger()
        with generator._files:
            core = _core.Generator.from_gridpack(handle, file)
        generator._adopt(core, handle, _choose_seed(seed), progress)
        return generator

    def _adopt(self, core: _core.Generator, device: _core.Device, seed: int, progress: OnProgress) -> None:
        self._core, self._device, self._progress = core, device, progress
        self._config = core.config
        self._title = "; ".join(line for line in self._config.processes if not line.startswith("define"))
        self._later_seeds: random.Random | None = None
        self.seed = seed
        self.cross_section, self.error = core.cross_section
        self.cross_sections = {number: (value, error) for number, value, error in core.processes}

    def events(self, count: int | None = None, *, seed: int | None = None, weighted: bool = False) -> Events:
        """Exactly `count` events; by default the run card's `nevents`.

        The same `seed` gives the same events. Without one, the first call takes the generator's own, as the
        command does, and each later call one that follows from it, so that no two samples are the same.
        `weighted` keeps every point inside the cuts.
        """
        count, seed = self._request(count, seed)
        events, particles, varied, overweight = self._core.events(count, seed, bool(weighted), self._progress)
        self._check(overweight)
        names = [
            point or f"MUR={mur:g} MUF={muf:g}{'' if alps == 1 else f' ALPSFACT={alps:g}'} PDF={pdf}"
            for mur, muf, alps, pdf, point in self._core.variations
        ]
        return Events(
            Particles({"event": np.repeat(np.arange(count), events.pop("particles"))} | particles),
            **events,
            cross_section=self.cross_section,
            error=self.error,
            variations=dict(zip(names, varied["weight"].reshape(count, len(names)).T, strict=True)),
            title=self._title,
            seed=seed,
        )

    def write(
        self, file: File, count: int | None = None, *, seed: int | None = None, weighted: bool = False
    ) -> None:
        """The same straight into FILE.lhe[.gz] or FILE.hepmc[.gz], which appears whole or not at all."""
        count, seed = self._request(count, seed)
        with self._files:
            self._check(self._core.write(self._device, file, count, seed, bool(weighted), self._progress))

    def save_gridpack(self, file: File) -> None:
        """Stores the settings and the warm-up, for `from_gridpack` or `femto generate --from`."""
        with self._files:
            self._core.save_gridpack(file)

    def _request(self, count: int | None, seed: int | None) -> tuple[int, int]:
        if count is None:
            count = self._config.nevents
        count = whole("the number of events", count, most=2**40)
        if seed is None:
            seed = self.seed if self._later_seeds is None else int(self._later_seeds.random() * 2**53)
        if seed == self.seed and self._later_seeds is None:
            self._later_seeds = random.Random(self.seed)
        return count, _choose_seed(seed)

    def _check(self, overweight: float) -> None:
        if overweight > (limit := self._config.overweight):
            _warn(f"{overweight:.2%} of this sample lay above the maximum weight; the aim was {limit:.2%}")

    def __repr__(self) -> str:
        return f"<Generator of {self._title}: {self.cross_section:.6g} +- {self.error:.2g} pb>"


def generate(
    *processes: str | Sequence[str], events: int | None = None, weighted: bool = False, **options: Any
) -> Events:
    """Events in one call, as `generate("p p > t t~", events=1000, seed=1)`; `options` are `Generator`'s."""
    count = None if events is None else whole("the number of events", events, most=2**40)
    return Generator(*processes, **options).events(count, weighted=weighted)


class ScanPoint(NamedTuple):
    values: dict[str, float]
    generator: Generator


def scan(
    *processes: str | Sequence[str],
    over: Mapping[str, Iterable[float]] | None = None,
    device: DeviceLike = "auto",
    progress: OnProgress = None,
    **options: Any,
) -> Iterator[ScanPoint]:
    """A warmed-up `Generator` for each combination of the values in `over`, such as `{"mt": [170, 175]}`.

    The cards and `options`, which are `Generator`'s, may hold scans too, as "scan1:[170, 175]". Each point
    starts from the grids of the one before.
    """
    lists = {name: f"scan:{[float(value) for value in values]}" for name, values in (over or {}).items()}
    files, handle = _core.FileLedger(), _handle(device)
    with files:
        points = _core.Scan(_configure(processes, **(options | lists)))

    def each() -> Iterator[ScanPoint]:
        core: _core.Generator | None = None
        for point in range(len(points)):
            config, generator = points.config(point), Generator.__new__(Generator)
            core = (core.warm_up_next if core else _core.Generator.warm_up)(handle, config, progress)
            generator._files = files
            generator._adopt(core, handle, config.seed, progress)
            yield ScanPoint(dict(points.values(point)), generator)

    return each()


class DryRun(NamedTuple):
    """What `dry_run` found. `settings` has the whole run card, with its defaults filled in."""

    subprocesses: int
    settings: dict[str, str]


def dry_run(
    *processes: str | Sequence[str], device: DeviceLike = "auto", progress: OnProgress = None, **options: Any
) -> DryRun:
    """Checks a `Generator`'s arguments without integrating. The `InputError` lists every obstacle at once."""
    return DryRun(*_core.Generator.dry_run(_handle(device), _configure(processes, **options), progress))


def _configure(
    processes: Iterable[str | Sequence[str]],
    /,
    *,
    cards: File | None = None,
    model: File | None = None,
    proc_card: File | None = None,
    run_card: File | None = None,
    param_card: File | None = None,
    madspin_card: File | None = None,
    reweight_card: File | None = None,
    reweight: Mapping[str, Mapping[str, object]] | None = None,
    seed: int | None = None,
    accuracy: float = 0.002,
    overweight: float = 0.001,
    precision: str = "double",
    **settings: object,
) -> _core.GeneratorConfig:
    config = _read_cards(
        precision, model, settings, cards, proc_card, run_card, param_card, madspin_card, reweight_card
    )
    for given in processes:
        if not isinstance(given, Iterable):
            raise TypeError(f"a process is a string, not {given!r}; the other arguments need their names")
        config.processes += [given] if isinstance(given, str) else list(given)
    for name, value in settings.items():
        config.set(name, as_in_a_card(value))
    for name, point in (reweight or {}).items():
        config.add_reweighting_point(name, [(key, as_in_a_card(value)) for key, value in point.items()])
    config.seed = _choose_seed(seed if seed is not None else config.iseed or None)
    config.accuracy, config.overweight = accuracy, overweight
    return config


def _choose_seed(seed: int | None) -> int:
    return random.SystemRandom().randint(1, 2 * 10**9) if seed is None else whole("seed", seed, most=MAX_SEED)
