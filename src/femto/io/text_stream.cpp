#include "femto/io/text_stream.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>

#include "femto/core/error.hpp"

namespace femto::io {
namespace {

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

// ICU's converter to ASCII copies 16 bytes at a time, and that to UTF-8 one. So the target is ASCII, and this
// says how to write every other character: as its plain form, or in UTF-8.
void write_beyond_ascii(const void* /*context*/, UConverterFromUnicodeArgs* target, const UChar* /*units*/,
                        std::int32_t /*length*/, UChar32 character, UConverterCallbackReason reason,
                        UErrorCode* status) {
  constexpr UChar32 byte_order_mark = 0xfeff, no_break_space = 0xa0, minus_sign = 0x2212;
  if (reason > UCNV_IRREGULAR) return;  // the converter is being reset or closed
  *status = U_ZERO_ERROR;
  if (character == byte_order_mark) return;  // also where files were joined
  const UChar32 written = character == no_break_space ? ' ' : character == minus_sign ? '-' : character;
  std::array<char, U8_MAX_LENGTH> bytes{};
  std::int32_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, written);
  ucnv_cbFromUWriteBytes(target, bytes.data(), size, 0, status);
}

}  // namespace

void TextDecoder::Close::operator()(UConverter* converter) const { ucnv_close(converter); }

// The converters keep a character that the end of a piece cuts in two.
std::string TextDecoder::to_utf8(std::string_view piece) {
  if (piece.empty()) piece = "";  // ICU refuses a null pointer
  UErrorCode status = U_ZERO_ERROR;
  if (!from_) {
    const char* const marked =
        ucnv_detectUnicodeSignature(piece.data(), static_cast<std::int32_t>(piece.size()), nullptr, &status);
    from_.reset(ucnv_open(marked != nullptr ? marked : "UTF-8", &status));
    to_.reset(ucnv_open("US-ASCII", &status));
    ucnv_setFromUCallBack(to_.get(), write_beyond_ascii, nullptr, nullptr, nullptr, &status);
  }
  constexpr std::size_t most_bytes_for_one = 4;
  room_.resize(std::max(room_.size(), most_bytes_for_one * (piece.size() + 4)));
  std::array<UChar, 1024> pivot{};
  UChar *pivot_begin = pivot.data(), *pivot_end = pivot.data();
  const char* in = piece.data();
  char* out = room_.data();
  ucnv_convertEx(to_.get(), from_.get(), &out, out + room_.size(), &in, in + piece.size(), pivot.data(),
                 &pivot_begin, &pivot_end, pivot.data() + pivot.size(), /*reset=*/0,
                 /*flush=*/piece.size() < piece_bytes ? 1 : 0, &status);
  if (U_FAILURE(status) != 0) throw InputError("cannot read " + name_ + " as text: " + u_errorName(status));
  return {room_.data(), out};
}

std::string TextDecoder::decode(std::string_view piece) {
  const bool is_last = piece.size() < piece_bytes;
  std::string text = to_utf8(piece);
  text.insert(0, std::exchange(carriage_returns_, {}));
  if (text.find('\0') != std::string::npos) {
    throw InputError("cannot read " + name_ +
                     ": it is not text, since it has zero bytes; text is UTF-8, or UTF-16 with a byte-order "
                     "mark, and may be compressed with gzip, xz or zstd");
  }
  for (; !is_last && text.ends_with('\r') && carriage_returns_.size() < 2; text.pop_back())
    carriage_returns_ += '\r';
  replace_all(text, "\r\r\n", "\n");
  replace_all(text, "\r\n", "\n");
  replace_all(text, "\r", "\n");
  if (is_last && text.ends_with('\x1a')) text.pop_back();  // the DOS end-of-file mark
  return text;
}

std::string TextStream::next() {
  std::string text;
  while (text.empty() && !has_ended_) {
    const std::size_t size = input_.read(piece_);
    has_ended_ = size < piece_.size();
    text = decoder_.decode({piece_.data(), size});
  }
  return text;
}

std::string_view encoding_hint(std::string_view text) {
  return text.find("\xef\xbf\xbd") == std::string_view::npos
             ? ""
             : "; some bytes there are not UTF-8 text, so save the file as UTF-8";
}

}  // namespace femto::io
