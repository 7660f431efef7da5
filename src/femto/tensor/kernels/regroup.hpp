#pragma once

// A block-sparse tensor is stored as a matrix for each channel, which is a value of its conserved charges. A
// contraction may need other legs in the rows, as when coupled cluster goes from pairs of particles to
// particle-hole pairs. These kernels move the elements between such groupings, by tables for the rows and
// columns or by a list of every element.

#include "femto/tensor/blocks/tuple_place.hpp"
#include "femto/tensor/kernels/nest.hpp"

namespace femto::tensor {

/// What a row or a column of one tensor adds to the numbers of the row and column tuples of another.
struct TupleShare {
  std::uint32_t row, column;
};

/// A rectangle within a block. Its rows and columns are numbered in lists of `TupleShare`.
struct Patch {
  std::int64_t offset, row_stride;
  std::uint32_t first_row, rows, first_column, columns;
};

struct ChannelStart {
  std::int64_t offset, row_stride;
};

/// Fills the patches of a block-sparse tensor from one whose legs are grouped otherwise.
template <class T>
struct GatherPatches {
  Operands operands;
  compute::Span<const Patch> patches;
  compute::Span<const TupleShare> row_shares, column_shares;
  compute::Span<const TuplePlace> row_places, column_places;
  compute::Span<const ChannelStart> starts;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// An element's place and sign in a list: twice its offset, plus 1 if it is negated.
inline constexpr std::uint32_t no_element = 0xffffffff;

/// Each element of the output takes the sum of `terms` listed elements or, with no list, the one in its
/// place. A CPU fetches them well ahead, since each may be in a cache line of its own.
template <class T, bool prefetches>
struct GatherListed {
  static constexpr std::size_t chunk = 2048;  ///< elements for a group
  static constexpr std::size_t ahead = 96;    ///< a list is padded with this many entries

  Operands operands;
  const std::uint32_t* list;
  const std::uint32_t* targets;  ///< with several terms, where each sum goes; null if they are in order
  std::size_t count;
  int terms;  ///< a power of two
  FEMTO_DEVICE void operator()(compute::Group group) const;
};
template <class T>
using GatherOnCpu = GatherListed<T, true>;
template <class T>
using GatherOnGpu = GatherListed<T, false>;

/// Adds each element of the input to the output, at its own listed offset.
template <class T>
struct ScatterListed {
  Operands operands;
  compute::Span<const std::uint32_t> offsets;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

}  // namespace femto::tensor
