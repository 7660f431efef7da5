#include "femto/cc/equations/amplitudes.hpp"

#include <cmath>

#include <fmt/format.h>

namespace femto::cc {

double Amplitudes::coupling(compute::Queue& queue) const {
  return std::sqrt(sum_of_products(queue, Doubles::force, Doubles::force) / holes_);
}

double Amplitudes::weight_of_doubles(compute::Queue& queue) const {
  return sum_of_products(queue, Doubles::amplitudes, Doubles::amplitudes) / holes_;
}

// To first order R = v + (H - E_ref) t. So t.v and t.R give H - E_ref in the two states, as a matrix
// ((0, c), (c, d)) whose lower eigenvalue is wanted.
double Amplitudes::variational_energy(compute::Queue& queue) {
  const double along_v = evaluate(queue, [] {}),
               squared = sum_of_products(queue, Doubles::amplitudes, Doubles::amplitudes);
  const double along_residual = sum_of_products(queue, Doubles::amplitudes, Doubles::residual);
  const double c = along_v / std::sqrt(squared), d = (along_residual - along_v) / squared;
  return d / 2 - std::hypot(d / 2, c);
}

std::string Amplitudes::describe(std::size_t number, const Iteration& iteration) const {
  return fmt::format("iteration {:3}  correlation energy {:16.10f}  residual {:.2e}  {:.3g} s", number,
                     iteration.energy, iteration.residual, iteration.seconds);
}

}  // namespace femto::cc
