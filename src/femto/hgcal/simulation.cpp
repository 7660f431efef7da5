#include "femto/hgcal/simulation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "femto/core/dice.hpp"
#include "femto/core/error.hpp"

namespace femto::hgcal {
namespace {

using std::numbers::pi;

// Depth is measured as the energy that a minimum-ionising particle loses on its way there.
constexpr double mev_per_radiation_length = 12.5;
constexpr double mev_per_interaction_length = 200;
constexpr double particles_per_collision = 36;  // in both endcaps
constexpr double readout_sigmas = 2.62;         // lets about 30,000 channels of pure noise through
constexpr double toa_onset_mips = 4;
constexpr double toa_offset_ns = 5;

struct Particle {
  std::int32_t number;
  bool is_photon;
  bool minus_z;
  double energy;
  double time;
  Point slope;  // of x and y against z, as at +z
};

struct Deposit {
  std::uint32_t detid;
  std::int32_t particle;
  float energy;
  float time;
};

class EventSimulation {
 public:
  EventSimulation(const Constants& constants, const Geometry& geometry, Dice dice)
      : constants_(constants), geometry_(geometry), dice_(dice), depth_(constants.layers()) {
    std::partial_sum(constants.dedx_mev.begin(), constants.dedx_mev.end(), depth_.begin());
  }

  void add_hard_particles(int count) {
    for (int i = 0; i < count; ++i) {
      const double pt = dice_.between(10, 60);
      shoot(i % 4 < 2, i % 2 == 1, pt, dice_.between(1.7, 2.8), 0);
    }
  }

  void add_pileup(double mean) {
    for (int collision = dice_.poisson(mean); collision > 0; --collision) {
      const double time = 0.19 * dice_.normal();
      for (int i = dice_.poisson(particles_per_collision); i > 0; --i) {
        const bool is_photon = dice_.uniform() < 0.5;
        const bool minus_z = dice_.uniform() < 0.5;
        const double pt = (is_photon ? 0.13 : 0.27) * dice_.gamma(2);
        shoot(is_photon, minus_z, pt, dice_.between(1.5, 3.05), time);
      }
    }
  }

  // Steps from one channel above the threshold to the next, instead of visiting millions.
  void add_noise() {
    const double mean_gap = -1 / std::log1p(-0.5 * std::erfc(readout_sigmas / std::numbers::sqrt2));
    const auto gap = [&] { return static_cast<std::size_t>(mean_gap * dice_.exponential()); };
    std::size_t next = gap();
    for (const bool minus_z : {false, true}) {
      for (const Module& module : geometry_.modules()) {
        const auto cells = Geometry::cell_bits(module.id.sensor());
        for (; next < cells.size(); next += 1 + gap()) {
          const DetId id{module.id.bits | cells[next]};
          if (geometry_.is_within_limits(id))
            deposits_.push_back({(minus_z ? id.at_minus_z() : id).bits, -1, 0, 0});
        }
        next -= cells.size();
      }
    }
  }

  SimulatedHits digitise(bool with_noise) {
    std::ranges::sort(deposits_, {},
                      [](const Deposit& d) { return std::tuple(d.detid, d.particle, d.energy); });
    SimulatedHits hits;
    for (auto next = deposits_.begin(); next != deposits_.end();) {
      Deposit sum{next->detid, -1, 0, 0};
      for (float most = 0; next != deposits_.end() && next->detid == sum.detid;) {
        Deposit share = *next;
        for (++next;
             next != deposits_.end() && next->detid == share.detid && next->particle == share.particle;
             ++next)
          share.energy += next->energy;
        sum.energy += share.energy;
        if (share.energy > most)
          std::tie(most, sum.particle, sum.time) = std::tuple(share.energy, share.particle, share.time);
      }
      read_out(sum, with_noise, hits);
    }
    return hits;
  }

 private:
  void shoot(bool is_photon, bool minus_z, double pt, double eta, double time) {
    const double phi = dice_.between(0, 2 * pi);
    const Particle particle{particles_++, is_photon,
                            minus_z,      pt * std::cosh(eta),
                            time,         {std::cos(phi) / std::sinh(eta), std::sin(phi) / std::sinh(eta)}};
    if (is_photon) return shower(particle, particle.energy, 0);
    // A pion ionises until it interacts.
    const double start = mev_per_interaction_length * dice_.exponential();
    double energy = particle.energy;
    for (int layer = 0; layer < constants_.layers() && depth_[layer] < start && energy > 0; ++layer) {
      const double loss =
          std::min(energy, 0.001 * constants_.dedx_mev[layer] * (0.8 + 0.4 * dice_.exponential()));
      deposit(particle, layer, 0, loss);
      energy -= loss;
    }
    if (energy > 0) shower(particle, energy, start);
  }

