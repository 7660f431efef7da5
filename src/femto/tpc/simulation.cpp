#include "femto/tpc/simulation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/interrupt.hpp"
#include "femto/tpc/simulation/sector_readout.hpp"

namespace femto::tpc {
namespace {

constexpr double first_collision_bin = 5;

/// A stay in one sector. Repeating its steps later takes far less memory than keeping them.
struct Visit {
  Flight flight;
  std::int32_t particle;
  int sector, steps;
};

struct Journey {
  std::vector<Visit> visits;
  Flight::Passage entry{};
};

Journey fly(const Detector& detector, Flight flight, std::int32_t particle) {
  Journey journey;
  for (int sector = -1;;) {
    const Flight before = flight;
    const auto step = flight.step(detector);
    if (!step) break;
    if (step->sector >= 0 && step->sector != sector)
      journey.visits.push_back({before, particle, step->sector, 0});
    if (step->sector >= 0) ++journey.visits.back().steps;
    sector = step->sector;
  }
  if (flight.entry()) journey.entry = *flight.entry();
  return journey;
}

void add_particle(Particles& table, int collision, double t0_bins, const Birth& birth,
                  const Flight::Passage& entry) {
  const auto add = [](auto& column, auto value) {
    column.push_back(static_cast<typename std::remove_reference_t<decltype(column)>::value_type>(value));
  };
  add(table.particle, table.size()), add(table.collision, collision), add(table.kind, birth.kind);
  add(table.pdg, birth.pdg), add(table.charge, birth.charge), add(table.t0_bins, t0_bins);
  add(table.vx, birth.vertex.x), add(table.vy, birth.vertex.y), add(table.vz, birth.vertex.z);
  add(table.pt, birth.pt), add(table.phi, birth.phi), add(table.eta, birth.eta);
  add(table.pt_in, entry.pt), add(table.tgl_in, entry.tgl), add(table.phi_in, entry.phi);
  add(table.x_in, entry.position.x), add(table.y_in, entry.position.y), add(table.z_in, entry.position.z);
}

/// What one collision leaves in one sector.
struct SectorShare {
  int collision;
  double t0_bins;
  std::vector<Visit> visits;
  std::vector<Deposit> deposits;
};

}  // namespace

void SimulationConfig::check() const {
  const auto within = [](double value, double least, double most, const char* name) {
    if (!(value >= least && value <= most))
      throw InputError(fmt::format("{} must be from {} to {}, not {}", name, least, most, value));
  };
  within(rate_khz, 0.001, 1e5, "the rate in kHz");
  within(dn_deta.value_or(0), 0, 1e4, "dN/deta");
  within(secondaries, 0, 10, "the secondaries for each primary");
  within(gas_electrons, 0, 10, "the gas electrons for each primary");
  within(deposits, 0, 500, "the deposits for each primary");
}

struct SimulatedFrame::State {
  Detector detector;
  std::uint64_t seed;
  int first_collision;
  std::vector<float> correction;
  DistortionMap distortion;
  Particles particles;
  std::vector<std::vector<SectorShare>> sectors;
};

SimulatedFrame::SimulatedFrame(Detector detector, const SimulationConfig& config, int first, int count,
                               const ThreadPool& threads, const Calibration& calibration) {
  detector.check();
  config.check();
  Calibration flaws = calibration.completed(detector);
  flaws.pads.check(detector);
  flaws.distortion.check(detector);
  if (first < 0 || count < 0 || count > SimulationConfig::most_collisions)
    throw InputError(fmt::format("a frame may have 0 to {} collisions", SimulationConfig::most_collisions));
  const double drift_bins = detector.drift_length / detector.cm_per_bin();
  std::vector<GasDice> dice;
  std::vector<double> times;
  for (double time = first_collision_bin; std::ssize(times) < count;) {
    if (detector.readout.continuous && time + drift_bins > detector.readout.time_bins) {
      throw InputError(fmt::format("only {} of these collisions fit in a frame of {} time bins at {} kHz",
                                   times.size(), detector.readout.time_bins, config.rate_khz));
    }
    dice.emplace_back(config.seed, GasDice::Use::collision, first + times.size());
    times.push_back(detector.readout.continuous ? time : 0);
    time += dice.back().exponential() * 1e3 / (config.rate_khz * detector.readout.time_bin_us);
  }

  State state{detector, config.seed, first, std::move(flaws.pads.correction), std::move(flaws.distortion),
              {},       {}};
  state.sectors.resize(detector.all_sectors());
  for (int c = 0; c < count; ++c) {
    InterruptCheck::poll();
    const Collision collision = make_collision(detector, config, dice[c]);
    std::vector<Journey> journeys(collision.particles.size());
    threads.for_ranges(journeys.size(), 16, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        InterruptCheck::poll();
        const GasDice own(config.seed, GasDice::Use::transport, first + c, i);
        journeys[i] = fly(detector, {collision.particles[i], own},
                          static_cast<std::int32_t>(state.particles.size() + i));
      }
    });
    for (auto& shares : state.sectors) shares.push_back({first + c, times[c], {}, {}});
    for (std::size_t i = 0; i < journeys.size(); ++i) {
      add_particle(state.particles, first + c, times[c], collision.particles[i], journeys[i].entry);
      for (const Visit& visit : journeys[i].visits)
        state.sectors[visit.sector].back().visits.push_back(visit);
    }
    for (const Deposit& deposit : collision.deposits)
      state.sectors[sector_over(detector, deposit.position)].back().deposits.push_back(deposit);
  }
  state_ = std::make_shared<const State>(std::move(state));
}

