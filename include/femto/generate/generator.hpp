#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "femto/compute/algorithm_shape.hpp"
#include "femto/core/timing.hpp"
#include "femto/generate/config.hpp"
#include "femto/generate/event.hpp"

namespace femto::generate {

/// What is known of a sample before its first event.
struct RunInfo {
  GeneratorConfig config;  ///< with every default and automatic width as it was settled
  std::array<Beam, 2> beams;
  CrossSection cross_section;
  std::vector<std::pair<int, CrossSection>> processes;  ///< by tag
  double mean_weight_size = 0;  ///< in pb; the cross section, unless some weights are negative
  double maximum_weight = 0;
  std::vector<Variation> variations;
  std::size_t subprocesses = 0;
  std::uint64_t warm_up_points = 0;
  std::uint64_t invalid_points = 0;  ///< of the survey, whose weight was NaN or infinite and was taken as 0
};

/// In a run card `iseed = 0` means "pick one", so the seed 0 goes by another number, which no 32-bit seed
/// has.
constexpr std::uint64_t storable_seed(std::uint64_t seed) {
  return seed != 0 ? seed : std::uint64_t{1} << 32;
}

struct EventRequest {
  static constexpr std::uint64_t max_events = std::uint64_t{1} << 40;

  std::uint64_t events = 10000;
  std::uint64_t seed = 1;
  bool weighted = false;  ///< with no rejection against the maximum weight
  bool two_steps = true;  ///< reject first with a cheap bound on the weight; the events are the same without
};

struct EventSummary {
  std::uint64_t events = 0;
  std::uint64_t points_tried = 0;
  std::uint64_t invalid_points = 0;
  /// The share of the cross section that lay above the maximum weight. Those events get the weight of the
  /// rest.
  double overweight_fraction = 0;
  std::vector<CrossSection> reweighted;  ///< at each reweighting point, as the events' weights give it
  StageTimes times;                      ///< summed over the threads
  std::size_t bytes_to_host = 0;
  std::size_t bytes_to_device = 0;

  friend void transfer(auto& message, EventSummary& s) {
    message(s.events, s.points_tried, s.invalid_points, s.overweight_fraction, s.reweighted, s.times,
            s.bytes_to_host, s.bytes_to_device);
  }
};

/// Leading-order events. Constructing one integrates the processes and freezes all that it has learnt; the
/// events are then a function of their seed alone, and the first N do not depend on how many are asked for.
class Generator {
 public:
  Generator(const Device& device, GeneratorConfig config, Progress& progress = Progress::silent());

  /// The same, starting from the grids of a run with other parameters, such as the last point of a scan.
  Generator(const Device& device, GeneratorConfig config, const Generator& earlier,
            Progress& progress = Progress::silent());

  /// Finds the subprocesses and checks every setting, without integrating, so the result has no cross
  /// section. Like the constructor, it throws a `Refusal` that lists every obstacle.
  static RunInfo dry_run(const Device& device, GeneratorConfig config,
                         Progress& progress = Progress::silent());

  /// Starts from a stored warm-up.
  static Generator from_gridpack(const Device& device, const std::filesystem::path& file,
                                 Progress& progress = Progress::silent());
  /// The contents of such a file.
  std::string gridpack() const;

  const Device& device() const;
  const GeneratorConfig& config() const { return info().config; }
  const RunInfo& info() const;
  const StageTimes& warm_up_times() const;

  /// Hands `take` exactly the events asked for, in order and in pieces, on the calling thread. It may move
  /// from them. Under MPI every rank is called as often, but only the first is given the events.
  EventSummary generate(const EventRequest& request, const std::function<void(std::span<Event>)>& take,
                        Progress& progress = Progress::silent()) const;
  /// The same events all at once, for a sample that fits in memory.
  std::vector<Event> operator()(const EventRequest& request, Progress& progress = Progress::silent()) const;

 private:
  struct State;
  explicit Generator(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};
static_assert(compute::Algorithm<Generator, GeneratorConfig, EventRequest>);

}  // namespace femto::generate
