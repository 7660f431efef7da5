#pragma once

// Records into the canonical order: chunks of them are dealt to their lines, and each line is then sorted
// where it stays in the cache.
//
// Both steps are counting sorts, so the time grows in proportion to the clusters. The order is total, so the
// result does not depend on the order in which threads deal them.

#include "femto/tpc/compression/kernels/contexts.hpp"

namespace femto::tpc {

// Where the records come from.
struct ListedRecords {
  Span<const Record> records;
  Span<const std::uint32_t> list;
};
struct DecodedRecords {
  Symbols symbols;
  KnownClusters known;
  bool truncated;  ///< the records get the values in place of their levels
};

struct Chunks {
  std::size_t records, lines;

  /// Large enough that the counts are a small part of the work.
  FEMTO_INLINE std::size_t size() const { return 8 * lines + 4096; }
  FEMTO_INLINE std::size_t count() const { return records / size() + 1; }
  FEMTO_INLINE std::size_t size_of(std::size_t chunk) const {
    return chunk + 1 < count() ? size() : records % size();
  }
};

/// A group for each chunk, with scratch for a count of each line. `counts` is by line and then chunk.
template <class Source>
struct CountLines {
  Source source;
  Chunks chunks;
  Span<std::uint32_t> counts;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// Likewise, given the running sums of those counts. It also needs scratch for a batch of records.
template <class Source>
struct DealRecords {
  static constexpr std::size_t batch = 512;
  Source source;
  Chunks chunks;
  Span<const std::uint32_t> places;
  Span<Record> dealt;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// An item for each line and one more.
struct PickLineStarts {
  Chunks chunks;
  Span<const std::uint32_t> places;
  Span<std::uint32_t> starts;
  FEMTO_DEVICE void operator()(compute::Item line) const;
};

/// A group for each line.
struct SortLines {
  /// The farthest that lanes look for records that are out of order.
  static constexpr std::uint32_t most_reach = 256;

  static constexpr std::size_t scratch_bytes(std::size_t longest_line) {
    return (sizeof(Record) + 10) * longest_line + 8 * most_reach + 256;
  }

  Span<const std::uint32_t> starts;
  Span<Record> records;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::tpc
