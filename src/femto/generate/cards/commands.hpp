#pragma once

// What the files in MadGraph's command language share.

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "femto/generate/config.hpp"

namespace femto::generate {

using Words = std::span<const std::string_view>;

bool is_one_of(std::string_view word, std::string_view words);
std::string joined(Words words);

/// Hands `run` each command of a file, without comments and with continued lines joined. Then throws
/// `Refusal` with the place of each command that threw `InputError`.
void for_each_command(const std::filesystem::path& file, const std::function<void(std::string_view)>& run);

/// Sets a run-card setting, or several by one of MadGraph's short forms. Throws `InputError` for another
/// name.
void set_run_setting(RunCard& run, std::string_view name, std::string_view value, Progress& progress);

/// A command file is a process card, or only the answers that follow `launch`.
struct CommandFile {
  std::filesystem::path path;
  bool follows_launch = false;
  bool keeps_model = false;       ///< its `import model` has no effect
  bool has_madspin_card = false;  ///< one is read after it
  std::filesystem::path prefix;   ///< of its set, whose `PREFIX_restrict_X.dat` is a restriction
};
void run_commands(const CommandFile& file, GeneratorConfig& config, Progress& progress);

}  // namespace femto::generate
