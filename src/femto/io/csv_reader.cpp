#include <algorithm>
#include <charconv>
#include <cstring>

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/csv_layout.hpp"
#include "femto/io/table_format.hpp"
#include "femto/io/text_stream.hpp"

namespace femto::io {
namespace {

constexpr std::size_t longest_line = 1 << 20;
constexpr std::size_t npos = std::string_view::npos;

/// Gives a file as pieces of text that end at line ends.
class LineStream {
 public:
  explicit LineStream(const std::filesystem::path& file) : stream_(file) {}

  /// Returns whether there was more.
  bool append_to(std::string& text) {
    for (std::string piece = stream_.next(); !piece.empty(); piece = stream_.next()) {
      if (const std::size_t last = piece.rfind('\n'); last != npos) {
        text.append(std::exchange(unfinished_, piece.substr(last + 1))).append(piece, 0, last + 1);
        return true;
      }
      unfinished_ += piece;
      if (unfinished_.size() > longest_line) input().fail("a line is longer than 1 MiB");
    }
    if (unfinished_.empty()) return false;
    text.append(std::exchange(unfinished_, {})).push_back('\n');
    return true;
  }

  const InputFile& input() const { return stream_.input(); }

 private:
  TextStream stream_;
  std::string unfinished_;
};

// A spreadsheet shows a long identifier as 2.14853E+09, and saves what it shows.
bool has_lost_digits(std::string_view number) {
  const std::size_t point = number.find('.');
  const std::size_t exponent = number.find_first_of("eE");
  if (point == npos || exponent == npos) return false;
  const std::int64_t power = parse_integer(number.substr(exponent + 1)).value_or(0);
  return power >= 6 && power > static_cast<std::int64_t>(exponent - point - 1) && exponent - point > 2;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view field) {
  const bool is_hex = field.starts_with("0x") || field.starts_with("0X");
  std::uint64_t bits = 0;
  const auto [end, error] =
      std::from_chars(field.data() + (is_hex ? 2 : 0), field.data() + field.size(), bits, is_hex ? 16 : 10);
  return error == std::errc{} && end == field.data() + field.size() ? std::optional(bits) : std::nullopt;
}

class CsvSource final : public TableSource {
 public:
  explicit CsvSource(const std::filesystem::path& file) : file_(file.string()), stream_(file) {
    if (stream_.append_to(text_)) stream_.append_to(text_);
    layout_ = find_csv_layout(text_);
    header_place = fmt::format("{}:{}", file_, layout_.header_line);
    if (layout_.names.empty())
      throw InputError(fmt::format("{}: there is no header line that names the columns{}", header_place,
                                   encoding_hint(text_)));
    names = layout_.names;
    if (layout_.has_row_names) names.insert(names.begin(), "");
    position_ = layout_.data_offset;
    line_ = layout_.header_line + 1;
  }

  std::size_t append(const std::vector<Binding>& bindings, std::size_t rows) override {
    // A column that is bound more than once is parsed once for each binding.
    steps_.clear();
    for (std::size_t column = 0; column < names.size(); ++column) {
      const std::size_t first = steps_.size();
      for (const Binding& binding : bindings) {
        if (binding.column != column) continue;
        std::visit(
            [&]<class T>(std::vector<T>* values) {
              values->resize(values->size() + rows);
              steps_.push_back({&CsvSource::parse<T>, values->data() + values->size() - rows, column, false});
            },
            binding.values);
      }
      if (steps_.size() == first) steps_.push_back({&CsvSource::skip, nullptr, column, false});
      steps_.back().advances = true;
    }
    std::size_t row = 0;
    while (row < rows && (position_ < text_.size() || refill())) row += read_line(row) ? 1 : 0;
    for (const Binding& binding : bindings)
      std::visit([&](auto* values) { values->resize(values->size() - (rows - row)); }, binding.values);
    return row;
  }

  std::string place(std::size_t row) const override {
    const auto after = std::ranges::upper_bound(anchors_, row, {}, &Anchor::row);
    if (after == anchors_.begin()) return file_;
    return fmt::format("{}:{}", file_, after[-1].line + (row - after[-1].row));
  }

  double fraction_read() const override { return stream_.input().fraction_read(); }

 private:
  struct Step {
    /// Returns the end of the field, or null after setting `fault_`.
    const char* (*run)(CsvSource&, const char* field, const Step&, std::size_t row);
    void* values;
    std::size_t column;
    bool advances;
  };
  /// From this row on, rows and lines advance together.
  struct Anchor {
    std::size_t row;
    std::size_t line;
  };

