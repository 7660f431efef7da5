#pragma once

#include <optional>
#include <string_view>

#include "femto/cc/hamiltonian.hpp"

namespace femto::cc {

/// Nucleons in a periodic cube, with the Minnesota force.
struct Matter {
  enum class Kind { neutron, symmetric };

  Kind kind = Kind::neutron;
  int particles = 14;
  double density = 0.08;  ///< in fm^-3
  /// One of these gives the momenta 2 pi n / L: those with n.n <= n2max, or those with each |n_x| <= cube.
  std::optional<int> n2max, cube;
};

/// `neutron` or `symmetric`.
Matter::Kind parse_matter_kind(std::string_view name);

/// Throws `InputError` unless it is from 1e-12 to 100 fm^-3.
void validate_density(double density);

/// In MeV, for the whole cube. Throws `InputError` unless the particles fill whole shells of the basis.
Hamiltonian hamiltonian_of(const Matter& matter);

}  // namespace femto::cc
