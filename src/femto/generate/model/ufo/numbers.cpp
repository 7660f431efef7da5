#include "femto/generate/model/ufo/numbers.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/generate/model/ufo/evaluator.hpp"

namespace femto::generate::ufo {
namespace {

double real_value(const Expression& expression, std::string_view variable, double value_of_variable) {
  const Functions none;
  const Complex value =
      Evaluator<RunningValue>(none,
                              [&](const Expression& e) {
                                return e.kind == Expression::Kind::name && e.text == variable
                                           ? std::optional<RunningValue>(Complex(value_of_variable))
                                           : std::nullopt;
                              })(expression)
          .value;
  if (value.imag() != 0 || !std::isfinite(value.real())) throw InputError("a number is not real and finite");
  return value.real();
}

void add_numbers(std::vector<double>& all, const Expression& e, std::size_t most) {
  using enum Expression::Kind;
  const auto add = [&](double value) {
    if (all.size() == most)
      throw InputError(fmt::format("the list is too long: the limit is {} values", most));
    all.push_back(value);
  };
  const bool is_call = e.kind == call && e.items.size() >= 2;
  if (e.kind == list) {
    for (const Expression& item : e.items) add(number_in(item));
  } else if (e.kind == sum || (is_call && e.items[0].text == "list")) {
    for (const Expression& item : std::span(e.items).subspan(is_call ? 1 : 0)) add_numbers(all, item, most);
  } else if (e.kind == comprehension) {
    std::vector<double> taken;
    add_numbers(taken, e.items[1], most);
    for (const double value : taken) add(real_value(e.items[0], e.text, value));
  } else if (is_call && e.items[0].text == "range" && e.items.size() <= 4) {
    const double first = e.items.size() > 2 ? whole_number_in(e.items[1]) : 0,
                 end = whole_number_in(e.items[e.items.size() > 2 ? 2 : 1]),
                 step = e.items.size() > 3 ? whole_number_in(e.items[3]) : 1;
    for (int i = 0; (end - first - i * step) * step > 0; ++i) add(first + i * step);
  } else {
    throw InputError("expected a list such as [1, 2], range(1, 5) or [10**i for i in range(3)]");
  }
}

}  // namespace

double number_in(const Expression& expression) { return real_value(expression, "", 0); }

double number_in(std::string_view text) { return number_in(parse_expression(text)); }

int whole_number_in(const Expression& expression) {
  const double value = number_in(expression);
  if (value != std::round(value) || std::abs(value) > 2e9)
    throw InputError(fmt::format("expected a whole number, not {}", value));
  return static_cast<int>(value);
}

std::vector<double> numbers_in(std::string_view text, std::size_t most) {
  std::vector<double> all;
  add_numbers(all, parse_expression(text), most);
  if (all.empty()) throw InputError("the list has no values");
  return all;
}

}  // namespace femto::generate::ufo
