#include "femto/tpc/simulation/sector_readout.hpp"

#include <algorithm>

#include "femto/core/interrupt.hpp"

namespace femto::tpc {

SectorReadout::SectorReadout(const Detector& detector, int sector, std::span<const float> correction,
                             const DistortionMap& distortion, GasDice noise)
    : detector_(detector),
      sector_(sector),
      cos_(std::cos(detector.alpha(sector))),
      sin_(std::sin(detector.alpha(sector))),
      correction_(correction),
      distortion_(distortion),
      first_pad_(detector.first_pads()),
      pulse_bins_(static_cast<int>(std::clamp(
          std::round(10 * detector.simulation.peaking_time_us / detector.readout.time_bin_us), 2.0, 64.0))),
      noise_(noise),
      pending_(detector.rows.size()),
      rows_(detector.rows.size()) {}

void SectorReadout::start_collision(double t0_bins) {
  constexpr int batch_bins = 250, early_bins = 20;  // diffusion can bring an electron in before its t0
  t0_bins_ = t0_bins;
  const int complete = static_cast<int>(t0_bins) - early_bins;
  if (complete >= sampled_bins_ + batch_bins) sample_until(complete);
}

void SectorReadout::ionise(const Flight::Step& step, std::int32_t particle, GasDice& dice) {
  constexpr double spectrum_power = 2.2, most_energy_ev = 1e4, most_electrons = 300;
  const Detector::Simulation& model = detector_.simulation;
  const double tail = std::pow(most_energy_ev / model.ionisation_energy_ev, 1 - spectrum_power);
  for (double along = 0; (along += dice.exponential() / step.ionisations) < 1;) {
    const double energy =
        model.ionisation_energy_ev * std::pow(dice.between(tail, 1), 1 / (1 - spectrum_power));
    const double electrons = 1 + (energy - model.ionisation_energy_ev) / model.energy_per_electron_ev;
    drift({std::lerp(step.from.x, step.to.x, along), std::lerp(step.from.y, step.to.y, along),
           std::lerp(step.from.z, step.to.z, along)},
          static_cast<int>(std::min(electrons, most_electrons)), particle, dice);
  }
}

void SectorReadout::drift(Position position, int electrons, std::int32_t particle, GasDice& dice) {
  const Detector::Simulation& model = detector_.simulation;
  const int side = detector_.side_sign(sector_);
  const double length = detector_.drift_length - side * position.z;
  if (length < 0 || length > detector_.drift_length) return;
  const std::array<double, 3> origin{position.x * cos_ + position.y * sin_,
                                     position.y * cos_ - position.x * sin_, side * position.z};
  // The map leads from where the electrons are seen to where they were, so it is inverted by iteration.
  std::array<double, 3> shift{};
  for (int pass = 0; pass < 3 && distortion_.sectors > 0; ++pass)
    shift = distortion_.at(sector_, {origin[0] - shift[0], origin[1] - shift[1], origin[2] - shift[2]});
  const double survival =
      model.collection_efficiency * (1 - model.attachment_per_us * length / detector_.gas.drift_velocity);
  const double across = model.diffusion[0] * std::sqrt(length),
               along = model.diffusion[1] * std::sqrt(length);
  const double mean_counts = model.counts_per_electron * model.gain / model.collection_efficiency;
  for (int electron = 0; electron < electrons; ++electron) {
    if (dice.uniform() > survival) continue;
    const double x = origin[0] - shift[0] + across * dice.normal();
    const double y = origin[1] - shift[1] + across * dice.normal();
    const double time = t0_bins_ + (length + shift[2] + along * dice.normal()) / detector_.cm_per_bin();
    const double depth = detector_.circular_rows ? std::sqrt(x * x + y * y) : x;
    const int row = detector_.nearest_row(depth);
    const PadRow& pads = detector_.rows[row];
    const double pad =
        side * (detector_.circular_rows ? pads.x * std::atan2(y, x) : y) / pads.pad_width + pads.pads / 2.0;
    if (std::abs(depth - pads.x) > pads.pitch / 2 || pad < 0 || pad >= pads.pads || time < sampled_bins_ ||
        time >= detector_.readout.time_bins)
      continue;
    const double correction = correction_.empty() ? 1 : correction_[first_pad_[row] + static_cast<int>(pad)];
    const double counts = mean_counts * dice.gamma(model.gain_shape) / model.gain_shape;
    if (correction == 0) continue;
    pending_[row].push_back({static_cast<int>(pad), static_cast<int>(time),
                             static_cast<float>(time - std::floor(time)),
                             static_cast<float>(counts / correction), particle});
  }
}

void SectorReadout::sample_row(std::size_t row, int end_bin) {
  constexpr double pulse_scale = 55, most_counts = 1023;  // the pulse 55 u⁴ exp(-4 u) peaks at 1
  const Detector::Simulation& model = detector_.simulation;
  const auto pads = static_cast<std::size_t>(detector_.rows[row].pads);
  const double u_per_bin = detector_.readout.time_bin_us / model.peaking_time_us,
               decay = std::exp(-4 * u_per_bin);
  std::vector<bool> has_signal(end_bin - sampled_bins_);
  image_.resize(std::max(image_.size(), has_signal.size() * pads));
  for (const Avalanche& avalanche : pending_[row]) {
    if (avalanche.bin >= end_bin) continue;
    double u = -avalanche.phase * u_per_bin, height = pulse_scale * avalanche.counts * std::exp(-4 * u);
    for (int bin = avalanche.bin + 1; bin < std::min(avalanche.bin + pulse_bins_, end_bin); ++bin) {
      u += u_per_bin, height *= decay;
      if (bin < sampled_bins_) continue;
      const auto counts = static_cast<float>(height * (u * u) * (u * u));
      Cell& cell = image_[(bin - sampled_bins_) * pads + avalanche.pad];
      has_signal[bin - sampled_bins_] = true;
      cell.counts += counts;
      cell.lead += cell.particle == avalanche.particle ? counts : -counts;
      if (cell.lead < 0) cell.lead = -cell.lead, cell.particle = avalanche.particle;
    }
  }
  std::erase_if(pending_[row],
                [&](const Avalanche& avalanche) { return avalanche.bin + pulse_bins_ <= end_bin; });

  SimulatedDigits& out = rows_[row];
  for (std::size_t line = 0; line < has_signal.size(); ++line) {
    for (std::size_t pad = 0; has_signal[line] && pad < pads; ++pad) {
      const Cell cell = std::exchange(image_[line * pads + pad], {});
      if (cell.counts == 0) continue;
      const double counts = cell.counts + model.noise_counts * noise_.normal();
      if (counts < model.threshold_counts) continue;
      out.digits.sector.push_back(static_cast<std::uint8_t>(sector_));
      out.digits.row.push_back(static_cast<std::uint8_t>(row));
      out.digits.pad.push_back(static_cast<std::uint16_t>(pad));
      out.digits.time.push_back(static_cast<std::uint32_t>(sampled_bins_ + line));
      out.digits.charge4.push_back(
          static_cast<std::uint16_t>(std::lround(4 * std::min(counts, most_counts))));
      out.particle.push_back(cell.particle);
    }
  }
}

void SectorReadout::sample_until(int end_bin) {
  constexpr int most_bins_at_once = 1024;
  while (sampled_bins_ < end_bin) {
    const int end = std::min(end_bin, sampled_bins_ + most_bins_at_once);
    for (std::size_t row = 0; row < pending_.size(); ++row) {
      InterruptCheck::poll();
      if (!pending_[row].empty()) sample_row(row, end);
    }
    sampled_bins_ = end;
  }
}

SimulatedDigits SectorReadout::finish() {
  sample_until(detector_.readout.time_bins);
  SimulatedDigits all;
  for (SimulatedDigits& row : rows_) {
    append(all.digits, row.digits);
    all.particle.insert(all.particle.end(), row.particle.begin(), row.particle.end());
    row = {};
  }
  return all;
}

}  // namespace femto::tpc
