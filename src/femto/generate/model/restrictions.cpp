// MadGraph's restrictions of its model `sm`, and their unions as CMS uses them, such as `sm-ckm_no_b_mass`.

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/model/parameters.hpp"

namespace femto::generate {
namespace {

struct Restriction {
  std::string_view name;
  std::string_view values;
};

constexpr std::array<Restriction, 11> restrictions = {{
    {"default", ""},
    {"ckm_no_b_mass", "lamws=0.2253 aws=0.808 rhows=0.132 etaws=0.341 mb=0 wtau=2.27e-12"},
    {"ckm", "lamws=0.2253 aws=0.808 rhows=0.132 etaws=0.341"},
    {"no_b_mass", "mb=0"},
    {"no_tau_mass", "mta=0"},
    {"no_masses", "mb=0 mta=0"},
    {"zeromass", "mb=0 mta=0"},
    {"c_mass", "mc=1.55"},
    {"lepton_masses", "me=5.11e-4 mm=0.10566 wtau=2.27e-12"},
    {"no_widths", "wt=0 wz=0 ww=0 wh=0 mh=120 ymb=4.2 ymt=164.5"},
    {"full",
     "aewm1=132.50698 lamws=0.2253 aws=0.808 rhows=0.132 etaws=0.341 mc=1.27 mt=172 me=5.11e-4 mm=0.10566 "
     "ymb=4.2 ymt=164.5 wz=2.44140351 ww=2.04759951 wt=1.50833649 wtau=2.27e-12"},
}};

// The values of the parts that a name is joined from, or nothing if one is unknown.
std::optional<std::string> restricted_values(std::string_view name) {
  if (name.empty()) return "";
  for (const auto& [part, values] : restrictions) {
    if (name == part) return std::string(values);
    if (!name.starts_with(std::string(part) + "_")) continue;
    if (const auto rest = restricted_values(name.substr(part.size() + 1)))
      return fmt::format("{} {}", values, *rest);
  }
  return std::nullopt;
}

void make_massless(Parameters& parameters, int pdg) {
  parameters.massless.insert(pdg);
  parameters.masses.erase(pdg);
  parameters.yukawa_masses.erase(pdg);
}

}  // namespace

void Parameters::restrict_to(const std::string& name, const std::filesystem::path& restriction_card) {
  // At tree level, MadGraph's model for loops is the same.
  const std::string_view family = std::string_view(name).substr(0, name.find('-'));
  if (family != "sm" && family != "loop_sm") {
    throw InputError(fmt::format(
        "femto cannot honour the model {}: it has the Standard Model, sm, and reads no UFO models",
        quote(name)));
  }
  const std::string restriction = name.substr(std::min(family.size() + 1, name.size()));
  if (!restriction_card.empty()) {
    read_card(restriction_card);
    for (const int pdg : {4, 5, 11, 13, 15}) {
      if (mass(pdg) == 0) make_massless(*this, pdg);
    }
  } else if (const auto values = restriction.size() < 100 ? restricted_values(restriction) : std::nullopt) {
    const std::set<Entry> stated_before = stated;
    for (const std::string_view assignment : split(*values)) {
      const auto words = split(assignment, "=");
      const Entry entry = *entry_named(words[0]);
      if (entry.block == Block::mass && words[1] == "0") {
        make_massless(*this, entry.code);
      } else if (!stated_before.contains(entry)) {
        set(words[0], words[1]);
      }
    }
    stated = stated_before;
  } else {
    std::vector<std::string_view> known(restrictions.size());
    std::ranges::transform(restrictions, known.begin(), &Restriction::name);
    throw InputError(fmt::format("the model sm has no restriction {}; it has {}, and unions of them",
                                 quote(restriction), fmt::join(known, ", ")));
  }
  model = restriction.empty() ? "sm" : "sm-" + restriction;
}

}  // namespace femto::generate
