#pragma once

// The rules of docs/pflow.md, written out serially in double precision with the standard library's functions.
// It is the tests' oracle and the benchmark's baseline, and shares only the channel map with the library.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>
#include <vector>

#include "femto/pflow/channel_map.hpp"
#include "femto/pflow/config.hpp"
#include "femto/pflow/event.hpp"

namespace femto::test {

struct PlainCluster {
  int seed = 0, topo = 0, iterations = 0;
  std::vector<std::pair<int, double>> entries;  ///< hits and fractions
  double energy = 0, x = 0, y = 0, z = 0, depth = 0, eta = 0, phi = 0;
  int parent = -1, merged = -1, parts = 1;  ///< the first two are seeds
  bool near_tie = false;                    ///< rounding could change its parent
};

class PlainClustering {
 public:
  std::vector<PlainCluster> clusters, merged;  ///< by seed

  PlainClustering(const pflow::ChannelMap& map, pflow::Hits hits, const pflow::Config& config = {})
      : map_(map), hits_(hits), config_(config), hit_in_(map.size(), -1) {
    const auto count = static_cast<int>(hits.energy.size());
    for (int i = 0; i < count; ++i) {
      if (!channel(i).is_bad && hits.energy[i] >= channel(i).threshold) hit_in_[hits.channel[i]] = i;
    }
    std::vector<bool> is_visited(count);
    for (int i = 0; i < count; ++i) {
      if (hit_in_[hits.channel[i]] >= 0 && !is_visited[i]) share_energy(flood(i, is_visited));
    }
    std::ranges::sort(clusters, {}, &PlainCluster::seed);
    merge(choose_parents());
  }

 private:
  const pflow::Channel& channel(int hit) const { return map_.channels()[hits_.channel[hit]]; }
  int neighbour(int hit, int j) const {
    const int beside = channel(hit).neighbours[j];
    return beside < 0 ? -1 : hit_in_[beside];
  }
  static double wrapped(double angle) { return std::remainder(angle, 2 * std::numbers::pi); }

  bool is_seed(int hit) const {
    for (int j = 0; j < 4; ++j) {
      if (neighbour(hit, j) >= 0 && hits_.energy[neighbour(hit, j)] > hits_.energy[hit]) return false;
    }
    return hits_.energy[hit] >= channel(hit).seed_threshold;
  }

  std::vector<int> flood(int first, std::vector<bool>& is_visited) const {
    std::vector<int> members = {first};
    is_visited[first] = true;
    for (std::size_t next = 0; next < members.size(); ++next) {
      for (int j = 0; j < 8; ++j) {
        const int other = neighbour(members[next], j);
        if (other < 0 || is_visited[other]) continue;
        is_visited[other] = true;
        members.push_back(other);
      }
    }
    std::ranges::sort(members);
    return members;
  }

  void measure(PlainCluster& cluster, bool from_all_hits) const {
    double weights = 0, x = 0, y = 0, z = 0, depth = 0;
    cluster.energy = 0;
    for (const auto& [hit, fraction] : cluster.entries) {
      cluster.energy += fraction * hits_.energy[hit];
      bool counts = from_all_hits || hit == cluster.seed;
      for (int j = 0; j < 4 && !counts; ++j) counts = neighbour(cluster.seed, j) == hit;
      if (!counts || fraction < 1e-9) continue;
      const pflow::Channel& at = channel(hit);
      const double weight = std::max(0.0, std::log(fraction * hits_.energy[hit] / at.threshold));
      weights += weight;
      x += weight * at.x, y += weight * at.y, z += weight * at.z, depth += weight * at.depth;
    }
    const pflow::Channel& seed = channel(cluster.seed);
    if (weights < 1e-9) weights = 1, x = seed.x, y = seed.y, z = seed.z, depth = seed.depth;
    cluster.x = x / weights, cluster.y = y / weights, cluster.z = z / weights;
    cluster.depth = depth / weights;
    cluster.eta = std::asinh(cluster.z / std::hypot(cluster.x, cluster.y));
    cluster.phi = std::atan2(cluster.y, cluster.x);
  }

  void share_hit(int hit, std::vector<PlainCluster>& showers, std::vector<double>& g,
                 std::vector<double>& distance) const {
    const pflow::Channel& at = channel(hit);
    double total = 0;
    for (std::size_t k = 0; k < showers.size(); ++k) {
      const double dx = at.x - showers[k].x, dy = at.y - showers[k].y, dz = at.z - showers[k].z;
      distance[k] = (dx * dx + dy * dy + dz * dz) / (config_.sigma() * config_.sigma());
      total += g[k] = showers[k].energy / at.threshold * std::exp(-distance[k] / 2);
    }
    for (std::size_t k = 0; k < showers.size() && total > 1e-20; ++k) {
      if (distance[k] < 100 || g[k] / total > 0.9999) showers[k].entries.emplace_back(hit, g[k] / total);
    }
  }

