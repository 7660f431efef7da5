#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace femto::pflow {

/// Units are cm and GeV.
struct Channel {
  std::uint64_t detid = 0;
  std::int32_t ieta = 0, iphi = 0, depth = 1;
  double x = 0, y = 0, z = 0;
  float threshold = 0;  ///< the cut on hits, and the denominator of their weights
  float seed_threshold = 0;
  bool is_bad = false;  ///< its hits are dropped
  /// Indices in the map, or -1. The first four are the edges, which seeds are compared with.
  std::array<std::int32_t, 8> neighbours = {-1, -1, -1, -1, -1, -1, -1, -1};
};

/// The ways in which a map's channels can be named, besides their index.
struct Naming {
  bool by_detid = true;
  bool by_tower = true;  ///< (ieta, iphi, depth)
};

/// A calorimeter's channels. hcal.hpp has the built-in ones, and channel_file.hpp reads others.
class ChannelMap {
 public:
  static constexpr std::size_t most_channels = std::size_t{1} << 20;

  /// Throws `RowError` for a value outside its range, a name that comes twice, or a one-way neighbour.
  explicit ChannelMap(std::vector<Channel> channels, Naming naming = {});

  std::span<const Channel> channels() const { return channels_; }
  std::size_t size() const { return channels_.size(); }
  Naming naming() const { return naming_; }

  /// Also takes an HcalDetId in the old format.
  std::optional<std::uint32_t> find(std::uint64_t detid) const;
  std::optional<std::uint32_t> find(std::int32_t ieta, std::int32_t iphi, std::int32_t depth) const;

  /// For messages.
  std::string describe(std::uint32_t channel) const;

  /// Throws `InputError` for a value outside its range.
  void set_thresholds(std::uint32_t channel, float threshold, float seed_threshold);
  void set_bad(std::uint32_t channel, bool is_bad = true) { channels_.at(channel).is_bad = is_bad; }

 private:
  void enter_names(std::uint32_t index);
  void check_neighbours(std::uint32_t index) const;
  void fill_tower_box();

  std::vector<Channel> channels_;
  Naming naming_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_detid_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_tower_;

  /// A faster way from (ieta, iphi, depth) to a channel, where their ranges are small.
  struct TowerBox {
    std::array<std::int64_t, 3> low{}, size{};
    std::vector<std::int32_t> channel;  ///< -1 for none

    std::optional<std::size_t> slot(std::array<std::int64_t, 3> tower) const;
  } box_;
};

}  // namespace femto::pflow
