#include "compute/kernels/search.hpp"

#include "femto/compute/bit_lanes.hpp"

#ifdef FEMTO_HAS_RANGE_SEARCH
namespace femto::test {

FEMTO_DEVICE void SearchRanges::operator()(compute::Rows<float> rows) const {
  const auto found = compute::RangeSearch(starts, values).find(rows.load(first), rows.load(second));
  rows.store(first, found[0]);
  rows.store(second, found[1]);
}
FEMTO_KERNEL(SearchRanges);

}  // namespace femto::test
#endif
