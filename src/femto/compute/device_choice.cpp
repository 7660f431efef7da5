#include "femto/compute/device_choice.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::compute {
namespace {

// A GPU's runtime takes about a second to start, so a job that the CPU finishes in two cannot gain.
constexpr double least_seconds_for_a_gpu = 2;

// A desktop and the runtime itself take a little of a card's memory. Another job takes more.
constexpr double least_free_share = 0.8;

// A site names here the back ends that have passed scripts/check-gpu on its own hardware.
bool has_passed_here(const BackendKind& kind) {
  const char* const names = std::getenv("FEMTO_CHECKED_GPUS");
  return names != nullptr &&
         fmt::format(",{},", names).find(fmt::format(",{},", kind.name)) != std::string::npos;
}

void require_free(Backend& gpu) {
  const std::optional<std::size_t> free = gpu.free_bytes();
  if (!free) throw Error("it does not say whether it is free");
  const std::size_t all = gpu.info().memory_bytes;
  if (static_cast<double>(*free) < least_free_share * static_cast<double>(all))
    throw Error(fmt::format("it is in use, with {} of its {} MiB free", *free >> 20, all >> 20));
}

std::shared_ptr<Backend> open_best_cpu(const DeviceOptions& options, const SharedThreads& threads) {
  std::string last_reason;
  for (const BackendKind& kind : backend_kinds()) {
    if (!kind.is_cpu || !kind.has_hardware()) continue;
    try {
      return open_backend(kind, {}, options, threads);
    } catch (const Error& error) {
      last_reason = fmt::format("{}: {}", kind.name, error.what());
    }
  }
  throw Error("no back end can be used; " + last_reason);
}

ChosenBackend choose_automatically(const DeviceOptions& options, const SharedThreads& threads) {
  const int cores = threads->size() * options.ranks.size();
  const bool is_large = options.job_core_seconds >= least_seconds_for_a_gpu * cores;
  std::string note;
  for (const BackendKind& kind : backend_kinds()) {
    if (kind.is_cpu || !is_large || !has_passed_here(kind)) continue;
    try {
      auto gpu = open_backend(kind, {}, options, threads);
      if (gpu->info().is_stand_in) throw Error("it is only a stand-in");
      require_free(*gpu);
      return {std::move(gpu)};
    } catch (const Error& error) {
      note += fmt::format("{} {} cannot be used: {}",
                          note.empty() ? "the CPU does the work, because" : "; and", kind.name, error.what());
    }
  }
  return {open_best_cpu(options, threads), note};
}

}  // namespace

std::shared_ptr<Backend> open_backend(const BackendKind& kind, std::optional<int> index,
                                      const DeviceOptions& options, const SharedThreads& threads) {
  const Plugin& plugin = load_plugin(kind, options.plugin_folder);
  const int count = plugin.device_count();
  if (!index) index = options.ranks.local_rank() % std::max(count, 1);
  if (*index >= count) throw Error(count == 0 ? "no device found" : fmt::format("only {} found", count));
  return plugin.open(*index, threads);
}

ChosenBackend choose_backend(const std::string& name, const DeviceOptions& options,
                             const SharedThreads& threads) {
  if (name == "auto") return choose_automatically(options, threads);
  if (name == "cpu") return {open_best_cpu(options, threads)};
  const std::size_t colon = name.find(':');
  const auto index = colon == std::string::npos ? 0 : parse_integer(name.substr(colon + 1));
  std::vector<std::string> known = {"auto", "cpu"};
  for (const BackendKind& kind : backend_kinds()) {
    known.emplace_back(kind.name);
    if (kind.name != name.substr(0, colon) || !index || *index < 0 || *index > 1024) continue;
    try {
      return {open_backend(kind, colon == std::string::npos ? std::nullopt : std::optional<int>(*index),
                           options, threads)};
    } catch (const Error& error) {
      throw InputError(fmt::format("device {} cannot be used: {}", quote(name), error.what()));
    }
  }
  throw InputError("unknown device " + quote(name) + suggest(name, known));
}

}  // namespace femto::compute
