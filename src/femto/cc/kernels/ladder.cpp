#include "femto/cc/kernels/ladder.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::cc {

FEMTO_DEVICE void MakeLadder::operator()(compute::Group group) const {
  // Several rows share each column's places. Those past the last row repeat it.
  std::int64_t bra[group_rows];
  double* to[group_rows];
  for (std::size_t i = 0; i < group_rows; ++i) {
    const std::size_t wanted = group.index() * group_rows + i,
                      row = wanted < bras.size() ? wanted : bras.size() - 1;
    bra[i] = bras[row];
    to[i] = &matrix[row * kets.size()];
  }
  group.for_each(kets.size(), [&](std::size_t column) {
    const KetPlaces ket = kets[column];
    for (std::size_t i = 0; i < group_rows; ++i)
      to[i][column] = values[bra[i] + ket.direct] - values[bra[i] + ket.exchanged];
  });
}
FEMTO_KERNEL(MakeLadder);

}  // namespace femto::cc
