#pragma once

#include <array>
#include <string>
#include <vector>

#include "femto/core/four_vector.hpp"

namespace femto::generate {

/// A line of a Les Houches event.
struct EventParticle {
  int pdg = 0;
  int status = 1;                ///< -1 incoming, 1 outgoing, 2 a resonance
  std::array<int, 2> mothers{};  ///< counted from 1
  int colour = 0;
  int anticolour = 0;
  Momentum momentum{};
  double mass = 0;
  int helicity = 9;  ///< in the partons' centre-of-mass frame; 9 for unknown
};

struct Event {
  int process = 1;
  double weight = 0;
  double scale = 0;  ///< the factorisation scale, where a shower starts
  double alpha = 0;
  double alpha_s = 0;
  std::vector<EventParticle> particles;
  std::vector<double> variation_weights;

  friend void transfer(auto& message, Event& e) {
    message(e.process, e.weight, e.scale, e.alpha, e.alpha_s, e.particles, e.variation_weights);
  }
};

/// Other scales or another PDF, for which each event also gets a weight.
struct Variation {
  double renormalisation_factor = 1;
  double factorisation_factor = 1;
  std::string pdf;  ///< as `NAME/MEMBER`; empty for the run's own
  int pdf_id = 0;
};

struct Beam {
  int pdg = 2212;
  double energy = 0;
  bool has_pdf = true;
  int pdf_id = 0;
};

/// In picobarns.
struct CrossSection {
  double value = 0;
  double error = 0;
};

}  // namespace femto::generate
