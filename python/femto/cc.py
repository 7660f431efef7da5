"""Coupled cluster for nuclei, nuclear matter, molecules and any two-body Hamiltonian."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from femto import _core
from femto._arguments import Array, File, OnProgress, real_array, whole
from femto.device import DeviceLike, _handle
from femto.errors import Error, InputError
from femto.table import Table, TableLike


@dataclass(frozen=True, eq=False)
class Result:
    """Energies are in the Hamiltonian's unit, and for matter per particle. What was not asked for is None."""

    e_total: float
    e_ref: float
    """Of the reference, which is Hartree-Fock where that is solved."""
    de_mbpt2: float | None
    """Adds to `e_ref`, as does `de_cc`."""
    de_cc: float | None
    de_t: float | None
    """Adds to both `e_ref` and `de_cc`."""
    history: Table = field(repr=False)
    """`iteration,energy,residual,seconds`, with the energy of correlation."""
    states: int = field(repr=False)
    amplitudes: int = field(repr=False)
    e_unmixed: float | None = field(repr=False)
    """Of a nucleus's filled orbits before Hartree-Fock."""
    rp_hf: float | None
    """A nucleus's point-proton radius in fm, as is `rp_ccsd`."""
    rp_ccsd: float | None
    filled_protons: str = field(repr=False)
    filled_neutrons: str = field(repr=False)
    de_lambda_t: float | None
    """Lambda-CCSD(T), which counts in `e_total` in place of `de_t`."""
    e_3n: float | None = field(repr=False)
    """The three-body force's part of `e_ref`."""
    rn_hf: float | None = field(repr=False)
    """The point-neutron radius in fm, as is `rn_ccsd`."""
    rn_ccsd: float | None = field(repr=False)
    skin_hf: float | None = field(repr=False)
    r_charge_hf: float | None = field(repr=False)
    skin: float | None = field(repr=False)
    """By CCSD or, if that is the method, by Hartree-Fock, as are `r_charge`, `s_p` and `s_n`."""
    r_charge: float | None = field(repr=False)
    s_p: float | None = field(repr=False)
    """The sum of sigma.l over the protons, as `s_n` is over the neutrons."""
    s_n: float | None = field(repr=False)
    occupations: Table = field(repr=False)
    """`charge,l,two_j,occupation`, with a row for each natural orbit."""
    levels: Table = field(repr=False)
    """`omega,e_total,two_j,parity,weight` and, with no core, `cm_quanta,spurious`."""

    @property
    def iterations(self) -> int:
        return len(self.history)


class NotConverged(Error):
    """The iterations found no solution. `history` has their course, as in a `Result`.

    After `equation_of_state`, `converged` has the rows of the other densities.
    """

    def __init__(self, cause: str, history: TableLike = None) -> None:
        super().__init__(cause)
        self.history = Table(history)
        self.converged = Table()


