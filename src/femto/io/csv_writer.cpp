#include <algorithm>
#include <charconv>

#include "femto/core/thread_pool.hpp"
#include "femto/io/output_file.hpp"
#include "femto/io/table_format.hpp"

namespace femto::io {
namespace {

class CsvSink final : public TableSink {
 public:
  CsvSink(OutputFile& file, char separator, const ThreadPool* threads)
      : file_(file), separator_(separator), threads_(threads) {}

  void append(const std::vector<Column>& columns) override {
    if (!std::exchange(has_header_, true)) write_header(columns);
    const std::size_t rows = columns[0].size();
    if (rows < block_rows) return file_.write(format(columns, 0, rows));

    const std::size_t blocks = (rows + block_rows - 1) / block_rows;
    std::vector<std::string> frames(threads_ != nullptr ? 4 * threads_->size() : 1);
    for (std::size_t first = 0; first < blocks; first += frames.size()) {
      const std::size_t count = std::min(frames.size(), blocks - first);
      const auto make_frame = [&](std::size_t i) {
        const std::size_t begin = (first + i) * block_rows;
        frames[i] = compress(file_.codec(), format(columns, begin, std::min(rows, begin + block_rows)));
      };
      threads_ != nullptr ? threads_->for_each(count, make_frame) : make_frame(0);
      for (std::size_t i = 0; i < count; ++i) file_.write_frame(frames[i]);
    }
  }

 private:
  static constexpr std::size_t block_rows = 1 << 14;

  void write_header(const std::vector<Column>& columns) {
    std::string line;
    for (const Column& column : columns) {
      // The apostrophe keeps a spreadsheet from running a user's column name as a formula.
      const bool formula = column.name.find_first_of("=+-@") == 0;
      const bool quoted = formula || column.name.find_first_of(",;\t\"\r\n#") != std::string::npos;
      if (quoted) line += formula ? "\"'" : "\"";
      for (const char c : column.name) line.append(c == '"' ? 2 : 1, c);
      if (quoted) line += '"';
      line += separator_;
    }
    line.back() = '\n';
    file_.write(line);
  }

  // Each number has the fewest digits that read back to the same bits.
  std::string format(const std::vector<Column>& columns, std::size_t begin, std::size_t end) const {
    constexpr std::size_t widest = 25;  // -1.2345678901234567e-308 and a separator
    std::string text((end - begin) * columns.size() * widest, '\0');
    char* next = text.data();
    for (std::size_t row = begin; row < end; ++row) {
      for (const Column& column : columns) {
        next = std::visit([&](auto values) { return std::to_chars(next, next + widest, values[row]).ptr; },
                          column.values);
        *next++ = separator_;
      }
      next[-1] = '\n';
    }
    text.resize(next - text.data());
    return text;
  }

  OutputFile& file_;
  char separator_;
  const ThreadPool* threads_;
  bool has_header_ = false;
};

}  // namespace

std::unique_ptr<TableSink> write_csv(OutputFile& file, char separator, const ThreadPool* threads) {
  return std::make_unique<CsvSink>(file, separator, threads);
}

}  // namespace femto::io
