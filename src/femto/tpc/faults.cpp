#include "femto/tpc/faults.hpp"

#include <fmt/format.h>

namespace femto::tpc {

std::optional<std::string> geometry_fault(const Detector& detector, int sector, int row, double pad,
                                          double time) {
  if (sector >= detector.all_sectors())
    return fmt::format("sector {} is outside the geometry's 0 to {}", sector, detector.all_sectors() - 1);
  if (row >= std::ssize(detector.rows))
    return fmt::format("pad row {} is outside the geometry's 0 to {}", row, detector.rows.size() - 1);
  if (pad > detector.rows[row].pads - 0.5)
    return fmt::format("pad {} is outside pad row {}'s 0 to {}", pad, row, detector.rows[row].pads - 1);
  if (time >= detector.readout.time_bins)
    return fmt::format("time bin {} is outside the frame's 0 to {}", time, detector.readout.time_bins - 1);
  return std::nullopt;
}

}  // namespace femto::tpc
