#pragma once

#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::tensor {

/// Operands for timing a block-sparse expression: its inputs with random values, then its output. State s of
/// each index has the charge s modulo `sectors`, and each tensor's first half of legs are its rows. A value
/// depends on the seed and its states alone.
std::vector<BlockTensor> random_block_operands(const Device& device, Queue& queue,
                                               const Expression& expression, const Extents& extents,
                                               Type type, int sectors, std::int64_t piece_elements,
                                               std::uint64_t seed);

/// Fills with numbers in (-0.5, 0.5).
void fill_random(Queue& queue, BlockTensor& tensor, std::uint64_t seed);

}  // namespace femto::tensor
