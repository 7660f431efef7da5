#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <numbers>
#include <optional>
#include <span>
#include <string>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/model/ufo/running_value.hpp"
#include "femto/generate/model/ufo/syntax.hpp"

namespace femto::generate::ufo {

/// An expression of a model's file. A mistake in it waits until a process needs it.
struct Formula {
  Expression expression;
  std::string place;  ///< as `FILE:LINE: `
  std::string error;
};

struct Function {
  std::vector<std::string> arguments;
  Formula body;
};
using Functions = std::map<std::string, Function, std::less<>>;

/// An `InputError` that names its file and line already.
class PlacedError : public InputError {
 public:
  using InputError::InputError;
};

/// Runs `step`, and puts `place` in front of an `InputError` that has none.
template <class Step>
auto at_place(const std::string& place, Step step) {
  try {
    return step();
  } catch (const PlacedError&) {
    throw;
  } catch (const InputError& error) {
    throw PlacedError(place + error.what());
  }
}

/// Gives expressions their values, which may be numbers or more: `Value` has the operations of
/// `RunningValue`.
template <class Value>
class Evaluator {
 public:
  /// `meaning` is asked first of each name and each call, and gives nothing for those that it does not know.
  Evaluator(const Functions& functions, std::function<std::optional<Value>(const Expression&)> meaning)
      : functions_(functions), meaning_(std::move(meaning)) {}

  Value operator()(const Expression& expression) {
    calls_ = 0, depth_ = 0, bound_ = nullptr;
    return value_of(expression);
  }

  Value operator()(const Formula& formula) {
    if (!formula.error.empty()) throw PlacedError(formula.place + formula.error);
    return at_place(formula.place, [&] { return (*this)(formula.expression); });
  }

 private:
  using Kind = Expression::Kind;
  using Arguments = std::map<std::string_view, Value>;
  // A model's functions call each other two deep, and a formula calls a few hundred.
  static constexpr int most_depth = 10, most_calls = 100000;

  Value value_of(const Expression& e) {
    switch (e.kind) {
      case Kind::number:
        return e.number;
      case Kind::name:
        return named(e);
      case Kind::attribute:
        return attribute(e);
      case Kind::call:
        return call(e);
      case Kind::negative:
        return Value(Complex(-1)) * value_of(e.items[0]);
      case Kind::divisor:
        return raised(value_of(e.items[0]), Value(Complex(-1)));
      case Kind::power:
        return raised(value_of(e.items[0]), value_of(e.items[1]));
      case Kind::operation:
        return Complex(holds(e) ? 1 : 0);
      case Kind::conditional:
        return value_of(e.items[number_of(e.items[1]) != 0.0 ? 0 : 2]);
      case Kind::sum:
      case Kind::product:
        break;
      default:
        throw InputError("a text or a list stands where a number belongs");
    }
    Value result = value_of(e.items[0]);
    for (const Expression& item : std::span(e.items).subspan(1))
      result = e.kind == Kind::sum ? std::move(result) + value_of(item) : result * value_of(item);
    return result;
  }

  Complex number_of(const Expression& e) {
    const std::optional<Complex> number = value_of(e).number();
    if (!number) throw InputError("femto cannot compare what depends on the momenta");
    return *number;
  }

  bool holds(const Expression& e) {
    const Complex a = number_of(e.items[0]);
    if (e.text == "not" || (e.text == "and" && a == 0.0) || (e.text == "or" && a != 0.0))
      return (a != 0.0) != (e.text == "not");
    const Complex b = number_of(e.items[1]);
    if (e.text == "and" || e.text == "or") return b != 0.0;
    if (e.text == "==" || e.text == "!=") return (a == b) == (e.text == "==");
    return a.real() == b.real() ? e.text.ends_with('=') : (a.real() < b.real()) == e.text.starts_with('<');
  }

  static bool is_of_math(const Expression& e) {
    return e.kind == Kind::attribute && e.items[0].kind == Kind::name &&
           (e.items[0].text == "cmath" || e.items[0].text == "math");
  }

