#pragma once

#include "femto/compute/view.hpp"

namespace femto::test {

/// The example of CONTRIBUTING.md.
struct Threshold {
  compute::Span<const float> energy;
  float lowest;
  compute::Span<std::uint32_t> kept;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

}  // namespace femto::test
