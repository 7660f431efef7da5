#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace femto::generate::ufo {

struct Token {
  enum class Kind : std::uint8_t { name, number, string, symbol, end };
  Kind kind;
  std::string_view text;  ///< of a string, what lies between its quotes
  std::uint32_t line;
};

/// Cuts Python source into its logical lines, which go on while a bracket is open.
class LineScanner {
 public:
  explicit LineScanner(std::string_view text) : text_(text) {}

  /// Steps to the next one that is not empty; false at the end. Throws `InputError` for a string or a bracket
  /// that is never closed.
  bool next();
  /// Their last is of the kind `end`.
  const std::vector<Token>& tokens() const { return tokens_; }
  std::size_t indentation() const { return indentation_; }
  std::uint32_t first_line() const { return first_line_; }

 private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  void add(Token::Kind kind, std::size_t size);
  void scan_token();
  void scan_number();
  void scan_string();

  std::string_view text_;
  std::size_t at_ = 0, line_start_ = 0, indentation_ = 0;
  std::uint32_t line_ = 1, first_line_ = 1;
  int depth_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace femto::generate::ufo
