#pragma once

#include <array>
#include <vector>

#include "femto/generate/amplitude/program.hpp"
#include "femto/generate/sampling/problem.hpp"

namespace femto::generate {

struct PartonLevel {
  const Flavours& flavours;
  Helicities helicities;
  Flow flow;
  std::array<Momentum, max_legs> momenta{};
};

/// The lines of a Les Houches event: colour tags, and every resonance within `bw_cutoff` widths of its pole
/// that the colour flow and the resonances nearer their poles allow.
std::vector<EventParticle> event_record(const PartonLevel& partons, const Model& model, double bw_cutoff);

}  // namespace femto::generate
