"""The command `femto-plot`."""

import argparse
import io
import json
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from femto import Error, InputError, RowError, Table, Tpc, _core, plot, read_table
from femto._arguments import File, rereadable, whole
from femto.plot._common import set_title

_FILES = """\
FILE is recognised by its contents:
  events (.lhe)                       distributions, with error bars
  generate's --scan-table             the cross section against the scanned parameters
  hgcal's clusters or --hits-out      the showers from the side, and one layer
  hgcal's clusters, with --labels     those clusters in three dimensions, by shower
  hgcal's showers                     their axes in three dimensions
  pflow's clusters or --merged        the clusters in eta and phi
  clue's input, with --labels         the points by cluster
  TPC digits, clusters or .ftf        an event display; its tracks are found anew
  TPC tracks                          dE/dx against momentum
  the standard error of 'femto cc'    the convergence of its first solution
  a scan of 'femto cc matter'         the equation of state
  a scan of 'femto cc nucleus'        the energy against hbar omega and emax
  its --levels-out                    the level scheme
"""


_ITERATION = re.compile(r"iteration +(\d+) +correlation energy +(\S+) +residual +(\S+)")
_MAX_TEXT_BYTES = 1 << 24


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "femto-plot",
        description="Draws a file of femto's.",
        epilog=_FILES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("file", metavar="FILE", type=Path)
    add = parser.add_argument
    add("-o", "--output", type=Path, help="a .png, .pdf or .svg file (default: FILE's name with .png, here)")
    add("--event", type=int, help="which event of a table (default: the first)")
    add("--layer", type=int, help="which layer (default: that with the most energy)")
    add("--labels", type=Path, help="the output of 'femto clue', or the labels of 'femto hgcal showers'")
    add("--coords", help="the two coordinates of those points to show, as x,y")
    add("--bins", type=int, help="of each histogram (default: up to 30)")
    add("--title", help="replaces the picture's own")
    add("--dpi", type=int, default=150, help="dots per inch (default: 150)")
    add("--version", action="version", version=f"%(prog)s {_core.version}")
    add = parser.add_argument_group("TPC, as for 'femto tpc'").add_argument
    add("--geometry", type=Path, help="the TOML file of a TPC other than ALICE's")
    add("--bz", type=float, help="the field in kG (default: that of a .ftf file, or the detector's)")
    add("--drift-velocity", type=float, help="in cm/us, in place of the detector's")
    add("--readout", help="continuous or triggered (default: the detector's; points are triggered)")
    add("--pads", type=Path, help="gains and noisy pads")
    add("--distortions", type=Path, help="a map of corrections")
    return parser


def _detector(flags: argparse.Namespace) -> dict[str, Any]:
    names = ("geometry", "bz", "drift_velocity", "readout", "pads", "distortions")
    return {name: getattr(flags, name) for name in names}


def _draw(flags: argparse.Namespace) -> Figure:
    file = rereadable(flags.file)
    if flags.file.suffix.lower() == ".ftf":
        chamber = Tpc.for_file(file, **_detector(flags))
        return plot.tpc(chamber.decompress(file, event=flags.event), chamber=chamber, event=flags.event)
    start = "" if _core.is_binary_table(file) else _start_of(file)
    if re.search(r"(?i)\.lhe(\.(gz|xz|zst))?$", flags.file.name) or "<LesHouchesEvents" in start[:65536]:
        return plot.distributions(file, flags.bins)
    if "HepMC::" in start[:4096]:
        raise InputError(f"{file}: events are drawn from LHE files, not HepMC's")
    if start.lstrip().startswith("{"):
        scan = _scan_in(file, start)
        return plot.basis_convergence(scan) if "emax" in scan else plot.equation_of_state(scan)
    if "correlation energy" in start[:4096]:
        return plot.convergence(_history_in(file, start))

    names = set(_core.column_names(file))
    if "cross_section_pb" in names:
        return plot.cross_sections(read_table(file))
    if {"density", "e_ref"} <= names:
        return plot.equation_of_state(file)
    if {"emax", "e_ref"} <= names:
        return plot.basis_convergence(file)
    if {"omega", "two_j"} <= names:
        return plot.level_scheme(file)
    if {"iteration", "energy", "residual"} <= names:
        return plot.convergence(file)
    if {"trackster", "axis_z"} <= names:
        return plot.showers(file, event=flags.event)
    if flags.labels and "trackster" in _core.column_names(rereadable(flags.labels)):
        return plot.showers(file, read_table(flags.labels, ["trackster"]).trackster, event=flags.event)
    if flags.labels:
        labels = read_table(flags.labels, ["cluster"]).cluster
        return plot.clusters(file, labels, coords=flags.coords, event=flags.event, layer=flags.layer)
    if {"layer", "cluster", "energy", "x", "y", "z"} <= names:
        return plot.hgcal(file, event=flags.event, layer=flags.layer)
    if names & {"topo", "parts"}:
        return plot.pflow(file, event=flags.event)
    if {"dedx", "q_over_pt"} <= names:
        return plot.dedx(file)
    if names & {"time64", "charge4", "adc"} or {"x", "y", "z", "row"} <= names:
        try:
            return plot.tpc(file, chamber=Tpc(**_detector(flags)), event=flags.event)
        except RowError as error:
            raise InputError(f"{file}: {error.cause}; if it is another chamber's, give --geometry") from error
    raise InputError(f"{file}: {_advice(names)}")


