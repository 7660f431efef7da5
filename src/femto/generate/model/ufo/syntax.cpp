#include "femto/generate/model/ufo/syntax.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/model/ufo/tokens.hpp"

namespace femto::generate::ufo {
namespace {

using Kind = Expression::Kind;

bool is(const Token& token, std::string_view text) {
  return token.kind != Token::Kind::string && token.text == text;
}

bool is_any_of(const Token& token, std::initializer_list<std::string_view> texts) {
  return std::ranges::any_of(texts, [&](std::string_view text) { return is(token, text); });
}

// Only the escapes that can occur in a formula or a name matter; others are in TeX names.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && i + 1 < text.size() &&
                           std::string_view("\n\\'\"").find(text[i + 1]) != std::string_view::npos;
    if (is_escape) ++i;
    if (text[i] != '\n' || !is_escape) plain += text[i] == '\n' ? ' ' : text[i];
  }
  return plain;
}

/// Recursive descent, with a function for each of Python's levels of precedence.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::span<const Token> tokens) : tokens_(tokens) {}

  Expression whole() {
    Expression result = expression();
    if (peek().kind != Token::Kind::end) unexpected();
    return result;
  }

 private:
  /// Counts a level of the tree while it lives.
  class Level {
   public:
    explicit Level(int& depth) : depth_(depth), before_(depth) { deepen(); }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { depth_ = before_; }
    void deepen() {
      if (++depth_ > max_nesting)
        throw InputError(
            fmt::format("an expression is nested too deeply: the limit is {} levels", max_nesting));
    }

   private:
    int& depth_;
    int before_;
  };

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  bool accept(std::string_view text) { return is(peek(), text) && (++next_, true); }
  void expect(std::string_view text) {
    if (!accept(text)) unexpected();
  }
  [[noreturn]] void unexpected() const {
    throw InputError(peek().kind == Token::Kind::end ? "an expression ends too soon"
                                                     : "unexpected " + quote(peek().text));
  }
  std::string_view name() {
    if (peek().kind != Token::Kind::name) unexpected();
    return tokens_[next_++].text;
  }

  template <class... Items>
  Expression node(Kind kind, std::string_view text, Items... items) const {
    Expression result{.kind = kind, .line = peek().line, .text = std::string(text)};
    (result.items.push_back(std::move(items)), ...);
    if (!result.items.empty()) result.line = result.items[0].line;
    return result;
  }

  Expression expression() {
    const Level level(depth_);
    Expression first = operations(0);
    if (!accept("if")) return first;
    Expression condition = operations(0);
    expect("else");
    return node(Kind::conditional, "", std::move(first), std::move(condition), expression());
  }

  // `or` binds least, then `and`, `not` and the comparisons.
  Expression operations(int rank) {
    if (rank == 2 && accept("not")) {
      const Level level(depth_);
      return node(Kind::operation, "not", operations(rank));
    }
    const auto operand = [&] { return rank < 2 ? operations(rank + 1) : sum(); };
    const auto at_operator = [&] {
      return rank < 2 ? is(peek(), rank == 0 ? "or" : "and")
                      : is_any_of(peek(), {"==", "!=", "<", ">", "<=", ">="});
    };
    Expression left = operand();
    if (!at_operator()) return left;
    const Level level(depth_);
    const std::string_view symbol = tokens_[next_++].text;
    return node(Kind::operation, symbol, std::move(left), rank < 2 ? operations(rank) : sum());
  }

  // Sums and products are flat, since some have thousands of terms.
  template <class Operand>
  Expression series(Kind kind, std::string_view plain, std::string_view inverse, Kind inverted,
                    Operand operand) {
    Expression first = operand();
    if (!is_any_of(peek(), {plain, inverse})) return first;
    Expression all = node(kind, "", std::move(first));
    while (is_any_of(peek(), {plain, inverse}))
      all.items.push_back(is(tokens_[next_++], plain) ? operand() : node(inverted, "", operand()));
    return all;
  }
  Expression sum() {
    return series(Kind::sum, "+", "-", Kind::negative, [&] {
      return series(Kind::product, "*", "/", Kind::divisor, [&] { return signed_power(); });
    });
  }

  Expression signed_power() {
    if (is_any_of(peek(), {"+", "-"})) {
      const Level level(depth_);
      return is(tokens_[next_++], "+") ? signed_power() : node(Kind::negative, "", signed_power());
    }
    Expression base = with_trailers(atom());
    if (!accept("**")) return base;
    const Level level(depth_);
    return node(Kind::power, "", std::move(base), signed_power());
  }

  Expression with_trailers(Expression result) {
    if (!is_any_of(peek(), {".", "(", "["})) return result;
    for (Level level(depth_);; level.deepen()) {
      if (accept(".")) {
        result = node(Kind::attribute, name(), std::move(result));
      } else if (accept("(")) {
        result = with_items(node(Kind::call, "", std::move(result)), ")");
      } else if (accept("[")) {
        result = with_items(node(Kind::subscript, "", std::move(result)), "]");
      } else {
        return result;
      }
    }
  }

  Expression with_items(Expression whole, std::string_view closing) {
    while (!accept(closing)) {
      if (whole.kind == Kind::call && peek().kind == Token::Kind::name && is(peek(1), "=")) {
        const std::string_view keyword = name();
        expect("=");
        whole.items.push_back(node(Kind::keyword, keyword, expression()));
      } else {
        whole.items.push_back(expression());
      }
      if (whole.kind == Kind::dictionary) expect(":"), whole.items.push_back(expression());
      if (whole.kind == Kind::list && whole.items.size() == 1 && accept("for")) {
        whole.kind = Kind::comprehension;
        whole.text = name();
        expect("in");
        whole.items.push_back(operations(0));
        return expect(closing), whole;
      }
      if (!is(peek(), closing)) expect(",");
    }
    return whole;
  }

  Expression atom() {
    if (peek().kind == Token::Kind::name) return node(Kind::name, name());
    if (peek().kind == Token::Kind::number) return number();
    if (peek().kind == Token::Kind::string) {
      Expression text = node(Kind::string, "");
      while (peek().kind == Token::Kind::string) text.text += unescaped(tokens_[next_++].text);
      return text;
    }
    if (accept("[")) return with_items(node(Kind::list, ""), "]");
    if (accept("{")) return with_items(node(Kind::dictionary, ""), "}");
    expect("(");
    Expression tuple = with_items(node(Kind::list, ""), ")");
    const bool only_groups =
        tuple.kind == Kind::list && tuple.items.size() == 1 && !is(tokens_[next_ - 2], ",");
    return only_groups ? std::move(tuple.items[0]) : std::move(tuple);
  }

  Expression number() {
    const std::string_view text = peek().text;
    const bool is_imaginary = text.ends_with('j') || text.ends_with('J');
    const std::optional<double> size = parse_number(text.substr(0, text.size() - (is_imaginary ? 1 : 0)));
    if (!size) throw InputError(quote(text) + " is not a finite number");
    Expression result = node(Kind::number, "");
    result.number = is_imaginary ? std::complex(0.0, *size) : *size;
    ++next_;
    return result;
  }

  std::span<const Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

