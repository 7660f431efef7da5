#include "femto/generate/config.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::generate {
namespace {

// MadGraph's short forms. A collider's energy is that of both beams together: in TeV for protons, else in
// GeV.
bool set_by_shortcut(RunCard& run, const std::string& name, std::string_view value, Progress& progress) {
  const auto both_beams = [&](const std::string& setting, std::string_view to) {
    for (const char* beam : {"1", "2"}) run.set(setting + beam, to, progress);
  };
  if (name == "ebeam" || name == "lpp" || name == "dsqrt_q2fact") {
    both_beams(name, value);
  } else if (name == "lhc" || name == "lcc" || name == "lep" || name == "ilc") {
    const bool protons = name == "lhc" || name == "lcc";
    const auto energy = parse_number(value);
    if (!energy) throw InputError(name + " needs the collision energy, not " + quote(value));
    both_beams("lpp", protons ? "1" : "0");
    both_beams("ebeam", fmt::format("{}", *energy * (protons ? 500 : 0.5)));
  } else if (name == "fixed_scale") {
    for (const char* flag : {"fixed_ren_scale", "fixed_fac_scale"}) run.set(flag, "True");
    run.set("scale", value);
    both_beams("dsqrt_q2fact", value);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void GeneratorConfig::set(std::string_view name, std::string_view value, Progress& progress) {
  if (parameters.set(name, value) || run.set(name, value, progress)) return;
  if (set_by_shortcut(run, to_lower(name), value, progress)) return;
  std::vector<std::string> known = Parameters::names();
  std::ranges::copy(RunCard::names(), std::back_inserter(known));
  throw InputError("unknown setting " + quote(name) + suggest(name, known));
}

}  // namespace femto::generate
