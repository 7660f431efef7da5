#include "femto/clue/grid.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace femto::clue {
namespace {

using Ends = GridAxis::Ends;

constexpr double margin = 1e-4;  // far above the relative rounding of a distance
constexpr double most_cells = 0x1p30;

/// An axis while its size is being chosen.
struct Draft {
  std::size_t coordinate = 0;
  double low = 0;
  double extent = 0;
  double period = 0;
  double units_per_distance = 0;
  double rounding = 0;  // in units of the coordinate
  double cell = 1;
  double cells = 1;
  Ends ends = Ends::open;

  void set_cell(double size) {
    cell = size;
    cells = std::floor(extent / cell) + 1;
    if (ends != Ends::periodic) return;
    cells = std::clamp(std::floor(period / cell), 1.0, most_cells);
    cell = period / cells;
  }

  // Folding keeps cells small where coarsening would put all points but a far stray into one. With powers of
  // two it is exact at any distance from the origin.
  void halve() {
    if (ends == Ends::periodic) return set_cell(2 * cell);
    if (ends == Ends::open) cell = std::exp2(std::ceil(std::log2(cell)));
    cells = std::exp2(std::floor(std::log2(std::min(cells / 2, most_cells))));
    ends = Ends::folded;
  }

  double cells_per_distance() const { return units_per_distance * (1 + margin / 2) / cell; }
  double slack() const { return rounding / cell + 1e-6; }

  // Twice the largest shift must fit, or shifted cell numbers would not come in ascending order.
  double radix(double radius) const {
    const double shift = ends != Ends::open ? cells : radius * cells_per_distance() + slack() + 2;
    return std::max(cells, 2 * std::min(std::floor(shift), cells - 1) + 1);
  }
};

// Each further axis triples the ranges that a search looks up, which pays while it saves more candidates than
// that. Far strays inflate a box, so no axis is trusted to remove more than most of them.
std::size_t worthwhile_axes(std::span<const Draft> drafts, double points) {
  constexpr double candidates_per_range = 12;
  const auto share_kept = [](const Draft& draft) { return std::clamp(3 / draft.cells, 0.05, 1.0); };
  double candidates = points * share_kept(drafts[0]);
  double ranges = 1;
  std::size_t count = 1;
  for (; count < std::min(drafts.size(), max_grid_axes); ++count) {
    if (drafts[count].cells < 3 || (count > 1 && candidates < 3 * ranges * candidates_per_range)) break;
    candidates *= share_kept(drafts[count]);
    ranges *= 3;
  }
  return count;
}

}  // namespace

GridPlan::GridPlan(const Config& config, std::size_t dimensions, double epsilon)
    : axes_per_set(std::clamp<std::size_t>(dimensions, 2, max_grid_axes)),
      config_(config),
      dimensions_(dimensions),
      epsilon_(epsilon) {
  config.check(dimensions);
}

void GridPlan::add_set(const SetBounds& bounds) {
  const Metric& metric = config_.metric;
  const double radius = std::max({config_.density_radius, config_.outlier_reach(), config_.seeding_reach()});
  // Cells as wide as the longest radius make every search three cells wide. Where that would swamp the
  // density's search they are narrower, as far as the number of ranges allows.
  const double most_steps = dimensions_ <= 2 ? 16 : dimensions_ == 3 ? 4 : 2;

  std::array<Draft, max_dimensions> all;
  for (std::size_t k = 0; k < dimensions_; ++k) {
    Draft& draft = all[k];
    draft = {k, bounds.low[k], bounds.high[k] - bounds.low[k], metric.period(k)};
    if (metric.weight(k) == 0 || !(draft.extent > 0)) continue;
    draft.units_per_distance = 1 / (metric.takes_root() ? std::sqrt(metric.weight(k)) : metric.weight(k));
    if (metric.norm == Norm::mahalanobis)
      draft.units_per_distance *= std::sqrt(2) * bounds.max_uncertainty[k];
    const double reach = radius * draft.units_per_distance;
    if (draft.period > 0 && (draft.extent + reach) * (1 + margin) >= draft.period) {
      draft.ends = Ends::periodic;
      draft.rounding = 4 * epsilon_ * draft.period + std::max(0.0, draft.extent - draft.period);
    }
    const double near = config_.density_radius * draft.units_per_distance;
    const double wanted =
        reach <= 2.01 * near ? reach : std::max(near, std::min(reach, draft.extent) / most_steps);
    draft.set_cell(wanted * (1 + margin) + draft.rounding);
  }
  std::span<Draft> drafts(all.data(), dimensions_);
  std::ranges::sort(drafts, [](const Draft& a, const Draft& b) {
    return a.cells != b.cells ? a.cells > b.cells : a.coordinate < b.coordinate;
  });
  drafts = drafts.first(worthwhile_axes(drafts, static_cast<double>(bounds.points)));
  if (drafts[0].units_per_distance > 0) drafts[0].set_cell(drafts[0].cell / 4);

  const auto cell_numbers = [&] {
    double product = 1;
    for (const Draft& draft : drafts) product *= draft.radix(radius);
    return product;
  };
  while (cell_numbers() > 2 * most_cells) std::ranges::max_element(drafts, {}, &Draft::cells)->halve();

  std::uint32_t stride = 1;
  for (const Draft& draft : drafts) {
    axes.push_back({.origin = draft.ends == Ends::folded ? 0 : draft.low,
                    .cells_per_unit = draft.units_per_distance > 0 ? 1 / draft.cell : 0,
                    .cells_per_distance = static_cast<float>(draft.cells_per_distance()),
                    .slack = static_cast<float>(draft.slack()),
                    .cells = static_cast<std::uint32_t>(draft.cells),
                    .stride = stride,
                    .radix = static_cast<std::uint32_t>(draft.radix(radius)),
                    .coordinate = static_cast<std::uint8_t>(draft.coordinate),
                    .ends = draft.ends});
    stride *= axes.back().radix;
  }
  axes.resize(axes.size() + axes_per_set - drafts.size());
  cell_bits = std::max(cell_bits, static_cast<int>(std::bit_width(stride - 1)));
}

}  // namespace femto::clue
