#pragma once

#include "femto/io/npy.hpp"
#include "femto/tensor/tensor.hpp"

namespace femto::tensor {

/// The narrowest type that holds all of the arrays' values.
Type common_type(std::span<const io::NpyArray> arrays);

/// Converts the values if need be. Throws `InputError` if that would drop imaginary parts.
Tensor upload(Queue& queue, const io::NpyArray& array, Type type);
io::NpyArray download(Queue& queue, const Tensor& tensor);

}  // namespace femto::tensor
