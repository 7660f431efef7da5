#include "femto/pflow/simulation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "femto/core/dice.hpp"
#include "femto/core/error.hpp"

namespace femto::pflow {
namespace {

constexpr double hadrons_per_collision = 22;  // that reach HBHE
constexpr double soft_pt = 0.2;               // GeV: the mean of what they leave there
constexpr double interaction_length = 17;     // cm of brass
constexpr double shower_radius = 7;           // cm
constexpr double noise_per_threshold = 1.0 / 3;
constexpr double readout_per_threshold = 0.8;

class HadronShowers {
 public:
  HadronShowers(const ChannelMap& map, Dice dice) : map_(map), dice_(dice), energy_(map.size()) {}

  void add_pileup(double collisions) {
    const int hadrons = dice_.poisson(hadrons_per_collision * dice_.poisson(collisions));
    for (int i = 0; i < hadrons; ++i) {
      const double pt = soft_pt * dice_.exponential();
      const double eta = dice_.between(-3, 3);
      add_hadron(pt, eta, any_azimuth());
    }
  }

  // The spectrum falls as pT^-3 from 30 GeV, and soft fragments stray further from the axis.
  void add_jet() {
    const double pt = std::min(30 / std::sqrt(dice_.uniform()), 1000.0);
    const double eta = dice_.between(-2.7, 2.7);
    const double phi = any_azimuth();
    for (double left = pt; left > 0.5;) {
      const double own = left * dice_.between(0.03, 0.4);
      const double spread = 0.03 + 0.15 / std::sqrt(1 + own);
      const double own_eta = eta + spread * dice_.normal();
      add_hadron(own, own_eta, phi + spread * dice_.normal());
      left -= own;
    }
  }

  SimulatedHits read_out(bool with_noise) {
    SimulatedHits hits;
    for (std::uint32_t i = 0; i < map_.size(); ++i) {
      const double threshold = map_.channels()[i].threshold;
      const double energy = energy_[i] + (with_noise ? noise_per_threshold * threshold * dice_.normal() : 0);
      if (energy < readout_per_threshold * threshold) continue;
      hits.channel.push_back(i);
      hits.energy.push_back(static_cast<float>(energy));
    }
    return hits;
  }

 private:
  double any_azimuth() { return dice_.between(0, 2 * std::numbers::pi); }

  // A shower is a cloud of spots that starts about an interaction length in.
  void add_hadron(double pt, double eta, double phi) {
    const double energy = pt * std::cosh(eta);
    const int spots = std::clamp(static_cast<int>(12 * energy), 4, 500);
    const double start = interaction_length * dice_.exponential();
    const double radius = std::min(190.0, 420 / std::abs(std::sinh(eta)));  // turns cm into η and φ
    for (int spot = 0; spot < spots; ++spot) {
      const double aside = shower_radius * dice_.exponential() / radius;
      const double direction = any_azimuth();
      const double path = start + interaction_length * dice_.gamma(1 + 0.3 * std::log1p(energy));
      const auto tower = tower_at(eta + aside * std::cos(direction), phi + aside * std::sin(direction));
      if (tower) energy_[channel_at(*tower, path)] += energy / spots * dice_.exponential();
    }
  }

  /// The deepest channel of the tower that starts within `path` cm of its front.
  std::uint32_t channel_at(Tower tower, double path) const {
    std::optional<std::uint32_t> deepest;
    double front = 0;
    for (int depth = 1; depth <= 7; ++depth) {
      const auto index = map_.find(tower.ieta, tower.iphi, depth);
      if (!index) continue;
      const Channel& channel = map_.channels()[*index];
      const double distance =
          std::sqrt(channel.x * channel.x + channel.y * channel.y + channel.z * channel.z);
      if (!deepest) front = distance;
      if (distance - front > path) break;
      deepest = index;
    }
    return deepest.value();
  }

  const ChannelMap& map_;
  Dice dice_;
  std::vector<double> energy_;
};

}  // namespace

Simulator::Simulator(const SimulationConfig& config) : config_(config), map_(hcal_channels(config.era)) {
  if (!(config.pileup >= 0 && config.pileup <= 1000))
    throw InputError("the pile-up must be between 0 and 1000");
  if (config.jets < 0 || config.jets > 1000)
    throw InputError("the number of jets must be between 0 and 1000");
}

SimulatedHits Simulator::operator()(std::uint64_t event) const {
  HadronShowers showers(map_, Dice(config_.seed, event));
  for (int jet = 0; jet < config_.jets; ++jet) showers.add_jet();
  showers.add_pileup(config_.pileup);
  return showers.read_out(config_.noise);
}

}  // namespace femto::pflow