def _start_of(file: File) -> str:
    stream, text = _core.TextStream(file), ""
    while len(text) < _MAX_TEXT_BYTES and (piece := stream.next()):
        text += piece
    return text


def _scan_in(file: File, summary: str) -> Table:
    try:
        points = json.loads(summary)["scan"]
        names = [name for name, value in points[0].items() if isinstance(value, int | float)]
        return Table({name: [point[name] for point in points] for name in names})
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        advice = "of the --json summaries, only a scan of 'femto cc' is drawn; for convergence, save 2> FILE"
        raise InputError(f"{file}: {advice}") from error


def _history_in(file: File, log: str) -> Table:
    try:
        steps = np.array([list(map(float, found)) for found in _ITERATION.findall(log)]).reshape(-1, 3)
    except ValueError as error:
        raise InputError(f"{file}: an iteration's line is damaged") from error
    first = np.split(steps, 1 + np.flatnonzero(np.diff(steps[:, 0]) != 1))[0]
    return Table(iteration=first[:, 0], energy=first[:, 1], residual=first[:, 2])


def _advice(names: set[str]) -> str:
    for columns, advice in [
        ({"detid", "counts"}, "these are raw hits; draw the output of 'femto hgcal reconstruct'"),
        ({"rho", "trackster"}, "these are labels; name the clusters as FILE, and this file with --labels"),
        ({"ieta", "energy"}, "these are hits; draw the output of 'femto pflow'"),
        ({"q_over_pt"}, "these are tracks; draw the clusters that they came from"),
        ({"rho", "cluster"}, "these are labels; name the points as FILE, and this file with --labels"),
    ]:
        if columns <= names:
            return advice
    return "no picture is known for these columns; points need --labels, and --help lists the rest"


def _run(flags: argparse.Namespace) -> None:
    name = Path(re.sub(r"(?i)(\.(root|parquet|arrow)):.*", r"\1", str(flags.file))).name
    stem = re.sub(r"(\.(\w{1,4}|parquet|arrow|feather))?(\.(gz|xz|zst))?$", "", name, count=1)
    output = flags.output or Path(stem + ".png")
    kind = output.suffix[1:].lower()
    if kind not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"-o: the name must end in .png, .pdf or .svg, unlike '{output}'")
    if not output.parent.is_dir():
        raise InputError(f"-o: there is no folder '{output.parent}'")
    dpi = whole("--dpi", flags.dpi, 10, 1200)
    try:
        figure = _draw(flags)
    except RowError as error:
        raise InputError(f"{flags.file}: {error}") from error
    if flags.title is not None:
        set_title(figure, flags.title)
    picture = io.BytesIO()
    try:
        figure.savefig(picture, format=kind, dpi=dpi)
    except Exception as error:  # some formats need other programs, as .pgf does LaTeX
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise Error(f"cannot write '{output}': {cause}") from error
    _core.write_bytes(output, picture.getvalue())
    print(output)


def main() -> None:
    flags = _parser().parse_args()
    matplotlib.use("agg")
    warnings.formatwarning = lambda message, *_, **__: f"femto-plot: warning: {message}\n"
    try:
        with _core.FileLedger():
            _run(flags)
    except (Error, OSError, KeyboardInterrupt) as error:
        print(f"femto-plot: error: {str(error) or 'interrupted; no output was written'}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
