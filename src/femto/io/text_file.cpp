#include "femto/io/text_file.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include <fmt/format.h>
#include <iconv.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/input_file.hpp"

namespace femto::io {
namespace {

std::string from_utf16(std::string& bytes, const char* encoding) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return bytes;
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return in_left == 0 ? text : bytes;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::size_t found = text.find(from);
  if (found == std::string::npos) return;
  std::string result;
  result.reserve(text.size());
  std::size_t copied = 0;
  for (; found != std::string::npos; found = text.find(from, copied)) {
    result.append(text, copied, found - copied).append(to);
    copied = found + from.size();
  }
  text = std::move(result.append(text, copied));
}

}  // namespace

std::string read_bytes(const std::filesystem::path& file, std::size_t max_bytes) {
  InputFile input(file);
  std::string contents;
  std::vector<char> piece(1 << 18);
  while (const std::size_t size = input.read(piece)) {
    if (contents.size() + size > max_bytes)
      input.fail(fmt::format("it is over the limit of {} MiB", max_bytes >> 20));
    contents.append(piece.data(), size);
  }
  return contents;
}

std::string normalise_text(std::string bytes) {
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0)) {
    bytes = from_utf16(bytes, "UTF-16LE");
  } else if (bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == 0 && bytes[1] != 0)) {
    bytes = from_utf16(bytes, "UTF-16BE");
  }
  replace_all(bytes, "\xef\xbb\xbf", "");  // also where files were joined
  replace_all(bytes, "\r\r\n", "\n");
  replace_all(bytes, "\r\n", "\n");
  replace_all(bytes, "\r", "\n");
  replace_all(bytes, "\xc2\xa0", " ");
  replace_all(bytes, "\xe2\x88\x92", "-");
  if (bytes.ends_with('\x1a')) bytes.pop_back();  // the DOS end-of-file mark
  return bytes;
}

TextFile TextFile::read(const std::filesystem::path& file, std::size_t max_bytes) {
  return {file.string(), read_bytes(file, max_bytes)};
}

TextFile::TextFile(std::string name, std::string text)
    : name_(std::move(name)), text_(normalise_text(std::move(text))) {
  if (text_.find('\0') != std::string::npos) throw InputError(name_ + " is not a text file");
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
  throw InputError(name_, std::max<std::size_t>(line_number_, 1), cause);
}

double TextFile::number(std::string_view word) const {
  const auto value = parse_number(word);
  if (!value) fail(quote(word) + " is not a finite number");
  return *value;
}

}  // namespace femto::io
