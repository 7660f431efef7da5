#pragma once

#include <span>
#include <vector>

#include "femto/generate/model/model.hpp"

namespace femto::generate {

/// Gathers the parts of a vertex, and recognises among them the structures that have operations of their own.
class VertexSum {
 public:
  /// By slot, in the order that `Lorentz` asks for.
  explicit VertexSum(std::span<const Spin> spins) : spins_(spins.begin(), spins.end()) {}

  /// The monomials lack the sign of taking their spinors into order. Throws `InputError` if their matrices
  /// form no chains between the fermions.
  void add(std::complex<double> coupling, const ColourTensor& colour, LorentzStructure structure);

  std::vector<VertexTerm> terms() const;

 private:
  struct Part {
    ColourTensor colour;  // whose first coefficient is 1
    LorentzStructure structure;
  };

  std::vector<Spin> spins_;
  std::vector<Part> parts_;
};

/// Makes a fermion's negative mass positive, by putting i gamma_5 psi in place of psi at that slot.
void absorb_sign_of_mass(LorentzStructure& structure, int slot);

}  // namespace femto::generate
