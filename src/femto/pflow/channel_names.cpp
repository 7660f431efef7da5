#include "femto/pflow/channel_names.hpp"

#include <fmt/format.h>

#include "femto/pflow/hcal_detid.hpp"

namespace femto::pflow {

Naming naming_to_use(const ChannelMap& map, bool has_detid, bool has_tower) {
  const bool by_detid = map.naming().by_detid && (has_detid || !map.naming().by_tower);
  return {by_detid, map.naming().by_tower && (has_tower || !by_detid)};
}

ChannelNames::ChannelNames(io::TableReader& reader, const ChannelMap& map)
    : map_(map),
      used_(naming_to_use(map, reader.has("detid"),
                          reader.has("ieta") && reader.has("iphi") && reader.has("depth"))) {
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
  return NamedChannels{detid_, ieta_, iphi_, depth_}.find(map_, row);
}

std::uint32_t NamedChannels::find(const ChannelMap& map, std::size_t row) const {
  const auto unknown = [&](const std::string& name) {
    return RowError(row,
                    fmt::format("{} does not exist among the calorimeter's {} channels", name, map.size()));
  };
  std::optional<std::uint32_t> by_tower;
  if (!ieta.empty()) {
    by_tower = map.find(ieta[row], iphi[row], depth[row]);
    if (!by_tower)
      throw unknown(fmt::format("channel (ieta {}, iphi {}, depth {})", ieta[row], iphi[row], depth[row]));
    if (detid.empty()) return *by_tower;
  }
  if (detid.empty()) throw InputError("the calorimeter's channels have no names");
  const auto by_detid = map.find(detid[row]);
  if (!by_detid) {
    const auto id = HcalDetId::decode(detid[row]);
    const std::string fields = id ? fmt::format(" ({}, ieta {}, iphi {}, depth {})",
                                                id->is_endcap ? "HE" : "HB", id->ieta, id->iphi, id->depth)
                                  : "";
    throw unknown(fmt::format("DetId {}{}", detid[row], fields));
  }
  if (by_tower && by_tower != by_detid) {
    throw RowError(row, fmt::format("DetId {} is {}, but the row also names {}", detid[row],
                                    map.describe(*by_detid), map.describe(*by_tower)));
  }
  return *by_detid;
}

}  // namespace femto::pflow
