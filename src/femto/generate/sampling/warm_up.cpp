// Shares the allowed error and excess among the parts of an integration, and adds up what each finds.

#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/generate/ordered/ring_warm_up.hpp"
#include "femto/generate/sampling/channel_warm_up.hpp"
#include "femto/generate/sampling/grid.hpp"
#include "femto/generate/sampling/integration.hpp"

namespace femto::generate {
namespace {

// A part with the share f of the cross section gets that share of the variance. Its share of the excess
// follows sqrt(f), so that a small part need not know its tail as well as a large one.
PartWarmUp::Goal goal_of(const GeneratorConfig& config, std::span<const double> sizes, std::size_t part) {
  constexpr double worst_accuracy = 0.05, worst_overweight = 0.01;  // that a part is given for being small
  double roots = 0;
  for (const double size : sizes) roots += std::sqrt(size / sum_of(sizes));
  const double root = std::sqrt(sizes[part] / sum_of(sizes));
  return {std::min(config.accuracy / root, std::max(config.accuracy, worst_accuracy)),
          std::min(config.overweight / (root * roots), std::max(config.overweight, worst_overweight))};
}

void add_to(CrossSection& sum, const CrossSection& term) {
  sum = {sum.value + term.value, std::hypot(sum.error, term.error)};
}

void add_survey(Tuning& tuning, const PartWarmUp::Survey& survey) {
  add_to(tuning.total, survey.total);
  for (std::size_t i = 0; i < survey.by_process.size(); ++i)
    add_to(tuning.by_process[i], survey.by_process[i]);
  tuning.mean_magnitude += survey.mean_magnitude;
  tuning.maximum_weight += survey.maximum_weight;
  tuning.invalid_points += survey.invalid_points;
}

void check_result(const Tuning& tuning, const GeneratorConfig& config, Progress& progress) {
  if (tuning.maximum_weight == 0) {
    throw InputError(
        fmt::format("the cross section is zero: none of {} points both passes the cuts and has an "
                    "amplitude and PDFs that do not vanish",
                    tuning.points));
  }
  constexpr double hopeless_error = 0.2, times_the_accuracy = 3;
  if (!(tuning.total.error < hopeless_error * tuning.mean_magnitude)) {
    throw Error(
        fmt::format("the integration does not converge: {:.4g} +- {:.2g} pb; check that the cuts remove "
                    "every singularity",
                    tuning.total.value, tuning.total.error));
  }
  if (tuning.total.error > times_the_accuracy * config.accuracy * tuning.mean_magnitude) {
    progress.warn(fmt::format(
        "the cross section's error is {:.2g}%; a smaller accuracy setting allows a longer warm-up",
        100 * tuning.total.error / tuning.mean_magnitude));
  }
}

}  // namespace

void Integration::warm_up(Progress& progress, StageTimes& times, const Integration* earlier) {
  EarlierMixtures known;
  for (std::size_t g = 0; earlier != nullptr && g < earlier->tuning_.mixtures.size(); ++g) {
    const SubprocessGroup& group = earlier->problem_.groups[g];
    known[{group.process, group.name}] = &earlier->tuning_.mixtures[g];
  }
  Tuning tuning{.rings = std::vector<RingTuning>(rings_.size()),
                .by_process = std::vector<CrossSection>(problem_.tags.size())};
  std::vector<std::unique_ptr<PartWarmUp>> parts;
  parts.push_back(channel_warm_up(problem_, sampler_, tuning.mixtures, known, progress, times));
  for (std::size_t i = 0; i < rings_.size(); ++i)
    parts.push_back(
        ring_warm_up(problem_, rings_[i], tuning.rings[i], first_stream_of(i) + 1, progress, times));

  std::vector<double> sizes;
  sizes.reserve(parts.size());
  for (const auto& part : parts) sizes.push_back(part->explore());
  std::vector<PartWarmUp::Survey> surveys(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (sizes[i] > 0)
      add_survey(tuning, surveys[i] = parts[i]->finish(goal_of(problem_.setup.config, sizes, i)));
    tuning.points += parts[i]->points();
  }
  check_result(tuning, problem_.setup.config, progress);
  tuning.nonzero_fraction = 0;
  for (const PartWarmUp::Survey& survey : surveys)
    tuning.nonzero_fraction += survey.nonzero_fraction * (survey.maximum_weight / tuning.maximum_weight);
  adopt(std::move(tuning));
}

}  // namespace femto::generate
