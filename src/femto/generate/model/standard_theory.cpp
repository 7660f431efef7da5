// The inputs of the built-in Standard Model: those of MadGraph's `sm`, with its restrictions.

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/model/parameters.hpp"
#include "femto/generate/model/slha.hpp"
#include "femto/generate/model/standard_model.hpp"

namespace femto::generate {
namespace {

struct Restriction {
  std::string_view name;
  std::string_view values;
  std::string_view in_sm{}, in_loop_sm{};  // where those two models differ
};

constexpr std::array<Restriction, 11> restrictions = {{
    {"default", ""},
    {"ckm_no_b_mass", "lamws=0.2253 aws=0.808 rhows=0.132 etaws=0.341 mb=0 ymb=0 wtau=2.27e-12"},
    {"ckm", "lamws=0.2253 aws=0.808 rhows=0.132 etaws=0.341"},
    {"no_b_mass", "mb=0 ymb=0"},
    {"no_tau_mass", "mta=0 ymtau=0"},
    {"no_masses", "mb=0 ymb=0 mta=0 ymtau=0"},
    {"zeromass", "mb=0 ymb=0 mta=0 ymtau=0"},
    {"c_mass", "mc=1.55"},
    {"lepton_masses", "me=5.11e-4 mm=0.10566 wtau=2.27e-12"},
    {"no_widths", "wt=0 wz=0 ww=0 wh=0", "mh=120 ymb=4.2 ymt=164.5"},
    {"full",
     "aewm1=132.50698 lamws=0.2253 aws=0.808 rhows=0.132 etaws=0.341 mt=172 me=5.11e-4 mm=0.10566 "
     "ymb=4.2 ymt=164.5 wz=2.44140351 ww=2.04759951 wt=1.50833649 wtau=2.27e-12",
     "mc=1.27", "mc=1.42 ymc=1.27"},
}};

// The values of the parts that a name is joined from, or nothing if one is unknown.
std::optional<std::string> restricted_values(std::string_view name, bool for_loops) {
  if (name.empty()) return "";
  for (const auto& [part, shared, in_sm, in_loop_sm] : restrictions) {
    std::string values = fmt::format("{} {}", shared, for_loops ? in_loop_sm : in_sm);
    if (name == part) return values;
    if (!name.starts_with(std::string(part) + "_")) continue;
    if (const auto rest = restricted_values(name.substr(part.size() + 1), for_loops))
      return fmt::format("{} {}", values, *rest);
  }
  return std::nullopt;
}

class StandardTheory final : public Theory {
 public:
  StandardTheory(const std::string& restriction, const std::filesystem::path& card, bool for_loops) {
    add_inputs();
    card.empty() ? restrict_by_name(restriction, for_loops) : restrict_by_card(card);
  }

  const ModelFiles& files() const override { return no_files_; }
  bool derives(std::string_view /*name*/) const override { return false; }

  void check(const CardEntry& entry, double value) const override {
    const auto& [block, codes] = entry;
    const int code = codes.size() == 1 ? codes[0] : 0;
    const bool is_by_particle = block == "mass" || block == "decay" || block == "yukawa";
    if (block == "loop") return;
    if (!is_by_particle && block != "sminputs" && block != "wolfenstein") {
      throw InputError(fmt::format("block {} is not of the Standard Model; --model names another{}",
                                   quote(block),
                                   suggest(block, {"MASS", "SMINPUTS", "WOLFENSTEIN", "YUKAWA"})));
    }
    if (block == "wolfenstein" && code >= 1 && code <= 4 && std::abs(value) <= 10) return;
    if (block == "wolfenstein") throw InputError("WOLFENSTEIN has the entries 1 to 4, each from -10 to 10");
    if (value < 0 || value > 1e6)
      throw InputError(fmt::format("{} is outside the range from 0 to 1e6", value));
    // SLHA has further inputs, such as the Z mass, that the model takes from other blocks.
    if (block == "sminputs" && (code < 1 || (code <= 3 && value == 0)))
      throw InputError("SMINPUTS has the entries 1 to 3, each positive");
    // Cards made for Feynman gauge also have the Goldstone bosons, 250 and 251.
    if (!is_by_particle || input(CardEntry::width(code)) != nullptr || code == 250 || code == 251) return;
    if (code != 12 && code != 14 && code != 16 && code != 21 && code != 22)
      throw InputError(fmt::format("the Standard Model has no particle {}", code));
    if (value != 0)
      throw InputError(fmt::format("particle {} is massless and stable in the Standard Model", code));
  }

