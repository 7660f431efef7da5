#pragma once

// Other people's matrix products, loaded on first use: any BLAS on a CPU, and cuBLAS on CUDA.

#include <string>

#include "femto/tensor/kernels/nest.hpp"
#include "femto/tensor/tensor.hpp"

namespace femto::tensor {

/// A product of column-major matrices, as BLAS takes it.
struct Gemm {
  Type type;
  bool transposes_a, transposes_b;
  int m, n, k;
  int lda, ldb, ldc;
};

class Blas {
 public:
  virtual ~Blas() = default;

  /// Null if the device has none. A CPU's `library` may be named, and must then load.
  static const Blas* find(const compute::DeviceInfo& device, const std::string& library);
  static bool is_cublas(const compute::DeviceInfo& device) { return device.name.starts_with("cuda"); }

  /// Runs on one thread of a CPU, or is queued on a GPU in order with the queue's other work.
  virtual void multiply(Queue& queue, const Gemm& gemm, const Operands& operands) const = 0;
};

}  // namespace femto::tensor
