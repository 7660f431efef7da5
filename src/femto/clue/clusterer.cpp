#include "femto/clue/clusterer.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "femto/clue/bounds.hpp"
#include "femto/compute/stage_clock.hpp"
#include "femto/core/error.hpp"

namespace femto::clue {
namespace {

/// Consecutive sets that go through the stages together.
struct Batch {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::vector<std::size_t> set_sizes;  // none is zero
  std::vector<std::uint32_t> seeds;    // rows within the batch
  std::size_t first_cluster = 0;
  StageTimes stages;
  std::optional<RowError> fault;

  std::size_t size() const { return end - begin; }
};

constexpr compute::Tuned<std::size_t> batch_sets{.cpu = 1 << 10, .gpu = 1 << 16};

// A CPU thread takes as many points as stay in its cache, and a GPU enough to fill it.
std::vector<Batch> make_batches(const Device& device, std::span<const std::size_t> set_sizes,
                                std::size_t points) {
  const std::size_t threads = device.threads().size();
  const std::size_t most_points =
      device.convoy_rows(std::clamp<std::size_t>(points / (8 * threads), 2048, 8192));
  const std::size_t most_sets = device.info().tuned(batch_sets);
  std::vector<Batch> batches;
  std::size_t row = 0;
  for (const std::size_t size : set_sizes.empty() ? std::span<const std::size_t>(&points, 1) : set_sizes) {
    if (size == 0) continue;
    if (batches.empty() || batches.back().size() + size > most_points ||
        batches.back().set_sizes.size() == most_sets)
      batches.push_back({row, row});
    batches.back().set_sizes.push_back(size);
    batches.back().end = row += size;
  }
  return batches;
}

template <class T>
class BatchRun {
 public:
  BatchRun(Queue& queue, const Config& config, Batch& batch)
      : queue_(queue), config_(config), batch_(batch) {}

  void cluster(const Points<T>& points, Clustering<T>& result) {
    const Grids grids = plan(points);
    SortedPoints<T> sorted = upload_and_sort(points, grids);
    clock_.lap("sort");
    const Buffer<T> density = sum_densities(queue_, config_, sorted);
    clock_.lap("density");
    const auto parent = find_nearest_higher(queue_, config_, sorted, density);
    clock_.lap("nearest_higher");
    const Buffer<std::uint32_t> row = std::move(std::exchange(sorted, {}).row);  // the labels reuse the rest
    const Labels<T> labels = assign_labels(queue_, row, density, parent);
    clock_.lap("labels");
    std::vector<std::uint32_t> clusters;
    queue_.side_by_side([&] {
      download(labels.density, result.density);
      download(labels.nearest_higher, result.nearest_higher);
      download(labels.cluster, result.cluster);
      clusters = queue_.download(labels.seeds_before.view().slice(batch_.size(), 1));
    });
    batch_.seeds = queue_.download(labels.seeds.view().slice(0, clusters[0]));
    clock_.finish("transfer");
  }

 private:
  Grids plan(const Points<T>& points) {
    GridPlan plan(config_, points.coordinates.size(), std::numeric_limits<T>::epsilon());
    std::size_t row = batch_.begin;
    for (const std::size_t size : batch_.set_sizes) {
      plan.add_set(checked_bounds(config_, points, row, row + size));
      row += size;
    }
    clock_.lap("bounds");
    return {queue_, plan};
  }

  SortedPoints<T> upload_and_sort(const Points<T>& points, const Grids& grids) {
    std::vector<std::uint32_t> sets;
    if (batch_.set_sizes.size() > 1) {
      sets.reserve(batch_.size());
      for (std::uint32_t set = 0; const std::size_t size : batch_.set_sizes)
        sets.insert(sets.end(), size, set++);
    }
    const auto set = queue_.upload(sets);
    const auto position = upload(points.coordinates);
    const auto uncertainty = upload(points.uncertainties);
    const auto weight = queue_.upload(part(points.weight));
    const auto sigma = queue_.upload(part(points.sigma));
    const auto tag = queue_.upload(part(points.tag));
    clock_.lap("transfer");
    return sort_points<T>(queue_, config_, grids, {position, weight, sigma, tag, set, uncertainty});
  }

  template <class U>
  std::span<U> part(std::span<U> column) const {
    return column.empty() ? column : column.subspan(batch_.begin, batch_.size());
  }
  compute::Matrix<T> upload(const std::vector<std::span<const T>>& columns) {
    compute::Matrix<T> matrix(queue_, batch_.size(), columns.size());
    for (std::size_t k = 0; k < columns.size(); ++k) queue_.upload(part(columns[k]), matrix[k]);
    return matrix;
  }
  template <class U>
  void download(const Buffer<U>& from, std::vector<U>& column) {
    queue_.download(from.view(), part(std::span(column)));
  }

