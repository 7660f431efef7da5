#include "femto/clue/kernels/sorting.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::clue {
namespace {

// Beyond 2^62 cells every number is a multiple of the fold.
FEMTO_INLINE std::uint32_t folded_digit(double place, std::uint32_t cells) {
  if (!(place > -0x1p62 && place < 0x1p62)) return 0;
  const auto towards_zero = static_cast<std::int64_t>(place);
  return static_cast<std::uint32_t>(towards_zero - (static_cast<double>(towards_zero) > place)) & (cells - 1);
}

FEMTO_INLINE std::uint32_t digit_of(const GridAxis& axis, double coordinate) {
  const double place = (coordinate - axis.origin) * axis.cells_per_unit;
  if (axis.ends == GridAxis::Ends::folded) return folded_digit(place, axis.cells);
  const double last = axis.cells - 1;
  const double positive = place > 0 ? place : 0;
  return static_cast<std::int32_t>(positive < last ? positive : last);
}

}  // namespace

template <class T>
FEMTO_DEVICE void FindCells<T>::operator()(compute::Item point) const {
  const std::size_t i = point.index;
  const std::uint32_t own_set = set.empty() ? 0 : set[i];
  const auto term = [&](std::uint32_t k) {
    const GridAxis& axis = axes[std::size_t{own_set} * axes_per_set + k];
    return axis.stride * digit_of(axis, position[axis.coordinate][i]);
  };
  std::uint32_t cell = term(0) + term(1);
  for (std::uint32_t k = 2; k < axes_per_set; ++k) cell += term(k);
  const std::uint64_t key = std::uint64_t{own_set} << keys.cell_bits | cell;
  if (keys.wide.empty()) {
    keys.narrow[i] = static_cast<std::uint32_t>(key);
  } else {
    keys.wide[i] = key;
  }
  row[i] = static_cast<std::uint32_t>(i);
}
FEMTO_KERNEL(FindCells<float>);
FEMTO_KERNEL(FindCells<double>);

template <class T>
FEMTO_DEVICE void GatherPoints<T>::operator()(compute::Item point) const {
  const std::size_t i = point.index;
  const std::uint32_t from = row[i];
  const std::uint64_t key = keys.wide.empty() ? keys.narrow[i] : keys.wide[i];
  cell[i] = static_cast<std::uint32_t>(key & ((std::uint64_t{1} << keys.cell_bits) - 1));
  set[i] = static_cast<std::uint32_t>(key >> keys.cell_bits);
  const std::size_t dimensions = points.position.count();
  position[0][i] = points.position[0][from];
  if (dimensions > 1) position[1][i] = points.position[1][from];
  for (std::size_t k = 2; k < dimensions; ++k) position[k][i] = points.position[k][from];
  for (std::size_t k = 0; k < points.uncertainty.count(); ++k)
    position[dimensions + k][i] = points.uncertainty[k][from] * points.uncertainty[k][from];
  weight[i] = points.weight[from];
  if (!sigma.empty()) sigma[i] = points.sigma[from];
  tag[i] = static_cast<std::int32_t>((points.tag.empty() ? from : points.tag[from]) ^ 0x80000000U);
}
FEMTO_KERNEL(GatherPoints<float>);
FEMTO_KERNEL(GatherPoints<double>);

}  // namespace femto::clue
