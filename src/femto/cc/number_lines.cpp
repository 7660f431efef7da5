#include "femto/cc/number_lines.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/core/text.hpp"

namespace femto::cc {

bool NumberLines::next() {
  while (text_.next()) {
    words_ = split(strip_comment(text_.line(), "!#"), " \t\f\v,");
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
  std::optional<double> value = parse_number(word(field));
  // Fortran drops the letter before an exponent of three digits: 1.5-100.
  if (const std::size_t size = word(field).size(); !value && size > 5 && word(field)[size - 4] == '-')
    value = parse_number(std::string(word(field)).insert(size - 4, "e"));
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
