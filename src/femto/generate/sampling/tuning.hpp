#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "femto/generate/event.hpp"
#include "femto/generate/ordered/ring_tuning.hpp"
#include "femto/generate/sampling/kernels/statistics.hpp"

namespace femto::generate {

/// How the points of one subprocess group are drawn.
struct Mixture {
  /// With flat grids and equal probabilities.
  static Mixture untrained(std::vector<Channel> channels, int dimensions);

  /// Takes over the grids and probabilities of the channels that have the same form, whatever their masses
  /// and widths. Returns whether those make up most of the earlier mixture.
  bool inherit(const Mixture& earlier);

  /// Moves the grids and the channels' probabilities towards the shares that `SumOnKnots` found for the
  /// magnitudes, or for their squares.
  void adapt(std::span<const KnotSums> sums, double points, bool squared);

  /// Drops the least used channels, down to `count`, and any that are hardly used at all.
  void prune(std::size_t count);

  friend void transfer(auto& message, Mixture& m) {
    message(m.probability, m.channels, m.channel_probabilities, m.grids, m.screening_level);
  }

  std::size_t dimensions() const { return grids.size() / GridShape::size / channels.size(); }

  double probability = 1;  ///< of the group
  std::vector<Channel> channels;
  std::vector<double> channel_probabilities;
  std::vector<double> grids;
  double screening_level = 0;  ///< in pb, for `Screen`; 0 if the points are not screened
};

/// All that the warm-up finds. It is frozen before any event is kept.
struct Tuning {
  /// That of the groups with channels, and then that of each plan of rings. They add up to `maximum_weight`.
  std::vector<double> maxima_of_parts() const;

  std::vector<Mixture> mixtures;  ///< of the groups that have channels
  std::vector<RingTuning> rings;
  double maximum_weight = 0;
  CrossSection total;
  std::vector<CrossSection> by_process;
  double mean_magnitude = 0;  ///< the cross section with negative parts counted as positive
  double nonzero_fraction = 1;
  std::uint64_t points = 0;
  std::uint64_t invalid_points = 0;  ///< of the survey
};

}  // namespace femto::generate
