#pragma once

// The cell list that makes the search for neighbours linear in the points. A cell's number has a digit for
// each axis of the grid. Points are sorted by it, and a cell is later found by bisection, so empty cells take
// no memory.

#include "femto/clue/device_tables.hpp"

namespace femto::clue {

/// Both kernels take this many points to a group, and a column to a phase, which a CPU runs as one short
/// loop.
inline constexpr std::size_t sorting_block = 1024;

/// Each point's set and cell as one sort key. The wide keys are empty unless 32 bits are too few.
/// After `GatherPoints` the narrow ones are the sorted cells.
struct CellKeys {
  Span<std::uint32_t> narrow;
  Span<std::uint64_t> wide;
  int cell_bits;
};

template <class T>
struct FindCells {
  Columns<const T> position;
  Span<const std::uint32_t> set;
  Span<const GridAxis> axes;
  std::uint32_t axes_per_set;
  CellKeys keys;
  Span<std::uint32_t> row;
  FEMTO_DEVICE void operator()(compute::Group block) const;
};

template <class T>
struct GatherPoints {
  DevicePoints<T> points;
  CellKeys keys;
  Span<const std::uint32_t> row;
  Span<std::uint32_t> set;
  Columns<T> position;
  Span<T> weight;
  Span<T> sigma;
  Span<Whole<T>> tag;  ///< shifted, so that signed comparisons keep the order
  FEMTO_DEVICE void operator()(compute::Group block) const;
};

}  // namespace femto::clue
