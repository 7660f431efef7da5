#pragma once

#include <filesystem>
#include <string_view>

namespace femto {

/// `femto/` beside the library.
std::filesystem::path installed_plugin_folder();

/// Loads `NAME.so` from `folder`, by default that one, and returns what its one entry
/// point gives; or null if it was not built. Throws `Error` if it cannot be loaded. Plug-ins stay loaded.
const void* open_plugin(std::string_view name, const std::filesystem::path& folder = {});

}  // namespace femto
