#include "femto/generate/amplitude/widths.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include <fmt/format.h>

#include "femto/core/four_vector.hpp"
#include "femto/generate/amplitude/device_program.hpp"

namespace femto::generate {
namespace {

// |M|^2 of a decay at rest, given the products' momenta at each point.
std::vector<double> squared_decay(const Subprocess& decay, const Diagrams& diagrams, const Model& model,
                                  const std::vector<std::vector<Momentum>>& points, double alpha_s,
                                  compute::Queue& queue) {
  const std::size_t rows = points.size(), columns = 4 * diagrams.legs.size();
  std::vector<double> values(rows * columns);
  for (std::size_t row = 0; row < rows; ++row) {
    values[row] = model[decay.incoming[0]].mass;
    for (std::size_t column = 4; const Momentum& p : points[row]) {
      for (const double component : {p.e, p.x, p.y, p.z}) values[column++ * rows + row] = component;
    }
  }
  const auto momenta = queue.upload(values);
  const auto squared = queue.allocate<double>(rows);
  const DeviceProgram program(queue, compile(diagrams, model, {.normalisation = decay.normalisation(model)}));
  program.run(queue, {momenta.view().address(), columns, rows, rows}, {}, squared, alpha_s);
  return queue.download(squared);
}

// Two particles back to back in the rest frame of `mass`, with the first at this angle to the z axis.
std::vector<Momentum> back_to_back(double mass, double first, double second, double cosine) {
  const double energy = (mass * mass + first * first - second * second) / (2 * mass);
  const double momentum = std::sqrt(std::max(energy * energy - first * first, 0.0));
  const double x = momentum * std::sqrt(1 - cosine * cosine), z = momentum * cosine;
  return {{energy, x, 0, z}, {mass - energy, -x, 0, -z}};
}

double rest_mass_of(const std::vector<Product>& products, const Model& model) {
  double sum = 0;
  for (const Product& product : products) sum += model[product.particle].mass;
  return sum;
}

// A line that can be on its mass shell makes a cascade, which the decays into two have counted.
Diagrams without_cascades(Subprocess decay, const Model& model) {
  const Diagrams all(decay, model);
  for (const Edge& edge : all.edges) {
    if (!all.is_propagator(edge)) continue;
    const double mass = model[edge.particle].mass;
    const double spectator = model[all.legs[lowest_leg(all.all_legs() ^ 1 ^ edge.legs)]].mass;
    if (mass + spectator > rest_mass_of(decay.products, model) && mass + spectator < model[all.legs[0]].mass)
      decay.filter.forbidden.push_back(edge.particle);
  }
  return {decay, model};
}

// Gamma = 1/(64 pi^3 M^2) int |M|^2 |p_1*| |p_3| dm_12 dcos(theta_1*), where a star is in the rest frame of
// the first two (Review of Particle Physics, "Kinematics"). No line resonates, so a plain grid is enough. Its
// points crowd towards the ends of both ranges, where the integrand has square roots and the flanks of peaks.
double three_body_width(const Subprocess& decay, const Model& model, double alpha_s, compute::Queue& queue) {
  using std::numbers::pi;
  constexpr int steps = 96;
  const double mass = model[decay.incoming[0]].mass;
  if (rest_mass_of(decay.products, model) >= mass) return 0;
  const Diagrams diagrams = without_cascades(decay, model);
  if (diagrams.empty()) return 0;

  const double first = model[diagrams.legs[1]].mass, second = model[diagrams.legs[2]].mass,
               third = model[diagrams.legs[3]].mass, room = mass - first - second - third;
  std::vector<std::vector<Momentum>> points;
  std::vector<double> measures;
  for (int i = 0; i < steps; ++i) {
    const double u = pi * (i + 0.5) / steps, pair_mass = first + second + room * (1 - std::cos(u)) / 2;
    const std::vector<Momentum> outer = back_to_back(mass, pair_mass, third, 1);
    for (int j = 0; j < steps; ++j) {
      const double v = pi * (j + 0.5) / steps;
      const std::vector<Momentum> inner = back_to_back(pair_mass, first, second, std::cos(v));
      points.push_back({boost_from_rest(inner[0], outer[0], pair_mass),
                        boost_from_rest(inner[1], outer[0], pair_mass), outer[1]});
      measures.push_back(std::sqrt(inner[0].p2() * outer[1].p2()) * room / 2 * std::sin(u) * std::sin(v) *
                         std::pow(pi / steps, 2));
    }
  }
  const std::vector<double> squared = squared_decay(decay, diagrams, model, points, alpha_s, queue);
  return std::inner_product(squared.begin(), squared.end(), measures.begin(), 0.0) /
         (64 * std::pow(pi, 3) * mass * mass);
}

double three_body_width(ParticleId parent, const Model& model, double alpha_s, compute::Queue& queue) {
  std::vector<ParticleId> species;
  for (ParticleId id = 0; id < std::ssize(model.particles); ++id) {
    if (model[id].mass > 0 || model[id].spin != Spin::vector) species.push_back(id);
  }
  double width = 0;
  for (auto a = species.begin(); a != species.end(); ++a) {
    for (auto b = a; b != species.end(); ++b) {
      for (auto c = b; c != species.end(); ++c) {
        if (model[*a].charge_thirds + model[*b].charge_thirds + model[*c].charge_thirds ==
            model[parent].charge_thirds)
          width += three_body_width({{parent}, {{*a}, {*b}, {*c}}}, model, alpha_s, queue);
      }
    }
  }
  return width;
}

}  // namespace

// Gamma = |M|^2 |p|/(8 pi M^2).
double two_body_width(const Subprocess& decay, const Model& model, double alpha_s, compute::Queue& queue) {
  const double mass = model[decay.incoming[0]].mass;
  if (rest_mass_of(decay.products, model) >= mass) return 0;
  const Diagrams diagrams(decay, model);
  if (diagrams.empty()) return 0;
  const std::vector<Momentum> point =
      back_to_back(mass, model[diagrams.legs[1]].mass, model[diagrams.legs[2]].mass, 1);
  return squared_decay(decay, diagrams, model, {point}, alpha_s, queue)[0] * point[0].z /
         (8 * std::numbers::pi * mass * mass);
}

double two_body_width(ParticleId parent, const Model& model, double alpha_s, compute::Queue& queue) {
  double width = 0;
  for (ParticleId first = 0; first < std::ssize(model.particles); ++first) {
    for (ParticleId second = first; second < std::ssize(model.particles); ++second)
      width += two_body_width({{parent}, {{first}, {second}}}, model, alpha_s, queue);
  }
  return width;
}

Parameters with_widths_worked_out(Parameters parameters, const Device& device, Progress& progress) {
  if (parameters.automatic_widths.empty()) return parameters;
  compute::Queue queue = device.queue();
  // The lightest come first, since the others decay through them.
  std::vector<int> codes(parameters.automatic_widths.begin(), parameters.automatic_widths.end());
  std::ranges::stable_sort(codes, {}, [&](int pdg) { return parameters.mass(pdg); });
  parameters.automatic_widths.clear();
  for (const int pdg : codes) {
    const Model model = standard_model(parameters);
    const ParticleId parent = *model.find(pdg);
    const double width = two_body_width(parent, model, parameters.alpha_s, queue) +
                         three_body_width(parent, model, parameters.alpha_s, queue);
    parameters.widths[pdg] = width;
    progress.note(fmt::format("the width of {} from its decays is {:.7g} GeV", model[parent].name, width));
  }
  return parameters;
}

}  // namespace femto::generate
