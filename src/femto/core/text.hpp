#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace femto {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// The text before the first of the `markers` characters.
std::string_view strip_comment(std::string_view line, std::string_view markers = "#");

/// The non-empty pieces between any of the `separators` characters.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t");

/// A finite number, also as Fortran writes it (`+1.5D-3`); nothing if the whole text is not one.
std::optional<double> parse_number(std::string_view text);

/// A whole number, also when written as `1e6`, `10k` or `5.0`.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// `true`, `T`, `.true.`, `yes`, `on`, `1` and their opposites, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// Users' text in quotes for a message: shortened, and with no control characters.
std::string quote(std::string_view text);

/// "; did you mean 'x'?" for the closest of the `known` names, or nothing if none is close.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

}  // namespace femto
