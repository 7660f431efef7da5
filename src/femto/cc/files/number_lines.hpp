#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "femto/io/text_file.hpp"

namespace femto::cc {

/// As `parse_number`, and also 1.5-100: Fortran drops the letter before an exponent of three digits.
std::optional<double> parse_fortran_number(std::string_view word);

/// The lines of numbers in a file that a Fortran program might read. `!` and `#` start comments.
class NumberLines {
 public:
  static constexpr std::size_t max_file_bytes = std::size_t{16} << 30;
  static constexpr double max_magnitude = 1e12;

  explicit NumberLines(io::TextFile text) : text_(std::move(text)) {}

  /// Steps to the next line that is not empty; false at the end.
  bool next();
  std::size_t size() const { return words_.size(); }
  std::string_view word(std::size_t field) const { return words_.at(field); }
  /// Whether the text ends within this line's last field.
  bool is_unfinished() const;

  /// These fail with the file's name and the line. `form` and `name` say what the fields mean.
  void require_fields(std::size_t count, std::string_view form) const;
  double real(std::size_t field) const;
  std::int64_t whole(std::size_t field, std::string_view name, std::int64_t least, std::int64_t most) const;
  [[noreturn]] void fail(const std::string& cause) const { text_.fail(cause); }

 private:
  io::TextFile text_;
  std::vector<std::string_view> words_;
};

}  // namespace femto::cc
