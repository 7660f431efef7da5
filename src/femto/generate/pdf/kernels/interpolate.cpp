#include "femto/generate/pdf/kernels/interpolate.hpp"

#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {
namespace {

FEMTO_INLINE double lowest(const Axis& axis, int inwards = 0) { return axis.knots[1 + inwards]; }
FEMTO_INLINE double highest(const Axis& axis, int inwards = 0) {
  return axis.knots[axis.knots.size() - 2 - inwards];
}

/// On an interval of length L with the values f1 and f2 and the slopes m1 and m2, the cubic Hermite
/// polynomial is
///   f1 + (f2 - f1) t^2 (3 - 2t) + L m1 t (1 - t)^2 + L m2 t^2 (t - 1).
/// A slope is the mean of the secants on both sides of its knot, or the one secant at an edge. So the
/// polynomial is linear in the values at four knots. These are their weights, which all flavours share.
struct Stencil {
  Integer first;
  Real t;      ///< the position within the interval, from 0 to 1
  Flag alone;  ///< whether the interval is a whole subgrid
  Real weights[4];

  FEMTO_INLINE Stencil(const Axis& axis, Real inside, Real coordinate) {
    const std::size_t intervals = axis.knots.size() - 3;
    first = find_interval(axis.knots.slice(1, intervals), intervals, inside);
    const Real before = gather(axis.coordinates, first), low = gather(axis.coordinates, first + 1),
               high = gather(axis.coordinates, first + 2), after = gather(axis.coordinates, first + 3);
    const Real length = high - low;
    t = (coordinate - low) / length;
    alone = (low == before) & (after == high);
    const Real rise = t * t * (3 - 2 * t);
    const Real low_slope = t * square(1 - t), high_slope = t * t * (t - 1);
    const Real left = select(low > before, 0.5 * low_slope * length / (low - before), Real(0));
    const Real right = select(after > high, 0.5 * high_slope * length / (after - high), Real(0));
    const Real middle = rise + select(low > before, 0.5 * low_slope, low_slope) +
                        select(after > high, 0.5 * high_slope, high_slope);
    weights[0] = -left;
    weights[1] = 1 - middle + left;
    weights[2] = middle - right;
    weights[3] = right;
  }

  FEMTO_INLINE void make_linear(Flag where) {
    if (!any(where)) return;
    const Real line[4] = {0, 1 - t, t, 0};
    for (int i = 0; i < 4; ++i) weights[i] = select(where, line[i], weights[i]);
  }

  FEMTO_INLINE Real apply(Span<const double> values, Integer start) const {
    Real sum = weights[0] * gather(values, start);
    for (int i = 1; i < 4; ++i) sum = fma(weights[i], gather(values, start + i), sum);
    return sum;
  }
};

struct GridPoint {
  Stencil x, q;
  Integer corner;

  FEMTO_DEVICE GridPoint(const PdfTables& grid, Real x_inside, Real q_inside)
      : x(grid.x_axis, x_inside, grid.logarithmic ? log(x_inside) : x_inside),
        q(grid.q_axis, q_inside, grid.logarithmic ? log(q_inside) : square(q_inside)),
        corner(to_index(to_real(x.first) * static_cast<double>(grid.q_axis.knots.size())) + q.first) {
    // In a subgrid of two Q knots, LHAPDF is linear in x as well.
    const Flag linear = q.alone | Flag::filled(!grid.cubic);
    x.make_linear(linear);
    if (!grid.cubic) q.make_linear(linear);
  }

