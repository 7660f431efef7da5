#pragma once

// The neighbour search, for kernel files. The lanes hold consecutive sorted points, and candidates are shown
// to all of them, one at a time and in ascending order. A point's neighbours then come in the same order for
// any number of lanes, which is what makes densities bit-identical between back ends.
//
// Moving by one cell along an axis adds a constant to the cell number. So whatever cells the lanes are in,
// their neighbours in a given direction lie in one range of sorted points: the lanes' own range of cells,
// shifted.

#include "femto/clue/device_tables.hpp"
#include "femto/compute/kernel.hpp"

namespace femto::clue {

using compute::Lanes;
using compute::Mask;

/// The points of one set among those in the lanes: `for (Run run(index, rows); run; run.advance(index))`.
struct Run {
  std::uint32_t set;
  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t lanes_end;

  template <class T>
  FEMTO_INLINE Run(const CellIndex& index, const compute::Rows<T>& rows)
      : end(static_cast<std::uint32_t>(rows.first())),
        lanes_end(static_cast<std::uint32_t>(rows.first() + rows.count())) {
    advance(index);
  }

  FEMTO_INLINE explicit operator bool() const { return begin < lanes_end; }

  FEMTO_INLINE void advance(const CellIndex& index) {
    begin = end;
    if (begin == lanes_end) return;
    set = index.set[begin];
    end = index.set_start[set + 1] < lanes_end ? index.set_start[set + 1] : lanes_end;
  }

  template <class T>
  FEMTO_INLINE Mask<T> lanes(const compute::Rows<T>& rows) const {
    const auto inside =
        (rows.index() >= static_cast<Whole<T>>(begin)) & (rows.index() < static_cast<Whole<T>>(end));
    return inside.template as<T>();
  }
};

/// The shifts along one axis that can lead from a run's cells to a neighbour's: those up to `near` in size
/// and, where the axis wraps, those from `far` on.
struct Shifts {
  std::int32_t first;
  std::int32_t last;
  std::int32_t near;
  std::int32_t far;

  Shifts() = default;
  FEMTO_INLINE Shifts(const GridAxis& axis, float radius, std::uint32_t low_cell, std::uint32_t high_cell) {
    const auto cells = static_cast<std::int32_t>(axis.cells);
    const float reach = radius * axis.cells_per_distance + axis.slack;
    const std::int32_t steps = reach < 0x1p30F ? static_cast<std::int32_t>(reach) + 1 : cells;
    near = steps < cells ? steps : cells - 1;
    far = near + 1;
    first = -near;
    last = near;
    if (axis.ends == GridAxis::Ends::open) return;
    const std::uint32_t low = low_cell / axis.stride;
    const std::uint32_t high = high_cell / axis.stride;
    const bool one_line = low / axis.radix == high / axis.radix;
    far = cells - near;
    first = from(one_line ? -static_cast<std::int32_t>(high % axis.radix) : 1 - cells);
    last = cells - 1 - (one_line ? static_cast<std::int32_t>(low % axis.radix) : 0);
  }

  /// The first shift that is not below `shift`.
  FEMTO_INLINE std::int32_t from(std::int32_t shift) const {
    return shift > -far && shift < -near ? -near : shift > near && shift < far ? far : shift;
  }
  /// The last of the consecutive shifts that start at `shift`.
  FEMTO_INLINE std::int32_t last_consecutive(std::int32_t shift) const {
    return far <= near + 1 || shift > near ? last : shift < -near ? -far : near < last ? near : last;
  }
};

/// Goes through the ranges of cell numbers that can hold neighbours of a run, in the order of their starts.
template <std::uint32_t MaxAxes>
class CellRanges {
 public:
  FEMTO_INLINE CellRanges(const CellIndex& index, const Run& run, float radius)
      : count_(MaxAxes == 2 ? 2 : index.axes_per_set),
        low_(index.cell[run.begin]),
        high_(index.cell[run.end - 1]) {
    for (std::uint32_t k = 0; k < count_; ++k) {
      const GridAxis& axis = index.axes[std::size_t{run.set} * count_ + k];
      shifts_[k] = Shifts(axis, radius, low_, high_);
      shift_[k] = shifts_[k].first;
      stride_[k] = axis.stride;
    }
  }

  FEMTO_INLINE bool empty() const { return empty_; }

  /// Gives the next range as [first, end), or an empty one.
  FEMTO_INLINE void take(std::uint32_t& first, std::uint32_t& end) {
    first = end = 0;
    if (empty_) return;
    std::int64_t offset = 0;
    for (std::uint32_t k = 1; k < count_; ++k) offset += std::int64_t{shift_[k]} * stride_[k];
    first = to_cell(low_ + offset + shift_[0]);
    shift_[0] = shifts_[0].last_consecutive(shift_[0]);
    end = to_cell(high_ + offset + shift_[0] + 1);
    empty_ = true;
    for (std::uint32_t k = 0; k < count_ && empty_; ++k) {
      shift_[k] = shifts_[k].from(shift_[k] + 1);
      empty_ = shift_[k] > shifts_[k].last;
      if (empty_) shift_[k] = shifts_[k].first;
    }
  }

