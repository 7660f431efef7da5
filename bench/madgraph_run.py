"""Runs one of CMS's card sets in MadGraph5_aMC@NLO 3.5.7, and keeps the events."""

import gzip
import re
import resource
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

# What both programs are told, whatever the cards say.
COMMON_SETTINGS = {"pdlabel": "nn23lo1", "use_syst": "F"}


@dataclass(frozen=True)
class MadGraph:
    folder: Path  # which holds bin/mg5_aMC
    python: str  # an interpreter that has six
    cores: int


@dataclass(frozen=True)
class Result:
    events: Path
    cross_section: float  # in pb, with MadSpin's branching ratios
    error: float
    cpu_seconds: float


def card(prefix: Path, kind: str) -> Path:
    return prefix.with_name(f"{prefix.name}_{kind}.dat")


def copy_model(madgraph: MadGraph, work: Path) -> Path:
    """Copies `sm`, and adds CMS's restriction ckm_no_b_mass: the union of ckm and no_b_mass."""
    model = work / "cms_sm"  # MadSpin cannot load a second model named sm
    shutil.copytree(madgraph.folder / "models" / "sm", model)
    default, ckm, no_b_mass = (
        [line.rstrip() for line in (model / f"restrict_{name}.dat").read_text().splitlines()]
        for name in ("default", "ckm", "no_b_mass")
    )
    union = [b if a == d else a for d, a, b in zip(default, ckm, no_b_mass, strict=True)]
    (model / "restrict_ckm_no_b_mass.dat").write_text("\n".join(union) + "\n")
    return model


def make_defaults(model: Path, changes: list[str]) -> None:
    """Makes the values of `set param_card` lines the model's defaults.

    MadSpin 3.5.7's Fortran can fail to read the parameter card, since two routines disagree on the length of
    a name. It then only warns, and takes the defaults.
    """
    for restriction in model.glob("restrict_*.dat"):
        text = restriction.read_text()
        for block, index, value in re.findall(r"(?m)^set param_card (\w+) (\d+) (\S+)", "\n".join(changes)):
            entry = rf"(?im)(^block {block}\b.*\n(?:\s+\d.*\n)*?\s+{index}\s+)\S+"
            text, found = re.subn(entry, rf"\g<1>{value}", text)
            if found != 1:
                raise RuntimeError(f"{restriction} has no entry {block} {index}")
        restriction.write_text(text)


def mend_mirrored_scales(process: Path) -> None:
    """Gives each incoming parton's PDF its own scale.

    Q2FACT is indexed by parton, but 3.5.7 reads it by beam, which differs in the half of a
    subprocess that is made by mirroring the beams. Later versions have nothing to mend.
    """
    gap = r"(?:\n {5}\$ *)?"  # a continuation line can begin between any two tokens
    by_beam = re.compile(gap.join(["Q2FACT", r"\(", "IB", r"\(", "([12])", r"\)", r"\)"]))
    for source in process.glob("SubProcesses/P*/auto_dsig?*.f"):
        text = by_beam.sub(r"Q2FACT(\1)", source.read_text())
        joined = re.sub(r"\n {5}\$ *", "", text)
        if "Q2FACT(IB" in joined or "Q2FACT(1)" not in joined:
            raise RuntimeError(f"{source}: cannot mend the scales of its PDF calls")
        source.write_text(text)


def run_card(prefix: Path, events: int) -> str:
    settings = COMMON_SETTINGS | {
        "nevents": str(events),
        "iseed": "1",
        "gridpack": "F",
        "systematics_program": "none",
    }
    replaced = re.compile(rf"\$DEFAULT_PDF|=\s*({'|'.join(settings)})\b", re.IGNORECASE)
    lines = card(prefix, "run_card").read_text().splitlines()
    kept = [line for line in lines if not replaced.search(line)]
    return "\n".join(kept + [f"{value} = {name}" for name, value in settings.items()]) + "\n"


def execute(madgraph: MadGraph, program: Path, commands: list[str], script: Path) -> None:
    options = ["automatic_html_opening False", "run_mode 2", f"nb_core {madgraph.cores}"]
    lines = [f"set {option} --no_save" for option in options] + commands
    script.write_text("\n".join(lines) + "\n")
    with script.with_suffix(".log").open("w") as log:
        subprocess.run(
            [madgraph.python, program, script],
            cwd=script.parent,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            check=True,
        )


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(madgraph: MadGraph, prefix: Path, events: int, folder: Path) -> None:
    model, process = copy_model(madgraph, folder), folder / "process"
    madspin, customised = card(prefix, "madspin_card"), card(prefix, "customizecards")
    changes = customised.read_text().splitlines() if customised.exists() else []
    make_defaults(model, changes)
    commands = [
        re.sub(r"^import model sm\b", f"import model {model}", line)
        for line in card(prefix, "proc_card").read_text().splitlines()
        if not line.startswith("output")
    ]
    commands.append(f"output {process} -nojpeg")
    execute(madgraph, madgraph.folder / "bin" / "mg5_aMC", commands, folder / "output.mg5")
    mend_mirrored_scales(process)

    (process / "Cards" / "run_card.dat").write_text(run_card(prefix, events))
    if madspin.exists():
        shutil.copy(madspin, process / "Cards" / "madspin_card.dat")
    commands = ["generate_events run", "done", *changes, "done"]
    execute(madgraph, process / "bin" / "madevent", commands, folder / "launch.mg5")


def first_weight(file: Path) -> float:
    with gzip.open(file, "rt") as lines:
        next(line for line in lines if line.startswith("<event"))
        return float(next(lines).split()[2])


def generate(madgraph: MadGraph, prefix: Path, events: int, work: Path) -> Result:
    """Runs the set, unless an earlier call has left its events in `work`."""
    folder = work / f"{prefix.name}-{events}"
    undecayed = folder / "process/Events/run/unweighted_events.lhe.gz"
    decayed = folder / "process/Events/run_decayed_1/unweighted_events.lhe.gz"
    final = decayed if card(prefix, "madspin_card").exists() else undecayed
    seconds = folder / "cpu_seconds"  # written last, so it marks a finished run
    if not seconds.exists():
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        start = children_cpu_seconds()
        run(madgraph, prefix, events, folder)
        if not final.exists():  # MadGraph exits with 0 after most failures
            raise RuntimeError(f"MadGraph made no events: see {folder / 'launch.log'}")
        seconds.write_text(f"{children_cpu_seconds() - start:.0f}\n")

    # 3.5.7 can write a mere part of the cross section into <init>, so the integration's own result is read.
    value, error = map(float, (folder / "process/SubProcesses/results.dat").read_text().split()[:2])
    branching = first_weight(final) / first_weight(undecayed)
    return Result(final, value * branching, error * branching, float(seconds.read_text()))
