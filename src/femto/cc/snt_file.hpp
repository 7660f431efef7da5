#pragma once

#include <filesystem>
#include <optional>

#include "femto/cc/coupled_operator.hpp"
#include "femto/io/text_file.hpp"

namespace femto::cc {

/// A nuclear interaction as KSHELL's text format gives it, before it is scaled for a nucleus.
struct Interaction {
  int core_protons = 0, core_neutrons = 0;
  CoupledOperator elements;

  /// With method 10 the one-body part is the kinetic energy in units of this hbar omega, in MeV.
  std::optional<double> kinetic_hw;
  /// With method 10, -p1.p2/m in units of `momenta_hw`.
  std::vector<double> momenta;
  std::optional<double> momenta_hw;
  /// The two-body part is multiplied by (A / mass_unit)^mass_power.
  double mass_unit = 1, mass_power = 0;
  /// The mass number whose kinetic energy the elements include, if they suit no other.
  std::optional<std::int64_t> only_nucleons;

  /// The Hamiltonian of A nucleons, the core's included. Throws `InputError` if the file is for another A.
  CoupledOperator hamiltonian(int nucleons) const;
  /// The point-proton radius squared, from the centre of mass, in fm^2. Throws `InputError` unless the file
  /// has no core and uses method 10.
  CoupledOperator proton_radius_squared(int protons, int nucleons) const;
};

/// Throws `InputError`, naming the line.
Interaction read_snt(const std::filesystem::path& file);
Interaction parse_snt(io::TextFile text);

}  // namespace femto::cc
