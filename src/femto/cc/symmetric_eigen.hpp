#pragma once

#include <vector>

namespace femto::cc {

/// Of a small real symmetric matrix, with the values in rising order.
struct SymmetricEigen {
  SymmetricEigen(const std::vector<double>& matrix, int rows);

  double component(int row, int which) const { return vectors[which * values.size() + row]; }

  std::vector<double> values, vectors;
};

}  // namespace femto::cc
