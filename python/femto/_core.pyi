"""What python/bindings defines. It is private, and may change in any release."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from femto._arguments import Array, File, OnProgress
from femto._columns import Columns
from femto.arrays import DeviceArray, _Call
from femto.table import _Input

_Arrays: TypeAlias = dict[str, Array]

version: str

class Device:
    def __init__(self, name: str, threads: int, /) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def threads(self) -> int: ...
    @property
    def native_index(self) -> int: ...
    def release_memory(self) -> None: ...

def list_devices() -> list[tuple[str, bool, str]]: ...

# ---- Arrays on a device

class Borrowed: ...

class DeviceMemory:
    @property
    def address(self) -> int: ...
    def note_shared(self) -> None: ...

def allocate(device: Device, size: int, /) -> DeviceMemory: ...
def upload(device: Device, contents: Array, address: int, /) -> None: ...
def download(device: Device, stream: int | None, address: int, contents: Array, /) -> None: ...
def wait_for_stream(device: Device, stream: int, /) -> None: ...
def import_capsule(
    capsule: object, /
) -> tuple[Borrowed, int, list[int], list[int], tuple[int, int], bool]: ...
def contract_on_device(
    call: _Call,
    expression: str,
    dtype: str,
    arrays: list[DeviceArray],
    alpha: complex,
    beta: complex,
    algorithm: str,
    /,
) -> None: ...
def exporter_of(
    array: DeviceArray, element: tuple[int, int], place: tuple[int, int], read_only: bool, /
) -> Any: ...

# ---- Files

class TextStream:
    def __init__(self, file: File, /) -> None: ...
    def next(self) -> str: ...

class FileLedger:
    """Within `with`, notes the files that are read, and refuses to write to any of them."""

    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

def write_bytes(file: File, contents: bytes, /) -> None: ...
def is_binary_table(file: File, /) -> bool: ...
def column_names(file: File, /) -> list[str]: ...
def numbers(name: str, what: str, /) -> bool: ...
def plain_name(name: str, /) -> str: ...
def read_table(
    file: File, names: list[str], whole: list[str], unsigned: list[str], most_rows: int | None, /
) -> _Arrays: ...
def write_table(file: File, columns: Columns, names: list[str], types: list[str], /) -> None: ...

# ---- Event generation

class GeneratorConfig:
    processes: list[str]
    seed: int
    accuracy: float
    overweight: float
    def use_mixed_precision(self) -> None: ...
    @property
    def iseed(self) -> int: ...
    @property
    def nevents(self) -> int: ...
    def set(self, name: str, value: str, /) -> None: ...
    def set_parameter(self, name: str, value: str, /) -> None: ...
    def read_cards(
        self,
        prefix: File,
        process: File,
        run: File,
        parameters: File,
        madspin: File,
        model: str,
        reweight: File,
        /,
    ) -> None: ...
    def add_reweighting_point(self, name: str, settings: list[tuple[str, str]], /) -> None: ...
    def raise_obstacles(self) -> None: ...

class Scan:
    def __init__(self, config: GeneratorConfig, /) -> None: ...
    def __len__(self) -> int: ...
    def values(self, point: int, /) -> list[tuple[str, float]]: ...
    def config(self, point: int, /) -> GeneratorConfig: ...

def widths(
    device: Device, config: GeneratorConfig, particles: list[str], /
) -> list[tuple[str, float, float, dict[tuple[str, ...], float]]]: ...

class Amplitude:
    def __init__(self, device: Device, process: str, config: GeneratorConfig, /) -> None: ...
    @property
    def diagrams(self) -> float: ...
    @property
    def particles(self) -> list[tuple[str, int, float, float]]: ...
    def evaluate(self, points: Array, alpha_s: Array, squared: Array, check: bool, /) -> None: ...
    def evaluate_on_device(self, call: _Call, arrays: tuple[DeviceArray, ...], check: bool, /) -> bool: ...
    def random_momenta(self, device: Device, energy: float, seed: int, points: Array, /) -> None: ...

class Generator:
    @staticmethod
    def warm_up(device: Device, config: GeneratorConfig, progress: OnProgress, /) -> Generator: ...
    def warm_up_next(self, device: Device, config: GeneratorConfig, progress: OnProgress, /) -> Generator: ...
    @staticmethod
    def dry_run(
        device: Device, config: GeneratorConfig, progress: OnProgress, /
    ) -> tuple[int, dict[str, str]]: ...
    @staticmethod
    def from_gridpack(device: Device, file: File, /) -> Generator: ...
    @property
    def config(self) -> GeneratorConfig: ...
    @property
    def cross_section(self) -> tuple[float, float]: ...
    @property
    def processes(self) -> list[tuple[int, float, float]]: ...
    @property
    def variations(self) -> list[tuple[float, float, float, str, str]]: ...
    def events(
        self, count: int, seed: int, weighted: bool, progress: OnProgress, /
    ) -> tuple[_Arrays, _Arrays, _Arrays, float]: ...
    def write(
        self, device: Device, file: File, count: int, seed: int, weighted: bool, progress: OnProgress, /
    ) -> float: ...
    def save_gridpack(self, file: File, /) -> None: ...

class Pdf:
    def __init__(self, device: Device, name: str, /) -> None: ...
    def evaluate(self, device: Device, pdg: int | None, x: Array, q: Array, values: Array, /) -> None: ...

# ---- Calorimeters

class ClueConfig:
    def __init__(
        self,
        radius: float,
        min_density: float,
        outlier: float | None,
        seeding: float | None,
        kernel: str,
        metric: str,
        /,
    ) -> None: ...

class ChosenColumns:
    """Places among a table's names."""

    @property
    def coordinates(self) -> list[int]: ...
    @property
    def weight(self) -> int | None: ...
    @property
    def keys(self) -> dict[str, int]: ...

