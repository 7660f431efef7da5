#pragma once

// The one place where bytes become text.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "femto/io/input_file.hpp"

struct UConverter;

namespace femto::io {

/// Turns the pieces of a file into UTF-8 with `\n` line ends. The bytes are in the encoding that their
/// byte-order mark names, or else in UTF-8; any that are not become U+FFFD, which harms no comment and is
/// part of no number. The marks are dropped, and no-break spaces and typographic minus signs become plain.
class TextDecoder {
 public:
  static constexpr std::size_t piece_bytes = 1 << 18;

  /// `name` is for messages.
  explicit TextDecoder(std::string name) : name_(std::move(name)) {}

  /// Every piece but the last has `piece_bytes`. Throws `InputError` if the bytes are no text.
  std::string decode(std::string_view piece);

 private:
  struct Close {
    void operator()(UConverter* converter) const;
  };
  std::string to_utf8(std::string_view piece);

  std::string name_;
  std::unique_ptr<UConverter, Close> from_, to_;
  std::vector<char> room_;
  std::string carriage_returns_;  // from the end of the last piece, where they may be half of a line end
};

/// Reads a file or a pipe as such text, in pieces.
class TextStream {
 public:
  explicit TextStream(const std::filesystem::path& file) : input_(file), decoder_(file.string()) {}

  /// Empty only at the end.
  std::string next();
  const InputFile& input() const { return input_; }

 private:
  InputFile input_;
  TextDecoder decoder_;
  std::vector<char> piece_ = std::vector<char>(TextDecoder::piece_bytes);
  bool has_ended_ = false;
};

/// A clause to end a message about `text` with, if some of its bytes were not UTF-8; otherwise nothing.
std::string_view encoding_hint(std::string_view text);

}  // namespace femto::io
