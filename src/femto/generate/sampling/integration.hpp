#pragma once

#include <functional>
#include <span>
#include <vector>

#include "femto/generate/sampling/sampler.hpp"

namespace femto::generate {

/// What a gridpack keeps of an integration.
struct StoredTuning {
  std::vector<std::string> groups;  ///< by name
  Tuning tuning;
  std::vector<double> probe;  ///< each group's sum of the weights of a few fixed points; empty in version 1
};

/// A problem with its sampler, which is first tuned and then gives events.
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

  /// It starts from the grids of `earlier` where they fit.
  void warm_up(Progress& progress, StageTimes& times, const Integration* earlier = nullptr);
  /// Takes a tuning whose mixtures fit the problem's groups.
  void adopt(Tuning tuning);

  /// Sums that change if anything in the integrand does.
  std::vector<double> probe() const;
  StoredTuning stored() const;

  /// Hands `take` the batches that follow the stream's `next_point`, in order, for as long as `missing` says
  /// that more events are wanted. The events of a stream do not depend on how it is cut into calls.
  void draw_events(Stream& stream, const std::function<std::uint64_t()>& missing,
                   const std::function<void(BatchResult&)>& take) const;

  const Problem& problem() const { return problem_; }
  const Tuning& tuning() const { return tuning_; }

 private:
  Problem problem_;
  Sampler sampler_;
  Tuning tuning_;
};

}  // namespace femto::generate
