#include "femto/pflow/channel_names.hpp"

#include <fmt/format.h>

#include "femto/pflow/hcal_detid.hpp"

namespace femto::pflow {

ChannelNames::ChannelNames(io::TableReader& reader, const ChannelMap& map) : map_(map) {
  const bool has_tower = reader.has("ieta") && reader.has("iphi") && reader.has("depth");
  used_.by_detid = map.naming().by_detid && (reader.has("detid") || !map.naming().by_tower);
  used_.by_tower = map.naming().by_tower && (has_tower || !used_.by_detid);
  if (!used_.by_detid && !used_.by_tower) reader.fail_at_header("the calorimeter's channels have no names");
  if (used_.by_detid) reader.bind("detid", detid_);
  if (!used_.by_tower) return;
  if (map.naming().by_detid && !reader.has("ieta") && !reader.has("iphi"))
    reader.fail_at_header("channels are named by a column 'detid', or by 'ieta', 'iphi' and 'depth'");
  reader.bind("ieta", ieta_);
  reader.bind("iphi", iphi_);
  reader.bind("depth", depth_);
}

std::uint32_t ChannelNames::channel(std::size_t row) const {
  const auto unknown = [&](const std::string& name) {
    return RowError(row,
                    fmt::format("{} does not exist among the calorimeter's {} channels", name, map_.size()));
  };
  std::optional<std::uint32_t> by_tower;
  if (used_.by_tower) {
    by_tower = map_.find(ieta_[row], iphi_[row], depth_[row]);
    if (!by_tower)
      throw unknown(fmt::format("channel (ieta {}, iphi {}, depth {})", ieta_[row], iphi_[row], depth_[row]));
    if (!used_.by_detid) return *by_tower;
  }
  const auto by_detid = map_.find(detid_[row]);
  if (!by_detid) {
    const auto id = HcalDetId::decode(detid_[row]);
    const std::string fields = id ? fmt::format(" ({}, ieta {}, iphi {}, depth {})",
                                                id->is_endcap ? "HE" : "HB", id->ieta, id->iphi, id->depth)
                                  : "";
    throw unknown(fmt::format("DetId {}{}", detid_[row], fields));
  }
  if (by_tower && by_tower != by_detid) {
    throw RowError(row, fmt::format("DetId {} is {}, but the row also names {}", detid_[row],
                                    map_.describe(*by_detid), map_.describe(*by_tower)));
  }
  return *by_detid;
}

}  // namespace femto::pflow
