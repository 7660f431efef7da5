#include "femto/clue/point_columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/io/column_names.hpp"

namespace femto::clue {
namespace {

using io::Numbering;
using Places = std::vector<std::size_t>;

struct PointFields {
  std::vector<double> numbers;
  std::vector<std::uint64_t> identifiers;
  io::Field weight{"weight", &numbers, io::Need::optional, "by default the last column", "", "energy"},
      sigma{
          "sigma", &numbers, io::Need::optional, "multiplies the minimum density", "", "density_uncertainty"},
      tag{"detid", &identifiers, io::Need::optional, "the larger wins a tie; by default the row", "", "tag"};
};

// `x`, `x2`, `pos_x`, `phi`: names whose values need no second look.
bool is_usual_coordinate(std::string_view name) {
  const auto usual = split("x y z t u v w r eta phi theta time depth row col column pad");
  return std::ranges::any_of(split(name, "_.[(0123456789"),
                             [&](std::string_view word) { return std::ranges::count(usual, word) > 0; }) ||
         name.find_first_not_of("0123456789") == std::string_view::npos;  // a data frame without names
}

// `energy_(gev)`, `hit_e`, `edep`, `adc`: names of what a detector measures at a point.
bool is_usual_weight(std::string_view name) {
  const auto usual = split("e et ene charge qtot adc amplitude signal");
  return name.find("energy") != std::string_view::npos || name.find("edep") != std::string_view::npos ||
         (!is_usual_coordinate(name) && std::ranges::any_of(split(name, "_.[(/"), [&](std::string_view word) {
           return std::ranges::count(usual, word) > 0;
         }));
}

class ColumnChoice {
 public:
  ColumnChoice(const io::TableHeader& header, const ColumnRequest& request, PointColumns& chosen,
               Progress& progress)
      : header_(header),
        names_(header.names()),
        request_(request),
        chosen_(chosen),
        progress_(progress),
        is_taken_(names_.size()) {}

  void choose(const Metric& metric) {
    for (const std::string& name : request_.coordinates) {
      const std::size_t column = header_.require(name);
      if (is_taken_[column]) header_.fail("the coordinate " + quote(name) + " is named twice");
      chosen_.coordinates.push_back(take(column));
    }
    const PointFields fields;
    const std::string weight = io::plain_name(request_.weight);
    if (weight != "none")
      chosen_.weight = weight.empty() ? take_if_free(fields.weight) : take(header_.require(weight));
    chosen_.sigma = take_if_free(fields.sigma);
    chosen_.tag = take_if_free(fields.tag);
    request_.by.empty() ? choose_keys() : take_keys_asked_for();
    if (weight.empty() && !chosen_.weight && request_.guesses_weight) guess_weight();
    if (request_.coordinates.empty()) choose_coordinates(metric);
    if (chosen_.coordinates.empty() || chosen_.coordinates.size() > max_dimensions) {
      header_.fail(fmt::format("{} columns would be coordinates, but points have 1 to {}; choose with {}",
                               chosen_.coordinates.size(), max_dimensions, header_.option("coords")));
    }
    if (request_.by.empty()) check_layers();
    if (metric.norm != Norm::mahalanobis) return;
    for (const std::size_t column : chosen_.coordinates)
      chosen_.uncertainties.push_back(header_.require("sigma_" + names_[column]));
  }

 private:
  std::size_t take(std::size_t column) {
    is_taken_[column] = true;
    return column;
  }

  std::optional<std::size_t> take_if_free(const io::Field& field) {
    // The field's own name may be a coordinate's, and then its other name serves. So it does if the user gave
    // it.
    std::array columns = {header_.find(field.name, field.other_names), header_.find(field.other_names)};
    if (header_.is_chosen_by_user(field.other_names) && !header_.is_chosen_by_user(field.name))
      std::swap(columns[0], columns[1]);
    for (const auto column : columns) {
      if (column && !is_taken_[*column]) return take(header_.require(names_[*column]));
    }
    return std::nullopt;
  }

  std::string list(const Places& columns) const {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const std::size_t column : columns) names.push_back(names_[column]);
    return fmt::format("{}", fmt::join(names, ","));
  }

