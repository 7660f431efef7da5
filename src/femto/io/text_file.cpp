#include "femto/io/text_file.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/text_stream.hpp"

namespace femto::io {
namespace {

void check_size(const InputFile& input, std::size_t size, std::size_t max_bytes) {
  if (size > max_bytes) input.fail(fmt::format("it is over the limit of {} MiB", max_bytes >> 20));
}

}  // namespace

std::string read_bytes(const std::filesystem::path& file, std::size_t max_bytes) {
  InputFile input(file);
  std::string contents;
  std::vector<char> piece(1 << 18);
  while (const std::size_t size = input.read(piece)) {
    check_size(input, contents.size() + size, max_bytes);
    contents.append(piece.data(), size);
  }
  return contents;
}

TextFile TextFile::read(const std::filesystem::path& file, std::size_t max_bytes) {
  TextStream stream(file);
  TextFile all;
  all.name_ = file.string();
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(file, no_size); !no_size)
    all.text_.reserve(std::min(size, max_bytes));
  for (std::string piece = stream.next(); !piece.empty(); piece = stream.next()) {
    check_size(stream.input(), all.text_.size() + piece.size(), max_bytes);
    all.text_ += piece;
  }
  return all;
}

TextFile::TextFile(std::string name, std::string_view bytes) : name_(std::move(name)) {
  TextDecoder decoder(name_);
  for (std::size_t done = 0; done <= bytes.size(); done += TextDecoder::piece_bytes)
    text_ += decoder.decode(bytes.substr(done, TextDecoder::piece_bytes));
}

bool TextFile::next() {
  if (next_start_ >= text_.size()) return false;
  line_start_ = next_start_;
  line_size_ = std::min(text_.find('\n', line_start_), text_.size()) - line_start_;
  next_start_ = line_start_ + line_size_ + 1;
  ++line_number_;
  return true;
}

void TextFile::fail(const std::string& cause) const {
  throw InputError(name_, std::max<std::size_t>(line_number_, 1), cause + std::string(encoding_hint(line())));
}

double TextFile::number(std::string_view word) const {
  const auto value = parse_number(word);
  if (!value) fail(quote(word) + " is not a finite number");
  return *value;
}

}  // namespace femto::io
