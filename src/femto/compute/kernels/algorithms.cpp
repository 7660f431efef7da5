#include "femto/compute/kernels/algorithms.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::compute {

FEMTO_DEVICE void Iota::operator()(Item item) const {
  out[item.index] = static_cast<std::uint32_t>(item.index);
}
FEMTO_KERNEL(Iota);

FEMTO_DEVICE void FindKeyOffsets::operator()(Item key) const {
  std::size_t low = 0;
  for (std::size_t high = sorted_keys.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (sorted_keys[middle] < key.index) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  offsets[key.index] = static_cast<std::uint32_t>(low);
}
FEMTO_KERNEL(FindKeyOffsets);

FEMTO_DEVICE void CountFlagged::operator()(Item /*only*/) const {
  count[0] = positions[flags.size() - 1] + flags[flags.size() - 1];
}
FEMTO_KERNEL(CountFlagged);

FEMTO_DEVICE void ScatterFlagged::operator()(Item item) const {
  if (flags[item.index] != 0) indices[positions[item.index]] = static_cast<std::uint32_t>(item.index);
}
FEMTO_KERNEL(ScatterFlagged);

FEMTO_DEVICE void GatherRows::operator()(Item row) const {
  const std::uint32_t source = indices[row.index];
  for (std::size_t column = 0; column < to.count(); ++column) to[column][row.index] = from[column][source];
}
FEMTO_KERNEL(GatherRows);

template <class T>
FEMTO_DEVICE void GatherStrided<T>::operator()(Item row) const {
  const T* const own = first + static_cast<std::ptrdiff_t>(row.index) * row_step;
  for (std::size_t column = 0; column < to.count(); ++column)
    to[column][row.index] = own[static_cast<std::ptrdiff_t>(column) * column_step];
}
FEMTO_KERNEL(GatherStrided<float>);
FEMTO_KERNEL(GatherStrided<double>);

FEMTO_DEVICE void Fold::operator()(Item item) const {
  double result = in[item.index];
  for (std::size_t i = item.index + out.size(); i < in.size(); i += out.size()) {
    result = operation == Operation::sum ? result + in[i] : in[i] > result ? in[i] : result;
  }
  out[item.index] = result;
}
FEMTO_KERNEL(Fold);

}  // namespace femto::compute
