#pragma once

#include <string_view>
#include <vector>

namespace femto::cc {

/// One number, a list (`0.04,0.08`) or a range with both ends (`0.02:0.2:0.02`). `name` is for the message of
/// the `InputError`.
std::vector<double> parse_scan(std::string_view text, std::string_view name);

}  // namespace femto::cc
