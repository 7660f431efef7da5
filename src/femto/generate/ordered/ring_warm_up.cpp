#include "femto/generate/ordered/ring_warm_up.hpp"

#include <algorithm>
#include <cmath>

#include "femto/generate/ordered/ring_learning.hpp"

namespace femto::generate {
namespace {

class RingWarmUp : public PartWarmUp {
 public:
  RingWarmUp(const Problem& problem, RingSampler& sampler, RingTuning& tuning, std::uint32_t first_stream,
             Progress& progress, StageTimes& times)
      : problem_(problem),
        config_(problem.setup.config),
        sampler_(sampler),
        tuning_(tuning),
        learning_(sampler, tuning),
        progress_(progress),
        times_(times),
        stream_(first_stream) {
    constexpr double cheapness =
        9;  // of these points against the channels', so that a quick look can afford more
    double maps = 0;
    for (const RingTuning::Set& set : tuning.sets) maps += static_cast<double>(set.maps.size());
    scheduled_ =
        std::max(least_points, std::min(cheapness * thoroughness(config_), 1.0) * first_points_per_dimension *
                                   sampler.plan().first_group().collision.dimensions() * std::sqrt(maps));
  }

  double explore() override {
    // Tight cuts need more points, until the grids have found the region inside them.
    constexpr double enough_hits = 300;
    for (double boost = 1; step_ < exploring_steps;) {
      const double hits = train(scheduled_ * boost);
      const bool gives_up = static_cast<double>(points_) > 4 * most_points_without_a_hit;
      if (gives_up && mean_ == 0) return 0;
      const bool is_starved = hits < enough_hits && !gives_up;
      boost = is_starved ? 3 * boost : std::clamp(boost * 3 * enough_hits / hits, 1.0, boost);
      if (!is_starved) ++step_, scheduled_ *= growth;
    }
    return mean_;
  }

  Survey finish(const Goal& goal) override {
    plan_survey(goal);
    // A few survivors measure the ratio of the exact weights to the first, which the survey's plan needs.
    constexpr double first_survivors = 600, later_survivors = 150;
    for (; step_ <= splitting_step ||
           (step_ < most_steps && static_cast<double>(points_) < training_share * survey_points_);
         ++step_) {
      if (step_ == splitting_step) learning_.split_sets();
      const double survivors =
          (step_ == exploring_steps ? first_survivors : later_survivors) * std::sqrt(thoroughness(config_));
      train(scheduled_, std::max(mean_ * scheduled_ / survivors, tuning_.screening_level));
      plan_survey(goal);
      scheduled_ = std::min(scheduled_ * growth, most_points);
    }
    return survey(goal);
  }

  std::uint64_t points() const override { return points_; }

 private:
  // With other values of these within a factor two, the variance for e+ e- + 4 jets changed by under 10%.
  static constexpr int exploring_steps = 5, splitting_step = 6, pooled_steps = 9, most_steps = 25;
  static constexpr double first_points_per_dimension = 200;  // times the square root of the number of maps
  static constexpr double training_share = 0.5;              // of the survey's points
  static constexpr double growth = 1.4;
  static constexpr double least_points = 4096, most_points = 1e6;  // of one step

  // Points that the cuts or the clustering will drop are few among those of so little weight.
  double least_chance(double exact_level) const {
    return std::min(tuning_.screening_level / (4 * exact_level), 1.0);
  }

  RingResult sample(RingPass pass, double points, const std::function<void(double)>& done) {
    pass.seed = config_.seed, pass.stream = stream_++;
    pass.least_chance = least_chance(pass.exact_level);
    sampler_.use(tuning_);
    RingResult found = sampler_.run(pass, static_cast<std::uint64_t>(points), done);
    points_ += found.points;
    times_.add(found.times);
    return found;
  }

  // Returns the number of points that had a weight.
  double train(double points, double exact_level = HUGE_VAL) {
    const auto before = static_cast<double>(points_);
    const RingResult found =
        sample({.goal = RingPass::Goal::train, .exact_level = exact_level}, points, [&](double done) {
          progress_.update(
              "adapting", std::min(survey_points_ > 0
                                       ? (before + done * points) / (training_share * survey_points_ + points)
                                       : 0.02 * (step_ + done),
                                   1.0));
        });
    if (found.training_points.empty()) return 0;
    const Stopwatch watch;
    ratios_.add(found.ratios);
    measure(found);
    learning_.learn(found, {.squared = step_ + 1 >= exploring_steps, .pooled = step_ < pooled_steps});
    times_.add("statistics", watch.seconds());
    return static_cast<double>(found.training_points.size());
  }