  FEMTO_DEVICE Real value(const PdfTables& grid, Integer plane) const {
    const std::size_t row = grid.q_axis.knots.size();
    const Integer start = plane + corner;
    Real sum = 0;
    for (int i = 0; i < 4; ++i)
      sum = fma(x.weights[i], q.apply(grid.values, start + static_cast<std::int64_t>(i * row)), sum);
    return sum;
  }
};

// The line in ln(position) through the values at the last two knots, for their logarithms if both are well
// above zero.
FEMTO_DEVICE Real continue_line(Real position, double edge, double inner, Real at_edge, Real at_inner) {
  constexpr double well_above_zero = 1e-3;
  const Real t = log(position / edge) / log(Real(inner / edge));
  return select((at_edge > well_above_zero) & (at_inner > well_above_zero),
                at_edge * pow(at_inner / at_edge, t), at_edge + t * (at_inner - at_edge));
}

FEMTO_DEVICE Real beyond_high_q(const PdfTables& grid, Integer plane, Real x, Real q) {
  const double edge = highest(grid.q_axis), inner = highest(grid.q_axis, 1);
  const Real value = GridPoint(grid, x, min(q, edge)).value(grid, plane);
  if (!any(q > edge)) return value;
  return select(q > edge, continue_line(q, edge, inner, value, GridPoint(grid, x, inner).value(grid, plane)),
                value);
}

FEMTO_DEVICE Real beyond_low_x(const PdfTables& grid, Integer plane, Real x, Real q) {
  const double edge = lowest(grid.x_axis), inner = lowest(grid.x_axis, 1);
  const Real value = beyond_high_q(grid, plane, max(x, edge), q);
  if (!any(x < edge)) return value;
  return select(x < edge, continue_line(x, edge, inner, value, beyond_high_q(grid, plane, inner, q)), value);
}

// Below the grid, with r = Q^2/Q_min^2, x f is its value at Q_min times r^(gamma r + 1 - r). The anomalous
// dimension gamma = d ln f/d ln Q^2 comes from a step of 1% in Q^2. So the slope is continuous, and f
// vanishes like Q^2.
FEMTO_DEVICE Real extrapolate(const PdfTables& grid, Integer plane, Real x, Real q) {
  constexpr double step = 1.01, per_step = 100, least_value = 1e-5, least_anomalous = -2.5;
  const double edge = lowest(grid.q_axis);
  const Real value = beyond_low_x(grid, plane, x, max(q, edge));
  if (!any(q < edge)) return value;
  const Real just_above = beyond_low_x(grid, plane, x, edge * sqrt(Real(step)));
  const Real anomalous = select(abs(value) >= least_value,
                                max(per_step * (just_above - value) / value, least_anomalous), Real(1));
  const Real ratio = square(q / edge);
  return select(q < edge, value * pow(ratio, anomalous * ratio + 1 - ratio), value);
}

/// A point (x, Q), inside the grid or not, with the work that all flavours share.
struct Lookup {
  static constexpr double tiny = 1e-100;

  Real x, q;
  GridPoint nearest;
  bool outside;

  FEMTO_INLINE Lookup(const PdfTables& grid, Real any_x, Real any_q)
      : x(clamp(any_x, tiny, highest(grid.x_axis))),
        q(clamp(any_q, tiny, 1 / tiny)),
        nearest(grid, max(x, lowest(grid.x_axis)), clamp(q, lowest(grid.q_axis), highest(grid.q_axis))),
        outside(grid.continued &&
                any((x < lowest(grid.x_axis)) | (q < lowest(grid.q_axis)) | (q > highest(grid.q_axis)))) {}

  FEMTO_INLINE Real value(const PdfTables& grid, Integer plane) const {
    return max(outside ? extrapolate(grid, plane, x, q) : nearest.value(grid, plane), grid.floor);
  }
};

}  // namespace

FEMTO_DEVICE void InterpolatePdf::operator()(Rows rows) const {
  const Lookup point(grid, rows.load(x), rows.load(q));
  for (std::size_t column = 0; column < result.count(); ++column)
    rows.store(result[column], planes[column] < 0 ? Real(0) : point.value(grid, planes[column]));
}
FEMTO_KERNEL(InterpolatePdf);

FEMTO_DEVICE void InterpolatePdfOfEach::operator()(Rows rows) const {
  const Real code = rows.load(pdg);
  const Flag parton = code != 0;
  if (!any(parton)) return rows.store(result, Real(1));
  const Real known = clamp(code, lowest_pdg, highest_pdg);
  const Real plane = gather(planes, to_index(known - lowest_pdg));
  // A row with no parton may hold any numbers, which must not send its neighbours through the extrapolation.
  const Lookup point(grid, select(parton, rows.load(x), Real(lowest(grid.x_axis))),
                     select(parton, rows.load(q), Real(lowest(grid.q_axis))));
  const Real value = point.value(grid, to_index(max(plane, 0)));
  rows.store(result, select(parton, select((plane >= 0) & (known == code), value, Real(0)), Real(1)));
}
FEMTO_KERNEL(InterpolatePdfOfEach);

FEMTO_DEVICE void InterpolateCoupling::operator()(Rows rows) const {
  const Real scale = rows.load(q);
  const Real inside = clamp(scale, lowest(q_axis), highest(q_axis));
  const Stencil stencil(q_axis, inside, log(inside));
  Real value = stencil.apply(values, stencil.first);
  if (const Flag below = scale < lowest(q_axis); any(below)) {
    const Real power = log(Real(values[2] / values[1])) / (q_axis.coordinates[2] - q_axis.coordinates[1]);
    value = select(below, values[1] * pow(scale / lowest(q_axis), power), value);
  }
  rows.store(result, value);
}
FEMTO_KERNEL(InterpolateCoupling);

}  // namespace femto::generate