  void take_keys_asked_for() {
    if (request_.by.size() == 1 && io::plain_name(request_.by[0]) == "none") return;
    const auto add = [&](std::size_t column, const std::string& name) {
      if (std::ranges::count(chosen_.keys, column, &PointColumns::Key::column) == 0)
        chosen_.keys.push_back({take(column), name});
    };
    for (const std::string& name : request_.by) {
      const std::size_t column = header_.require(name);
      // An event's number means something only within its run, or its part of one.
      const bool is_event = column == header_.find("event");
      if (const auto run = header_.find("run"); is_event && run) add(*run, "run");
      add(column, io::plain_name(name));
      for (std::size_t other = 0; is_event && other < names_.size(); ++other) {
        if (io::numbering_of(names_[other]) == Numbering::part_of_run && !header_.is_chosen_by_user("event"))
          add(other, names_[other]);
      }
    }
  }

  void choose_keys() {
    const auto add = [&](std::size_t column, const std::string& name) {
      if (!is_taken_[column]) chosen_.keys.push_back({take(header_.require(names_[column])), name});
    };
    for (const char* name : {"run", "event"}) {
      if (const auto column = header_.find(name)) add(*column, name);
    }
    for (std::size_t column = 0; column < names_.size() && !header_.is_chosen_by_user("event"); ++column) {
      const Numbering kind = io::numbering_of(names_[column]);
      if (kind == Numbering::event || kind == Numbering::part_of_run) add(column, names_[column]);
      if (kind == Numbering::perhaps_event && !is_taken_[column] && !header_.find("event")) {
        header_.fail(
            fmt::format("the column {} may number events; name the columns that divide the points with {}, "
                        "or give it none",
                        quote(names_[column]), header_.option("by")));
      }
    }
    if (const auto column = header_.find("layer")) add(*column, "layer");
  }

  // Layers are planes that are clustered apart, unless the coordinates reach across them.
  void check_layers() const {
    if (std::ranges::count(chosen_.keys, "layer", &PointColumns::Key::name) == 0) return;
    const auto has = [&](std::string_view name) {
      return std::ranges::any_of(chosen_.coordinates,
                                 [&](std::size_t column) { return names_[column] == name; });
    };
    if (chosen_.coordinates.size() < 3 && (!(has("z") || has("depth")) || has("phi"))) return;
    std::vector<std::string> keys;
    keys.reserve(chosen_.keys.size());
    for (const PointColumns::Key& key : chosen_.keys) keys.push_back(key.name);
    const std::string apart = fmt::format("{}", fmt::join(keys, ","));
    keys.pop_back();
    header_.fail(fmt::format(
        "the column 'layer' would split what the coordinates {0} may join; give {1} {2} to cluster "
        "across the layers, or {1} {3} to cluster each apart",
        list(chosen_.coordinates), header_.option("by"),
        keys.empty() ? "none" : fmt::format("{}", fmt::join(keys, ",")), apart));
  }

  /// Those that have no meaning yet, and number nothing.
  Places free_columns() const {
    const PointFields fields;
    Places free;
    for (std::size_t column = 0; column < names_.size(); ++column) {
      const std::string& name = names_[column];
      const Numbering kind = io::numbering_of(name);
      const bool is_uncertainty =
          name.starts_with("sigma_") && std::ranges::count(names_, name.substr(6)) > 0;
      const bool is_second_choice =
          name == fields.weight.name || name == fields.sigma.other_names || name == fields.tag.other_names;
      if (!is_taken_[column] && !is_uncertainty && !is_second_choice &&
          (kind == Numbering::nothing || kind == Numbering::perhaps_place))
        free.push_back(column);
    }
    return free;
  }

  void guess_weight() {
    const Places free = free_columns();
    const bool is_last =
        !free.empty() &&
        (chosen_.coordinates.empty() ? free.size() > 1 : free.back() > std::ranges::max(chosen_.coordinates));
    if (!is_last || !header_.keeps_column_order() ||
        io::numbering_of(names_[free.back()]) != Numbering::nothing ||
        std::ranges::count(split("x y z t time eta phi"), names_[free.back()]) > 0)
      header_.fail("no column 'weight'; name another with --weight, or give --weight none");
    const auto likely =
        std::ranges::find_if(free, [&](std::size_t column) { return is_usual_weight(names_[column]); });
    if (likely != free.end() && !is_usual_weight(names_[free.back()])) {
      header_.fail(fmt::format("the weight may be {} or the last column, {}; name it with --weight",
                               quote(names_[*likely]), quote(names_[free.back()])));
    }
    chosen_.weight = take(free.back());
    progress_.warn("taking the last column, " + quote(names_[*chosen_.weight]) +
                   ", as the weight; --weight picks it or another");
  }

