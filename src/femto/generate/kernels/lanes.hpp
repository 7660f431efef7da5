#pragma once

// The types that the generator's kernels compute with. A `Real` holds one number of several phase-space
// points, a point in each lane, so a condition is a `Flag` and `select` stands in for `if`. Momenta are in
// GeV with the metric (+, -, -, -). Legs 0 and 1 are the incoming particles, and the first of them moves
// along +z.

#include "femto/compute/kernel.hpp"
#include "femto/core/four_vector.hpp"

namespace femto::generate {

using Real = compute::Lanes<double>;
using Integer = compute::Lanes<std::int64_t>;
using Flag = compute::Mask<double>;
using Vector = FourVector<Real>;
using Scratch = compute::LanePointer<double>;
using Rows = compute::Rows<double>;

FEMTO_INLINE Vector load_momentum(Rows rows, compute::Columns<const double> momenta, std::size_t leg) {
  return {rows.load(momenta[4 * leg]), rows.load(momenta[4 * leg + 1]), rows.load(momenta[4 * leg + 2]),
          rows.load(momenta[4 * leg + 3])};
}

FEMTO_INLINE void store_momentum(Rows rows, compute::Columns<double> momenta, std::size_t leg,
                                 const Vector& p) {
  rows.store(momenta[4 * leg], p.e);
  rows.store(momenta[4 * leg + 1], p.x);
  rows.store(momenta[4 * leg + 2], p.y);
  rows.store(momenta[4 * leg + 3], p.z);
}

/// A particle that a boost has brought to rest has its spin along z, and not along what rounding has left.
FEMTO_INLINE Vector at_rest_if_nearly(const Vector& p) {
  constexpr double least_speed2 = 1e-18;
  const Flag moves = p.p2() > least_speed2 * p.e * p.e;
  return {p.e, select(moves, p.x, Real(0)), select(moves, p.y, Real(0)), select(moves, p.z, Real(0))};
}

FEMTO_INLINE Vector get_vector(auto at) { return {at[0], at[1], at[2], at[3]}; }

FEMTO_INLINE void put_vector(auto at, const Vector& p) {
  at[0] = p.e;
  at[1] = p.x;
  at[2] = p.y;
  at[3] = p.z;
}

}  // namespace femto::generate
