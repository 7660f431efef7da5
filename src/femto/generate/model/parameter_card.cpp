// A model's parameters from a card, and as one.

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/model/model.hpp"
#include "femto/generate/model/parameters.hpp"
#include "femto/generate/model/slha.hpp"
#include "femto/generate/model/ties.hpp"
#include "femto/generate/obstacles.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

bool is_standard_particle(int pdg) {
  const int code = std::abs(pdg);
  return code <= 6 || (code >= 11 && code <= 16) || (code >= 21 && code <= 25);
}

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 10;
  const std::string first =
      fmt::format("{}", fmt::join(std::span(names).first(std::min(shown, names.size())), ", "));
  return names.size() > shown ? fmt::format("{} and {} more", first, names.size() - shown) : first;
}

std::string decay_lines(const DecayTables& tables, int pdg, double width) {
  std::string text = fmt::format("DECAY {:3} {:.9e}\n", pdg, width);
  const auto table = tables.find(pdg);
  if (table == tables.end()) return pdg > 0 ? text : "";
  for (const auto& [ratio, products] : table->second)
    text += fmt::format("   {:.9e} {} {}\n", ratio, products.size(), fmt::join(products, " "));
  return text;
}

// Pythia learns a new particle from this block (arXiv:0712.3311), and takes its names from the comment.
std::string quantum_numbers(const Particle& particle, const Model& model) {
  const bool is_own_conjugate = model[particle.anti].pdg == particle.pdg;
  return fmt::format("BLOCK QNUMBERS {} # {}{}\n    1 {}\n    2 {}\n    3 {}\n    4 {}\n", particle.pdg,
                     particle.name, is_own_conjugate ? "" : " " + model[particle.anti].name,
                     particle.charge_thirds, std::array{1, 2, 3, 5, 4}[static_cast<int>(particle.spin)],
                     signed_dimension(particle.colour), is_own_conjugate ? 0 : 1);
}

// A card lists the followers of a tie too, which must still follow when their leader is set or scanned. One
// with a value of its own breaks its tie, and is returned. But one that has kept the restriction's value
// while its leader has not may be meant, or may have been left because MadGraph ignores it.
std::vector<std::string> settle_ties(const SlhaCard& card, Parameters& parameters) {
  Obstacles obstacles;
  std::vector<std::string> untied;
  for (const SlhaCard::Line& line : card.lines) {
    const Theory::Input* input = parameters.theory->input(line.entry);
    if (input == nullptr || !is_tied_by_restriction(*input) || parameters.scans.contains(line.entry))
      continue;
    const double given = parameters.value(line.entry),
                 tied = input->tie_sign * parameters.value(*input->tied_to);
    if (agree_as_printed(given, tied)) {
      parameters.stated.erase(line.entry);
    } else if (!agree_as_printed(given, input->value)) {
      untied.push_back(input->name);
    } else if (obstacles.has_room()) {
      obstacles.add(fmt::format(
          "{}{} is {}, but the model's restriction ties it to {}, which makes it {}. To keep the tie, remove "
          "this line. To break it, use --set, or import the model with the restriction 'full'",
          line.place, input->name, given, parameters.name_of(*input->tied_to), tied));
    }
  }
  obstacles.raise();
  return untied;
}

}  // namespace

void Parameters::read_card(const std::filesystem::path& file, Progress& progress) {
  const SlhaCard card(io::TextFile::read(file), *theory);
  Obstacles obstacles;
  std::vector<std::string> fixed, unknown;
  for (const std::string& block : card.unused_blocks) unknown.push_back("block " + block);
  for (const auto& [entry, text, place] : card.lines) {
    bool takes_effect = true;
    obstacles.attempt([&, &key = entry, &given = text] { takes_effect = assign(key, given); }, place);
    if (theory->input(entry) != nullptr && !takes_effect) fixed.push_back(name_of(entry));
    if (theory->input(entry) == nullptr && !takes_effect && !entry.is_mass() && !entry.is_width() &&
        !theory->is_built_in())
      unknown.push_back(name_of(entry));
  }
  obstacles.raise();
  for (const auto& [pdg, modes] : card.decay_tables)
    modes.empty() ? void(decay_tables.erase(pdg)) : void(decay_tables[pdg] = modes);
  check_whole(card, progress);
  const std::vector<std::string> untied = settle_ties(card, *this);

  if (!fixed.empty()) {
    progress.warn(fmt::format("the model {} fixes {}, so as in MadGraph the values of {} have no effect",
                              model_name, first_few(fixed), card.name));
  }
  if (!untied.empty()) {
    progress.warn(
        fmt::format("the restriction of {} ties {} to other entries; femto takes the values of {}, "
                    "which MadGraph would ignore",
                    model_name, first_few(untied), card.name));
  }
  if (!unknown.empty())
    progress.note(fmt::format("the model has no use for {} in {}", first_few(unknown), card.name));
}

