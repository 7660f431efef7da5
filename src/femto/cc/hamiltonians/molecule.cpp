#include "femto/cc/hamiltonians/molecule.hpp"

#include <cmath>

namespace femto::cc {

CoupledOperator spin_coupled(const Molecule& molecule) {
  const auto count = static_cast<int>(molecule.basis.states.size() / 2);
  std::vector<Orbit> orbits(count);
  for (int p = 0; p < count; ++p) orbits[p] = {p, 0, 1, false};
  CoupledOperator made(std::make_shared<CoupledPairs>(std::move(orbits)));
  made.constant = molecule.constant;
  for (int p = 0; p < count; ++p) {
    for (int q = 0; q < count; ++q) made.h(p, q) = molecule.one_body(2 * p, 2 * q);
  }
  // A singlet is symmetric in space, and a triplet antisymmetric. Opposite spins have no exchange term.
  made.two_body = [&molecule, pairs = made.pairs](int channel, int bra, int ket) {
    const CoupledPairs::Channel& states = pairs->channels[channel];
    const auto [a, b] = states.pairs[bra];
    const auto [c, d] = states.pairs[ket];
    const double direct = molecule.two_body(2 * a, 2 * b + 1, 2 * c, 2 * d + 1);
    const double exchanged = molecule.two_body(2 * a, 2 * b + 1, 2 * d, 2 * c + 1);
    return states.total_j == 0 ? (direct + exchanged) / std::sqrt((1 + (a == b)) * (1 + (c == d)))
                               : direct - exchanged;
  };
  return made;
}

}  // namespace femto::cc
