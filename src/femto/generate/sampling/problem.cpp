#include "femto/generate/sampling/problem.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/amplitude/widths.hpp"
#include "femto/generate/phase_space/channels.hpp"
#include "femto/generate/settings/beams.hpp"

namespace femto::generate {
namespace {

std::vector<Process> parse_all(const std::vector<std::string>& entries, Model& model) {
  std::vector<Process> processes;
  for (const std::string& entry : entries) {
    if (trim(entry).starts_with("define ")) {
      define_label(trim(entry).substr(7), model);
    } else {
      processes.push_back(parse_process(entry, model));
      if (std::ranges::count(entries, entry) > 1)
        throw InputError("the process " + quote(entry) + " is given twice");
    }
  }
  if (processes.empty()) throw InputError("no process is given; one is written as \"p p > t t~\"");
  return processes;
}

// Equal for subprocesses with the same incoming particles, in order, and the same products, in any order.
std::string key_of(const Subprocess& subprocess, bool swap_beams) {
  return fmt::format("{} {} {}", subprocess.incoming[swap_beams ? 1 : 0],
                     subprocess.incoming[swap_beams ? 0 : 1], Product{0, subprocess.products}.key());
}

class Grouping {
 public:
  Grouping(Problem& problem, Progress& progress)
      : problem_(problem), model_(problem.model), progress_(progress) {
    const auto& [first, second] = problem.beams;
    const ScaleChoice& scales = problem.scales;
    can_flip_ = first.has_pdf && second.has_pdf && first.energy == second.energy &&
                scales.fixed[1] == scales.fixed[2] && scales.factor[1] == scales.factor[2];
  }

  void add(const Process& process, int tag_index) {
    const std::vector<Subprocess> subprocesses = expand(process, model_, progress_);
    std::set<std::string> keys;
    for (const Subprocess& subprocess : subprocesses) keys.insert(key_of(subprocess, false));
    if (std::ranges::any_of(keys, [&](const std::string& key) { return all_keys_.contains(key); })) {
      progress_.warn("the process " + quote(process.text) +
                     " shares subprocesses with an earlier one; they are added without interference");
    }
    all_keys_.insert(keys.begin(), keys.end());
    problem_.subprocess_count += subprocesses.size();

    const std::size_t terms_before = terms_;
    threshold_ = HUGE_VAL;
    unmet_.clear();
    for (std::size_t i = 0; i < subprocesses.size(); ++i) {
      progress_.update("grouping subprocesses",
                       static_cast<double>(i) / static_cast<double>(subprocesses.size()));
      const Subprocess& subprocess = subprocesses[i];
      // With like beams, b a is a b turned round.
      const bool has_mirror = can_flip_ && subprocess.incoming[0] != subprocess.incoming[1] &&
                              keys.contains(key_of(subprocess, true));
      if (!has_mirror || beam_rank(subprocess.incoming[0]) < beam_rank(subprocess.incoming[1]))
        add_subprocess(subprocess, tag_index, has_mirror);
    }
    if (terms_ == terms_before && !unmet_.empty()) {
      emptied_ = fmt::format("process {} lacks the particles that {} asks for", quote(process.text), unmet_);
      progress_.warn(emptied_ + ", and so gives no events");
    } else if (terms_ == terms_before) {
      throw InputError(
          fmt::format("process {}: the collision energy, {:.6g} GeV, is below its threshold of {:.6g} GeV "
                      "(from the masses and cuts)",
                      quote(process.text), energy_, threshold_));
    }
  }

  void require_some() const {
    if (terms_ == 0) throw InputError("no event can pass the cuts: " + emptied_);
  }

  /// A width on an external particle's propagators spoils gauge invariance, so it goes unless it tames a
  /// resonance.
  void settle_widths() {
    std::set<int> external;
    for (const SubprocessGroup& group : problem_.groups) {
      for (const Flavours& member : group.members) {
        for (const ParticleId leg : member.legs) external.insert(std::abs(model_[leg].pdg));
      }
    }
    for (Particle& particle : model_.particles) {
      if (particle.width == 0 || !external.contains(std::abs(particle.pdg))) continue;
      const bool kept = resonating_.contains(std::abs(particle.pdg));
      if (particle.pdg > 0) {
        progress_.note(fmt::format(
            fmt::runtime(kept ? "the width of {} is kept although it is external, since it also resonates"
                              : "the width of {} is set to zero, since it is external and undecayed"),
            particle.name));
      }
      if (!kept) particle.width = 0;
    }
  }

