#pragma once

#include "femto/cc/equations/m_scheme/partition.hpp"
#include "femto/cc/kernels/ladder.hpp"
#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::cc {

/// A tabulated force on the device, from which the four-particle elements are made piece by piece.
class Ladder {
 public:
  /// Throws `InputError` if the force's functions point outside its table.
  Ladder(compute::Queue& queue, const TabulatedForce& force, const Partition& partition,
         std::shared_ptr<const tensor::BlockLayout> layout);

  /// The two parts of a `BlockTensor::Maker`. The second is for CPUs.
  void make(compute::Queue& queue, const tensor::BlockLayout::Piece& piece,
            compute::Span<std::byte> into) const;
  void multiply(compute::Queue& queue, const tensor::BlockLayout::Piece& piece,
                const tensor::MatrixProduct& product, const tensor::Operands& operands) const;

 private:
  std::shared_ptr<const tensor::BlockLayout> layout_;
  compute::Buffer<double> values_;
  compute::Buffer<std::int32_t> bras_;  // in the order of the layout's rows
  compute::Buffer<KetPlaces> kets_;     // and of its columns
  compute::Buffer<BraRun> runs_;
  std::vector<std::size_t> first_runs_;  // of each piece, and past the last
};

}  // namespace femto::cc
