#pragma once

// Headers and tables as bits, the lowest of each byte first.

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "femto/core/error.hpp"

namespace femto::entropy {

/// Stored bytes that no encoder can have written.
class Damaged : public InputError {
 public:
  using InputError::InputError;
};

class BitWriter {
 public:
  void put(std::uint64_t value, int count) {
    for (int i = 0; i < count; ++i, used_ = (used_ + 1) % 8) {
      if (used_ == 0) bytes_ += '\0';
      bytes_.back() = static_cast<char>(bytes_.back() | (value >> i & 1) << used_);
    }
  }
  /// Elias's gamma code of value + 1: n zeros, a one, and its n lower bits.
  void number(std::uint64_t value) {
    const int lower = static_cast<int>(std::bit_width(value + 1)) - 1;
    put(0, lower), put(1, 1), put(value + 1, lower);
  }
  /// 0, -1, 1, -2, ... as the numbers 0, 1, 2, 3, ...
  void difference(std::int64_t value) { number(value < 0 ? -2 * value - 1 : 2 * value); }
  /// Whole bytes, from the next boundary.
  void append(std::string_view bytes) { bytes_ += bytes, used_ = 0; }

  const std::string& bytes() const { return bytes_; }
  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
  int used_ = 0;
};

/// Throws `Damaged` past the end, or for a value above its limit.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t get(int count) {
    if (next_ + count > 8 * bytes_.size()) throw Damaged("it ends too early");
    std::uint64_t value = 0;
    for (int i = 0; i < count; ++i, ++next_)
      value |= std::uint64_t{static_cast<unsigned char>(bytes_[next_ / 8]) >> next_ % 8 & 1U} << i;
    return value;
  }
  std::uint64_t number(std::uint64_t most) {
    int lower = 0;
    while (lower < 63 && get(1) == 0) ++lower;
    return at_most(most, (std::uint64_t{1} << lower | get(lower)) - 1);
  }
  /// The next value of a sequence that is stored as differences.
  std::uint64_t following(std::uint64_t previous, std::uint64_t most) {
    const std::uint64_t folded = number(2 * most);
    return at_most(most, folded % 2 == 0 ? previous + folded / 2 : previous - (folded + 1) / 2);
  }
  std::string_view take(std::uint64_t count) {
    if (count > bytes_left()) throw Damaged("it ends too early");
    const std::size_t first = bytes_.size() - bytes_left();
    next_ = 8 * (first + count);
    return bytes_.substr(first, count);
  }
  std::size_t bytes_left() const { return bytes_.size() - (next_ + 7) / 8; }

 private:
  static std::uint64_t at_most(std::uint64_t most, std::uint64_t value) {
    if (value > most) throw Damaged("a number is outside its range");
    return value;
  }

  std::string_view bytes_;
  std::size_t next_ = 0;
};

}  // namespace femto::entropy
