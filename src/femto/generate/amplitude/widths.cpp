#include "femto/generate/amplitude/widths.hpp"

#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "femto/generate/amplitude/device_program.hpp"

namespace femto::generate {
namespace {

double partial_width(const Model& model, ParticleId parent, ParticleId first, ParticleId second,
                     double alpha_s, compute::Queue& queue) {
  const double mass = model[parent].mass;
  if (model[first].mass + model[second].mass >= mass) return 0;
  const Subprocess decay{.incoming = {parent}, .products = {{first}, {second}}};
  const Diagrams diagrams(decay, model);
  if (diagrams.empty()) return 0;

  const double energy =
      (mass * mass + std::pow(model[first].mass, 2) - std::pow(model[second].mass, 2)) / (2 * mass);
  const double momentum = std::sqrt(energy * energy - std::pow(model[first].mass, 2));
  const auto point = queue.upload(
      std::vector<double>{mass, 0, 0, 0, energy, 0, 0, momentum, mass - energy, 0, 0, -momentum});
  const auto squared = queue.allocate<double>(1);
  const DeviceProgram program(queue, compile(diagrams, model, {.normalisation = decay.normalisation(model)}));
  program.run(queue, {point.view().address(), point.size(), 1, 1}, {}, squared, alpha_s);
  return queue.download(squared)[0] * momentum / (8 * std::numbers::pi * mass * mass);
}

}  // namespace

Parameters with_widths_worked_out(Parameters parameters, const Device& device, Progress& progress) {
  if (parameters.automatic_widths.empty()) return parameters;
  const Model model = standard_model(parameters);
  compute::Queue queue = device.queue();
  for (const int pdg : std::exchange(parameters.automatic_widths, {})) {
    const std::optional<ParticleId> parent = model.find(pdg);
    if (!parent) continue;
    double width = 0;
    for (ParticleId first = 0; first < std::ssize(model.particles); ++first) {
      for (ParticleId second = first; second < std::ssize(model.particles); ++second) {
        width += partial_width(model, *parent, first, second, parameters.alpha_s, queue);
      }
    }
    parameters.widths[pdg] = width;
    progress.note(
        fmt::format("the width of {} from its two-body decays is {:.7g} GeV", model[*parent].name, width));
  }
  return parameters;
}

}  // namespace femto::generate
