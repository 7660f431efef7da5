#pragma once

// Works out how a text table was saved, from its first lines.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace femto::io {

struct CsvLayout {
  char separator = ',';            ///< a space stands for any run of blanks
  std::vector<std::string> names;  ///< empty if no line can be the header
  std::size_t header_line = 1;
  std::size_t data_offset = 0;
  bool has_decimal_commas = false;  ///< some number shows that its comma does not group thousands
  bool has_row_names = false;       ///< the header has no field for the first column, whose name is empty
};

/// `text` is whole lines, each ending in `\n`.
CsvLayout find_csv_layout(std::string_view text);

/// Takes a field, with its quotes and blanks, from text that ends in `\n`, up to its separator or line end.
/// Returns what is inside, or nothing if a quote is never closed.
std::optional<std::string_view> take_csv_field(std::string_view& text, char separator);

/// The column names that a line would give as a header.
std::vector<std::string> csv_names(std::string_view line, char separator);

/// Whether `names` could be another file's version of `header`: none is a number, and most are in it.
bool resembles_csv_header(const std::vector<std::string>& names, const std::vector<std::string>& header);

/// Whether a quoted field holds what could be the end of one row of so many columns and the start of the
/// next.
bool may_hold_csv_row(std::string_view field, char separator, std::size_t columns);

/// A line that starts with `#`, unless that begins a spreadsheet's error value such as `#N/A`.
bool is_csv_comment(std::string_view line);

/// Whether the mark in a number such as `12,345` could be grouping thousands.
bool may_group_thousands(std::string_view number, char mark);

}  // namespace femto::io
