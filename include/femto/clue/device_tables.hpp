#pragma once

// What the kernels see of the points.

#include <cstdint>
#include <type_traits>

#include "femto/clue/grid.hpp"
#include "femto/compute/view.hpp"

namespace femto::clue {

using compute::Columns;
using compute::Span;

/// The integer that shares lanes with `T`.
template <class T>
using Whole = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

/// Points on a device. All but the first two columns may be empty.
template <class T>
struct DevicePoints {
  Columns<const T> position;
  Span<const T> weight;
  Span<const T> sigma;
  Span<const std::uint32_t> tag;
  Span<const std::uint32_t> set;  ///< the place of each point's grid; never decreases
  Columns<const T> uncertainty;
};

/// Finds the points of a cell among those sorted by set and cell.
struct CellIndex {
  Span<const GridAxis> axes;
  std::uint32_t axes_per_set;
  Span<const std::uint32_t> cell;
  Span<const std::uint32_t> set;
  Span<const std::uint32_t> set_start;
};

/// A distance is compared as its measure: its square, or itself for the norms that take no root.
template <class T>
struct Space {
  Columns<const T> position;  ///< sorted; followed by the variances if the norm needs them
  std::uint32_t dimensions;
  Norm norm;
  bool takes_root, is_periodic;
  T weights[max_dimensions];
  T periods[max_dimensions];  ///< the largest number where there is none
};

}  // namespace femto::clue
