#pragma once

#include "femto/clue/kernels/views.hpp"

namespace femto::clue {

/// Each point's set and cell as one sort key. Only one of the two arrays is given.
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
  FEMTO_DEVICE void operator()(compute::Item point) const;
};

template <class T>
struct GatherPoints {
  DevicePoints<T> points;
  CellKeys keys;
  Span<const std::uint32_t> row;
  Span<std::uint32_t> cell;  ///< may be the narrow keys
  Span<std::uint32_t> set;
  Columns<T> position;
  Span<T> weight;
  Span<T> sigma;
  Span<Whole<T>> tag;  ///< shifted, so that signed comparisons keep the order
  FEMTO_DEVICE void operator()(compute::Item point) const;
};

}  // namespace femto::clue
