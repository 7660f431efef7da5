#include "femto/tensor/blocks/element_finder.hpp"

namespace femto::tensor {

ElementFinder::TupleSet::TupleSet(const Fusion& fusion, const std::vector<std::uint32_t>& channels) {
  std::size_t count = 1;
  for (const Leg& leg : fusion.legs) count *= leg.extent();
  words_.resize(count / 32 + 1);
  for (const std::uint32_t channel : channels) {
    for (std::uint32_t i = 0; i < fusion.size(channel); ++i)
      words_[fusion.tuple(channel, i) / 32].members |= 1U << fusion.tuple(channel, i) % 32;
  }
  for (Word& word : words_) {
    word.before = size;
    size += count_bits(word.members);
  }
}

std::vector<std::uint32_t> ElementFinder::channels_of(const BlockLayout& layout,
                                                      std::uint32_t BlockLayout::Block::* side) {
  std::vector<std::uint32_t> channels;
  channels.reserve(layout.blocks.size());
  for (const BlockLayout::Block& block : layout.blocks) channels.push_back(block.*side);
  return channels;
}

ElementFinder::ElementFinder(const BlockLayout& layout)
    : row_set_(*layout.rows, channels_of(layout, &BlockLayout::Block::row_channel)),
      column_set_(*layout.columns, channels_of(layout, &BlockLayout::Block::column_channel)),
      rows_(row_set_.size),
      columns_(column_set_.size) {
  for (const BlockLayout::Piece& piece : layout.pieces) {
    const BlockLayout::Block& block = layout.blocks[piece.block];
    for (std::int64_t i = 0; i < piece.rows; ++i) {
      rows_[row_set_.rank(layout.rows->tuple(block.row_channel, piece.first_row + i))] = {
          piece.offset + i * block.columns, piece.owner, static_cast<std::int32_t>(block.columns)};
    }
  }
  for (const BlockLayout::Block& block : layout.blocks) {
    for (std::uint32_t i = 0; i < block.columns; ++i)
      columns_[column_set_.rank(layout.columns->tuple(block.column_channel, i))] = i;
  }
}

}  // namespace femto::tensor