  // Screening at L times the mean weight adds about L to the relative variance V, and weighs one point in L.
  // With the costs c0 of a point and c1 of a weight, (c0 + c1/L)(V + L) is least at L^2 = V c1/c0.
  // The level is twice that, since `SampleRings` lets more points through than its level says.
  void measure(const RingResult& found) {
    const auto points = static_cast<double>(found.points);
    double sum = 0, squares = 0, unscreened = 0, operations = 0;
    for (const TrainingPoint& point : found.training_points) {
      sum += point.weight, squares += point.weight * point.weight;
      unscreened += point.weight * point.weight * point.chance;
      operations +=
          sampler_.plan().amplitudes[sampler_.plan().classes[point.flow_class].amplitude].program.operations;
    }
    mean_ = sum / points;
    // One large weight can double an estimate of the variance, which seldom rises from step to step.
    const auto follow = [&](double& kept, double now) {
      kept = step_ >= exploring_steps ? std::min(now, std::sqrt(now * kept)) : now;
    };
    follow(variance_, squares * points / (sum * sum));
    follow(unscreened_variance_, unscreened * points / (sum * sum));
    const double weighing =
        RingSampler::weighing_operations + operations / static_cast<double>(found.training_points.size());
    operations_ = RingSampler::drawing_operations +
                  weighing * static_cast<double>(found.training_points.size()) / points;
    constexpr double trained_variance = 100;  // more is seen only before the grids have settled
    tuning_.screening_level = mean_ * 2 *
                              std::sqrt(std::min(unscreened_variance_, trained_variance) * weighing /
                                        RingSampler::drawing_operations);
  }

  double mean_ratio() const { return ratios_.ratio > 0 ? ratios_.ratio / ratios_.weight : 1; }

  // If one point in n gets its exact weight, and the ratio of that to the first has the relative variance v,
  // the variance grows by n v. As for the screening, the best n follows from the costs. The survey's size
  // comes from earlier points only: stopping when its own error looked small would bias it.
  void plan_survey(const Goal& goal) {
    constexpr double least_spread = 0.01, finishing_operations = 4e4;
    constexpr double least_survivors = 2000;  // for the tail of the ratio
    const double spread =
        ratios_.ratio > 0
            ? std::max(ratios_.ratio2 * ratios_.weight / std::pow(ratios_.ratio, 2) - 1, least_spread)
            : least_spread;
    const double exact_operations =
        finishing_operations + ratios_.operations / std::max(ratios_.survivors, 1.0);
    double sparseness = std::sqrt(variance_ * exact_operations / (operations_ * spread));
    const double for_error = 1.05 * (variance_ + sparseness * spread) / (goal.accuracy * goal.accuracy);
    survey_points_ = std::max(
        2 * least_points, std::min(std::max(for_error, points_for_maximum(config_, goal, variance_)),
                                   affordable_points(config_, operations_ + exact_operations / sparseness)));
    sparseness = std::min(sparseness, survey_points_ / (least_survivors * std::sqrt(thoroughness(config_))));
    exact_level_ = std::max(sparseness * mean_, tuning_.screening_level);
  }

  Survey survey(const Goal& goal) {
    const RingResult found =
        sample({.exact_level = exact_level_, .ratio = mean_ratio(), .weight_unit = mean_ / 4}, survey_points_,
               [&](double done) { progress_.update("integrating", done); });
    const auto points = static_cast<double>(found.points);
    const RatioSums& ratios = found.ratios;
    Survey result{.total = estimate(found.moments, points),
                  .by_process = std::vector<CrossSection>(problem_.tags.size()),
                  .invalid_points = found.invalid_points};
    require_valid_weights(found.invalid_points, found.points);
    if (ratios.ratio == 0) return {.by_process = result.by_process};
    result.by_process[sampler_.plan().first_group().process] = result.total;
    result.mean_magnitude = found.moments.magnitude / points;
    result.nonzero_fraction = found.moments.nonzero / points * ratios.nonzero_points / ratios.points;

    // An event's weight is max(w, W) r, for its first weight w, the first maximum W and the ratio r. It
    // exceeds the maximum W R if r is above R, or w r above W R. A large R costs little, and so gets the
    // lesser excess.
    constexpr double share_of_ratio = 0.2;
    // The tail is so long that one event can carry a sample's excess, so the aim is well below the limit.
    // With a third of it, one run of e+ e- + 4 jets in twenty had twice the limit.
    constexpr double aimed_excess = 1.0 / 12;
    const double excess = aimed_excess * goal.overweight;
    const double most_ratio =
        ratios.tail.safe_weight_with_excess(share_of_ratio * excess * ratios.ratio / exact_level_);
    WeightTail weights = found.first_tail.times(ratios.tail, ratios.weight / exact_level_);
    weights.add(found.exact_tail);
    result.maximum_weight = tuning_.maximum_weight =
        weights.safe_weight_with_excess(excess * found.moments.magnitude);
    tuning_.first_maximum = tuning_.maximum_weight / most_ratio;
    return result;
  }

  const Problem& problem_;
  const GeneratorConfig& config_;
  RingSampler& sampler_;
  RingTuning& tuning_;
  RingLearning learning_;
  Progress& progress_;
  StageTimes& times_;
  std::uint32_t stream_;
  int step_ = 0;
  std::uint64_t points_ = 0;
  double scheduled_;
  // Of the first weights; the variances are mean squares over the squared mean.
  double mean_ = 0, variance_ = 1, unscreened_variance_ = 1, operations_ = 1;
  RatioSums ratios_;
  double survey_points_ = 0, exact_level_ = 0;
};

}  // namespace

std::unique_ptr<PartWarmUp> ring_warm_up(const Problem& problem, RingSampler& sampler, RingTuning& tuning,
                                         std::uint32_t first_stream, Progress& progress, StageTimes& times) {
  return std::make_unique<RingWarmUp>(problem, sampler, tuning, first_stream, progress, times);
}

}  // namespace femto::generate
