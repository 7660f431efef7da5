#pragma once

#include <cstdint>

namespace femto::tensor {

/// C(m, n) = A(m, k) B(k, n), as a member of a batch. Offsets and strides count elements.
struct MatrixProduct {
  std::int64_t a, b, c;  ///< where the matrices start in the batch's three arrays
  std::int32_t m, n, k;
  std::int32_t a_m, a_k, b_k, b_n, c_m, c_n;

  static constexpr MatrixProduct row_major(std::int32_t m, std::int32_t n, std::int32_t k, std::int64_t a,
                                           std::int64_t b, std::int64_t c) {
    return {a, b, c, m, n, k, k, 1, n, 1, n, 1};
  }
};

}  // namespace femto::tensor
