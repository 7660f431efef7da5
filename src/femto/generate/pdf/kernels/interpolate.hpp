#pragma once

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

struct InterpolateCoupling {
  Axis q_axis;
  Span<const double> values;
  Span<const double> q;
  Span<double> result;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate
