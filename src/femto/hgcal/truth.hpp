#pragma once

#include "femto/hgcal/event.hpp"

namespace femto::hgcal {

/// Compares clusters with the particles that made their hits, over any number of events. A cluster belongs to
/// the particle whose hits hold the most of its energy.
class TruthMatch {
 public:
  /// The event needs its hits. `particle` has a number for each, negative for noise.
  void add(const Event& event, std::span<const std::int32_t> particle);

  /// The share of the energy in particles' hits that is in a cluster of their own particle.
  double efficiency() const { return real_ > 0 ? matched_ / real_ : 1; }
  /// The share of the clusters' energy that is from their own particles.
  double purity() const { return clustered_ > 0 ? matched_ / clustered_ : 1; }
  /// Those with no particle's hit.
  std::size_t noise_clusters() const { return noise_clusters_; }

 private:
  double real_ = 0;
  double clustered_ = 0;
  double matched_ = 0;
  std::size_t noise_clusters_ = 0;
};

}  // namespace femto::hgcal
