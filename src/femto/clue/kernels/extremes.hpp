#pragma once

// The bounds of a column, from which the host lays out the grid and finds values that are not finite.

#include "femto/clue/device_tables.hpp"

namespace femto::clue {

/// Item i takes the values i, i + items, ..., and stores their least at 2 i and their greatest at 2 i + 1. If
/// one of them is NaN, so is one of the two.
template <class T>
struct FindExtremes {
  Span<const T> values;
  Span<T> extremes;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

}  // namespace femto::clue
