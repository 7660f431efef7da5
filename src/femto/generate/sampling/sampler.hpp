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
  double efficiency = 0;          ///< about how many events a point gives
  std::uint64_t first_point = 0;  ///< for events
  bool screens = true;            ///< or else every point inside the cuts gets its weight

  bool trains() const { return goal == Goal::train_on_weights || goal == Goal::train_on_squares; }
};

struct BatchResult {
  std::uint64_t points = 0;
  std::uint64_t invalid_points = 0;              ///< whose weight was NaN or infinite, and was taken as 0
  std::vector<Moments> moments;                  ///< by group
  std::vector<std::vector<KnotSums>> knot_sums;  ///< by group, when training
  std::vector<std::uint64_t> large_weights;
  std::vector<HardEvent> events;  ///< in the order of their points
  StageTimes times;
  std::size_t bytes_to_host = 0;
  std::size_t bytes_to_device = 0;

  /// Adds all but the events.
  void add(const BatchResult& other);

  friend void transfer(auto& message, BatchResult& r) {
    message(r.points, r.invalid_points, r.moments, r.knot_sums, r.large_weights, r.events, r.times,
            r.bytes_to_host, r.bytes_to_device);
  }
};

/// Draws batches of points, has the integrands weigh them, and gathers sums or events. It knows none of their
/// stages.
class Sampler {
 public:
  Sampler(const Device& device, const Problem& problem, Progress& progress);

  void use(const std::vector<Mixture>& mixtures);

  /// Runs the points of a stream and hands `take` each batch's result, in order, on every rank's calling
  /// thread. `wanted` says how many points in all now seem needed; the run ends when it is met, or when
  /// `take` returns false. Only a run for events may change its mind.
  void run(const Pass& pass, const std::function<std::uint64_t()>& wanted,
           const std::function<bool(BatchResult&)>& take) const;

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
  class Batch;

  std::vector<BatchCutter::Stretch> stretches(const Pass& pass, std::uint64_t points) const;
  double points_per_batch() const;
  std::size_t batches_per_round(const Pass& pass) const;

  Device device_;
  const Problem& problem_;
  std::vector<QcdInputs> qcd_;
  std::vector<std::unique_ptr<const Integrand>> integrands_;
  compute::Constants tables_;
  std::vector<Strata> strata_;
  Span<const double> cumulative_;
  int dimensions_ = 0;
  double mean_operations_ = 0;
};

}  // namespace femto::generate
