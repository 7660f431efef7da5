#include "femto/tensor/config.hpp"

#include <algorithm>
#include <array>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::tensor {
namespace {

constexpr std::array<std::string_view, 4> algorithm_names = {"auto", "loops", "ttgt", "direct"};

}  // namespace

Algorithm parse_algorithm(std::string_view name) {
  const auto found = std::ranges::find(algorithm_names, to_lower(trim(name)));
  if (found == algorithm_names.end())
    throw InputError("unknown algorithm " + quote(name) + "; there are auto, loops, ttgt and direct");
  return static_cast<Algorithm>(found - algorithm_names.begin());
}

std::string_view name_of(Algorithm algorithm) {
  return algorithm_names.at(static_cast<std::size_t>(algorithm));
}

}  // namespace femto::tensor
