#pragma once

#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::cc {

template <class To, class From>
compute::Span<To> span_as(compute::Span<From> memory) {
  return {reinterpret_cast<To*>(memory.address()), memory.size() * sizeof(From) / sizeof(To)};
}

/// This rank's elements of a real tensor.
inline compute::Span<double> reals_of(const tensor::BlockTensor& blocks) {
  return span_as<double>(blocks.values().bytes());
}

}  // namespace femto::cc
