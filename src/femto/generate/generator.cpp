#include "femto/generate/generator.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include <fmt/format.h>

#include "femto/core/broadcast.hpp"
#include "femto/generate/decays/decay_table.hpp"
#include "femto/generate/decays/decayer.hpp"
#include "femto/generate/decays/lifetimes.hpp"
#include "femto/generate/sampling/gridpack.hpp"

namespace femto::generate {
namespace {

/// All that can be known, and so be wrong, without integrating.
struct CheckedRun {
  CheckedRun(const Device& device, GeneratorConfig config, const std::map<std::string, double>& known_widths,
             Progress& progress) {
    config.seed = storable_seed(config.seed);
    RunSetup setup(std::move(config), device, progress);
    setup.config.obstacles.attempt([&] { const Lifetimes checked(setup); });
    setup.config.obstacles.attempt([&] { decays = DecayTable(setup, known_widths, device, progress); });
    for (const DecayTable::ModeSet& set : decays.mode_sets()) {
      setup.config.obstacles.attempt([&] { decay_problems.push_back(decay_problem(setup, set, device)); },
                                     "MadSpin: ");
    }
    production.emplace(std::move(setup), decays.summary(), device, progress);
  }

  static Problem decay_problem(const RunSetup& setup, const DecayTable::ModeSet& set, const Device& device) {
    // A particle that is made alone can only leave its mass shell if both beams can give way.
    const bool is_pinned =
        !(setup.beams[0].has_pdf && setup.beams[1].has_pdf) &&
        std::ranges::any_of(setup.processes, [](const Process& p) { return p.outgoing.size() == 1; });
    return {setup, set.modes, is_pinned || setup.config.madspin.mode != DecayConfig::Mode::full, device};
  }

  DecayTable decays;
  std::vector<Problem> decay_problems;
  std::optional<Problem> production;
};

RunInfo info_of(const Problem& problem) {
  RunInfo info{.config = problem.setup.config,
               .beams = problem.setup.beams,
               .variations = problem.setup.variations,
               .subprocesses = problem.subprocess_count};
  for (const ModelPoint& point : problem.setup.points)
    info.variations.push_back({.point = point.name, .changes = point.changes});
  return info;
}

/// The cross sections that the weights of the reweighting points add up to.
class ReweightedSums {
 public:
  /// `weight` is the event's, in units that make its mean the cross section.
  void add(double weight, const std::vector<double>& factors) {
    sums_.resize(factors.size()), squares_.resize(factors.size());
    for (std::size_t i = 0; i < factors.size(); ++i)
      sums_[i] += weight * factors[i], squares_[i] += std::pow(weight * factors[i], 2);
    ++events_;
  }

  /// `share` is the relative error of the run's own integral.
  std::vector<CrossSection> results(double share) const {
    std::vector<CrossSection> all;
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      const double mean = sums_[i] / events_,
                   variance = std::max(squares_[i] / events_ - mean * mean, 0.0) / events_;
      all.push_back({mean, std::hypot(std::sqrt(variance), share * mean)});
    }
    return all;
  }

 private:
  std::vector<double> sums_, squares_;
  double events_ = 0;
};

}  // namespace

struct Generator::State {
  /// Without a gridpack, everything is warmed up.
  State(const Device& device, GeneratorConfig config, const Gridpack* pack, Progress& progress,
        const State* earlier = nullptr) {
    Stopwatch watch;
    CheckedRun run(device, std::move(config), pack != nullptr ? pack->integrated_widths : integrated_widths,
                   progress);
    integrated_widths = run.decays.integrated_widths();
    integrations.emplace_back(device, std::move(*run.production), progress);
    for (std::size_t i = 0; i < run.decay_problems.size(); ++i) {
      const Integration& decay =
          integrations.emplace_back(device, std::move(run.decay_problems[i]), progress);
      const DecayTable::ModeSet& set = run.decays.mode_sets()[i];
      decay_sources.push_back({&decay, decay.problem().setup.model[set.parent].pdg, set.option});
    }
    warm_up_times.add("setup", watch.seconds());
    for (std::size_t i = 0; i < integrations.size(); ++i) {
      pack != nullptr
          ? pack->restore(i, integrations[i], progress, warm_up_times)
          : integrations[i].warm_up(
                progress, warm_up_times,
                earlier != nullptr && i < earlier->integrations.size() ? &earlier->integrations[i] : nullptr);
    }

    const Tuning& tuning = production().tuning();
    info = info_of(production().problem());
    info.cross_section = tuning.total;
    info.mean_weight_size = tuning.mean_magnitude;
    info.maximum_weight = tuning.maximum_weight;
    info.warm_up_points = tuning.points;
    info.invalid_points = tuning.invalid_points;
    for (std::size_t i = 0; i < tuning.by_process.size(); ++i)
      info.processes.emplace_back(production().problem().tags[i], tuning.by_process[i]);
  }

  const Integration& production() const { return integrations.front(); }

  std::deque<Integration> integrations;  // of the production, and then of each set of decay modes
  std::vector<Decayer::Source> decay_sources;
  std::map<std::string, double> integrated_widths;
  StageTimes warm_up_times;
  RunInfo info;
};

Generator::Generator(const Device& device, GeneratorConfig config, Progress& progress)
    : state_(std::make_shared<State>(device, std::move(config), nullptr, progress)) {}

