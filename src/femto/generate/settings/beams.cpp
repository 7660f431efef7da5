#include "femto/generate/settings/beams.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::generate {
namespace {

constexpr std::size_t max_variations = 2000;
constexpr double proton_mass = 0.938;

// Newer cards may give a setting for each beam.
std::string for_beam(const RunCard& card, const std::string& name, int beam) {
  const std::string own = name + std::to_string(beam + 1);
  return card.is_given(own) ? own : name;
}

std::vector<double> factors(const std::vector<std::string_view>& words) {
  std::vector<double> all;
  for (const std::string_view word : words) {
    all.push_back(parse_number(word).value_or(0));
    if (!(all.back() > 0))
      throw InputError("systematics_arguments: " + quote(word) + " is not a positive factor");
  }
  return all;
}

void add_members(std::vector<Variation>& variations, const std::string& wanted, bool every_member) {
  const PdfSet set(wanted);
  for (int member = 0; member < set.members(); ++member) {
    if (every_member || member == set.chosen_member())
      variations.push_back({1, 1, set.member_name(member), set.member_id(member)});
  }
}

}  // namespace

std::array<Beam, 2> settle_beams(RunCard& card, std::span<const Process> processes, const Model& model,
                                 Progress& progress) {
  std::array<Beam, 2> beams;
  std::array<double, 2> masses{};
  for (int side = 0; side < 2; ++side) {
    std::set<ParticleId> entering;
    for (const Process& process : processes)
      entering.insert(process.incoming[side].begin(), process.incoming[side].end());
    const Particle& first = model[*entering.begin()];
    const std::string type = fmt::format("lpp{}", side + 1), energy = fmt::format("ebeam{}", side + 1);
    if (entering.size() == 1 && first.spin == Spin::fermion && first.colour == Colour::singlet) {
      if (!card.is_given(type)) card.set(type, "0");
      if (!card.is_given(energy)) card.set(energy, "500");
    }
    const auto hadron = static_cast<int>(card.number(type));
    if (hadron == 0 && entering.size() > 1)
      throw InputError(
          fmt::format("with {} = 0 the beam is one particle, but the processes name several", type));
    beams[side] = {hadron != 0 ? 2212 * hadron : first.pdg, card.number(energy), hadron != 0};
    masses[side] = hadron != 0 ? proton_mass : first.mass;
    if (beams[side].energy < masses[side])
      throw InputError(fmt::format("{} is below the mass of the beam's particle", energy));
    const bool has_bottom =
        std::ranges::any_of(entering, [&](ParticleId id) { return std::abs(model[id].pdg) == 5; });
    if (hadron != 0 && has_bottom && !card.is_given("maxjetflavor")) {
      card.set("maxjetflavor", "5");
      progress.note(
          "maxjetflavor is set to 5, since b quarks come from a beam; five-flavour runs usually also set "
          "mb=0");
    }
  }
  for (int side = 0; side < 2 && (beams[0].has_pdf || beams[1].has_pdf); ++side) {
    if (beams[side].energy >= 10 * masses[side]) continue;
    throw InputError(
        fmt::format("with a PDF the beams' masses are neglected, so ebeam{} must be at least {:.3g} GeV; for "
                    "a fixed target, give the energies in the centre-of-mass frame",
                    side + 1, 10 * masses[side]));
  }
  return beams;
}

std::string pdf_choice(const RunCard& card, const std::array<Beam, 2>& beams, Progress& progress) {
  std::set<std::string> labels;
  for (int side = 0; side < 2; ++side) {
    if (beams[side].has_pdf) labels.insert(card.word(for_beam(card, "pdlabel", side)));
  }
  if (labels.size() != 1)
    throw InputError("pdlabel1 and pdlabel2 differ, but both beams must have the same PDF");
  // An id alone can only be meant for use, but a card that names the built-in set always has one as well.
  const bool named = card.is_given("pdlabel") || card.is_given("pdlabel1") || card.is_given("pdlabel2");
  const std::string label = to_lower(*labels.begin());
  if (label == "lhapdf" || (!named && card.is_given("lhaid"))) return card.word("lhaid");
  if (card.word("lhaid") != RunCard().word("lhaid"))
    progress.note("lhaid has no effect unless pdlabel = lhapdf");
  return label == "nn23lo1" ? PdfSet::builtin_name : *labels.begin();
}

ScaleChoice scale_choice(const RunCard& card) {
  ScaleChoice choice{.dynamical = static_cast<ScaleChoice::Dynamical>(card.number("dynamical_scale_choice"))};
  for (int i = 0; i < ScaleChoice::count; ++i) {
    const bool fixed = card.flag(i == 0 ? "fixed_ren_scale" : for_beam(card, "fixed_fac_scale", i - 1));
    choice.fixed[i] = fixed ? card.number(i == 0 ? "scale" : fmt::format("dsqrt_q2fact{}", i)) : 0;
    choice.factor[i] = fixed ? 0 : card.number("scalefact");
  }
  return choice;
}

std::vector<Variation> variations_wanted(const RunCard& card, const PdfSet* pdf, Progress& progress) {
  std::map<std::string_view, std::vector<std::string_view>> arguments = {
      {"--mur", {"0.5", "1", "2"}}, {"--muf", {"0.5", "1", "2"}}, {"--pdf", {"errorset"}}};
  for (const std::string_view argument : split(card.word("systematics_arguments"), " \t[]'\"")) {
    const std::vector<std::string_view> words = split(argument, "=,");
    if (words.empty()) continue;
    if (!arguments.contains(words[0]))
      progress.note(fmt::format("systematics_arguments: {} has no effect in femto", quote(words[0])));
    arguments[words[0]] = {words.begin() + 1, words.end()};
  }

  std::vector<Variation> variations;
  const int id = pdf != nullptr ? pdf->member_id(pdf->chosen_member()) : 0;
  for (const double renormalisation : factors(arguments["--mur"])) {
    for (const double factorisation : pdf != nullptr ? factors(arguments["--muf"]) : std::vector{1.0}) {
      variations.push_back({renormalisation, factorisation, "", id});
    }
  }
  for (const std::string_view name : pdf != nullptr ? arguments["--pdf"] : std::vector<std::string_view>{}) {
    std::string wanted(name == "errorset" ? pdf->member_name(0) : name);
    const bool one_member = name.find('@') != std::string_view::npos;
    std::ranges::replace(wanted, '@', '/');
    if (name != "central" && (name != "errorset" || pdf->members() > 1))
      add_members(variations, wanted, !one_member);
  }
  if (variations.size() > max_variations)
    throw InputError(fmt::format("systematics_arguments asks for over {} weights", max_variations));
  return variations;
}

}  // namespace femto::generate
