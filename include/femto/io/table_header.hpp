#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "femto/io/schema.hpp"

namespace femto::io {

class TableSource;

/// A table to read, and what the user has said about its columns.
struct TableInput {
  TableInput() = default;
  template <class Name>
    requires std::is_convertible_v<const Name&, std::filesystem::path>
  TableInput(const Name& file, std::vector<std::string> renamed = {})
      : path(file), columns(std::move(renamed)) {}

  std::filesystem::path path;
  /// Each is `NAME=SOURCE`: the column SOURCE serves as NAME, and with `none` no column does.
  std::vector<std::string> columns;
  std::shared_ptr<TableSource> in_memory;  ///< read once, in place of a file
  bool shares_columns = false;  ///< `columns` is for several tables, so some of it may not apply to this one
  bool is_from_python = false;  ///< messages then advise its keywords rather than flags
};

/// Finds a table's columns by the names that a domain or the user gives them.
class TableHeader {
 public:
  TableHeader(const TableSource& source, const TableInput& input);

  /// In lower case, and after the user's renaming. A column without a name has an empty one.
  const std::vector<std::string>& names() const { return names_; }
  /// False for an HDF5 file that lists its columns alphabetically.
  bool keeps_column_order() const { return keeps_order_; }

  /// `run`, `event` and `layer` are also found by the names of `numbering_of`.
  std::optional<std::size_t> find(std::string_view name, std::string_view other_names = {}) const;
  /// The same for a column that must be there, and only once.
  std::size_t require(std::string_view name, std::string_view other_names = {}) const;
  /// Whether the user has said which column, if any, has this name.
  bool is_chosen_by_user(std::string_view name) const;

  /// Refuses a renaming that nothing has asked for.
  void check_renaming(const std::vector<std::string>& used_names) const;
  /// Refuses a table that has one of the lookalikes of `field` among `unused`.
  void check_lookalikes(const Field& field, const std::vector<std::string>& unused) const;

  /// For advice: `--coords` or `coords=`, and `--column event=evt` or `columns={'event': 'evt'}`.
  std::string option(std::string_view name) const;
  std::string renaming(std::string_view name, std::string_view source) const;

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  void rename(const std::vector<std::string>& stored, std::string_view assignment);
  [[noreturn]] void fail_for_missing(std::string_view name, const std::vector<std::string>& among) const;

  std::vector<std::string> names_, full_names_, chosen_, absent_;
  std::string place_, advice_;
  bool keeps_order_, shares_columns_, is_from_python_;
};

}  // namespace femto::io
