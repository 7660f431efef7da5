#include "femto/generate/integrand/problem.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>
#include <unordered_map>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/integrand/grouping.hpp"
#include "femto/generate/ordered/reach.hpp"
#include "femto/generate/process/overlap.hpp"
#include "femto/generate/process/trees.hpp"

namespace femto::generate {
namespace {

// Equal for subprocesses with the same incoming particles, in order, and the same products, in any order.
std::string key_of(const Subprocess& subprocess, bool swap_beams) {
  return fmt::format("{} {} {}", subprocess.incoming[swap_beams ? 1 : 0],
                     subprocess.incoming[swap_beams ? 0 : 1],
                     Product{0, subprocess.products}.unpolarised_key());
}

// Whether the products can be paired off so that each pair has a helicity in common.
bool share_helicities(std::span<const Product> products, std::vector<const Product*> others) {
  if (products.empty()) return true;
  for (std::size_t i = 0; i < others.size(); ++i) {
    std::vector<const Product*> rest = others, daughters;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(i));
    for (const Product& daughter : others[i]->decay) daughters.push_back(&daughter);
    if (products[0].unpolarised_key() == others[i]->unpolarised_key() &&
        overlap(products[0].helicities, others[i]->helicities) &&
        share_helicities(products[0].decay, daughters) && share_helicities(products.subspan(1), rest))
      return true;
  }
  return false;
}

bool share_helicities(const Subprocess& a, const Subprocess& b) {
  const Product whole{0, b.products};
  return overlap(a.incoming_helicities[0], b.incoming_helicities[0]) &&
         overlap(a.incoming_helicities[1], b.incoming_helicities[1]) &&
         share_helicities(std::array{Product{0, a.products}}, {&whole});
}

// Narrows a stage of a chain to the diagrams that another version of it has too.
void intersect(DiagramFilter& filter, std::vector<Product>& products, const DiagramFilter& other_filter,
               const std::vector<Product>& other_products) {
  filter.narrow_to(other_filter);
  for (Product& product : products) {
    const Product& other =
        *std::ranges::find(other_products, product.unpolarised_key(), &Product::unpolarised_key);
    intersect(product.filter, product.decay, other.filter, other.decay);
  }
}

// A particle that is at rest in `me_frame` has its spin along the first beam, which a half turn would
// reverse.
bool has_spin_along_first_beam(const Subprocess& subprocess, const RunCard& card) {
  int next_number = 3;
  const auto is_in = [&](const auto& self, const Product& product) -> bool {
    const int first = next_number;
    bool found = false;
    if (product.decay.empty()) ++next_number;
    for (const Product& daughter : product.decay) found |= self(self, daughter);
    const bool is_alone = subprocess.products.size() == 1 && &product == subprocess.products.data();
    const bool is_at_rest =
        is_alone || std::ranges::is_permutation(card.helicity_frame, std::views::iota(first, next_number));
    const auto differs = [&](int helicity) {
      return has_helicity(product.helicities, helicity) != has_helicity(product.helicities, -helicity);
    };
    return found || (is_at_rest && (differs(1) || differs(2)));
  };
  return std::ranges::any_of(subprocess.products,
                             [&](const Product& product) { return is_in(is_in, product); });
}

class ProcessList {
 public:
  ProcessList(Problem& problem, const LaterDecays& decays, const Device& device, Progress& progress)
      : problem_(problem),
        model_(problem.setup.model),
        decays_(decays),
        device_(device),
        progress_(progress),
        grouping_(problem, species_of(decays)) {
    const auto& [first, second] = problem.card().beams;
    const std::vector<int>& frame = problem.card().helicity_frame;
    // The subprocess b a needs no amplitude of its own if it is a b after a half turn that swaps the beams.
    // For that, neither the energies, the scales nor `me_frame` may tell the beams apart.
    can_flip_ = first.is_hadron() && second.is_hadron() &&
                std::ranges::count(frame, 1) == std::ranges::count(frame, 2) &&
                first.energy == second.energy && first.has_fixed_scale == second.has_fixed_scale &&
                (!first.has_fixed_scale || first.fixed_scale == second.fixed_scale);
  }

