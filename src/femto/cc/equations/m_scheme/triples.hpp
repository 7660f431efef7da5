#pragma once

#include "femto/cc/equations/checkpoint_file.hpp"
#include "femto/cc/equations/m_scheme/amplitudes.hpp"

namespace femto::cc {

/// Adds the rest of the (T) correction to `progress`. All ranks call it together, and share out the triples
/// of holes. `between_rounds` is told the fraction that is done.
void add_triples(const Device& device, compute::Queue& queue, const Config& config,
                 const Hamiltonian& hamiltonian, const Reference& reference,
                 const MSchemeAmplitudes& amplitudes, TriplesProgress& progress,
                 const std::function<void(double)>& between_rounds);

}  // namespace femto::cc