  Value named(const Expression& e) {
    if (bound_ != nullptr && bound_->contains(e.text)) return bound_->at(e.text);
    if (std::optional<Value> known = meaning_(e)) return *std::move(known);
    if (e.text == "True" || e.text == "False") return Complex(e.text == "True" ? 1 : 0);
    if (e.text == "pi") return Complex(std::numbers::pi);
    throw InputError(quote(e.text) + " is no parameter that is defined before it");
  }

  Value attribute(const Expression& e) {
    if (is_of_math(e) && (e.text == "pi" || e.text == "e"))
      return Complex(e.text == "pi" ? std::numbers::pi : std::numbers::e);
    if (e.text != "real" && e.text != "imag")
      throw InputError("femto does not know the attribute " + quote(e.text));
    return apply(e.text == "real" ? Elementary::real : Elementary::imag, value_of(e.items[0]));
  }

  Value call(const Expression& e) {
    const Expression& callee = e.items[0];
    const std::span arguments = std::span(e.items).subspan(1);
    if (callee.kind == Kind::name) {
      if (const auto own = functions_.find(callee.text); own != functions_.end())
        return call_own(own->first, own->second, arguments);
      if (std::optional<Value> known = meaning_(e)) return *std::move(known);
    }
    if (callee.kind == Kind::attribute && callee.text == "conjugate" && arguments.empty())
      return apply(Elementary::conjugate, value_of(callee.items[0]));
    if (callee.kind == Kind::name || is_of_math(callee)) {
      if (std::optional<Value> known = call_built_in(callee.text, arguments)) return *std::move(known);
    }
    throw InputError("the function " + quote(callee.text) +
                     " is not defined in the model's Python files, and femto cannot use one in Fortran");
  }

  Value call_own(const std::string& name, const Function& function, std::span<const Expression> arguments) {
    if (arguments.size() != function.arguments.size())
      throw InputError("the function " + quote(name) + " has the wrong number of arguments");
    if (!function.body.error.empty()) throw PlacedError(function.body.place + function.body.error);
    if (++calls_ > most_calls || ++depth_ > most_depth)
      throw InputError("the function " + quote(name) + " is called too often, or calls itself");
    Arguments values;
    for (std::size_t i = 0; i < arguments.size(); ++i)
      values.emplace(function.arguments[i], value_of(arguments[i]));
    const Arguments* outer = std::exchange(bound_, &values);
    Value result = value_of(function.body.expression);
    bound_ = outer, --depth_;
    return result;
  }

  std::optional<Value> call_built_in(std::string_view name, std::span<const Expression> arguments) {
    constexpr std::array elementary = {
        "sqrt", "exp",  "log",  "sin",  "cos", "tan", "asin", "acos",
        "atan", "sinh", "cosh", "tanh", "abs", "re",  "im",   "complexconjugate"};
    if (const auto found = std::ranges::find(elementary, name);
        found != elementary.end() && arguments.size() == 1)
      return apply(static_cast<Elementary>(found - elementary.begin()), value_of(arguments[0]));
    if ((name == "complex" || name == "float") && arguments.size() == 1) return value_of(arguments[0]);
    if (name == "log10" && arguments.size() == 1)
      return Value(Complex(std::numbers::log10e)) * apply(Elementary::log, value_of(arguments[0]));
    if (name == "complex" && arguments.size() == 2)
      return value_of(arguments[0]) + Value(Complex(0, 1)) * value_of(arguments[1]);
    if (name == "pow" && arguments.size() == 2) return raised(value_of(arguments[0]), value_of(arguments[1]));
    if ((name != "max" && name != "min") || arguments.empty()) return std::nullopt;
    std::optional<Value> best;
    for (const Expression& argument : arguments) {
      Value value = value_of(argument);
      if (!value.number()) throw InputError("femto cannot compare what depends on the momenta");
      if (!best || (value.number()->real() > best->number()->real()) == (name == "max"))
        best = std::move(value);
    }
    return best;
  }

  const Functions& functions_;
  std::function<std::optional<Value>(const Expression&)> meaning_;
  const Arguments* bound_ = nullptr;
  int calls_ = 0, depth_ = 0;
};

}  // namespace femto::generate::ufo