  // Spots of energy with a gamma distribution in depth, and a core and a halo across.
  void shower(const Particle& particle, double energy, double start) {
    const int spots = static_cast<int>(std::ceil((particle.is_photon ? 42 : 19) * std::pow(energy, 0.85)));
    const double shape = std::max(
        1.2, particle.is_photon ? 1.25 + 0.5 * std::log(energy / 0.01) : 1.2 + 0.25 * std::log(energy));
    const double scale = particle.is_photon ? 2 * mev_per_radiation_length : 0.8 * mev_per_interaction_length;
    for (int spot = 0; spot < spots; ++spot) {
      const auto layer =
          std::ranges::lower_bound(depth_, start + scale * dice_.gamma(shape)) - depth_.begin();
      const double width = (dice_.uniform() < 0.7 ? 1 : 4) * (particle.is_photon ? 0.7 : 2.5);
      const double share = dice_.uniform();
      if (layer < constants_.layers())
        deposit(particle, static_cast<int>(layer), width * std::sqrt(share / (1 - share)),
                energy / spots * dice_.gamma(2) / 2);
    }
  }

  void deposit(const Particle& particle, int layer, double off_axis, double energy) {
    const double angle = dice_.between(0, 2 * pi);
    const double z = constants_.z_silicon[layer];
    const auto id = geometry_.channel_at(layer, {particle.slope.x * z + off_axis * std::cos(angle),
                                                 particle.slope.y * z + off_axis * std::sin(angle)});
    if (id && energy > 0)
      deposits_.push_back({(particle.minus_z ? id->at_minus_z() : *id).bits, particle.number,
                           static_cast<float>(energy), static_cast<float>(particle.time)});
  }

  void read_out(const Deposit& sum, bool with_noise, SimulatedHits& hits) {
    const DetId id{sum.detid};
    const int sensor = id.sensor();
    const double noise = with_noise ? constants_.noise[sensor] : 0;
    const double signal =
        sum.energy / constants_.gev_per_charge(id.layer(constants_.em_layers, constants_.layers()), sensor);
    const double charge =
        signal + noise * (sum.particle < 0 ? dice_.normal_tail(readout_sigmas) : dice_.normal());
    const bool tdc = charge >= constants_.tdc_base(sensor);
    const double counts = tdc ? std::min(4095.0, std::floor((charge - constants_.tdc_base(sensor)) /
                                                            constants_.tdc_step[sensor]))
                              : std::min(1023.0, std::round(charge / constants_.adc_step[sensor]));
    if (charge < readout_sigmas * noise || (!tdc && counts < 1)) return;
    const double mips = signal / constants_.charge_per_mip[sensor];
    const double time =
        mips < toa_onset_mips ? -1 : toa_offset_ns + sum.time + std::hypot(0.02, 0.8 / mips) * dice_.normal();
    hits.detid.push_back(id.bits);
    hits.tdc.push_back(tdc);
    hits.counts.push_back(static_cast<std::uint16_t>(counts));
    hits.toa.push_back(time < 0 ? -1 : static_cast<std::int32_t>(std::lround(time / constants_.toa_step_ns)));
    hits.particle.push_back(sum.particle);
    hits.true_energy.push_back(sum.energy);
  }

  const Constants& constants_;
  const Geometry& geometry_;
  Dice dice_;
  std::vector<double> depth_;  // at the back of each layer
  std::vector<Deposit> deposits_;
  std::int32_t particles_ = 0;
};

}  // namespace

Simulator::Simulator(const Constants& constants, const SimulationConfig& config)
    : constants_(constants), config_(config), geometry_(constants) {
  if (!(config.pileup >= 0 && config.pileup <= 1000))
    throw InputError("the pile-up must be between 0 and 1000");
  if (config.particles < 0 || config.particles > 1000)
    throw InputError("the number of particles must be between 0 and 1000");
}

SimulatedHits Simulator::operator()(std::uint64_t event) const {
  EventSimulation simulation(constants_, geometry_, {config_.seed, event});
  simulation.add_hard_particles(config_.particles);
  simulation.add_pileup(config_.pileup);
  if (config_.noise) simulation.add_noise();
  return simulation.digitise(config_.noise);
}

}  // namespace femto::hgcal
