#pragma once

#include "femto/compute/view.hpp"
#include "femto/generate/model/legs.hpp"

namespace femto::generate {

/// RAMBO (Kleiss, Stirling and Ellis, Comput. Phys. Commun. 40, 359 (1986)): points spread over the phase
/// space of a collision at rest, evenly if it is massless. With masses they would need a weight, which is not
/// computed.
struct Rambo {
  double energy;
  int legs;
  double masses[max_legs];
  compute::Columns<const double> uniforms;  ///< four for each outgoing particle
  compute::Columns<double> momenta;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate
