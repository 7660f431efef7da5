#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

namespace femto::cc {

/// The integrals of real spatial orbitals, each of the eight orders of (ij|kl) once. Those not set are zero.
class MolecularIntegrals {
 public:
  explicit MolecularIntegrals(int orbitals)
      : orbitals_(orbitals), core_(triangle(orbitals, 0)), repulsion_(core_.size()) {}

  /// The number of a pair of orbitals, in either order.
  static std::size_t triangle(std::size_t i, std::size_t j) {
    return std::max(i, j) * (std::max(i, j) + 1) / 2 + std::min(i, j);
  }

  int orbitals() const { return orbitals_; }

  double core(int i, int j) const { return core_[triangle(i, j)].value_or(0); }
  bool has_core(int i, int j) const { return core_[triangle(i, j)].has_value(); }
  double& core_slot(int i, int j) { return *(core_[triangle(i, j)] = core(i, j)); }

  /// (ij|kl), in the chemists' order.
  double repulsion(int i, int j, int k, int l) const { return repulsion(triangle(i, j), triangle(k, l)); }
  double repulsion(std::size_t left, std::size_t right) const {
    const std::vector<double>& row = repulsion_[std::max(left, right)];
    return row.empty() ? 0 : row[std::min(left, right)];
  }
  double& repulsion_slot(int i, int j, int k, int l) {
    const std::size_t left = triangle(i, j), right = triangle(k, l), row = std::max(left, right);
    repulsion_[row].resize(row + 1);
    return repulsion_[row][std::min(left, right)];
  }
  double coulomb(int i, int j) const { return repulsion(i, i, j, j); }
  double exchange(int i, int j) const { return repulsion(i, j, i, j); }

  std::optional<double> constant;
  std::map<int, double> orbital_energies;

 private:
  int orbitals_;
  std::vector<std::optional<double>> core_;
  std::vector<std::vector<double>> repulsion_;  // a row is made when it first gets an element
};

}  // namespace femto::cc
