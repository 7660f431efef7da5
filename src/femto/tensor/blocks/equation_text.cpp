#include "femto/tensor/blocks/equation_text.hpp"

#include <optional>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::tensor {
namespace {

std::optional<Symbol> as_symbol(std::string_view word) {
  const std::size_t open = word.find('[');
  if (open == 0 || open == std::string_view::npos || !word.ends_with(']')) return std::nullopt;
  return Symbol{std::string(word.substr(0, open)),
                std::string(word.substr(open + 1, word.size() - open - 2))};
}

std::optional<double> as_fraction(std::string_view word) {
  const std::size_t slash = word.find('/');
  if (slash == std::string_view::npos) return parse_number(word);
  const auto above = parse_number(word.substr(0, slash)), below = parse_number(word.substr(slash + 1));
  return above && below && *below != 0 ? std::optional(*above / *below) : std::nullopt;
}

}  // namespace

std::vector<Equation> parse_equations(std::string_view text) {
  std::vector<std::string_view> words;
  for (const std::string_view line : split(text, "\n")) {
    for (const std::string_view word : split(strip_comment(line), " \t\r")) words.push_back(word);
  }
  std::vector<Equation> equations;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::optional<Symbol> symbol = as_symbol(word);
    if (symbol && i + 1 < words.size() && (words[i + 1] == "=" || words[i + 1] == "+=")) {
      equations.push_back({*symbol, {Term{}}, words[i + 1] == "+="});
      ++i;
      continue;
    }
    if (equations.empty()) throw InputError("an equation starts as 'c[ij] =', not with " + quote(word));
    std::vector<Term>& terms = equations.back().terms;
    if (word == "+" || word == "-") {
      if (!terms.back().symbols.empty()) terms.emplace_back();
      if (word == "-") terms.back().factor *= -1;
    } else if (symbol) {
      terms.back().symbols.push_back(*symbol);
    } else if (word.size() == 5 && word.starts_with("P(") && word.ends_with(')')) {
      terms.back().exchanges.emplace_back(word.substr(2, 2));
    } else if (const auto number = as_fraction(word)) {
      terms.back().factor *= *number;
    } else {
      throw InputError(quote(word) + " is no tensor, number, sign or P(ab); put spaces between those");
    }
  }
  for (const Equation& equation : equations) {
    for (const Term& term : equation.terms) {
      if (term.symbols.empty() || term.symbols.size() > 2)
        throw InputError("each term of " + quote(equation.result.name) + " needs one or two tensors");
    }
  }
  return equations;
}

}  // namespace femto::tensor
