#include "femto/generate/config.hpp"

#include <algorithm>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::generate {

void GeneratorConfig::set(std::string_view name, std::string_view value, Progress& progress) {
  if (parameters.set(name, value) || run.set(name, value, progress)) return;
  // MadGraph's short forms for both beams.
  if (const std::string lower = to_lower(name);
      lower == "ebeam" || lower == "lpp" || lower == "dsqrt_q2fact") {
    for (const char* beam : {"1", "2"}) run.set(lower + beam, value, progress);
    return;
  }
  std::vector<std::string> known = Parameters::names();
  std::ranges::copy(RunCard::names(), std::back_inserter(known));
  throw InputError("unknown setting " + quote(name) + suggest(name, known));
}

}  // namespace femto::generate