Generator::Generator(const Device& device, GeneratorConfig config, const Generator& earlier,
                     Progress& progress)
    : state_(std::make_shared<State>(device, std::move(config), nullptr, progress, earlier.state_.get())) {}

RunInfo Generator::dry_run(const Device& device, GeneratorConfig config, Progress& progress) {
  return info_of(*CheckedRun(device, std::move(config), {}, progress).production);
}

Generator Generator::from_gridpack(const Device& device, const std::filesystem::path& file,
                                   Progress& progress) {
  const Gridpack pack = Gridpack::read(file);
  return Generator(std::make_shared<State>(device, pack.config, &pack, progress));
}

std::string Generator::gridpack() const {
  Gridpack pack{.config = info().config,
                .pdf_checksum = Gridpack::checksum_of(state_->production().problem().setup),
                .integrated_widths = state_->integrated_widths};
  for (const Integration& integration : state_->integrations) pack.tunings.push_back(integration.stored());
  return pack.bytes();
}

const Device& Generator::device() const { return state_->production().device(); }
const RunInfo& Generator::info() const { return state_->info; }

const StageTimes& Generator::warm_up_times() const { return state_->warm_up_times; }

EventSummary Generator::generate(const EventRequest& request,
                                 const std::function<void(std::span<Event>)>& take,
                                 Progress& progress) const {
  if (request.events > EventRequest::max_events)
    throw InputError(fmt::format("at most {} events can be made in one run", EventRequest::max_events));
  const Tuning& tuning = state_->production().tuning();
  const GeneratorConfig& config = info().config;
  const std::string& norm = config.run.event_norm;
  if (request.weighted && norm != "average") {
    throw InputError(
        "weighted events need event_norm = average, the only one that a Les Houches file can declare for "
        "them");
  }
  if (norm != "average" && tuning.mean_magnitude - tuning.total.value > tuning.total.error) {
    progress.warn(
        "some weights are negative, and Pythia 8 takes the cross section of such a file rightly only with "
        "event_norm = average");
  }
  const double mean_weight =
      norm == "unity" ? 1 : tuning.mean_magnitude / (norm == "sum" ? static_cast<double>(request.events) : 1);

  // Stream 0 is the events' own. The dice for their decays and lifetimes have another seed, and so are apart.
  Integration::Stream stream{storable_seed(request.seed), 0, request.weighted, request.two_steps};
  Decayer decayer(state_->decay_sources, info().beams, stream.seed);
  EventSummary summary;
  double excess = 0;
  const Lifetimes lifetimes(state_->production().problem().setup);
  ReweightedSums reweighted;
  const auto finish = [&](HardEvent& hard) {
    Event& event = hard.event;
    Dice dice(~stream.seed, hard.point);
    const std::vector<SpinDensities> decays = decayer.decay(hard, dice);
    const double size = std::abs(event.weight);
    const double factor =
        mean_weight * (request.weighted ? tuning.nonzero_fraction / tuning.mean_magnitude : 1 / size);
    if (!request.weighted) excess += std::max(size / tuning.maximum_weight - 1, 0.0);
    event.weight = request.weighted ? factor * event.weight : std::copysign(mean_weight, event.weight);
    for (double& weight : event.variation_weights) weight *= factor;
    std::vector<double> factors;
    if (!config.reweighting.empty()) {
      factors = reweighting_factors(
          {&state_->production().problem().groups[hard.group].basis, std::move(hard.densities)}, decays);
      reweighted.add(event.weight * tuning.mean_magnitude / mean_weight, factors);
    }
    lifetimes.draw(event, dice,
                   factors);  // afterwards, since their factors average to 1 and would only add noise
    for (const double each : factors) event.variation_weights.push_back(each * event.weight);
    summary.points_tried = hard.point + 1;
    return std::move(event);
  };
  const auto missing = [&] { return request.events - summary.events; };
  const Ranks& ranks = state_->production().device().ranks();
  state_->production().draw_events(stream, missing, [&](EventBatch& batch) {
    const std::uint64_t count = std::min(batch.counts.events, missing());
    std::vector<Event> events(ranks.rank() == 0 ? count : 0);
    for (std::size_t i = 0; i < events.size(); ++i) events[i] = finish(batch.events[i]);
    ranks.rank() == 0 ? decayer.dismiss_helpers() : decayer.help_until_done();
    summary.events += count;
    summary.invalid_points += batch.counts.invalid_points;
    summary.times.add(batch.times);
    summary.bytes_to_host += batch.bytes_to_host;
    summary.bytes_to_device += batch.bytes_to_device;
    if (count > 0) take(events);
    progress.update("generating", static_cast<double>(summary.events) / static_cast<double>(request.events));
  });

  summary.times.add(decayer.times());
  summary.reweighted = reweighted.results(tuning.total.error / tuning.mean_magnitude);
  summary.overweight_fraction = excess > 0 ? excess / (excess + static_cast<double>(summary.events)) : 0;
  return from_first_rank(ranks, std::move(summary));
}

std::vector<Event> Generator::operator()(const EventRequest& request, Progress& progress) const {
  std::vector<Event> all;
  generate(
      request, [&](std::span<Event> events) { std::ranges::move(events, std::back_inserter(all)); },
      progress);
  return all;
}

}  // namespace femto::generate
