#include "femto/core/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace femto {
namespace {

// Edits (insert, delete, replace, swap two neighbours) that turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1), previous(b.size() + 1), current(b.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before = previous;
    previous = current;
    current[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], before[j - 2] + 1);
      }
    }
  }
  return current.back();
}

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string_view strip_comment(std::string_view line, std::string_view markers) {
  return line.substr(0, line.find_first_of(markers));
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  bool separates[256] = {};
  for (const char c : separators) separates[static_cast<unsigned char>(c)] = true;
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && !separates[static_cast<unsigned char>(text[i])]) continue;
    if (i > start) pieces.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  return pieces;
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  std::optional<double> value = parse_whole<double>(text);
  if (!value) {
    const std::size_t exponent = text.find_first_of("dD");
    if (exponent == std::string_view::npos) return std::nullopt;
    std::string respelled(text);
    respelled[exponent] = 'e';
    value = parse_whole<double>(respelled);
  }
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = trim(text);
  if (const auto exact = parse_whole<std::int64_t>(text)) return exact;
  const double unit = text.ends_with('k') ? 1e3 : text.ends_with('M') ? 1e6 : 1;
  if (unit > 1) text.remove_suffix(1);
  const auto number = parse_number(text);
  if (!number) return std::nullopt;
  const double value = *number * unit;
  if (std::abs(value) > 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = to_lower(trim(text));
  for (const char* yes : {"true", "t", ".true.", ".t.", "yes", "on", "1"}) {
    if (word == yes) return true;
  }
  for (const char* no : {"false", "f", ".false.", ".f.", "no", "off", "0"}) {
    if (word == no) return false;
  }
  return std::nullopt;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string shown(text.substr(0, longest));
  std::replace_if(shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 127; }, '?');
  return "'" + shown + (text.size() > longest ? "...'" : "'");
}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  const std::string word = to_lower(name.substr(0, 64));
  const std::string* best = nullptr;
  std::size_t least = 2 * std::max<std::size_t>(2, word.size() / 3) + 2;
  for (const std::string& candidate : known) {
    const std::string other = to_lower(candidate);
    // Among equally near names, prefer one that starts as the user's does.
    const std::size_t distance = 2 * edit_distance(word, other) + (word[0] != other[0]);
    if (distance < least) {
      least = distance;
      best = &candidate;
    }
  }
  return best != nullptr ? "; did you mean '" + *best + "'?" : "";
}

}  // namespace femto
