#include "femto/cc/hamiltonians/pairing.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"

namespace femto::cc {

Hamiltonian hamiltonian_of(const Pairing& model) {
  constexpr int max_levels = 1000;
  if (model.levels < 1 || model.levels > max_levels)
    throw InputError(fmt::format("the pairing model takes 1 to {} levels, not {}", max_levels, model.levels));
  if (model.particles < 1 || model.particles > 2 * model.levels) {
    throw InputError(fmt::format("{} levels hold 2 to {} particles, not {}", model.levels, 2 * model.levels,
                                 model.particles));
  }
  if (model.particles % 2 != 0)
    throw InputError(
        fmt::format("{} particles leave an open shell: the number must be even", model.particles));
  if (!std::isfinite(model.g)) throw InputError("g must be a finite number");

  Hamiltonian made{.occupied = model.particles, .is_thread_safe = true};
  // The force only moves whole pairs, so it conserves the spin times any function of the level. With these
  // three, a broken pair's charge tells both of its levels.
  for (int level = 0; level < model.levels; ++level) {
    for (const int spin : {1, -1}) made.basis.states.push_back({spin, spin * level, spin * level * level});
  }
  made.one_body = [](int p, int q) { return p == q ? static_cast<double>(p >> 1) : 0.0; };
  made.two_body = [g = model.g](int p, int q, int r, int s) {
    return (p ^ q) == 1 && (r ^ s) == 1 ? -g / 2 * (q - p) * (s - r) : 0.0;
  };
  return made;
}

}  // namespace femto::cc
