#pragma once

// Parton densities and alpha_s from the grids of LHAPDF 6, by its rules (Buckley et al., arXiv:1412.7420).
// The default is a cubic Hermite polynomial in ln x and in ln Q. A grid is cut into subgrids at the quark
// thresholds, where the densities may have kinks, and no polynomial reaches across one. All constants of the
// extrapolation are LHAPDF's.

#include "femto/generate/pdf/device_tables.hpp"

namespace femto::generate {

/// x f(x, Q) by LHAPDF's rules of interpolation and extrapolation.
struct InterpolatePdf {
  static constexpr int max_flavours = 16;

  PdfTables grid;
  int planes[max_flavours];  ///< for each column of the result, where its values start, or -1 for zero
  Span<const double> x, q;
  Columns<double> result;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The same for one flavour in each row, or 1 where the PDG code is 0.
struct InterpolatePdfOfEach {
  static constexpr int lowest_pdg = -6, highest_pdg = 22;

  PdfTables grid;
  Span<const double> planes;  ///< for each PDG code from the lowest on, as in `InterpolatePdf`
  Span<const double> pdg, x, q;
  Span<double> result;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// alpha_s(Q). Above the table it is frozen, and below it is the power law through the first two knots.
struct InterpolateCoupling {
  Axis q_axis;
  Span<const double> values;
  Span<const double> q;
  Span<double> result;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate
