#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "femto/compute/constants.hpp"
#include "femto/generate/pdf/device_tables.hpp"
#include "femto/generate/pdf/pdf_set.hpp"

namespace femto::generate {

/// alpha_s(Q) on a device: frozen above its table, and a power law below.
class StrongCoupling {
 public:
  StrongCoupling(compute::Queue& queue, const CouplingTable& table);
  void operator()(compute::Queue& queue, Span<const double> q, Span<double> result) const;

 private:
  compute::Constants tables_;
  Axis q_axis_;
  Span<const double> values_;
};

/// x f(x, Q) on a device, with Q in GeV and x in (0, 1]. If the set forbids extrapolation, a point beyond its
/// grid throws `InputError`.
class Pdf {
 public:
  Pdf(compute::Queue& queue, const PdfGrid& grid);

  bool has(int pdg) const { return plane_of(pdg) >= 0; }

  /// A column for each PDG code; 0 means a gluon, and a flavour that the set lacks gives zeros.
  void operator()(compute::Queue& queue, std::span<const int> pdgs, Span<const double> x,
                  Span<const double> q, Columns<double> result) const;

  /// A flavour for each row: -6 to 6, 21 or 22. Here 0 means no parton and gives 1, whatever x and Q are.
  void of_each(compute::Queue& queue, Span<const double> pdg, Span<const double> x, Span<const double> q,
               Span<double> result) const;

 private:
  int plane_of(int pdg) const;
  void require_inside(compute::Queue& queue, Span<const double> pdg, Span<const double> x,
                      Span<const double> q) const;

  std::optional<std::array<double, 4>> allowed_;  // the ends of x and of Q
  std::vector<int> flavours_;
  compute::Constants tables_;
  PdfTables grid_;
  Span<const double> planes_;
};

}  // namespace femto::generate