// Nothing for a statement that has no bearing on the model.
std::optional<Assignment> parse_statement(std::span<const Token> tokens) {
  if (is_any_of(tokens[0], {"try", "finally"})) {
    tokens = {std::ranges::find(tokens, ":", &Token::text), tokens.end()};
    if (tokens.size() <= 2) return std::nullopt;
    tokens = tokens.subspan(1);
  }
  if (tokens[0].kind == Token::Kind::string || is_any_of(tokens[0], {"import", "from", "pass", "print"}))
    return std::nullopt;
  const bool has_attribute = tokens.size() > 4 && is(tokens[1], ".");
  const std::size_t equals = has_attribute ? 3 : 1;
  if (tokens[0].kind != Token::Kind::name || !is(tokens[equals], "=")) {
    throw InputError(
        fmt::format("femto reads a model without running it, and knows no statement that begins {}",
                    quote(tokens[0].text)));
  }
  Assignment assignment{.target = std::string(tokens[0].text),
                        .attribute = std::string(has_attribute ? tokens[2].text : ""),
                        .line = tokens[0].line};
  try {
    assignment.value = ExpressionParser(tokens.subspan(equals + 1)).whole();
  } catch (const InputError& error) {
    assignment.error = error.what();
  }
  return assignment;
}

}  // namespace

Expression parse_expression(std::string_view text) {
  LineScanner scanner(text);
  if (!scanner.next()) throw InputError("an expression is empty");
  Expression result = ExpressionParser(scanner.tokens()).whole();
  if (scanner.next()) throw InputError("unexpected " + quote(scanner.tokens()[0].text));
  return result;
}

std::vector<Assignment> parse_assignments(const std::string& file, std::string_view text) {
  std::vector<Assignment> all;
  LineScanner scanner(text);
  std::optional<std::size_t> skipped_block;  // the indentation of its first line
  try {
    while (scanner.next()) {
      if (skipped_block && scanner.indentation() > *skipped_block) continue;
      skipped_block.reset();
      const Token& first = scanner.tokens()[0];
      // What follows `except` stands in for an import that has failed, and here none can.
      if (is_any_of(first, {"def", "class", "except"}) ||
          (is(first, "if") && is(scanner.tokens()[1], "__name__"))) {
        skipped_block = scanner.indentation();
      } else if (auto assignment = parse_statement(scanner.tokens())) {
        all.push_back(std::move(*assignment));
      }
    }
  } catch (const InputError& error) {
    throw InputError(file, scanner.first_line(), error.what());
  }
  return all;
}

}  // namespace femto::generate::ufo
