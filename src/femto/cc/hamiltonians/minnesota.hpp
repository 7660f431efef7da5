#pragma once

#include "femto/cc/hamiltonians/coupled_operator.hpp"

namespace femto::cc {

/// depth exp(-kappa r^2), in MeV and fm.
struct Gaussian {
  double depth, kappa;
};

/// The force of Thompson, LeMere and Tang, Nucl. Phys. A 286, 53 (1977), with u = 1. It acts at even relative
/// l, as the repulsion plus the attraction for the pair's spin.
inline constexpr Gaussian minnesota_repulsion{200, 1.487}, minnesota_triplet{-178, 0.639},
    minnesota_singlet{-91.85, 0.465};

/// That force between `oscillator_pairs`, with no Coulomb force.
PairElements minnesota_elements(const std::shared_ptr<const CoupledPairs>& pairs, double hw);

}  // namespace femto::cc
