#pragma once

#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::tensor {

/// The layouts and the moves between them that several plans have in common, each made once.
class Groupings {
 public:
  using LayoutPointer = std::shared_ptr<const BlockLayout>;
  /// to = alpha from + beta to, on this rank's elements.
  using Move = std::function<void(Queue&, Type, compute::Span<std::byte> from, compute::Span<std::byte> to,
                                  Scalar alpha, Scalar beta)>;

  explicit Groupings(Device device) : device_(std::move(device)) {}

  /// With `model`, each row is on the same rank as there.
  LayoutPointer layout(const BlockShape& shape, const LayoutPointer& model = nullptr);
  /// Leg i of `from` becomes leg `destinations[i]` of `to`.
  Move move(Queue& queue, const LayoutPointer& from, const LayoutPointer& to, const Indices& destinations);

  /// The most that any of the plans needs for its copies. Each takes this much, and so the same memory.
  std::size_t workspace_bytes = 0;

 private:
  struct KnownLayout {
    LayoutPointer layout, model;
  };
  struct KnownMove {
    LayoutPointer from, to;
    Indices destinations;
    Move move;
  };

  Device device_;
  std::vector<KnownLayout> layouts_;
  std::vector<KnownMove> moves_;
};

}  // namespace femto::tensor
