#include "femto/generate/sampling/warm_up.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/compute/share_out.hpp"
#include "femto/core/error.hpp"
#include "femto/generate/phase_space/channels.hpp"

namespace femto::generate {
namespace {

constexpr int steps_on_weights = 4;  // squares are too noisy to learn from at first
constexpr int least_steps = 7;
constexpr int most_steps = 30;
constexpr double survey_operations = 2e12;  // a few minutes of one core, at the default accuracy
// Points are screened below this many times their group's mean weight. Their own channel's density overstates
// their weights, so it is above 1; at 6 the tail of the weights begins to grow.
constexpr double screening_share = 3;
constexpr double most_points_without_a_hit = 5e6;

// The lowest weight above which lies at most `share` of the sum of all magnitudes.
double weight_with_excess(const BatchResult& sample, double unit, double sum, double share) {
  const auto edge = [&](std::size_t bin) {
    constexpr std::size_t steps = CountLargeWeights::per_octave;
    return std::ldexp(unit * (1 + static_cast<double>(bin % steps) / steps), static_cast<int>(bin / steps));
  };
  double above = 0, excess = 0;
  for (std::size_t bin = sample.large_weights.size(); bin-- > 0;) {
    const auto inside = static_cast<double>(sample.large_weights[bin]);
    excess += (edge(bin + 1) - edge(bin)) * (above + inside / 2);
    if (excess > share * sum) return edge(bin + 1);
    above += inside;
  }
  return unit;
}

CrossSection estimate(const Moments& moments, double points) {
  const double mean = moments.weight / points;
  return {mean, std::sqrt(std::max(moments.weight2 / points - mean * mean, 0.0) / (points - 1))};
}

Moments total_of(const BatchResult& sample) {
  Moments total;
  for (const Moments& moments : sample.moments) total.add(moments);
  return total;
}

class WarmUp {
 public:
  WarmUp(const Problem& problem, Sampler& sampler, const EarlierMixtures& earlier, Progress& progress,
         StageTimes& times)
      : problem_(problem),
        config_(problem.setup.config),
        sampler_(sampler),
        progress_(progress),
        times_(times),
        mixtures_(tuning_.mixtures) {
    const Stopwatch watch;
    for (const SubprocessGroup& group : problem.groups) {
      progress.update("choosing channels",
                      static_cast<double>(mixtures_.size()) / static_cast<double>(problem.groups.size()));
      mixtures_.push_back(
          Mixture::untrained(propose_channels(as_collision(group.diagrams, problem.setup.model),
                                              problem.setup.model, group.cuts, group.collision),
                             group.collision.dimensions()));
      const auto known = earlier.find({group.process, group.name});
      is_trained_ &= known != earlier.end() && mixtures_.back().inherit(*known->second);
    }
    importance_.assign(mixtures_.size(), 0);
    times.add("setup", watch.seconds());
  }

  Tuning run() {
    adapt();
    survey();
    return std::move(tuning_);
  }

 private:
  BatchResult sample(Pass::Goal goal, double points, std::string_view task, double done_before,
                     double done_after) {
    sampler_.use(mixtures_);
    const auto count = static_cast<std::uint64_t>(points);
    BatchResult total;
    sampler_.run(
        {goal, config_.seed, ++stream_, weight_unit()}, [count] { return count; },
        [&](const BatchResult& batch) {
          total.add(batch);
          progress_.update(task,
                           std::lerp(done_before, done_after, static_cast<double>(total.points) / points));
          return true;
        });
    tuning_.points += count;
    times_.add(total.times);
    return total;
  }

  double weight_unit() const { return mean_magnitude_ / 4; }

  // An exponent below one favours the lesser groups: in training so that they learn too, and afterwards
  // because their tails are the least well known.
  void share_among_groups(double exponent, double even_share) {
    double total = 0;
    for (const double importance : importance_) total += std::pow(importance, exponent);
    const double even = 1 / static_cast<double>(mixtures_.size());
    for (std::size_t g = 0; g < mixtures_.size(); ++g) {
      mixtures_[g].probability =
          total > 0 ? std::lerp(std::pow(importance_[g], exponent) / total, even, even_share) : even;
    }
  }

