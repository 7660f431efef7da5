#pragma once

#include "femto/compute/view.hpp"

namespace femto::test {

using compute::Columns;
using compute::Span;

enum class Function { log, exp, sin, cos, atan, atan2, pow, sqrt, arithmetic };

template <class T>
struct Apply {
  Function function;
  Span<const T> x;
  Span<const T> y;
  Span<T> out;
  FEMTO_DEVICE void operator()(compute::Rows<T> rows) const;
};

/// Finds each x among the knots, and passes the knot through scratch memory.
template <class T>
struct LookUp {
  Span<const T> knots;
  Span<const T> x;
  Span<std::uint32_t> interval;
  Span<std::uint32_t> is_exact;
  Span<T> knot_plus_row;
  FEMTO_DEVICE void operator()(compute::Rows<T> rows) const;
};

/// Fills `length` values of each row's scratch memory from the row's index, and then sums them.
struct FillScratch {
  std::size_t length;
  Span<double> sums;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// totals: the sum, the least and the greatest of the values, and the count by compare-and-exchange.
template <class T>
struct Contend {
  Span<const T> values;
  Span<T> totals;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

/// Each group reverses its own column through scratch memory, and sums it.
struct Reverse {
  Columns<std::uint32_t> values;
  Span<std::uint32_t> sums;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// Replaces the first `count` values of each group's column by their binary exponents, as lanes.
struct TakeExponents {
  Columns<float> values;
  std::size_t count;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// Each group lists the odd values of its own column, and sums those.
struct SumOdd {
  Columns<std::uint32_t> values;
  Span<std::uint32_t> sums;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::test
