#include "femto/pflow/neighbours.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/interrupt.hpp"
#include "femto/pflow/config.hpp"

namespace femto::pflow {
namespace {

using Offset = std::array<double, 3>;

Offset offset_between(const Channel& from, const Channel& to) {
  return {to.x - from.x, to.y - from.y, to.z - from.z};
}
double dot_of(const Offset& a, const Offset& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
double distance_between(const Channel& one, const Channel& other) {
  return std::hypot(one.x - other.x, one.y - other.y, one.z - other.z);
}

struct NearCell {
  double distance2;
  std::int32_t channel;
  auto operator<=>(const NearCell&) const = default;
};

/// A k-d tree of some channels, each of whose ranges has its node in the middle.
class CellTree {
 public:
  /// Enough to reach the corners of a cell that is four times as long as it is wide.
  static constexpr std::size_t most_near = 20;

  CellTree(std::span<const Channel> channels, std::span<std::int32_t> members)
      : channels_(channels), members_(members), axis_(members.size()) {
    build(0, members.size());
  }

  /// Nearest first, and without the channel itself.
  std::vector<NearCell> nearest(std::int32_t channel) const {
    std::vector<NearCell> found;
    search(channel, 0, members_.size(), found);
    return found;
  }

 private:
  double coordinate(std::int32_t channel, int axis) const {
    return offset_between({}, channels_[channel])[axis];
  }

  void build(std::size_t begin, std::size_t end) {
    if (end - begin < 2) return;
    const std::span<std::int32_t> range = members_.subspan(begin, end - begin);
    const std::size_t middle = (begin + end) / 2;
    double widest = -1;
    for (int axis = 0; axis < 3; ++axis) {
      const auto [low, high] =
          std::ranges::minmax(range, {}, [&](std::int32_t channel) { return coordinate(channel, axis); });
      if (const double width = coordinate(high, axis) - coordinate(low, axis); width > widest)
        widest = width, axis_[middle] = axis;
    }
    std::ranges::nth_element(range, range.begin() + static_cast<std::ptrdiff_t>(middle - begin), {},
                             [&](std::int32_t channel) { return coordinate(channel, axis_[middle]); });
    build(begin, middle), build(middle + 1, end);
  }

  void search(std::int32_t channel, std::size_t begin, std::size_t end, std::vector<NearCell>& found) const {
    if (begin == end) return;
    const std::size_t middle = (begin + end) / 2;
    const Offset offset = offset_between(channels_[channel], channels_[members_[middle]]);
    if (const NearCell cell{dot_of(offset, offset), members_[middle]};
        cell.channel != channel && (found.size() < most_near || cell < found.back())) {
      found.insert(std::ranges::upper_bound(found, cell), cell);
      found.resize(std::min(found.size(), most_near));
    }
    const double ahead = offset[axis_[middle]];
    ahead > 0 ? search(channel, begin, middle, found) : search(channel, middle + 1, end, found);
    if (found.size() < most_near || ahead * ahead < found.back().distance2)
      ahead > 0 ? search(channel, middle + 1, end, found) : search(channel, begin, middle, found);
  }

  std::span<const Channel> channels_;
  std::span<std::int32_t> members_;
  std::vector<int> axis_;
};

/// The cells that may touch one cell, as far as it can tell alone.
struct Contacts {
  std::vector<std::int32_t> edges, corners;
};

// Two cells share an edge if every third sees them at an acute angle, which is Gabriel's graph. On a grid of
// rectangles, the ends of a diagonal are seen at a right angle, and any further pair at a much wider one. The
// margins allow for grids that are bent.
Contacts contacts_of(std::span<const Channel> channels, std::int32_t own, const std::vector<NearCell>& near) {
  constexpr double cos_85 = 0.087, cos_100 = -0.174, longest_cell = 4.5, widest_step = 1.75,
                   opposite_cos = -0.9;
  if (!near.empty() && near[0].distance2 == 0) {
    throw RowError(
        std::max(own, near[0].channel),
        "this channel has the position and depth of an earlier one, so their neighbours cannot be found; "
        "give a column 'depth', or the neighbours");
  }
  Contacts contacts;
  for (const NearCell& other : near) {
    if (other.distance2 > longest_cell * longest_cell * near[0].distance2) break;
    double least_cos = 1;
    for (const NearCell& third : near) {
      if (third.channel == other.channel || least_cos < cos_100) continue;
      const Offset back = offset_between(channels[third.channel], channels[own]),
                   on = offset_between(channels[third.channel], channels[other.channel]);
      least_cos = std::min(least_cos, dot_of(back, on) / std::sqrt(third.distance2 * dot_of(on, on)));
    }
    // A step that is much longer than the one in the opposite direction crosses a gap.
    const Offset step = offset_between(channels[own], channels[other.channel]);
    const bool crosses_gap = std::ranges::any_of(contacts.edges, [&](std::int32_t edge) {
      const Offset shorter = offset_between(channels[own], channels[edge]);
      const double length2 = dot_of(shorter, shorter);
      return other.distance2 > widest_step * widest_step * length2 &&
             dot_of(step, shorter) < opposite_cos * std::sqrt(other.distance2 * length2);
    });
    if (least_cos > cos_100)
      (least_cos > cos_85 && !crosses_gap ? contacts.edges : contacts.corners).push_back(other.channel);
  }
  return contacts;
}

std::vector<Contacts> contacts_within_depths(std::span<const Channel> channels) {
  std::vector<std::int32_t> order(channels.size());
  std::iota(order.begin(), order.end(), 0);
  const auto depth_of = [&](std::int32_t channel) { return channels[channel].depth; };
  std::ranges::stable_sort(order, {}, depth_of);
  std::vector<Contacts> contacts(channels.size());
  for (std::span<std::int32_t> rest = order; !rest.empty();) {
    const std::span<std::int32_t> members(rest.begin(),
                                          std::ranges::upper_bound(rest, depth_of(rest[0]), {}, depth_of));
    const CellTree tree(channels, members);
    for (const std::int32_t channel : members) {
      InterruptCheck::poll();
      contacts[channel] = contacts_of(channels, channel, tree.nearest(channel));
    }
    rest = rest.subspan(members.size());
  }
  return contacts;
}

struct CellPair {
  bool is_corner;
  double distance;
  std::int32_t one, other;
  auto operator<=>(const CellPair&) const = default;
};

/// Those that both cells agree on, edges first and then by their distance. Corners are the diagonals between
/// two edges.
std::vector<CellPair> touching_pairs(std::span<const Channel> channels,
                                     const std::vector<Contacts>& contacts) {
  const auto has = [](const std::vector<std::int32_t>& list, std::int32_t channel) {
    return std::ranges::count(list, channel) > 0;
  };
  const auto share_edge = [&](std::int32_t a, std::int32_t b) {
    return has(contacts[a].edges, b) && has(contacts[b].edges, a);
  };
  std::vector<CellPair> pairs;
  for (std::int32_t one = 0; one < std::ssize(channels); ++one) {
    for (const auto* list : {&contacts[one].edges, &contacts[one].corners}) {
      for (const std::int32_t other : *list) {
        if (other < one || !(has(contacts[other].edges, one) || has(contacts[other].corners, one))) continue;
        const auto is_between = [&](std::int32_t third) {
          return share_edge(one, third) && share_edge(third, other);
        };
        if (share_edge(one, other) || std::ranges::any_of(contacts[one].edges, is_between))
          pairs.push_back(
              {!share_edge(one, other), distance_between(channels[one], channels[other]), one, other});
      }
    }
  }
  std::ranges::sort(pairs);
  return pairs;
}

/// A cluster's position uses only four edges, so of a hexagon's six it gets two opposite pairs.
void put_opposites_first(std::span<const Channel> channels, const Channel& own,
                         std::vector<std::int32_t>& edges) {
  for (std::size_t first = 0; first < 4 && edges.size() > 4; first += 2) {
    const Offset step = offset_between(own, channels[edges[first]]);
    std::swap(edges[first + 1],
              *std::ranges::min_element(std::span(edges).subspan(first + 1), {}, [&](std::int32_t other) {
                return dot_of(step, offset_between(own, channels[other])) /
                       distance_between(own, channels[other]);
              }));
  }
}

}  // namespace

void find_neighbours(std::span<Channel> channels) {
  constexpr std::size_t slots = 8, edge_slots = 4;
  std::vector<Contacts> kept(channels.size());
  for (const CellPair& pair : touching_pairs(channels, contacts_within_depths(channels))) {
    const auto has_room = [&](const Contacts& own) {
      return (pair.is_corner ? std::max(own.edges.size(), edge_slots) : own.edges.size()) +
                 own.corners.size() <
             slots;
    };
    if (!has_room(kept[pair.one]) || !has_room(kept[pair.other])) continue;
    const auto list = pair.is_corner ? &Contacts::corners : &Contacts::edges;
    (kept[pair.one].*list).push_back(pair.other), (kept[pair.other].*list).push_back(pair.one);
  }
  for (std::size_t i = 0; i < channels.size(); ++i) {
    std::vector<std::int32_t>& all = kept[i].edges;
    put_opposites_first(channels, channels[i], all);
    all.resize(std::max(all.size(), edge_slots), -1);
    all.insert(all.end(), kept[i].corners.begin(), kept[i].corners.end());
    all.resize(slots, -1);
    std::ranges::copy(all, channels[i].neighbours.begin());
  }
}

int edges_of_cells(const ChannelMap& map) {
  constexpr double tolerance = 1.2;  // a square's corners are 1.41 times as far as its edges
  const std::span<const Channel> channels = map.channels();
  std::ptrdiff_t majority = 0;
  for (const Channel& own : channels) {
    const auto six = std::span(own.neighbours).first(6);
    if (std::ranges::count(six, -1) > 0) continue;
    const auto distance_to = [&](std::int32_t other) { return distance_between(own, channels[other]); };
    const auto [nearest, furthest] = std::ranges::minmax(six, {}, distance_to);
    majority += distance_to(furthest) < tolerance * distance_to(nearest) ? 1 : -1;
  }
  return majority > 0 ? 6 : 4;
}

double usual_shower_sigma(const ChannelMap& map) {
  constexpr double hcal_cell = 16;  // cm
  std::vector<double> sizes;
  for (const Channel& own : map.channels()) {
    double size = HUGE_VAL;
    for (const std::int32_t other : own.neighbours)
      size = other < 0 ? size : std::min(size, distance_between(own, map.channels()[other]));
    if (size > 0 && size < HUGE_VAL) sizes.push_back(size);
  }
  if (sizes.empty()) return Config::hcal_shower_sigma;
  std::ranges::sort(sizes);
  const double scale = sizes[sizes.size() / 2] / hcal_cell;
  return Config::hcal_shower_sigma * (scale >= 0.5 && scale <= 2 ? 1 : std::clamp(scale, 1e-3, 100.0));
}

}  // namespace femto::pflow
