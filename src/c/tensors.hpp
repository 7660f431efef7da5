#pragma once

// What the C interface's contractions share.

#include <optional>

#include "c/interface.hpp"
#include "femto/tensor/expression.hpp"

struct femto_tensor {
  std::shared_ptr<femto::compute::QueuePool> queues;
  femto::tensor::Tensor values;
};

namespace femto::c {

tensor::Type type_from(int type);
/// Throws `InputError` for a rank or a pointer that cannot be.
void require_valid(const femto_layout& layout);
tensor::Layout layout_of(const femto_layout& layout);
std::vector<tensor::Layout> layouts_of(const femto_layout* layouts, std::size_t count);
void require_inputs(const tensor::Expression& expression, int count);

inline tensor::Scalar alpha_from(const femto_scalar* alpha) {
  return alpha != nullptr ? tensor::Scalar(alpha->re, alpha->im) : 1;
}
inline std::optional<tensor::Scalar> beta_from(const femto_scalar* beta) {
  return beta != nullptr ? std::optional(tensor::Scalar(beta->re, beta->im)) : std::nullopt;
}

/// A tensor's values, if it exists, is of that type where one is given, and is within the device's reach.
const tensor::Tensor& values_on(const Device& device, const femto_tensor* given,
                                std::optional<tensor::Type> type = {});

}  // namespace femto::c
