#include "femto/generate/cards/setup.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/cards/commands.hpp"
#include "femto/generate/cards/defaults.hpp"
#include "femto/generate/cards/systematics.hpp"
#include "femto/generate/decays/widths.hpp"

namespace femto::generate {
namespace {

// A card that changes a mass leaves the width, as in MadGraph. That is harmless for a small change, but after
// a large one a decay chain would give many times the cross section of its production. With a UFO model,
// users take the width as an input and scale the sample to a cross section of their own.
void check_widths(const Process& process, const RunSetup& setup, compute::Queue& queue, Progress& progress) {
  constexpr double most_ratio = 2;
  const Parameters& parameters = setup.config.parameters;
  for (const Process& decay : process.decays) {
    check_widths(decay, setup, queue, progress);
    for (const ParticleId parent : decay.incoming[0]) {
      const Particle& particle = setup.model[parent];
      if (parameters.stated.contains(CardEntry::width(particle.pdg)) || particle.width == 0) continue;
      const double sum =
          total_of(WidthCalculator(setup.model, parameters.alpha_s(), particle.mass, queue).two_body(parent));
      if (sum < most_ratio * particle.width) continue;
      const std::string cause = fmt::format(
          "{} has the built-in width of {:.4g} GeV, but at a mass of {} GeV its decays add up to "
          "{:.4g} GeV; set its width, or make it 'auto'",
          particle.name, particle.width, particle.mass, sum);
      if (parameters.theory->is_built_in()) throw InputError(cause);
      progress.warn(cause);
    }
  }
}

// A vertex that only a reweighting point has must be in the list of diagrams too.
void list_vertices_of_points(RunSetup& setup) {
  for (const ModelPoint& point : setup.points) {
    if (point.model.presence.size() != setup.model.presence.size())
      throw InputError("the reweighting point " + quote(point.name) +
                       " changes how a coupling runs with alpha_s");
    for (std::size_t vertex = 0; vertex < point.model.presence.size(); ++vertex) {
      Model::Presence& own = setup.model.presence[vertex];
      if (point.model.presence[vertex] == Model::Presence::live)
        own = std::max(own, Model::Presence::vanishing);
    }
  }
}

std::array<Beam, 2> beams_of(const RunCard& card, const Process& process, const Model& model) {
  constexpr double proton_mass = 0.938;
  std::array<Beam, 2> beams;
  const bool has_pdf = card.beams[0].type != 0 || card.beams[1].type != 0;
  for (int side = 0; side < 2; ++side) {
    const Particle& entering = model[process.incoming[side][0]];
    const RunCard::BeamSettings& beam = card.beams[side];
    beams[side] = {beam.is_hadron() ? 2212 * beam.type : entering.pdg, beam.energy, beam.type != 0};
    const double mass = beam.is_hadron() ? proton_mass : entering.mass;
    if (beams[side].energy < mass)
      throw InputError(fmt::format("ebeam{} is below the mass of the beam's particle", side + 1));
    if (has_pdf && beams[side].energy < 10 * mass) {
      throw InputError(fmt::format(
          "with a PDF the beams' masses are neglected, so ebeam{} must be at least {:.3g} GeV; for "
          "a fixed target, give the energies in the centre-of-mass frame",
          side + 1, 10 * mass));
    }
  }
  return beams;
}

// The name, id or path of the PDF set that the beams share; empty if they have none.
std::string pdf_choice(const RunCard& card) {
  std::set<std::string> labels;
  for (const RunCard::BeamSettings& beam : card.beams) {
    const std::string label = to_lower(beam.pdf_label);
    if (is_one_of(label, "eva iww edff chff") ||
        (!beam.is_hadron() && label.ends_with("ll") && label != "isronlyll")) {
      throw InputError(
          fmt::format("pdlabel = {}: of the kinds of radiation from a beam, femto can honour only isronlyll",
                      quote(label)));
    }
    if (beam.is_hadron() && label != "isronlyll") labels.insert(beam.pdf_label);
  }
  if (labels.size() > 1)
    throw InputError("pdlabel1 and pdlabel2 differ, but both beams must have the same PDF");
  if (labels.empty()) return "";
  const std::string label = to_lower(*labels.begin());
  if (label == "lhapdf" && card.lhaid.starts_with('$')) {
    throw InputError(
        fmt::format("lhaid is the placeholder {}; give the PDF's id with --set lhaid=N", quote(card.lhaid)));
  }
  return label == "lhapdf"    ? card.lhaid
         : label == "nn23lo1" ? PdfSet::builtin_name
         : label == "nn23lo"  ? "NNPDF23_lo_as_0119_qed"
         : label == "nn23nlo" ? "NNPDF23_nlo_as_0119_qed"
                              : *labels.begin();
}

void load_pdf(RunSetup& setup, Progress& progress) {
  const RunCard& card = setup.config.run;
  std::optional<PdfSet> set;
  if (const std::string choice = pdf_choice(card); !choice.empty()) {
    set.emplace(choice);
    setup.pdf = set->read(set->chosen_member());
    setup.pdf_name = fmt::format("{}/{}", set->name(), set->chosen_member());
    for (Beam& beam : setup.beams) beam.pdf_id = beam.has_pdf ? set->member_id(set->chosen_member()) : 0;
    if (setup.config.parameters.theory->is_built_in() &&
        setup.config.parameters.alpha_s() != Parameters().alpha_s())
      progress.warn("alpha_s comes from the PDF, and not from the parameter 'as'");
    if (choice != card.lhaid && parse_integer(card.lhaid) && card.lhaid != RunCard().lhaid)
      progress.warn("lhaid has no effect unless pdlabel = lhapdf");
  }
  if (card.use_syst) setup.variations = variations_wanted(card, set ? &*set : nullptr, progress);
}

}  // namespace

RunSetup::RunSetup(GeneratorConfig settings, const Device& device, Progress& progress)
    : config(std::move(settings)) {
  Obstacles& obstacles = config.obstacles;
  obstacles.attempt([&] { config.run.require_usable(); });
  if (!(config.accuracy >= 1e-5 && config.accuracy < 1))
    obstacles.add("the accuracy must be from 1e-5 to below 1");
  if (!(config.overweight >= 0 && config.overweight < 1))
    obstacles.add("the overweight share must be from 0 to below 1");

  if (config.parameters.complex_mass_scheme) config.run.zero_width_t_channel = false;
  const bool has_model = !config.parameters.model_name.empty() && obstacles.attempt([&] {
    if (!config.parameters.scans.empty())
      throw InputError("the parameters have a scan, which needs a run for each of its points");
    obstacles.attempt([&] { points = model_points(config, device, progress); });
    config.parameters = with_widths_worked_out(config.parameters, device, progress);
    model = model_of_run(config, config.parameters);
    list_vertices_of_points(*this);
  });
  for (const std::string& entry : has_model ? config.processes : std::vector<std::string>{}) {
    obstacles.attempt([&] {
      if (!define_if_label(entry, model)) processes.push_back(parse_process(entry, model));
    });
  }
  compute::Queue queue = device.queue();
  for (const Process& process : processes)
    obstacles.attempt([&] { check_widths(process, *this, queue, progress); });
  if (processes.empty() && obstacles.empty())
    obstacles.add("no process is given; one is written as \"p p > t t~\"");

  const bool is_settled = !processes.empty() && obstacles.attempt([&] {
    settle_defaults(config.run, processes, model, progress);
    beams = beams_of(config.run, processes[0], model);
  });
  obstacles.attempt([&] { load_pdf(*this, progress); });
  if (!is_settled) obstacles.raise();
}

}  // namespace femto::generate
