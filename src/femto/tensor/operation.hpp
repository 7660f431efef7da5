#pragma once

// The interface of the algorithms: each prepares a problem once, into a function that queues its kernels.

#include <functional>

#include "femto/tensor/config.hpp"
#include "femto/tensor/kernels/products.hpp"
#include "femto/tensor/problem.hpp"

namespace femto::tensor {

using Operation = std::function<void(Queue&, const Operands&)>;

/// By the configured algorithm.
Operation prepare(const Problem& problem, const Device& device, const Config& config);

Operation prepare_loops(const Problem& problem);
/// For problems that reuse nothing: permutations, sums and element-wise products.
Operation prepare_permute(const Problem& problem, const Device& device);
/// Its two ways: by tiles on any device, and by the vector on a CPU if the strides allow.
Operation prepare_permute(const Problem& problem);
std::optional<Operation> prepare_sweep(const Problem& problem);
/// These need two factors and no extent of 0.
Operation prepare_direct(const Problem& problem, const Device& device);
Operation prepare_ttgt(const Problem& problem, const Device& device, const Config& config);
/// A CPU's ways for the products that packing does not suit, if the problem is one of them.
std::optional<Operation> prepare_thin(const Problem& problem, const Device& device);
std::optional<Operation> prepare_interleaved(const Problem& problem);

/// Less work than this does not pay for waking a thread.
inline constexpr double terms_for_a_thread = 5e5;
RegisterTile register_tile(const compute::DeviceInfo& cpu, int real_bytes);
/// The size of equal pieces, in whole units, of about `most` or less.
std::int64_t even_piece(std::int64_t total, std::int64_t most, std::int64_t unit);

/// Throws `InputError` for a complex factor of a real type.
inline Operands make_operands(Type type, const void* a, const void* b, void* c, Scalar alpha, Scalar beta) {
  if (!is_complex(type) && (alpha.imag() != 0 || beta.imag() != 0)) [[unlikely]]
    throw InputError("alpha and beta must be real for real tensors");
  return {a, b, c, {alpha.real(), alpha.imag()}, {beta.real(), beta.imag()}, is_complex(type)};
}
/// The same arrays, from other elements on.
Operands moved(Operands operands, Offsets offsets, Type type);
Operation with_swapped_factors(Operation operation);

template <template <class> class Kernel, class... Arguments>
void launch_for(Type type, Queue& queue, const compute::Launch& launch, const Arguments&... arguments) {
  if (real_bytes(type) == 4) {
    queue.launch(launch, Kernel<float>{arguments...});
  } else {
    queue.launch(launch, Kernel<double>{arguments...});
  }
}

}  // namespace femto::tensor
