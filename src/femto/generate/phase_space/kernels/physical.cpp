#include "femto/generate/phase_space/kernels/physical.hpp"

#include <cfloat>

#include "femto/compute/kernel.hpp"

namespace femto::generate {

FEMTO_DEVICE void FindUnphysical::operator()(compute::Item row) const {
  const std::size_t i = row.index;
  bool is_good = alpha_s.empty() || (alpha_s[i] > 0 && alpha_s[i] <= DBL_MAX);
  FourVector<double> imbalance{0, 0, 0, 0};
  double largest2 = 0;
  for (std::size_t leg = 0; leg < momenta.count() / 4; ++leg) {
    const FourVector<double> p{momenta[4 * leg][i], momenta[4 * leg + 1][i], momenta[4 * leg + 2][i],
                               momenta[4 * leg + 3][i]};
    is_good &= is_on_shell(p, masses[leg]);
    imbalance = leg < 2 ? imbalance + p : imbalance - p;
    largest2 = p.e * p.e > largest2 ? p.e * p.e : largest2;
  }
  if (!is_good || !is_conserved(imbalance, largest2)) compute::atomic_min(first[0], i);
}
FEMTO_KERNEL(FindUnphysical);

}  // namespace femto::generate
