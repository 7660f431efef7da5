#include "femto/generate/sampling/sampler.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/compute/share_out.hpp"
#include "femto/core/error.hpp"

namespace femto::generate {

using compute::Queue;

namespace {

// On a CPU a batch should stay in the cache and end within a second, but fill the lanes of all its groups.
double cpu_batch(double operations, std::size_t groups) {
  constexpr double per_group = 256, usual = 4096, most_operations = 4e9, least = 256, most = 32768;
  const double to_fill = std::max(per_group * static_cast<double>(groups), usual);
  return std::clamp(std::min(most_operations / operations, to_fill), least, most);
}

template <class Sum, class Term>
void add_each(std::vector<Sum>& sums, const std::vector<Term>& terms) {
  sums.resize(std::max(sums.size(), terms.size()));
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += terms[i];
}

}  // namespace

void BatchResult::add(const BatchResult& other) {
  points += other.points;
  invalid_points += other.invalid_points;
  moments.resize(other.moments.size());
  for (std::size_t i = 0; i < moments.size(); ++i) moments[i].add(other.moments[i]);
  knot_sums.resize(other.knot_sums.size());
  for (std::size_t i = 0; i < knot_sums.size(); ++i) add_each(knot_sums[i], other.knot_sums[i]);
  add_each(large_weights, other.large_weights);
  times.add(other.times);
}

Sampler::Sampler(const Device& device, const Problem& problem, std::span<const QcdInputs> inputs,
                 Progress& progress)
    : device_(device), problem_(problem), integrands_(problem.channel_groups().size()) {
  reserve_for_batches(device);
  const std::size_t step = device.threads().size();
  std::size_t bytes = 0;
  for (std::size_t first = 0; first < integrands_.size(); first += step) {
    progress.update("planning amplitudes",
                    static_cast<double>(first) / static_cast<double>(integrands_.size()));
    const std::span planned =
        std::span(integrands_).subspan(first, std::min(step, integrands_.size() - first));
    device.for_each(planned.size(), [&](Queue& own, std::size_t i) {
      planned[i] = std::make_unique<const Integrand>(own, problem, problem.groups[first + i], inputs);
    });
    for (const auto& integrand : planned) bytes += integrand->table_bytes();
    if (bytes > device.info().memory_bytes)
      throw InputError(fmt::format("the process is too large for the memory of {}", device.name()));
  }
  for (const SubprocessGroup& group : problem.channel_groups())
    dimensions_ = std::max(dimensions_, group.collision.dimensions());
}

void Sampler::use(const std::vector<Mixture>& mixtures) {
  Queue queue = device_.queue();
  tables_ = {};
  strata_.clear();
  mean_operations_ = 0;
  std::vector<double> cumulative = {0};
  for (const Mixture& mixture : mixtures) {
    mean_operations_ += mixture.probability * operations(strata_.size());
    strata_.push_back({mixture.probability, cumulative.size() - 1, tables_.add(queue, mixture.channels),
                       tables_.add(queue, mixture.channel_probabilities), tables_.add(queue, mixture.grids),
                       mixture.channel_probabilities, mixture.screening_level});
    for (const double probability : mixture.channel_probabilities)
      cumulative.push_back(cumulative.back() + mixture.probability * probability);
  }
  cumulative.pop_back();
  cumulative_ = tables_.add(queue, cumulative);
  queue.wait();
}

double Sampler::points_per_batch() const {
  return std::max(cpu_batch(mean_operations_, strata_.size()), gpu_batch(0));
}

double Sampler::gpu_batch(double more_bytes) const {
  constexpr double operations_in_a_batch = 1.3e11, least_points = 8192;  // some 20 ms of a large GPU
  const auto most = static_cast<double>(device_.info().tuning.batch_points);
  return points_to_fill_gpu(
      device_, std::min(std::max(operations_in_a_batch / mean_operations_, least_points), most), more_bytes);
}

std::vector<BatchCutter::Segment> Sampler::segments(const Pass& pass, std::uint64_t points) const {
  const auto all = static_cast<double>(points);
  if (!pass.trains()) return {{all, points_per_batch()}};
  std::vector<BatchCutter::Segment> by_group;
  by_group.reserve(strata_.size());
  for (const Strata& strata : strata_)
    by_group.push_back({all * strata.probability, cpu_batch(operations(by_group.size()), 1)});
  return by_group;
}

// Which strata a training point has depends on its cut, so a GPU takes the cuts of a CPU, but many at once.
std::vector<std::vector<BatchCutter::Interval>> Sampler::next_batches(BatchCutter& cutter, const Pass& pass,
                                                                      std::size_t count) const {
  double training_bytes = 0;
  for (const Strata& strata : strata_)
    training_bytes += strata.probability * static_cast<double>(2 * strata.grid_count() * sizeof(double));
  const auto points = static_cast<std::uint64_t>(pass.trains() ? gpu_batch(training_bytes) : 0);
  std::vector<std::vector<BatchCutter::Interval>> batches;
  const auto is_full = [&] {
    return batches.empty() || batches.back().back().end - batches.back()[0].first >= points;
  };
  while (batches.size() < count || !is_full()) {
    const std::vector<BatchCutter::Interval> cut = cutter.next(1);
    if (cut.empty()) break;
    (is_full() ? batches.emplace_back() : batches.back()).push_back(cut[0]);
  }
  return batches;
}

void Sampler::run(const Pass& pass, std::uint64_t points,
                  const std::function<void(const BatchResult&)>& take) const {
  double bytes = 1;
  for (const Strata& strata : pass.trains() ? std::span(strata_) : std::span<const Strata>())
    bytes += strata.probability * static_cast<double>(strata.grid_count() * sizeof(KnotSums));
  const double batch_points = pass.trains() ? cpu_batch(mean_operations_, 1) : points_per_batch();
  const std::size_t round = batches_per_round(device_, batch_points * operations_per_point(), bytes);
  // Sums depend on where a batch ends, so they are always cut as for two workers, or for one GPU.
  BatchCutter cutter({0, points}, segments(pass, points),
                     pass.trains() || device_.least_gpu_memory() == 0 ? 2 : 1);
  for (auto batches = next_batches(cutter, pass, round); !batches.empty();
       batches = next_batches(cutter, pass, round)) {
    std::ranges::for_each(compute::share_out(device_, batches.size(), compute::Deliver::to_all_ranks,
                                             [&](Queue& queue, std::size_t i) {
                                               return run_batch(queue, pass, batches[i], points);
                                             }),
                          take);
  }
}

}  // namespace femto::generate
