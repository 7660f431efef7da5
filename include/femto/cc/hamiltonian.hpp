#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "femto/tensor/blocks/shape.hpp"

namespace femto::cc {

using tensor::Charge;

/// A force whose elements are few enough to list, as a local one's are in momentum space. Before it is
/// antisymmetrised, <pq|V|rs> = values[bra(p, q) + ket(r, s)] wherever the quantum numbers allow it.
struct TabulatedForce {
  std::vector<double> values;
  std::function<std::int32_t(int p, int q)> bra, ket;
};

/// H = constant + sum h[pq] a+_p a_q + 1/4 sum v[pqrs] a+_p a+_q a_s a_r, with real elements.
struct Hamiltonian {
  static constexpr std::size_t max_states = 20000;

  /// Each state's conserved quantum numbers, or all zero. Elements that would change them are never asked
  /// for.
  tensor::Space basis;
  /// The reference fills the first so many states.
  int occupied = 0;

  double constant = 0;
  /// h[pq] = h[qp].
  std::function<double(int p, int q)> one_body;
  /// v[pqrs] = <pq|V|rs> - <pq|V|sr> = -v[qprs] = v[rspq].
  std::function<double(int p, int q, int r, int s)> two_body;
  /// Lets several threads call the functions at once.
  bool is_thread_safe = false;
  /// The same force. With it the four-particle elements are made on the device as needed, and never stored.
  std::optional<TabulatedForce> table;
  /// An energy that the ground state is known not to exceed, such as that of a determinant below the
  /// reference.
  std::optional<double> ground_state_bound;
};

}  // namespace femto::cc