  void adapt() {
    int dimensions = 1;
    for (const SubprocessGroup& group : problem_.groups)
      dimensions = std::max(dimensions, group.collision.dimensions());
    double scheduled =
        std::max(2048.0, 60.0 * dimensions * dimensions * std::sqrt(static_cast<double>(mixtures_.size())));
    double boost = 1;
    for (int step = 0; step < most_steps;) {
      const double points = scheduled * boost;
      share_among_groups(0.6, 0.1);
      const bool squared = step >= steps_on_weights;
      const auto done = [&](double so_far) {
        return step < least_steps
                   ? 0.5 * (step + so_far) / least_steps
                   : 0.5 + (static_cast<double>(tuning_.points) + so_far * points) / survey_points_;
      };
      const BatchResult found = sample(squared ? Pass::Goal::train_on_squares : Pass::Goal::train_on_weights,
                                       points, "adapting", done(0), done(1));
      const Moments total = total_of(found);
      if (total.nonzero == 0) require_valid_weights(found.invalid_points, found.points);
      if (total.nonzero == 0 && static_cast<double>(tuning_.points) > most_points_without_a_hit) {
        throw InputError(
            fmt::format("the cross section is zero: none of {} points both passes the cuts and has an "
                        "amplitude and PDFs that do not vanish",
                        tuning_.points));
      }
      if (total.nonzero > 0) learn(found, step, squared);
      // Tight cuts need more points, until the grids have found the region inside them.
      const bool starved =
          total.nonzero < 200 && static_cast<double>(tuning_.points) <= most_points_without_a_hit;
      if (!starved && ++step >= least_steps &&
          static_cast<double>(tuning_.points) > (is_trained_ ? 0.1 : 0.4) * survey_points_)
        break;
      boost = starved ? 3 * boost : std::clamp(boost * 500 / total.nonzero, 1.0, boost);
      if (!starved) scheduled *= 1.4;
    }
  }

  void learn(const BatchResult& found, int step, bool squared) {
    const Stopwatch watch;
    const auto points = static_cast<double>(found.points);
    const Moments total = total_of(found);
    if (step >= steps_on_weights) refuse_divergence(found, total);
    plan_survey(found, total);
    mean_magnitude_ = total.magnitude / points;
    for (std::size_t g = 0; g < mixtures_.size(); ++g) {
      // The cube weighs the tail, which sets the maximum weight.
      const double size =
          std::cbrt(found.moments[g].magnitude3 * std::pow(mixtures_[g].probability, 2) / points);
      importance_[g] = step < steps_on_weights ? size : std::lerp(importance_[g], size, 0.6);
    }
    mixtures_ = compute::share_out(
        sampler_.device(), mixtures_.size(), compute::Deliver::to_all_ranks,
        [&](compute::Queue& /*queue*/, std::size_t g) { return adapted(g, found, step, squared); });
    times_.add("statistics", watch.seconds());
  }

  Mixture adapted(std::size_t group, const BatchResult& found, int step, bool squared) const {
    Mixture mixture = mixtures_[group];
    if (found.knot_sums[group].empty()) return mixture;
    const Moments& moments = found.moments[group];
    const double points = static_cast<double>(found.points) * mixture.probability;
    mixture.adapt(found.knot_sums[group], points, squared);
    if (step < 2 || moments.nonzero <= 100) return mixture;
    if (sampler_.has_cheap_estimate(group))
      mixture.screening_level = screening_share * moments.magnitude / static_cast<double>(found.points);
    // Every channel's density is worked out for every point, so they should cost about as much as the
    // amplitude.
    const auto dimensions = static_cast<double>(mixture.dimensions());
    const double affordable = sampler_.operations(group) / (1500 * dimensions);
    // Where the weights are still uneven, more channels earn their keep.
    const double spread = std::sqrt(moments.magnitude2 * points) / moments.magnitude;
    mixture.prune(static_cast<std::size_t>(std::max({affordable, dimensions * std::min(spread, 2.5),
                                                     0.65 * static_cast<double>(mixture.channels.size())})));
    return mixture;
  }

  void refuse_divergence(const BatchResult& found, const Moments& total) const {
    if (total.on_pole < 3e-3 * total.magnitude) return;
    const std::size_t worst =
        std::ranges::max_element(found.moments, {}, &Moments::on_pole) - found.moments.begin();
    const SubprocessGroup& group = problem_.groups[worst];
    const auto [legs, mass2] = group.poles[static_cast<std::size_t>(found.moments[worst].pole) - 1];
    if ((legs & first_legs(2)) == 0 && mass2 > std::pow(group.cuts.rest_mass(legs), 2)) {
      throw InputError(fmt::format(
          "the cross section diverges: in '{}', a particle of {:.6g} GeV is on shell but has no width",
          group.name, std::sqrt(mass2)));
    }
    if (problem_.is_decay())
      throw InputError("the decay '" + group.name + "' diverges, as a product can be soft or collinear");
    std::vector<std::string> names;
    for (LegSet left = legs; left != 0; left &= left - 1) {
      names.push_back((lowest_leg(left) < 2 ? "the incoming " : "") +
                      problem_.setup.model[group.diagrams.legs[lowest_leg(left)]].name);
    }
    throw InputError(fmt::format(
        "the cross section diverges: in '{}', no cut keeps {} from becoming soft or collinear; {}",
        group.name, fmt::join(names, " and "), group.cuts.remedies(legs, (legs & first_legs(2)) != 0)));
  }

