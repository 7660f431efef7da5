#pragma once

// The tables that pass between the stages of the reconstruction.

#include "femto/hgcal/conditions_view.hpp"

namespace femto::hgcal {

/// As `RawHits`.
struct RawColumns {
  Span<const std::uint32_t> detid;
  Span<const std::uint8_t> tdc;
  Span<const std::uint16_t> counts;
  Span<const std::int32_t> toa;
  Span<const float> energy, time, x, y, z;

  /// Hits with positions of their own may lie behind the geometry's last layer.
  FEMTO_INLINE int layers(const ConditionsView& conditions) const {
    return z.empty() ? static_cast<int>(conditions.layers.size())
                     : conditions.em_layers + most_section_layers;
  }
};

/// A row for each raw hit.
struct CalibratedColumns {
  Span<float> x, y, energy;
  Span<float> sigma;  ///< as the seed test takes it
  Span<float> time;
  Span<float> time_weight;  ///< 1/σ², or 0 for a hit whose time is no part of its cluster's
  Span<std::uint32_t> is_selected;
  void visit(auto column) {
    column(x), column(y), column(energy), column(sigma), column(time), column(time_weight),
        column(is_selected);
  }
};

/// A row for each hit that passes the noise cut.
struct SelectedColumns {
  Columns<float> position = Columns<float>::of(2);  ///< x and y, or η and φ
  Span<float> energy, sigma;
  Span<std::uint32_t> detid, set;
  void visit(auto column) { column(position), column(energy), column(sigma), column(detid), column(set); }
};

struct ClusterColumns {
  Span<std::uint32_t> seed;  ///< among the raw hits
  Span<std::uint32_t> hits;
  Span<float> energy, x, y, time, time_error, radius;
  void visit(auto column) {
    column(seed), column(hits), column(energy), column(x), column(y), column(time), column(time_error),
        column(radius);
  }
};

}  // namespace femto::hgcal