class CoupledCluster:
    """One solver for every Hamiltonian. `method` is "hf", "mbpt2", "ccd" or "ccsd", and `triples` adds (T).

    For nuclei and molecules, `lambda_triples` adds Lambda-CCSD(T), and `scheme` may be "j" or "m".

    Iterations end when the norm of a step is below `tolerance`: by default 1e-9, but 1e-8 for symmetric and
    1e-7 for neutron matter. Each step is made from `diis` earlier ones, less the share `damping`, and with
    the occupied levels lowered by `level_shift`, by default only where that is needed. The state is saved in
    the file `checkpoint`, at least `checkpoint_seconds` apart, and resumed from it. A job that needs more
    than `memory` GB is refused. `algorithm` is for the contractions, and `progress(task, fraction)` is called
    as the work goes on.
    """

    def __init__(
        self,
        method: str = "ccsd",
        *,
        triples: bool = False,
        lambda_triples: bool = False,
        scheme: str = "auto",
        tolerance: float | None = None,
        max_iterations: int = 300,
        diis: int = 8,
        damping: float = 0,
        level_shift: float | None = None,
        checkpoint: File | None = None,
        checkpoint_seconds: float | None = None,
        memory: float | None = None,
        algorithm: str = "auto",
        device: DeviceLike = "auto",
        progress: OnProgress = None,
    ) -> None:
        config = _core.CcConfig(method, algorithm, scheme)
        config.triples, config.tolerance, config.damping = bool(triples), tolerance, damping
        config.max_iterations, config.diis = whole("max_iterations", max_iterations), whole("diis", diis)
        config.checkpoint, config.checkpoint_seconds = checkpoint or "", checkpoint_seconds
        config.level_shift, config.lambda_triples = level_shift, bool(lambda_triples)
        config.memory_bytes = None if memory is None else memory * 1e9
        self._core, self._progress = _core.CcSolver(_handle(device), config), progress

    def pairing(self, levels: int, particles: int, g: float) -> Result:
        """The pairing model: doubly degenerate levels of energy 0, 1, 2..., and a force of strength g."""
        sizes = (whole("levels", levels), whole("particles", particles))
        return _result(self._core.pairing(*sizes, g, self._progress))

    def matter(
        self,
        particles: int,
        density: float,
        *,
        kind: str = "neutron",
        n2max: int | None = None,
        cube: int | None = None,
    ) -> Result:
        """Closed shells of "neutron" or "symmetric" matter with the Minnesota force, in MeV per particle.

        `density` is in fm^-3. The basis has the momenta 2 pi n / L with n.n <= `n2max`, or with each
        component of n up to `cube`.
        """
        if np.ndim(density) > 0:
            raise InputError("matter takes one density, and equation_of_state several")
        points, failure = self._scan(particles, real_array("density", [density], float), kind, n2max, cube)
        if failure:
            raise failure
        return points[0][1]

    def equation_of_state(
        self,
        particles: int,
        densities: ArrayLike,
        *,
        kind: str = "neutron",
        n2max: int | None = None,
        cube: int | None = None,
    ) -> Table:
        """`matter` at each density, as the columns `density,e_ref[,de_mbpt2][,de_cc][,de_t],e_total`.

        If any density fails, the others are still solved, and `NotConverged` has their rows.
        """
        wanted = real_array("a density", densities, float).flatten()
        if len(wanted) == 0:
            raise InputError("there are no densities")
        points, failure = self._scan(particles, wanted, kind, n2max, cube)
        table = Table(density=np.array([density for density, _ in points]))
        for name in ("e_ref", "de_mbpt2", "de_cc", "de_t", "e_total"):
            values = [getattr(result, name) for _, result in points]
            if values and None not in values:
                table[name] = values
        if failure:
            failure.converged = table
            raise failure
        return table

    def nucleus(
        self,
        file: File,
        z: int,
        n: int,
        *,
        protons: str = "",
        neutrons: str = "",
        three_body: File | None = None,
        emax: int | None = None,
        e3max: int | None = None,
        hw: float | None = None,
        radius: bool = False,
        proton_radius_squared: float = 0.707,
        neutron_radius_squared: float = -0.1161,
        darwin_foldy: float = 0.033172,
        eom: str | None = None,
        nucleon: str = "",
        levels: int | None = None,
        spins: str | Sequence[str] = "",
        mass: int | None = None,
    ) -> Result:
        """A closed-shell nucleus in MeV. The two-body force is a .snt, .snt.bin or me2j file, or "minnesota".

        `z` and `n` include the core. `protons` and `neutrons` name the filled orbits, as "0s1 0p3", if they
        are not the lowest. `three_body` is a me3j or NO2B file. `emax`, `e3max` and `hw` are by default the
        files' own.

        `radius` adds the radii and the natural occupations; the next three constants are for the charge
        radius, in fm^2. `eom` adds the lowest 6 `levels`, of all spins or some such as "0+ 2+": "ee" those
        of this nucleus, and "ea" or "ip" those with the `nucleon` "p" or "n" attached or removed. The
        Hamiltonian is for their mass number, or for `mass`.
        """
        if eom is None and (nucleon or spins or levels is not None):
            raise InputError("nucleon, levels and spins need eom")
        limits = (_whole_or_none("emax", emax), _whole_or_none("e3max", e3max))
        forces = _core.CcForces(file, three_body or "", *limits, hw)
        counts = (whole("z", z), whole("n", n))
        constants = (proton_radius_squared, neutron_radius_squared, darwin_foldy)
        wanted = _core.CcNucleus(
            *counts, protons, neutrons, bool(radius), _whole_or_none("mass", mass), *constants
        )
        if eom is not None:
            count = 6 if levels is None else whole("levels", levels)
            wanted.add_spectrum(eom, nucleon, count, spins if isinstance(spins, str) else " ".join(spins))
        return _result(self._core.nucleus(forces, wanted, self._progress))

    def fcidump(self, file: File) -> Result:
        """A closed-shell molecule in hartree, from the integrals of restricted Hartree-Fock orbitals."""
        return _result(self._core.fcidump(file, self._progress))

    def solve(
        self,
        h: ArrayLike,
        v: ArrayLike,
        occupied: int,
        *,
        constant: float = 0,
        quantum_numbers: ArrayLike | None = None,
    ) -> Result:
        """H = constant + sum h[p,q] a+_p a_q + 1/4 sum v[p,q,r,s] a+_p a+_q a_s a_r, with real elements.

        `v` is antisymmetrised, and the reference fills the first `occupied` states. `quantum_numbers` has up
        to eight conserved, additive whole numbers for each state; with them only the allowed blocks are kept.
        """
        one, two = real_array("h", h, float), real_array("v", v, float)
        states = one.shape[0] if one.ndim else 0
        if states == 0 or (one.shape, two.shape) != ((states,) * 2, (states,) * 4):
            raise InputError(
                f"h and v must have the shapes (n, n) and (n, n, n, n), not {one.shape} and {two.shape}"
            )
        charges = np.zeros((states, 8), np.int32)
        if quantum_numbers is not None:
            given = real_array("a quantum number", quantum_numbers, np.int16)
            if given.ndim not in (1, 2) or len(given) != states or given.size > charges.size:
                raise InputError(f"quantum_numbers must have the shape ({states}, 1 to 8), not {given.shape}")
            charges[:, : given.size // states] = given.reshape(states, -1)
        _check_symmetries(one, two, charges)
        offset = float(real_array("constant", constant, float))
        return _result(
            self._core.arrays(one, two, charges, whole("occupied", occupied), offset, self._progress)
        )

    def _scan(
        self, particles: int, densities: Array, kind: str, n2max: int | None, cube: int | None
    ) -> tuple[list[tuple[float, Result]], NotConverged | None]:
        basis = (_whole_or_none("n2max", n2max), _whole_or_none("cube", cube))
        count = whole("particles", particles)
        found, failure = self._core.matter(kind, count, densities, *basis, self._progress)
        points = [(density, _result(fields)) for density, fields in found]
        return points, None if failure is None else NotConverged(*failure)


def _result(fields: dict[str, Any]) -> Result:
    for name in ("history", "levels", "occupations"):
        fields[name] = Table(fields[name])
    return Result(**fields)


def _whole_or_none(name: str, value: int | None) -> int | None:
    return None if value is None else whole(name, value)


def _check_symmetries(h: Array, v: Array, charges: Array) -> None:
    """The solver reads only the independent elements, so it would pass over any that break a symmetry."""
    noise = 1e-9 * max(h.max(), -h.min(), v.max(), -v.min())

    def require_zero(values: Array, rule: str) -> None:
        if (largest := np.abs(values).max(initial=0)) > noise:
            raise InputError(f"{rule}, but an element is off by {largest:.3g}")

    sums = (charges[:, None] + charges).reshape(-1, charges.shape[1])
    sector = np.unique(sums, axis=0, return_inverse=True)[1].reshape(h.shape)
    require_zero(h - h.T, "h must be symmetric")
    require_zero(h[(charges[:, None] != charges).any(axis=2)], "h must conserve the quantum numbers")
    for p in range(len(h)):
        require_zero(v[p] + v[:, p], "v must be antisymmetrised: v[p,q,r,s] = -v[q,p,r,s]")
        require_zero(v[p] - v[:, :, p].transpose(2, 0, 1), "v must be Hermitian: v[p,q,r,s] = v[r,s,p,q]")
        require_zero(v[p][sector[p, :, None, None] != sector], "v must conserve the quantum numbers")
