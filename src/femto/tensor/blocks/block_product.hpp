#pragma once

#include "femto/tensor/batch.hpp"
#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::tensor {

/// How the factors of `BlockProducts` are kept.
struct FactorForms {
  bool makes_a = false;  ///< A is made on demand
  bool turns_b = false;  ///< B is stored as (n|k)
};

/// Multiplies the blocks of A(m|k) and B(k|n). A stays where it is, the product's rows lie with A's, and B's
/// pieces go to the ranks that need them: in each round, one piece of every block.
class BlockProducts {
 public:
  using Bytes = compute::Span<std::byte>;

  /// Among several ranks, `product` has A for its model.
  BlockProducts(const Device& device, Queue& queue, Type type, const BlockLayout& a,
                std::shared_ptr<const BlockLayout> b, const BlockLayout& product, Config config,
                FactorForms forms = {});

  /// Adds to `product`.
  void run(Queue& queue, const BlockTensor& a, const BlockTensor& b, BlockTensor& product);
  /// product = alpha A B + beta product, on this rank's elements. A is either `a` or made by `maker`.
  void run(Queue& queue, Bytes a, const BlockTensor::Maker& maker, Bytes b, Bytes product, Scalar alpha,
           Scalar beta);

  /// Of all ranks together.
  double flops() const { return flops_; }

 private:
  // A piece of A that is made, used while it is in cache, and dropped.
  struct MadePiece {
    BlockLayout::Piece piece;
    MatrixProduct product;
    Batch batch;
  };
  struct Round {
    std::vector<std::vector<std::size_t>> sent;  ///< to each rank, these pieces of B
    Batch batch;
    std::vector<MadePiece> made;
  };

  compute::Buffer<std::byte> fetch(Queue& queue, const Round& round, Bytes b) const;

  Device device_;
  Type type_;
  std::shared_ptr<const BlockLayout> b_;
  bool turns_b_, is_automatic_, writes_all_;
  std::vector<Round> rounds_;
  double flops_ = 0;
};

}  // namespace femto::tensor
