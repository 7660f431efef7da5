#include "femto/pflow/hcal.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/pflow/hcal_detid.hpp"

namespace femto::pflow {
namespace {

constexpr int last_fine_ring = 20;  // beyond it towers are twice as wide, and have odd iphi only
constexpr int last_ring = 29;
constexpr int fine_towers = 72;
constexpr int most_depths = 7;
constexpr double radians_per_tower = 2 * std::numbers::pi / fine_towers;

double outer_eta(int ring) {
  constexpr std::array coarse = {1.830, 1.930, 2.043, 2.172, 2.322, 2.500, 2.650, 2.868, 3.000};
  return ring <= last_fine_ring ? 0.087 * ring : coarse.at(ring - last_fine_ring - 1);
}

int iphi_step(int ieta) { return std::abs(ieta) <= last_fine_ring ? 1 : 2; }

/// Rings with the same depths. The front faces are radii in the barrel and |z| in the endcaps.
struct RingGroup {
  bool is_endcap;
  int first_ring, last_ring, first_depth;
  std::vector<double> faces;
};

std::vector<RingGroup> ring_groups(Era era) {
  if (era == Era::run1) {
    return {{false, 1, 14, 1, {181.1}},         {false, 15, 15, 1, {181.1, 258.4}},
            {false, 16, 16, 1, {181.1, 190.4}}, {true, 16, 16, 3, {418.8}},
            {true, 17, 17, 1, {409.7}},         {true, 18, 18, 1, {391.9, 427.5}},
            {true, 19, 26, 1, {400.5, 436.2}},  {true, 27, 28, 1, {400.5, 418.8, 436.2}},
            {true, 29, 29, 1, {400.5, 418.8}}};
  }
  return {{false, 1, 15, 1, {181.1, 188.7, 212.7, 242.7}},
          {false, 16, 16, 1, {181.1, 194.7, 212.7}},
          {true, 16, 16, 4, {418.768}},
          {true, 17, 17, 2, {409.698, 466.558}},
          {true, 18, 18, 1, {400.458, 408.718, 433.508, 466.558, 491.348}},
          {true, 19, 25, 1, {400.458, 416.978, 441.768, 466.558, 491.348, 524.398}},
          {true, 26, 28, 1, {400.458, 416.978, 433.508, 450.038, 466.558, 491.348, 524.398}},
          {true, 29, 29, 1, {400.458, 416.978, 433.508}}};
}

Channel make_hcal_channel(Era era, HcalDetId id, double face) {
  const int ring = std::abs(id.ieta);
  // Ring 28 takes over ring 29's angles at the depths which that one lacks.
  const bool is_extended = ring == last_ring - 1 && id.depth > (era == Era::run1 ? 2 : 3);
  const double slope = std::sinh((outer_eta(ring - 1) + outer_eta(is_extended ? last_ring : ring)) / 2);
  const double phi = (id.iphi - (ring <= last_fine_ring ? 0.5 : 0)) * radians_per_tower;
  const double radius = id.is_endcap ? face / slope : face;
  const auto rounded = [](double cm) { return std::round(100 * cm) / 100 + 0.0; };
  Channel channel{id.encode(),
                  id.ieta,
                  id.iphi,
                  id.depth,
                  rounded(radius * std::cos(phi)),
                  rounded(radius * std::sin(phi)),
                  rounded(std::copysign(radius * slope, id.ieta))};
  apply_era_thresholds(era, id.is_endcap, channel);
  return channel;
}

/// Steps from channel to channel within one depth of HB or HE. -1 is no channel, and leads to none.
class HcalSteps {
 public:
  explicit HcalSteps(std::span<const Channel> channels)
      : channels_(channels), index_(slot({true, last_ring + 1, 1, 1}), -1) {
    for (std::size_t i = 0; i < channels.size(); ++i) index_[slot(id(i))] = static_cast<int>(i);
  }

  std::array<std::int32_t, 8> around(int from) const {
    // A corner takes its step in φ in the ring nearer η = 0.
    std::array<std::int32_t, 8> all = {turn(from, 1),          turn(from, -1),         inward(from),
                                       outward(from),          turn(inward(from), 1),  turn(inward(from), -1),
                                       outward(turn(from, 1)), outward(turn(from, -1))};
    for (std::int32_t& corner : std::span(all).last(4)) {
      if (std::ranges::count(std::span(all).first(4), corner) > 0) corner = -1;
    }
    return all;
  }

