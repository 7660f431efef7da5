#pragma once

// Tables of clusters to records and symbols, and back.
//
// Lossy rejection follows ALICE's O2: clusters on or beside unwanted tracks are dropped, and those beside
// good ones are kept, so that a later and better calibrated pass can still use them.

#include "femto/tpc/compression/kernels/contexts.hpp"

namespace femto::tpc {

/// What becomes of a cluster. Where several tracks have a say, the highest wins.
struct Fate {
  enum : std::uint32_t { isolated, rejected, kept, on_track };
};

struct InputSummary {
  std::uint32_t last_bad_row, most_time;  ///< the first counts from the end, so that 0 means none
};

/// The kernels that are groups take this many records each.
inline constexpr std::size_t records_per_group = 1024;

struct CheckClusters {
  static constexpr std::size_t chunk = 16;
  ClusterTable<OnDevice> clusters;
  Lines lines;
  Span<InputSummary> summary;
  FEMTO_DEVICE void operator()(compute::Item part) const;
};

/// Truncates the clusters, if asked.
struct MakeRecords {
  ClusterTable<OnDevice> clusters;
  std::int32_t row_count;
  bool truncated;
  Span<Record> records;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

/// line << time_bits | time
struct KeyRecords {
  Span<const Record> records;
  std::uint32_t time_bits;
  Span<std::uint64_t> keys;
  FEMTO_DEVICE void operator()(compute::Item i) const;
};

/// An item for each cluster of a track. It gives its own fate to the clusters of its line within a pad and a
/// half and two bins, which are found among the sorted keys of all.
struct MarkAdjacent {
  static constexpr std::uint32_t pad_reach = 96, time_reach = 128;
  Span<const Record> records;
  Span<const std::uint32_t> members, member_fates;
  Span<const std::uint64_t> keys;
  Span<const std::uint32_t> order;
  std::uint32_t time_bits;
  Span<std::uint32_t> fates;
  FEMTO_DEVICE void operator()(compute::Item member) const;
};

/// Counts in `clashes` the clusters that are named twice.
struct MarkOnTrack {
  Span<const std::uint32_t> members;
  Span<std::uint32_t> fates, clashes;
  FEMTO_DEVICE void operator()(compute::Item member) const;
};

/// Turns each fate into 1 if the cluster is to be stored with its line, and else 0.
struct FlagUnattached {
  bool keeps_isolated;
  Span<std::uint32_t> fates;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct OrderRecords {
  Span<const Record> records;
  Span<const std::uint32_t> order;
  Span<Record> ordered;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

/// Fills the symbols that need no prediction, and adds up the checksum.
struct SpreadRecords {
  static constexpr std::size_t scratch_bytes = records_per_group * sizeof(Record) + 8;
  Span<const Record> records;
  bool truncated;
  Symbols symbols;
  KnownClusters known;
  Span<std::uint64_t> checksum;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// Writes the records as a table, and adds up the checksum.
struct WriteClusters {
  static constexpr std::size_t scratch_bytes = 8;
  Span<const Record> records;
  std::int32_t row_count;
  ClusterTable<OnDevice> clusters;
  Span<std::uint64_t> checksum;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::tpc
