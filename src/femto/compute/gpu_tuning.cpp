#include "femto/compute/gpu_tuning.hpp"

#include <cstdlib>
#include <map>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::compute {

GpuTuning GpuTuning::from_environment() {
  GpuTuning tuning;
  const std::map<std::string, std::size_t*> thresholds = {
      {"convoy_tasks", &tuning.convoy_tasks},
      {"convoy_rows", &tuning.convoy_rows},
      {"convoys_in_flight", &tuning.convoys_in_flight},
      {"lone_transfer_bytes", &tuning.lone_transfer_bytes},
      {"batch_points", &tuning.batch_points},
      {"amplitude_lone_bytes", &tuning.amplitude_lone_bytes},
      {"amplitude_shared_bytes", &tuning.amplitude_shared_bytes},
      {"amplitude_threads", &tuning.amplitude_threads}};
  const char* const text = std::getenv("FEMTO_GPU_TUNING");
  for (const std::string_view setting : split(text != nullptr ? text : "", ",")) {
    const std::size_t equals = setting.find('=');
    const std::string name(trim(setting.substr(0, equals)));
    if (!thresholds.contains(name)) {
      std::vector<std::string> names;
      names.reserve(thresholds.size());
      for (const auto& [known, value] : thresholds) names.push_back(known);
      throw InputError("FEMTO_GPU_TUNING: unknown threshold " + quote(name) + suggest(name, names));
    }
    const auto value =
        equals == std::string_view::npos ? std::nullopt : parse_integer(trim(setting.substr(equals + 1)));
    if (!value || *value < 1 || *value > INT32_MAX)
      throw InputError(fmt::format("FEMTO_GPU_TUNING: {} needs a whole number from 1 to 2^31 - 1", name));
    *thresholds.at(name) = static_cast<std::size_t>(*value);
  }
  return tuning;
}

}  // namespace femto::compute
