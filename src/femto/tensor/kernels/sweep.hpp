#pragma once

// Permutations, sums and matrix-vector products use each element of A once, so packing would only slow them.
// These loops follow A's order in memory instead.

#include "femto/tensor/kernels/nest.hpp"

namespace femto::tensor {

/// A tile of the output: a piece of the one row axis and of the one column axis.
struct SweepTile {
  /// Where A's neighbours in memory are. B's are in the sums or the columns likewise, unless it lacks that
  /// axis. Short sums, as over the components of four-vectors, may have any strides.
  enum class Reads { along_columns, along_rows, along_sums, short_sums };

  /// Sums read this many runs at once, since one alone does not get all of the memory's bandwidth.
  static constexpr int streams = 8;

  Reads reads;
  std::int64_t rows, columns;

  constexpr std::size_t scratch_bytes() const {
    return sizeof(Complex<double>) *
           static_cast<std::size_t>((reads == Reads::along_rows ? rows : 1) * columns);
  }
};

/// For CPUs: what `Permute` does, by the vector, where the arrays have long enough contiguous runs.
template <class T>
struct Sweep {
  Operands operands;
  Nest nest;
  SweepTile tile;
  void operator()(compute::Group group) const;
};

}  // namespace femto::tensor
