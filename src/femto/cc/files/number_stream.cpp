#include "femto/cc/files/number_stream.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include <Eigen/Core>
#include <fmt/format.h>

#include "femto/cc/files/number_lines.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {
namespace {

static_assert(std::endian::native == std::endian::little, "binary files hold numbers as memory does");

constexpr std::size_t binary_piece_bytes = 1 << 20, max_word_bytes = 1 << 10;

bool separates_numbers(char letter) { return static_cast<unsigned char>(letter) <= ' '; }

template <class T>
T value_at(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace

NumberStream::NumberStream(const std::filesystem::path& file, NumberEncoding encoding,
                           std::size_t header_bytes)
    : name_(file.string()), encoding_(encoding) {
  if (encoding != NumberEncoding::text) {
    std::string header(header_bytes, '\0');
    binary_.emplace(file).read(header);
    return;
  }
  text_.emplace(file);
  while (refill() && (next_ = buffer_.find('\n')) == std::string::npos) next_ = buffer_.size();
}

// Keeps what is unread.
bool NumberStream::refill() {
  buffer_.erase(0, std::exchange(next_, 0));
  const std::size_t kept = buffer_.size();
  if (text_) {
    buffer_ += text_->next();
  } else {
    buffer_.resize(kept + binary_piece_bytes);
    buffer_.resize(kept + binary_->read(std::span(buffer_).subspan(kept)));
  }
  return buffer_.size() > kept;
}

// Empty at the end.
std::string_view NumberStream::next_word() {
  for (bool has_more = true;; has_more = refill()) {
    for (; next_ < buffer_.size() && separates_numbers(buffer_[next_]); ++next_)
      line_ += buffer_[next_] == '\n';
    std::size_t end = next_, point = 0;
    for (; end < buffer_.size() && !separates_numbers(buffer_[end]); ++end)
      point = buffer_[end] == '.' ? end : point;
    if (end - next_ > max_word_bytes)
      fail(quote(std::string_view(buffer_).substr(next_)) + " is not a number");
    if (end == buffer_.size() && has_more) continue;

    const std::string_view word = std::string_view(buffer_).substr(next_, end - next_);
    const std::size_t decimals = point > 0 ? end - point : 0;
    // A file that was cut within its last number has the right count, but lacks the digits of the others.
    if (!has_more && !word.empty() && decimals < last_decimals_)
      fail("the file seems cut off within its last number; if it is whole, end it with a line break");
    last_decimals_ = decimals;
    next_ = end;
    return word;
  }
}

bool NumberStream::has_bytes() {
  return buffer_.size() - next_ >= bytes_of_number(encoding_) ||
         (refill() && buffer_.size() >= bytes_of_number(encoding_));
}

double NumberStream::decode(const char* bytes) const {
  if (encoding_ == NumberEncoding::float64) return value_at<double>(bytes);
  if (encoding_ == NumberEncoding::float32) return value_at<float>(bytes);
  return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(value_at<std::uint16_t>(bytes)));
}

bool NumberStream::read(std::span<double> values) {
  for (double& value : values) {
    if (text_) {
      const std::string_view word = next_word();
      if (word.empty()) return false;
      const std::optional<double> number = parse_fortran_number(word);
      if (!number) fail(quote(word) + " is not a finite number");
      value = *number;
    } else {
      if (!has_bytes()) return false;
      value = decode(&buffer_[next_]);
      next_ += bytes_of_number(encoding_);
    }
    ++count_;
    if (!(std::abs(value) <= NumberLines::max_magnitude))
      fail(fmt::format("{} is not finite, or beyond {:g}", value, NumberLines::max_magnitude));
  }
  return true;
}

void NumberStream::skip(std::uint64_t count) {
  while (count > 0 && (text_ ? !next_word().empty() : has_bytes())) {
    const std::size_t bytes = bytes_of_number(encoding_);
    const std::uint64_t passed = text_ ? 1 : std::min<std::uint64_t>(count, (buffer_.size() - next_) / bytes);
    if (!text_) next_ += passed * bytes;
    count -= passed;
    count_ += passed;
  }
}

void NumberStream::fail(const std::string& cause) const {
  throw InputError(text_ ? fmt::format("{}:{}: {}", name_, line_, cause)
                         : fmt::format("{}: number {}: {}", name_, count_, cause));
}

}  // namespace femto::cc
