// With the fields g of the two-body and k of the three-body force, the Fock matrix is h + g + k/2, and the
// energy is the trace of (h + g/2 + k/6) rho.

#include "femto/cc/hartree_fock/hartree_fock.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/cc/result.hpp"
#include "femto/cc/symmetric_eigen.hpp"

namespace femto::cc {
namespace {

// Matrices have a row and a column for each orbit.
class MeanField {
 public:
  MeanField(const CoupledOperator& hamiltonian, const ThreeBodyField* three_body,
            const std::vector<bool>& is_filled)
      : hamiltonian_(hamiltonian), three_body_(three_body), count_(static_cast<int>(is_filled.size())) {
    const std::vector<Orbit>& orbits = hamiltonian.orbits();
    for (int a = 0; a < count_; ++a) {
      const auto block = std::ranges::find_if(
          blocks_, [&](const auto& known) { return orbits[known[0]].mixes_with(orbits[a]); });
      (block == blocks_.end() ? blocks_.emplace_back() : *block).push_back(a);
    }
    for (std::vector<int>& block : blocks_) {
      std::ranges::sort(block, {}, [&](int a) { return orbits[a].n; });
      const bool is_occupied = std::ranges::any_of(block, [&](int a) { return is_filled[a]; });
      for (const int a : block) {
        for (const int b : block) {
          places_.push_back(a * count_ + b);
          if (is_occupied) occupied_.push_back(a * count_ + b);
        }
      }
    }
    for (const int ab : places_) {
      for (const int cd : occupied_)
        monopoles_.push_back(monopole(hamiltonian, ab / count_, ab % count_, cd / count_, cd % count_));
    }
  }

  /// Returns the Fock matrix, and sets the energies.
  std::vector<double> fock(const std::vector<double>& density, HartreeFock& state) const {
    const std::vector<double> k =
        three_body_ != nullptr ? three_body_->field(density) : std::vector<double>(density.size());
    std::vector<double> matrix(density.size());
    state.energy = hamiltonian_.constant;
    state.three_body_energy = 0;
    const double* next = monopoles_.data();
    for (const int ab : places_) {
      const double h = hamiltonian_.one_body[ab],
                   occupation = hamiltonian_.orbits()[ab / count_].states() * density[ab];
      double g = 0;
      for (const int cd : occupied_) g += density[cd] * *next++;
      matrix[ab] = h + g + k[ab] / 2;
      state.energy += occupation * (h + g / 2 + k[ab] / 6);
      state.three_body_energy += occupation * k[ab] / 6;
    }
    return matrix;
  }

  std::vector<double> eigenvectors(const std::vector<double>& fock) const {
    std::vector<double> mixing(fock.size());
    for (const std::vector<int>& block : blocks_) {
      const int size = static_cast<int>(block.size());
      std::vector<double> matrix(size * size);
      for (int i = 0; i < size * size; ++i) matrix[i] = fock[block[i / size] * count_ + block[i % size]];
      const SymmetricEigen eigen(matrix, size);
      for (int which = 0; which < size; ++which) {
        // A fixed phase keeps a checkpoint's amplitudes valid on another machine.
        const double phase = std::copysign(1.0, eigen.component(which, which));
        for (int row = 0; row < size; ++row)
          mixing[block[row] * count_ + block[which]] = phase * eigen.component(row, which);
      }
    }
    return mixing;
  }

 private:
  const CoupledOperator& hamiltonian_;
  const ThreeBodyField* three_body_;
  int count_;
  std::vector<std::vector<int>> blocks_;  // of orbits that mix
  std::vector<int> places_, occupied_;  // in a matrix: within all blocks, and within those that have nucleons
  std::vector<double> monopoles_;
};

}  // namespace

HartreeFock solve_hartree_fock(const CoupledOperator& hamiltonian, const ThreeBodyField* three_body,
                               const std::vector<bool>& is_filled, Progress& progress) {
  constexpr int max_iterations = 2000;
  constexpr double tolerance = 1e-12, least_share = 1.0 / 32;
  const MeanField mean_field(hamiltonian, three_body, is_filled);
  HartreeFock solution{{is_filled}};
  std::vector<double> density = solution.orbitals.density(), step(density.size());
  double share = 1, length = 0;
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    solution.orbitals.mixing = mean_field.eigenvectors(mean_field.fock(density, solution));
    if (iteration == 0) solution.unmixed_energy = solution.energy;
    const std::vector<double> next = solution.orbitals.density();
    double along_last = 0, squares = 0;
    for (std::size_t i = 0; i < density.size(); ++i) {
      const double change = next[i] - density[i];
      along_last += change * std::exchange(step[i], change);
      squares += change * change;
    }
    // Steps that swing back by more than half are damped.
    if (along_last < -length * length / 2) share = std::max(share / 2, least_share);
    length = std::sqrt(squares);
    if (length < tolerance) return solution;
    progress.update("Hartree-Fock", std::max(std::log(length) / std::log(tolerance), 0.0));
    for (std::size_t i = 0; i < density.size(); ++i) density[i] += share * step[i];
  }
  throw NotConverged(
      fmt::format("Hartree-Fock did not converge: after {} iterations the density still changes by {:.1e}",
                  max_iterations, length));
}

}  // namespace femto::cc
