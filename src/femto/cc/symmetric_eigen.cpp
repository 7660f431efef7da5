#include "femto/cc/symmetric_eigen.hpp"

#include <Eigen/Eigenvalues>

namespace femto::cc {

SymmetricEigen::SymmetricEigen(const std::vector<double>& matrix, int rows) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::MatrixXd::Map(matrix.data(), rows, rows));
  values.assign(solver.eigenvalues().data(), solver.eigenvalues().data() + rows);
  vectors.assign(solver.eigenvectors().data(), solver.eigenvectors().data() + matrix.size());
}

}  // namespace femto::cc
