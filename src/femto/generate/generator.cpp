#include "femto/generate/generator.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/sampling/gridpack.hpp"
#include "femto/generate/sampling/warm_up.hpp"

namespace femto::generate {

struct Generator::State {
  State(const Device& device, GeneratorConfig config, Progress& progress)
      : problem(std::move(config), device, progress), sampler(device, problem, progress) {
    warm_up_times.add("setup", watch.seconds());
  }

  void freeze(Tuning found) {
    tuning = std::move(found);
    sampler.use(tuning.mixtures);
    info = {problem.config,        problem.beams,         tuning.total,       {},
            tuning.mean_magnitude, tuning.maximum_weight, problem.variations, problem.subprocess_count,
            tuning.points};
    for (std::size_t i = 0; i < problem.tags.size(); ++i)
      info.processes.emplace_back(problem.tags[i], tuning.by_process[i]);
  }

  Stopwatch watch;
  StageTimes warm_up_times;
  Problem problem;
  Sampler sampler;
  Tuning tuning;
  RunInfo info;
};

Generator::Generator(const Device& device, GeneratorConfig config, Progress& progress) {
  const auto state = std::make_shared<State>(device, std::move(config), progress);
  state->freeze(warm_up(state->problem, state->sampler, progress, state->warm_up_times));
  state_ = state;
}

Generator Generator::from_gridpack(const Device& device, const std::filesystem::path& file,
                                   Progress& progress) {
  const Gridpack pack(file);
  const auto state = std::make_shared<State>(device, pack.config(), progress);
  state->freeze(pack.tuning_for(state->problem));
  return Generator(state);
}

std::string Generator::gridpack() const { return Gridpack::pack(state_->problem, state_->tuning); }

const RunInfo& Generator::info() const { return state_->info; }

const StageTimes& Generator::warm_up_times() const { return state_->warm_up_times; }

EventSummary Generator::generate(const EventRequest& request,
                                 const std::function<void(std::span<Event>)>& take,
                                 Progress& progress) const {
  if (request.events > EventRequest::max_events)
    throw InputError(fmt::format("at most {} events can be made in one run", EventRequest::max_events));
  const Tuning& tuning = state_->tuning;
  const std::string norm = to_lower(info().config.run.word("event_norm"));
  if (request.weighted && norm != "average")
    throw InputError(
        "weighted events need event_norm = average, the only one that a Les Houches file can declare for "
        "them");
  const double mean_weight =
      norm == "unity" ? 1 : tuning.mean_magnitude / (norm == "sum" ? static_cast<double>(request.events) : 1);
  const double efficiency =
      request.weighted ? tuning.nonzero_fraction
                       : std::min(tuning.mean_magnitude / tuning.maximum_weight, tuning.nonzero_fraction);

  EventSummary summary;
  std::uint64_t points_run = 0;
  double excess = 0;
  const auto points_wanted = [&] {
    const auto missing = static_cast<double>(request.events - summary.events);
    return missing == 0
               ? 0
               : points_run + static_cast<std::uint64_t>((missing + 2 * std::sqrt(missing) + 4) / efficiency);
  };
  const auto keep = [&](BatchResult& batch) {
    std::vector<Event> events;
    events.reserve(batch.events.size());
    for (auto& [point, event] :
         std::span(batch.events)
             .first(std::min<std::uint64_t>(batch.events.size(), request.events - summary.events))) {
      const double size = std::abs(event.weight);
      const double factor =
          mean_weight * (request.weighted ? tuning.nonzero_fraction / tuning.mean_magnitude : 1 / size);
      if (!request.weighted) excess += std::max(size / tuning.maximum_weight - 1, 0.0);
      event.weight = request.weighted ? factor * event.weight : std::copysign(mean_weight, event.weight);
      for (double& weight : event.variation_weights) weight *= factor;
      events.push_back(std::move(event));
      summary.points_tried = point + 1;
    }
    points_run += batch.points;
    summary.events += events.size();
    summary.times.add(batch.times);
    summary.bytes_to_host += batch.bytes_to_host;
    summary.bytes_to_device += batch.bytes_to_device;
    if (!events.empty()) take(events);
    progress.update("generating", static_cast<double>(summary.events) / static_cast<double>(request.events));
    if (static_cast<double>(points_run) * efficiency > 100 * static_cast<double>(summary.events + 100)) {
      throw Error(
          "events come far more slowly than the warm-up promised; its settings and grids do not belong "
          "together");
    }
    return summary.events < request.events;
  };
  // Stream 0 is the events' own; the warm-up uses the others.
  state_->sampler.run({Pass::Goal::events, request.seed, 0, request.weighted ? 0 : tuning.maximum_weight,
                       request.two_steps, efficiency},
                      points_wanted, keep);

  summary.overweight_fraction = excess > 0 ? excess / (excess + static_cast<double>(summary.events)) : 0;
  return summary;
}

}  // namespace femto::generate