  // The survey's size comes from earlier points only: stopping when its own error looked small would bias it.
  void plan_survey(const BatchResult& found, const Moments& total) {
    const auto points = static_cast<double>(found.points);
    double root_mean_square = 0, operations = 0;
    for (std::size_t g = 0; g < mixtures_.size(); ++g) {
      root_mean_square += std::sqrt(found.moments[g].weight2 * mixtures_[g].probability / points);
      operations += found.moments[g].magnitude / total.magnitude * (sampler_.operations(g) + 2e4);
    }
    const double variance = std::pow(root_mean_square * points / total.magnitude, 2) - 1;
    // Weights of both signs also scatter by their signs.
    const double of_signs = 1 - std::pow(total.weight / total.magnitude, 2);
    const double for_error = 1.15 * (variance + of_signs) / (config_.accuracy * config_.accuracy);
    // An excess as small as the share shows only in a sample worth several times 1/share unweighted events.
    const double for_maximum = 3 / std::max(config_.overweight, 1e-4) * (3 + 10 * variance);
    const double affordable = survey_operations / operations *
                              std::max(1.0, std::pow(GeneratorConfig{}.accuracy / config_.accuracy, 2));
    survey_points_ = std::max(2e4, std::min(std::max(for_error, for_maximum), affordable));
  }

  void survey() {
    share_among_groups(0.85, 0.002);
    const BatchResult found = sample(Pass::Goal::survey, survey_points_, "integrating", 0, 1);
    const auto points = static_cast<double>(found.points);
    const Moments total = total_of(found);
    require_valid_weights(tuning_.invalid_points = found.invalid_points, found.points);
    tuning_.total = estimate(total, points);
    tuning_.mean_magnitude = total.magnitude / points;
    tuning_.nonzero_fraction = total.nonzero / points;
    if (!(tuning_.total.error < 0.2 * tuning_.mean_magnitude)) {
      throw Error(
          fmt::format("the integration does not converge: {:.4g} +- {:.2g} pb; check that the cuts remove "
                      "every singularity",
                      tuning_.total.value, tuning_.total.error));
    }
    std::vector<Moments> by_process(problem_.tags.size());
    for (std::size_t g = 0; g < mixtures_.size(); ++g)
      by_process[problem_.groups[g].process].add(found.moments[g]);
    for (const Moments& moments : by_process) tuning_.by_process.push_back(estimate(moments, points));
    // A finite sample understates the tail, so aim well inside the share.
    tuning_.maximum_weight =
        weight_with_excess(found, weight_unit(), total.magnitude, config_.overweight / 3);
    if (tuning_.total.error > 3 * config_.accuracy * tuning_.mean_magnitude) {
      progress_.warn(fmt::format(
          "the cross section's error is {:.2g}%; a smaller accuracy setting allows a longer warm-up",
          100 * tuning_.total.error / tuning_.mean_magnitude));
    }
  }

  const Problem& problem_;
  const GeneratorConfig& config_;
  Sampler& sampler_;
  Progress& progress_;
  StageTimes& times_;
  Tuning tuning_;
  std::vector<Mixture>& mixtures_;
  std::vector<double> importance_;
  std::uint32_t stream_ = 0;
  double mean_magnitude_ = 1;
  double survey_points_ = 1;
  bool is_trained_ = true;  // every group has started from earlier grids, and so needs less
};

}  // namespace

void require_valid_weights(std::uint64_t invalid, std::uint64_t points) {
  // Rounding spoils a point at the very edge of the phase space now and then: under one in a million.
  constexpr double most_invalid_share = 1e-4, always_allowed = 5;
  if (static_cast<double>(invalid) <= always_allowed + most_invalid_share * static_cast<double>(points))
    return;
  throw Error(
      fmt::format("{} of {} points have a weight that is NaN or infinite; check the PDF and the parameters",
                  invalid, points));
}

Tuning warm_up(const Problem& problem, Sampler& sampler, const EarlierMixtures& earlier, Progress& progress,
               StageTimes& times) {
  return WarmUp(problem, sampler, earlier, progress, times).run();
}

}  // namespace femto::generate
