#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "femto/core/thread_pool.hpp"
#include "femto/io/column.hpp"

namespace femto::io {

class OutputFile;
class TableSink;

/// Writes named columns in the format of the name's ending. The file appears at `commit`, or not at all.
///
///     TableWriter writer("clusters.h5");
///     writer.write({{"event", event}, {"energy", energy}});
///     writer.commit();
class TableWriter {
 public:
  /// Throws `InputError` if the file cannot be made, so open it before long work. The threads, if given,
  /// format and compress text; the bytes do not depend on them.
  explicit TableWriter(const std::filesystem::path& file, const ThreadPool* threads = nullptr);
  /// Into something other than a file.
  explicit TableWriter(std::unique_ptr<TableSink> sink);
  ~TableWriter();

  /// For an optional output: null if the name is empty.
  static std::unique_ptr<TableWriter> if_named(const std::filesystem::path& file,
                                               const ThreadPool* threads = nullptr) {
    return file.empty() ? nullptr : std::make_unique<TableWriter>(file, threads);
  }

  /// Appends rows. The first call fixes the names and types, so make one even if there are no rows.
  void write(const std::vector<Column>& columns);

  void commit() { commit_all({this}); }
  /// Finishes every file before any appears. Null pointers are skipped.
  static void commit_all(std::initializer_list<TableWriter*> writers);

 private:
  std::unique_ptr<OutputFile> file_;
  std::unique_ptr<TableSink> sink_;
  std::vector<std::pair<std::string, std::size_t>> names_and_types_;
};

}  // namespace femto::io
