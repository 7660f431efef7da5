#include "femto/tensor/blocks/block_product.hpp"

#include <algorithm>
#include <set>

namespace femto::tensor {
namespace {

struct BlockTriple {
  const BlockLayout::Block *a, *b, *product;
  std::set<int> workers;
};

// A channel is known in another tensor by any one of its tuples.
std::vector<BlockTriple> matching_blocks(const BlockLayout& a, const BlockLayout& b,
                                         const BlockLayout& product) {
  std::vector<BlockTriple> triples;
  for (const BlockLayout::Block& block : a.blocks) {
    BlockTriple triple{&block, b.block_with_row(a.columns->tuple(block.column_channel, 0)),
                       product.block_with_row(a.rows->tuple(block.row_channel, 0))};
    if (triple.b == nullptr || triple.product == nullptr) continue;
    for (std::size_t i = 0; i < block.piece_count; ++i)
      triple.workers.insert(a.pieces[block.first_piece + i].owner);
    triples.push_back(std::move(triple));
  }
  return triples;
}

}  // namespace

BlockProducts::BlockProducts(const Device& device, Queue& queue, Type type, const BlockLayout& a,
                             std::shared_ptr<const BlockLayout> b, const BlockLayout& product, Config config)
    : device_(device), b_(std::move(b)) {
  config.checks_overlap = config.timed = false;
  const int rank = device.ranks().rank(), ranks = device.ranks().size();
  std::vector<BlockTriple> triples = matching_blocks(a, *b_, product);
  for (std::size_t round = 0; !triples.empty(); ++round) {
    const auto travelling = [&](const BlockTriple& triple) { return triple.b->first_piece + round; };
    // Pieces arrive in the order of their senders.
    std::ranges::stable_sort(triples, {},
                             [&](const BlockTriple& triple) { return b_->pieces[travelling(triple)].owner; });
    std::vector<std::vector<std::size_t>> sent(ranks);
    std::vector<MatrixProduct> products;
    std::int64_t received = 0;
    for (const BlockTriple& triple : triples) {
      const BlockLayout::Piece& piece = b_->pieces[travelling(triple)];
      const std::int64_t n = triple.b->columns;
      flops_ += (is_complex(type) ? 8.0 : 2.0) * static_cast<double>(triple.a->rows) *
                static_cast<double>(piece.rows * n);
      for (const int worker : triple.workers) {
        if (piece.owner == rank) sent[worker].push_back(travelling(triple));
      }
      if (!triple.workers.contains(rank)) continue;
      for (std::size_t i = 0; i < triple.a->piece_count; ++i) {
        const BlockLayout::Piece& left = a.pieces[triple.a->first_piece + i];
        if (left.owner != rank) continue;
        MatrixProduct& added = products.emplace_back(MatrixProduct::row_major(
            left.rows, n, piece.rows, left.offset + piece.first_row, ranks == 1 ? piece.offset : received,
            product.pieces[triple.product->first_piece + i].offset));
        added.a_m = static_cast<std::int32_t>(triple.a->columns);
      }
      received += piece.rows * n;
    }
    rounds_.push_back({std::move(sent), Batch(device, queue, type, products, config)});
    std::erase_if(triples, [&](const BlockTriple& triple) { return triple.b->piece_count == round + 1; });
  }
}

compute::Buffer<std::byte> BlockProducts::fetch(Queue& queue, const Round& round,
                                                const BlockTensor& b) const {
  std::vector<std::string> outgoing;
  for (const std::vector<std::size_t>& pieces : round.sent) {
    std::string& message = outgoing.emplace_back();
    for (const std::size_t piece : pieces) {
      const compute::Span<std::byte> bytes = b.bytes_of(b_->pieces[piece]);
      message.resize(message.size() + bytes.size());
      queue.download(bytes, std::as_writable_bytes(std::span(message).last(bytes.size())));
    }
  }
  const std::vector<std::string> incoming =
      device_.ranks().exchange(std::vector<std::string_view>(outgoing.begin(), outgoing.end()));
  std::size_t size = 0;
  for (const std::string& message : incoming) size += message.size();
  auto received = queue.allocate<std::byte>(size);
  std::size_t at = 0;
  for (const std::string& message : incoming) {
    queue.upload(std::as_bytes(std::span(message)), received.view().slice(at, message.size()));
    at += message.size();
  }
  return received;
}

void BlockProducts::run(Queue& queue, const BlockTensor& a, const BlockTensor& b, BlockTensor& product) {
  const bool is_alone = device_.ranks().size() == 1;
  for (Round& round : rounds_) {
    const auto received = is_alone ? compute::Buffer<std::byte>() : fetch(queue, round, b);
    round.batch.run(queue, a.values().data(), is_alone ? b.values().data() : received.view().address(),
                    product.values().data(), 1, 1);
  }
}

}  // namespace femto::tensor
