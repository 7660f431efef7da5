#pragma once

// A restriction ties the inputs of one block that are equal in it. The later ones follow the first.

#include <cmath>
#include <string_view>

#include "femto/generate/model/theory.hpp"

namespace femto::generate {

/// False for a Yukawa coupling of the built-in model, which follows its mass only until a card gives it.
inline bool is_tied_by_restriction(const Theory::Input& input) {
  return input.tied_to && input.tied_to->block == input.entry.block;
}

/// Whether a card's number is the other one, to the digits that cards print.
inline bool agree_as_printed(double given, double other) {
  constexpr double printed_digits = 1e-5;
  return std::abs(given - other) <= printed_digits * std::abs(other);
}

/// In place of a value among the settings of a reweighting point: the input follows its leader there.
inline constexpr std::string_view follows_its_leader = "tied";

}  // namespace femto::generate
