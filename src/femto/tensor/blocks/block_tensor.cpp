#include "femto/tensor/blocks/block_tensor.hpp"

#include <cmath>

#include "femto/tensor/batch.hpp"

namespace femto::tensor {

BlockTensor::BlockTensor(const Device& device, Queue& queue, Type type, BlockShape shape)
    : BlockTensor(queue, type, std::make_shared<BlockLayout>(std::move(shape), device.ranks().size()),
                  device.ranks().rank()) {}

BlockTensor::BlockTensor(Queue& queue, Type type, std::shared_ptr<const BlockLayout> layout, int rank)
    : layout_(std::move(layout)), rank_(rank), values_(queue, type, {layout_->held.at(rank)}) {
  queue.zero(values_.bytes());
}

BlockTensor::BlockTensor(Queue& queue, Type type, std::shared_ptr<const BlockLayout> layout, int rank,
                         Maker maker)
    : layout_(std::move(layout)), rank_(rank), values_(queue, type, {0}), maker_(std::move(maker)) {}

compute::Span<std::byte> BlockTensor::bytes_of(const BlockLayout::Piece& piece) const {
  const std::int64_t bytes = element_bytes(type());
  return values_.bytes().slice(piece.offset * bytes,
                               piece.rows * layout_->blocks[piece.block].columns * bytes);
}

void BlockTensor::require_stored() const {
  if (maker_) throw InputError("a tensor that is made on demand has no elements to read or write");
}

void BlockTensor::fill(Queue& queue, const std::function<Scalar(States)>& value) {
  require_stored();
  std::vector<std::byte> bytes;
  for (const BlockLayout::Piece& piece : layout_->pieces) {
    if (piece.owner != rank_) continue;
    bytes.resize(bytes_of(piece).size());
    layout_->walk(
        piece, [&](States states, std::size_t i) { write_element(type(), bytes.data(), i, value(states)); });
    queue.upload(bytes, bytes_of(piece));
  }
}

void BlockTensor::for_each(Queue& queue, const std::function<void(States, Scalar)>& visit) const {
  require_stored();
  for (const BlockLayout::Piece& piece : layout_->pieces) {
    if (piece.owner != rank_) continue;
    const std::vector<std::byte> bytes = queue.download(bytes_of(piece));
    layout_->walk(
        piece, [&](States states, std::size_t i) { visit(states, read_element(type(), bytes.data(), i)); });
  }
}

void BlockTensor::fill_real(Queue& queue, const ThreadPool& threads,
                            const std::function<double(States)>& value) {
  require_stored();
  if (type() != Type::float64) throw InputError("fill_real needs a tensor of float64");
  // Neighbouring pieces go together, to give the threads work and the device long transfers.
  const std::int64_t enough = std::int64_t{threads.size()} << 18;
  std::vector<const BlockLayout::Piece*> waiting;
  std::vector<double> staged;
  std::int64_t start = 0, end = 0;
  for (const BlockLayout::Piece& piece : layout_->pieces) {
    if (piece.owner != rank_) continue;
    waiting.push_back(&piece);
    end += piece.rows * layout_->blocks[piece.block].columns;
    if (end - start < enough && end < layout_->held[rank_]) continue;
    staged.resize(end - start);
    threads.for_each(waiting.size(), [&](std::size_t number) {
      double* const to = staged.data() + (waiting[number]->offset - start);
      layout_->walk(*waiting[number], [&](States states, std::int64_t i) { to[i] = value(states); });
    });
    queue.upload(std::as_bytes(std::span(staged)),
                 values_.bytes().slice(start * sizeof(double), staged.size() * sizeof(double)));
    waiting.clear();
    start = end;
  }
}

std::string gather_whole(const Ranks& ranks, Queue& queue, const BlockLayout& layout,
                         compute::Span<std::byte> own, std::size_t element_size, bool to_all) {
  std::string bytes(own.size(), '\0');
  queue.download(own, std::as_writable_bytes(std::span(bytes)));
  if (ranks.size() == 1) return bytes;
  std::vector<std::string_view> outgoing(ranks.size(), to_all ? bytes : std::string_view());
  outgoing[0] = bytes;
  const std::vector<std::string> parts = ranks.exchange(outgoing);
  std::string whole;
  if (!to_all && ranks.rank() > 0) return whole;
  whole.reserve(layout.size() * element_size);
  for (const BlockLayout::Piece& piece : layout.pieces) {
    whole.append(parts[piece.owner], piece.offset * element_size,
                 piece.rows * layout.blocks[piece.block].columns * element_size);
  }
  return whole;
}

void scatter_whole(const Ranks& ranks, Queue& queue, const BlockLayout& layout, std::string_view whole,
                   compute::Span<std::byte> own, std::size_t element_size) {
  std::vector<std::string> parts(ranks.size());
  if (ranks.rank() == 0) {
    if (whole.size() != layout.size() * element_size) throw InputError("the bytes do not fit the layout");
    for (const BlockLayout::Piece& piece : layout.pieces) {
      const std::size_t size = piece.rows * layout.blocks[piece.block].columns * element_size;
      parts[piece.owner] += whole.substr(0, size);
      whole.remove_prefix(size);
    }
  }
  parts = ranks.exchange(std::vector<std::string_view>(parts.begin(), parts.end()));
  queue.upload(std::as_bytes(std::span(parts[0])), own);
}

bool same_layout(const BlockLayout& first, const BlockLayout& second) {
  if (&first == &second) return true;
  const BlockShape &one = first.shape, &other = second.shape;
  return one.legs == other.legs && one.rows == other.rows && one.columns == other.columns &&
         add_charges(one.total, -1, other.total, one.moduli()) == Charge{} &&
         one.antisymmetric == other.antisymmetric && one.row_charges == other.row_charges &&
         one.piece_elements == other.piece_elements && first.held == second.held;
}

Scalar dot(const Device& device, Queue& queue, const BlockTensor& first, const BlockTensor& second) {
  const BlockLayout& layout = *first.layout();
  if (first.type() != second.type() || !same_layout(layout, *second.layout()))
    throw InputError("a dot product needs two tensors of one type and shape; regroup one first");
  if (first.maker() || second.maker()) throw InputError("a dot product needs tensors that are stored");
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
  return total * std::exp2(layout.shape.antisymmetric.size());
}

}  // namespace femto::tensor
