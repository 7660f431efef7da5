#pragma once

#include <cstdint>

namespace femto::tensor {

/// Where a tuple of states is among those of its total charge.
struct TuplePlace {
  std::uint32_t channel, position;
};

}  // namespace femto::tensor
