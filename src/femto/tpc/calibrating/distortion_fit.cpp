#include "femto/tpc/calibrating/distortion_fit.hpp"

#include <algorithm>

#include <Eigen/SparseCholesky>

namespace femto::tpc {
namespace {

using SparseMatrix = Eigen::SparseMatrix<double>;
using MatrixEntries = std::vector<Eigen::Triplet<double>>;

struct NormalEquations {
  SparseMatrix matrix;
  Eigen::VectorXd right_side;

  NormalEquations operator+(const NormalEquations& other) const {
    return {matrix + other.matrix, right_side + other.right_side};
  }
  /// For what is to be added to `known`.
  NormalEquations beyond(const Eigen::VectorXd& known) const { return {matrix, right_side - matrix * known}; }
  /// The nodes are numbered so that the matrix is a band, which needs no reordering.
  Eigen::VectorXd solve(const SparseMatrix& prior) const {
    return Eigen::SimplicialLDLT<SparseMatrix, Eigen::Lower, Eigen::NaturalOrdering<int>>(matrix + prior)
        .solve(right_side);
  }
  /// Up to a constant.
  double chi2(const Eigen::VectorXd& shifts) const { return shifts.dot(matrix * shifts - 2 * right_side); }
};

std::array<int, 3> strides_of(const DistortionMap& grid) {
  return {grid.axes[1].nodes * grid.axes[2].nodes, grid.axes[2].nodes, 1};
}

SparseMatrix matrix_of(const DistortionMap& grid, const MatrixEntries& entries) {
  const auto size = static_cast<Eigen::Index>(3 * grid.nodes_in_sector());
  SparseMatrix matrix(size, size);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

NormalEquations assemble(const DistortionMap& grid, const std::vector<DistortionFit::Cell>& cells) {
  using enum DistortionFit::Cell::Pair;
  const std::array<int, 3> stride = strides_of(grid);
  MatrixEntries entries;
  Eigen::VectorXd right_side = Eigen::VectorXd::Zero(static_cast<Eigen::Index>(3 * grid.nodes_in_sector()));
  for (int lowest = 0; lowest < std::ssize(cells); ++lowest) {
    const DistortionFit::Cell& cell = cells[lowest];
    if (cell.matrix[yy] == DistortionFit::Cell{}.matrix[yy]) continue;
    const auto first_of = [&](int corner) {
      return 3 * (lowest + (corner & 1) * stride[0] + (corner >> 1 & 1) * stride[1] + (corner >> 2));
    };
    for (int a = 0; a < 8; ++a) {
      const int i = first_of(a);
      for (int axis = 0; axis < 3; ++axis) right_side[i + axis] += cell.right_side[axis][a];
      for (int b = 0; b < 8; ++b) {
        const int j = first_of(b);
        const auto sum = [&](int pair) { return cell.matrix[pair][a][b]; };
        entries.insert(entries.end(), {{i, j, sum(xx)},
                                       {i + 1, j + 1, sum(yy)},
                                       {i + 2, j + 2, sum(zz)},
                                       {i, j + 1, sum(xy)},
                                       {i + 1, j, sum(xy)},
                                       {i, j + 2, sum(xz)},
                                       {i + 2, j, sum(xz)}});
      }
    }
  }
  return {matrix_of(grid, entries), right_side};
}

/// The inverse covariance of maps that are smooth and of about 1 cm. It also carries them on to nodes without
/// tracks.
SparseMatrix smoothness_prior(const DistortionMap& grid) {
  constexpr double size = 10, change = 9,
                   bend = 30;  // cm: of a shift, and of its first and second differences over a whole axis
  const std::array<int, 3> stride = strides_of(grid);
  MatrixEntries entries;
  const auto penalise = [&](int first, int step, std::initializer_list<double> factors, double sigma) {
    for (int i = first; const double a : factors) {
      for (int j = first; const double b : factors)
        entries.emplace_back(i, j, a * b / (sigma * sigma)), j += step;
      i += step;
    }
  };
  for (int unknown = 0; unknown < static_cast<int>(3 * grid.nodes_in_sector()); ++unknown) {
    penalise(unknown, 0, {1}, size);
    for (int axis = 0; axis < 3; ++axis) {
      const int cells = grid.axes[axis].nodes - 1, ahead = cells - unknown / 3 / stride[axis] % (cells + 1);
      if (ahead >= 1) penalise(unknown, 3 * stride[axis], {1, -1}, change / cells);
      if (ahead >= 2) penalise(unknown, 3 * stride[axis], {1, -2, 1}, bend / (cells * cells));
    }
  }
  return matrix_of(grid, entries);
}

}  // namespace

DistortionFit::DistortionFit(const Detector& detector, const std::array<int, 3>& nodes)
    : sectors_in_side_(detector.sectors),
      drift_length_(detector.drift_length),
      grid_(DistortionMap::covering(detector, nodes)),
      cells_(detector.all_sectors()) {}

void DistortionFit::add(std::span<const Residual> residuals) {
  const std::size_t half = tracks_++ % 2;
  for (const Residual& r : residuals) {
    std::size_t lowest = 0;
    std::array<double, 8> share{};
    share.fill(1);
    for (int axis = 0; axis < 3; ++axis) {
      const DistortionMap::Axis& own = grid_.axes[axis];
      const double steps = (r.measured[axis] - own.first) / own.step,
                   below = std::clamp(std::floor(steps), 0.0, own.nodes - 2.0);
      lowest = lowest * own.nodes + static_cast<std::size_t>(below);
      for (int corner = 0; corner < 8; ++corner)
        share[corner] *= (corner >> axis & 1) != 0 ? steps - below : 1 - (steps - below);
    }
    std::vector<Cell>& cells = cells_[r.sector][half];
    cells.resize(grid_.nodes_in_sector());
    Cell& cell = cells[lowest];
    const double by_y = -r.weight_y * r.dy_dx, by_z = -r.weight_z * r.dz_dx;
    const std::array<double, Cell::pairs> factor{-by_y * r.dy_dx - by_z * r.dz_dx, by_y, by_z, r.weight_y,
                                                 r.weight_z};
    const std::array<double, 3> pull{by_y * r.y + by_z * r.z, r.weight_y * r.y, r.weight_z * r.z};
    for (int a = 0; a < 8; ++a) {
      for (int axis = 0; axis < 3; ++axis) cell.right_side[axis][a] += pull[axis] * share[a];
      for (int pair = 0; pair < Cell::pairs; ++pair) {
        for (int b = 0; b < 8; ++b) cell.matrix[pair][a][b] += factor[pair] * share[a] * share[b];
      }
    }
    const double drift = drift_length_ - r.measured[2];
    for (std::size_t i = 0; const double term : {1.0, drift, drift * drift, r.z, drift * r.z})
      line_[i++] += r.weight_z * term;
  }
}

// If the velocity is really f times that assumed, a cluster that seems to have drifted L has a residual of (1
// - f) L.
double DistortionFit::velocity_factor() const {
  constexpr double least_spread = 0.05;  // of the drifts, in drift lengths
  const auto [weight, drift, drift2, residual, product] = line_;
  const double variance = drift2 / weight - drift * drift / (weight * weight);
  if (!(std::sqrt(variance) > least_spread * drift_length_)) return 1;
  return 1 - (product / weight - drift * residual / (weight * weight)) / variance;
}

DistortionFit::Result DistortionFit::solve(const ThreadPool& threads) const {
  constexpr std::array stiffnesses{1.0, 10.0, 1e2, 1e3, 1e4, 1e5};
  const SparseMatrix prior = smoothness_prior(grid_);
  std::vector<std::array<NormalEquations, 2>> halves(cells_.size());
  threads.for_each(cells_.size(), [&](std::size_t s) {
    halves[s] = {assemble(grid_, cells_[s][0]), assemble(grid_, cells_[s][1])};
  });

  // For each side: from the first half of the tracks, and from all, as smooth as best predicts the second
  // half.
  std::vector<Eigen::VectorXd> trial, common;
  for (std::size_t first = 0; first < halves.size(); first += sectors_in_side_) {
    std::array<NormalEquations, 2> side = halves[first];
    for (int s = 1; s < sectors_in_side_; ++s)
      side = {side[0] + halves[first + s][0], side[1] + halves[first + s][1]};
    std::array<double, stiffnesses.size()> chi2{};
    std::ranges::transform(stiffnesses, chi2.begin(),
                           [&](double each) { return side[1].chi2(side[0].solve(each * prior)); });
    const double best = stiffnesses[std::ranges::min_element(chi2) - chi2.begin()];
    trial.push_back(side[0].solve(best * prior));
    common.push_back((side[0] + side[1]).solve(best * prior));
  }
  std::vector<std::array<double, stiffnesses.size()>> misfit(halves.size());
  threads.for_each(halves.size(), [&](std::size_t s) {
    const Eigen::VectorXd& known = trial[s / sectors_in_side_];
    for (std::size_t k = 0; k < stiffnesses.size() && !cells_[s][0].empty(); ++k)
      misfit[s][k] = halves[s][1].chi2(known + halves[s][0].beyond(known).solve(stiffnesses[k] * prior));
  });
  std::array<double, stiffnesses.size()> total{};
  for (const auto& own : misfit) std::ranges::transform(total, own, total.begin(), std::plus{});
  const double stiffness = stiffnesses[std::ranges::min_element(total) - total.begin()];

  DistortionMap fitted = grid_;
  threads.for_each(halves.size(), [&](std::size_t s) {
    const Eigen::VectorXd& known = common[s / sectors_in_side_];
    const Eigen::VectorXd shifts =
        known + (halves[s][0] + halves[s][1]).beyond(known).solve(stiffness * prior);
    std::ranges::transform(shifts, &fitted.shift[s * shifts.size()],
                           [](double shift) { return static_cast<float>(shift); });
  });

  Result result{velocity_factor(), grid_};
  for (std::size_t node = 0; node < grid_.shift.size() / 3; ++node) {
    const auto [x, y, z] = grid_.node_position(node);
    const double z_before = drift_length_ - (drift_length_ - z) / result.velocity_factor;
    std::array<double, 3> shift =
        fitted.at(static_cast<int>(node / grid_.nodes_in_sector()), {x, y, z_before});
    shift[2] += z_before - z;
    for (int axis = 0; axis < 3; ++axis) result.map.shift[3 * node + axis] = static_cast<float>(shift[axis]);
  }
  return result;
}

}  // namespace femto::tpc