  void add(const Process& process, int tag_index) {
    const std::vector<Subprocess>& subprocesses = all_.emplace_back(expand(process, model_, progress_));
    std::unordered_multimap<std::string, const Subprocess*> own;
    for (const Subprocess& subprocess : subprocesses) own.emplace(key_of(subprocess, false), &subprocess);
    refuse_overlap(process, subprocesses);
    earlier_.insert(own.begin(), own.end());
    problem_.subprocess_count += subprocesses.size();

    std::vector<Grouping::Entry> entries;
    for (const Subprocess& subprocess : subprocesses) {
      // With like beams, b a is a b turned round.
      const bool has_mirror = can_flip_ && subprocess.incoming[0] != subprocess.incoming[1] &&
                              subprocess.incoming_helicities == std::array<HelicitySet, 2>{} &&
                              own.contains(key_of(subprocess, true)) &&
                              !has_spin_along_first_beam(subprocess, problem_.card());
      if (!has_mirror || beam_rank(subprocess.incoming[0]) < beam_rank(subprocess.incoming[1]))
        add_for_beams(entries,
                      {&subprocess, decays_.factor(std::span<const ParticleId>(subprocess.legs()).subspan(2)),
                       has_mirror},
                      0);
    }
    const Grouping::Report report = grouping_.add(entries, tag_index, device_, progress_);
    if (report.members > 0) return;
    if (report.unmet_cut == nullptr && report.threshold == HUGE_VAL) {
      emptied_ =
          fmt::format("with these parameters, the couplings of the process {} are zero", quote(process.text));
      return progress_.warn(emptied_ + ", so it gives no events");
    }
    if (report.unmet_cut == nullptr) {
      throw InputError(
          fmt::format("process {}: the collision energy, {:.6g} GeV, is below its threshold of {:.6g} GeV "
                      "(from the masses and cuts)",
                      quote(process.text), report.energy, report.threshold));
    }
    emptied_ = fmt::format("process {} lacks the particles that {} asks for", quote(process.text),
                           problem_.card().name_of(report.unmet_cut));
    progress_.warn(emptied_ + ", and so gives no events");
  }

  void check_chains() const {
    std::vector<const Subprocess*> all;
    for (const std::vector<Subprocess>& of_process : all_) {
      for (const Subprocess& subprocess : of_process) all.push_back(&subprocess);
    }
    refuse_overlapping_chains(all, model_);
    refuse_crossed_chains(all_, model_);
  }

  void finish() {
    if (problem_.groups.empty())
      throw InputError((emptied_.starts_with("with") ? "" : "no event can pass the cuts: ") + emptied_);
    grouping_.finish(device_, progress_);
  }

 private:
  static std::set<ParticleId> species_of(const LaterDecays& decays) {
    std::set<ParticleId> species;
    for (const auto& [id, options] : decays.options) species.insert(id);
    return species;
  }

  // Bosons, then particles, then antiparticles: an order that no flavour changes.
  std::pair<int, int> beam_rank(ParticleId id) const {
    return {model_[id].anti == id ? 0 : model_[id].pdg > 0 ? 1 : 2, id};
  }

  // A polarised beam has the helicity +-1 with the probability (1 +- P)/2.
  void add_for_beams(std::vector<Grouping::Entry>& entries, Grouping::Entry entry, int side) {
    if (side == 2) return entry.factor > 0 ? entries.push_back(entry) : void();
    const double polarisation = problem_.card().beams[side].polarisation / 100;
    if (polarisation == 0 || entry.subprocess->incoming_helicities[side] != 0)
      return add_for_beams(entries, entry, side + 1);
    for (const int helicity : {-1, 1}) {
      polarised_.emplace_back(*entry.subprocess).incoming_helicities[side] = only_helicity(helicity);
      add_for_beams(entries, {&polarised_.back(), entry.factor * (1 + helicity * polarisation) / 2, false},
                    side + 1);
    }
  }

  // A diagram of both processes passes the filters of both, so the two filters are joined and tried.
  void refuse_overlap(const Process& process, const std::vector<Subprocess>& subprocesses) const {
    bool shares_particles = false;
    for (const Subprocess& subprocess : earlier_.empty() ? std::span<const Subprocess>() : subprocesses) {
      const auto [begin, end] = earlier_.equal_range(key_of(subprocess, false));
      for (auto other = begin; other != end; ++other) {
        if (!share_helicities(subprocess, *other->second)) continue;
        shares_particles = true;
        Subprocess common = subprocess;
        intersect(common.filter, common.products, other->second->filter, other->second->products);
        if (Diagrams(common, model_).empty()) continue;
        throw InputError(
            fmt::format("the process {} would be counted twice: an earlier one has diagrams of '{}' too",
                        quote(process.text), subprocess.name(model_)));
      }
    }
    if (shares_particles) {
      progress_.warn(
          "the process " + quote(process.text) +
          " has other diagrams for the particles of an earlier one; they are added without interference");
    }
  }

