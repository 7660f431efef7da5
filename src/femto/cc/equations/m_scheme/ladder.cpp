#include "femto/cc/equations/m_scheme/ladder.hpp"

#include <algorithm>

#include "femto/cc/equations/spans.hpp"
#include "femto/cc/hartree_fock/reference.hpp"

namespace femto::cc {
namespace {

// Moves a block's lowest bra into its kets, so that each of the two is a place by itself, and returns the
// values that they reach.
std::span<const double> rebase(std::span<std::int32_t> bras, std::span<KetPlaces> kets,
                               std::span<const double> values) {
  const auto [lowest, highest] = std::ranges::minmax(bras);
  std::int64_t first = std::ssize(values), last = -1;
  for (const KetPlaces& ket : kets) {
    first = std::min(first, std::int64_t{lowest} + std::min(ket.direct, ket.exchanged));
    last = std::max(last, std::int64_t{highest} + std::max(ket.direct, ket.exchanged));
  }
  if (first < 0 || last >= std::min<std::int64_t>(std::ssize(values), INT32_MAX))
    throw InputError("a tabulated force's bra and ket add up to a place outside its values");
  for (std::int32_t& bra : bras) bra -= lowest;
  for (KetPlaces& ket : kets) ket = {ket.direct + lowest, ket.exchanged + lowest};
  return values.subspan(first, last + 1 - first);
}

void list_runs(std::span<const std::int32_t> bras, int width, std::vector<BraRun>& runs) {
  for (int row = 0; row < std::ssize(bras); ++row) {
    if (row == 0 || bras[row] != bras[row - 1] + 1 || runs.back().rows == width)
      runs.push_back({row, 0, bras[row]});
    ++runs.back().rows;
  }
}

}  // namespace

Ladder::Ladder(compute::Queue& queue, const TabulatedForce& force, const Partition& partition,
               std::shared_ptr<const tensor::BlockLayout> layout)
    : layout_(std::move(layout)), first_runs_{0} {
  const int first = partition.first_state('v'),
            width = static_cast<int>(queue.device().lane_bytes / sizeof(double));
  const auto extent = static_cast<std::uint32_t>(partition.particles->states.size());
  const auto pair_of = [&](std::uint32_t tuple) {
    return std::pair(first + static_cast<int>(tuple / extent), first + static_cast<int>(tuple % extent));
  };
  std::vector<std::int32_t> bras;
  for (const std::uint32_t tuple : layout_->rows->tuples)
    bras.push_back(std::apply(force.bra, pair_of(tuple)));
  std::vector<KetPlaces> kets;
  for (const std::uint32_t tuple : layout_->columns->tuples) {
    const auto [e, f] = pair_of(tuple);
    kets.push_back({force.ket(e, f), force.ket(f, e)});
  }

  std::vector<BraRun> runs;
  for (const tensor::BlockLayout::Block& block : layout_->blocks) {
    const auto own_bras = std::span(bras).subspan(layout_->rows->first[block.row_channel], block.rows);
    const auto reached = rebase(
        own_bras, std::span(kets).subspan(layout_->columns->first[block.column_channel], block.columns),
        force.values);
    // As the Minnesota force does between neutrons of the same spin.
    const bool vanishes = std::ranges::all_of(reached, [](double value) { return value == 0; });
    for (const auto& piece : std::span(layout_->pieces).subspan(block.first_piece, block.piece_count)) {
      if (!vanishes) list_runs(own_bras.subspan(piece.first_row, piece.rows), width, runs);
      first_runs_.push_back(runs.size());
    }
  }
  std::ranges::for_each(force.values, finite_element);
  values_ = queue.zeros<double>(force.values.size() + width);
  queue.upload(force.values, values_.view().slice(0, force.values.size()));
  bras_ = queue.upload(bras);
  kets_ = queue.upload(kets);
  runs_ = queue.upload(runs);
}

void Ladder::make(compute::Queue& queue, const tensor::BlockLayout::Piece& piece,
                  compute::Span<std::byte> into) const {
  const tensor::BlockLayout::Block& block = layout_->blocks[piece.block];
  const auto bras = bras_.view().slice(layout_->rows->first[block.row_channel] + piece.first_row, piece.rows);
  const auto kets = kets_.view().slice(layout_->columns->first[block.column_channel], block.columns);
  queue.launch(bras.size() * kets.size(), MakeLadder{values_, bras, kets, span_as<double>(into)});
}

void Ladder::multiply(compute::Queue& queue, const tensor::BlockLayout::Piece& piece,
                      const tensor::MatrixProduct& product, const tensor::Operands& operands) const {
  const tensor::BlockLayout::Block& block = layout_->blocks[piece.block];
  const std::size_t number = block.first_piece + piece.first_row / block.piece_rows;
  const auto runs = runs_.view().slice(first_runs_[number], first_runs_[number + 1] - first_runs_[number]);
  const auto kets = kets_.view().slice(layout_->columns->first[block.column_channel] + product.a, product.k);
  queue.launch(runs.size(), MultiplyLadder<double>{values_, runs, kets, product, operands});
}

}  // namespace femto::cc