  void choose_coordinates(const Metric& metric) {
    Places& taken = chosen_.coordinates = free_columns();
    Places left_out;
    if (chosen_.weight && header_.keeps_column_order() && !taken.empty() && taken[0] < *chosen_.weight) {
      left_out.assign(std::ranges::upper_bound(taken, *chosen_.weight), taken.end());
      taken.resize(taken.size() - left_out.size());
    }
    const std::string coords = header_.option("coords");
    for (const std::size_t column : taken) {
      if (taken.size() > 1 && is_usual_weight(names_[column])) {
        header_.fail(fmt::format(
            "the column {} is not the weight, and may be no coordinate; name the weight with {}, or the "
            "coordinates with {}",
            quote(names_[column]), header_.option("weight"), coords));
      }
      const bool is_lone_row = names_[column] == "row" && !header_.find("col", "column pad");
      if (taken.size() > 1 && (is_lone_row || io::numbering_of(names_[column]) == Numbering::perhaps_place)) {
        header_.fail(fmt::format(
            "the column {} may number rows or cells, or be a coordinate; name the coordinates with {}",
            quote(names_[column]), coords));
      }
    }
    if (!left_out.empty())
      progress_.warn(fmt::format("taking {} as the coordinates, but not {}; {} picks them", list(taken),
                                 list(left_out), coords));
    if (header_.keeps_column_order() || taken.size() < 2) return;
    if (!metric.weights.empty() || !metric.periods.empty()) {
      header_.fail(
          "the file keeps no order of its columns, but the metric has a number for each coordinate; name "
          "them in order with " +
          coords);
    }
    // Which columns came after the weight is lost, so only plain coordinates are beyond doubt.
    const auto doubtful = std::ranges::find_if_not(
        taken, [&](std::size_t column) { return is_usual_coordinate(names_[column]); });
    if (doubtful != taken.end()) {
      header_.fail(
          fmt::format("the file keeps no order of its columns, so it is not clear whether {} is a "
                      "coordinate; name them with {}",
                      quote(names_[*doubtful]), coords));
    }
    progress_.note(fmt::format("taking {} as the coordinates; {} picks them", list(taken), coords));
  }

  const io::TableHeader& header_;
  const std::vector<std::string>& names_;
  const ColumnRequest& request_;
  PointColumns& chosen_;
  Progress& progress_;
  std::vector<bool> is_taken_;
};

}  // namespace

PointColumns::PointColumns(const io::TableHeader& header, const ColumnRequest& request, const Metric& metric,
                           Progress& progress)
    : coordinates_are_asked_for(!request.coordinates.empty()) {
  ColumnChoice(header, request, *this, progress).choose(metric);
}

template <class T>
void PointColumns::check_coordinate(const io::TableHeader& header, std::size_t k,
                                    std::span<const T> values) const {
  const std::string& name = header.names()[coordinates[k]];
  // R calls the row numbers of a file that it has read `X`, or `X.1` if that name is taken.
  const bool may_be_from_r = coordinates[k] == 0 &&
                             (name == "x.1" || (name == "x" && !header.find("y", "z t time"))) &&
                             !values.empty() && values[0] >= 1 &&
                             std::ranges::adjacent_find(values, std::greater_equal{}) == values.end();
  if (coordinates_are_asked_for || coordinates.size() == 1 || values.size() < 2 ||
      (is_usual_coordinate(name) && !may_be_from_r) || header.is_chosen_by_user(name) ||
      !std::ranges::all_of(values, [](T value) { return value == std::floor(value); }))
    return;
  constexpr T packed_fields = 1 << 24;  // no grid has so many lines, but an identifier's bits reach it
  const bool counts_rows = may_be_from_r || std::ranges::adjacent_find(values, [](T one, T next) {
                                              return next != one + 1;
                                            }) == values.end();
  const auto [least, most] = std::ranges::minmax(values);
  const bool stands_out =
      least < most &&
      std::ranges::any_of(
          coordinates, [&](std::size_t column) { return is_usual_coordinate(header.names()[column]); });
  if (counts_rows || stands_out || most > packed_fields) {
    header.fail(fmt::format("the column {} seems to number {}; name the coordinates with {}", quote(name),
                            counts_rows ? "rows" : "cells or events", header.option("coords")));
  }
}

template void PointColumns::check_coordinate(const io::TableHeader&, std::size_t,
                                             std::span<const float>) const;
template void PointColumns::check_coordinate(const io::TableHeader&, std::size_t,
                                             std::span<const double>) const;

std::string describe_point_columns() {
  PointFields fields;
  return io::describe({{"COORDINATES", &fields.numbers, io::Need::needed,
                        "by default those before the weight that number nothing"},
                       fields.weight,
                       fields.sigma,
                       fields.tag,
                       {"layer", &fields.identifiers, io::Need::optional, "each is clustered apart"}});
}

}  // namespace femto::clue
