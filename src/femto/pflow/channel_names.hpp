#pragma once

#include "femto/io/table_reader.hpp"
#include "femto/pflow/channel_map.hpp"

namespace femto::pflow {

struct NameColumns {
  std::vector<std::uint64_t> detid;
  std::vector<std::int32_t> ieta, iphi, depth;

  /// `detid` comes first.
  io::Schema schema(io::Need by_detid, io::Need by_tower);
};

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
  NameColumns columns_;
};

}  // namespace femto::pflow
