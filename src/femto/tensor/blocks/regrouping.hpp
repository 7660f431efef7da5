#pragma once

#include "femto/compute/constants.hpp"
#include "femto/tensor/blocks/block_tensor.hpp"
#include "femto/tensor/kernels/regroup.hpp"

namespace femto::tensor {

/// Moves a tensor's elements into another grouping of its legs, and between ranks.
class Regrouping {
 public:
  /// Leg i of `from` becomes leg `destinations[i]` of `to`. Both must allow the same elements, and
  /// neither be packed.
  Regrouping(const Device& device, Queue& queue, std::shared_ptr<const BlockLayout> from,
             std::shared_ptr<const BlockLayout> to, const Indices& destinations);

  /// to = alpha from + beta to.
  void run(Queue& queue, const BlockTensor& from, BlockTensor& to, Scalar alpha = 1, Scalar beta = 0) const;
  /// The same on this rank's elements, wherever they are.
  void run(Queue& queue, Type type, compute::Span<std::byte> from, compute::Span<std::byte> to, Scalar alpha,
           Scalar beta) const;

 private:
  void list_patches(const BlockLayout& walked, const BlockLayout& other, const Indices& other_legs);
  Tensor exchanged(Queue& queue, Type type, compute::Span<std::byte> from) const;

  Device device_;
  std::shared_ptr<const BlockLayout> from_, to_;
  // One rank walks the destination on the device, and gathers. Several walk the source on the host, and send.
  std::vector<Patch> patches_;
  std::vector<TupleShare> row_shares_, column_shares_;
  compute::Constants constants_;
  GatherPatches<double> tables_{};
};

}  // namespace femto::tensor