  Model spectrum(const Parameters& parameters) const override { return standard_model(parameters); }
  Model model(const Parameters& parameters, const std::optional<OrderScope>& /*scope*/) const override {
    return standard_model(parameters);
  }

 private:
  void add_inputs() {
    add_input({"aewm1", {"sminputs", {1}}, 132.507});
    add_input({"gf", {"sminputs", {2}}, 1.16639e-5});
    add_input({"as", {"sminputs", {3}}, 0.118});
    struct Species {
      int pdg;
      const char *mass_name, *yukawa_name, *width_name;
      double mass, width;
    };
    for (const Species& each : {Species{1, "", "", "", 0, 0},
                                {2, "", "", "", 0, 0},
                                {3, "", "", "", 0, 0},
                                {4, "mc", "ymc", "", 0, 0},
                                {5, "mb", "ymb", "", 4.7, 0},
                                {6, "mt", "ymt", "wt", 173, 1.4915},
                                {11, "me", "yme", "", 0, 0},
                                {13, "mm", "ymm", "", 0, 0},
                                {15, "mta", "ymtau", "wtau", 1.777, 0},
                                {23, "mz", "", "wz", 91.188, 2.441404},
                                {24, "", "", "ww", 0, 2.0476},
                                {25, "mh", "", "wh", 125, 6.382339e-3}}) {
      if (each.pdg != 24) add_input({each.mass_name, CardEntry::mass(each.pdg), each.mass});
      add_input({each.width_name, CardEntry::width(each.pdg), each.width});
      if (each.pdg > 20) continue;
      add_input({.name = each.yukawa_name,
                 .entry = {"yukawa", {each.pdg}},
                 .tied_to = CardEntry::mass(each.pdg),
                 .omitted_if_zero = true});
    }
    for (int code = 1; const char* name : {"lamws", "aws", "rhows", "etaws"})
      add_input({.name = name, .entry = {"wolfenstein", {code++}}, .omitted_if_zero = true});
  }

  // A fermion's mass and its Yukawa coupling are each frozen if they are zero.
  void restrict(const CardEntry& entry, double value) {
    Input* restricted = changeable_input(entry);
    if (restricted == nullptr || restricted->frozen) return;
    restricted->value = value;
    restricted->tied_to.reset();
    restricted->frozen = value == 0 && (entry.is_mass() || entry.block == "yukawa") &&
                         !restricted->name.empty() && entry.code[0] < 20;
  }

  void restrict_by_name(const std::string& name, bool for_loops) {
    const auto values = name.size() < 100 ? restricted_values(name, for_loops) : std::nullopt;
    if (!values) {
      std::vector<std::string_view> known(restrictions.size());
      std::ranges::transform(restrictions, known.begin(), &Restriction::name);
      throw InputError(fmt::format("the model sm has no restriction {}; it has {}, and unions of them",
                                   quote(name), fmt::join(known, ", ")));
    }
    for (const std::string_view assignment : split(*values)) {
      const auto words = split(assignment, "=");
      restrict(std::ranges::find(inputs(), words[0], &Input::name)->entry, *parse_number(words[1]));
    }
  }

  void restrict_by_card(const std::filesystem::path& file) {
    Parameters read;
    read.read_card(file);
    for (const auto& [entry, value] : read.stated) restrict(entry, value);
    // The number 0.000001e-99 has been read as 0, but stays free.
    for (const SlhaCard::Line& line : SlhaCard(io::TextFile::read(file), *this).lines) {
      Input* own = changeable_input(line.entry);
      if (own != nullptr && parse_number(line.value) != 0) own->frozen = false;
    }
    for (const int pdg : read.automatic_widths) {
      if (Input* width = changeable_input(CardEntry::width(pdg))) width->automatic = true;
    }
  }

  ModelFiles no_files_;
};

}  // namespace

std::shared_ptr<const Theory> standard_theory(const std::string& restriction,
                                              const std::filesystem::path& restriction_card, bool for_loops) {
  static const auto plain = std::make_shared<const StandardTheory>("", "", false);
  return restriction.empty() && restriction_card.empty()
             ? plain
             : std::make_shared<const StandardTheory>(restriction, restriction_card, for_loops);
}

}  // namespace femto::generate