  void share_energy(const std::vector<int>& members) {
    std::vector<PlainCluster> showers;
    std::vector<int> others;
    for (const int hit : members) {
      if (is_seed(hit)) {
        measure(showers.emplace_back(PlainCluster{hit, members[0], 0, {{hit, 1.0}}}), true);
      } else {
        others.push_back(hit);
      }
    }
    if (showers.empty()) return;
    const double scale = std::max(1.0, static_cast<double>(showers.size()) - 1);
    std::vector<double> g(showers.size()), distance(showers.size());
    for (int round = 1; round <= config_.max_rounds; ++round) {
      for (PlainCluster& shower : showers) shower.entries.resize(1);
      for (const int hit : others) share_hit(hit, showers, g, distance);
      double move = 0;
      for (PlainCluster& shower : showers) {
        const double eta = shower.eta, phi = shower.phi;
        measure(shower, showers.size() == 1);
        move = std::max(move, std::hypot(shower.eta - eta, wrapped(shower.phi - phi)));
        shower.iterations = round;
      }
      if (move <= config_.stopping_tolerance * scale * scale) break;
    }
    for (PlainCluster& shower : showers) {
      std::erase_if(shower.entries, [](const auto& entry) { return entry.second <= 1e-7; });
      std::ranges::sort(shower.entries);
      measure(shower, showers.size() == 1);
      clusters.push_back(shower);
    }
  }

  std::pair<double, double> widths(const PlainCluster& cluster) const {
    double eta = 0, phi = 0;
    for (const auto& [hit, fraction] : cluster.entries) {
      const pflow::Channel& at = channel(hit);
      const double share = fraction * hits_.energy[hit] / cluster.energy;
      eta += share * std::abs(std::asinh(at.z / std::hypot(at.x, at.y)) - cluster.eta);
      phi += share * std::abs(wrapped(std::atan2(at.y, at.x) - cluster.phi));
    }
    const double least = std::min(0.1, 3 * config_.sigma() / std::hypot(cluster.x, cluster.y));
    return {std::max(least, eta), std::max(least, phi)};
  }

  /// Tests all pairs, and returns indices.
  std::vector<int> choose_parents() {
    constexpr double margin = 0.002;
    std::vector<std::pair<double, double>> width(clusters.size());
    std::ranges::transform(clusters, width.begin(), [&](const auto& cluster) { return widths(cluster); });
    std::vector<int> parent(clusters.size(), -1);
    for (std::size_t b = 0; b < clusters.size(); ++b) {
      std::vector<std::tuple<double, double, double, int>> links;
      for (std::size_t a = 0; a < clusters.size(); ++a) {
        const double gap = std::round(1e9 * (clusters[b].depth - clusters[a].depth)) / 1e9;
        if (gap < 0.2) continue;
        const auto pull = [](double apart, double s, double t) { return apart * apart / (s * s + t * t); };
        const double x = pull(clusters[a].eta - clusters[b].eta, width[a].first, width[b].first);
        if (x > 4 + margin) continue;
        const double y = pull(wrapped(clusters[a].phi - clusters[b].phi), width[a].second, width[b].second);
        if (std::abs(std::max(x, y) - 4) < margin) clusters[b].near_tie = true;
        if (x < 4 && y < 4) links.emplace_back(gap, x + y, -clusters[a].energy, static_cast<int>(a));
      }
      if (links.empty()) continue;
      std::ranges::sort(links);
      parent[b] = std::get<3>(links[0]);
      clusters[b].parent = clusters[parent[b]].seed;
      if (links.size() > 1 && std::get<0>(links[1]) == std::get<0>(links[0]) &&
          std::get<1>(links[1]) - std::get<1>(links[0]) < margin)
        clusters[b].near_tie = true;
    }
    return parent;
  }

  void merge(const std::vector<int>& parent) {
    std::vector<std::vector<int>> trees(clusters.size());
    for (int c = 0; c < std::ssize(clusters); ++c) {
      int root = c;
      while (parent[root] >= 0) root = parent[root];
      trees[root].push_back(c);
    }
    for (const std::vector<int>& tree : trees) {
      if (tree.empty()) continue;
      PlainCluster whole = clusters[tree[0]];
      for (const int c : std::span(tree).subspan(1)) {
        whole.entries.insert(whole.entries.end(), clusters[c].entries.begin(), clusters[c].entries.end());
        if (hits_.energy[clusters[c].seed] > hits_.energy[whole.seed]) whole.seed = clusters[c].seed;
        ++whole.parts;
      }
      if (tree.size() > 1) measure(whole, true);
      for (const int c : tree) clusters[c].merged = whole.seed;
      merged.push_back(whole);
    }
    std::ranges::sort(merged, {}, &PlainCluster::seed);
  }

  const pflow::ChannelMap& map_;
  pflow::Hits hits_;
  pflow::Config config_;
  std::vector<int> hit_in_;
};

}  // namespace femto::test
