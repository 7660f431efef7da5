#pragma once

#include <cstdint>

namespace femto::hgcal {

/// A row for each shower (in CMSSW, a trackster), by its seed's plane and then row. docs/hgcal-showers.md
/// defines the columns.
template <template <class> class Column>
struct ShowerTable {
  Column<std::uint32_t> seed, clusters;
  Column<float> energy, em_energy, x, y, z, axis_x, axis_y, axis_z, lambda_1, lambda_2, lambda_3;
  Column<float> clean_x, clean_y, clean_z, time, time_error, local_time, local_time_error;

  void visit(auto column) {
    zip([&](const char*, auto& values) { column(values); }, *this);
  }
  /// Calls `each(name, columns...)` for each column of some tables.
  static void zip(auto each, auto&... t) {
    each("seed", t.seed...), each("clusters", t.clusters...), each("energy", t.energy...),
        each("em_energy", t.em_energy...);
    each("x", t.x...), each("y", t.y...), each("z", t.z...);
    each("axis_x", t.axis_x...), each("axis_y", t.axis_y...), each("axis_z", t.axis_z...);
    each("lambda_1", t.lambda_1...), each("lambda_2", t.lambda_2...), each("lambda_3", t.lambda_3...);
    each("clean_x", t.clean_x...), each("clean_y", t.clean_y...), each("clean_z", t.clean_z...);
    each("time", t.time...), each("time_error", t.time_error...);
    each("local_time", t.local_time...), each("local_time_error", t.local_time_error...);
  }
};

}  // namespace femto::hgcal
