#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "femto/io/codec.hpp"

namespace femto::io {

/// Reads a file or a pipe in pieces, decompressed if it is gzip, xz or zstd. Any failure is an `InputError`.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Fills `out`, unless the file ends first, and returns the number of bytes.
  std::size_t read(std::span<char> out);
  /// Zero for a pipe.
  double fraction_read() const;

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  std::filesystem::path path_;
  std::vector<char> input_ = std::vector<char>(1 << 16);
  std::unique_ptr<std::FILE, Close> stream_;
  std::unique_ptr<Decoder> decoder_;
  std::string_view unread_;
  std::size_t bytes_read_ = 0;
};

}  // namespace femto::io
