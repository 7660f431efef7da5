#pragma once

// The work on each amplitude between two evaluations of the equations.
//
// A Jacobi step divides each residual by its energy denominator. DIIS (Pulay, Chem. Phys. Lett. 73, 393
// (1980)) then takes the combination of the last steps that has the least norm, for which it needs their
// `Overlaps`.

#include "femto/compute/view.hpp"

namespace femto::cc {

/// quotients = numerators / denominators, where nothing over nothing is nothing.
template <class T>
struct Divide {
  compute::Span<const double> numerators, denominators;
  compute::Span<T> quotients;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

struct Multiply {
  compute::Span<const double> first, second;
  compute::Span<double> products;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

/// Neighbouring amplitudes that one group works on.
struct Chunk {
  static constexpr std::size_t longest = 2048;

  std::size_t start, size;
};

struct VectorList {
  static constexpr int capacity = 64;

  const float* vectors[capacity];
  int count;
};

/// For each chunk, its share of the product of the last vector with each vector.
struct Overlaps {
  static constexpr std::size_t lanes = 128, scratch_bytes = lanes * sizeof(double);

  compute::Span<const Chunk> chunks;
  VectorList list;
  compute::Span<double> shares;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// For each chunk, the sum of the products of two vectors' elements.
struct SumProducts {
  static constexpr std::size_t lanes = 128, scratch_bytes = lanes * sizeof(double);

  compute::Span<const Chunk> chunks;
  compute::Span<const double> first, second;
  compute::Span<double> sums;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// The preconditioner of Davidson (J. Comput. Phys. 17, 87 (1975)): residual /= |diagonal - eigenvalue|, or
/// `least_gap` if that is more. With its sign, the search for the lowest eigenvalues can stall.
struct Precondition {
  compute::Span<const double> diagonal;
  double eigenvalue, least_gap;
  compute::Span<double> residual;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

/// move = the weighted sum of the vectors, rounded; amplitudes += move.
struct Advance {
  static constexpr std::size_t scratch_bytes = Chunk::longest * sizeof(double);

  compute::Span<const Chunk> chunks;
  VectorList list;
  double weights[VectorList::capacity];
  compute::Span<float> move;
  compute::Span<double> amplitudes;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::cc
