#include "femto/clue/kernels/extremes.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::clue {

template <class T>
FEMTO_DEVICE void FindExtremes<T>::operator()(compute::Item item) const {
  T least = values[item.index], most = least;
  for (std::size_t i = item.index; i < values.size(); i += extremes.size() / 2) {
    const T value = values[i];
    most = value > most ? value : most;
    least = value < least || !(value <= most) ? value : least;
  }
  extremes[2 * item.index] = least;
  extremes[2 * item.index + 1] = most;
}
FEMTO_KERNEL(FindExtremes<float>);
FEMTO_KERNEL(FindExtremes<double>);

}  // namespace femto::clue
