#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "femto/generate/integrand/integrand.hpp"
#include "femto/generate/ordered/exact_colour.hpp"
#include "femto/generate/ordered/first_weight.hpp"
#include "femto/generate/ordered/ring_tuning.hpp"
#include "femto/generate/sampling/batch_cutter.hpp"
#include "femto/generate/sampling/kernels/statistics.hpp"
#include "femto/generate/sampling/weight_tail.hpp"

namespace femto::generate {

/// What is wanted of a run of ordered points. A point with the first weight w gets its exact weight with the
/// probability w/`exact_level`, but at least `least_chance`, and then stands for those that did not.
struct RingPass {
  enum class Goal { train, survey, events };

  Goal goal = Goal::survey;
  std::uint64_t seed = 0;
  std::uint32_t stream = 0;
  double exact_level = HUGE_VAL, least_chance = 0;
  double ratio = 1;        ///< about the exact weight over the first; see `RingResult::moments`
  double weight_unit = 1;  ///< the first bin of the large weights or, for events, the maximum weight
  bool unweights = false;  ///< makes events of equal weight
};

/// Sums over the survivors of r, the exact weight's size over the first weight, each weighed by the latter.
struct RatioSums {
  static constexpr double least = 1.0 / 16;

  double survivors = 0, operations = 0;
  double weight = 0, ratio = 0, ratio2 = 0;
  double points = 0, nonzero_points = 0;  ///< that they stand for
  WeightTail tail{least};                 ///< in units of the pass's `exact_level`

  void add(const RatioSums& other);
  friend void transfer(auto& message, RatioSums& s) {
    message(s.survivors, s.operations, s.weight, s.ratio, s.ratio2, s.points, s.nonzero_points, s.tail);
  }
};

/// A point to learn from.
struct TrainingPoint {
  std::uint32_t map, flow_class;
  double value, weight;  ///< at leading colour
  double chance;         ///< of its passing the screening
};

struct RingResult {
  std::uint64_t points = 0;
  std::uint64_t invalid_points = 0;
  /// Of `ratio` times the first weight, plus what each survivor shows that to lack. The mean is exact
  /// whatever the ratio is, and a good one leaves the few survivors little to add to the variance.
  Moments moments;
  RatioSums ratios;
  /// Of the first weights below `exact_level`, and of the exact weights of the other points.
  WeightTail first_tail, exact_tail;
  std::vector<TrainingPoint> training_points;  ///< in training, in the order of their maps
  std::vector<float> training_inputs;          ///< for each in turn, its `Column::training`
  std::vector<HardEvent> events;
  StageTimes times;

  /// Adds all but the events.
  void add(const RingResult& other);
  friend void transfer(auto& message, RingResult& r) {
    message(r.points, r.invalid_points, r.moments, r.ratios, r.first_tail, r.exact_tail, r.training_points,
            r.training_inputs, r.events, r.times);
  }
};

/// Draws points one colour ordering at a time. Each has up to three weights, and few get as far as the next:
/// an estimate, the first weight at leading colour, and the exact one.
class RingSampler {
 public:
  /// Roughly, in operations: what every point costs, and what a first weight does besides its amplitude.
  static constexpr double drawing_operations = 3000, weighing_operations = 6000;

  RingSampler(const Device& device, const Problem& problem, RingPlan plan, std::span<const QcdInputs> inputs);

  void use(const RingTuning& tuning);

  /// Trains or surveys, with the same result on every rank. `done` hears of the share that is finished.
  RingResult run(const RingPass& pass, std::uint64_t points, const std::function<void(double)>& done) const;
  /// Some of the `all_points` of a pass. Events are the same however it is cut into batches.
  RingResult run_batch(compute::Queue& queue, const RingPass& pass, BatchCutter::Interval cut,
                       std::uint64_t all_points) const;
  double points_per_batch(RingPass::Goal goal) const;

  const Device& device() const { return device_; }
  const RingPlan& plan() const { return plan_; }
  const std::vector<double>& class_sizes() const { return first_weight_.class_sizes(); }

 private:
  class Batch;

  // Many groups never have a survivor, and a clustering takes long to plan.
  struct LazyIntegrand {
    std::once_flag once;
    std::optional<Integrand> integrand;
  };
  const Integrand& integrand_of(compute::Queue& queue, std::uint32_t group) const;

  Device device_;
  const Problem& problem_;
  RingPlan plan_;
  std::span<const QcdInputs> qcd_;
  compute::Queue queue_;
  FirstWeight first_weight_;
  ExactColour exact_colour_;
  mutable std::deque<LazyIntegrand> integrands_;

  compute::Constants tables_;
  SampleRings maps_{};  // with its tables, but no rows
  Span<const double> cumulative_;
  Span<const ClassRange> class_ranges_;
  Span<const ClassChoice> class_choices_;
};

}  // namespace femto::generate
