#pragma once

#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::tensor {

/// to = alpha from + beta to, for two arrays of one size.
void add_scaled(Queue& queue, Type type, compute::Span<std::byte> from, compute::Span<std::byte> to,
                Scalar alpha, Scalar beta);

/// Sends each rank its message, and puts those received on the device, one after another.
compute::Buffer<std::byte> exchange_to_device(const Ranks& ranks, Queue& queue,
                                              std::span<const std::string_view> messages);

/// A `Regrouping` for packed tensors, by a list of four bytes for each element of the larger. Going to fewer
/// antisymmetric pairs it spells out the elements that they imply; going to more, it takes the antisymmetric
/// part.
class Repacking {
 public:
  /// Leg i of `from` becomes leg `destinations[i]` of `to`. One layout's pairs must include the other's, each
  /// in the same order. Layouts made for one rank need no other.
  Repacking(const Device& device, Queue& queue, const BlockLayout& from, const BlockLayout& to,
            const Indices& destinations);

  /// to = alpha from + beta to, on this rank's elements.
  void run(Queue& queue, Type type, compute::Span<std::byte> from, compute::Span<std::byte> to, Scalar alpha,
           Scalar beta) const;

 private:
  compute::Buffer<std::byte> exchanged(Queue& queue, Type type, compute::Span<std::byte> from) const;

  Ranks ranks_;
  int terms_ = 1;
  bool scatters_ = false;  // the source has only some blocks, and `taken_` says where its elements go
  // Among several ranks, `sent_` picks each one's message, and `taken_` points into the messages received.
  compute::Buffer<std::uint32_t> sent_, taken_;
  compute::Buffer<std::uint32_t> targets_;  // of the sums, unless they are in order
  std::vector<std::size_t> sent_counts_;
};

}  // namespace femto::tensor
