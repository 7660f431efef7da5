#include "ptx/machine/module.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <fmt/format.h>

#include "ptx/machine/memory.hpp"

namespace femto::ptx {
namespace {

bool is_in_word(char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '$' || c == '%'; }

// Words, and single signs.
std::vector<std::string_view> cut_into_tokens(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const bool is_comment = text.starts_with("//");
    const std::size_t size =
        is_comment ? std::min(text.find('\n'), text.size())
                   : std::max<std::size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin(), 1);
    if (!is_comment && std::isgraph(text[0]) != 0) tokens.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return tokens;
}

std::uint64_t parse_digits(std::string_view digits, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || (end != digits.end() && *end != 'U'))
    throw Fault(fmt::format("`{}` is no number that the interpreter knows", digits));
  return value;
}

void skip_body(Tokens& tokens) {
  for (int depth = 1; depth > 0;) {
    const std::string_view token = tokens.take();
    depth += (token == "{") - (token == "}");
  }
}

}  // namespace

std::string_view Tokens::take() {
  if (empty()) throw Fault("the PTX ends too early");
  const std::string_view token = rest_.front();
  rest_ = rest_.subspan(1);
  return token;
}

bool Tokens::accept(std::string_view token) {
  if (peek() != token) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) throw Fault(fmt::format("the PTX has `{}` where `{}` was expected", peek(), token));
}

void Tokens::skip_past(std::string_view token) {
  while (!accept(token)) take();
}

bool Tokens::is_at_number() const { return !empty() && (peek() == "-" || std::isdigit(peek()[0]) != 0); }

std::uint64_t Tokens::number() {
  if (accept("-")) return -number();
  const std::string_view word = take();
  const bool is_hexadecimal = word.size() > 2 && word[0] == '0' && std::isalpha(word[1]) != 0;
  return is_hexadecimal ? parse_digits(word.substr(2), 16) : parse_digits(word, 10);
}

Declaration::Declaration(Tokens& tokens) {
  if (tokens.accept(".align")) alignment = tokens.number();
  bytes = element_bytes = parse_digits(tokens.take().substr(2), 10) / 8;
  alignment = std::max(alignment, element_bytes);
  name = tokens.take();
  if (tokens.accept("[")) {
    bytes *= tokens.is_at_number() ? tokens.number() : 0;
    tokens.expect("]");
  }
}

Module::Module(std::string text) : text_(std::move(text)), tokens_(cut_into_tokens(text_)) {
  for (Tokens tokens(tokens_); !tokens.empty();) {
    const Tokens start = tokens;
    const std::string_view first = tokens.take();
    if (first == ".global" || first == ".const" || first == ".shared") {
      definitions_.emplace(Declaration(tokens).name, start);
      tokens.skip_past(";");
    } else if (first == ".entry" || first == ".func") {
      if (tokens.accept("(")) tokens.skip_past(")");  // what it returns
      const std::string_view name = tokens.take();
      while (tokens.peek() != "{" && tokens.peek() != ";") tokens.take();
      if (tokens.accept("{")) {
        definitions_.emplace(name, start);
        skip_body(tokens);
      }
    }
  }
}

Tokens Module::definition(std::string_view name) const {
  const auto found = definitions_.find(name);
  if (found == definitions_.end()) throw Fault(fmt::format("the PTX does not define `{}`", name));
  return found->second;
}

}  // namespace femto::ptx
