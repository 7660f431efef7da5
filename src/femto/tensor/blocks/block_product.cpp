#include "femto/tensor/blocks/block_product.hpp"

#include <algorithm>
#include <set>

#include "femto/tensor/blocks/repacking.hpp"
#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

struct BlockTriple {
  const BlockLayout::Block *a, *b, *product;
  std::set<int> workers;
};

// A channel is known in another tensor by any one of its tuples.
std::vector<BlockTriple> matching_blocks(const BlockLayout& a, const BlockLayout& b,
                                         const BlockLayout& product, bool turns_b) {
  std::vector<BlockTriple> triples;
  for (const BlockLayout::Block& block : a.blocks) {
    BlockTriple triple{&block, nullptr, product.block_with_row(a.rows->tuple(block.row_channel, 0))};
    if (triple.product == nullptr) continue;
    triple.b = b.block_with_row(turns_b ? product.columns->tuple(triple.product->column_channel, 0)
                                        : a.columns->tuple(block.column_channel, 0));
    if (triple.b == nullptr) continue;
    for (std::size_t i = 0; i < block.piece_count; ++i)
      triple.workers.insert(a.pieces[block.first_piece + i].owner);
    triples.push_back(std::move(triple));
  }
  return triples;
}

// A piece of A, which starts at `a`, times a piece of B. That is some of the sums or, if B is turned, of the
// columns.
MatrixProduct piece_product(const BlockTriple& triple, const BlockLayout::Piece& left,
                            const BlockLayout::Piece& right, Offsets at, bool turns_b) {
  const auto narrow = [](std::int64_t extent) { return static_cast<std::int32_t>(extent); };
  const std::int32_t n = narrow(triple.product->columns), k = narrow(triple.a->columns);
  MatrixProduct product = MatrixProduct::row_major(narrow(left.rows), n, k, at.a, at.b, at.c);
  if (turns_b) {
    product.n = narrow(right.rows);
    product.c += right.first_row;
    product.b_k = 1;
    product.b_n = product.n == 1 ? 1 : k;
  } else {
    product.k = narrow(right.rows);
    product.a += right.first_row;
  }
  return product;
}

}  // namespace

BlockProducts::BlockProducts(const Device& device, Queue& queue, Type type, const BlockLayout& a,
                             std::shared_ptr<const BlockLayout> b, const BlockLayout& product, Config config,
                             FactorForms forms)
    : device_(device),
      type_(type),
      b_(std::move(b)),
      turns_b_(forms.turns_b),
      is_automatic_(config.algorithm == Algorithm::automatic) {
  config.checks_overlap = config.timed = false;
  const int rank = device.ranks().rank(), ranks = device.ranks().size();
  std::vector<BlockTriple> triples = matching_blocks(a, *b_, product, turns_b_);
  writes_all_ = !forms.makes_a && triples.size() == product.blocks.size();
  for (std::size_t round = 0; !triples.empty(); ++round) {
    const auto travelling = [&](const BlockTriple& triple) { return triple.b->first_piece + round; };
    // Pieces arrive in the order of their senders.
    std::ranges::stable_sort(triples, {},
                             [&](const BlockTriple& triple) { return b_->pieces[travelling(triple)].owner; });
    std::vector<std::vector<std::size_t>> sent(ranks);
    std::vector<MatrixProduct> products;
    std::vector<MadePiece> made;
    std::int64_t received = 0;
    for (const BlockTriple& triple : triples) {
      const BlockLayout::Piece& right = b_->pieces[travelling(triple)];
      const std::int64_t elements = right.rows * triple.b->columns;
      flops_ += (is_complex(type) ? 8.0 : 2.0) * static_cast<double>(triple.a->rows) *
                static_cast<double>(elements);
      for (const int worker : triple.workers) {
        if (right.owner == rank) sent[worker].push_back(travelling(triple));
      }
      if (!triple.workers.contains(rank)) continue;
      for (const BlockLayout::Piece& left :
           std::span(a.pieces).subspan(triple.a->first_piece, triple.a->piece_count)) {
        if (left.owner != rank) continue;
        const BlockLayout::Piece& target = product.piece_at(*triple.product, left.first_row);
        const Offsets at{forms.makes_a ? 0 : left.offset, ranks == 1 ? right.offset : received,
                         target.offset + (left.first_row - target.first_row) * triple.product->columns};
        const MatrixProduct one = piece_product(triple, left, right, at, turns_b_);
        if (forms.makes_a) {
          made.push_back({left, one, Batch(device, queue, type, {&one, 1}, config)});
        } else {
          products.push_back(one);
        }
      }
      received += elements;
    }
    rounds_.push_back({std::move(sent), Batch(device, queue, type, products, config), std::move(made)});
    std::erase_if(triples, [&](const BlockTriple& triple) { return triple.b->piece_count == round + 1; });
  }
}

compute::Buffer<std::byte> BlockProducts::fetch(Queue& queue, const Round& round, Bytes b) const {
  std::vector<std::string> outgoing;
  for (const std::vector<std::size_t>& pieces : round.sent) {
    std::string& message = outgoing.emplace_back();
    for (const std::size_t number : pieces) {
      const BlockLayout::Piece& piece = b_->pieces[number];
      const std::size_t size = piece.rows * b_->blocks[piece.block].columns * element_bytes(type_);
      message.resize(message.size() + size);
      queue.download(b.slice(piece.offset * element_bytes(type_), size),
                     std::as_writable_bytes(std::span(message).last(size)));
    }
  }
  return exchange_to_device(device_.ranks(), queue,
                            std::vector<std::string_view>(outgoing.begin(), outgoing.end()));
}

void BlockProducts::run(Queue& queue, const BlockTensor& a, const BlockTensor& b, BlockTensor& product) {
  run(queue, a.values().bytes(), a.maker(), b.values().bytes(), product.values().bytes(), 1, 1);
}

void BlockProducts::run(Queue& queue, Bytes a, const BlockTensor::Maker& maker, Bytes b, Bytes product,
                        Scalar alpha, Scalar beta) {
  if (!writes_all_ && beta != 1.0) {
    beta == 0.0 ? queue.zero(product) : add_scaled(queue, type_, product, product, beta, 0);
    beta = 1;
  }
  const bool is_alone = device_.ranks().size() == 1;
  for (Round& round : rounds_) {
    const auto received = is_alone ? compute::Buffer<std::byte>() : fetch(queue, round, b);
    const void* const right = is_alone ? b.address() : received.view().address();
    if (round.made.empty()) {
      round.batch.run(queue, a.address(), right, product.address(), alpha, beta);
    } else {
      queue.wait();
      device_.for_each(round.made.size(), [&](Queue& own, std::size_t i) {
        MadePiece& left = round.made[i];
        if (maker.multiply && is_automatic_)
          return maker.multiply(own, left.piece, left.product,
                                make_operands(type_, nullptr, right, product.address(), alpha, 1));
        const auto values =
            own.allocate<std::byte>(left.piece.rows * left.product.a_m * element_bytes(type_));
        maker.make(own, left.piece, values);
        left.batch.run(own, values.view().address(), right, product.address(), alpha, beta);
      });
    }
    if (!turns_b_) beta = 1;
  }
}

}  // namespace femto::tensor
