#pragma once

#include <optional>
#include <string>

#include "femto/tpc/detector.hpp"

namespace femto::tpc {

/// Why a place is outside the detector, if it is. `pad` and `time` may have fractions.
std::optional<std::string> geometry_fault(const Detector& detector, int sector, int row, double pad,
                                          double time);

}  // namespace femto::tpc
