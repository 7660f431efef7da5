#include "femto/io/table_header.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/table_format.hpp"
#include "femto/io/text_stream.hpp"

namespace femto::io {
namespace {

std::optional<Numbering> numbering_called(std::string_view name) {
  if (name == "run") return Numbering::run;
  if (name == "event") return Numbering::event;
  return name == "layer" ? std::optional(Numbering::layer) : std::nullopt;
}

bool is_one_of(std::string_view name, std::string_view names) {
  return std::ranges::count(split(names), bare_name(name), bare_name) > 0;
}

bool is_remark(const std::string& name) {
  return numbering_of(name) == Numbering::identifier ||
         std::ranges::count(split("comment comments note notes remark remarks reason name date"), name) > 0;
}

}  // namespace

TableHeader::TableHeader(const TableSource& source, const TableInput& input)
    : names_(source.names),
      full_names_(source.full_names),
      place_(source.header_place),
      advice_(source.advice),
      keeps_order_(source.keeps_column_order),
      shares_columns_(input.shares_columns),
      is_from_python_(input.is_from_python) {
  // From the last, since the command line comes after a settings file, and wins.
  for (std::size_t i = input.columns.size(); i-- > 0;) rename(source.names, input.columns[i]);
}

void TableHeader::rename(const std::vector<std::string>& stored, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string name = plain_name(assignment.substr(0, equals)),
                    source = plain_name(assignment.substr(equals + 1));
  if (equals == std::string_view::npos || name.empty() || source.empty())
    throw InputError("--column needs NAME=SOURCE, not " + quote(assignment));
  if (is_chosen_by_user(name)) return;
  const std::vector<std::string>& among =
      std::ranges::count(stored, source) > 0 || full_names_.empty() ? stored : full_names_;
  const auto column = static_cast<std::size_t>(std::ranges::find(among, source) - among.begin());
  if (source == "none") {
    absent_.push_back(name);
  } else if (column == stored.size()) {
    if (shares_columns_) return;
    fail_for_missing(source, stored);
  } else if (std::ranges::count(stored, source) > 1) {
    fail("more than one column is named " + quote(source));
  } else if (is_chosen_by_user(names_[column])) {
    fail(fmt::format("the column {} cannot serve as both {} and {}", quote(source), quote(name),
                     quote(names_[column])));
  }
  std::ranges::replace(names_, name, std::string());
  if (source != "none") names_[column] = name;
  chosen_.push_back(name);
}

bool TableHeader::is_chosen_by_user(std::string_view name) const {
  return std::ranges::count(chosen_, name) > 0;
}

std::optional<std::size_t> TableHeader::find(std::string_view name, std::string_view other_names) const {
  const std::string plain = plain_name(name);
  auto found = std::ranges::find(names_, plain);
  if (found == names_.end() && std::ranges::count(absent_, plain) == 0) {
    if (const auto full = std::ranges::find(full_names_, plain); full != full_names_.end() && !plain.empty())
      return full - full_names_.begin();
    const std::optional<Numbering> numbering = numbering_called(plain);
    found = std::ranges::find_if(names_, [&](const std::string& other) {
      if (is_chosen_by_user(other)) return false;
      return numbering ? numbering_of(other) == numbering : is_one_of(other, other_names);
    });
  }
  return found == names_.end() ? std::nullopt : std::optional<std::size_t>(found - names_.begin());
}

std::size_t TableHeader::require(std::string_view name, std::string_view other_names) const {
  const std::optional<std::size_t> column = find(name, other_names);
  if (!column) fail_for_missing(name, names_);
  if (std::ranges::count(names_, names_[*column]) > 1)
    fail("more than one column is named " + quote(names_[*column]));
  for (const std::string& other : names_) {
    if (names_[*column] != plain_name(name) && other != names_[*column] && is_one_of(other, other_names)) {
      fail(fmt::format("both {} and {} could be the column {}; choose as with {}", quote(names_[*column]),
                       quote(other), quote(name), renaming(name, other)));
    }
  }
  return *column;
}

void TableHeader::check_renaming(const std::vector<std::string>& used_names) const {
  for (const std::string& name : chosen_) {
    if (shares_columns_ || std::ranges::count(used_names, name) > 0 || std::ranges::count(absent_, name) > 0)
      continue;
    fail(fmt::format("{} names a column {}, but none is read under that name{}",
                     option(is_from_python_ ? "columns" : "column"), quote(name), suggest(name, used_names)));
  }
}

void TableHeader::check_lookalikes(const Field& field, const std::vector<std::string>& unused) const {
  if (is_chosen_by_user(field.name)) return;
  for (const std::string& name : unused) {
    const auto resembles = [&](std::string_view part) {
      return part == "*" ? !is_remark(name) : name.find(part) != std::string::npos;
    };
    if (std::ranges::any_of(split(field.lookalikes), resembles)) {
      fail(fmt::format("the column {} would be ignored; remove it, or convert it if it is meant for {} ({})",
                       quote(name), quote(field.name), field.meaning));
    }
  }
}

std::string TableHeader::option(std::string_view name) const {
  return is_from_python_ ? fmt::format("{}=", name) : fmt::format("--{}", name);
}

std::string TableHeader::renaming(std::string_view name, std::string_view source) const {
  return is_from_python_ ? fmt::format("columns={{'{}': '{}'}}", name, source)
                         : fmt::format("--column {}={}", name, source);
}

void TableHeader::fail(std::string_view cause) const {
  throw InputError(place_.empty() ? std::string(cause) : fmt::format("{}: {}{}", place_, cause, advice_));
}

void TableHeader::fail_for_missing(std::string_view name, const std::vector<std::string>& among) const {
  constexpr std::size_t most_listed = 200;
  std::string all;
  for (std::size_t i = 0; i < std::min(among.size(), most_listed); ++i) {
    const std::string quoted = quote(among[i]);
    all += (i > 0 ? ", " : "") + quoted.substr(1, quoted.size() - 2);
  }
  const std::string more =
      among.size() > most_listed ? fmt::format(" and {} more", among.size() - most_listed) : "";
  fail(fmt::format("no column {} among '{}'{}{}{}", quote(name), all, more, suggest(plain_name(name), among),
                   encoding_hint(all)));
}

}  // namespace femto::io
