#include "femto/tpc/kernels/hits.hpp"

#include <cmath>

#include "femto/tpc/kernels/distortion.hpp"

namespace femto::tpc {
namespace {

FEMTO_INLINE void add_hit(const NewHits& out, std::size_t i, const Hit& hit) {
  out.hits[i] = hit;
  const auto whole = static_cast<std::int32_t>(hit.measurement.w);
  if (whole < compute::atomic_load(out.w_range[0])) compute::atomic_min(out.w_range[0], whole);
  if (whole > compute::atomic_load(out.w_range[1])) compute::atomic_max(out.w_range[1], whole);
}

// A mean over N electrons has a variance that falls as 1/N, and so with the charge. The other terms are
// empirical, for clusters that are wide, split, one cell wide or at an edge. The geometry file's `[errors]`
// has the constants.
FEMTO_INLINE float cluster_variance(const ErrorModel& model, float over_qtot, float width, unsigned flags,
                                    unsigned split_flag) {
  const auto has = [flags](unsigned flag) { return static_cast<float>((flags & flag) != 0); };
  return model.floor + model.charge * over_qtot + model.width * (width * width) * (width * width) +
         model.split * has(split_flag) + model.single * has(ClusterFlag::single) +
         model.edge * has(ClusterFlag::edge);
}

FEMTO_INLINE int facing_sector(const Chamber& chamber, float x, float y) {
  const auto depth = [&](int sector) {
    return x * chamber.alpha_cos[sector] + y * chamber.alpha_sin[sector];
  };
  int best = 0;
  for (int sector = 1; sector < chamber.sectors; ++sector) best = depth(sector) > depth(best) ? sector : best;
  return best;
}

FEMTO_INLINE int closest_row(const Chamber& chamber, float x) {
  int low = 0;
  for (int high = chamber.rows - 1; low < high;) {
    const int middle = (low + high) / 2;
    if (2 * x > chamber.row_x[middle] + chamber.row_x[middle + 1]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Such a cluster lacks charge on one side, like one at the end of its row.
FEMTO_INLINE bool touches_dead_pad(const ConditionsView& conditions, int sector, int row, int pad) {
  const Chamber& chamber = conditions.chamber;
  const auto own = conditions.pad_correction.slice(
      static_cast<std::size_t>(sector) * chamber.sector_pads + chamber.first_pad[row], chamber.pads[row]);
  return (pad > 0 && own[pad - 1] == 0) || (pad + 1 < chamber.pads[row] && own[pad + 1] == 0);
}

FEMTO_INLINE std::size_t bin_of(const GridShape& shape, const Hit& hit) {
  const float bin = (hit.measurement.w - shape.first_w) * (1 / GridShape::bin_cm);
  return static_cast<int>(hit.detail.sector) * shape.bins +
         static_cast<int>(bounded(bin, 0, static_cast<float>(shape.bins - 1)));
}

}  // namespace

FEMTO_DEVICE void ClustersToHits::operator()(compute::Item cluster) const {
  const std::size_t i = cluster.index;
  const Chamber& chamber = conditions.chamber;
  const int sector = clusters.sector[i], row = clusters.row[i], pad64 = clusters.pad64[i];
  const float time = static_cast<float>(static_cast<std::int32_t>(clusters.time64[i])) / 64;
  if (time > latest_bin || sector >= chamber.all_sectors || row >= chamber.rows ||
      pad64 > 64 * chamber.pads[row] - 32 ||
      clusters.time64[i] / 64 >= static_cast<std::uint32_t>(chamber.time_bins)) {
    compute::atomic_min(out.first_bad[0], static_cast<std::uint32_t>(i));
    return;
  }
  const float pad_width = chamber.pad_width[row], qtot = clusters.qtot[i];
  float x = chamber.row_x[row],
        y = static_cast<float>(pad64 - 32 * (chamber.pads[row] - 1)) * (pad_width / 64);
  if (chamber.circular) {
    const float turn = y / x;
    y = x * std::sin(turn), x *= std::cos(turn);
  }
  const float width_y = static_cast<float>(clusters.sigma_pad32[i]) * (pad_width / 32);
  const float width_w = static_cast<float>(clusters.sigma_time32[i]) * (chamber.cm_per_bin / 32);
  const float over_qtot = 1 / (qtot > 1 ? qtot : 1);
  unsigned flags = clusters.flags[i];
  if (conditions.has_dead_pads && touches_dead_pad(conditions, sector, row, (pad64 + 32) / 64))
    flags |= ClusterFlag::edge;
  const float charge = (flags & (ClusterFlag::split_pad | ClusterFlag::split_time)) != 0 ? -qtot : qtot;
  add_hit(out, i,
          {{sector < chamber.sectors ? y : -y, (time - chamber.delay_bins) * chamber.cm_per_bin,
            cluster_variance(conditions.error_y, over_qtot, width_y, flags, ClusterFlag::split_pad),
            cluster_variance(conditions.error_z, over_qtot, width_w, flags, ClusterFlag::split_time)},
           {x, (flags & ClusterFlag::edge) != 0 ? 0 : charge, static_cast<float>(sector),
            static_cast<float>(row)}});
}
FEMTO_KERNEL(ClustersToHits);

FEMTO_DEVICE void PointsToHits::operator()(compute::Item point) const {
  const std::size_t i = point.index;
  const Chamber& chamber = conditions.chamber;
  const int other_side = points.z[i] < 0 ? chamber.all_sectors - chamber.sectors : 0;
  const int sector = points.sector.empty() ? facing_sector(chamber, points.x[i], points.y[i]) + other_side
                                           : points.sector[i];
  const float cos = chamber.alpha_cos[sector % chamber.sectors],
              sin = chamber.alpha_sin[sector % chamber.sectors];
  const float x = points.x[i] * cos + points.y[i] * sin, y = points.y[i] * cos - points.x[i] * sin;
  const float w = chamber.drift_length - (sector < chamber.sectors ? points.z[i] : -points.z[i]);
  const float depth = chamber.circular ? std::sqrt(x * x + y * y) : x;
  const int row = points.row.empty() ? closest_row(chamber, depth) : points.row[i];
  const float qtot = points.qtot.empty() ? 0 : points.qtot[i];
  const float most_w =
      continuous ? static_cast<float>(chamber.time_bins) * chamber.cm_per_bin : chamber.drift_length;
  if (!(sector < chamber.all_sectors && row < chamber.rows && std::fabs(depth - chamber.row_x[row]) < slack &&
        std::fabs(y) < x * chamber.tan_half_sector + slack && w > -slack && w < most_w + slack && qtot >= 0 &&
        qtot <= 1e9F)) {
    compute::atomic_min(out.first_bad[0], static_cast<std::uint32_t>(i));
    return;
  }
  add_hit(out, i,
          {{y, w, conditions.error_y.point, conditions.error_z.point},
           {x, qtot, static_cast<float>(sector), static_cast<float>(row)}});
}
FEMTO_KERNEL(PointsToHits);

FEMTO_DEVICE void UndistortHits::operator()(compute::Item item) const {
  const Hit hit = measured[item.index];
  const float abs_z =
      continuous ? typical_slope * hit.detail.x : conditions.chamber.drift_length - hit.measurement.w;
  corrected[item.index] = undistorted(hit, abs_z, conditions.distortion);
}
FEMTO_KERNEL(UndistortHits);

FEMTO_DEVICE void CountInBins::operator()(compute::Item hit) const {
  compute::atomic_add(counts[bin_of(shape, hits[hit.index])], 1);
}
FEMTO_KERNEL(CountInBins);

// Adding the sector keeps two sectors off one line.
FEMTO_DEVICE void JoinBins::operator()(compute::Item bin) const {
  const auto sector = static_cast<std::uint32_t>(bin.index) / shape.bins;
  values[bin.index] = (values[bin.index] / shape.hits_per_line() + sector) * shape.rows * GridShape::columns;
}
FEMTO_KERNEL(JoinBins);

FEMTO_DEVICE void KeyByCell::operator()(compute::Item item) const {
  constexpr float half = 0.5F * GridShape::columns;
  const Hit& hit = hits[item.index];
  const auto row = static_cast<int>(hit.detail.row);
  const float column = hit.measurement.y * (half / (row_x[row] * shape.tan_half_sector)) + half;
  const std::uint32_t cell = first_cell[bin_of(shape, hit)] + row * GridShape::columns +
                             static_cast<int>(bounded(column, 0, GridShape::columns - 1));
  keys[item.index] = cell;
  source[item.index] = static_cast<std::uint32_t>(item.index);
  compute::atomic_add(cell_counts[cell], 1);
}
FEMTO_KERNEL(KeyByCell);

FEMTO_DEVICE void ArrangeHits::operator()(compute::Item item) const {
  const Hit& hit = hits[source[item.index]];
  measurements[item.index] = hit.measurement;
  details[item.index] = hit.detail;
}
FEMTO_KERNEL(ArrangeHits);

}  // namespace femto::tpc
