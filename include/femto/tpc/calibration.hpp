#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "femto/tpc/detector.hpp"

namespace femto::tpc {

/// A value for each pad, in the order of sector, row and pad; or none.
struct PadCalibration {
  std::vector<float> correction;    ///< multiplies the pad's charge
  std::vector<std::uint8_t> noisy;  ///< 1 for a pad that yields no peaks

  /// From a table `sector,row,pad[,correction][,noisy]`. Pads that it does not list are normal.
  static PadCalibration read(const std::filesystem::path& file, const Detector& detector);
  void check(const Detector& detector) const;
};

/// What to add to a measured position to get the true one, at the nodes of an even grid in a sector's frame.
struct DistortionMap {
  struct Axis {
    float first = 0, step = 1;
    int nodes = 1;
  };
  int sectors = 0;           ///< 0 for no map, 1 if all sectors share it, or the number of all sectors
  std::array<Axis, 3> axes;  ///< x, y and |z|
  std::vector<float> shift;  ///< dx, dy and d|z| of each node, in the order of sector, x, y and |z|

  /// From a table `[sector,]x,y,z,dx,dy,dz` with a row for each node, in any order.
  static DistortionMap read(const std::filesystem::path& file, const Detector& detector);
  void check(const Detector& detector) const;

  /// Interpolated as the tracker does it. There must be a map.
  std::array<double, 3> at(int sector, const std::array<double, 3>& position) const;
  /// The position of a node, counted as in `shift`.
  std::array<double, 3> node_position(std::size_t node) const;
  std::size_t nodes_in_sector() const {
    return std::size_t{1} * axes[0].nodes * axes[1].nodes * axes[2].nodes;
  }

  /// A map of zeros for each sector, on a grid that covers the pads and the drift.
  static DistortionMap covering(const Detector& detector, const std::array<int, 3>& nodes);
};

/// With the detector's drift velocity, this is all that changes while its geometry stays.
struct Calibration {
  PadCalibration pads;
  DistortionMap distortion;

  /// With the parts that this lacks read from the files that the detector names, if it does.
  Calibration completed(const Detector& detector) const;
};

}  // namespace femto::tpc
