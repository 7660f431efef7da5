#include "femto/cc/hartree_fock.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/cc/result.hpp"
#include "femto/cc/symmetric_eigen.hpp"

namespace femto::cc {
namespace {

// The mean field of a spherical density. Both are lists over the pairs of orbits that mix, block after block.
class MeanField {
 public:
  explicit MeanField(const CoupledOperator& hamiltonian) : hamiltonian_(hamiltonian) {
    const std::vector<Orbit>& orbits = hamiltonian.orbits();
    for (int a = 0; a < std::ssize(orbits); ++a) {
      const auto block = std::ranges::find_if(
          blocks, [&](const auto& known) { return orbits[known[0]].mixes_with(orbits[a]); });
      (block == blocks.end() ? blocks.emplace_back() : *block).push_back(a);
    }
    for (std::vector<int>& block : blocks) {
      std::ranges::sort(block, {}, [&](int a) { return orbits[a].n; });
      for (const int a : block) {
        for (const int b : block) pairs.push_back({a, b});
      }
    }
    // The sum of v[acbd] over the projections of c and d, which is the same for each projection of a and b.
    for (const auto& [a, b] : pairs) {
      for (const auto& [c, d] : pairs) {
        double sum = 0;
        for (int j = 0; 2 * j <= orbits[a].twice_j + orbits[c].twice_j; ++j)
          sum += (2 * j + 1) * hamiltonian.v(a, c, b, d, j);
        monopoles_.push_back(sum * std::sqrt((1 + (a == c)) * (1 + (b == d))) / orbits[a].states());
      }
    }
  }

  std::vector<double> fock(const std::vector<double>& density) const {
    std::vector<double> field;
    const double* monopole = monopoles_.data();
    for (const auto& [a, b] : pairs) {
      field.push_back(hamiltonian_.h(a, b));
      for (const double share : density) field.back() += share * *monopole++;
    }
    return field;
  }

  double energy(const std::vector<double>& density) const {
    const std::vector<double> field = fock(density);
    double sum = 0;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto [a, b] = pairs[i];
      sum += hamiltonian_.orbits()[a].states() * (hamiltonian_.h(a, b) + field[i]) * density[i] / 2;
    }
    return sum;
  }

  std::vector<double> eigenvectors(const std::vector<double>& field) const {
    const std::size_t count = hamiltonian_.orbits().size();
    std::vector<double> mixing(count * count);
    auto start = field.begin();
    for (const std::vector<int>& block : blocks) {
      const int size = static_cast<int>(block.size());
      const SymmetricEigen eigen({start, start + size * size}, size);
      start += size * size;
      for (int which = 0; which < size; ++which) {
        // A fixed phase keeps a checkpoint's amplitudes valid on another machine.
        const double phase = std::copysign(1.0, eigen.component(which, which));
        for (int row = 0; row < size; ++row)
          mixing[block[row] * count + block[which]] = phase * eigen.component(row, which);
      }
    }
    return mixing;
  }

  std::vector<std::vector<int>> blocks;
  std::vector<std::array<int, 2>> pairs;

 private:
  const CoupledOperator& hamiltonian_;
  std::vector<double> monopoles_;
};

}  // namespace

HartreeFock solve_hartree_fock(const CoupledOperator& hamiltonian, const std::vector<bool>& is_filled) {
  const MeanField mean_field(hamiltonian);
  const std::size_t count = is_filled.size();
  std::vector<double> density;
  density.reserve(mean_field.pairs.size());
  for (const auto& [a, b] : mean_field.pairs) density.push_back(a == b && is_filled[a] ? 1 : 0);
  HartreeFock solution{mean_field.energy(density)};

  constexpr int max_iterations = 2000;
  std::vector<double> step(density.size());
  double share = 1, length = 0;
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    solution.mixing = mean_field.eigenvectors(mean_field.fock(density));
    double along_last = 0, squares = 0;
    for (std::size_t i = 0; i < density.size(); ++i) {
      const auto [a, b] = mean_field.pairs[i];
      double change = -density[i];
      for (std::size_t c = 0; c < count; ++c)
        change += is_filled[c] ? solution.mixing[a * count + c] * solution.mixing[b * count + c] : 0;
      along_last += change * std::exchange(step[i], change);
      squares += change * change;
    }
    // Steps that swing back by more than half are damped.
    if (along_last < -length * length / 2) share = std::max(share / 2, 1.0 / 32);
    length = std::sqrt(squares);
    if (length < 1e-12) {
      solution.energy = mean_field.energy(density);
      return solution;
    }
    for (std::size_t i = 0; i < density.size(); ++i) density[i] += share * step[i];
  }
  throw NotConverged(
      fmt::format("Hartree-Fock did not converge: after {} iterations the density still changes by {:.1e}",
                  max_iterations, length));
}

}  // namespace femto::cc