  const char* text_end() const { return text_.data() + text_.size(); }

  bool refill() { return stream_.append_to(text_.erase(0, std::exchange(position_, 0))); }

  // Returns whether the line gave a row.
  bool read_line(std::size_t row) {
    inner_line_ends_ = 0;
    const char* const start = text_.data() + position_;
    const bool is_comment = *start == '#' && is_csv_comment(line());
    if (is_comment && start[1] != ' ' && start[1] != '\t' && reads_as_row(start, row)) {
      throw InputError(file_, line_,
                       "the line starts with '#' but reads as a row; put its first field in quotes if it is "
                       "one, or a blank after the '#' if it is a comment");
    }
    const char* const end = is_comment ? nullptr : parse_row(start, row);
    if (end == nullptr) {
      pass_over_line();
      return false;
    }
    if (anchors_.empty() || line_ - anchors_.back().line != rows_ - anchors_.back().row)
      anchors_.push_back({rows_, line_});
    ++rows_;
    line_ += 1 + inner_line_ends_;
    position_ = end + 1 - text_.data();
    return true;
  }

  // A trial, which must not affect how later rows are read.
  bool reads_as_row(const char* start, std::size_t row) {
    const std::pair marks(decimal_mark_, plain_decimal_mark_);
    const bool good = parse_row(start, row) != nullptr;
    decimal_mark_ = marks.first;
    plain_decimal_mark_ = marks.second;
    open_quote_ = false;
    return good;
  }

  const char* parse_row(const char* next, std::size_t row) {
    for (const Step& step : steps_) {
      const char* const end = step.run(*this, next, step, row);
      if (end == nullptr) return nullptr;
      if (!step.advances) continue;
      if (*end == '\n' && &step != &steps_.back()) {
        fault_ = fmt::format("the row has {} of the header's {} fields", step.column + 1, names.size());
        return nullptr;
      }
      next = *end == '\n' ? end : end + 1;
    }
    for (; *next != '\n'; ++next) {
      if (*next == layout_.separator || *next == ' ' || *next == '\t' || *next == '"') continue;
      fault_ = fmt::format("the row has more fields than the header's {}", names.size());
      return nullptr;
    }
    return next;
  }

  std::string_view line() const {
    return std::string_view(text_).substr(position_, text_.find('\n', position_) + 1 - position_);
  }

  // What is not a row may be blank, a comment, or the header again where files were joined.
  void pass_over_line() {
    if (std::exchange(open_quote_, false) && text_.size() - position_ < longest_line && refill()) return;
    const std::string_view text = line();
    const bool blank = text.find_first_not_of(std::string(" \t\"\n") + layout_.separator) == npos;
    if (!blank && repeats_header(text)) {
      joins.push_back(rows_);
    } else if (!blank && !is_csv_comment(text)) {
      throw InputError(file_, line_, fault_ + std::string(encoding_hint(fault_)));
    }
    position_ += text.size();
    ++line_;
  }

  // Refuses a header that differs, since its rows would be read under the wrong names.
  bool repeats_header(std::string_view text) const {
    for (const char separator : {layout_.separator, ',', ';', ' '}) {
      const std::vector<std::string> words = csv_names(text, separator);
      if (words == layout_.names) return true;
      const bool may_be_remark = is_csv_comment(text) && (rows_ == 0 || words.size() != layout_.names.size());
      if (may_be_remark || !resembles_csv_header(words, layout_.names)) continue;
      throw InputError(
          file_, line_,
          fmt::format("this header differs from that of line {}; files can be joined only if they "
                      "have the same columns in the same order",
                      layout_.header_line));
    }
    return false;
  }

  std::optional<std::string_view> take_field(const char*& next) {
    std::string_view rest(next, text_end());
    const auto field = take_csv_field(rest, layout_.separator);
    open_quote_ = !field;
    if (!field) fault_ = "a quote is never closed";
    if (may_hold_csv_row({next, rest.data()}, layout_.separator, names.size())) {
      fault_ =
          "a quote is closed only in what seems to be a later row; remove any lone quotes, such as ditto "
          "marks";
      return std::nullopt;
    }
    inner_line_ends_ += std::count(next, rest.data(), '\n');
    next = rest.data();
    return field;
  }

  static const char* skip(CsvSource& self, const char* next, const Step& /*step*/, std::size_t /*row*/) {
    const char separator = self.layout_.separator;
    if (*next == '"' || *next == ' ' || separator == ' ') return self.take_field(next) ? next : nullptr;
    while (*next != separator && *next != '\n') ++next;
    return next;
  }

