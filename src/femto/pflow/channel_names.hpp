#pragma once

#include "femto/io/table_reader.hpp"
#include "femto/pflow/channel_map.hpp"

namespace femto::pflow {

/// Views of the names of channels, a value for each row: `detid`, or the other three, or all if they agree.
struct NamedChannels {
  std::span<const std::uint32_t> detid;
  std::span<const std::int32_t> ieta, iphi, depth;

  /// Throws `RowError` if the map has no such channel.
  std::uint32_t find(const ChannelMap& map, std::size_t row) const;
};

/// Which names to take from a table that has these.
Naming naming_to_use(const ChannelMap& map, bool has_detid, bool has_tower);

/// The columns with which a table names channels: `detid`, or `ieta,iphi,depth`, or both if they agree.
class ChannelNames {
 public:
  /// Binds the columns, so it must outlive the reads.
  ChannelNames(io::TableReader& reader, const ChannelMap& map);
  ChannelNames(const ChannelNames&) = delete;
  ChannelNames& operator=(const ChannelNames&) = delete;

  /// The channel of a row of the last read. Throws `RowError` if there is none.
  std::uint32_t channel(std::size_t row) const;

 private:
  const ChannelMap& map_;
  Naming used_;
  std::vector<std::uint32_t> detid_;
  std::vector<std::int32_t> ieta_, iphi_, depth_;
};

}  // namespace femto::pflow
