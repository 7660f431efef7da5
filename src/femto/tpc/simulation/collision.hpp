#pragma once

#include "femto/tpc/simulation.hpp"
#include "femto/tpc/simulation/gas_dice.hpp"

namespace femto::tpc {

struct Position {
  double x, y, z;
};

struct Birth {
  ParticleKind kind;
  int pdg, charge;
  double mass;
  double decay_length;  ///< cτ; 0 for a stable particle
  Position vertex;
  double pt, phi, eta;
};

/// Electrons that are set free in one place by no track.
struct Deposit {
  Position position;
  int electrons;
};

struct Collision {
  std::vector<Birth> particles;
  std::vector<Deposit> deposits;
};

Collision make_collision(const Detector& detector, const SimulationConfig& config, GasDice& dice);

}  // namespace femto::tpc
