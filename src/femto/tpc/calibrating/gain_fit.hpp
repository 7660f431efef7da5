#pragma once

#include <optional>

#include "femto/tpc/calibration.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

/// Measures each pad's gain by its clusters' peaks against the rest of their tracks, and each sector's by the
/// dE/dx of pions near their minimum. A measurement counts as far as its error is small against the spread of
/// the true gains, so that a small sample adds no noise.
class GainFit {
 public:
  explicit GainFit(const Detector& detector);

  /// `own` are the rows of a track's clusters on one half turn.
  void add(const ClusterTable<Viewed>& clusters, std::span<const std::uint32_t> own, double momentum,
           double dedx);

  struct Result {
    std::vector<float> correction;  ///< for each pad
    double spread;                  ///< of the pads' true gains
    double clusters_per_pad;        ///< among the pads that have any
    std::optional<double> mip_charge;
  };
  Result solve() const;

  /// Of the logarithms of a gain's measurements.
  struct Sums {
    double count = 0, sum = 0, squares = 0;
    void add(double value) { ++count, sum += value, squares += value * value; }
  };

 private:
  struct Pion {
    int sector;
    double log_charge;  ///< of dE/dx at the minimum
  };

  Detector detector_;
  std::vector<int> first_pad_;
  std::vector<Sums> pads_;
  std::vector<Pion> pions_;
};

}  // namespace femto::tpc
