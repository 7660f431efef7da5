#pragma once

#include <optional>

#include "femto/tensor/blocks/block_tensor.hpp"
#include "femto/tensor/config.hpp"

namespace femto::tensor {

class Groupings;

/// A plan for block-sparse tensors: of one input, which is permuted or regrouped, or the product of two.
/// Every index is in exactly two of the tensors. An antisymmetric output gets the antisymmetric part.
/// All ranks make and run it together.
class BlockPlan {
 public:
  using Inputs = std::vector<const BlockTensor*>;

  /// Takes only the type and the layouts of the tensors. Throws `InputError`, naming the index, if their
  /// spaces or symmetries do not fit together.
  BlockPlan(const Device& device, Queue& queue, const Expression& expression, const Inputs& inputs,
            const BlockTensor& output, Config config = {});
  /// The same, sharing its tables with other plans.
  BlockPlan(const Device& device, Queue& queue, const Expression& expression, const Inputs& inputs,
            const BlockTensor& output, Config config, std::shared_ptr<Groupings> shared);
  BlockPlan(BlockPlan&&) noexcept;
  BlockPlan& operator=(BlockPlan&&) noexcept;
  ~BlockPlan();

  /// As `Plan::run`. The output of a product may be one of its inputs.
  void run(Queue& queue, const Inputs& inputs, BlockTensor& output, Scalar alpha = 1,
           std::optional<Scalar> beta = {});

  /// Flops and bytes are those of all ranks.
  const Report& report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace femto::tensor