  Problem& problem_;
  const Model& model_;
  const LaterDecays& decays_;
  const Device& device_;
  Progress& progress_;
  Grouping grouping_;
  bool can_flip_;
  std::string emptied_;
  std::vector<std::vector<Subprocess>> all_;
  std::deque<Subprocess> polarised_;
  std::unordered_multimap<std::string, const Subprocess*> earlier_;
};

// A decay has no cuts and no PDFs, and takes alpha_s at its parent's mass.
RunSetup setup_for_decays(const RunSetup& production, const Particle& parent) {
  RunSetup setup = production;
  RunCard card;
  card.remove_cuts();
  card.has_fixed_scale = card.beams[0].has_fixed_scale = card.beams[1].has_fixed_scale = true;
  card.fixed_scale = parent.mass;
  const double cut = production.config.madspin.breit_wigner_cut;
  card.bw_cutoff = cut > 0 ? cut : production.config.run.bw_cutoff;
  setup.config.run = card;
  setup.config.obstacles = {};
  setup.beams = {Beam{.has_pdf = false}, Beam{.has_pdf = false}};
  setup.pdf.reset();
  setup.variations.clear();
  return setup;
}

}  // namespace

Problem::Problem(RunSetup given, const LaterDecays& decays, const Device& device, Progress& progress)
    : setup(std::move(given)) {
  Obstacles obstacles = setup.config.obstacles;
  ProcessList list(*this, decays, device, progress);
  for (std::size_t i = 0; i < setup.processes.size(); ++i) {
    const int tag = setup.processes[i].tag.value_or(static_cast<int>(i) + 1);
    if (std::ranges::count(tags, tag) == 0) tags.push_back(tag);
    obstacles.attempt(
        [&] { list.add(setup.processes[i], static_cast<int>(std::ranges::find(tags, tag) - tags.begin())); });
  }
  obstacles.attempt([&] { list.check_chains(); });
  for (const SubprocessGroup& group : groups) {
    const auto check = [&] { DiagramTrees(group.diagrams, setup.model); };
    if (card().needs_clustering() && !obstacles.attempt(check, "subprocess '" + group.name + "': ")) break;
  }
  obstacles.raise();
  list.finish();
  choose_samplers(*this, device);
}

Problem::Problem(const RunSetup& production, std::span<const WeightedDecay> decays, bool on_shell,
                 const Device& device)
    : setup(setup_for_decays(production, production.model[decays[0].mode.incoming[0]])),
      tags{1},
      subprocess_count(decays.size()) {
  std::vector<Grouping::Entry> entries;
  entries.reserve(decays.size());
  for (const WeightedDecay& decay : decays)
    entries.push_back({&decay.mode, decay.factor, false, decay.point_factors});
  Grouping grouping(*this, {}, on_shell || setup.model[decays[0].mode.incoming[0]].width == 0);
  if (grouping.add(entries, 0, device, Progress::silent()).members == 0)
    throw InputError("the decay '" + decays[0].mode.name(setup.model) + "' is closed");
  grouping.finish(device, Progress::silent());
}

// A massless parton or boson is singular where it is soft or along a beam, which a cut on its pT prevents. A
// massless line into two particles is singular where they are collinear, which a least mass or a photon's
// isolation prevents.
bool is_kept_from_poles(const SubprocessGroup& group, const Model& model) {
  const Cuts& cuts = group.cuts;
  const auto is_isolated = [&](LegSet pair) {
    return std::ranges::any_of(cuts.list(), [&](const Cut& cut) {
      return cut.quantity == Cut::Quantity::isolation && has_leg(pair, cut.rank) && (cut.legs & pair) != 0;
    });
  };
  const auto is_far = [](double distance) { return distance * distance > Pole::least_distance; };
  for (int leg = 2; leg < group.collision.legs; ++leg) {
    const Particle& particle = model[group.diagrams.legs[leg]];
    const bool is_radiated = particle.colour != Colour::singlet || particle.spin != Spin::fermion;
    if (is_radiated && !is_far(particle.mass) && !is_far(cuts.least(Cut::Quantity::pt, single_leg(leg))))
      return false;
  }
  return std::ranges::all_of(group.poles, [&](const Pole& pole) {
    if (leg_count(pole.legs) != 2 || (pole.legs & first_legs(2)) != 0 || is_far(std::sqrt(pole.mass2)))
      return true;
    return is_far(cuts.least_mass(pole.legs)) || is_isolated(pole.legs);
  });
}

}  // namespace femto::generate
