#pragma once

// A transport program such as Geant4 gives a point for each step, and so several in one pad row. The tracker
// takes one hit from each row, and would make further tracks of the rest.

#include <span>
#include <vector>

#include "femto/tpc/detector.hpp"
#include "femto/tpc/device_tables.hpp"

namespace femto::tpc {

/// All empty, if each point is a crossing of its own.
struct RowCrossings {
  std::vector<Hit> hits;  ///< at the mean position of their points, and with the sum of their charges
  std::vector<std::uint32_t> first_point, hit_of_point;
};

/// Joins the points that follow each other through a pad row.
RowCrossings find_row_crossings(const Detector& detector, std::span<const Hit> points);

}  // namespace femto::tpc
