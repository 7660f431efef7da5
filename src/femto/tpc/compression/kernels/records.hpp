#pragma once

// Tables of clusters to records and symbols, and back.

#include "femto/tpc/compression/kernels/contexts.hpp"

namespace femto::tpc {

/// What becomes of a cluster. Where several tracks have a say, the highest wins.
struct Fate {
  enum : std::uint32_t { isolated, rejected, kept, on_track };
};

struct InputSummary {
  std::uint32_t last_bad_row, most_time;  ///< the first counts from the end, so that 0 means none
};

/// Checks and truncates the clusters.
struct MakeRecords {
  static constexpr std::size_t chunk = 16;
  ClusterTable<OnDevice> clusters;
  Lines lines;
  bool truncated;
  Span<Record> records;
  Span<InputSummary> summary;
  FEMTO_DEVICE void operator()(compute::Item part) const;
};

/// keys[i] = line << time_bits | time, for the record that `order[i]` names.
struct KeyRecords {
  Span<const Record> records;
  Span<const std::uint32_t> order;
  std::uint32_t time_bits;
  Span<std::uint64_t> keys;
  FEMTO_DEVICE void operator()(compute::Item i) const;
};

/// Puts records with equal keys in the canonical order, so that the input's order leaves no trace.
struct BreakTies {
  Span<const Record> records;
  Span<const std::uint64_t> keys;
  Span<std::uint32_t> order;
  FEMTO_DEVICE void operator()(compute::Item i) const;
};

/// For each line and one more, where its keys start, plus `offset`.
struct FindLineStarts {
  Span<const std::uint64_t> keys;
  std::uint32_t time_bits, offset;
  Span<std::uint32_t> starts;
  FEMTO_DEVICE void operator()(compute::Item line) const;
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

/// A group for each chunk. It fills the symbols that need no prediction, and adds up the checksum.
struct SpreadRecords {
  static constexpr std::size_t chunk = 4096;
  Span<const Record> records;
  bool truncated;
  Symbols symbols;
  KnownClusters known;
  Span<std::uint64_t> checksum;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// The reverse, with the values in place of their levels.
struct GatherRecords {
  Symbols symbols;
  KnownClusters known;
  Span<const std::uint32_t> expected_qmax;
  bool truncated;
  Span<Record> records;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

/// The context of each unattached cluster's fraction of a pad, or of each track's field.
struct FindSimpleContexts {
  Span<const std::uint32_t> shape;  ///< empty for the fields
  Span<std::uint32_t> contexts;
  FEMTO_DEVICE void operator()(compute::Item i) const;
};

/// An item for each line. It merges its sorted clusters from tracks with its others, writes them in the
/// canonical order, and adds up the checksum.
struct WriteLines {
  Span<const Record> records;
  Span<const std::uint32_t> attached, attached_start, line_start;
  Span<const std::uint64_t> attached_keys;
  std::uint32_t time_bits, rows;
  Span<std::uint32_t> order;
  ClusterTable<OnDevice> clusters;
  Span<std::uint64_t> checksum;
  FEMTO_DEVICE void operator()(compute::Item line) const;
};

}  // namespace femto::tpc
