#include "femto/generate/amplitude.hpp"

#include <cmath>

#include "c/interface.hpp"
#include "femto/core/text.hpp"

struct femto_amplitude {
  femto::generate::Amplitude amplitude;
};

namespace femto::c {
namespace {

// Blanks may stand around an equals sign, and also between assignments.
void apply_settings(std::string_view settings, generate::Parameters& parameters) {
  for (settings = trim(settings); !settings.empty();) {
    const std::size_t equals = settings.find('=');
    const auto names = split(settings.substr(0, equals), " \t\r\n,;");
    if (names.empty() && equals == std::string_view::npos) return;
    if (names.size() != 1 || equals == std::string_view::npos)
      throw InputError("settings are name=value, unlike " + quote(settings));
    settings = trim(settings.substr(equals + 1));
    const std::string_view value = settings.substr(0, settings.find_first_of(" \t\r\n,;"));
    if (!parameters.set(names[0], value))
      throw InputError("unknown parameter " + quote(names[0]) + suggest(names[0], parameters.names()));
    settings.remove_prefix(value.size());
  }
}

void evaluate_points(const generate::Amplitude& amplitude, std::size_t count, const double* momenta,
                     const double* alpha_s, double* squared) {
  const std::span points(momenta, count * 4 * amplitude.particles().size());
  try {
    check_momenta(points, amplitude.particles());
    amplitude.evaluate(points, {alpha_s, alpha_s != nullptr ? count : 0}, {squared, count});
    for (std::size_t row = 0; row < count; ++row) {
      if (!std::isfinite(squared[row]))
        throw RowError(row, "the amplitude is singular here: a propagator is on its pole");
    }
  } catch (const RowError& error) {
    // Counted from 1, which is unambiguous between C and Fortran.
    throw InputError("point " + std::to_string(error.row() + 1) + " of " + std::to_string(count) + ": " +
                     error.cause());
  }
}

}  // namespace
}  // namespace femto::c

femto_status femto_amplitude_create(femto_device* device, const char* process, const char* param_card,
                                    const char* settings, femto_amplitude** amplitude) {
  return femto::c::guarded([&] {
    femto::c::require(amplitude, "amplitude");
    *amplitude = nullptr;
    femto::c::require(process, "process");
    femto::generate::AmplitudeConfig config{.process = process};
    if (param_card != nullptr && *param_card != 0) config.parameters.read_card(param_card);
    if (settings != nullptr) femto::c::apply_settings(settings, config.parameters);
    *amplitude = new femto_amplitude{{femto::c::queues_of(device).device(), config}};
  });
}

int femto_amplitude_particles(const femto_amplitude* amplitude) {
  return amplitude != nullptr ? static_cast<int>(amplitude->amplitude.particles().size()) : 0;
}

femto_status femto_amplitude_describe(const femto_amplitude* amplitude, int* pdg, double* mass) {
  return femto::c::guarded([&] {
    femto::c::require(amplitude, "amplitude");
    for (const femto::generate::Particle& particle : amplitude->amplitude.particles()) {
      if (pdg != nullptr) *pdg++ = particle.pdg;
      if (mass != nullptr) *mass++ = particle.mass;
    }
  });
}

femto_status femto_amplitude_evaluate(const femto_amplitude* amplitude, int64_t points, const double* momenta,
                                      const double* alpha_s, double* squared) {
  return femto::c::guarded([&] {
    femto::c::require(amplitude, "amplitude");
    if (points < 0) throw femto::InputError("the number of points is negative");
    if (points == 0) return;
    femto::c::require(momenta, "momenta");
    femto::c::require(squared, "squared");
    femto::c::evaluate_points(amplitude->amplitude, points, momenta, alpha_s, squared);
  });
}

void femto_amplitude_free(femto_amplitude* amplitude) { delete amplitude; }
