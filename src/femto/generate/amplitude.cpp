#include "femto/generate/amplitude.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/amplitude/device_program.hpp"
#include "femto/generate/decays/widths.hpp"
#include "femto/generate/phase_space/kernels/physical.hpp"
#include "femto/generate/phase_space/kernels/rambo.hpp"
#include "femto/generate/phase_space/uniforms.hpp"

namespace femto::generate {

namespace {

void check_alpha_s(std::size_t row, double alpha_s) {
  if (!(alpha_s > 0 && std::isfinite(alpha_s)))
    throw RowError(row, fmt::format("alpha_s must be positive, not {}", alpha_s));
}

}  // namespace

struct Amplitude::State {
  Device device;
  std::vector<Particle> particles;
  double diagram_count;
  double alpha_s;
  DeviceProgram program;
};

Amplitude::Amplitude(const Device& device, const AmplitudeConfig& config, Progress& progress) {
  if (!config.parameters.scans.empty())
    throw InputError("only a cross section can be scanned; give each parameter one value");
  const Model model =
      model_for(with_widths_worked_out(config.parameters, device, progress), std::array{config.process});
  const std::vector<Subprocess> subprocesses = expand(parse_process(config.process, model), model, progress);
  try {
    if (subprocesses.size() > 1) {
      throw InputError(fmt::format(
          "an amplitude needs single particles, and this stands for {} subprocesses, such as '{}'",
          subprocesses.size(), subprocesses[0].name(model)));
    }
    const Diagrams diagrams(subprocesses[0], model);
    if (diagrams.empty())
      throw InputError("with these parameters, the couplings of all its diagrams are zero");
    for (const ParticleId leg : model.complex_masses ? diagrams.legs : std::vector<ParticleId>()) {
      if (model[leg].width > 0)
        throw InputError("in the complex-mass scheme " + model[leg].name +
                         " needs a width of 0, since it is external");
    }
    std::vector<Particle> particles(diagrams.legs.size());
    std::ranges::transform(diagrams.legs, particles.begin(), [&](ParticleId leg) { return model[leg]; });
    compute::Queue queue = device.queue();
    DeviceProgram program(queue,
                          compile(diagrams, model, {.normalisation = subprocesses[0].normalisation(model)}),
                          config.precision);
    state_ = std::make_shared<const State>(
        State{device, particles, diagrams.count(), config.parameters.alpha_s(), std::move(program)});
  } catch (const InputError& error) {
    throw InputError("process " + quote(config.process) + ": " + error.what());
  }
}

const std::vector<Particle>& Amplitude::particles() const { return state_->particles; }

double Amplitude::diagram_count() const { return state_->diagram_count; }

std::size_t Amplitude::points_per_batch() const {
  const std::size_t workers = state_->device.info().runs_on_host() ? state_->device.threads().size() : 256;
  return workers * 8 *
         std::clamp<std::size_t>(static_cast<std::size_t>(1e8 / state_->program.operations()), 1, 256);
}

std::vector<double> Amplitude::operator()(std::span<const double> points, Progress& progress) const {
  std::vector<double> squared(points.size() / (4 * particles().size()));
  evaluate(points, {}, squared, progress);
  return squared;
}

void Amplitude::evaluate(std::span<const double> points, std::span<const double> alpha_s,
                         std::span<double> squared, Progress& progress) const {
  const std::size_t columns = 4 * particles().size();
  if (points.size() != columns * squared.size())
    throw InputError(fmt::format("each point needs {} numbers", columns));
  if (!alpha_s.empty() && alpha_s.size() != squared.size())
    throw InputError("each point needs one value of alpha_s");
  for (std::size_t row = 0; row < alpha_s.size(); ++row) check_alpha_s(row, alpha_s[row]);
  compute::Queue queue = state_->device.queue();
  for (std::size_t first = 0; first < squared.size(); first += points_per_batch()) {
    progress.update("amplitudes", static_cast<double>(first) / static_cast<double>(squared.size()));
    const std::size_t rows = std::min(points_per_batch(), squared.size() - first);
    std::vector<double> transposed(rows * columns);
    for (std::size_t k = 0; k < columns; ++k) {
      for (std::size_t row = 0; row < rows; ++row)
        transposed[k * rows + row] = points[(first + row) * columns + k];
    }
    const auto momenta = queue.upload(transposed);
    const auto result = queue.allocate<double>(rows);
    const auto couplings = queue.upload(alpha_s.empty() ? alpha_s : alpha_s.subspan(first, rows));
    state_->program.run(queue, {momenta.view().address(), columns, rows, rows}, couplings, result,
                        state_->alpha_s);
    queue.download(result.view(), squared.subspan(first, rows));
  }
}

void Amplitude::operator()(compute::Queue& queue, Columns<const double> momenta, Span<double> squared,
                           Span<const double> alpha_s) const {
  if (momenta.count() != 4 * particles().size() || momenta.rows() != squared.size()) {
    throw std::invalid_argument("the momenta need four columns for each particle and a row for each result");
  }
  if (!alpha_s.empty() && alpha_s.size() != squared.size())
    throw InputError("each point needs one value of alpha_s");
  state_->program.run(queue, momenta, alpha_s, squared, state_->alpha_s);
}

void Amplitude::check(compute::Queue& queue, Columns<const double> momenta,
                      Span<const double> alpha_s) const {
  if (momenta.count() != 4 * particles().size() || (!alpha_s.empty() && alpha_s.size() != momenta.rows()))
    throw std::invalid_argument("the momenta need four columns for each particle and a row for each alpha_s");
  const auto first = queue.upload(std::vector<std::uint64_t>{momenta.rows()});
  FindUnphysical find{.momenta = momenta, .alpha_s = alpha_s, .first = first};
  std::ranges::transform(particles(), find.masses, &Particle::mass);
  queue.launch(momenta.rows(), find);
  const std::size_t row = queue.download(first)[0];
  if (row == momenta.rows()) return;
  std::vector<double> point(momenta.count());
  for (std::size_t k = 0; k < point.size(); ++k) point[k] = queue.download(momenta[k].slice(row, 1))[0];
  try {
    check_momenta(point, particles());
  } catch (const RowError& error) {
    throw RowError(row, error.cause());
  }
  if (!alpha_s.empty()) check_alpha_s(row, queue.download(alpha_s.slice(row, 1))[0]);
}

compute::Matrix<double> Amplitude::random_points(compute::Queue& queue, double energy, std::uint64_t seed,
                                                 std::uint64_t first, std::size_t count) const {
  if (!(energy <= 1e12)) throw InputError(fmt::format("the energy, {} GeV, must be at most 1e12", energy));
  Rambo rambo{.energy = energy, .legs = static_cast<int>(particles().size())};
  double outgoing_mass = 0;
  for (int leg = 0; leg < rambo.legs; ++leg) {
    rambo.masses[leg] = particles()[leg].mass;
    if (leg >= 2) outgoing_mass += rambo.masses[leg];
  }
  if (rambo.legs == 3) rambo.energy = outgoing_mass;
  const double threshold = std::max(rambo.masses[0] + rambo.masses[1], rambo.legs == 3 ? 0 : outgoing_mass);
  if (!(rambo.energy > threshold))
    throw InputError(
        fmt::format("the energy, {} GeV, is below the threshold of {:.6g} GeV", rambo.energy, threshold));

  const auto uniforms =
      draw_uniforms(queue, {.seed = seed, .first = first}, count, 0, 4 * (particles().size() - 2));
  compute::Matrix<double> momenta(queue, count, 4 * particles().size());
  rambo.uniforms = uniforms;
  rambo.momenta = momenta;
  queue.launch(count, rambo);
  return momenta;
}

}  // namespace femto::generate
