#include "femto/io/csv_layout.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "femto/core/text.hpp"
#include "femto/io/table_format.hpp"

namespace femto::io {
namespace {

constexpr std::size_t sample_lines = 200;

struct Line {
  std::string_view text;  // with its line end
  std::size_t number;
};

// Without the empty fields at the end.
std::vector<std::string_view> fields_of(std::string_view line, char separator) {
  std::vector<std::string_view> fields;
  while (const auto field = take_csv_field(line, separator)) {
    fields.push_back(*field);
    if (line[0] == '\n') break;
    line.remove_prefix(1);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

bool looks_numeric(std::string_view field) {
  std::string text = to_lower(field);
  if (text == "nan" || text == "inf" || text == "-inf") return true;
  if (text.ends_with(',')) return false;
  std::ranges::replace(text, ',', '.');
  return parse_number(text).has_value();
}

std::size_t count_numbers(const Line& line, char separator) {
  return is_csv_comment(line.text) ? 0
                                   : std::ranges::count_if(fields_of(line.text, separator), looks_numeric);
}

// The one that uncovers the most numbers or, in a table without rows, the most names.
char find_separator(const std::vector<Line>& lines) {
  char best = ',';
  std::pair<std::size_t, std::size_t> best_score{0, 0};
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    std::pair<std::size_t, std::size_t> score{0, 0};
    for (const Line& line : lines) {
      const std::size_t numbers = count_numbers(line, separator);
      score.first += numbers > 1 || separator != ' ' ? numbers : 0;
    }
    const std::size_t fields = fields_of(lines.back().text, separator).size();
    score.second = fields < 2 ? 0 : separator == ' ' ? 1 : separator == ',' && score.first > 0 ? 2 : fields;
    if (score > best_score) std::tie(best, best_score) = std::pair(separator, score);
  }
  return best;
}

// How many of a line's fields are names that femto's tables often have; none if it has a number.
std::size_t count_usual_names(const Line& line, char separator) {
  constexpr auto usual = std::to_array<std::string_view>(
      {"run", "event", "layer", "detid", "weight", "energy", "sigma", "counts", "x", "y", "z", "eta", "phi"});
  const std::vector<std::string> names = csv_names(line.text, separator);
  if (std::ranges::any_of(names, looks_numeric)) return 0;
  return std::ranges::count_if(names,
                               [&](const std::string& name) { return std::ranges::count(usual, name) > 0; });
}

// The first line that has as many numbers as most lines with numbers have.
auto find_typical_row(const std::vector<Line>& lines, char separator) {
  std::map<std::size_t, std::size_t> lines_with;
  std::size_t typical = 0;
  for (const Line& line : lines) {
    const std::size_t numbers = count_numbers(line, separator);
    if (numbers > 0 && ++lines_with[numbers] >= lines_with[typical]) typical = numbers;
  }
  const auto is_typical = [&](const Line& line) {
    return typical > 0 && count_numbers(line, separator) == typical;
  };
  const auto row = std::ranges::find_if(lines, is_typical);
  if (row == lines.end()) return row;
  // A title such as `Points 1 2 3` shows itself by standing right above the first usual names.
  const auto names =
      std::ranges::find_if(lines, [&](const Line& line) { return count_usual_names(line, separator) > 0; });
  const bool is_title = names == row + 1 && names != lines.end() && !is_csv_comment(names->text) &&
                        !looks_numeric(fields_of(row->text, separator)[0]);
  return is_title ? std::find_if(names, lines.end(), is_typical) : row;
}

// `numpy.savetxt` writes a header as it is typed, whatever separates the numbers below it.
char header_separator(const Line& line, char of_rows, std::size_t width) {
  const auto fits = [&](char separator) {
    return csv_names(line.text, separator).size() == width &&
           (separator == of_rows || (separator != ' ' && is_csv_comment(line.text)) ||
            count_usual_names(line, separator) > 1);
  };
  const bool commas_first = of_rows == ' ';  // or `x, y` would name a column `x,`
  for (const char separator : {commas_first ? ',' : of_rows, of_rows, ',', ';', ' '}) {
    if (fits(separator)) return separator;
  }
  return of_rows;
}

// Of the lines that could be the header, the one with the greatest rank is.
struct HeaderRank {
  bool fits_rows;
  bool has_usual_name;  // and is no comment
  std::size_t words;
  bool is_uncommented;
  std::size_t usual_names_in_comment;
  bool has_few_spaces;
  std::size_t lateness;

  auto operator<=>(const HeaderRank&) const = default;
};

void take_header(const Line& line, std::vector<std::string> names, std::string_view text, CsvLayout& layout) {
  layout.names = std::move(names);
  layout.header_line = line.number;
  layout.data_offset = line.text.data() + line.text.size() - text.data();
}

// Where files were joined, the typical row may be a later file's. The lines above its header are then no
// titles: the table starts at the first file's header, or has none.
void keep_earlier_rows(const std::vector<Line>& lines, std::string_view text, CsvLayout& layout) {
  const char separator = layout.separator;
  const std::size_t width = layout.names.size();
  const Line* earlier = nullptr;
  std::vector<std::string> earlier_names;
  for (const Line& line : lines) {
    if (line.number >= layout.header_line) return;
    const std::size_t numbers = count_numbers(line, separator);
    const auto fields = fields_of(line.text, separator);
    const std::size_t with_empty_ones = std::ranges::count(line.text, separator) + 1;
    const auto has_width = [&](std::size_t columns) {
      return fields.size() == columns || with_empty_ones == columns;
    };
    if (numbers > 0 && earlier != nullptr && (looks_numeric(fields[0]) || has_width(earlier_names.size())))
      return take_header(*earlier, earlier_names, text, layout);
    const std::size_t missing = std::ranges::count(fields, "") + std::ranges::count(fields, "NA");
    if (2 * numbers > width && numbers + missing == fields.size() && has_width(width))
      return take_header(line, {}, text, layout);
    for (const char own_separator : {' ', ';', ',', separator}) {
      if (auto names = csv_names(line.text, own_separator); resembles_csv_header(names, layout.names))
        earlier = &line, earlier_names = std::move(names);
    }
  }
}

// R's `write.table` starts each row with a name in quotes, which its numbers do not have.
bool has_row_names(const CsvLayout& layout, std::string_view header, std::string_view row) {
  const std::size_t width = fields_of(row, layout.separator).size(), quotes = std::ranges::count(row, '"');
  return width == layout.names.size() + 1 && header.starts_with('"') && row.starts_with('"') &&
         quotes < 2 * width;
}

}  // namespace

std::optional<std::string_view> take_csv_field(std::string_view& text, char separator) {
  const auto is_blank = [separator](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
  std::size_t begin = 0;
  while (is_blank(text[begin])) ++begin;
  const char mark = text[begin];
  std::size_t end = begin;
  if (mark == '"') {
    do {  // a doubled quote is text
      end = text.find('"', end + 1);
      if (end++ == std::string_view::npos) return std::nullopt;
    } while (text[end] == '"');
  }
  while (text[end] != separator && text[end] != '\n' && !(separator == ' ' && text[end] == '\t')) ++end;
  std::string_view field = trim(text.substr(begin, end - begin));
  if (field.size() > 1 && (mark == '"' || mark == '\'') && field.back() == mark)
    field = trim(field.substr(1, field.size() - 2));
  text.remove_prefix(end);
  return field;
}

std::vector<std::string> csv_names(std::string_view line, char separator) {
  // NumPy writes its header as a comment, while `#` alone may name a column of row numbers.
  if (is_csv_comment(line)) line.remove_prefix(line.find('#') + 1);
  std::vector<std::string> names;
  for (const std::string_view field : fields_of(line, separator)) names.push_back(plain_name(field));
  return names;
}

bool resembles_csv_header(const std::vector<std::string>& names, const std::vector<std::string>& header) {
  const std::size_t shared = std::ranges::count_if(
      names, [&](const std::string& name) { return std::ranges::count(header, name) > 0; });
  return 2 * shared > names.size() && 2 * shared >= header.size() &&
         std::ranges::none_of(names, looks_numeric);
}

bool may_hold_csv_row(std::string_view field, char separator, std::size_t columns) {
  if (field.find('\n') == std::string_view::npos) return false;
  const std::size_t rows = std::ranges::count(field, '\n'), separators = std::ranges::count(field, separator);
  const auto pieces = split(field, std::string("\n\t\"") + separator);
  const std::size_t numbers =
      std::ranges::count_if(pieces, [](auto piece) { return looks_numeric(trim(piece)); });
  if (separator != ' ') return separators == rows * (columns - 1) && numbers > 0;
  // Blanks also separate the words of a sentence.
  return pieces.size() + 1 == rows * columns && numbers > pieces.size() / 3;
}

bool is_csv_comment(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('#')) return false;
  const std::string_view first = line.substr(0, line.find_first_of(",;\t"));
  const bool error_value =
      first.starts_with("#N/") || first == "#NV" ||
      (first.find(' ') == std::string_view::npos && first.find_first_of("!?") != std::string_view::npos) ||
      (first.size() > 2 && first.size() < line.size() &&
       first.find_first_not_of('#') == std::string_view::npos);
  return !error_value;
}

bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number[0] != '0' && number.size() == at + 4 &&
         number.find_first_not_of("0123456789", at + 1) == std::string_view::npos;
}

CsvLayout find_csv_layout(std::string_view text) {
  std::vector<Line> lines;
  std::size_t uncommented = 0;
  for (std::size_t begin = 0, number = 1; begin < text.size() && uncommented < sample_lines; ++number) {
    const std::string_view line = text.substr(begin, text.find('\n', begin) + 1 - begin);
    begin += line.size();
    if (line.find_first_not_of(" \t,;|\"\n") == std::string_view::npos) continue;
    lines.push_back({line, number});
    uncommented += is_csv_comment(line) ? 0 : 1;
  }
  CsvLayout layout;
  if (lines.empty()) return layout;
  const char separator = layout.separator = find_separator(lines);
  const auto first_row = find_typical_row(lines, separator);
  const std::size_t width = first_row == lines.end() ? 0 : fields_of(first_row->text, separator).size();
  layout.header_line = lines[0].number;

  // Above that row there may be titles, comments and damaged rows. The header is the most like a list of
  // names.
  HeaderRank best{};
  for (auto line = lines.begin(); line != first_row; ++line) {
    const char own_separator = header_separator(*line, separator, width);
    std::vector<std::string> names = csv_names(line->text, own_separator);
    const auto is_word = [](const std::string& name) { return !name.empty() && !looks_numeric(name); };
    const std::size_t words = std::ranges::count_if(names, is_word);
    const bool is_comment = is_csv_comment(line->text);
    const std::size_t usual = count_usual_names(*line, own_separator);
    const std::size_t spaces = std::ranges::count(line->text, ' ');
    // Where blanks separate, a longer sentence is no better a header.
    const std::size_t all_words = words == names.size() ? 1 : 0;
    const HeaderRank rank{.fits_rows = width == 0 || names.size() == width,
                          .has_usual_name = usual > 0 && !is_comment,
                          .words = separator == ' ' ? all_words : words,
                          .is_uncommented = !is_comment,
                          .usual_names_in_comment = is_comment ? usual : 0,
                          .has_few_spaces = separator == ' ' || spaces < names.size(),
                          .lateness = width > 0 || separator == ' ' ? line->number : 0};
    if (words == 0 || rank <= best) continue;
    best = rank;
    take_header(*line, std::move(names), text, layout);
  }
  keep_earlier_rows(lines, text, layout);
  if (!layout.names.empty() && first_row != lines.end()) {
    const auto header = std::ranges::find(lines, layout.header_line, &Line::number);
    layout.has_row_names = has_row_names(layout, header[0].text, header[1].text);
  }
  for (auto line = first_row; line != lines.end(); ++line) {
    for (const std::string_view field : fields_of(line->text, separator)) {
      layout.has_decimal_commas |= field.find(',') != std::string_view::npos && looks_numeric(field) &&
                                   !may_group_thousands(field, ',');
    }
  }
  return layout;
}

}  // namespace femto::io