 private:
  static std::size_t slot(HcalDetId id) {
    return (((id.ieta + last_ring) * 2 + (id.is_endcap ? 1 : 0)) * fine_towers + id.iphi - 1) * most_depths +
           id.depth - 1;
  }
  HcalDetId id(std::size_t index) const { return *HcalDetId::decode(channels_[index].detid); }

  int turn(int from, int direction) const {
    if (from < 0) return -1;
    HcalDetId to = id(from);
    to.iphi = (to.iphi - 1 + direction * iphi_step(to.ieta) + fine_towers) % fine_towers + 1;
    return index_[slot(to)];
  }
  int inward(int from) const {
    HcalDetId to = id(from);
    to.ieta = std::abs(to.ieta) == 1 ? -to.ieta : to.ieta - (to.ieta > 0 ? 1 : -1);
    return index_[slot(to)];
  }
  int outward(int from) const {
    HcalDetId to = id(from);
    if (std::abs(to.ieta) == last_ring) return -1;
    to.ieta += to.ieta > 0 ? 1 : -1;
    to.iphi -= (to.iphi - 1) % iphi_step(to.ieta);
    return index_[slot(to)];
  }

  std::span<const Channel> channels_;
  std::vector<int> index_;
};

void link_hcal_channels(std::vector<Channel>& channels) {
  const HcalSteps steps(channels);
  const auto count = static_cast<int>(channels.size());
  for (int i = 0; i < count; ++i) channels[i].neighbours = steps.around(i);
  for (int i = 0; i < count; ++i) {
    for (std::int32_t& other : channels[i].neighbours) {
      if (other >= 0 && std::ranges::count(channels[other].neighbours, i) == 0) other = -1;
    }
  }
}

}  // namespace

Era parse_era(std::string_view name) {
  const std::string plain = to_lower(trim(name));
  if (plain == "run1") return Era::run1;
  if (plain == "run3-2022") return Era::run3_2022;
  if (plain == "run3") return Era::run3;
  throw InputError("the era must be run3, run3-2022 or run1, not " + quote(name));
}

ChannelMap hcal_channels(Era era) {
  std::vector<Channel> channels;
  const auto add_ring = [&](const RingGroup& group, int ieta) {
    for (int iphi = 1; iphi <= fine_towers; iphi += iphi_step(ieta)) {
      for (int depth = group.first_depth; const double face : group.faces)
        channels.push_back(make_hcal_channel(era, {group.is_endcap, ieta, iphi, depth++}, face));
    }
  };
  for (const auto& [is_endcap, side] : {std::pair(false, -1), {false, 1}, {true, -1}, {true, 1}}) {
    for (const RingGroup& group : ring_groups(era)) {
      if (group.is_endcap != is_endcap) continue;
      for (int ring = group.first_ring; ring <= group.last_ring; ++ring) add_ring(group, side * ring);
    }
  }
  link_hcal_channels(channels);
  return ChannelMap(std::move(channels));
}

void apply_era_thresholds(Era era, bool is_endcap, Channel& channel) {
  using Pair = std::pair<float, float>;
  const bool is_first = channel.depth <= 1;
  Pair values;
  if (era == Era::run1) {
    values = {0.8F, is_endcap ? 1.1F : 1.0F};
  } else if (is_endcap) {
    values = is_first ? Pair(0.1F, 0.1375F) : Pair(0.2F, 0.275F);
  } else if (era == Era::run3) {
    values = is_first ? Pair(0.4F, 0.6F) : Pair(0.3F, 0.5F);
  } else {
    values = is_first ? Pair(0.1F, 0.125F) : channel.depth == 2 ? Pair(0.2F, 0.25F) : Pair(0.3F, 0.35F);
  }
  std::tie(channel.threshold, channel.seed_threshold) = values;
}

bool is_in_endcap(Era era, std::int32_t ieta, std::int32_t depth) {
  constexpr int shared_ring = 16;
  if (ieta == shared_ring || ieta == -shared_ring) return depth > (era == Era::run1 ? 2 : 3);
  return ieta > shared_ring || ieta < -shared_ring;
}

std::optional<Tower> tower_at(double eta, double phi) {
  if (!(std::abs(eta) < outer_eta(last_ring)) || !std::isfinite(phi)) return std::nullopt;
  int ring = 1;
  while (std::abs(eta) >= outer_eta(ring)) ++ring;
  const double turns = phi / (2 * std::numbers::pi);
  const int fine = static_cast<int>((turns - std::floor(turns)) * fine_towers) % fine_towers;
  return Tower{eta < 0 ? -ring : ring, fine - fine % iphi_step(ring) + 1};
}

}  // namespace femto::pflow
