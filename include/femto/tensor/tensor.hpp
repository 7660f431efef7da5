#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "femto/compute/device.hpp"

namespace femto::tensor {

using compute::Queue;
using Scalar = std::complex<double>;
using Extents = std::vector<std::int64_t>;

enum class Type { float32, float64, complex64, complex128 };

constexpr bool is_complex(Type type) { return type == Type::complex64 || type == Type::complex128; }
constexpr int real_bytes(Type type) { return type == Type::float32 || type == Type::complex64 ? 4 : 8; }
constexpr int element_bytes(Type type) { return real_bytes(type) * (is_complex(type) ? 2 : 1); }

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, float>) return Type::float32;
  if constexpr (std::is_same_v<T, double>) return Type::float64;
  if constexpr (std::is_same_v<T, std::complex<float>>) return Type::complex64;
  static_assert(std::is_floating_point_v<decltype(std::abs(T()))> && sizeof(std::abs(T())) <= 8);
  return Type::complex128;
}

/// NumPy's names, and `float` and `double`.
Type parse_type(std::string_view name);
std::string_view name_of(Type type);

/// One element of an array in the host's memory.
Scalar read_element(Type type, const void* array, std::size_t index);
void write_element(Type type, void* array, std::size_t index, Scalar value);

/// Where a tensor's elements lie. Strides count elements; an input's may be anything, negative and zero too.
struct Layout {
  Extents extents, strides;

  static Layout row_major(Extents extents);
  static Layout column_major(Extents extents);

  std::size_t rank() const { return extents.size(); }
  /// Throws `InputError` for a negative extent, and `OutOfMemory` if the offsets would overflow.
  std::int64_t size() const;
};

/// Memory of a device, which for a CPU may be any array of the host. `data` is the element (0, 0, ...).
struct View {
  void* data;
  Type type;
  Layout layout;

  /// An input may be constant; it is never written.
  template <class T>
  static View of(const T* data, Layout layout) {
    return {const_cast<T*>(data), type_of<T>(), std::move(layout)};
  }
};

enum class Order { row_major, column_major };

/// A dense tensor that stays on its device.
class Tensor {
 public:
  /// Uninitialised.
  Tensor(Queue& queue, Type type, Extents extents, Order order = Order::row_major);
  /// `values` are in the tensor's order.
  template <class T>
  Tensor(Queue& queue, const std::vector<T>& values, Extents extents, Order order = Order::row_major)
      : Tensor(queue, type_of<T>(), std::move(extents), order) {
    queue.upload(std::as_bytes(std::span(values)), bytes());
  }
  /// Uniform in (-0.5, 0.5).
  static Tensor random(Queue& queue, Type type, Extents extents, std::uint64_t seed);

  Type type() const { return view_.type; }
  const Layout& layout() const { return view_.layout; }
  void* data() const { return view_.data; }
  compute::Span<std::byte> bytes() const { return memory_; }
  operator const View&() const { return view_; }

  template <class T>
  std::vector<T> download(Queue& queue) const {
    require_type(type_of<T>());
    std::vector<T> values(layout().size());
    queue.download(bytes(), std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  void require_type(Type wanted) const;

  View view_;
  compute::Buffer<std::byte> memory_;
};

}  // namespace femto::tensor
