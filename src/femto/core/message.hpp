#pragma once

// Values to and from bytes, between the ranks of one job. The layout is the machine's own, so it is no file
// format.

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "femto/core/error.hpp"

namespace femto {

/// Takes plain values, strings, vectors, pairs, and any type `T` with a function `transfer(archive, T&)` that
/// hands the archive its members. That one function serves for writing and for reading.
template <bool Reads>
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes)
    requires Reads
      : bytes_(bytes) {}

  template <class... T>
  void operator()(T&... values) {
    (one(values), ...);
  }

  /// What has been written, or is still to be read.
  const auto& bytes() const { return bytes_; }

 private:
  template <class T>
  void one(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      raw(&value, sizeof value);
    } else if constexpr (requires { value.resize(0); }) {
      std::size_t size = value.size();
      one(size);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        raw(value.data(), size * sizeof value[0]);
      } else {
        for (auto& element : value) one(element);
      }
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else {
      transfer(*this, value);
    }
  }

  void raw(void* address, std::size_t size) {
    if (size == 0) return;
    if constexpr (Reads) {
      if (size > bytes_.size()) throw Error("a message from another rank is cut short");
      std::memcpy(address, bytes_.data(), size);
      bytes_.remove_prefix(size);
    } else {
      bytes_.append(static_cast<const char*>(address), size);
    }
  }

  std::conditional_t<Reads, std::string_view, std::string> bytes_;
};

using MessageWriter = Message<false>;
using MessageReader = Message<true>;

}  // namespace femto
