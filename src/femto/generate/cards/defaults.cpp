#include "femto/generate/cards/defaults.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/obstacles.hpp"

namespace femto::generate {
namespace {

class Defaults {
 public:
  Defaults(RunCard& card, std::span<const Process> processes, const Model& model, Progress& progress)
      : card_(card), processes_(processes), model_(model), progress_(progress) {
    for (const Process& process : processes) {
      for (int side = 0; side < 2; ++side)
        entering_[side].insert(process.incoming[side].begin(), process.incoming[side].end());
    }
  }

  void settle() {
    settle_beams();
    settle_scales();
    settle_matching();
    settle_merging_cut();
    if (card_.xqcut > 0) apply_xqcut();
    obstacles_.raise();
  }

 private:
  template <class T>
  void suggest_value(const std::string& name, T& member, std::type_identity_t<T> value) {
    if (!card_.is_given(name)) member = value;
  }

  bool is_lepton_beam(int side) const {
    const Particle& first = model_[*entering_[side].begin()];
    return entering_[side].size() == 1 && first.spin == Spin::fermion && first.colour == Colour::singlet;
  }

  void settle_beams() {
    for (int side = 0; side < 2; ++side) {
      if (is_lepton_beam(side)) suggest_value(fmt::format("lpp{}", side + 1), card_.beams[side].type, 0);
      settle_radiation(side);
    }
    if (card_.beams[0].radiates() != card_.beams[1].radiates())
      obstacles_.add("femto can honour radiation from the beams only if both are leptons and both radiate");
    for (int side = 0; side < 2; ++side) {
      RunCard::BeamSettings& beam = card_.beams[side];
      const Particle& first = model_[*entering_[side].begin()];
      const std::string polarisation = fmt::format("polbeam{}", side + 1);
      if (is_lepton_beam(side))
        suggest_value(fmt::format("ebeam{}", side + 1), beam.energy,
                      card_.beams[1 - side].is_hadron() ? 1000 : 500);
      const bool is_neutrino =
          first.charge_thirds == 0 && std::abs(first.pdg) >= 12 && std::abs(first.pdg) <= 16;
      if (is_lepton_beam(side) && is_neutrino)
        suggest_value(polarisation, beam.polarisation, first.pdg > 0 ? -100 : 100);
      if (std::abs(beam.polarisation) > 100) obstacles_.add(polarisation + " must be from -100 to 100");
      const auto names_helicity = [&](const Process& process) {
        return process.incoming_helicities[side] != 0;
      };
      if (beam.polarisation != 0 && (!is_lepton_beam(side) || beam.is_hadron())) {
        obstacles_.add(fmt::format("{} = {}: femto can honour a polarisation only of a lepton beam",
                                   polarisation, beam.polarisation));
      } else if (beam.polarisation != 0 && !is_neutrino && std::ranges::any_of(processes_, names_helicity)) {
        obstacles_.add(polarisation + " and the process both give that beam's polarisation; leave one out");
      }
      if (beam.type == 0 && entering_[side].size() > 1) {
        obstacles_.add(
            fmt::format("with lpp{} = 0 the beam is one particle, but the processes name several", side + 1));
      }
    }
  }

  // MadGraph's lpp is 3 for an electron and 4 for a muon, and negative for their antiparticles.
  void settle_radiation(int side) {
    RunCard::BeamSettings& beam = card_.beams[side];
    const bool asks_for_it = to_lower(beam.pdf_label) == "isronlyll";
    if (!asks_for_it && !beam.radiates()) return;
    const int pdg = is_lepton_beam(side) ? model_[*entering_[side].begin()].pdg : 0;
    const int type = (std::abs(pdg) == 11 ? 3 : std::abs(pdg) == 13 ? 4 : 0) * (pdg > 0 ? 1 : -1);
    const std::string name = fmt::format("lpp{}", side + 1);
    if (type == 0)
      return obstacles_.add(
          "with isronlyll or lpp = 3 or 4, each process must start with one electron or muon on each side");
    suggest_value(name, beam.type, type);
    if (beam.type != type)
      obstacles_.add(fmt::format("{} = {}, but a radiating beam of {} has {}", name, beam.type,
                                 model_[*entering_[side].begin()].name, type));
    if (!asks_for_it)
      obstacles_.add(
          fmt::format("{} = {}: femto can honour it only with pdlabel = isronlyll", name, beam.type));
  }

  void settle_scales() {
    const auto& pdf_beam = card_.beams[card_.beams[0].type != 0 ? 0 : 1];
    suggest_value("alphas_two_loop", card_.alphas_two_loop, to_lower(pdf_beam.pdf_label) == "nn23lo1");
    // An interference belongs to no one diagram.
    const auto has_squared_order = [](const Process& process) {
      return std::ranges::any_of(process.filter.orders, &OrderLimit::squared);
    };
    if (std::ranges::any_of(processes_, has_squared_order))
      suggest_value("dynamical_scale_choice", card_.dynamical_scale, 3);

    const auto is_bottom = [&](ParticleId id) { return std::abs(model_[id].pdg) == 5; };
    if (std::ranges::any_of(entering_[0], is_bottom) || std::ranges::any_of(entering_[1], is_bottom))
      suggest_value("maxjetflavor", card_.max_jet_flavour, 5);
    if (!card_.was_read()) suggest_value("asrwgtflavor", card_.max_parton_flavour, card_.max_jet_flavour);
  }

