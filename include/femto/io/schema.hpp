#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "femto/io/column.hpp"

namespace femto::io {

enum class Need { needed, optional };

/// A column of an input, declared once. Reading, checking, `--column`, `--help` and Python all follow from
/// it.
struct Field {
  std::string name;
  AnyColumnType<VectorPointer> values;  ///< where it is read to, which also gives its type
  Need need = Need::needed;
  std::string_view meaning;
  std::string_view unit;
  std::string_view other_names;  ///< between blanks; they match with any punctuation
  /// Parts of names, between blanks. If the column is missing, an unused one with such a name was probably
  /// meant for it but may hold something else, so the table is refused. `*` refuses any unused column, even
  /// beside this one.
  std::string_view lookalikes;
};

using Schema = std::vector<Field>;

/// A line for each field.
std::string describe(const Schema& schema);

}  // namespace femto::io
