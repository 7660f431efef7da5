#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace femto::cli {

struct ConfigEntry {
  std::string name;  ///< a flag without its dashes
  std::vector<std::string> values;
  std::size_t line;
};

/// The entries of a TOML file that concern a command, given as its words: those at the top, then those in the
/// command's own table (`[tpc.track]`), which win. The tables `set` and `column` give `name=value` pairs.
std::vector<ConfigEntry> read_config(const std::string& file, const std::vector<std::string>& command);

}  // namespace femto::cli
