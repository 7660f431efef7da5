#pragma once

#include "femto/compute/view.hpp"

namespace femto::test {

/// Replaces each number by its range's value. Only the back end `avx512` has it.
struct SearchRanges {
  compute::Span<const std::int32_t> starts, values;
  compute::Span<std::int32_t> first, second;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

}  // namespace femto::test
