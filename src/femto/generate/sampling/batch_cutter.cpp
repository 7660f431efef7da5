#include "femto/generate/sampling/batch_cutter.hpp"

#include <algorithm>
#include <cmath>

namespace femto::generate {
namespace {

constexpr double bytes_per_point = 2048;

}  // namespace

BatchCutter::BatchCutter(Interval whole, std::vector<Segment> segments, std::size_t workers)
    : left_(whole),
      segments_(std::move(segments)),
      workers_(workers),
      position_(static_cast<double>(whole.first)) {
  std::ranges::reverse(segments_);
  for (const Segment& segment : segments_) batches_left_ += segment.points / segment.per_batch;
}

std::vector<BatchCutter::Interval> BatchCutter::next(std::size_t count) {
  constexpr double smallest = 0.2;  // of a whole batch; less would leave many lanes empty
  constexpr double rounding =
      1e-6;  // which differs between back ends, and must not move a whole-numbered end
  std::vector<Interval> cuts;
  while (cuts.size() < count && left_.first < left_.end) {
    const double fair_share = batches_left_ / (1.5 * static_cast<double>(workers_));
    advance(workers_ == 1 ? 1 : std::clamp(fair_share, smallest, 1.0));
    const bool is_last = segments_.empty() || batches_left_ < smallest / 2;
    const std::uint64_t end =
        is_last ? left_.end : std::min(static_cast<std::uint64_t>(position_ + rounding), left_.end);
    if (end > left_.first) cuts.push_back({left_.first, end});
    left_.first = end;
  }
  return cuts;
}

void BatchCutter::advance(double batches) {
  batches_left_ -= batches;
  for (; !segments_.empty(); segments_.pop_back()) {
    Segment& segment = segments_.back();
    const double points = std::min(segment.points, batches * segment.per_batch);
    position_ += points;
    segment.points -= points;
    if (segment.points > 0) return;
    batches = std::max(batches - points / segment.per_batch, 0.0);
  }
}

double points_to_fill_gpu(const Device& device, double most, double more_bytes) {
  const std::size_t bytes = device.least_gpu_memory() / (2 * device.info().tuning.convoys_in_flight);
  return std::min(std::floor(static_cast<double>(bytes) / (bytes_per_point + more_bytes)), most);
}

void reserve_for_batches(const Device& device) {
  const double points = points_to_fill_gpu(device, static_cast<double>(device.info().tuning.batch_points));
  const std::size_t batches = batches_at_once(device, 1) / device.ranks().size();
  device.reserve_memory(batches * static_cast<std::size_t>(points * bytes_per_point));
}

std::size_t batches_at_once(const Device& device, std::size_t for_each_worker) {
  if (device.workers() == 1) return 1;
  if (device.least_gpu_memory() == 0) return device.workers() * for_each_worker;
  return std::min(device.workers(), device.info().tuning.convoys_in_flight * device.ranks().size());
}

std::size_t batches_per_round(const Device& device, double operations_per_batch, double bytes_per_batch) {
  constexpr double operations_per_worker = 5e10;
  // One rank holds the results of all workers.
  const double bytes_per_worker = std::max(32e6 / static_cast<double>(device.workers()), 4e6);
  const double batches =
      std::min(operations_per_worker / operations_per_batch, bytes_per_worker / bytes_per_batch);
  return batches_at_once(device, static_cast<std::size_t>(std::clamp(batches, 1.0, 64.0)));
}

}  // namespace femto::generate
