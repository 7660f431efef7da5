#pragma once

// What lets the copies, scans and sorts of a convoy's tasks share launches, as their kernels do.
//
// A convoy is a set of tasks, such as events, whose commands a GPU runs together (see docs/architecture.md).

#include "femto/compute/view.hpp"

namespace femto::compute {

/// Copies, or without a source fills with zeros. An item for each word.
struct MoveBytes {
  static constexpr std::size_t word = sizeof(std::uint64_t);

  Span<std::uint8_t> to;
  Span<const std::uint8_t> from;
  FEMTO_DEVICE void operator()(Item item) const;
};

/// An exclusive scan by one group, with a word of scratch for each run of values.
struct ScanInGroup {
  static constexpr std::size_t runs = 256;

  Span<const std::uint32_t> in;
  Span<std::uint32_t> out;
  FEMTO_DEVICE void operator()(Group group) const;
};

/// The arrays of several sorts, one after another. They are sorted by key, and then by the sort that they
/// came from. Both sorts are stable, so each one's part ends up in its own order.
template <class Key>
struct JoinedSorts {
  Span<Key> keys, unsorted_keys;
  Span<std::uint32_t> unsorted_values, unsorted_owner;
  Span<std::uint32_t> order;  ///< of the unsorted arrays
};

/// Copies one sort's arrays into the joined ones, from `first` on, or `back` from them once they are sorted.
template <class Key>
struct ShareSort {
  JoinedSorts<Key> joined;
  Span<Key> keys;
  Span<std::uint32_t> values;
  std::uint32_t owner, first;
  bool back;
  FEMTO_DEVICE void operator()(Item item) const;
};

struct FindOwners {
  Span<const std::uint32_t> unsorted_owner, order;
  Span<std::uint32_t> owner;
  FEMTO_DEVICE void operator()(Item item) const;
};

}  // namespace femto::compute
