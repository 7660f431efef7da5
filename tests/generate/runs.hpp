#pragma once

// Short ways to set up a run and look at its events.

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "femto/core/text.hpp"
#include "femto/generate/generator.hpp"
#include "femto/generate/integrand/problem.hpp"
#include "support/support.hpp"

namespace femto::generate {

inline constexpr const char* fixed_scales = "fixed_ren_scale=T fixed_fac_scale=T";

/// `processes` are separated by semicolons, and `settings` are words of the form `name=value`.
inline GeneratorConfig configure(const std::string& processes, const std::string& settings = "",
                                 double accuracy = 0.01) {
  GeneratorConfig config{.accuracy = accuracy, .overweight = 0.01};
  for (const std::string_view process : split(processes, ";")) config.processes.emplace_back(trim(process));
  for (const std::string_view setting : split(settings))
    config.set(split(setting, "=")[0], split(setting, "=")[1]);
  return config;
}

/// The same for a model in a folder.
inline GeneratorConfig configure_in(const std::filesystem::path& model, const std::string& processes,
                                    const std::string& settings = "", double accuracy = 0.01) {
  GeneratorConfig config{.accuracy = accuracy, .overweight = 0.01};
  config.use_model(model.string());
  std::ranges::copy(configure(processes).processes, std::back_inserter(config.processes));
  for (const std::string_view setting : split(settings))
    config.set(split(setting, "=")[0], split(setting, "=")[1]);
  return config;
}

inline std::filesystem::path menagerie() { return test::data_file("generate/models/menagerie"); }
inline std::filesystem::path z_prime() { return test::data_file("../../examples/models/zprime"); }

inline Problem problem_of(const GeneratorConfig& config, const Device& device) {
  return {RunSetup(config, device, Progress::silent()), {}, device, Progress::silent()};
}

inline std::vector<Event> events_of(const Generator& generator, const EventRequest& request) {
  std::vector<Event> all;
  generator.generate(request,
                     [&](std::span<Event> events) { all.insert(all.end(), events.begin(), events.end()); });
  return all;
}

inline const EventParticle& outgoing(const Event& event, int pdg) {
  return *std::ranges::find_if(event.particles,
                               [&](const EventParticle& p) { return p.status > 0 && p.pdg == pdg; });
}

/// Expects that what enters the collision or a resonance leaves it: momentum, and each colour line.
inline void expect_well_formed(const Event& event) {
  std::map<int, Momentum> imbalance;
  std::map<std::pair<int, int>, int> open_lines;
  const auto book = [&](int vertex, int sign, const EventParticle& p) {
    imbalance[vertex] = imbalance[vertex] + static_cast<double>(sign) * p.momentum;
    if (p.colour != 0) open_lines[{vertex, p.colour}] += sign;
    if (p.anticolour != 0) open_lines[{vertex, p.anticolour}] -= sign;
  };
  for (int line = 1; const EventParticle& p : event.particles) {
    if (p.status != 1) book(p.status < 0 ? 1 : line, 1, p);
    if (p.status > 0) book(p.mothers[0], -1, p);
    ASSERT_LT(p.mothers[1], line++);
    ASSERT_NEAR(p.momentum.mass2(), p.mass * p.mass, 1e-9 * p.momentum.e * p.momentum.e);
    ASSERT_EQ(p.colour != 0, p.pdg == 21 || (p.pdg > 0 && p.pdg <= 6));
    ASSERT_EQ(p.anticolour != 0, p.pdg == 21 || (p.pdg < 0 && p.pdg >= -6));
    ASSERT_TRUE(p.colour == 0 || p.colour != p.anticolour);
  }
  for (const auto& [vertex, p] : imbalance) ASSERT_LT(std::abs(p.e) + std::sqrt(p.p2()), 1e-6);
  for (const auto& [line, count] : open_lines) ASSERT_EQ(count, 0);
}

}  // namespace femto::generate
