#pragma once

#include <functional>

#include "femto/tensor/blocks/block_layout.hpp"
#include "femto/tensor/matrix_product.hpp"

namespace femto::tensor {

struct Operands;

/// A tensor that stores only the blocks that its symmetry allows, on its device. Each of the device's ranks
/// holds its own pieces.
class BlockTensor {
 public:
  /// An element's state on each leg.
  using States = std::span<const std::int64_t>;

  /// Stands for elements that are not stored. Several threads may call it at once.
  struct Maker {
    /// Queues the work that writes a piece's elements.
    std::function<void(Queue&, const BlockLayout::Piece&, compute::Span<std::byte>)> make;
    /// If given, the automatic algorithm calls this instead, to add alpha A B to C without ever writing A.
    /// The product's `a` is the first of the piece's columns that it takes.
    std::function<void(Queue&, const BlockLayout::Piece&, const MatrixProduct&, const Operands&)> multiply;

    explicit operator bool() const { return static_cast<bool>(make); }
  };

  /// All zero.
  BlockTensor(const Device& device, Queue& queue, Type type, BlockShape shape);
  /// The same with another tensor's layout, which costs nothing to share.
  BlockTensor(Queue& queue, Type type, std::shared_ptr<const BlockLayout> layout, int rank);
  /// Stores nothing: a product makes each piece when it needs it. The rows must be the legs that stay free.
  BlockTensor(Queue& queue, Type type, std::shared_ptr<const BlockLayout> layout, int rank, Maker maker);
  BlockTensor zeros_like(Queue& queue) const { return {queue, type(), layout_, rank_}; }

  /// These go through the elements that this rank holds, on the host.
  void fill(Queue& queue, const std::function<Scalar(States)>& value);
  void for_each(Queue& queue, const std::function<void(States, Scalar)>& visit) const;
  /// `fill` for `float64`, on several threads.
  void fill_real(Queue& queue, const ThreadPool& threads, const std::function<double(States)>& value);

  Type type() const { return values_.type(); }
  const std::shared_ptr<const BlockLayout>& layout() const { return layout_; }
  /// This rank's elements as one vector, for work on each element.
  const Tensor& values() const { return values_; }
  compute::Span<std::byte> bytes_of(const BlockLayout::Piece& piece) const;

  const Maker& maker() const { return maker_; }

 private:
  void require_stored() const;

  std::shared_ptr<const BlockLayout> layout_;
  int rank_;
  Tensor values_;
  Maker maker_;
};

/// The sum of the products of the elements of two tensors of one shape, without conjugation, on every rank.
/// It includes the elements that antisymmetry implies.
Scalar dot(const Device& device, Queue& queue, const BlockTensor& first, const BlockTensor& second);

/// All ranks' bytes of an array with this layout, block after block as one rank would hold them. Other ranks
/// than the first get them only with `to_all`.
std::string gather_whole(const Ranks& ranks, Queue& queue, const BlockLayout& layout,
                         compute::Span<std::byte> own, std::size_t element_size, bool to_all);
/// The reverse, from the first rank's `whole`.
void scatter_whole(const Ranks& ranks, Queue& queue, const BlockLayout& layout, std::string_view whole,
                   compute::Span<std::byte> own, std::size_t element_size);

/// Whether the same elements are in the same places.
bool same_layout(const BlockLayout& first, const BlockLayout& second);

}  // namespace femto::tensor
