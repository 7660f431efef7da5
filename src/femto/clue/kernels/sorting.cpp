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

FEMTO_INLINE std::uint32_t clamped_digit(double place, std::uint32_t cells) {
  const double last = cells - 1;
  const double positive = place > 0 ? place : 0;
  return static_cast<std::int32_t>(positive < last ? positive : last);
}

FEMTO_INLINE double place_on(const GridAxis& axis, double coordinate) {
  return (coordinate - axis.origin) * axis.cells_per_unit;
}

/// A group's part of a column, which may be an absent one.
template <class T>
FEMTO_INLINE Span<T> block_of(Span<T> column, std::size_t block) {
  if (column.empty()) return column;
  const std::size_t left = column.size() - block * sorting_block;
  return column.slice(block * sorting_block, left < sorting_block ? left : sorting_block);
}

}  // namespace

template <class T>
FEMTO_DEVICE void FindCells<T>::operator()(compute::Group block) const {
  const Span<const std::uint32_t> sets = block_of(set, block.index());
  const Span<std::uint32_t> cells = block_of(keys.narrow, block.index());
  const Span<std::uint32_t> rows = block_of(row, block.index());
  const auto first_row = static_cast<std::uint32_t>(block.index() * sorting_block);
  block.for_each(rows.size(), [&](std::size_t i) {
    rows[i] = first_row + static_cast<std::uint32_t>(i);
    cells[i] = 0;
  });
  const auto add_digit = [&](std::uint32_t k, std::size_t i) {
    const GridAxis& axis = axes[(sets.empty() ? 0 : std::size_t{sets[i]}) * axes_per_set + k];
    const double place = place_on(axis, position[axis.coordinate][first_row + i]);
    const bool folded = axis.ends == GridAxis::Ends::folded;
    cells[i] += axis.stride * (folded ? folded_digit(place, axis.cells) : clamped_digit(place, axis.cells));
  };
  // Where the block holds only a few sets, each gets loops with a fixed axis, which vectorise.
  constexpr std::uint32_t few_sets = 8;
  const bool has_few = sets.empty() || sets[sets.size() - 1] - sets[0] < few_sets;
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const std::uint32_t own_set = sets.empty() ? 0 : sets[begin];
    end = rows.size();
    for (std::size_t inside = begin; has_few && !sets.empty() && inside + 1 < end;) {
      const std::size_t middle = (inside + end) / 2;
      (sets[middle] == own_set ? inside : end) = middle;
    }
    for (std::uint32_t k = 0; k < axes_per_set; ++k) {
      const GridAxis axis = axes[std::size_t{own_set} * axes_per_set + k];
      const Span<const T> x = block_of(position[axis.coordinate], block.index());
      if (has_few && axis.ends != GridAxis::Ends::folded) {
        block.for_each(end - begin, [&](std::size_t i) {
          cells[begin + i] += axis.stride * clamped_digit(place_on(axis, x[begin + i]), axis.cells);
        });
      } else {
        block.for_each(end - begin, [&](std::size_t i) { add_digit(k, begin + i); });
      }
    }
  }
  if (sets.empty()) return;
  const int bits = keys.cell_bits;
  const Span<std::uint64_t> wide = block_of(keys.wide, block.index());
  if (wide.empty()) {
    block.for_each(rows.size(), [&](std::size_t i) { cells[i] |= sets[i] << bits; });
  } else {
    block.for_each(rows.size(), [&](std::size_t i) { wide[i] = std::uint64_t{sets[i]} << bits | cells[i]; });
  }
}
FEMTO_KERNEL(FindCells<float>);
FEMTO_KERNEL(FindCells<double>);

template <class T>
FEMTO_DEVICE void GatherPoints<T>::operator()(compute::Group block) const {
  const Span<const std::uint32_t> rows = block_of(row, block.index());
  const auto fill = [&](auto column, auto value_of) {
    const auto part = block_of(column, block.index());
    block.for_each(part.size(), [&](std::size_t i) { part[i] = value_of(i); });
  };
  const auto gather_column = [&](Span<T> to, Span<const T> from) {
    fill(to, [&](std::size_t i) { return from[rows[i]]; });
  };

  const int bits = keys.cell_bits;
  const std::uint32_t cell_mask = (1U << bits) - 1;
  if (const Span<std::uint64_t> wide = block_of(keys.wide, block.index()); !wide.empty()) {
    fill(set, [&](std::size_t i) { return static_cast<std::uint32_t>(wide[i] >> bits); });
    fill(keys.narrow, [&](std::size_t i) { return static_cast<std::uint32_t>(wide[i]) & cell_mask; });
  } else {
    const Span<std::uint32_t> narrow = block_of(keys.narrow, block.index());
    fill(set, [&](std::size_t i) { return narrow[i] >> bits; });
    fill(keys.narrow, [&](std::size_t i) { return narrow[i] & cell_mask; });
  }
  const std::size_t dimensions = points.position.count();
  for (std::size_t k = 0; k < dimensions; ++k) gather_column(position[k], points.position[k]);
  for (std::size_t k = 0; k < points.uncertainty.count(); ++k) {
    const Span<const T> spread = points.uncertainty[k];
    fill(position[dimensions + k], [&](std::size_t i) { return spread[rows[i]] * spread[rows[i]]; });
  }
  gather_column(weight, points.weight);
  gather_column(sigma, points.sigma);
  const Span<const std::uint32_t> tags = points.tag;
  fill(tag, [&](std::size_t i) {
    return static_cast<std::int32_t>((tags.empty() ? rows[i] : tags[rows[i]]) ^ 0x80000000U);
  });
}
FEMTO_KERNEL(GatherPoints<float>);
FEMTO_KERNEL(GatherPoints<double>);

}  // namespace femto::clue