  bool is_jet(const Choices& choices) const {
    return std::ranges::all_of(
        choices, [&](ParticleId id) { return model_[id].pdg == 21 || std::abs(model_[id].pdg) <= 5; });
  }

  static std::vector<Choices> after_decays(const Process& process) {
    std::vector<Choices> all;
    for (const Choices& choices : process.outgoing) {
      const auto decay = std::ranges::find_if(process.decays, [&](const Process& each) {
        return std::ranges::find_first_of(each.incoming[0], choices) != each.incoming[0].end();
      });
      std::ranges::copy(decay != process.decays.end() ? after_decays(*decay) : std::vector<Choices>{choices},
                        std::back_inserter(all));
    }
    return all;
  }

  // Whether one process is the other with more jets. One may name a decay whose products the other lists.
  bool adds_jets(const Process& fewer, const Process& more) const {
    return adds_jets(fewer.outgoing, more.outgoing) || (fewer.decays.empty() != more.decays.empty() &&
                                                        adds_jets(after_decays(fewer), after_decays(more)));
  }

  bool adds_jets(const std::vector<Choices>& fewer, std::vector<Choices> added) const {
    for (const Choices& choices : fewer) {
      auto same = std::ranges::find(added, choices);
      if (same == added.end()) {
        same = std::ranges::find_if(added, [&](const Choices& other) {
          return std::ranges::find_first_of(other, choices) != other.end();
        });
      }
      if (same == added.end()) return false;
      added.erase(same);
    }
    return !added.empty() &&
           std::ranges::all_of(added, [&](const Choices& choices) { return is_jet(choices); });
  }

  bool differ_by_jets() const {
    return std::ranges::any_of(processes_, [&](const Process& fewer) {
      return std::ranges::any_of(processes_, [&](const Process& more) { return adds_jets(fewer, more); });
    });
  }

  void settle_matching() {
    constexpr double default_xqcut = 30;
    if (differ_by_jets() && !(card_.kt_durham > 0)) {
      suggest_value("ickkw", card_.ickkw, 1);
      if (card_.ickkw == 1) suggest_value("xqcut", card_.xqcut, default_xqcut);
      if (!card_.is_given("ickkw")) {
        progress_.warn(fmt::format(
            "the processes differ by jets, so they are made for MLM matching (ickkw = 1, xqcut = {})",
            card_.xqcut));
      }
      if (card_.ickkw == 1 && !card_.was_read() && !card_.is_given("systematics_arguments"))
        card_.systematics_arguments =
            "['--mur=0.5,1,2', '--muf=0.5,1,2', '--pdf=errorset', '--alps=0.5,1,2']";
    }
    if (card_.kt_scheme != 1 && card_.needs_clustering())
      obstacles_.add(fmt::format("ktscheme = {}: femto can honour only 1", card_.kt_scheme));
    if (card_.ickkw == 0) return;
    if (card_.kt_durham > 0)
      obstacles_.add("ickkw = 1 (MLM) and ktdurham (CKKW-L) are two ways of merging; turn one off");
    if (card_.max_jet_flavour == 6) obstacles_.add("maxjetflavor = 6 cannot be used with ickkw = 1");
    if (card_.use_syst) replace("alpsfact", card_.alpsfact, 1, "use_syst");
  }

  // As in MadGraph, it is on all the coloured particles of the model.
  void settle_merging_cut() {
    if (card_.is_given("pdgs_for_merging_cut")) return;
    for (const Particle& particle : model_.particles) {
      const int code = std::abs(particle.pdg);
      if (particle.colour != Colour::singlet && std::ranges::count(card_.merging_pdgs, code) == 0)
        card_.merging_pdgs.push_back(code);
    }
  }

  void replace(const std::string& name, double& member, double value, const char* cause) {
    if (card_.is_given(name) && member != value) {
      if (!card_.is_given("ickkw") && !card_.is_given("xqcut")) {
        obstacles_.add(
            fmt::format("MLM matching, the default for these processes, would change {} from {} to {}; set "
                        "xqcut to match them, or ickkw = 0 not to",
                        name, member, value));
      }
      progress_.warn(fmt::format("{} changes {} from {} to {}, as in MadGraph", cause, name, member, value));
    }
    member = value;
  }

  void apply_xqcut() {
    RunCard::ClassCuts& jets = card_.cuts_on('j');
    for (const char other : {'j', 'l'})
      replace(std::string("drj") + other, jets.distance[RunCard::classes.find(other)].least, 0, "xqcut");
    for (const auto& [name, limit] : {std::pair{"ptj", &jets.pt.least}, {"mmjj", &jets.pair_mass.least}}) {
      if (card_.auto_ptj_mjj && *limit >= 0) replace(name, *limit, card_.xqcut, "xqcut");
      if (*limit > card_.xqcut) replace(name, *limit, 0, "xqcut");
    }
  }

  RunCard& card_;
  std::span<const Process> processes_;
  const Model& model_;
  Progress& progress_;
  std::array<std::set<ParticleId>, 2> entering_;
  Obstacles obstacles_;
};

}  // namespace

void settle_defaults(RunCard& card, std::span<const Process> processes, const Model& model,
                     Progress& progress) {
  Defaults(card, processes, model, progress).settle();
}

}  // namespace femto::generate
