#pragma once

// Which of a table's columns are the coordinates, the weight and the rest. docs/clue.md gives the rules.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "femto/clue/config.hpp"
#include "femto/core/progress.hpp"
#include "femto/io/table_header.hpp"

namespace femto::clue {

/// What the user has asked for. Whatever is empty has its default.
struct ColumnRequest {
  std::vector<std::string> coordinates;
  std::string weight;           ///< `none` gives every point 1
  std::vector<std::string> by;  ///< the columns that divide the points into sets, or `none`
  bool guesses_weight = true;   ///< without a `weight` or an `energy`, it is the last column rather than 1
};

/// Places among the header's names.
struct PointColumns {
  struct Key {
    std::size_t column;
    std::string name;  ///< in the output
  };

  /// Throws `InputError` where a column could have two meanings, and warns of a choice that is only likely.
  PointColumns(const io::TableHeader& header, const ColumnRequest& request, const Metric& metric,
               Progress& progress);

  /// Refuses a coordinate that nobody asked for, if its values show it to number rows or cells.
  template <class T>
  void check_coordinate(const io::TableHeader& header, std::size_t k, std::span<const T> values) const;

  std::vector<std::size_t> coordinates, uncertainties;
  std::optional<std::size_t> weight, sigma, tag;
  std::vector<Key> keys;
  bool coordinates_are_asked_for;
};

/// For `--help`.
std::string describe_point_columns();

}  // namespace femto::clue
