#pragma once

#include <cstdint>
#include <optional>

#include "femto/cc/files/force_file.hpp"
#include "femto/cc/hamiltonians/coupled_operator.hpp"

namespace femto::cc {

/// A three-body force stays in its file. It is zero beyond the file's limits, and beyond `e3max` quanta.
struct ThreeBodyForce {
  ForceFile file;
  int e3max;
};

/// A nuclear interaction, before it is scaled for a nucleus.
struct Interaction {
  static constexpr std::size_t max_orbits = 400;

  int core_protons = 0, core_neutrons = 0;
  CoupledOperator elements;

  /// With it, as with KSHELL's method 10, the Hamiltonian is the intrinsic one. The one-body part of
  /// `elements` is then the kinetic energy, and `momenta` is -p1.p2/m, both in units of this hbar omega in
  /// MeV.
  std::optional<double> kinetic_hw;
  PairElements momenta;
  /// The two-body part is multiplied by (A / mass_unit)^mass_power.
  double mass_unit = 1, mass_power = 0;
  /// The mass number whose kinetic energy the elements include, if they suit no other.
  std::optional<std::int64_t> only_nucleons;
  std::optional<ThreeBodyForce> three_body;
  /// The two-body force is zero for pairs with more quanta.
  std::optional<int> e2max;
  /// How many `StoredElements` it holds, for estimates of the memory.
  int tables = 0;

  bool has_core() const { return core_protons + core_neutrons > 0; }
  /// Whether it has the operators of position and momentum, as radii and three-body forces need.
  bool is_intrinsic() const { return kinetic_hw && !has_core(); }
  int emax() const;

  /// Makes the Hamiltonian the intrinsic one, in an oscillator's basis.
  void add_kinetic_energy(double hw);
  /// Without the orbits that have more than `quanta`.
  Interaction truncated(int quanta) const;

  /// Of one and two bodies, for A nucleons with the core's. Throws `InputError` if the file is for another A.
  CoupledOperator hamiltonian(int nucleons) const;
  /// The mean square distance of the `count` protons or neutrons from the centre of mass, in fm^2.
  CoupledOperator radius_squared(bool of_protons, int count, int nucleons) const;
  /// The oscillator Hamiltonian of the centre of mass, in units of hbar omega.
  CoupledOperator centre_of_mass(int nucleons) const;
};

}  // namespace femto::cc
