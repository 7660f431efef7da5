// A kernel that must not compile, whichever of its calls is switched on.

#include <algorithm>
#include <bit>

#include "femto/compute/kernel.hpp"

namespace femto::test {

inline unsigned host_only(unsigned value) { return value + 1; }

struct CallsTheHost {
  compute::Span<unsigned> values;

  FEMTO_DEVICE void operator()(compute::Item item) const {
    unsigned& value = values[item.index];
#if defined(CALL_countr_zero)
    value = std::countr_zero(value);
#elif defined(CALL_min)
    value = std::min(value, 7U);
#elif defined(CALL_host_only)
    value = host_only(value);
#endif
  }
};
FEMTO_KERNEL(CallsTheHost);

}  // namespace femto::test