  Queue& queue_;
  const Config& config_;
  Batch& batch_;
  compute::StageClock clock_{queue_, batch_.stages};
};

// Only the sizes of these views may be used.
template <class T>
Points<T> shape_of(const DevicePoints<T>& points) {
  const auto view = [](auto column) { return std::span(column.address(), column.size()); };
  Points<T> shape{.weight = view(points.weight), .sigma = view(points.sigma), .tag = view(points.tag)};
  for (std::size_t k = 0; k < points.position.count(); ++k)
    shape.coordinates.push_back(view(points.position[k]));
  for (std::size_t k = 0; k < points.uncertainty.count(); ++k)
    shape.uncertainties.push_back(view(points.uncertainty[k]));
  return shape;
}

// From numbers within a batch to numbers within the whole call.
template <class T>
void renumber(const Batch& batch, Clustering<T>& result) {
  const auto shift = [&](std::vector<std::int32_t>& column, std::size_t by) {
    if (by == 0) return;
    for (std::int32_t& value : std::span(column).subspan(batch.begin, batch.size()))
      value += value < 0 ? 0 : static_cast<std::int32_t>(by);
  };
  shift(result.nearest_higher, batch.begin);
  shift(result.cluster, batch.first_cluster);
  std::ranges::transform(batch.seeds, result.seeds.begin() + batch.first_cluster,
                         [&](std::uint32_t row) { return static_cast<std::uint32_t>(row + batch.begin); });
}

}  // namespace

Clusterer::Clusterer(Device device, Config config)
    : Configured(std::move(device), std::move(config)), queue_(device_) {
  config_.check();
}

template <class T>
void Clusterer::operator()(const Points<T>& points, Clustering<T>& result) const {
  const Stopwatch watch;
  check_shape(config_, points);
  result.resize(points.size());

  std::vector<Batch> batches = make_batches(device_, points.set_sizes, points.size());
  const auto run = [&](Queue& queue, Batch& batch) {
    try {
      BatchRun<T>(queue, config_, batch).cluster(points, result);
    } catch (const RowError& error) {
      batch.fault = error;  // the first is reported, whichever thread finds one first
    }
  };
  // A batch that would keep a CPU's other threads waiting is shared by all of them.
  std::vector<Batch*> small;
  std::vector<std::size_t> rows;
  for (Batch& batch : batches) {
    if (device_.info().runs_on_host() && batch.size() * 4 * device_.threads().size() > points.size() &&
        (batch.size() > 2048 || batches.size() == 1)) {
      queue_.use([&](Queue& queue) { run(queue, batch); });
    } else {
      small.push_back(&batch), rows.push_back(batch.size());
    }
  }
  device_.for_each_event(rows, [&](Queue& queue, std::size_t i) { run(queue, *small[i]); });

  std::size_t clusters = 0;
  StageTimes busy;
  for (Batch& batch : batches) {
    if (batch.fault) throw RowError(*batch.fault);
    batch.first_cluster = std::exchange(clusters, clusters + batch.seeds.size());
    busy.add(batch.stages);
  }
  result.seeds.resize(clusters);
  device_.threads().for_each(batches.size(), [&](std::size_t i) { renumber(batches[i], result); });
  result.stages = busy.scaled_to(watch.seconds());
}

template <class T>
Labels<T> Clusterer::operator()(Queue& queue, const DevicePoints<T>& points) const {
  if (!points.set.empty()) throw InputError("points on a device are one set");
  check_shape(config_, shape_of(points));
  const std::size_t count = points.weight.size();
  if (count == 0) return {.seeds_before = queue.zeros<std::uint32_t>(1)};
  GridPlan plan(config_, points.position.count(), std::numeric_limits<T>::epsilon());
  plan.add_set(checked_bounds(queue, config_, points));
  const Grids grids(queue, plan);
  const SortedPoints<T> sorted = sort_points(queue, config_, grids, points);
  const Buffer<T> density = sum_densities(queue, config_, sorted);
  return assign_labels(queue, sorted.row, density, find_nearest_higher(queue, config_, sorted, density));
}

template Labels<float> Clusterer::operator()(Queue&, const DevicePoints<float>&) const;
template Labels<double> Clusterer::operator()(Queue&, const DevicePoints<double>&) const;
template void Clusterer::operator()(const Points<float>&, Clustering<float>&) const;
template void Clusterer::operator()(const Points<double>&, Clustering<double>&) const;

}  // namespace femto::clue
