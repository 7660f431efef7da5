#pragma once

#include "femto/cc/kernels/ladder.hpp"
#include "femto/cc/partition.hpp"
#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::cc {

/// A tabulated force on the device, from which the four-particle elements are made piece by piece.
class Ladder {
 public:
  /// Throws `InputError` if the force's functions point outside its table.
  Ladder(compute::Queue& queue, const TabulatedForce& force, const Partition& partition,
         std::shared_ptr<const tensor::BlockLayout> layout);

  void make(compute::Queue& queue, const tensor::BlockLayout::Piece& piece,
            compute::Span<std::byte> into) const;

 private:
  std::shared_ptr<const tensor::BlockLayout> layout_;
  compute::Buffer<double> values_;
  compute::Buffer<std::int32_t> bras_;  // in the order of the layout's tuples
  compute::Buffer<KetPlaces> kets_;
};

}  // namespace femto::cc
