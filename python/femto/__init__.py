"""Fast kernels for particle and nuclear physics.

Events: `generate`, `Generator`, `dry_run`, `scan`, `read_lhe`.
Matrix elements, widths and parton densities: `Amplitude`, `widths`, `Pdf`.
Calorimeters: `Clue`, `Hgcal`, `Pflow`. Time projection chambers: `Tpc`.
Tensors: `einsum`, `tensordot`, `contract`, `Batch`, `BlockTensor`.
Nuclei, matter and molecules: `CoupledCluster`.
Arrays on a GPU: `DeviceArray`, `to_device`, `from_dlpack`.
Pictures: `femto.plot`.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING

# First, so that a conda environment's C++ library is loaded, and not an older one of the system's.
import numpy  # noqa: F401

from femto import _core
from femto._wrong_types import explain_methods as _explain_methods
from femto.amplitude import Amplitude
from femto.arrays import DeviceArray, from_dlpack, to_device
from femto.batch import Batch
from femto.blocks import BlockTensor, Leg
from femto.cc import CoupledCluster, NotConverged
from femto.clue import Clue
from femto.decays import Width, widths
from femto.device import Device, devices
from femto.errors import Error, FemtoWarning, InputError, OutOfMemory, RowError
from femto.events import Events, Particles
from femto.generator import DryRun, Generator, ScanPoint, dry_run, generate, scan
from femto.hgcal import Hgcal
from femto.lhe import read_lhe
from femto.pdf import Pdf
from femto.pflow import Pflow
from femto.table import Table, read_table
from femto.tensor import contract, einsum, tensordot
from femto.tpc import Tpc

_explain_methods(Amplitude, Batch, Clue, CoupledCluster, Device, Generator, Hgcal, Pflow, Tpc)

# The library reads ROOT, Parquet and Arrow files in another process, which needs this Python's packages.
os.environ.setdefault("FEMTO_PYTHON", sys.executable or "")

__version__: str = _core.version
__all__ = [
    "Amplitude",
    "Batch",
    "BlockTensor",
    "Clue",
    "CoupledCluster",
    "Device",
    "DeviceArray",
    "DryRun",
    "Error",
    "Events",
    "FemtoWarning",
    "Generator",
    "Hgcal",
    "InputError",
    "Leg",
    "NotConverged",
    "OutOfMemory",
    "Particles",
    "Pdf",
    "Pflow",
    "RowError",
    "ScanPoint",
    "Table",
    "Tpc",
    "Width",
    "contract",
    "devices",
    "dry_run",
    "einsum",
    "from_dlpack",
    "generate",
    "read_lhe",
    "read_table",
    "scan",
    "tensordot",
    "to_device",
    "widths",
]

if TYPE_CHECKING:
    from femto import plot as plot
else:

    def __getattr__(name: str) -> object:
        if name == "plot":  # on first use, since matplotlib is slow to import
            return importlib.import_module("femto.plot")
        raise AttributeError(f"module 'femto' has no attribute {name!r}")
