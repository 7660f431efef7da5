#include "femto/hgcal/kernels/shower_shapes.hpp"

#include <cmath>

#include "femto/compute/kernel.hpp"

namespace femto::hgcal {
namespace {

/// The moments of clusters that are weighted by their energies.
class Moments {
 public:
  /// They are taken about a point nearby, so that little cancels.
  FEMTO_INLINE Moments(const LayerClusterColumns& clusters, std::uint32_t near)
      : clusters_(clusters), origin_{clusters.x[near], clusters.y[near], clusters.z[near]} {}

  FEMTO_INLINE void add(std::uint32_t row) {
    const double weight = clusters_.energy[row];
    const double d[3] = {clusters_.x[row] - origin_[0], clusters_.y[row] - origin_[1],
                         clusters_.z[row] - origin_[2]};
    ++count_, energy_ += weight, squares_ += weight * weight;
    for (int i = 0; i < 3; ++i) {
      first_[i] += weight * d[i];
      for (int j = 0; j < 3; ++j) second_[i][j] += weight * d[i] * d[j];
    }
  }

  FEMTO_INLINE double energy() const { return energy_; }
  FEMTO_INLINE double centre(int i) const { return origin_[i] + first_[i] / energy_; }

  struct Shape {
    double axis[3] = {0, 0, 0}, variance[3] = {0, 0, 0};  ///< the variances fall
  };

  /// The principal components, by Jacobi's rotations. The axis points away from z = 0. A lone cluster gives
  /// zeros.
  FEMTO_INLINE Shape shape() const {
    constexpr int most_sweeps = 8;      // they converge quadratically
    constexpr double precision = 1e-8;  // below that of the floats that are stored
    // With weights w, the divisor Σw - Σw²/Σw takes the place of n - 1.
    const double unbiased = energy_ - squares_ / energy_;
    if (count_ < 2 || !(unbiased > 0)) return {};
    double c[3][3], vectors[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) c[i][j] = (second_[i][j] - first_[i] * first_[j] / energy_) / unbiased;
    }
    const double negligible = precision * (c[0][0] + c[1][1] + c[2][2]);
    for (int step = 0; step < 3 * most_sweeps; ++step) {
      const int p = step % 3, q = (step + 1) % 3, r = (step + 2) % 3;
      if (std::fabs(c[p][q]) <= negligible) continue;
      // The angle that clears c[p][q] has this cotangent of its double. Of the two tangents, the smaller is
      // stable.
      const double cot2 = (c[q][q] - c[p][p]) / (2 * c[p][q]);
      const double tan = std::copysign(1.0, cot2) / (std::fabs(cot2) + std::sqrt(1 + cot2 * cot2));
      const double cos = 1 / std::sqrt(1 + tan * tan), sin = tan * cos, rp = c[r][p], rq = c[r][q];
      c[p][p] -= tan * c[p][q], c[q][q] += tan * c[p][q];
      c[p][q] = c[q][p] = 0;
      c[r][p] = c[p][r] = cos * rp - sin * rq, c[r][q] = c[q][r] = sin * rp + cos * rq;
      for (int i = 0; i < 3; ++i) {
        const double vp = vectors[p][i], vq = vectors[q][i];
        vectors[p][i] = cos * vp - sin * vq, vectors[q][i] = sin * vp + cos * vq;
      }
    }
    int largest = 0;
    for (int i = 1; i < 3; ++i) largest = c[i][i] > c[largest][largest] ? i : largest;
    const double a = c[(largest + 1) % 3][(largest + 1) % 3], b = c[(largest + 2) % 3][(largest + 2) % 3];
    const double sign = vectors[largest][2] * centre(2) < 0 ? -1 : 1;
    return {{sign * vectors[largest][0], sign * vectors[largest][1], sign * vectors[largest][2]},
            {c[largest][largest], std::fmax(std::fmax(a, b), 0.0), std::fmax(std::fmin(a, b), 0.0)}};
  }

