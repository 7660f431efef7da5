#pragma once

// A grid of PDFs or of alpha_s as kernels see it.

#include "femto/compute/view.hpp"

namespace femto::generate {

using compute::Columns;
using compute::Span;

/// Knots with the first and last repeated, so that every interval has a neighbour on each side, and one of
/// zero length marks an edge, of the grid or of a subgrid alike. Tables of values are padded in the same way.
struct Axis {
  Span<const double> knots;
  Span<const double> coordinates;  ///< the knots in the variable of the polynomials, such as ln x
};

struct PdfTables {
  Axis x_axis, q_axis;
  Span<const double> values;  ///< [flavour][x][q]
  double floor;
  bool logarithmic, cubic;  ///< the polynomials' variables and degree
  bool continued;           ///< beyond the grid, rather than frozen at its edge
};

}  // namespace femto::generate
