#pragma once

#include <optional>

#include "femto/tpc/detector.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

struct EvaluationConfig {
  // A findable particle.
  int min_rows = 70;
  double min_pt = 0.15, max_eta = 0.9;

  int min_clusters = 20;     ///< of a track that counts
  double min_purity = 0.75;  ///< of a track that matches a particle; over a half
  int long_clusters = 70;
};

/// For each cluster. `particle` and `track` are rows of their tables, or -1.
struct ClusterTruth {
  std::span<const std::uint8_t> row;
  std::span<const std::int32_t> particle, track;
};

struct Fraction {
  std::size_t part = 0, whole = 0;

  void add(bool is_part) { part += is_part, ++whole; }
  std::optional<double> value() const {
    return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
  }
};

struct Spread {
  std::size_t count;
  double median;
  double width;  ///< half of the range from 15.87% to 84.13%
  double rms;
};

struct Evaluation {
  Fraction primaries, secondaries;  ///< the efficiencies
  Fraction clones, fakes, long_fakes;
  Fraction attached;  ///< clusters that are on a track
  /// Of the best matches to findable primaries: pT/pt_in - 1, for all and for 0.8 to 1.25 GeV.
  std::optional<Spread> pt_resolution, pt_resolution_1gev;
  /// Likewise, for y, z, sin_phi, tgl and q_over_pt; each only if the tables have the columns for it.
  std::array<std::optional<Spread>, 5> pulls;
};

/// Compares tracks with the truth, by the definitions of docs/tpc-simulation.md. Of the particles it needs
/// `kind`, `pt`, `eta` and `pt_in`, and of the tracks `q_over_pt`. Throws `RowError` for a cluster that
/// points outside a table.
Evaluation evaluate(const Detector& detector, const ClusterTruth& clusters, const Particles& particles,
                    const Tracks& tracks, const EvaluationConfig& config = {});

}  // namespace femto::tpc
