#pragma once

// The four stages of CLUE on device memory, for `T` float or double. None of them waits for the device.
// Values must be finite, and there may be up to 2^31 - 1 points.

#include "femto/clue/config.hpp"
#include "femto/clue/device_tables.hpp"
#include "femto/clue/grid.hpp"
#include "femto/compute/table.hpp"

namespace femto::clue {

using compute::Buffer;
using compute::Queue;

/// A plan's grids on a device.
struct Grids {
  Grids() = default;
  Grids(Queue& queue, const GridPlan& plan);

  Buffer<GridAxis> axes;
  std::uint32_t axes_per_set = 0;
  int cell_bits = 0;
};

/// Points in the order of their sets and cells. The grids must outlive it.
template <class T>
struct SortedPoints {
  Buffer<std::uint32_t> row;  ///< where each came from
  Buffer<std::uint32_t> cell;
  Buffer<std::uint32_t> set;
  Buffer<std::uint32_t> set_start;
  compute::Matrix<T> position;
  Buffer<T> weight;
  Buffer<T> sigma;
  Buffer<Whole<T>> tag;
  CellIndex index;
  Space<T> space;
};

/// By row.
template <class T>
struct Labels {
  Buffer<T> density;
  Buffer<std::int32_t> nearest_higher;
  Buffer<std::int32_t> cluster;
  Buffer<std::uint32_t> seeds_before;  ///< with one more entry, which is the number of clusters
  Buffer<std::uint32_t> seeds;         ///< each cluster's; the entries after those are not set
};

template <class T>
SortedPoints<T> sort_points(Queue& queue, const Config& config, const Grids& grids,
                            const DevicePoints<T>& points);

/// In sorted order.
template <class T>
Buffer<T> sum_densities(Queue& queue, const Config& config, const SortedPoints<T>& points);

/// Each sorted point's parent, as kernels/search.hpp defines it.
template <class T>
Buffer<Whole<T>> find_nearest_higher(Queue& queue, const Config& config, const SortedPoints<T>& points,
                                     const Buffer<T>& density);

/// Numbers the seeds in row order and gives each follower its seed's number.
template <class T>
Labels<T> assign_labels(Queue& queue, Span<const std::uint32_t> row, const Buffer<T>& density,
                        const Buffer<Whole<T>>& parent);

}  // namespace femto::clue