// A card may change a few entries, but one that sets out to give them all must not stop halfway.
void Parameters::check_whole(const SlhaCard& card, Progress& progress) const {
  constexpr std::size_t most_of_a_short_card = 7;
  std::set<CardEntry> given;
  std::set<std::string> blocks;
  for (const SlhaCard::Line& line : card.lines) given.insert(line.entry), blocks.insert(line.entry.block);
  const auto has = [&](const char* name) { return given.contains(*entry_named(name)); };

  std::vector<std::string> lacking;
  bool lacks_much = false;
  for (const Theory::Input& input : theory->inputs()) {
    if (input.frozen || input.tied_to || input.omitted_if_zero || given.contains(input.entry)) continue;
    // The complex-mass scheme has the W mass in place of G_F, and masses in place of Yukawa couplings.
    if (complex_mass_scheme && (input.entry.block == "yukawa" || (to_lower(input.name) == "gf" && has("mw"))))
      continue;
    if (input.entry.block == "loop" || (input.entry.is_width() && input.value == 0)) continue;
    if (theory->is_built_in() &&
        (input.name == "as" || input.name == "mb" || input.name == "mta" || input.value == 0))
      continue;
    lacking.push_back(input.name);
    lacks_much |= !blocks.contains(input.entry.block) ||
                  (input.entry.is_width() && !is_standard_particle(input.entry.code[0]));
  }
  if (lacking.empty()) return;
  const bool is_cut_off = theory->is_built_in()
                              ? (has("mt") && has("mz") && has("mh")) ||
                                    (has("aewm1") && has("gf") && (has("mt") || has("mz") || has("mb")))
                              : lacks_much && given.size() > most_of_a_short_card;
  const std::string lacks = fmt::format("{} lacks {}", card.name, first_few(lacking));
  if (has("mw") && has("ww") && has("as") && !given.contains({"sminputs", {2}}) &&
      theory->input(CardEntry::mass(24)) == nullptr)
    throw InputError(
        lacks +
        "; it seems to be made for the complex-mass scheme, which --set complex_mass_scheme=True chooses");
  if (is_cut_off) {
    throw InputError(lacks +
                     "; it seems to be cut off, or made for another model. Add those entries, or give "
                     "single values with --set");
  }
  progress.warn(lacks + ", which keep their values");
}

std::string Parameters::card() const {
  const Model known = spectrum();
  std::map<std::string, std::map<std::vector<int>, std::string>> blocks;
  for (const Theory::Input& input : theory->inputs()) {
    if (input.entry.is_width() || (input.omitted_if_zero && value(input.entry) == 0)) continue;
    blocks[input.entry.block][input.entry.code] =
        fmt::format("{:.9e}{}{}", value(input.entry), input.name.empty() ? "" : " # ", input.name);
  }
  std::string text, decays, new_particles;
  for (const Particle& particle : known.particles) {
    decays += decay_lines(decay_tables, particle.pdg, particle.width);
    if (particle.pdg < 0) continue;
    blocks["mass"].try_emplace({particle.pdg}, fmt::format("{:.9e} # {}", particle.mass, particle.name));
    if (!is_standard_particle(particle.pdg)) new_particles += quantum_numbers(particle, known);
  }
  for (const auto& [block, lines] : blocks) {
    std::string name = block;
    std::ranges::transform(name, name.begin(),
                           [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
    text += "BLOCK " + name + "\n";
    for (const auto& [code, rest] : lines) text += fmt::format("  {:3} {}\n", fmt::join(code, " "), rest);
  }
  return text + decays + new_particles;
}

}  // namespace femto::generate
