#pragma once

#include <functional>

#include "femto/tensor/blocks/block_layout.hpp"

namespace femto::tensor {

/// A tensor that stores only the blocks that its symmetry allows, on its device. Each of the device's ranks
/// holds its own pieces.
class BlockTensor {
 public:
  /// An element's state on each leg.
  using States = std::span<const std::int64_t>;

  /// All zero.
  BlockTensor(const Device& device, Queue& queue, Type type, BlockShape shape);
  /// The same with another tensor's layout, which costs nothing to share.
  BlockTensor(Queue& queue, Type type, std::shared_ptr<const BlockLayout> layout, int rank);
  BlockTensor zeros_like(Queue& queue) const { return {queue, type(), layout_, rank_}; }

  /// These go through the elements that this rank holds, on the host.
  void fill(Queue& queue, const std::function<Scalar(States)>& value);
  void for_each(Queue& queue, const std::function<void(States, Scalar)>& visit) const;

  Type type() const { return values_.type(); }
  const std::shared_ptr<const BlockLayout>& layout() const { return layout_; }
  /// This rank's elements as one vector, for work on each element.
  const Tensor& values() const { return values_; }
  compute::Span<std::byte> bytes_of(const BlockLayout::Piece& piece) const;

 private:
  void walk(const BlockLayout::Piece& piece, const std::function<void(States, std::size_t)>& visit) const;

  std::shared_ptr<const BlockLayout> layout_;
  int rank_;
  Tensor values_;
};

/// The sum of the products of the elements of two tensors of one shape, without conjugation, on every rank.
Scalar dot(const Device& device, Queue& queue, const BlockTensor& first, const BlockTensor& second);

/// Whether the same elements are in the same places.
bool same_layout(const BlockLayout& first, const BlockLayout& second);

}  // namespace femto::tensor
