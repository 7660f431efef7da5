#include "cli/config_file.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "femto/core/error.hpp"
#include "femto/io/text_file.hpp"

namespace femto::cli {
namespace {

std::string as_text(const toml::node& node, const std::string& file) {
  if (node.is_string()) return node.as_string()->get();
  if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  if (node.is_floating_point()) return fmt::format("{}", node.as_floating_point()->get());
  throw InputError(file, node.source().begin.line, "expected a string, a number, true or false");
}

void add_entries(const toml::table& table, const std::string& file, std::vector<ConfigEntry>& entries) {
  for (const auto& [key, node] : table) {
    ConfigEntry entry{std::string(key.str()), {}, node.source().begin.line};
    std::ranges::replace(entry.name, '_', '-');
    if (const toml::table* pairs = node.as_table()) {
      if (entry.name != "set" && entry.name != "column" && entry.name != "random")
        continue;  // another command's table
      for (const auto& [name, value] : *pairs)
        entry.values.push_back(std::string(name.str()) + "=" + as_text(value, file));
    } else if (const toml::array* list = node.as_array()) {
      for (const toml::node& value : *list) entry.values.push_back(as_text(value, file));
    } else {
      entry.values.push_back(as_text(node, file));
    }
    if (!entry.values.empty()) entries.insert(entries.begin(), std::move(entry));
  }
}

}  // namespace

std::vector<ConfigEntry> read_config(const std::string& file, const std::vector<std::string>& command) {
  toml::table root;
  try {
    root = toml::parse(io::TextFile::read(file).text());
  } catch (const toml::parse_error& error) {
    throw InputError(file, error.source().begin.line, std::string(error.description()));
  }
  std::vector<ConfigEntry> entries;  // the strongest first
  const toml::table* table = &root;
  add_entries(*table, file, entries);
  for (const std::string& word : command) {
    table = table->get_as<toml::table>(word);
    if (table == nullptr) break;
    add_entries(*table, file, entries);
  }
  return entries;
}

}  // namespace femto::cli
