#pragma once

// Reads the grid of hits, with another hit or window in each lane.

#include <cstddef>

#include "femto/tpc/kernels/hits.hpp"
#include "femto/tpc/kernels/kalman.hpp"

namespace femto::tpc {

template <class Record>
class RecordLanes {
 public:
  static_assert(sizeof(Record) == 4 * sizeof(float));
  FEMTO_INLINE RecordLanes(Span<Record> records, Ints index) : records_(records), first_(index * 4) {}

 protected:
  FEMTO_INLINE Floats field(std::size_t offset) const {
    const std::size_t floats_before = offset / sizeof(float);
    const float* const first = reinterpret_cast<const float*>(records_.address()) + floats_before;
    return gather(Span<const float>(first, 4 * records_.size()), first_);
  }

 private:
  Span<Record> records_;
  Ints first_;
};

struct MeasurementLanes : RecordLanes<Measurement> {
  FEMTO_INLINE MeasurementLanes(const HitGrid& grid, Ints hit) : RecordLanes(grid.measurements, hit) {}
  FEMTO_INLINE Floats y() const { return field(offsetof(Measurement, y)); }
  FEMTO_INLINE Floats w() const { return field(offsetof(Measurement, w)); }
  FEMTO_INLINE Floats variance_y() const { return field(offsetof(Measurement, variance_y)); }
  FEMTO_INLINE Floats variance_w() const { return field(offsetof(Measurement, variance_w)); }
};

struct DetailLanes : RecordLanes<HitDetail> {
  FEMTO_INLINE DetailLanes(const HitGrid& grid, Ints hit) : RecordLanes(grid.details, hit) {}
  FEMTO_INLINE Floats x() const { return field(offsetof(HitDetail, x)); }
  FEMTO_INLINE Floats charge() const { return field(offsetof(HitDetail, charge)); }
  FEMTO_INLINE Floats sector() const { return field(offsetof(HitDetail, sector)); }
  FEMTO_INLINE Floats row() const { return field(offsetof(HitDetail, row)); }
};

/// A rectangle in one row of one sector.
struct Window {
  Ints sector, row;
  Floats x, y, w, half_y, half_w;
};

/// Calls `visit(hit, valid)` for the hits of all cells that the window touches. Where `valid` is false, `hit`
/// is some other hit.
template <class Visit>
FEMTO_INLINE void for_hits_near(const HitGrid& grid, const Window& window, Flags wanted, Visit visit) {
  // Far above any physical occupancy; it keeps the time linear for a heap of clusters in one place.
  constexpr int most_in_a_line = 64;
  constexpr float half = 0.5F * GridShape::columns;
  const GridShape& shape = grid.shape;
  const Floats per_cm = half / (window.x * shape.tan_half_sector);
  const auto cell_at = [&](Floats y) {
    return window.row * GridShape::columns + to_index(clamp(y * per_cm + half, 0, GridShape::columns - 1));
  };
  const auto bin_at = [&](Floats w) {
    const Floats bin = (w - shape.first_w) * (1 / GridShape::bin_cm);
    return window.sector * shape.bins + to_index(clamp(bin, 0, static_cast<float>(shape.bins - 1)));
  };
  const Ints low_cell = cell_at(window.y - window.half_y), end_cell = cell_at(window.y + window.half_y) + 1;
  const Ints last_bin = bin_at(window.w + window.half_w);
  const Ints last_line = gather(grid.first_cell, last_bin);
  Ints bin = bin_at(window.w - window.half_w), line = gather(grid.first_cell, bin);
  for (Flags is_new = wanted;;) {
    Ints hit = gather(grid.cell_start, line + low_cell);
    const Ints end = select(is_new, min(gather(grid.cell_start, line + end_cell), hit + most_in_a_line), hit);
    for (; any(hit < end); hit += 1) visit(select(hit < end, hit, Ints(0)), as_flags(hit < end));
    wanted &= as_flags(line < last_line);
    if (!any(wanted)) return;
    bin = min(bin + 1, last_bin);
    const Ints next = gather(grid.first_cell, bin);
    is_new = wanted & as_flags(line < next);
    line = next;
  }
}

}  // namespace femto::tpc