 private:
  // Bosons, then particles, then antiparticles: an order that no flavour changes.
  std::pair<int, int> beam_rank(ParticleId id) const {
    return {model_[id].anti == id ? 0 : model_[id].pdg > 0 ? 1 : 2, id};
  }

  Collision collision_of(const Diagrams& diagrams) const {
    const auto& [first, second] = problem_.beams;
    Collision collision{{first.energy, second.energy},
                        {first.has_pdf, second.has_pdf},
                        static_cast<int>(diagrams.legs.size())};
    std::ranges::transform(diagrams.legs, collision.masses, [&](ParticleId leg) { return model_[leg].mass; });
    if (!first.has_pdf && !second.has_pdf) {
      // Massless beams of these energies have the total momentum of the true ones.
      const double total = first.energy + second.energy;
      const double along_z = std::sqrt(std::pow(first.energy, 2) - std::pow(collision.masses[0], 2)) -
                             std::sqrt(std::pow(second.energy, 2) - std::pow(collision.masses[1], 2));
      collision.beam_energy[0] = (total + along_z) / 2;
      collision.beam_energy[1] = (total - along_z) / 2;
    }
    const ScaleChoice& scales = problem_.scales;
    if (collision.outgoing() == 1 && scales.dynamical == ScaleChoice::transverse_energy &&
        std::ranges::max(scales.factor) > 0) {
      throw InputError("dynamical_scale_choice = 1 is zero for a single outgoing particle, which has no pT");
    }
    if (collision.outgoing() == 1 && !first.has_pdf && !second.has_pdf) {
      throw InputError(
          "a single outgoing particle has no cross section at a fixed energy; give its decay, as in 'e+ e- > "
          "z > mu+ mu-'");
    }
    return collision;
  }

  std::vector<Resonance> resonances_of(const Subprocess& subprocess, const Diagrams& diagrams,
                                       const Cuts& cuts, const Collision& collision) {
    std::vector<Resonance> resonances;
    for (const Edge& edge : diagrams.edges) {
      if (!diagrams.is_propagator(edge) || !diagrams.is_s_channel(edge)) continue;
      const Particle& particle = model_[edge.particle];
      const bool resonates = can_resonate(edge, model_, cuts, collision);
      if (particle.width == 0 && (resonates || edge.is_decay)) {
        throw InputError(
            fmt::format("the cross section of '{}' diverges: {} can be on shell in it but has no width",
                        subprocess.name(model_), model_[particle.anti].name));
      }
      if (resonates || edge.is_decay) resonating_.insert(std::abs(particle.pdg));
      const Resonance resonance{edge.legs, particle.anti, edge.is_decay};
      const bool may_show = edge.is_decay || (particle.width > 0 && !edge.vetoed_on_shell &&
                                              particle.mass > cuts.rest_mass(edge.legs));
      if (may_show && std::ranges::count(resonances, resonance) == 0) resonances.push_back(resonance);
    }
    return resonances;
  }

  void add_subprocess(const Subprocess& subprocess, int tag_index, bool with_mirror) {
    Diagrams diagrams(subprocess, model_);
    Cuts cuts(problem_.config.run, diagrams, model_);
    if (!cuts.unmet().empty()) {
      unmet_ = cuts.unmet();
      return;
    }
    const Collision collision = collision_of(diagrams);
    const double threshold =
        std::max(cuts.least_mass(cuts.outgoing()), collision.masses[0] + collision.masses[1]);
    threshold_ = std::min(threshold_, threshold);
    energy_ = collision_energy(collision);
    if (threshold >= energy_) return;

    Flavours member{diagrams.legs, resonances_of(subprocess, diagrams, cuts, collision)};
    std::vector<std::size_t>& alike = by_fingerprint_[{tag_index, diagrams.fingerprint(model_)}];
    auto index = std::ranges::find_if(
        alike, [&](std::size_t i) { return problem_.groups[i].cuts.list() == cuts.list(); });
    if (index == alike.end()) {
      index = alike.insert(alike.end(), problem_.groups.size());
      problem_.groups.push_back(
          {subprocess.name(model_), tag_index, std::move(diagrams), std::move(cuts), collision});
    }
    add_member(problem_.groups[*index], member, subprocess.normalisation(model_));
    member.flipped = true;
    if (with_mirror) add_member(problem_.groups[*index], member, subprocess.normalisation(model_));
  }

