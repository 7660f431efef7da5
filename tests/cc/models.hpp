#pragma once

#include <random>

#include "femto/cc/hamiltonians/oscillator.hpp"
#include "femto/cc/solver.hpp"
#include "support/support.hpp"

namespace femto::cc {

/// Random elements that conserve a projection and a parity, with no other symmetry than every force has. The
/// reference is not Hartree-Fock's, unless `is_canonical`.
inline Hamiltonian random_hamiltonian(int states, int occupied, unsigned seed, bool is_canonical = false) {
  std::mt19937 engine(seed);
  const auto small = [&] { return (static_cast<double>(engine()) / 0x1p32 - 0.5) * 0.3; };
  Hamiltonian made{.basis = {.moduli = {0, 2}}, .occupied = occupied, .constant = small()};
  for (int p = 0; p < states; ++p)
    made.basis.states.push_back({static_cast<int>(engine() % 2), seed % 2 == 0 && engine() % 2 == 0});
  const auto conserves = [&](int p, int q, int r, int s) {
    const auto& at = made.basis.states;
    return at[p][0] + at[q][0] == at[r][0] + at[s][0] && (at[p][1] ^ at[q][1]) == (at[r][1] ^ at[s][1]);
  };
  const auto place = [states](int p, int q, int r, int s) {
    return ((p * states + q) * states + r) * states + s;
  };
  std::vector<double> h(states * states), v(h.size() * h.size());
  for (int bra = 0; bra < states * states; ++bra) {
    for (int ket = 0; ket <= bra; ++ket) {
      const int p = bra / states, q = bra % states, r = ket / states, s = ket % states;
      if (p < q && r < s && conserves(p, q, r, s)) v[place(p, q, r, s)] = v[place(r, s, p, q)] = small();
    }
  }
  made.two_body = [v, place](int p, int q, int r, int s) {
    return v[place(p, q, r, s)] - v[place(q, p, r, s)] - v[place(p, q, s, r)] + v[place(q, p, s, r)];
  };
  for (int p = 0; p < states; ++p) {
    for (int q = 0; q < p; ++q) {
      double element = is_canonical || !conserves(p, 0, q, 0) ? 0 : small();
      for (int i = 0; is_canonical && i < occupied; ++i) element -= made.two_body(p, i, q, i);
      h[p * states + q] = h[q * states + p] = element;
    }
    h[p * states + p] = (p < occupied ? -1 : 1) + small();
  }
  made.one_body = [h, states](int p, int q) { return h[p * states + q]; };
  return made;
}

/// A weak random force in a well, with no other symmetries than rotation and parity. It splits the spin-orbit
/// partners, so that the light closed shells have a gap.
inline Interaction random_interaction(int emax, unsigned seed) {
  std::mt19937 engine(seed);
  const auto small = [&] { return static_cast<double>(engine()) / 0x1p32 - 0.5; };
  Interaction made{.elements = CoupledOperator(oscillator_pairs(emax))};
  made.add_kinetic_energy(1);
  const std::vector<Orbit>& orbits = made.elements.orbits();
  for (int a = 0; a < std::ssize(orbits); ++a)
    made.elements.h(a, a) += 12 * orbits[a].quanta() + 6 * (orbits[a].twice_j < 2 * orbits[a].l) + small();
  StoredElements elements(*made.elements.pairs);
  for (int channel = 0; channel < std::ssize(made.elements.pairs->channels); ++channel) {
    const auto size = static_cast<int>(made.elements.pairs->channels[channel].pairs.size());
    for (int i = 0; i < size * size; ++i) elements.at(channel, i / size, i % size) = 2 * small();
  }
  made.elements.two_body = std::move(elements).release();
  return made;
}

}  // namespace femto::cc