def choose_columns(
    table: _Input, config: ClueConfig, coords: list[str], weight: str, by: list[str], /
) -> ChosenColumns: ...
def clue_float32(
    device: Device, config: ClueConfig, chosen: ChosenColumns, points: Columns, weight: Array, /
) -> tuple[_Arrays, _Arrays]: ...
def clue_float64(
    device: Device, config: ClueConfig, chosen: ChosenColumns, points: Columns, weight: Array, /
) -> tuple[_Arrays, _Arrays]: ...
def clue_on_device_float32(
    call: _Call, config: ClueConfig, matrices: tuple[DeviceArray, DeviceArray], /
) -> tuple[DeviceMemory, DeviceMemory, DeviceMemory, _Arrays]: ...
def clue_on_device_float64(
    call: _Call, config: ClueConfig, matrices: tuple[DeviceArray, DeviceArray], /
) -> tuple[DeviceMemory, DeviceMemory, DeviceMemory, _Arrays]: ...

class HgcalConfig:
    def __init__(
        self, cut: float, seed: float, silicon: float, tiles: float, outlier: float, two_by_two: bool, /
    ) -> None: ...

class Hgcal:
    def __init__(self, device: Device, config: HgcalConfig, conditions: File | None, /) -> None: ...
    def simulate(
        self, events: int, seed: int, pileup: float, particles: int, noise: bool, run: int | None, /
    ) -> _Arrays: ...
    def reconstruct(self, hits: _Input, run: int | None, with_hits: bool, /) -> tuple[_Arrays, _Arrays]: ...
    def showers(
        self,
        clusters: _Input,
        run: int | None,
        first_layer: int | None,
        by_region: list[list[float]],
        own_layer_in_density: bool,
        own_layer_in_links: bool,
        /,
    ) -> tuple[_Arrays, _Arrays]: ...

class Pflow:
    def __init__(
        self,
        device: Device,
        era: str,
        channels: File | None,
        thresholds: File | None,
        bad: File | None,
        sigma: float | None,
        rounds: int,
        tolerance: float,
        /,
    ) -> None: ...
    def channels(self) -> _Arrays: ...
    def cluster(self, hits: _Input, /) -> tuple[_Arrays, _Arrays, _Arrays]: ...

def simulate_pflow(
    device: Device, era: str, events: int, seed: int, pileup: float, jets: int, noise: bool, /
) -> _Arrays: ...

# ---- Time projection chambers

class TrackerConfig:
    def __init__(self, min_clusters: int | None, min_stiff_clusters: int | None, merge: bool, /) -> None: ...