  void add_member(SubprocessGroup& group, const Flavours& member, double normalisation) {
    std::array<std::uint32_t, 2> columns{};
    for (int side = 0; side < 2; ++side) {
      const int beam = member.flipped ? 1 - side : side;
      if (!problem_.beams[beam].has_pdf) continue;
      const Particle& parton = model_[member.legs[side]];
      const int pdg = problem_.beams[beam].pdg > 0 ? parton.pdg : model_[parton.anti].pdg;
      if (std::ranges::count(problem_.pdf->flavours, pdg) == 0) {
        throw InputError(fmt::format("the PDF {} has no {}; lpp{} = 0 makes that the beam itself",
                                     problem_.pdf_name, parton.name, beam + 1));
      }
      std::vector<int>& flavours = group.pdf_flavours[side];
      columns[side] = static_cast<std::uint32_t>(std::ranges::find(flavours, pdg) - flavours.begin());
      if (columns[side] == flavours.size()) flavours.push_back(pdg);
    }
    group.members.push_back(member);
    group.terms.push_back({normalisation, columns[0], columns[1]});
    ++terms_;
  }

  Problem& problem_;
  Model& model_;
  Progress& progress_;
  bool can_flip_;
  double energy_ = 0;
  double threshold_ = 0;
  std::size_t terms_ = 0;
  std::string unmet_, emptied_;
  std::set<int> resonating_;
  std::set<std::string> all_keys_;
  std::map<std::pair<int, std::uint64_t>, std::vector<std::size_t>> by_fingerprint_;
};

// Each is named by its smaller side, and those with the fewest legs come first, as they explain best.
std::vector<Pole> poles_of(const Diagrams& diagrams, const Model& model) {
  std::set<std::tuple<int, LegSet, double>> found;
  for (const Edge& edge : diagrams.edges) {
    if (!diagrams.is_propagator(edge) || model[edge.particle].width > 0) continue;
    const LegSet other_side = diagrams.all_legs() ^ edge.legs;
    const LegSet legs =
        !diagrams.is_s_channel(edge) && leg_count(other_side) < leg_count(edge.legs) ? other_side : edge.legs;
    found.emplace(leg_count(legs), legs, model[edge.particle].mass);
  }
  std::vector<Pole> poles;
  poles.reserve(found.size());
  for (const auto& [count, legs, mass] : found) poles.push_back({legs, mass * mass});
  return poles;
}

}  // namespace

Problem::Problem(GeneratorConfig settings, const Device& device, Progress& progress)
    : config(std::move(settings)) {
  if (!(config.accuracy >= 1e-5 && config.accuracy < 1))
    throw InputError("the accuracy must be from 1e-5 to below 1");
  if (!(config.overweight >= 0 && config.overweight < 1))
    throw InputError("the overweight share must be from 0 to below 1");
  config.parameters = with_widths_worked_out(config.parameters, device, progress);
  model = standard_model(config.parameters);
  const std::vector<Process> processes = parse_all(config.processes, model);
  beams = settle_beams(config.run, processes, model, progress);
  scales = scale_choice(config.run);

  std::optional<PdfSet> set;
  if (beams[0].has_pdf || beams[1].has_pdf) {
    set.emplace(pdf_choice(config.run, beams, progress));
    pdf = set->read(set->chosen_member());
    pdf_name = fmt::format("{}/{}", set->name(), set->chosen_member());
    for (Beam& beam : beams) beam.pdf_id = beam.has_pdf ? set->member_id(set->chosen_member()) : 0;
    if (config.parameters.alpha_s != Parameters{}.alpha_s)
      progress.note("alpha_s comes from the PDF, and not from the parameter 'as'");
  }
  if (config.run.flag("use_syst"))
    variations = variations_wanted(config.run, set ? &*set : nullptr, progress);

  Grouping grouping(*this, progress);
  for (std::size_t i = 0; i < processes.size(); ++i) {
    const int tag = processes[i].tag.value_or(static_cast<int>(i) + 1);
    if (std::ranges::count(tags, tag) == 0) tags.push_back(tag);
    grouping.add(processes[i], static_cast<int>(std::ranges::find(tags, tag) - tags.begin()));
  }
  grouping.require_some();
  grouping.settle_widths();
  for (SubprocessGroup& group : groups) group.poles = poles_of(group.diagrams, model);
}

}  // namespace femto::generate
