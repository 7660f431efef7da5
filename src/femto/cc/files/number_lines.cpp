#include "femto/cc/files/number_lines.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/core/text.hpp"

namespace femto::cc {

std::optional<double> parse_fortran_number(std::string_view word) {
  const std::optional<double> value = parse_number(word);
  if (value || word.size() <= 5 || word[word.size() - 4] != '-') return value;
  return parse_number(std::string(word).insert(word.size() - 4, "e"));
}

// One pass that allocates nothing, since a file has millions of lines.
bool NumberLines::next() {
  const auto is_blank = [](char letter) {
    return letter == ' ' || letter == ',' || (letter >= '\t' && letter <= '\f');
  };
  const auto starts_comment = [](char letter) { return letter == '!' || letter == '#'; };
  while (text_.next()) {
    const std::string_view line = text_.line();
    words_.clear();
    for (std::size_t end = 0; end < line.size() && !starts_comment(line[end]);) {
      const std::size_t start = end;
      while (end < line.size() && !is_blank(line[end]) && !starts_comment(line[end])) ++end;
      if (end > start) {
        words_.push_back(line.substr(start, end - start));
      } else {
        ++end;
      }
    }
    if (!words_.empty()) return true;
  }
  return false;
}

bool NumberLines::is_unfinished() const {
  return words_.back().data() + words_.back().size() == text_.text().data() + text_.text().size();
}

void NumberLines::require_fields(std::size_t count, std::string_view form) const {
  if (size() >= count) return;
  const bool is_last = text_.line().data() + text_.line().size() == text_.text().data() + text_.text().size();
  fail(fmt::format("{}expected '{}', but found {}", is_last ? "the file is cut off: " : "", form,
                   quote(trim(text_.line()))));
}

double NumberLines::real(std::size_t field) const {
  const std::optional<double> value = parse_fortran_number(word(field));
  if (!value) fail(quote(word(field)) + " is not a finite number");
  if (std::abs(*value) > max_magnitude)
    fail(fmt::format("{} is beyond {:g}", quote(word(field)), max_magnitude));
  return *value;
}

std::int64_t NumberLines::whole(std::size_t field, std::string_view name, std::int64_t least,
                                std::int64_t most) const {
  const auto value = parse_integer(word(field));
  if (!value || *value < least || *value > most)
    fail(fmt::format("{} must be a whole number from {} to {}, not {}", name, least, most,
                     quote(word(field))));
  return *value;
}

}  // namespace femto::cc