class Tpc:
    def __init__(
        self,
        device: Device,
        geometry: File | None,
        bz: float | None,
        drift_velocity: float | None,
        continuous: bool | None,
        pads: File | None,
        distortions: File | None,
        tracking: TrackerConfig,
        /,
    ) -> None: ...
    def geometry(self) -> tuple[Any, ...]: ...
    def calibrate(
        self,
        clusters: _Input,
        reference: _Input | None,
        file: File,
        nodes_x: int,
        nodes_y: int,
        nodes_z: int,
        /,
    ) -> dict[str, float]: ...
    def compare_with(self, file: File, /) -> tuple[float, bool]: ...
    def simulate(
        self,
        collisions: int,
        seed: int,
        pp: bool,
        rate: float,
        dn_deta: float | None,
        secondaries: float,
        gas_electrons: float,
        deposits: float,
        /,
    ) -> tuple[_Arrays, _Arrays]: ...
    def clusterize(self, digits: _Input, find_noisy_pads: bool, /) -> _Arrays: ...
    def track(self, clusters: _Input, /) -> tuple[_Arrays, _Arrays]: ...
    def evaluate(
        self, clusters: Columns, particles: Columns, tracks: Columns, rows: int, pt: float, eta: float, /
    ) -> dict[str, float | None]: ...
    def compress(
        self, clusters: _Input, file: File, truncate: bool, rejection: int, tracks: bool, /
    ) -> int: ...

def decompress(device: Device, file: File, event: int | None, recover: bool, /) -> _Arrays: ...

# ---- Tensors

def parse_expression(
    text: str, ranks: list[int], /
) -> tuple[list[list[int]], list[int], bool, list[str]]: ...
def contract(
    device: Device,
    expression: str,
    inputs: Sequence[Array],
    output: Array,
    alpha: complex,
    beta: complex,
    algorithm: str,
    /,
) -> None: ...

class Batch:
    def __init__(
        self, device: Device, expression: str, type: str, extents: Sequence[Array], offsets: Array, /
    ) -> None: ...
    def run(self, a: Array, b: Array, c: Array, alpha: complex, beta: complex, /) -> None: ...

class BlockTensor:
    def __init__(
        self,
        device: Device,
        type: str,
        charges: Sequence[Array],
        signs: Sequence[int],
        moduli: Sequence[int],
        total: Sequence[int],
        rows: int,
        antisymmetric: Sequence[int],
        /,
    ) -> None: ...
    def zeros_like(self) -> BlockTensor: ...
    def piece_sizes(self) -> list[int]: ...
    def list_states(self, piece: int, states: Array, /) -> None: ...
    def upload(self, values: Array, /) -> None: ...
    def download(self, values: Array, /) -> None: ...
    def dot(self, other: BlockTensor, /) -> complex: ...

class BlockPlan:
    def __init__(
        self, expression: str, inputs: Sequence[BlockTensor], output: BlockTensor, algorithm: str, /
    ) -> None: ...
    def run(
        self, inputs: Sequence[BlockTensor], output: BlockTensor, alpha: complex, beta: complex, /
    ) -> None: ...

# ---- Coupled cluster

_Fields: TypeAlias = dict[str, Any]

class CcConfig:
    triples: bool
    lambda_triples: bool
    tolerance: float | None
    max_iterations: int
    diis: int
    damping: float
    level_shift: float | None
    checkpoint: File
    checkpoint_seconds: float | None
    memory_bytes: float | None
    def __init__(self, method: str, algorithm: str, scheme: str, /) -> None: ...

class CcForces:
    def __init__(
        self, two_body: File, three_body: File, emax: int | None, e3max: int | None, hw: float | None, /
    ) -> None: ...

class CcNucleus:
    def __init__(
        self,
        z: int,
        n: int,
        protons: str,
        neutrons: str,
        radius: bool,
        mass: int | None,
        proton_radius_squared: float,
        neutron_radius_squared: float,
        darwin_foldy: float,
        /,
    ) -> None: ...
    def add_spectrum(self, kind: str, nucleon: str, levels: int, spins: str, /) -> None: ...

class CcSolver:
    def __init__(self, device: Device, config: CcConfig, /) -> None: ...
    def pairing(self, levels: int, particles: int, g: float, progress: OnProgress, /) -> _Fields: ...
    def matter(
        self,
        kind: str,
        particles: int,
        densities: Array,
        n2max: int | None,
        cube: int | None,
        progress: OnProgress,
        /,
    ) -> tuple[list[tuple[float, _Fields]], tuple[str, _Fields] | None]: ...
    def nucleus(self, forces: CcForces, nucleus: CcNucleus, progress: OnProgress, /) -> _Fields: ...
    def fcidump(self, file: File, progress: OnProgress, /) -> _Fields: ...
    def arrays(
        self, h: Array, v: Array, charges: Array, occupied: int, constant: float, progress: OnProgress, /
    ) -> _Fields: ...