 private:
  FEMTO_INLINE static std::uint32_t to_cell(std::int64_t number) {
    return static_cast<std::uint32_t>(number < 0 ? 0 : number > 0xffffffff ? 0xffffffff : number);
  }

  std::uint32_t count_;
  std::uint32_t low_;
  std::uint32_t high_;
  bool empty_ = false;
  Shifts shifts_[MaxAxes]{};
  std::int32_t shift_[MaxAxes]{};
  std::uint32_t stride_[MaxAxes]{};
};

/// Replaces each cell number by the first place in [begin, end) whose cell is not below it. The binary
/// searches run in step, so that together they take about as long as one.
template <int Count>
FEMTO_INLINE void find_cells(Span<const std::uint32_t> cell, std::uint32_t begin, std::uint32_t end,
                             std::uint32_t (&wanted)[Count]) {
  std::size_t place[Count];
  for (int i = 0; i < Count; ++i) place[i] = begin;
  for (std::size_t left = end - begin; left > 1; left -= left / 2) {
    for (int i = 0; i < Count; ++i)
      place[i] = cell[place[i] + left / 2] < wanted[i] ? place[i] + left / 2 : place[i];
  }
  for (int i = 0; i < Count; ++i)
    wanted[i] = static_cast<std::uint32_t>(place[i]) + (cell[place[i]] < wanted[i]);
}

/// Calls `visit(j)`, once each and in ascending order, for sorted points of the run's set that include all
/// within `radius` of any point of the run.
template <std::uint32_t MaxAxes, class Visit>
FEMTO_INLINE void for_each_candidate(const CellIndex& index, const Run& run, float radius, Visit visit) {
  constexpr int ranges_at_once = 3;
  std::uint32_t next = index.set_start[run.set];
  const std::uint32_t end = index.set_start[run.set + 1];
  for (CellRanges<MaxAxes> ranges(index, run, radius); !ranges.empty() && next < end;) {
    std::uint32_t limits[2 * ranges_at_once];
    for (int i = 0; i < ranges_at_once; ++i) ranges.take(limits[2 * i], limits[2 * i + 1]);
    find_cells(index.cell, next, end, limits);
    for (int i = 0; i < ranges_at_once; ++i) {
      for (next = next > limits[2 * i] ? next : limits[2 * i]; next < limits[2 * i + 1]; ++next) visit(next);
    }
  }
}

/// Measures from the lanes' points to others, for any metric.
template <class T>
class AnyDistance {
 public:
  static constexpr std::uint32_t max_axes = max_grid_axes;

  FEMTO_INLINE AnyDistance(const Space<T>& space, const compute::Rows<T>& rows) : space_(space) {
    for (std::size_t k = 0; k < space.position.count(); ++k) own_[k] = rows.load(space.position[k]);
  }

  FEMTO_INLINE Lanes<T> measure(std::uint32_t j) const {
    switch (space_.norm) {
      case Norm::euclidean:
        return measure_by<Norm::euclidean>(j);
      case Norm::manhattan:
        return measure_by<Norm::manhattan>(j);
      case Norm::chebyshev:
        return measure_by<Norm::chebyshev>(j);
      case Norm::mahalanobis:
        break;
    }
    return measure_by<Norm::mahalanobis>(j);
  }
  FEMTO_INLINE Lanes<T> distance(Lanes<T> measure) const {
    return space_.takes_root ? sqrt(measure) : measure;
  }

 private:
  template <Norm Kind>
  FEMTO_INLINE Lanes<T> measure_by(std::uint32_t j) const {
    Lanes<T> total = 0;
    for (std::uint32_t k = 0; k < space_.dimensions; ++k) {
      Lanes<T> gap = abs(own_[k] - space_.position[k][j]);
      if (space_.is_periodic) gap = min(gap, abs(space_.periods[k] - gap));
      const Lanes<T> weighted = space_.weights[k] * gap;
      if constexpr (Kind == Norm::euclidean) total += weighted * gap;
      if constexpr (Kind == Norm::manhattan) total += weighted;
      if constexpr (Kind == Norm::chebyshev) total = max(total, weighted);
      if constexpr (Kind == Norm::mahalanobis) {
        const std::uint32_t variance = space_.dimensions + k;
        total += weighted * gap / (own_[variance] + space_.position[variance][j]);
      }
    }
    return total;
  }

  const Space<T>& space_;
  Lanes<T> own_[2 * max_dimensions];
};

/// The same bits as `AnyDistance` gives for the plain Euclidean plane, from registers.
template <class T>
class PlaneDistance {
 public:
  static constexpr std::uint32_t max_axes = 2;

  FEMTO_INLINE PlaneDistance(const Space<T>& space, const compute::Rows<T>& rows)
      : x_(space.position[0]), y_(space.position[1]), own_x_(rows.load(x_)), own_y_(rows.load(y_)) {}

  FEMTO_INLINE Lanes<T> measure(std::uint32_t j) const {
    return square(own_x_ - x_[j]) + square(own_y_ - y_[j]);
  }
  FEMTO_INLINE Lanes<T> distance(Lanes<T> measure) const { return sqrt(measure); }

 private:
  Span<const T> x_;
  Span<const T> y_;
  Lanes<T> own_x_;
  Lanes<T> own_y_;
};

}  // namespace femto::clue
