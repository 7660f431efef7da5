#pragma once

// Numbers as Python writes them. All of these throw `InputError` with the cause.

#include <string_view>
#include <vector>

#include "femto/generate/model/ufo/syntax.hpp"

namespace femto::generate::ufo {

/// Of an expression that names no parameter, such as `-2/3`.
double number_in(const Expression& expression);
double number_in(std::string_view text);
int whole_number_in(const Expression& expression);

/// Of a list, a `range`, a sum of such, or a comprehension such as `[10**i for i in range(3)]`.
std::vector<double> numbers_in(std::string_view text, std::size_t most);

}  // namespace femto::generate::ufo
