#pragma once

#include "femto/tensor/batch.hpp"
#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::tensor {

/// Multiplies the blocks of A(m|k) and B(k|n). A stays where it is, the product's rows lie with A's, and B's
/// pieces go to the ranks that need them: in each round, one piece of every block.
class BlockProducts {
 public:
  /// `product` has A for its model.
  BlockProducts(const Device& device, Queue& queue, Type type, const BlockLayout& a,
                std::shared_ptr<const BlockLayout> b, const BlockLayout& product, Config config);

  /// Adds to `product`.
  void run(Queue& queue, const BlockTensor& a, const BlockTensor& b, BlockTensor& product);

  /// Of all ranks together.
  double flops() const { return flops_; }

 private:
  struct Round {
    std::vector<std::vector<std::size_t>> sent;  ///< to each rank, these pieces of B
    Batch batch;
  };

  compute::Buffer<std::byte> fetch(Queue& queue, const Round& round, const BlockTensor& b) const;

  Device device_;
  std::shared_ptr<const BlockLayout> b_;
  std::vector<Round> rounds_;
  double flops_ = 0;
};

}  // namespace femto::tensor
