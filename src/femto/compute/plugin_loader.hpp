#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "femto/compute/backend.hpp"

namespace femto::compute {

struct BackendKind {
  std::string_view name;
  bool is_cpu;
  /// Costs microseconds, where loading a GPU's runtime to ask it costs tens of milliseconds.
  bool (*has_hardware)();
  /// Why the back end is unusable without that hardware; null if it may still offer a stand-in.
  const char* absence;
};

/// Best first.
std::span<const BackendKind> backend_kinds();

/// Throws `Error` with the reason if the plug-in is missing or cannot run here. Plug-ins stay loaded.
const Plugin& load_plugin(const BackendKind& kind, const std::filesystem::path& folder);

}  // namespace femto::compute
