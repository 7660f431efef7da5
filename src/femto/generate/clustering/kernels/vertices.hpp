#pragma once

// Each lane has a clustering of its own, so the vertex that a history names differs from lane to lane.

#include "femto/generate/clustering/kernels/cluster.hpp"
#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {

/// A value for each vertex, by the leg that names it.
struct ByVertex {
  Real at[max_legs];
  int legs;

  FEMTO_INLINE void load(Rows rows, Columns<const double> columns) {
    legs = 2 + static_cast<int>(columns.count());
    for (int leg = 2; leg < legs; ++leg) at[leg] = rows.load(columns[leg - 2]);
  }
  FEMTO_INLINE void store(Rows rows, Columns<double> columns) const {
    for (int leg = 2; leg < legs; ++leg) rows.store(columns[leg - 2], at[leg]);
  }

  /// 0 for no vertex.
  FEMTO_INLINE Real of(Integer vertex) const {
    Real value = 0;
    for (int leg = 2; leg < legs; ++leg) value = select(vertex == leg, at[leg], value);
    return value;
  }
  FEMTO_INLINE void set(Integer vertex, Real value) {
    for (int leg = 2; leg < legs; ++leg) at[leg] = select(vertex == leg, value, at[leg]);
  }
};

template <int start>
FEMTO_INLINE Integer four_bits(Integer word) {
  return compute::shift_right<start>(word) & 15;
}

FEMTO_INLINE Flag has_bit(Integer word, int bit) {
  return ((word & (std::int64_t{1} << bit)) != 0).as<double>();
}

}  // namespace femto::generate
