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
};

/// With the detector's drift velocity, this is all that changes while its geometry stays.
struct Calibration {
  PadCalibration pads;
  DistortionMap distortion;
};

}  // namespace femto::tpc
