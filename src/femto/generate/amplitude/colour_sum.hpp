#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "femto/generate/amplitude/colour_basis.hpp"
#include "femto/generate/amplitude/kernels/program.hpp"

namespace femto::generate {

/// The sum over colours of |sum_k a_k basis_k|^2, arranged to be cheap. Each symmetry of the colour matrix
/// that is its own inverse halves it into an even and an odd block, for the price of a sum and a difference
/// of pairs of amplitudes. Each block is then factorised as U^T U, without its null space.
struct ColourSum {
  /// With leading accuracy, different flows do not overlap and each has the norm 1.
  ColourSum(std::span<const ColourTensor> basis, std::span<const Colour> legs, ColourAccuracy accuracy);

  std::vector<std::uint32_t> place;  ///< where each a_k goes, so that every block is contiguous
  std::vector<Butterfly> butterflies;
  std::vector<Panel> panels;
  std::vector<double> factors;
};

}  // namespace femto::generate
