#pragma once

// From the name that a user gives to a back end that is open.

#include <memory>
#include <optional>
#include <string>

#include "femto/compute/device.hpp"
#include "femto/compute/plugin_loader.hpp"

namespace femto::compute {

using SharedThreads = std::shared_ptr<const ThreadPool>;

struct ChosenBackend {
  std::shared_ptr<Backend> backend;
  std::string note;  ///< why `auto` passed over a GPU that it would have taken
};

/// Throws `InputError` if the name is unknown, or that device cannot be used.
ChosenBackend choose_backend(const std::string& name, const DeviceOptions& options,
                             const SharedThreads& threads);

/// Without an index, the ranks on one machine take its devices in turn. Throws `Error` with the reason.
std::shared_ptr<Backend> open_backend(const BackendKind& kind, std::optional<int> index,
                                      const DeviceOptions& options, const SharedThreads& threads);

}  // namespace femto::compute
