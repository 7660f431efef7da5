#include "femto/cc/ladder.hpp"

#include <algorithm>

#include "femto/cc/reference.hpp"
#include "femto/cc/spans.hpp"

namespace femto::cc {

Ladder::Ladder(compute::Queue& queue, const TabulatedForce& force, const Partition& partition,
               std::shared_ptr<const tensor::BlockLayout> layout)
    : layout_(std::move(layout)) {
  const int first = partition.first_state('v');
  const auto extent = static_cast<std::uint32_t>(partition.particles->states.size());
  const auto pair_of = [&](std::uint32_t tuple) {
    return std::pair(first + static_cast<int>(tuple / extent), first + static_cast<int>(tuple % extent));
  };
  std::vector<std::int32_t> bras;
  std::vector<KetPlaces> kets;
  for (const std::uint32_t tuple : layout_->rows->tuples) {
    const auto [a, b] = pair_of(tuple);
    bras.push_back(force.bra(a, b));
  }
  for (const std::uint32_t tuple : layout_->columns->tuples) {
    const auto [e, f] = pair_of(tuple);
    kets.push_back({force.ket(e, f), force.ket(f, e)});
  }
  for (const tensor::BlockLayout::Block& block : layout_->blocks) {
    const auto [lowest, highest] =
        std::ranges::minmax(std::span(bras).subspan(layout_->rows->first[block.row_channel], block.rows));
    for (const KetPlaces& ket :
         std::span(kets).subspan(layout_->columns->first[block.column_channel], block.columns)) {
      if (std::int64_t{lowest} + std::min(ket.direct, ket.exchanged) < 0 ||
          std::int64_t{highest} + std::max(ket.direct, ket.exchanged) >= std::ssize(force.values))
        throw InputError("a tabulated force's bra and ket add up to a place outside its values");
    }
  }
  std::ranges::for_each(force.values, finite_element);
  values_ = queue.upload(force.values);
  bras_ = queue.upload(bras);
  kets_ = queue.upload(kets);
}

void Ladder::make(compute::Queue& queue, const tensor::BlockLayout::Piece& piece,
                  compute::Span<std::byte> into) const {
  const tensor::BlockLayout::Block& block = layout_->blocks[piece.block];
  queue.launch(
      compute::divide_up(piece.rows, MakeLadder::group_rows),
      MakeLadder{values_,
                 bras_.view().slice(layout_->rows->first[block.row_channel] + piece.first_row, piece.rows),
                 kets_.view().slice(layout_->columns->first[block.column_channel], block.columns),
                 span_as<double>(into)});
}

}  // namespace femto::cc
