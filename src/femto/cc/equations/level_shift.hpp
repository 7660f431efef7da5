#pragma once

#include <algorithm>

namespace femto::cc {

/// Level shifts in a Hamiltonian's own scale, so that they do not depend on its unit.
struct LevelShifts {
  double gap;       ///< the least that an excitation costs for each of its holes
  double coupling;  ///< of a hole to the double excitations

  bool is_inverted() const { return gap <= 0; }
  /// First-order amplitudes are small across this gap, so the steps set out towards the nearest solution.
  double wide_gap() const { return std::max({gap, -gap, 2 * coupling}); }

  double for_first_try() const { return gap <= coupling / 10 ? wide_gap() - gap : 0; }
  double for_second_try() const { return 2 * wide_gap() - gap; }

  /// Multiplies the norm of a step, so that a large shift cannot make it look converged.
  double step_weight(double shift) const {
    return wide_gap() > 0 ? std::max(1.0, (gap + shift) / wide_gap()) : 1;
  }
};

}  // namespace femto::cc
