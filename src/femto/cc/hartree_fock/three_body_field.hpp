#pragma once

// A three-body force w in a spherical density rho, after Roth et al., Phys. Rev. Lett. 109, 052501 (2012).
// Matrices have a row and a column for each orbit.

#include <deque>

#include "femto/cc/hamiltonians/interaction.hpp"

namespace femto::cc {

/// The few elements that the mean field needs, from one pass over the file.
class ThreeBodyField {
 public:
  /// The density will lie among the orbits that mix with the filled ones.
  ThreeBodyField(const ThreeBodyForce& force, const std::vector<Orbit>& orbits,
                 const std::vector<bool>& is_filled, Progress& progress);

  /// k[pq] = sum w[prtqsu] rho[rs] rho[tu].
  std::vector<double> field(const std::vector<double>& density) const;

 private:
  // Three nucleons that each keep their l, j and charge, with the elements summed over projections.
  struct Monopole {
    std::array<std::uint32_t, 3> pairs;  // each nucleon's place in a matrix of the file's orbits
    std::array<double, 4> values;  // if all have one charge, and if the last, middle or first has the other
  };

  std::vector<Orbit> orbits_;
  std::vector<std::array<int, 2>> charged_;
  std::deque<Monopole> monopoles_;
};

/// The two-body force sum w[pqtrsu] rho[tu], from another pass.
PairElements normal_ordered_force(const ThreeBodyForce& force, const CoupledPairs& pairs,
                                  const std::vector<bool>& is_filled, const std::vector<double>& density,
                                  Progress& progress);

}  // namespace femto::cc
