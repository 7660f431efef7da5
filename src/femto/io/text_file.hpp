#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace femto::io {

/// A file's bytes, decompressed if they are gzip, xz or zstd. Throws `InputError` beyond `max_bytes`.
std::string read_bytes(const std::filesystem::path& file, std::size_t max_bytes);

/// Walks through a text by lines, and names the place in errors. text_stream.hpp says how it is decoded.
class TextFile {
 public:
  /// Enough for any card or settings file.
  static constexpr std::size_t small_file_bytes = std::size_t{16} << 20;

  static TextFile read(const std::filesystem::path& file, std::size_t max_bytes = small_file_bytes);
  TextFile(std::string name, std::string_view bytes);

  /// Steps to the next line; false at the end.
  bool next();
  std::string_view line() const { return std::string_view(text_).substr(line_start_, line_size_); }
  std::size_t line_number() const { return line_number_; }
  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }

  /// Throws `InputError` with the file's name and the current line.
  [[noreturn]] void fail(const std::string& cause) const;
  /// Fails unless the word is a finite number.
  double number(std::string_view word) const;

 private:
  TextFile() = default;

  std::string name_;
  std::string text_;
  std::size_t next_start_ = 0;
  std::size_t line_start_ = 0;
  std::size_t line_size_ = 0;
  std::size_t line_number_ = 0;
};

}  // namespace femto::io