  // Plain numbers take the short way; any other spelling goes through `parse_unusual`.
  template <class T>
  [[gnu::flatten]] static const char* parse(CsvSource& self, const char* next, const Step& step,
                                            std::size_t row) {
    T& value = static_cast<T*>(step.values)[row];
    const char* end = next;
    while (*end == ' ') ++end;
    bool good = false;
    if constexpr (std::is_floating_point_v<T>) {
      const fast_float::parse_options options(fast_float::chars_format::general, self.plain_decimal_mark_);
      const auto result = fast_float::from_chars_advanced(end, self.text_end(), value, options);
      end = result.ptr;
      good = result.ec == std::errc{} && std::isfinite(value);
    } else {
      const bool negative = *end == '-';
      const char* const digits = end += negative ? 1 : 0;
      std::uint64_t size = 0;
      for (; *end >= '0' && *end <= '9'; ++end) size = 10 * size + (*end - '0');
      good = end > digits && end - digits <= 18 &&
             convert(static_cast<std::int64_t>(negative ? -size : size), value);
    }
    if (good && (*end == self.layout_.separator || *end == '\n')) [[likely]] {
      return end;
    }
    return self.parse_unusual(next, step, value);
  }

  template <class T>
  [[gnu::noinline]] const char* parse_unusual(const char* next, const Step& step, T& value) {
    const auto field = take_field(next);
    if (!field) return nullptr;
    std::string hint;
    if (parse_spelled(*field, value, hint)) return next;
    fault_ = fmt::format("column {} needs {}, not {}{}", quote(names[step.column]), acceptable_values<T>(),
                         field->empty() ? "an empty field" : quote(*field), hint);
    return nullptr;
  }

  template <class T>
  bool parse_spelled(std::string_view field, T& value, std::string& hint) {
    if constexpr (std::is_floating_point_v<T>) {
      const auto number = plain_spelling(field, false, hint);
      if (!number) return false;
      // Straight to `T`, so that the value is rounded once, as on the short way.
      const char* const end = number->data() + number->size();
      const auto result =
          fast_float::from_chars(number->data() + (number->starts_with('+') ? 1 : 0), end, value);
      if (result.ec == std::errc{} && result.ptr == end) return std::isfinite(value);
      return convert(*parse_number(*number), value);
    } else {
      if (const auto bits = parse_unsigned(field)) return convert(*bits, value);
      const auto number = parse_whole(field, hint);
      return number && convert(*number, value);
    }
  }

  std::optional<std::int64_t> parse_whole(std::string_view field, std::string& hint) {
    if (const auto number = plain_spelling(field, true, hint)) return parse_integer(*number);
    return parse_boolean(field);
  }

  // The field with a decimal point, if it is a number that can be read in one way only.
  std::optional<std::string> plain_spelling(std::string_view field, bool whole, std::string& hint) {
    std::string number(field);
    std::ranges::replace(number, ',', '.');
    if (!parse_number(number)) return std::nullopt;
    const std::size_t at = number.find('.');
    if (at == npos) return number;
    const char mark = field[at];
    const bool surely_decimal =
        !may_group_thousands(field, mark) ||
        (mark == '.' ? !whole || layout_.separator != ';'
                     : layout_.has_decimal_commas || (layout_.separator == ';' && !whole));
    if (decimal_mark_ != 0 && mark != decimal_mark_) {
      hint = "; the file has both points and commas in its numbers, so save it without digit grouping";
    } else if (!surely_decimal && decimal_mark_ == 0) {
      hint = "; its mark could be a decimal one or group thousands, so save the file with plain numbers";
    } else if (whole && has_lost_digits(number)) {
      hint = "; a spreadsheet seems to have rounded it";
    } else {
      decimal_mark_ = mark;
      if (mark != layout_.separator) plain_decimal_mark_ = mark;
      return number;
    }
    return std::nullopt;
  }

  std::string file_;
  LineStream stream_;
  std::string text_;
  CsvLayout layout_;
  char decimal_mark_ = 0;        // none until a number has shown one
  char plain_decimal_mark_ = 0;  // the same, unless it needs quotes
  std::size_t position_ = 0;
  std::size_t line_ = 0;
  std::size_t rows_ = 0;
  std::vector<Anchor> anchors_;
  std::vector<Step> steps_;

  // About the row being parsed.
  std::size_t inner_line_ends_ = 0;
  bool open_quote_ = false;
  std::string fault_;
};

}  // namespace

std::unique_ptr<TableSource> read_csv(const std::filesystem::path& file) {
  return std::make_unique<CsvSource>(file);
}

}  // namespace femto::io
