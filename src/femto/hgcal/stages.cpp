#include "femto/hgcal/stages.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "femto/compute/algorithms.hpp"
#include "femto/core/error.hpp"
#include "femto/hgcal/kernels/hits.hpp"

namespace femto::hgcal {
namespace {

// From the geometry rather than the hits, so that no hit comes to the host and every plane has the same grid.
clue::SetBounds plane_bounds(const Constants& constants, Subdetector subdetector) {
  if (subdetector == Subdetector::silicon) {
    const double r = std::ranges::max(constants.r_max);
    return {.low = {-r, -r}, .high = {r, r}};
  }
  double inner_ring = constants.ring_radius.empty() ? 1 : constants.ring_radius[0];
  for (const double r : constants.first_ring_radius)
    inner_ring = r > 0 ? std::min(inner_ring, r) : inner_ring;
  return {
      .low = {0, 0},
      .high = {std::asinh(std::ranges::max(constants.z_scintillator) / inner_ring), 2 * std::numbers::pi}};
}

std::uint32_t download_one(Queue& queue, Span<const std::uint32_t> values, std::size_t place) {
  return queue.download(values.slice(place, 1))[0];
}

}  // namespace

void Config::check() const {
  if (!(noise_cut >= 0 && noise_cut <= 1e6)) throw InputError("the noise cut must be between 0 and 1e6");
  if (!(seed_threshold >= 0 && seed_threshold <= 1e6))
    throw InputError("the seed threshold must be between 0 and 1e6");
  const auto check_positive = [](double value, std::string_view name) {
    if (!(value >= 1e-6 && value <= 1e6))
      throw InputError(fmt::format("the {} must be between 1e-6 and 1e6, not {}", name, value));
  };
  check_positive(silicon_radius, "silicon radius");
  check_positive(scintillator_radius, "scintillator radius");
  check_positive(outlier_factor, "outlier factor");
  check_positive(log_weight_offset, "log-weight offset");
  check_positive(position_radius, "position radius");
}

clue::Config Config::clue(Subdetector subdetector) const {
  const bool silicon = subdetector == Subdetector::silicon;
  const double radius = silicon ? silicon_radius : scintillator_radius;
  // CMSSW leaves a hit at exactly the radius out of the density.
  clue::Config config{std::nextafter(static_cast<float>(radius), 0.0F), seed_threshold,
                      outlier_factor * radius, radius};
  if (!silicon) config.metric.periods = {0, 2 * std::numbers::pi};
  return config;
}

std::string describe_unknown(DetId id) {
  std::string fields = "HGCAL's are 8, 9 and 10";
  if (id.is_tile()) {
    fields = fmt::format("layer {}, ring {}, iphi {}", id.layer(0, 31) + 1, id.ring(), id.iphi());
  } else if (id.detector() == DetId::em_silicon || id.detector() == DetId::hadronic_silicon) {
    fields = fmt::format("type {}, layer {}, wafer {} {}, cell {} {}", id.sensor(), id.bits >> 20 & 31,
                         id.wafer_u(), id.wafer_v(), id.cell_u(), id.cell_v());
  }
  return fmt::format("unknown DetId {} (detector {}; {})", id.bits, id.detector(), fields);
}

Table<CalibratedColumns> calibrate(Queue& queue, const Config& config, const Conditions& conditions,
                                   const RawColumns& raw) {
  const std::size_t count = raw.detid.size();
  Table<CalibratedColumns> hits(queue, count);
  const auto unknown_from_end = queue.zeros<std::uint32_t>(1);
  const auto index = queue.allocate<std::uint32_t>(count);
  const auto fetched = queue.allocate<Channel>(count);
  queue.launch(count, LocateChannels{conditions.view(), raw.detid, index});
  queue.launch(count, FetchChannels{conditions.view().channels, index, fetched});
  const auto noise_cut = static_cast<float>(config.noise_cut);
  if (raw.energy.empty()) {
    queue.launch(count,
                 Calibrate{conditions.view(), raw, index, fetched, noise_cut, *hits, unknown_from_end});
  } else {
    queue.launch(count,
                 TakeCalibrated{conditions.view(), raw, index, fetched, noise_cut, *hits, unknown_from_end});
  }
  if (const std::uint32_t from_end = download_one(queue, unknown_from_end, 0))
    throw RowError(count - from_end, describe_unknown({download_one(queue, raw.detid, count - from_end)}));
  return hits;
}

Selection select_hits(Queue& queue, const Conditions& conditions, Region region, const RawColumns& raw,
                      const CalibratedColumns& hits) {
  Selection selection{compute::compact(queue, hits.is_selected), {}};
  selection.hits = {queue, selection.rows.size()};
  queue.launch(selection.rows.size(),
               SelectHits{conditions.view(), raw, hits, selection.rows, region.first_plane, *selection.hits});
  return selection;
}

clue::Labels<float> cluster_hits(Queue& queue, const Config& config, const Conditions& conditions,
                                 Region region, const Selection& selection) {
  const clue::Config settings = config.clue(region.subdetector);
  const clue::SetBounds bounds = plane_bounds(conditions.constants(), region.subdetector);
  clue::GridPlan plan(settings, 2, std::numeric_limits<float>::epsilon());
  for (int plane = 0; plane < region.planes; ++plane) plan.add_set(bounds);
  const clue::Grids grids(queue, plan);

  const SelectedColumns& hits = *selection.hits;
  const auto sorted = clue::sort_points<float>(
      queue, settings, grids, {hits.position, hits.energy, hits.sigma, hits.detid, hits.set});
  Buffer<float> density;
  if (region.subdetector == Subdetector::scintillator && config.two_by_two) {
    density = queue.allocate<float>(hits.energy.size());
    queue.launch(density.size(), SumQuadrantDensity{sorted.index, sorted.space, sorted.weight,
                                                    static_cast<float>(settings.density_radius), density});
  } else {
    density = clue::sum_densities(queue, settings, sorted);
  }
  return clue::assign_labels(queue, sorted.row, density,
                             clue::find_nearest_higher(queue, settings, sorted, density));
}

Table<ClusterColumns> measure_clusters(Queue& queue, const Config& config, Subdetector subdetector,
                                       const CalibratedColumns& hits, const Selection& selection,
                                       const clue::Labels<float>& labels) {
  const std::size_t count = selection.rows.size();
  const std::uint32_t cluster_count = download_one(queue, labels.seeds_before, count);
  const auto keys = queue.allocate<std::uint32_t>(count);
  const auto members = queue.allocate<std::uint32_t>(count);
  const auto start = queue.allocate<std::uint32_t>(cluster_count + 1);
  Table<ClusterColumns> clusters(queue, cluster_count);
  queue.launch(count, KeyByCluster{labels.cluster, selection.rows, cluster_count, keys, members});
  compute::sort_by_key(queue, keys, members, static_cast<int>(std::bit_width(cluster_count)));
  queue.launch(count + 1, FindClusterStarts{keys, start});
  queue.launch(cluster_count, MeasureClusters{hits, selection.rows, labels.seeds, start, members,
                                              subdetector == Subdetector::silicon, config.log_weight_offset,
                                              config.position_radius, *clusters});
  queue.launch(cluster_count, MeasureRadii{hits, start, members, subdetector == Subdetector::scintillator,
                                           clusters->radius});
  const auto room = queue.allocate<TimedHit>(count);
  queue.launch(cluster_count, TimeClusters{hits, start, members, room, *clusters});
  return clusters;
}

}  // namespace femto::hgcal
