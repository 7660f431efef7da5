#pragma once

#include "femto/compute/view.hpp"
#include "femto/generate/model/legs.hpp"

namespace femto::generate {

/// Points spread over the phase space of a collision at rest (Kleiss, Stirling and Ellis), evenly if it is
/// massless.
struct Rambo {
  double energy;
  int legs;
  double masses[max_legs];
  compute::Columns<const double> uniforms;  ///< four for each outgoing particle
  compute::Columns<double> momenta;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate
