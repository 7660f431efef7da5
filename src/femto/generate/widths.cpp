#include "femto/generate/widths.hpp"

#include <algorithm>

#include "femto/core/error.hpp"
#include "femto/generate/decays/widths.hpp"

namespace femto::generate {

std::vector<ParticleWidth> find_widths(const Device& device, Parameters& parameters,
                                       const std::vector<std::string>& particles, Progress& progress) {
  if (!parameters.scans.empty())
    throw InputError("only a cross section can be scanned; give each parameter one value");
  std::vector<ParticleId> parents;
  const Model names = parameters.spectrum();
  for (const std::string& name : particles) {
    for (const ParticleId id : look_up(name, names)) {
      if (std::ranges::count(parents, id) > 0 ||
          (name == "all" && (names[id].pdg < 0 || names[id].mass == 0)))
        continue;
      parents.push_back(id);
      parameters.automatic_widths.insert(std::abs(names[id].pdg));
    }
  }
  // Each width would otherwise be reported twice.
  struct Quiet : Progress {
    explicit Quiet(Progress& to) : outer(to) {}
    void update(std::string_view task, double done) override { outer.update(task, done); }
    Progress& outer;
  } quiet(progress);
  compute::Queue queue = device.queue();
  const Model model = model_for_widths(parameters, queue, quiet);

  std::vector<ParticleWidth> all;
  for (const ParticleId parent : parents) {
    const Particle& particle = model[parent];
    all.push_back({particle.name, particle.pdg, particle.mass, particle.width});
    for (const auto& [ratio, products] : parameters.decay_tables[std::abs(particle.pdg)]) {
      ParticleWidth::Mode mode{.width = ratio * particle.width};
      for (const int pdg : products) {
        const Particle& product =
            particle.pdg > 0 ? model[*model.find(pdg)] : model[model[*model.find(pdg)].anti];
        mode.products.push_back(product.name), mode.pdgs.push_back(product.pdg);
      }
      all.back().modes.push_back(std::move(mode));
    }
  }
  return all;
}

}  // namespace femto::generate
