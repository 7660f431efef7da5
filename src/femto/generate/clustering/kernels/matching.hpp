#pragma once

// The factors by which MLM matching gives each emission the alpha_s and the PDFs that a shower would.
//
// The scheme is MadGraph's kT-MLM (Alwall et al., arXiv:0706.2569). An emission with the measure d gets the
// factor alpha_s(sqrt(d))/alpha_s(mu_R). Each beam's PDF is taken at its first emission, and is carried from
// one vertex to the next by a ratio of PDFs, as in a shower's backward evolution. There are no Sudakov
// factors, since the shower's veto of unmatched jets supplies them.

#include "femto/generate/clustering/kernels/cluster.hpp"

namespace femto::generate {

/// Lists sqrt(d) of the vertices that get an alpha_s of their own. The columns that are left get 0.
struct ListEmissions {
  Span<const std::int64_t> histories;
  Span<const double> history;
  Columns<const double> measures;
  Columns<double> scales;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// out = factor * scale, or `otherwise` where the scale is 0.
struct MultiplyScale {
  Span<const double> scale;
  double factor;
  Span<const double> otherwise;
  Span<double> out;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The PDFs along one beam, with a column for each step. The first is the beam's own PDF, and each later one
/// a ratio f(x_after, scale)/f(x_after, previous_scale), unless its flavour is 0.
struct PdfSteps {
  enum : std::size_t { flavour_field, x_field, x_after_field, scale_field, previous_scale_field, fields };

  FEMTO_INLINE explicit PdfSteps(Columns<double> all)
      : count(all.count() / fields),
        flavour(all.slice_columns(flavour_field * count, count)),
        x(all.slice_columns(x_field * count, count)),
        x_after(all.slice_columns(x_after_field * count, count)),
        scale(all.slice_columns(scale_field * count, count)),
        previous_scale(all.slice_columns(previous_scale_field * count, count)) {}
  PdfSteps() = default;

  std::size_t count = 0;
  Columns<double> flavour, x, x_after, scale, previous_scale;
};

/// Follows a beam through the clustering. With a single step it needs no history.
struct TraceBeam {
  static constexpr std::size_t flavours_per_member = max_legs + 1;

  int side;
  Span<const double> flavours;  ///< by member, the PDG code that the PDF has for each `History::Step` leg
  Span<const std::int64_t> steps;
  Span<const double> member, x;
  Columns<const double> scales;
  Span<const double> history;
  Columns<const double> measures, fractions;
  PdfSteps out;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// Takes from both beams the ratio that is a point's number `rank`. Few points have one in every step, so
/// fewer PDFs are needed so. Its flavour is 0 if there is none.
struct PickRatio {
  PdfSteps beams[2];
  double rank;
  PdfSteps out;  ///< one step
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The arguments of f_m(x_m, f Q_m) prod_{i<m} f_i(x_i, q_i)/f_i(x_{i+1}, q_i), with q_i = min(a Q_i, f Q_m):
/// the form in which MadGraph's `systematics` varies the PDFs of m steps.
struct VaryBeam {
  PdfSteps steps;
  double factorisation_factor, emission_factor;
  Columns<double> scale, divisor_flavour, divisor_x;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// product *= numerator/divisor. Where the divisor is a PDF that has all but vanished, as a heavy quark's
/// does at a low scale, the product is 0. An empty divisor is 1.
struct MultiplyByRatio {
  Span<const double> numerator, divisor;
  Span<double> product;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate
