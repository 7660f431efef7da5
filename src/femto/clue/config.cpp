#include "femto/clue/config.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::clue {
namespace {

// Within these, the squares of distances neither overflow nor underflow in single precision.
constexpr double least_length = 1e-15;
constexpr double greatest_length = 1e15;

struct Spelling {
  std::string name;
  std::vector<double> numbers;
};

Spelling read_spelling(std::string_view text, std::string_view what) {
  const std::size_t colon = std::min(text.find(':'), text.size());
  Spelling spelling{to_lower(trim(text.substr(0, colon))), {}};
  std::ranges::replace(spelling.name, '_', '-');
  for (const std::string_view word : split(text.substr(colon), ":")) {
    const auto number = parse_number(word);
    if (!number) throw InputError(fmt::format("{} in the {} is not a finite number", quote(word), what));
    spelling.numbers.push_back(*number);
  }
  return spelling;
}

void check_length(double value, std::string_view name) {
  if (!(value > 0)) throw InputError(fmt::format("the {} must be positive, not {}", name, value));
  if (value < least_length || value > greatest_length)
    throw InputError(fmt::format("the {} must be between 1e-15 and 1e15, not {}", name, value));
}

void check_factor(double value, std::string_view name) {
  if (!(value >= 0 && value <= 1e38))
    throw InputError(fmt::format("the {} must be between 0 and 1e38, not {}", name, value));
}

}  // namespace

Kernel Kernel::parse(std::string_view text) {
  const auto [name, numbers] = read_spelling(text, "kernel");
  if (name == "flat" && numbers.size() <= 1) return {Shape::flat, numbers.empty() ? 0.5 : numbers[0]};
  if ((name == "gauss" || name == "gaus" || name == "gaussian") && numbers.size() == 2)
    return {Shape::gaussian, numbers[1], numbers[0]};
  if ((name == "exp" || name == "exponential") && numbers.size() == 2)
    return {Shape::exponential, numbers[1], numbers[0]};
  throw InputError("the kernel must be flat:K, gauss:SIGMA:A or exp:LAMBDA:A, not " + quote(text));
}

Metric Metric::parse(std::string_view text) {
  const auto [name, numbers] = read_spelling(text, "metric");
  if (numbers.empty()) {
    if (name == "euclid" || name == "euclidean") return {Norm::euclidean};
    if (name == "manhattan") return {Norm::manhattan};
    if (name == "chebyshev") return {Norm::chebyshev};
    if (name == "mahalanobis") return {Norm::mahalanobis};
  } else {
    if (name == "weighted" || name == "weighted-euclidean") return {Norm::euclidean, numbers};
    if (name == "weighted-chebyshev") return {Norm::chebyshev, numbers};
    if (name == "periodic" || name == "periodic-euclidean") return {Norm::euclidean, {}, numbers};
  }
  throw InputError(
      "the metric must be euclid, manhattan, chebyshev, mahalanobis, weighted:A0:A1..., "
      "weighted-chebyshev:A0:A1... or periodic:P0:P1..., not " +
      quote(text));
}

void Config::check() const {
  check_length(density_radius, "density radius");
  check_length(outlier_reach(), "outlier distance");
  check_length(seeding_reach(), "seeding distance");
  check_factor(min_density, "minimum density");
  check_factor(kernel.amplitude, "kernel's amplitude");
  if (kernel.shape == Kernel::Shape::gaussian) check_length(kernel.parameter, "kernel's sigma");
  if (kernel.shape == Kernel::Shape::exponential) check_factor(kernel.parameter, "kernel's lambda");
  for (const double weight : metric.weights) {
    if (weight != 0) check_length(weight, "metric's weight");
  }
  for (const double period : metric.periods) {
    if (period != 0) check_length(period, "metric's period");
  }
}

void Config::check(std::size_t dimensions) const {
  check();
  if (dimensions < 1 || dimensions > max_dimensions)
    throw InputError(fmt::format("points need 1 to {} coordinates, not {}", max_dimensions, dimensions));
  for (const std::size_t count : {metric.weights.size(), metric.periods.size()}) {
    if (count != 0 && count != dimensions)
      throw InputError(
          fmt::format("the metric has {} numbers, but the points have {} coordinates", count, dimensions));
  }
}

}  // namespace femto::clue
