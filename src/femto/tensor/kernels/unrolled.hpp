#pragma once

#include <utility>

namespace femto::tensor {

/// Calls `work(row, vector)` for a tile with no loop, so that the tile's sums stay in registers.
template <int rows, int vectors, class Work>
inline __attribute__((always_inline)) void unrolled(Work work) {
  [&]<int... place>(std::integer_sequence<int, place...>) __attribute__((always_inline)) {
    (work(place / vectors, place % vectors), ...);
  }(std::make_integer_sequence<int, rows * vectors>{});
}

}  // namespace femto::tensor
