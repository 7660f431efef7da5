#include "femto/generate/pdf/pdf.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/generate/pdf/kernels/interpolate.hpp"

namespace femto::generate {
namespace {

// Repeats the first and the last of each run of `count` items, which are `item` values long.
std::vector<double> padded(const std::vector<double>& values, std::size_t count, std::size_t item = 1) {
  std::vector<double> result;
  for (std::size_t run = 0; run < values.size(); run += count * item) {
    for (std::size_t i = 0; i < count + 2; ++i) {
      const double* const from = &values[run + (std::clamp<std::size_t>(i, 1, count) - 1) * item];
      result.insert(result.end(), from, from + item);
    }
  }
  return result;
}

Axis make_axis(compute::Queue& queue, compute::Constants& tables, const std::vector<double>& knots,
               double (*coordinate)(double)) {
  const std::vector<double> all = padded(knots, knots.size());
  std::vector<double> coordinates(all.size());
  std::ranges::transform(all, coordinates.begin(), coordinate);
  return {tables.add(queue, all), tables.add(queue, coordinates)};
}

double log_of_knot(double knot) { return std::log(knot); }

PdfTables make_pdf_tables(compute::Queue& queue, compute::Constants& tables, const PdfGrid& grid) {
  using enum PdfInterpolator;
  const bool logarithmic = grid.interpolator == logcubic || grid.interpolator == log;
  return {.x_axis = make_axis(
              queue, tables, grid.x, logarithmic ? log_of_knot : [](double x) { return x; }),
          .q_axis = make_axis(
              queue, tables, grid.q, logarithmic ? log_of_knot : [](double q) { return q * q; }),
          .values =
              tables.add(queue, padded(padded(grid.values, grid.q.size()), grid.x.size(), grid.q.size() + 2)),
          .floor = grid.floor,
          .logarithmic = logarithmic,
          .cubic = grid.interpolator == logcubic || grid.interpolator == cubic,
          .continued = grid.extrapolator == PdfExtrapolator::continuation};
}

}  // namespace

StrongCoupling::StrongCoupling(compute::Queue& queue, const CouplingTable& table)
    : q_axis_(make_axis(queue, tables_, table.q, log_of_knot)),
      values_(tables_.add(queue, padded(table.values, table.q.size()))) {
  queue.wait();
}

void StrongCoupling::operator()(compute::Queue& queue, Span<const double> q, Span<double> result) const {
  queue.launch(result.size(), InterpolateCoupling{q_axis_, values_, q, result});
}

Pdf::Pdf(compute::Queue& queue, const PdfGrid& grid)
    : flavours_(grid.flavours), grid_(make_pdf_tables(queue, tables_, grid)) {
  if (grid.extrapolator == PdfExtrapolator::error)
    allowed_ = {grid.x.front(), grid.x.back(), grid.q.front(), grid.q.back()};
  std::vector<double> planes;
  for (int pdg = InterpolatePdfOfEach::lowest_pdg; pdg <= InterpolatePdfOfEach::highest_pdg; ++pdg)
    planes.push_back(plane_of(pdg));
  planes_ = tables_.add(queue, planes);
  queue.wait();
}

// On the host, since few sets ask for it.
void Pdf::require_inside(compute::Queue& queue, Span<const double> pdg, Span<const double> x,
                         Span<const double> q) const {
  if (!allowed_) return;
  const auto [x_min, x_max, q_min, q_max] = *allowed_;
  const std::vector<double> codes = queue.download(pdg), fractions = queue.download(x),
                            scales = queue.download(q);
  for (std::size_t row = 0; row < fractions.size(); ++row) {
    if (!codes.empty() && codes[row] == 0) continue;
    if (fractions[row] >= x_min && fractions[row] <= x_max && scales[row] >= q_min && scales[row] <= q_max)
      continue;
    throw InputError(fmt::format(
        "the PDF is needed at x = {:.4g} and Q = {:.4g} GeV, but its set has `Extrapolator: error` "
        "and covers only x from {:g} to {:g} and Q from {:g} to {:g} GeV",
        fractions[row], scales[row], x_min, x_max, q_min, q_max));
  }
}

int Pdf::plane_of(int pdg) const {
  const auto found = std::ranges::find(flavours_, pdg == 0 ? 21 : pdg);
  const auto plane = static_cast<int>(grid_.x_axis.knots.size() * grid_.q_axis.knots.size());
  return found != flavours_.end() ? static_cast<int>(found - flavours_.begin()) * plane : -1;
}

void Pdf::operator()(compute::Queue& queue, std::span<const int> pdgs, Span<const double> x,
                     Span<const double> q, Columns<double> result) const {
  require_inside(queue, {}, x, q);
  InterpolatePdf kernel{.grid = grid_, .x = x, .q = q};
  for (std::size_t first = 0; first < pdgs.size(); first += InterpolatePdf::max_flavours) {
    kernel.result =
        result.slice_columns(first, std::min<std::size_t>(InterpolatePdf::max_flavours, pdgs.size() - first));
    for (std::size_t i = 0; i < kernel.result.count(); ++i) kernel.planes[i] = plane_of(pdgs[first + i]);
    queue.launch(result.rows(), kernel);
  }
}

void Pdf::of_each(compute::Queue& queue, Span<const double> pdg, Span<const double> x, Span<const double> q,
                  Span<double> result) const {
  require_inside(queue, pdg, x, q);
  queue.launch(result.size(), InterpolatePdfOfEach{grid_, planes_, pdg, x, q, result});
}

}  // namespace femto::generate
