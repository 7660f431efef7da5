#include "femto/tensor/blocks/block_tensor.hpp"

#include "femto/tensor/batch.hpp"

namespace femto::tensor {

BlockTensor::BlockTensor(const Device& device, Queue& queue, Type type, BlockShape shape)
    : BlockTensor(queue, type, std::make_shared<BlockLayout>(std::move(shape), device.ranks().size()),
                  device.ranks().rank()) {}

BlockTensor::BlockTensor(Queue& queue, Type type, std::shared_ptr<const BlockLayout> layout, int rank)
    : layout_(std::move(layout)), rank_(rank), values_(queue, type, {layout_->held.at(rank)}) {
  queue.zero(values_.bytes());
}

compute::Span<std::byte> BlockTensor::bytes_of(const BlockLayout::Piece& piece) const {
  const std::int64_t bytes = element_bytes(type());
  return values_.bytes().slice(piece.offset * bytes,
                               piece.rows * layout_->blocks[piece.block].columns * bytes);
}

void BlockTensor::walk(const BlockLayout::Piece& piece,
                       const std::function<void(States, std::size_t)>& visit) const {
  const BlockLayout& layout = *layout_;
  const BlockLayout::Block& block = layout.blocks[piece.block];
  Extents states(layout.shape.legs.size());
  for (std::int64_t row = 0; row < piece.rows; ++row) {
    layout.rows->decode(layout.rows->tuple(block.row_channel, piece.first_row + row),
                        [&](std::size_t leg, std::int64_t state) { states[layout.shape.rows[leg]] = state; });
    for (std::int64_t column = 0; column < block.columns; ++column) {
      layout.columns->decode(
          layout.columns->tuple(block.column_channel, column),
          [&](std::size_t leg, std::int64_t state) { states[layout.shape.columns[leg]] = state; });
      visit(states, row * block.columns + column);
    }
  }
}

void BlockTensor::fill(Queue& queue, const std::function<Scalar(States)>& value) {
  std::vector<std::byte> bytes;
  for (const BlockLayout::Piece& piece : layout_->pieces) {
    if (piece.owner != rank_) continue;
    bytes.resize(bytes_of(piece).size());
    walk(piece, [&](States states, std::size_t i) { write_element(type(), bytes.data(), i, value(states)); });
    queue.upload(bytes, bytes_of(piece));
  }
}

void BlockTensor::for_each(Queue& queue, const std::function<void(States, Scalar)>& visit) const {
  for (const BlockLayout::Piece& piece : layout_->pieces) {
    if (piece.owner != rank_) continue;
    const std::vector<std::byte> bytes = queue.download(bytes_of(piece));
    walk(piece, [&](States states, std::size_t i) { visit(states, read_element(type(), bytes.data(), i)); });
  }
}

bool same_layout(const BlockLayout& first, const BlockLayout& second) {
  const BlockShape &one = first.shape, &other = second.shape;
  return one.legs == other.legs && one.rows == other.rows && one.columns == other.columns &&
         add_charges(one.total, -1, other.total, one.moduli()) == Charge{} &&
         one.piece_elements == other.piece_elements && first.held == second.held;
}

Scalar dot(const Device& device, Queue& queue, const BlockTensor& first, const BlockTensor& second) {
  const BlockLayout& layout = *first.layout();
  if (first.type() != second.type() || !same_layout(layout, *second.layout()))
    throw InputError("a dot product needs two tensors of one type and shape; regroup one first");
  std::vector<const BlockLayout::Piece*> own;
  for (const BlockLayout::Piece& piece : layout.pieces) {
    if (piece.owner == device.ranks().rank()) own.push_back(&piece);
  }
  const Tensor sums(queue, first.type(), {std::ssize(own)});
  const auto member = [&](std::size_t i) {
    const Layout line = Layout::row_major({own[i]->rows * layout.blocks[own[i]->block].columns});
    return Member{{line, line, {}}, {own[i]->offset, own[i]->offset, static_cast<std::int64_t>(i)}};
  };
  Batch(device, queue, "i,i->", first.type(), own.size(), member)
      .run(queue, first.values().data(), second.values().data(), sums.data());

  // In the order of the pieces, whichever ranks have them.
  std::string bytes(sums.bytes().size(), '\0');
  queue.download(sums.bytes(), std::as_writable_bytes(std::span(bytes)));
  const std::vector<std::string> all = device.ranks().all_gather(bytes);
  std::vector<std::size_t> next(all.size());
  Scalar total = 0;
  for (const BlockLayout::Piece& piece : layout.pieces)
    total += read_element(first.type(), all[piece.owner].data(), next[piece.owner]++);
  return total;
}

}  // namespace femto::tensor
