#pragma once

// One variable of a channel: from a uniform number through its grid and its shape to a value, and back.
//
// Both steps are inverse-transform sampling. The grid turns the uniform number into a `unit` between 0 and 1,
// with a density that it has learnt. The shape turns that into the value v, with a density that follows a
// known peak. The density of v is then the grid's over the Jacobian dv/d(unit).

#include "femto/generate/kernels/lanes.hpp"
#include "femto/generate/phase_space/kernels/channel.hpp"

namespace femto::generate {

/// A shape between its limits, as a map onto a coordinate in which it is flat. That coordinate is the shape's
/// integral. With w = v - origin, it is ln|w| for 1/|w|, 1/w for 1/w^2, and atan(w/scale) for a Breit-Wigner
/// peak.
class ShapeTransform {
 public:
  using Kind = Shape::Kind;

  FEMTO_INLINE ShapeTransform(Kind kind, Real pole, Real scale, Real low, Real high)
      : kind_(kind),
        origin_(kind == Kind::breit_wigner    ? pole
                : kind == Kind::towards_limit ? high + scale
                                              : pole - scale),
        scale_(scale),
        low_(low) {
    if (kind == Kind::breit_wigner) {
      start_ = atan((low - origin_) / scale);
      length_ = atan((high - origin_) / scale) - start_;
    } else if (kind == Kind::inverse_square) {
      start_ = 1 / (low - origin_);
      length_ = 1 / (high - origin_) - start_;
    } else {
      start_ = low - origin_;
      length_ = kind == Kind::flat ? high - low : log((high - origin_) / start_);
    }
  }

  FEMTO_INLINE Real value(Real unit) const {
    const Real step = unit * length_;
    if (kind_ == Kind::flat) return low_ + step;
    if (kind_ == Kind::breit_wigner) return origin_ + scale_ * tan(start_ + step);
    return origin_ + (kind_ == Kind::inverse_square ? 1 / (start_ + step) : start_ * exp(step));
  }

  FEMTO_INLINE Real unit(Real value) const {
    const Real offset = value - origin_;
    if (kind_ == Kind::flat) return (value - low_) * (1 / length_);  // folds for constant limits
    if (kind_ == Kind::breit_wigner) return (atan(offset / scale_) - start_) / length_;
    return (kind_ == Kind::inverse_square ? 1 / offset - start_ : log(offset / start_)) / length_;
  }

  /// d value / d unit.
  FEMTO_INLINE Real jacobian(Real value) const {
    const Real offset = value - origin_;
    if (kind_ == Kind::flat) return length_;
    if (kind_ == Kind::breit_wigner) return length_ * (offset * offset / scale_ + scale_);
    return length_ * (kind_ == Kind::inverse_square ? -offset * offset : offset);
  }

 private:
  Kind kind_;
  Real origin_, scale_, low_, start_, length_;
};

/// The interval of a grid in which each lane's value of one row lies.
class GridInterval {
 public:
  FEMTO_INLINE GridInterval(Span<const double> grids, std::size_t dimension, GridShape::Row row, Real value)
      : grid_(grids.slice(dimension * GridShape::size, GridShape::size)) {
    // The first two halvings compare with fixed knots, and so need not wait for each other.
    constexpr std::int64_t quarter = GridShape::intervals / 4;
    for (std::int64_t knot = quarter; knot < 4 * quarter; knot += quarter) {
      index = select(value >= grid_[row * GridShape::knots + knot], Integer(knot), index);
    }
    for (std::int64_t step = quarter / 2; step > 0; step /= 2)
      index = select(value >= entry(row, 0, index + step), index + step, index);
  }

  /// A row's entry at the interval's lower knot, and at its upper one.
  FEMTO_INLINE Real at(GridShape::Row row) const { return entry(row, 0, index); }
  FEMTO_INLINE Real at_end(GridShape::Row row) const { return entry(row, 1, index); }

  Integer index = 0;

 private:
  FEMTO_INLINE Real entry(GridShape::Row row, std::size_t first_knot, Integer interval) const {
    return compute::gather_first<GridShape::intervals>(
        grid_.slice(row * GridShape::knots + first_knot, GridShape::intervals), interval);
  }

  Span<const double> grid_;
};

/// The density with which a channel makes a point, gathered variable by variable.
class ChannelDensity {
 public:
  /// A factor of the phase-space element.
  FEMTO_INLINE void measure(Real factor) { volume_ *= factor; }

  /// Zero where rounding has put the point outside this channel's limits.
  FEMTO_INLINE Real density() const { return select(volume_ > 0, grid_density_ / volume_, Real(0)); }

 protected:
  FEMTO_INLINE void take(Real grid_density, Real jacobian) {
    grid_density_ *= grid_density, volume_ *= jacobian;
  }

 private:
  Real grid_density_ = 1;
  Real volume_ = 1;
};

/// Draws each variable in turn.
class ForwardMapping : public ChannelDensity {
 public:
  static constexpr bool makes_momenta = true;

  FEMTO_INLINE ForwardMapping(Rows rows, Span<const double> grids, Columns<const double> uniforms)
      : rows_(rows), grids_(grids), uniforms_(uniforms) {}

  FEMTO_DEVICE Real variable(Shape::Kind kind, Real pole, Real scale, Real low, Real high, Real /*known*/) {
    // At t from the knot the density is g = g0 + slope t, and its integral is A = t (g0 + g)/2. So
    // g^2 = g0^2 + 2 slope A, and t = 2 A/(g0 + g), which holds for a slope of zero too.
    const Real uniform = rows_.load(uniforms_[next_]);
    const GridInterval in(grids_, next_++, GridShape::integral, uniform);
    const Real area = uniform - in.at(GridShape::integral), density = in.at(GridShape::density);
    const Real density_there = sqrt(max(square(density) + 2 * in.at(GridShape::slope) * area, 0));
    const ShapeTransform shape(kind, pole, scale, low, high);
    const Real value =
        clamp(shape.value(in.at(GridShape::position) + 2 * area / (density + density_there)), low, high);
    valid &= high > low;
    take(density_there, shape.jacobian(value));
    return value;
  }

  Flag valid = Flag::filled(true);

 private:
  Rows rows_;
  Span<const double> grids_;
  Columns<const double> uniforms_;
  std::size_t next_ = 0;
};

/// Takes each variable from a known point.
class InverseMapping : public ChannelDensity {
 public:
  static constexpr bool makes_momenta = false;

  FEMTO_INLINE InverseMapping(Rows rows, Span<const double> grids, Columns<double> positions)
      : rows_(rows), grids_(grids), positions_(positions) {}

  FEMTO_INLINE Real variable(Shape::Kind kind, Real pole, Real scale, Real low, Real high, Real known) {
    const Real value = clamp(known, low, high);
    const ShapeTransform shape(kind, pole, scale, low, high);
    const Real unit = clamp(shape.unit(value), 0, 1);
    const GridInterval in(grids_, next_, GridShape::position, unit);
    const Real knot = in.at(GridShape::position);
    if (positions_.count() > 0)
      rows_.store(positions_[next_],
                  to_real(in.index) + (unit - knot) / (in.at_end(GridShape::position) - knot));
    ++next_;
    take(fma(unit - knot, in.at(GridShape::slope), in.at(GridShape::density)), shape.jacobian(value));
    return value;
  }

 private:
  Rows rows_;
  Span<const double> grids_;
  Columns<double> positions_;
  std::size_t next_ = 0;
};

}  // namespace femto::generate
