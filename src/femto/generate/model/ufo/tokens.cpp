#include "femto/generate/model/ufo/tokens.hpp"

#include <algorithm>

#include "femto/core/error.hpp"

namespace femto::generate::ufo {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_quote(char c) { return c == '\'' || c == '"'; }

}  // namespace

bool LineScanner::next() {
  tokens_.clear();
  while (at_ < text_.size()) {
    const char c = peek();
    if (c == '\n' || (c == '\\' && peek(1) == '\n')) {
      line_start_ = at_ += c == '\n' ? 1 : 2;
      ++line_;
      if (c == '\n' && depth_ == 0 && !tokens_.empty()) break;
    } else if (c == '#') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (c == ' ' || c == '\t' || c == '\f') {
      ++at_;
    } else if (c == ';' && depth_ == 0) {
      ++at_;
      if (!tokens_.empty()) break;
    } else {
      if (tokens_.empty()) indentation_ = at_ - line_start_, first_line_ = line_;
      scan_token();
    }
  }
  if (depth_ > 0) throw InputError("a bracket is never closed; the text seems to be cut off");
  if (tokens_.empty()) return false;
  tokens_.push_back({Token::Kind::end, "", tokens_.back().line});
  return true;
}

void LineScanner::add(Token::Kind kind, std::size_t size) {
  tokens_.push_back({kind, text_.substr(at_, size), line_});
  at_ += size;
}

void LineScanner::scan_token() {
  const char c = peek();
  if ((c == 'r' || c == 'u') && is_quote(peek(1))) return ++at_, scan_string();
  if (is_quote(c)) return scan_string();
  if (is_digit(c) || (c == '.' && is_digit(peek(1)))) return scan_number();
  if (is_letter(c)) {
    std::size_t size = 1;
    while (is_letter(peek(size)) || is_digit(peek(size))) ++size;
    return add(Token::Kind::name, size);
  }
  depth_ = std::max(depth_ + (c == '(' || c == '[' || c == '{'   ? 1
                              : c == ')' || c == ']' || c == '}' ? -1
                                                                 : 0),
                    0);
  const bool is_pair = (c == '*' && peek(1) == '*') ||
                       (peek(1) == '=' && std::string_view("<>=!+-*/").find(c) != std::string_view::npos);
  add(Token::Kind::symbol, is_pair ? 2 : 1);
}

void LineScanner::scan_number() {
  std::size_t size = 0;
  while (is_digit(peek(size)) || peek(size) == '.') ++size;
  if (peek(size) == 'e' || peek(size) == 'E') {
    const std::size_t digits = size + (peek(size + 1) == '+' || peek(size + 1) == '-' ? 2 : 1);
    if (is_digit(peek(digits))) size = digits;
    while (is_digit(peek(size))) ++size;
  }
  add(Token::Kind::number, peek(size) == 'j' || peek(size) == 'J' ? size + 1 : size);
}

void LineScanner::scan_string() {
  const std::size_t marks = peek(1) == peek() && peek(2) == peek() ? 3 : 1;
  const std::string_view closing = text_.substr(at_, marks);
  at_ += marks;
  std::size_t size = 0;
  while (at_ + size < text_.size() && !text_.substr(at_ + size).starts_with(closing) &&
         (marks == 3 || peek(size) != '\n'))
    size += peek(size) == '\\' ? 2 : 1;
  if (at_ + size >= text_.size() || peek(size) == '\n') throw InputError("a text in quotes is never closed");
  add(Token::Kind::string, size);
  line_ += static_cast<std::uint32_t>(std::ranges::count(tokens_.back().text, '\n'));
  at_ += marks;
}

}  // namespace femto::generate::ufo
