#include "femto/cc/scan.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {

std::vector<double> parse_scan(std::string_view text, std::string_view name) {
  constexpr std::size_t max_points = 10000;
  const auto malformed = [&] {
    return InputError(fmt::format("{} is no {}, list (A,B) or range (FIRST:LAST:STEP)", quote(text), name));
  };
  std::vector<double> points;
  for (const std::string_view item : split(text, ", ")) {
    std::vector<double> numbers;
    for (const std::string_view word : split(item, ":")) {
      if (!parse_number(word)) throw malformed();
      numbers.push_back(*parse_number(word));
    }
    const auto colons = std::ranges::count(item, ':');
    if (std::ssize(numbers) != colons + 1 || (colons != 0 && colons != 2)) throw malformed();
    if (colons == 0) numbers = {numbers[0], numbers[0], 1};
    const double steps = std::floor((numbers[1] - numbers[0]) / numbers[2] + 1e-9);
    if (!(steps >= 0)) throw malformed();
    if (steps + static_cast<double>(points.size()) >= max_points)
      throw InputError(fmt::format("a scan has at most {} points", max_points));
    points.push_back(numbers[0]);
    // Each as it would have been typed, without the sum's rounding.
    for (int i = 1; i <= steps; ++i)
      points.push_back(parse_number(fmt::format("{:.14g}", numbers[0] + i * numbers[2])).value_or(0));
  }
  if (points.empty()) throw malformed();
  return points;
}

}  // namespace femto::cc
