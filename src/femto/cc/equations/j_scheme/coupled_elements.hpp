#pragma once

#include "femto/cc/equations/j_scheme/coupled_equations.hpp"
#include "femto/cc/hartree_fock/orbitals.hpp"
#include "femto/cc/nucleus.hpp"
#include "femto/core/progress.hpp"

namespace femto::cc {

/// How much of an operator the equations need. Each level includes those before it.
enum class Extent {
  mbpt2,
  ground_state,  ///< of the four-particle elements, only the channels that two holes have
  excited_states,
};

/// Taking a nucleon away needs no four-particle elements of its own.
inline Extent extent_for(const Spectrum& spectrum) {
  return spectrum.kind == Spectrum::Kind::ip ? Extent::ground_state : Extent::excited_states;
}

/// The layouts of the blocks of v, by kind. The four-particle elements are dealt to the ranks.
std::map<std::string, std::shared_ptr<CoupledLayout>> force_layouts(const OrbitSpaces& spaces, Extent extent,
                                                                    const Ranks& ranks);

/// The tensors f, v and delta of an operator, between the orbitals.
NamedTensors load_elements(const CoupledContext& context, const CoupledOperator& op,
                           const SphericalOrbitals& orbitals, const std::vector<double>& fock, Extent extent,
                           Progress& progress);

/// For each element of a tensor, the levels of its particles less those of its holes. It is infinite where
/// the Pauli principle forbids the element.
std::vector<double> excitation_energies(const CoupledLayout& layout, const SphericalOrbitals& orbitals,
                                        const std::vector<double>& fock);

/// Calls `visit(row's orbit, column's orbit, offset)` for the elements of a tensor with two legs.
void for_each_element(const CoupledLayout& layout, const std::function<void(int, int, std::size_t)>& visit);

}  // namespace femto::cc
