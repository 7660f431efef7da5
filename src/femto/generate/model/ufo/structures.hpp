#pragma once

// A model's texts for Lorentz structures and propagators, as polynomials. These throw `InputError` with the
// file, the line and the cause.

#include <span>

#include "femto/generate/model/lorentz.hpp"
#include "femto/generate/model/ufo/values.hpp"

namespace femto::generate::ufo {

/// Leg n has the slot n - 1. The coefficients lack the sign of taking the spinors into order.
LorentzStructure vertex_structure(const Definition& definition, int structure, std::span<const Spin> spins,
                                  const Values& values);

/// Numerator over denominator, in the form of `fermion_numerator`.
LorentzStructure own_propagator(const Definition& definition, ParticleId id, double width,
                                const Values& values);

}  // namespace femto::generate::ufo
