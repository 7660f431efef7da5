#pragma once

#include "femto/core/thread_pool.hpp"
#include "femto/tpc/calibration.hpp"

namespace femto::tpc {

/// How far a reference track is from one of its clusters. z is the distance from the electrode.
struct Residual {
  int sector;
  std::array<double, 3> measured;
  double y, z;          ///< the track's, at the measured x, less the cluster's
  double dy_dx, dz_dx;  ///< of the track
  double weight_y, weight_z;
};

/// Fits the shifts at the nodes of a map by linear least squares. A cluster that is shifted by d lies on its
/// track if
///
///     d_y - (dy/dx) d_x = residual in y   and   d_z - (dz/dx) d_x = residual in z,
///
/// so tracks at different angles tell d_x from the others. The sectors of a side are first fitted together,
/// and then each one's difference from them. How stiff that difference is to be is learnt by fitting half of
/// the tracks and predicting the rest: with few tracks the sectors stay alike, and with many they are free.
class DistortionFit {
 public:
  DistortionFit(const Detector& detector, const std::array<int, 3>& nodes);

  /// The residuals of one track.
  void add(std::span<const Residual> residuals);

  struct Result {
    double velocity_factor;  ///< takes up the part of d_z that grows with the drift
    DistortionMap map;       ///< for positions measured with that velocity
  };
  Result solve(const ThreadPool& threads) const;

  /// A cell's part of the normal equations, for its eight corners.
  struct Cell {
    enum Pair { xx, xy, xz, yy, zz, pairs };
    std::array<std::array<std::array<double, 8>, 8>, pairs> matrix;
    std::array<std::array<double, 8>, 3> right_side;
  };

 private:
  double velocity_factor() const;

  int sectors_in_side_;
  double drift_length_;
  DistortionMap grid_;
  std::vector<std::array<std::vector<Cell>, 2>> cells_;  // by sector, half of the tracks and lowest node
  std::array<double, 5> line_{};  // the weighted sums of 1, L, L², Δz and L Δz, for the drift L
  std::size_t tracks_ = 0;
};

}  // namespace femto::tpc
