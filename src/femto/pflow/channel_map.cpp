#include "femto/pflow/channel_map.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/pflow/hcal_detid.hpp"

namespace femto::pflow {
namespace {

constexpr float least_threshold = 1e-6F, most_threshold = 1e9F;
constexpr double most_coordinate = 1e6;
constexpr std::int32_t most_tower_index = 1000000;

std::optional<std::uint64_t> tower_key(std::int32_t ieta, std::int32_t iphi, std::int32_t depth) {
  std::uint64_t key = 0;
  for (const std::int32_t index : {ieta, iphi, depth}) {
    if (index < -most_tower_index || index > most_tower_index) return std::nullopt;
    key = key << 21 | static_cast<std::uint64_t>(index + most_tower_index);
  }
  return key;
}

template <class Key>
std::optional<std::uint32_t> look_up(const std::unordered_map<Key, std::uint32_t>& names, Key key) {
  const auto found = names.find(key);
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

std::uint64_t in_todays_format(std::uint64_t detid) {
  const auto id = HcalDetId::decode(detid);
  return id ? id->encode() : detid;
}

void check_thresholds(float threshold, float seed_threshold) {
  for (const float value : {threshold, seed_threshold}) {
    if (!(value >= least_threshold && value <= most_threshold))
      throw InputError(fmt::format("a threshold must be between 1e-6 and 1e9 GeV, not {}", value));
  }
}

void check_place(const Channel& channel) {
  for (const double value : {channel.x, channel.y, channel.z}) {
    if (!(std::abs(value) <= most_coordinate))
      throw InputError(fmt::format("a coordinate must be between -1e6 and 1e6 cm, not {}", value));
  }
  if (!tower_key(channel.ieta, channel.iphi, channel.depth))
    throw InputError("ieta, iphi and depth must be between -1e6 and 1e6");
}

}  // namespace

ChannelMap::ChannelMap(std::vector<Channel> channels, Naming naming)
    : channels_(std::move(channels)), naming_(naming) {
  if (channels_.empty()) throw InputError("a calorimeter needs at least one channel");
  if (size() > most_channels)
    throw RowError(most_channels, fmt::format("more than {} channels", most_channels));
  for (std::uint32_t i = 0; i < size(); ++i) {
    try {
      check_thresholds(channels_[i].threshold, channels_[i].seed_threshold);
      check_place(channels_[i]);
      enter_names(i);
      check_neighbours(i);
    } catch (const InputError& error) {
      throw RowError(i, error.what());
    }
  }
  if (naming_.by_tower) fill_tower_box();
}

std::optional<std::size_t> ChannelMap::TowerBox::slot(std::array<std::int64_t, 3> tower) const {
  std::size_t index = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t offset = tower[axis] - low[axis];
    if (offset < 0 || offset >= size[axis]) return std::nullopt;
    index = index * size[axis] + offset;
  }
  return index;
}

void ChannelMap::fill_tower_box() {
  TowerBox box;
  for (std::size_t axis = 0; const auto index : {&Channel::ieta, &Channel::iphi, &Channel::depth}) {
    const auto [low, high] = std::ranges::minmax_element(channels_, {}, index);
    box.low[axis] = (*low).*index;
    box.size[axis++] = (*high).*index - (*low).*index + 1;
  }
  const auto slots = static_cast<std::size_t>(box.size[0] * box.size[1] * box.size[2]);
  if (slots > 16 * size()) return;
  box.channel.assign(slots, -1);
  for (std::int32_t i = 0; const Channel& channel : channels_)
    box.channel[*box.slot({channel.ieta, channel.iphi, channel.depth})] = i++;
  box_ = std::move(box);
}

void ChannelMap::enter_names(std::uint32_t index) {
  const Channel& channel = channels_[index];
  if (naming_.by_detid && !by_detid_.emplace(in_todays_format(channel.detid), index).second)
    throw InputError(fmt::format("DetId {} is listed twice", channel.detid));
  if (naming_.by_tower &&
      !by_tower_.emplace(*tower_key(channel.ieta, channel.iphi, channel.depth), index).second)
    throw InputError(describe(index) + " is listed twice");
}

void ChannelMap::check_neighbours(std::uint32_t index) const {
  const auto& neighbours = channels_[index].neighbours;
  const auto self = static_cast<std::int32_t>(index);
  for (const std::int32_t other : neighbours) {
    if (other == -1) continue;
    if (other < 0 || static_cast<std::size_t>(other) >= size()) {
      throw InputError(fmt::format("neighbour {} does not exist; rows count from 0 to {}, and -1 means none",
                                   other, size() - 1));
    }
    if (other == self) throw InputError(fmt::format("row {} (from 0) is its own neighbour", self));
    if (std::ranges::count(neighbours, other) > 1)
      throw InputError(fmt::format("neighbour {} is listed twice", other));
    if (std::ranges::count(channels_[other].neighbours, self) == 0) {
      throw InputError(fmt::format(
          "one-way neighbours: row {0} (from 0) lists row {1}, which does not list {0}", self, other));
    }
  }
}

std::optional<std::uint32_t> ChannelMap::find(std::uint64_t detid) const {
  return look_up(by_detid_, in_todays_format(detid));
}

std::optional<std::uint32_t> ChannelMap::find(std::int32_t ieta, std::int32_t iphi,
                                              std::int32_t depth) const {
  if (const auto slot = box_.slot({ieta, iphi, depth})) {
    const std::int32_t channel = box_.channel[*slot];
    return channel < 0 ? std::nullopt : std::optional<std::uint32_t>(channel);
  }
  const auto key = tower_key(ieta, iphi, depth);
  return key ? look_up(by_tower_, *key) : std::nullopt;
}

std::string ChannelMap::describe(std::uint32_t channel) const {
  const Channel& own = channels_.at(channel);
  if (naming_.by_tower)
    return fmt::format("channel (ieta {}, iphi {}, depth {})", own.ieta, own.iphi, own.depth);
  return naming_.by_detid ? fmt::format("DetId {}", own.detid) : fmt::format("channel {}", channel);
}

void ChannelMap::set_thresholds(std::uint32_t channel, float threshold, float seed_threshold) {
  check_thresholds(threshold, seed_threshold);
  channels_.at(channel).threshold = threshold;
  channels_[channel].seed_threshold = seed_threshold;
}

}  // namespace femto::pflow
