#pragma once

#include <optional>

#include "femto/hgcal/event.hpp"

namespace femto::hgcal {

/// Compares clusters with the particles that made their hits, over any number of events. A cluster belongs to
/// the particle whose hits hold the most of its energy.
class TruthMatch {
 public:
  /// The event needs its hits. `particle` has a number for each, negative for noise.
  void add(const Event& event, std::span<const std::int32_t> particle);

  /// The share of the energy in particles' hits that is in a cluster of their own particle, if there is any.
  std::optional<double> efficiency() const { return matched_share(real_); }
  /// The share of the clusters' energy that is from their own particles, if there is any.
  std::optional<double> purity() const { return matched_share(clustered_); }
  /// Those with no particle's hit.
  std::size_t noise_clusters() const { return noise_clusters_; }

 private:
  std::optional<double> matched_share(double whole) const {
    return whole > 0 ? std::optional(matched_ / whole) : std::nullopt;
  }

  double real_ = 0;
  double clustered_ = 0;
  double matched_ = 0;
  std::size_t noise_clusters_ = 0;
};

}  // namespace femto::hgcal
