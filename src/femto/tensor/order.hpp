#pragma once

#include <cstdint>
#include <vector>

#include "femto/tensor/tensor.hpp"

namespace femto::tensor {

/// A bit for each index.
using IndexSet = std::uint64_t;

/// Contracts two operands into a new one, which takes the next number after the inputs and earlier results.
struct Pairing {
  std::size_t left, right;
  IndexSet kept;
};

/// The pairings with the fewest multiplications. Beyond 12 inputs, the first ones are chosen greedily.
std::vector<Pairing> cheapest_order(const std::vector<IndexSet>& inputs, IndexSet output,
                                    const Extents& extents);

double volume(IndexSet indices, const Extents& extents);

}  // namespace femto::tensor
