#include "femto/clue/stages.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "femto/clue/kernels/labels.hpp"
#include "femto/clue/kernels/search.hpp"
#include "femto/clue/kernels/sorting.hpp"
#include "femto/compute/algorithms.hpp"

namespace femto::clue {
namespace {

template <class T>
Space<T> make_space(const Metric& metric, Columns<const T> position, std::size_t dimensions) {
  Space<T> space{position, static_cast<std::uint32_t>(dimensions), metric.norm, metric.takes_root()};
  for (std::size_t k = 0; k < dimensions; ++k) {
    space.weights[k] = static_cast<T>(metric.weight(k));
    space.periods[k] =
        metric.period(k) > 0 ? static_cast<T>(metric.period(k)) : std::numeric_limits<T>::max();
    space.is_periodic |= metric.period(k) > 0;
  }
  return space;
}

template <class T>
bool is_plane(const Space<T>& space) {
  return space.dimensions == 2 && space.norm == Norm::euclidean && !space.is_periodic &&
         space.weights[0] == 1 && space.weights[1] == 1;
}

// The largest square whose rounded root is within the radius, so that no root is taken for each pair.
template <class T>
T largest_measure(const Metric& metric, T radius) {
  if (!metric.takes_root()) return radius;
  T square = radius * radius * (1 + 4 * std::numeric_limits<T>::epsilon());
  while (std::sqrt(square) > radius) square = std::nextafter(square, T{0});
  return square;
}

compute::Launch search_launch(std::size_t points) { return {.count = points, .grain = 256}; }

template <class T, bool Plane>
void launch_density(Queue& queue, const Config& config, const SortedPoints<T>& points, Span<T> density) {
  const Kernel& kernel = config.kernel;
  const auto radius = static_cast<T>(config.density_radius);
  const double decay = kernel.shape == Kernel::Shape::gaussian ? 0.5 / (kernel.parameter * kernel.parameter)
                                                               : kernel.parameter;
  queue.launch(search_launch(density.size()),
               SumDensity<T, Plane>{points.index, points.space, points.weight, radius,
                                    largest_measure(config.metric, radius), kernel.shape,
                                    static_cast<T>(kernel.amplitude), static_cast<T>(decay), density});
}

template <class T, bool Plane>
void launch_nearest_higher(Queue& queue, const Config& config, const SortedPoints<T>& points,
                           Span<const T> density, Span<Whole<T>> parent) {
  const double last_radius = std::max(config.seeding_reach(), config.outlier_reach());
  const double first_radius =
      last_radius <= 2.01 * config.density_radius ? last_radius : config.density_radius;
  queue.launch(search_launch(parent.size()),
               FindNearestHigher<T, Plane>{
                   points.index, points.space, density, points.sigma, points.tag,
                   static_cast<T>(config.min_density), static_cast<T>(config.seeding_reach()),
                   static_cast<T>(config.outlier_reach()), static_cast<T>(first_radius), parent});
}

}  // namespace

Grids::Grids(Queue& queue, const GridPlan& plan)
    : axes(queue.upload(plan.axes)),
      axes_per_set(static_cast<std::uint32_t>(plan.axes_per_set)),
      cell_bits(plan.cell_bits) {}

template <class T>
SortedPoints<T> sort_points(Queue& queue, const Config& config, const Grids& grids,
                            const DevicePoints<T>& points) {
  const std::size_t count = points.weight.size();
  const std::size_t sets = grids.axes.size() / grids.axes_per_set;
  const int key_bits =
      grids.cell_bits + (points.set.empty() ? 0 : static_cast<int>(std::bit_width(sets - 1)));
  const compute::Launch blocks{
      .count = compute::divide_up(count, sorting_block), .grain = 2, .group_size = 256};
  SortedPoints<T> sorted;
  sorted.row = queue.allocate<std::uint32_t>(count);
  sorted.cell = queue.allocate<std::uint32_t>(count);
  const auto wide_keys = queue.allocate<std::uint64_t>(key_bits > 32 ? count : 0);
  const CellKeys keys{sorted.cell, wide_keys, grids.cell_bits};
  queue.launch(blocks,
               FindCells<T>{points.position, points.set, grids.axes, grids.axes_per_set, keys, sorted.row});
  if (key_bits > 32) {
    compute::sort_by_key(queue, keys.wide, sorted.row, key_bits);
  } else {
    compute::sort_by_key(queue, keys.narrow, sorted.row, key_bits);
  }

  sorted.set = queue.allocate<std::uint32_t>(count);
  sorted.position = {queue, count, points.position.count() + points.uncertainty.count()};
  sorted.weight = queue.allocate<T>(count);
  sorted.sigma = queue.allocate<T>(points.sigma.size());
  sorted.tag = queue.allocate<Whole<T>>(count);
  queue.launch(blocks, GatherPoints<T>{points, keys, sorted.row, sorted.set, sorted.position, sorted.weight,
                                       sorted.sigma, sorted.tag});
  sorted.set_start = compute::key_offsets(queue, sorted.set, sets);
  sorted.index = {grids.axes, grids.axes_per_set, sorted.cell, sorted.set, sorted.set_start};
  sorted.space = make_space<T>(config.metric, sorted.position, points.position.count());
  return sorted;
}

template <class T>
Buffer<T> sum_densities(Queue& queue, const Config& config, const SortedPoints<T>& points) {
  auto density = queue.allocate<T>(points.row.size());
  (is_plane(points.space) ? launch_density<T, true> : launch_density<T, false>)(queue, config, points,
                                                                                density);
  return density;
}

template <class T>
Buffer<Whole<T>> find_nearest_higher(Queue& queue, const Config& config, const SortedPoints<T>& points,
                                     const Buffer<T>& density) {
  auto parent = queue.allocate<Whole<T>>(points.row.size());
  (is_plane(points.space) ? launch_nearest_higher<T, true>
                          : launch_nearest_higher<T, false>)(queue, config, points, density, parent);
  return parent;
}

template <class T>
Labels<T> assign_labels(Queue& queue, Span<const std::uint32_t> row, const Buffer<T>& density,
                        const Buffer<Whole<T>>& parent) {
  const std::size_t count = row.size();
  Labels<T> labels{queue.allocate<T>(count), queue.allocate<std::int32_t>(count),
                   queue.allocate<std::int32_t>(count), queue.allocate<std::uint32_t>(count + 1),
                   queue.allocate<std::uint32_t>(count)};
  const auto ancestor = queue.allocate<std::uint32_t>(count);
  queue.zero(labels.seeds_before.view().slice(count, 1));
  queue.launch(count, Unsort<T>{row, density, parent, ancestor, labels.density, labels.nearest_higher,
                                labels.seeds_before});
  compute::exclusive_scan(queue, labels.seeds_before, labels.seeds_before);
  queue.launch(count, FollowChains{row, ancestor, labels.seeds_before, labels.cluster, labels.seeds});
  return labels;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FEMTO_CLUE_STAGES(T)                                                                         \
  template SortedPoints<T> sort_points(Queue&, const Config&, const Grids&, const DevicePoints<T>&); \
  template Buffer<T> sum_densities(Queue&, const Config&, const SortedPoints<T>&);                   \
  template Buffer<Whole<T>> find_nearest_higher(Queue&, const Config&, const SortedPoints<T>&,       \
                                                const Buffer<T>&);                                   \
  template Labels<T> assign_labels(Queue&, Span<const std::uint32_t>, const Buffer<T>&,              \
                                   const Buffer<Whole<T>>&)
// NOLINTEND(bugprone-macro-parentheses)
FEMTO_CLUE_STAGES(float);
FEMTO_CLUE_STAGES(double);

}  // namespace femto::clue
