#include "femto/tensor/tensor.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/tensor/kernels/elementwise.hpp"
#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

constexpr std::array<std::string_view, 4> type_names = {"float32", "float64", "complex64", "complex128"};

// Leaves room for offsets in bytes, and for their sums.
constexpr double most_elements = 0x1p57;

void require_addressable(double elements, const Extents& extents) {
  if (elements > most_elements)
    throw OutOfMemory(
        fmt::format("a tensor of extents {} is too large for any memory", fmt::join(extents, " x ")));
}

}  // namespace

Type parse_type(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower == "float" || lower == "double") return lower == "float" ? Type::float32 : Type::float64;
  const auto found = std::ranges::find(type_names, lower);
  if (found == type_names.end())
    throw InputError(fmt::format("unknown type {}; there are {}", quote(name), fmt::join(type_names, ", ")));
  return static_cast<Type>(found - type_names.begin());
}

std::string_view name_of(Type type) { return type_names.at(static_cast<std::size_t>(type)); }

Scalar read_element(Type type, const void* array, std::size_t index) {
  const auto part = [&](std::size_t i) {
    return real_bytes(type) == 4 ? static_cast<const float*>(array)[i] : static_cast<const double*>(array)[i];
  };
  return is_complex(type) ? Scalar(part(2 * index), part(2 * index + 1)) : part(index);
}

void write_element(Type type, void* array, std::size_t index, Scalar value) {
  const auto put = [&](std::size_t i, double part) {
    if (real_bytes(type) == 4) {
      static_cast<float*>(array)[i] = static_cast<float>(part);
    } else {
      static_cast<double*>(array)[i] = part;
    }
  };
  if (!is_complex(type)) return put(index, value.real());
  put(2 * index, value.real());
  put(2 * index + 1, value.imag());
}

Layout Layout::column_major(Extents extents) {
  Layout layout{std::move(extents), {}};
  layout.strides.resize(layout.rank());
  layout.size();
  std::int64_t stride = 1;
  for (std::size_t i = 0; i < layout.rank(); ++i) {
    layout.strides[i] = stride;
    stride *= std::max<std::int64_t>(layout.extents[i], 1);
  }
  return layout;
}

Layout Layout::row_major(Extents extents) {
  std::ranges::reverse(extents);
  Layout layout = column_major(std::move(extents));
  std::ranges::reverse(layout.extents);
  std::ranges::reverse(layout.strides);
  return layout;
}

std::int64_t Layout::size() const {
  if (strides.size() != extents.size())
    throw InputError(fmt::format("a layout has {} extents but {} strides", extents.size(), strides.size()));
  double elements = 1, reach = 0;
  for (std::size_t i = 0; i < rank(); ++i) {
    if (extents[i] < 0) throw InputError(fmt::format("an extent is negative: {}", extents[i]));
    elements *= std::max(static_cast<double>(extents[i]), 1.0);
    if (extents[i] > 1)
      reach += std::abs(static_cast<double>(strides[i])) * static_cast<double>(extents[i] - 1);
  }
  require_addressable(std::max(elements, reach), extents);
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) count *= extent;
  return count;
}

Tensor::Tensor(Queue& queue, Type type, Extents extents, Order order)
    : view_{nullptr, type,
            order == Order::row_major ? Layout::row_major(std::move(extents))
                                      : Layout::column_major(std::move(extents))},
      memory_(queue.allocate<std::byte>(view_.layout.size() * element_bytes(type))) {
  view_.data = memory_.view().address();
}

Tensor Tensor::random(Queue& queue, Type type, Extents extents, std::uint64_t seed) {
  Tensor tensor(queue, type, std::move(extents));
  launch_for<FillUniform>(type, queue, {.count = tensor.bytes().size() / real_bytes(type)}, tensor.data(),
                          seed);
  return tensor;
}

void Tensor::require_type(Type wanted) const {
  if (wanted != type())
    throw InputError(fmt::format("a tensor of {} cannot be read as {}", name_of(type()), name_of(wanted)));
}

}  // namespace femto::tensor
