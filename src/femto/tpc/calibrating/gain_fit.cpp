#include "femto/tpc/calibrating/gain_fit.hpp"

#include <algorithm>
#include <cmath>

#include "femto/tpc/ionisation.hpp"

namespace femto::tpc {
namespace {

struct ShrunkMeans {
  std::vector<double> values;
  double spread = 0;
};

/// The expected true values, if those scatter about 0 by τ and a measurement by σ: the mean of n measurements
/// times τ²/(τ² + σ²/n). Both follow from the analysis of variance.
ShrunkMeans shrunk_means(std::span<const GainFit::Sums> groups) {
  double count = 0, filled = 0, between = 0, all = 0;
  for (const GainFit::Sums& group : groups) {
    if (group.count > 0)
      count += group.count, ++filled, between += group.sum * group.sum / group.count, all += group.squares;
  }
  ShrunkMeans means{std::vector<double>(groups.size())};
  if (count <= filled) return means;
  const double sigma2 = (all - between) / (count - filled), tau2 = (between - filled * sigma2) / count;
  if (tau2 <= 0) return means;
  means.spread = std::sqrt(tau2);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].count > 0) means.values[i] = groups[i].sum / (groups[i].count + sigma2 / tau2);
  }
  return means;
}

}  // namespace

GainFit::GainFit(const Detector& detector)
    : detector_(detector),
      first_pad_(detector.first_pads()),
      pads_(std::size_t{1} * detector.all_sectors() * first_pad_.back()) {}

void GainFit::add(const ClusterTable<Viewed>& clusters, std::span<const std::uint32_t> own, double momentum,
                  double dedx) {
  constexpr double least_pion_momentum = 0.3, most_pion_momentum = 0.7;  // GeV
  constexpr double tail = 1;  // Landau's is cut at e times the track's mean
  constexpr std::size_t least_clusters = 8;
  std::vector<std::pair<std::size_t, double>> peaks;
  double mean = 0;
  for (const std::uint32_t i : own) {
    if (clusters.flags[i] != 0 || clusters.qmax[i] == 0) continue;
    const PadRow& row = detector_.rows[clusters.row[i]];
    const int pad = std::min((clusters.pad64[i] + 32) / 64, row.pads - 1);
    peaks.emplace_back(
        std::size_t{clusters.sector[i]} * first_pad_.back() + first_pad_[clusters.row[i]] + pad,
        std::log(clusters.qmax[i] / row.pitch));
    mean += peaks.back().second;
  }
  if (peaks.size() < least_clusters) return;
  mean /= static_cast<double>(peaks.size());
  for (const auto& [pad, log_peak] : peaks) pads_[pad].add(std::min(log_peak - mean, tail));
  if (momentum > least_pion_momentum && momentum < most_pion_momentum && dedx > 0) {
    pions_.push_back(
        {clusters.sector[own[own.size() / 2]],
         std::log(dedx / relative_ionisation(momentum / pion_mass, detector_.gas.ionisation_curve))});
  }
}

GainFit::Result GainFit::solve() const {
  // A weak pad loses peaks to its neighbours, so the peaks follow only this much of a gain. It is from
  // simulations.
  constexpr double peak_response = 0.63;
  constexpr std::size_t least_pions = 20;
  constexpr double pion_band = 0.3;  // in the logarithm; electrons and slow kaons and protons lie above it
  const std::size_t sector_pads = first_pad_.back();

  // A peak also depends on the pads' size, so each row is measured against its like in all sectors.
  std::vector<Sums> pads = pads_;
  for (std::size_t row = 0; row + 1 < first_pad_.size(); ++row) {
    const auto for_pads = [&](auto each) {
      for (std::size_t first = 0; first < pads.size(); first += sector_pads)
        std::for_each(&pads[first] + first_pad_[row], &pads[first] + first_pad_[row + 1], each);
    };
    double count = 0, sum = 0;
    for_pads([&](const Sums& pad) { count += pad.count, sum += pad.sum; });
    const double mean = sum / std::max(count, 1.0);
    for_pads([&](Sums& pad) {
      pad = {pad.count, pad.sum - pad.count * mean, pad.squares - mean * (2 * pad.sum - pad.count * mean)};
    });
  }
  const ShrunkMeans pad_gains = shrunk_means(pads);
  double clusters = 0, used_pads = 0;
  for (const Sums& pad : pads) clusters += pad.count, used_pads += pad.count > 0 ? 1 : 0;
  Result result{{}, pad_gains.spread / peak_response, clusters / std::max(used_pads, 1.0), {}};

  std::vector<Sums> sectors(detector_.all_sectors());
  if (pions_.size() >= least_pions) {
    std::vector<Pion> pions = pions_;
    std::ranges::sort(pions, {}, &Pion::log_charge);
    const double rough = pions[pions.size() / 2].log_charge;
    std::erase_if(pions, [&](const Pion& pion) { return std::abs(pion.log_charge - rough) > pion_band; });
    const double middle = pions[pions.size() / 2].log_charge;
    for (const Pion& pion : pions) sectors[pion.sector].add(pion.log_charge - middle);
    result.mip_charge = std::exp(middle);
  }
  const ShrunkMeans sector_gains = shrunk_means(sectors);
  for (std::size_t pad = 0; pad < pads.size(); ++pad)
    result.correction.push_back(static_cast<float>(
        std::exp(-pad_gains.values[pad] / peak_response - sector_gains.values[pad / sector_pads])));
  return result;
}

}  // namespace femto::tpc