const Particles& SimulatedFrame::particles() const { return state_->particles; }

SimulatedDigits SimulatedFrame::digits(int sector) const {
  const Detector& detector = state_->detector;
  const std::vector<SectorShare>& shares = state_->sectors.at(sector);
  const std::size_t pads = state_->correction.size() / detector.all_sectors();
  SectorReadout readout(detector, sector, std::span(state_->correction).subspan(sector * pads, pads),
                        state_->distortion,
                        GasDice(state_->seed, GasDice::Use::noise, state_->first_collision, sector));
  for (const SectorShare& share : shares) {
    GasDice dice(state_->seed, GasDice::Use::ionisation, share.collision, sector);
    InterruptCheck::poll();
    readout.start_collision(share.t0_bins);
    for (Visit visit : share.visits) {
      InterruptCheck::poll();
      for (int step = 0; step < visit.steps; ++step)
        readout.ionise(*visit.flight.step(detector), visit.particle, dice);
    }
    for (const Deposit& deposit : share.deposits)
      readout.drift(deposit.position, deposit.electrons, -1, dice);
  }
  return readout.finish();
}

PadCalibration random_pad_gains(const Detector& detector, double spread, std::uint64_t seed) {
  if (!(spread >= 0 && spread <= 0.5)) throw InputError("the spread of the gains must be from 0 to 0.5");
  PadCalibration pads;
  pads.correction.resize(std::size_t{1} * detector.all_sectors() * detector.first_pads().back());
  GasDice dice(seed, GasDice::Use::pad_gain, 0);
  for (float& correction : pads.correction)
    correction = static_cast<float>(1 / std::max(1 + spread * dice.normal(), 0.1));
  return pads;
}

// Ions push the electrons towards the middle rows, in proportion to the drift, and E × B turns part of that
// sideways.
DistortionMap random_distortions(const Detector& detector, double size, std::uint64_t seed) {
  if (!(size >= 0 && size <= 10)) throw InputError("the size of the distortions must be from 0 to 10 cm");
  DistortionMap map = DistortionMap::covering(detector, {21, 2, 9});
  GasDice dice(seed, GasDice::Use::pad_gain, 1);
  const double inner = detector.rows.front().x, outer = detector.rows.back().x;
  for (std::size_t node = 0; node < map.shift.size() / 3;) {
    const double strength = size * (1 + 0.1 * dice.normal());
    for (const std::size_t end = node + map.nodes_in_sector(); node < end; ++node) {
      const auto [x, y, z] = map.node_position(node);
      const double drift = 1 - z / detector.drift_length,
                   phase = std::numbers::pi * (x - inner) / (outer - inner);
      map.shift[3 * node] = static_cast<float>(-strength * drift * std::cos(phase));
      map.shift[3 * node + 1] =
          static_cast<float>(strength * drift * (0.4 * std::cos(phase) + 0.8 * std::sin(phase)));
      map.shift[3 * node + 2] =
          static_cast<float>(0.2 * strength * std::sin(2 * std::numbers::pi * drift) * std::sin(phase));
    }
  }
  return map;
}

}  // namespace femto::tpc
