#include "femto/tensor/blocks/block_layout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace femto::tensor {
namespace {

std::shared_ptr<const Fusion> fusion_of(std::vector<Leg> legs, std::span<const BlockLayout* const> related) {
  for (const BlockLayout* layout : related) {
    for (const auto& fusion : {layout->rows, layout->columns}) {
      if (!layout->shape.is_packed() && fusion->legs == legs) return fusion;
    }
  }
  return std::make_shared<Fusion>(std::move(legs));
}

}  // namespace

BlockLayout::BlockLayout(BlockShape given, int ranks, std::span<const BlockLayout* const> related,
                         const BlockLayout* model)
    : shape(std::move(given)), held(ranks) {
  shape.validate();
  if (shape.is_packed()) {
    fuse_packed();
  } else {
    rows = fusion_of(shape.legs_of(shape.rows), related);
    columns = fusion_of(shape.legs_of(shape.columns), related);
  }
  block_of_channel_.assign(rows->channels.size(), -1);
  for (const auto& [charge, channel] : rows->channels) {
    const auto partner = columns->channels.find(add_charges(shape.total, -1, charge, shape.moduli()));
    if (partner == columns->channels.end()) continue;
    Block block{channel, partner->second, rows->size(channel), columns->size(partner->second), pieces.size()};
    const Block* const like = model != nullptr ? model->block_with_row(rows->tuple(channel, 0)) : nullptr;
    // The cuts do not depend on the number of ranks, so neither does the order of any sum.
    const std::int64_t most_rows = std::max<std::int64_t>(shape.piece_elements / block.columns, 1);
    block.piece_rows =
        like != nullptr ? like->piece_rows : pieces_of(block.rows, pieces_of(block.rows, most_rows));
    for (std::int64_t row = 0; row < block.rows; row += block.piece_rows, ++block.piece_count) {
      const int owner =
          like != nullptr ? model->piece_at(*like, row).owner : static_cast<int>(pieces.size() % ranks);
      pieces.push_back({blocks.size(), row, std::min(block.piece_rows, block.rows - row), owner, 0});
    }
    block_of_channel_[channel] = static_cast<int>(blocks.size());
    blocks.push_back(block);
  }
  if (model == nullptr) deal_by_cost(ranks);
  for (Piece& piece : pieces) {
    piece.offset = held[piece.owner];
    held[piece.owner] += piece.rows * blocks[piece.block].columns;
  }
}

// The group with fewer tuples is listed first, and tells which of the other's channels are of any use.
void BlockLayout::fuse_packed() {
  const auto fuse = [&](const Indices& group, const std::vector<Charge>* wanted) {
    std::vector<bool> ascends;
    for (const int leg : group)
      ascends.push_back(std::ranges::count(shape.antisymmetric, leg, [](auto pair) { return pair[1]; }) > 0);
    return std::make_shared<Fusion>(shape.legs_of(group), ascends, wanted);
  };
  const auto fuse_against = [&](const Indices& group, const Fusion& other) {
    std::vector<Charge> wanted;
    wanted.reserve(other.channels.size());
    for (const auto& [charge, channel] : other.channels)
      wanted.push_back(add_charges(shape.total, -1, charge, shape.moduli()));
    return fuse(group, &wanted);
  };
  const auto tuples_of = [&](const Indices& group) {
    double count = 1;
    for (const int leg : group) count *= static_cast<double>(shape.legs[leg].extent());
    return count;
  };
  if (shape.row_charges || tuples_of(shape.rows) <= tuples_of(shape.columns)) {
    rows = fuse(shape.rows, shape.row_charges ? &*shape.row_charges : nullptr);
    columns = fuse_against(shape.columns, *rows);
  } else {
    columns = fuse(shape.columns, nullptr);
    rows = fuse_against(shape.rows, *columns);
  }
}

// The costliest piece first, each to the rank with the least so far. The cost is that of a product with a
// matrix as wide as the block's shorter side.
void BlockLayout::deal_by_cost(int ranks) {
  std::vector<std::pair<double, std::size_t>> costs;
  for (const Piece& piece : pieces) {
    const Block& block = blocks[piece.block];
    const auto elements = static_cast<double>(piece.rows * block.columns);
    costs.emplace_back(elements * static_cast<double>(std::min(block.rows, block.columns)), costs.size());
  }
  std::ranges::sort(costs, std::greater());
  std::vector<double> load(ranks);
  for (const auto& [cost, piece] : costs) {
    const auto idlest = std::ranges::min_element(load);
    *idlest += cost;
    pieces[piece].owner = static_cast<int>(idlest - load.begin());
  }
}

const BlockLayout::Block* BlockLayout::block_with_row(std::uint32_t tuple) const {
  int block = -1;
  if (!shape.is_packed()) {
    block = block_of_channel_[rows->places[tuple].channel];
  } else if (const auto found = rows->channels.find(rows->charge_of(tuple)); found != rows->channels.end()) {
    block = block_of_channel_[found->second];
  }
  return block < 0 ? nullptr : &blocks[block];
}

void BlockLayout::walk_runs(const Piece& piece, const std::function<void(const Run&)>& visit) const {
  const Block& block = blocks[piece.block];
  const std::vector<std::int32_t> down = rows->states_of(block.row_channel, piece.first_row, piece.rows),
                                  across = columns->states_of(block.column_channel, 0, block.columns);
  const auto lists = std::make_unique_for_overwrite<std::int32_t[]>(shape.legs.size() * Run::longest);
  Run run{0, 0, lists.get()};
  for (std::int64_t row = 0; row < piece.rows; ++row) {
    for (std::int64_t column = 0; column < block.columns;) {
      const std::int64_t count = std::min<std::int64_t>(block.columns - column, Run::longest - run.size);
      const auto list = [&](int leg) { return &lists[leg * Run::longest + run.size]; };
      for (std::size_t i = 0; i < shape.rows.size(); ++i)
        std::fill_n(list(shape.rows[i]), count, down[i * piece.rows + row]);
      for (std::size_t i = 0; i < shape.columns.size(); ++i)
        std::copy_n(&across[i * block.columns + column], count, list(shape.columns[i]));
      column += count;
      run.size += count;
      if (run.size < Run::longest) continue;
      visit(run);
      run.first += static_cast<std::int64_t>(std::exchange(run.size, 0));
    }
  }
  if (run.size > 0) visit(run);
}

std::int64_t BlockLayout::size() const { return std::accumulate(held.begin(), held.end(), std::int64_t{0}); }

}  // namespace femto::tensor
