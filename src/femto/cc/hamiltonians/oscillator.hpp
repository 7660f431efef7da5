#pragma once

// The basis of the harmonic oscillator, with radial functions that are positive near the origin.

#include "femto/cc/hamiltonians/coupled_operator.hpp"

namespace femto::cc {

inline constexpr int max_emax = 18;
/// The nucleon's Compton wavelength squared, in fm^2, from hbar c = 197.32705 MeV fm and its mass in MeV.
inline constexpr double nucleon_mass = 938.91897,
                        compton_squared = 197.32705 * 197.32705 / (nucleon_mass * nucleon_mass);

/// b^2 in fm^2, for an hbar omega in MeV.
constexpr double oscillator_length_squared(double hw) { return compton_squared * nucleon_mass / hw; }

/// One nucleon's orbits by rising 2n + l, then l, then j, as files without indices number them.
std::vector<Orbit> oscillator_orbits(int emax, bool of_protons);
/// Those of the protons, and then those of the neutrons.
std::shared_ptr<const CoupledPairs> oscillator_pairs(int emax);

/// In units of hbar omega: p^2/2m as the one-body part, and -p1.p2/m as the two-body part.
CoupledOperator oscillator_momenta(const std::shared_ptr<const CoupledPairs>& pairs);

}  // namespace femto::cc
