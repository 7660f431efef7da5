#include "compute/kernels/threshold.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::test {

FEMTO_DEVICE void Threshold::operator()(compute::Rows<float> rows) const {
  rows.store_flag(kept, rows.load(energy) >= lowest);
}
FEMTO_KERNEL(Threshold);

}  // namespace femto::test
