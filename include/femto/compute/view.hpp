#pragma once

// What a kernel's declaration needs: views of device memory, and the parameter types that name its kind.

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "femto/core/portable.hpp"

namespace femto::compute {

FEMTO_INLINE constexpr std::size_t divide_up(std::size_t count, std::size_t step) {
  return (count + step - 1) / step;
}
FEMTO_INLINE constexpr std::size_t round_up(std::size_t count, std::size_t step) {
  return divide_up(count, step) * step;
}

/// A view of device memory. Only kernels can read or write through it.
template <class T>
class Span {
 public:
  Span() = default;
  FEMTO_INLINE Span(T* data, std::size_t size) : data_(data), size_(size) {}
  template <class U>
    requires std::is_same_v<const U, T>
  FEMTO_INLINE Span(Span<U> other) : data_(other.address()), size_(other.size()) {}

  FEMTO_INLINE std::size_t size() const { return size_; }
  FEMTO_INLINE bool empty() const { return size_ == 0; }
  FEMTO_INLINE T* address() const { return data_; }

  FEMTO_INLINE Span slice(std::size_t offset, std::size_t count) const {
    assert(offset + count <= size_);
    return {data_ + offset, count};
  }

#ifdef FEMTO_KERNEL_BUILD
  FEMTO_INLINE T& operator[](std::size_t i) const {
    assert(i < size_);
    return data_[i];
  }
  FEMTO_INLINE T* begin() const { return data_; }
  FEMTO_INLINE T* end() const { return data_ + size_; }
#endif

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A view of columns of one type whose number is known only at run time.
template <class T>
class Columns {
 public:
  Columns() = default;
  FEMTO_INLINE Columns(T* data, std::size_t count, std::size_t rows, std::size_t stride)
      : data_(data), count_(count), rows_(rows), stride_(stride) {}
  template <class U>
    requires std::is_same_v<const U, T>
  FEMTO_INLINE Columns(Columns<U> other)
      : Columns(other.address(), other.count(), other.rows(), other.stride()) {}

  /// For a table's schema: asks for `count` columns.
  static Columns of(std::size_t count) { return {nullptr, count, 0, 0}; }

  FEMTO_INLINE std::size_t count() const { return count_; }
  FEMTO_INLINE std::size_t rows() const { return rows_; }
  FEMTO_INLINE std::size_t stride() const { return stride_; }
  FEMTO_INLINE T* address() const { return data_; }

  FEMTO_INLINE Span<T> operator[](std::size_t column) const {
    assert(column < count_);
    return {data_ + column * stride_, rows_};
  }
  FEMTO_INLINE Columns slice_rows(std::size_t offset, std::size_t rows) const {
    assert(offset + rows <= rows_);
    return {data_ + offset, count_, rows, stride_};
  }
  FEMTO_INLINE Columns slice_columns(std::size_t offset, std::size_t count) const {
    assert(offset + count <= count_);
    return {data_ + offset * stride_, count, rows_, stride_};
  }

 private:
  T* data_ = nullptr;
  std::size_t count_ = 0;
  std::size_t rows_ = 0;
  std::size_t stride_ = 0;
};

// A kernel is a trivially copyable struct of arguments with one const call operator, whose parameter is one
// of the three types below. Its body is in a kernels/ folder and ends with FEMTO_KERNEL (see kernel.hpp).

/// An item kernel runs once for each index, and may branch freely.
struct Item {
  std::size_t index;
};

/// A lane kernel runs on as many consecutive rows as a vector of `T` holds; on a GPU, that is one.
template <class T>
class Rows;

/// A group kernel runs once for each index, as phases that several threads may share.
class Group;

/// What `Group::find_bounds` finds.
struct Bounds {
  std::uint32_t least = UINT32_MAX, most = 0;

  FEMTO_INLINE void include(std::uint32_t value) {
    least = value < least ? value : least;
    most = value > most ? value : most;
  }
};

struct Launch {
  std::size_t count = 0;          ///< items, rows or groups
  std::size_t scratch_bytes = 0;  ///< for each row of a lane kernel, or each group
  std::size_t grain = 0;          ///< the fewest that are worth a CPU task; 0 suits cheap items and any group
  std::size_t group_size = 128;   ///< GPU threads in a group; never changes a result
};

}  // namespace femto::compute
