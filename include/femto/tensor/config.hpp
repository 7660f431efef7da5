#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace femto::tensor {

enum class Algorithm {
  automatic,  ///< `direct`, except that large products go to cuBLAS on CUDA
  loops,      ///< plain sums in double precision, to check the others
  ttgt,       ///< permutes into matrices for BLAS
  direct,     ///< permutes while packing for femto's own kernels
};

/// `auto`, `loops`, `ttgt` or `direct`.
Algorithm parse_algorithm(std::string_view name);
std::string_view name_of(Algorithm algorithm);

struct Config {
  Algorithm algorithm = Algorithm::automatic;
  std::size_t buffer_bytes = std::size_t{256} << 20;  ///< the most that `ttgt` takes for permuted copies
  std::string blas;            ///< the library for `ttgt` on a CPU; by default, any found
  bool timed = false;          ///< waits for each run, to report its time
  bool checks_overlap = true;  ///< refuses an output that overlaps anything
};

/// The work of a plan's runs so far.
struct Report {
  std::size_t runs = 0;
  double flops = 0;    ///< 2 for a real multiply-add, and 8 for a complex one
  double bytes = 0;    ///< of every step's operands, each counted once
  double seconds = 0;  ///< only if `Config::timed`

  double gflops() const { return seconds > 0 ? flops / seconds / 1e9 : 0; }
  double gigabytes_per_second() const { return seconds > 0 ? bytes / seconds / 1e9 : 0; }
};

}  // namespace femto::tensor
