#include "femto/generate/pdf/pdf.hpp"

#include <algorithm>
#include <cmath>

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

Axis make_axis(compute::Queue& queue, compute::Constants& tables, const std::vector<double>& knots) {
  const std::vector<double> all = padded(knots, knots.size());
  std::vector<double> logs(all.size());
  std::ranges::transform(all, logs.begin(), [](double knot) { return std::log(knot); });
  return {tables.add(queue, all), tables.add(queue, logs)};
}

}  // namespace

StrongCoupling::StrongCoupling(compute::Queue& queue, const CouplingTable& table)
    : kernel_{make_axis(queue, tables_, table.q), tables_.add(queue, padded(table.values, table.q.size()))} {
  queue.wait();
}

void StrongCoupling::operator()(compute::Queue& queue, Span<const double> q, Span<double> result) const {
  queue.launch(result.size(), InterpolateCoupling{kernel_.q_axis, kernel_.values, q, result});
}

Pdf::Pdf(compute::Queue& queue, const PdfGrid& grid)
    : flavours_(grid.flavours),
      grid_{make_axis(queue, tables_, grid.x), make_axis(queue, tables_, grid.q),
            tables_.add(queue, padded(padded(grid.values, grid.q.size()), grid.x.size(), grid.q.size() + 2)),
            grid.floor} {
  std::vector<double> planes;
  for (int pdg = InterpolatePdfOfEach::lowest_pdg; pdg <= InterpolatePdfOfEach::highest_pdg; ++pdg)
    planes.push_back(plane_of(pdg));
  planes_ = tables_.add(queue, planes);
  queue.wait();
}

int Pdf::plane_of(int pdg) const {
  const auto found = std::ranges::find(flavours_, pdg == 0 ? 21 : pdg);
  const auto plane = static_cast<int>(grid_.x_axis.knots.size() * grid_.q_axis.knots.size());
  return found != flavours_.end() ? static_cast<int>(found - flavours_.begin()) * plane : -1;
}

void Pdf::operator()(compute::Queue& queue, std::span<const int> pdgs, Span<const double> x,
                     Span<const double> q, Columns<double> result) const {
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
  queue.launch(result.size(), InterpolatePdfOfEach{grid_, planes_, pdg, x, q, result});
}

}  // namespace femto::generate
