#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "femto/core/timing.hpp"
#include "femto/generate/integrand/integrand.hpp"
#include "femto/generate/sampling/batch_cutter.hpp"
#include "femto/generate/sampling/kernels/statistics.hpp"
#include "femto/generate/sampling/tuning.hpp"

namespace femto::generate {

/// What is wanted of a run of points. Unless it trains, point i of a stream is the same however the run is
/// cut into batches.
struct Pass {
  enum class Goal { train_on_weights, train_on_squares, survey, events };

  Goal goal = Goal::survey;
  std::uint64_t seed = 0;
  std::uint32_t stream = 0;
  double weight_unit = 1;  ///< the first bin of the large weights or, for events, the maximum weight
  bool two_steps = true;
  bool screens = true;  ///< or else every point inside the cuts gets its weight

  bool makes_events() const { return goal == Goal::events; }
  bool trains() const { return goal == Goal::train_on_weights || goal == Goal::train_on_squares; }
};

struct BatchResult {
  std::uint64_t points = 0;
  std::uint64_t invalid_points = 0;              ///< whose weight was NaN or infinite, and was taken as 0
  std::vector<Moments> moments;                  ///< by group
  std::vector<std::vector<KnotSums>> knot_sums;  ///< by group, when training
  std::vector<std::uint64_t> large_weights;
  std::vector<HardEvent> events;
  StageTimes times;

  /// Adds all but the events.
  void add(const BatchResult& other);

  friend void transfer(auto& message, BatchResult& r) {
    message(r.points, r.invalid_points, r.moments, r.knot_sums, r.large_weights, r.events, r.times);
  }
};

/// Draws batches of points for the groups that have channels, has the integrands weigh them, and gathers sums
/// or events. It knows none of their stages.
class Sampler {
 public:
  /// Roughly, what a point costs besides its amplitudes.
  static constexpr double other_operations = 2e4;

  Sampler(const Device& device, const Problem& problem, std::span<const QcdInputs> inputs,
          Progress& progress);

  void use(const std::vector<Mixture>& mixtures);

  /// Trains or surveys, and hands `take` each batch's result, in order, on every rank's calling thread.
  void run(const Pass& pass, std::uint64_t points, const std::function<void(const BatchResult&)>& take) const;
  /// Some of the `all_points` of a pass, in cuts that follow each other.
  BatchResult run_batch(compute::Queue& queue, const Pass& pass, std::span<const BatchCutter::Interval> cuts,
                        std::uint64_t all_points) const;
  double points_per_batch() const;
  double operations_per_point() const { return mean_operations_ + other_operations; }

  const Device& device() const { return device_; }
  /// Of one point's amplitudes.
  double operations(std::size_t group) const { return integrands_[group]->operations(); }
  bool has_cheap_estimate(std::size_t group) const {
    return integrands_[group]->on_device().has_cheap_estimate();
  }

 private:
  struct Strata {
    double probability;
    std::size_t first;
    Span<const Channel> channels;
    Span<const double> channel_probabilities;
    Span<const double> grids;
    std::vector<double> host_probabilities;
    double screening_level;

    std::size_t grid_count() const { return grids.size() / GridShape::size; }
  };
  struct Batch;
  class GroupRun;

  /// For points that take so many more bytes than usual. It is 0 for a CPU.
  double gpu_batch(double more_bytes) const;
  std::vector<std::vector<BatchCutter::Interval>> next_batches(BatchCutter& cutter, const Pass& pass,
                                                               std::size_t count) const;
  std::vector<BatchCutter::Segment> segments(const Pass& pass, std::uint64_t points) const;

  Device device_;
  const Problem& problem_;
  std::vector<std::unique_ptr<const Integrand>> integrands_;
  compute::Constants tables_;
  std::vector<Strata> strata_;
  Span<const double> cumulative_;
  int dimensions_ = 0;
  double mean_operations_ = 0;
};

}  // namespace femto::generate
