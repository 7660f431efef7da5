#pragma once

// Tables in ROOT, Parquet and Arrow files, as docs/root-files.md describes them.

#include <optional>

#include "femto/io/table_format.hpp"

namespace femto::io {

/// `hits.root:ana/hgc` is a file and a part of it. A file that really has such a name has no part.
struct TableName {
  explicit TableName(const std::filesystem::path& name);

  std::filesystem::path file;
  std::string part;
};

/// "root", "parquet" or "arrow", if the name's ending says so.
std::optional<std::string> foreign_format_by_name(const std::filesystem::path& file);
/// The same for a file that is to be read, whose first bytes count for more.
std::optional<std::string> foreign_format_of(const std::filesystem::path& file);

/// `renaming` is the user's, whose sources may tell which collection is meant.
std::unique_ptr<TableSource> read_foreign(const std::string& format, const TableName& name,
                                          const std::vector<std::string>& renaming);
std::unique_ptr<TableSink> write_foreign(const std::string& format, const TableName& name,
                                         const std::filesystem::path& draft);

}  // namespace femto::io
