#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "femto/cc/files/file_limits.hpp"
#include "femto/io/text_stream.hpp"

namespace femto::cc {

constexpr std::size_t bytes_of_number(NumberEncoding encoding) {
  return std::size_t{1} << static_cast<int>(encoding);
}

/// The numbers of a file in turn, in memory that does not grow with it. Failures are `InputError`s.
class NumberStream {
 public:
  NumberStream(const std::filesystem::path& file, NumberEncoding encoding, std::size_t header_bytes);

  /// False if the file ends first.
  bool read(std::span<double> values);
  /// Passes over numbers, or as many as are left.
  void skip(std::uint64_t count);

  /// Of those read or skipped.
  std::uint64_t count() const { return count_; }
  double fraction_read() const { return (text_ ? text_->input() : *binary_).fraction_read(); }

 private:
  bool refill();
  std::string_view next_word();
  bool has_bytes();
  double decode(const char* bytes) const;
  [[noreturn]] void fail(const std::string& cause) const;

  std::string name_;
  NumberEncoding encoding_;
  std::optional<io::TextStream> text_;
  std::optional<io::InputFile> binary_;
  std::string buffer_;
  std::size_t next_ = 0, last_decimals_ = 0;
  std::uint64_t count_ = 0, line_ = 1;
};

}  // namespace femto::cc
