#include "femto/generate/phase_space/kernels/rambo.hpp"

#include <numbers>

#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {

FEMTO_DEVICE void Rambo::operator()(Rows rows) const {
  const Real first_energy = (energy * energy + masses[0] * masses[0] - masses[1] * masses[1]) / (2 * energy);
  const Real beam = sqrt(square(first_energy) - masses[0] * masses[0]);
  store_momentum(rows, momenta, 0, {first_energy, 0, 0, beam});
  store_momentum(rows, momenta, 1, {energy - first_energy, 0, 0, -beam});
  if (legs == 3) return store_momentum(rows, momenta, 2, {energy, 0, 0, 0});

  // Independent, isotropic, massless momenta with the energy spectrum E exp(-E), which is that of -ln(u u').
  // A boost and a scaling then give their sum the right value, with a Jacobian that is the same for all
  // points.
  Vector p[max_legs];
  Vector total{0, 0, 0, 0};
  for (int leg = 2; leg < legs; ++leg) {
    const auto uniform = [&](int i) { return rows.load(uniforms[4 * (leg - 2) + i]); };
    const Real cosine = 2 * uniform(0) - 1;
    const Real sine = sqrt(1 - cosine * cosine);
    const Real phi = 2 * std::numbers::pi * uniform(1);
    p[leg] = -log(uniform(2) * uniform(3)) * Vector{1, sine * cos(phi), sine * sin(phi), cosine};
    total = total + p[leg];
  }
  const Real total_mass = sqrt(total.mass2());
  double mass_sum = 0;
  for (int leg = 2; leg < legs; ++leg) {
    p[leg] = energy / total_mass * boost_to_rest(p[leg], total, total_mass);
    mass_sum += masses[leg];
  }

  // Newton's method for the factor on the three-momenta that leaves room for the masses. The energy is convex
  // in it and this start lies above the root, so it converges from there. That is Minkowski's inequality: sum
  // sqrt((x p)^2 + m^2) is at least sqrt((x sum p)^2 + (sum m)^2).
  constexpr int newton_steps = 8;
  Real shrink = sqrt(Real(1 - mass_sum * mass_sum / (energy * energy)));
  for (int step = 0; step < (mass_sum > 0 ? newton_steps : 0); ++step) {
    Real excess = -energy;
    Real slope = 0;
    for (int leg = 2; leg < legs; ++leg) {
      const Real e = sqrt(square(shrink * p[leg].e) + masses[leg] * masses[leg]);
      excess += e;
      slope += shrink * square(p[leg].e) / e;
    }
    shrink -= excess / slope;
  }
  for (int leg = 2; leg < legs; ++leg) {
    Vector massive = shrink * p[leg];
    massive.e = sqrt(massive.p2() + masses[leg] * masses[leg]);
    store_momentum(rows, momenta, leg, massive);
  }
}
FEMTO_KERNEL(Rambo);

}  // namespace femto::generate
