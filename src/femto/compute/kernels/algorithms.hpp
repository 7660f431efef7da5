#pragma once

// The kernels behind the general algorithms. Stream compaction is an exclusive scan of the flags, which gives
// each flagged row its place, and then a scatter. A reduction is a tree whose shape depends only on the
// number of values, so a sum has the same bits on any number of threads.

#include "femto/compute/view.hpp"

namespace femto::compute {

struct Iota {
  Span<std::uint32_t> out;
  FEMTO_DEVICE void operator()(Item item) const;
};

/// For each key, the first place whose sorted key is not below it.
struct FindKeyOffsets {
  Span<const std::uint32_t> sorted_keys;
  Span<std::uint32_t> offsets;
  FEMTO_DEVICE void operator()(Item key) const;
};

struct CountFlagged {
  Span<const std::uint32_t> flags;
  Span<const std::uint32_t> positions;
  Span<std::uint32_t> count;
  FEMTO_DEVICE void operator()(Item only) const;
};

struct ScatterFlagged {
  Span<const std::uint32_t> flags;
  Span<const std::uint32_t> positions;
  Span<std::uint32_t> indices;
  FEMTO_DEVICE void operator()(Item item) const;
};

struct GatherRows {
  Columns<const double> from;
  Span<const std::uint32_t> indices;
  Columns<double> to;
  FEMTO_DEVICE void operator()(Item row) const;
};

/// to[c][i] = first[i * row_step + c * column_step]
template <class T>
struct GatherStrided {
  const T* first;
  std::ptrdiff_t row_step, column_step;
  Columns<T> to;
  FEMTO_DEVICE void operator()(Item row) const;
};

/// One level of a reduction: out[i] combines in[i], in[i + out.size()], in[i + 2 out.size()], ...
struct Fold {
  enum class Operation { sum, maximum };
  static constexpr std::size_t ways = 32;

  Span<const double> in;
  Span<double> out;
  Operation operation;
  FEMTO_DEVICE void operator()(Item item) const;
};

}  // namespace femto::compute
