#pragma once

// The part of Python's syntax in which UFO models are written. Nothing here runs any of it.

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace femto::generate::ufo {

/// Brackets and operators may nest this deep. Published models stay below 20.
inline constexpr int max_nesting = 100;

struct Expression {
  enum class Kind : std::uint8_t {
    number,
    string,
    name,
    attribute,      ///< `text` of the one item
    call,           ///< of the first item, with the others as arguments
    keyword,        ///< an argument `text = item`
    list,           ///< or a tuple
    dictionary,     ///< keys and values in turn
    comprehension,  ///< `[first for text in second]`
    subscript,
    sum,
    negative,
    product,
    divisor,  ///< a factor of a product that divides it
    power,
    operation,    ///< a comparison, `and`, `or`, `not` or `%`, named by `text`
    conditional,  ///< `first if second else third`
  };
  Kind kind = Kind::number;
  std::uint32_t line = 1;
  std::complex<double> number;
  std::string text;
  std::vector<Expression> items;
};

/// Throws `InputError` with the cause.
Expression parse_expression(std::string_view text);

/// `target = value`, or `target.attribute = value`.
struct Assignment {
  std::string target, attribute;
  Expression value;
  std::uint32_t line;
  std::string error;  ///< why the value could not be read
};

/// A file's assignments. Imports, `try` around them, texts that stand alone and the definitions of functions
/// are skipped. Any other statement could change the model in ways unknown, so it throws `InputError`.
std::vector<Assignment> parse_assignments(const std::string& file, std::string_view text);

}  // namespace femto::generate::ufo
