#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "femto/generate/ordered/ring_sampler.hpp"
#include "femto/generate/sampling/interleaving.hpp"
#include "femto/generate/sampling/part_warm_up.hpp"
#include "femto/generate/sampling/sampler.hpp"

namespace femto::generate {

/// What a gridpack keeps of an integration.
struct StoredTuning {
  std::vector<std::string> groups;  ///< by name
  Tuning tuning;
  std::vector<double> probe;  ///< sums of the weights of a few fixed points; empty in version 1
};

/// Some points of a stream, and the events that they gave.
struct EventBatch {
  /// What every rank hears of it.
  struct Counts {
    std::uint64_t points = 0, invalid_points = 0, events = 0;
  };

  Counts counts;
  // On the first rank alone:
  std::vector<HardEvent> events;  ///< in the order of their points
  StageTimes times;
  std::size_t bytes_to_host = 0, bytes_to_device = 0;

  friend void transfer(auto& message, EventBatch& b) {
    message(b.counts, b.events, b.times, b.bytes_to_host, b.bytes_to_device);
  }
};

/// A problem with its samplers, which are first tuned and then give events. Its parts are the groups that
/// have channels, and then each plan of rings.
class Integration {
 public:
  /// A run of points that become events.
  struct Stream {
    std::uint64_t seed = 0;
    std::uint32_t number = 0;
    bool weighted = false;
    bool two_steps = true;
    std::uint64_t next_point = 0;
  };

  Integration(const Device& device, Problem problem, Progress& progress);
  Integration(const Integration&) = delete;
  Integration& operator=(const Integration&) = delete;

  /// Adapts the samplers, then surveys the frozen result for the cross section and the maximum weight.
  /// Channels start from the grids of `earlier` where they fit. Throws `InputError` if the cross section
  /// vanishes or diverges.
  void warm_up(Progress& progress, StageTimes& times, const Integration* earlier = nullptr);
  /// Whether a tuning's rings are those of this problem.
  bool has_rings_of(const Tuning& tuning) const;
  /// Takes a tuning that fits the problem.
  void adopt(Tuning tuning);

  /// Sums that change if anything in the integrand does.
  std::vector<double> probe() const;
  StoredTuning stored() const;

  /// Hands `take` the batches that follow the stream's `next_point`, in order and on every rank, for as long
  /// as `missing` says that more events are wanted. The events of a stream do not depend on how it is cut
  /// into calls.
  void draw_events(Stream& stream, const std::function<std::uint64_t()>& missing,
                   const std::function<void(EventBatch&)>& take) const;

  const Device& device() const { return sampler_.device(); }
  const Problem& problem() const { return problem_; }
  const Tuning& tuning() const { return tuning_; }

 private:
  // The streams of the decays lie far below.
  static std::uint32_t first_stream_of(std::size_t ring) {
    return static_cast<std::uint32_t>(ring + 1) << 16;
  }

  EventBatch run_batch(compute::Queue& queue, const Stream& stream, const Interleaving& parts,
                       BatchCutter::Interval cut) const;

  Problem problem_;
  std::vector<QcdInputs> qcd_;
  Sampler sampler_;
  std::deque<RingSampler> rings_;
  Tuning tuning_;
};

}  // namespace femto::generate