 private:
  const LayerClusterColumns& clusters_;
  double origin_[3], first_[3] = {}, second_[3][3] = {}, energy_ = 0, squares_ = 0;
  int count_ = 0;
};

/// Of each layer's most energetic cluster, in the layers around the most energetic of all.
FEMTO_INLINE Moments core_moments(const LayerClusterColumns& clusters, Span<const std::uint32_t> own) {
  constexpr int reach = 10;  // layers
  std::uint32_t peak = own[0];
  for (const std::uint32_t row : own) peak = clusters.energy[row] > clusters.energy[peak] ? row : peak;
  std::int32_t best[2 * reach + 1];
  for (std::int32_t& row : best) row = -1;
  for (const std::uint32_t row : own) {
    const int slot = clusters.plane[row] - clusters.plane[peak] + reach;
    if (slot >= 0 && slot <= 2 * reach &&
        (best[slot] < 0 || clusters.energy[row] > clusters.energy[best[slot]]))
      best[slot] = static_cast<std::int32_t>(row);
  }
  Moments core(clusters, peak);
  for (const std::int32_t row : best) {
    if (row >= 0) core.add(row);
  }
  return core;
}

FEMTO_INLINE bool has_time(const LayerClusterColumns& clusters, std::uint32_t row) {
  return !clusters.time.empty() && clusters.time_error[row] > 0;
}

/// The times of the clusters near the line from the origin to the barycentre, moved along it at the speed of
/// light.
FEMTO_INLINE MeasuredTime time_at_barycentre(const LayerClusterColumns& clusters,
                                             Span<const std::uint32_t> own, const Moments& all) {
  constexpr double reach = 3, light_speed = 29.9792458;  // cm, cm/ns
  const double bx = all.centre(0), by = all.centre(1), bz = all.centre(2);
  double weights = 0, sum = 0;
  for (const std::uint32_t row : own) {
    if (!has_time(clusters, row)) continue;
    const double x = clusters.x[row], y = clusters.y[row], z = clusters.z[row],
                 error = clusters.time_error[row];
    const double length2 = x * x + y * y + z * z, along = x * bx + y * by + z * bz;
    if (length2 - along * along / (bx * bx + by * by + bz * bz) >= reach * reach) continue;
    weights += 1 / (error * error);
    sum += (clusters.time[row] + (bz / z - 1) * std::sqrt(length2) / light_speed) / (error * error);
  }
  if (weights == 0) return {};
  return {static_cast<float>(sum / weights), static_cast<float>(1 / std::sqrt(weights))};
}

}  // namespace

FEMTO_DEVICE void MeasureShowers::operator()(compute::Item shower) const {
  const std::size_t s = shower.index;
  const auto seed = static_cast<std::uint32_t>(label[members[start[s]]]);
  const Span<const std::uint32_t> own = members.slice(start[s], followers[seed]);
  Moments all(clusters, seed);
  double em_energy = 0;
  std::uint32_t timed = 0;
  for (const std::uint32_t row : own) {
    label[row] = static_cast<std::int32_t>(s);
    all.add(row);
    if (clusters.region(row) == 0) em_energy += clusters.energy[row];
    if (has_time(clusters, row))
      room[start[s] + timed++] = {clusters.time[row],
                                  1 / (clusters.time_error[row] * clusters.time_error[row])};
  }
  const auto store = [s](Span<float> column, double value) { column[s] = static_cast<float>(value); };
  Moments::Shape shape, core;
  if (own.size() >= 3) shape = all.shape(), core = core_moments(clusters, own).shape();
  const MeasuredTime time = mean_time(room.slice(start[s], timed)),
                     local = time_at_barycentre(clusters, own, all);
  showers.seed[s] = seed, showers.clusters[s] = followers[seed];
  store(showers.energy, all.energy()), store(showers.em_energy, em_energy);
  store(showers.x, all.centre(0)), store(showers.y, all.centre(1)), store(showers.z, all.centre(2));
  store(showers.axis_x, shape.axis[0]), store(showers.axis_y, shape.axis[1]),
      store(showers.axis_z, shape.axis[2]);
  store(showers.lambda_1, shape.variance[0]), store(showers.lambda_2, shape.variance[1]),
      store(showers.lambda_3, shape.variance[2]);
  store(showers.clean_x, core.axis[0]), store(showers.clean_y, core.axis[1]),
      store(showers.clean_z, core.axis[2]);
  showers.time[s] = time.time, showers.time_error[s] = time.error;
  showers.local_time[s] = local.time, showers.local_time_error[s] = local.error;
}
FEMTO_KERNEL(MeasureShowers);

}  // namespace femto::hgcal
