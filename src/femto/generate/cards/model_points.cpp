#include "femto/generate/cards/model_points.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/decays/widths.hpp"
#include "femto/generate/model/ties.hpp"

namespace femto::generate {
namespace {

// A peak 1/((p^2 - M^2)^2 + M^2 Gamma^2) has the area pi/(M Gamma).
void widen_narrow_peaks(Model& model) {
  for (Particle& particle : model.particles) {
    const double least = least_relative_width * particle.mass;
    if (particle.width == 0 || particle.width >= least) continue;
    particle.pole_factor = std::sqrt(least / particle.width);
    particle.width = least;
  }
}

void zero_external_widths(const Process& process, const Model& names, Parameters& parameters) {
  for (const Choices& choices : process.outgoing) {
    for (const ParticleId id : choices) {
      const auto decays_it = [&](const Process& decay) {
        return std::ranges::count(decay.incoming[0], id) > 0;
      };
      if (std::ranges::none_of(process.decays, decays_it))
        parameters.stated[CardEntry::width(names[id].pdg)] = 0;
    }
  }
  for (const Choices& choices : process.incoming.size() == 2 ? process.incoming : std::vector<Choices>()) {
    for (const ParticleId id : choices) parameters.stated[CardEntry::width(names[id].pdg)] = 0;
  }
  for (const Process& decay : process.decays) zero_external_widths(decay, names, parameters);
}

Parameters with_settings(Parameters parameters, const ReweightPoint& point) {
  for (const auto& [name, value] : point.settings) {
    const std::optional<CardEntry> entry = parameters.entry_named(name);
    if (!entry)
      throw InputError("the model has no parameter " + quote(name) + suggest(name, parameters.names()));
    value == follows_its_leader ? void(parameters.stated.erase(*entry)) : parameters.set_entry(*entry, value);
    // A gridpack has the table that was worked out for the run, which a point must not take for a card's.
    if (entry->is_width() && parameters.automatic_widths.contains(entry->code[0]))
      parameters.decay_tables.erase(entry->code[0]);
  }
  for (const auto& [pdg, modes] : point.decay_tables)
    modes.empty() ? void(parameters.decay_tables.erase(pdg)) : void(parameters.decay_tables[pdg] = modes);
  return parameters;
}

std::vector<ReweightPoint> with_scans_spelt_out(const GeneratorConfig& config) {
  std::vector<ReweightPoint> all;
  for (const ReweightPoint& point : config.reweighting) {
    const Parameters parameters = with_settings(config.parameters, point);
    for (int number = 1; const auto& values : parameters.scan_points()) {
      ReweightPoint& added = all.emplace_back(point);
      if (!values.empty()) added.name += fmt::format("_{}", number++);
      for (auto& [name, value] : added.settings) {
        if (const CardEntry entry = *parameters.entry_named(name); values.contains(entry))
          value = fmt::format("{}", values.at(entry));
      }
      if (all.size() > ReweightPoint::most)
        throw InputError(
            fmt::format("there are too many reweighting points: the limit is {}", ReweightPoint::most));
    }
  }
  return all;
}

}  // namespace

Model model_of_run(const GeneratorConfig& config, Parameters parameters) {
  // In the complex-mass scheme the couplings have the widths too, so those of external particles must go
  // first.
  Model names = parameters.complex_mass_scheme ? parameters.spectrum() : Model();
  for (const std::string& entry :
       parameters.complex_mass_scheme ? config.processes : std::vector<std::string>()) {
    if (!define_if_label(entry, names)) zero_external_widths(parse_process(entry, names), names, parameters);
  }
  std::vector<std::string> entries = config.processes;
  entries.insert(entries.end(), config.madspin.decays.begin(), config.madspin.decays.end());
  Model model = model_for(parameters, entries);
  widen_narrow_peaks(model);
  return model;
}

std::vector<ModelPoint> model_points(GeneratorConfig& config, const Device& device, Progress& progress) {
  config.reweighting = with_scans_spelt_out(config);
  std::vector<ModelPoint> points;
  std::set<std::string> names;
  for (ReweightPoint& point : config.reweighting) {
    progress.update("reweighting points",
                    static_cast<double>(points.size()) / static_cast<double>(config.reweighting.size()));
    if (point.name.empty() || point.name.find_first_of("<>&\"' \t\n") != std::string::npos ||
        parse_integer(point.name))
      throw InputError(
          "the name of a reweighting point must be one word with no quotes, < > or &, and no number, "
          "unlike " +
          quote(point.name));
    if (!names.insert(point.name).second)
      throw InputError("two reweighting points have the name " + quote(point.name));
    for (const int pdg : config.parameters.automatic_widths)
      point.settings.emplace(point.settings.begin(), fmt::format("decay {}", pdg), "auto");
    ModelPoint& added =
        points.emplace_back(ModelPoint{point.name, "", with_settings(config.parameters, point)});
    if (added.parameters.alpha_s() != config.parameters.alpha_s())
      throw InputError("the reweighting point " + quote(point.name) +
                       " changes alpha_s; use_syst varies that");
    for (const auto& [name, value] : point.settings) {
      if (value == follows_its_leader) continue;
      const CardEntry entry = *config.parameters.entry_named(name);
      added.changes += fmt::format("set param_card {} {} {} # {}\n", entry.block, fmt::join(entry.code, " "),
                                   value, config.parameters.name_of(entry));
    }
    added.parameters = with_widths_worked_out(added.parameters, device, Progress::silent());
    added.model = model_of_run(config, added.parameters);
  }
  return points;
}

}  // namespace femto::generate
