#pragma once

// The tables of the chain. Each is a template on its kind of column, so that one definition serves the
// host's vectors, views of them, and views of device memory. `zip` calls `each(name, columns...)` for each
// column of some tables, with the name that the column has in files.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "femto/compute/view.hpp"

namespace femto::tpc {

template <class T>
using Owned = std::vector<T>;
template <class T>
using Viewed = std::span<const T>;
template <class T>
using OnDevice = compute::Span<T>;

/// Samples above the zero suppression, in any order.
template <template <class> class Column>
struct DigitTable {
  Column<std::uint8_t> sector, row;
  Column<std::uint16_t> pad;
  Column<std::uint32_t> time;
  Column<std::uint16_t> charge4;  ///< ADC counts times 4

  std::size_t size() const { return sector.size(); }
  void visit(auto column) {
    zip([&](const char*, auto& values) { column(values); }, *this);
  }
  static void zip(auto each, auto&... tables) {
    each("sector", tables.sector...), each("row", tables.row...), each("pad", tables.pad...);
    each("time", tables.time...), each("charge4", tables.charge4...);
  }
};

struct ClusterFlag {
  static constexpr unsigned split_pad = 1, split_time = 2, edge = 4, single = 8;
};

/// Packed clusters, as O2's `ClusterNative`. A number in a name is the units to a pad or time bin.
template <template <class> class Column>
struct ClusterTable {
  Column<std::uint8_t> sector, row;
  Column<std::uint32_t> time64;
  Column<std::uint16_t> pad64;
  Column<std::uint8_t> sigma_time32, sigma_pad32;
  Column<std::uint16_t> qmax, qtot;
  Column<std::uint8_t> flags;

  std::size_t size() const { return sector.size(); }
  void visit(auto column) {
    zip([&](const char*, auto& values) { column(values); }, *this);
  }
  static void zip(auto each, auto&... tables) {
    each("sector", tables.sector...), each("row", tables.row...), each("time64", tables.time64...);
    each("pad64", tables.pad64...), each("sigma_time32", tables.sigma_time32...);
    each("sigma_pad32", tables.sigma_pad32...), each("qmax", tables.qmax...), each("qtot", tables.qtot...);
    each("flags", tables.flags...);
  }
};

/// Positions in the global frame. `sector`, `row` and `qtot` may each be empty.
template <template <class> class Column>
struct PointTable {
  Column<float> x, y, z;
  Column<std::uint8_t> sector, row;
  Column<float> qtot;

  std::size_t size() const { return x.size(); }
  void visit(auto column) {
    zip([&](const char*, auto& values) { column(values); }, *this);
  }
  static void zip(auto each, auto&... tables) {
    each("x", tables.x...), each("y", tables.y...), each("z", tables.z...);
    each("sector", tables.sector...), each("row", tables.row...), each("qtot", tables.qtot...);
  }
};

/// The place of element (i, j) in a symmetric matrix that is stored as its lower triangle.
FEMTO_INLINE constexpr int triangle(int i, int j) {
  return i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j;
}

/// Each track at its inner end, pointing outwards, in the frame that is turned by `alpha`.
template <template <class> class Column>
struct TrackTable {
  Column<std::uint32_t> n_clusters;
  Column<float> t0_bins, alpha, x, y, z, sin_phi, tgl, q_over_pt, chi2;
  Column<std::uint32_t> n_fitted, legs;
  Column<float> dedx;
  Column<float> covariance[15];  ///< of (y, z, sin_phi, tgl, q_over_pt), by `triangle`

  static constexpr std::array<const char*, 15> covariance_names{
      "cov_y_y",     "cov_z_y",   "cov_z_z",     "cov_sin_y",   "cov_sin_z",
      "cov_sin_sin", "cov_tgl_y", "cov_tgl_z",   "cov_tgl_sin", "cov_tgl_tgl",
      "cov_qpt_y",   "cov_qpt_z", "cov_qpt_sin", "cov_qpt_tgl", "cov_qpt_qpt"};

  std::size_t size() const { return q_over_pt.size(); }
  void visit(auto column) {
    zip([&](const char*, auto& values) { column(values); }, *this);
  }
  static void zip(auto each, auto&... tables) {
    each("n_clusters", tables.n_clusters...), each("t0_bins", tables.t0_bins...);
    each("alpha", tables.alpha...), each("x", tables.x...), each("y", tables.y...), each("z", tables.z...);
    each("sin_phi", tables.sin_phi...), each("tgl", tables.tgl...), each("q_over_pt", tables.q_over_pt...);
    each("chi2", tables.chi2...), each("n_fitted", tables.n_fitted...), each("legs", tables.legs...);
    each("dedx", tables.dedx...);
    for (std::size_t i = 0; i < covariance_names.size(); ++i)
      each(covariance_names[i], tables.covariance[i]...);
  }
};

/// The clusters of every track in turn (`n_clusters` of each), in the order of the path.
template <template <class> class Column>
struct TrackClusterTable {
  Column<std::uint32_t> cluster;  ///< its row in the input
  Column<std::uint16_t> leg;      ///< the half turn, from 0

  std::size_t size() const { return cluster.size(); }
  void visit(auto column) { column(cluster), column(leg); }
  static void zip(auto each, auto&... tables) {
    each("cluster", tables.cluster...), each("leg", tables.leg...);
  }
};

/// The truth of a simulation. The columns that end in `_in` hold the state on first passing the radius
/// `reference_x`, and are 0 if the particle never does.
template <template <class> class Column>
struct ParticleTable {
  Column<std::int32_t> particle, collision;
  Column<std::uint8_t> kind;  ///< a `ParticleKind`
  Column<std::int32_t> pdg, charge;
  Column<float> t0_bins, vx, vy, vz, pt, phi, eta;
  Column<float> pt_in, tgl_in, x_in, y_in, z_in, phi_in;

  std::size_t size() const { return particle.size(); }
  static void zip(auto each, auto&... tables) {
    each("particle", tables.particle...), each("collision", tables.collision...),
        each("kind", tables.kind...);
    each("pdg", tables.pdg...), each("charge", tables.charge...), each("t0_bins", tables.t0_bins...);
    each("vx", tables.vx...), each("vy", tables.vy...), each("vz", tables.vz...), each("pt", tables.pt...);
    each("phi", tables.phi...), each("eta", tables.eta...), each("pt_in", tables.pt_in...);
    each("tgl_in", tables.tgl_in...), each("x_in", tables.x_in...), each("y_in", tables.y_in...);
    each("z_in", tables.z_in...), each("phi_in", tables.phi_in...);
  }
};

enum class ParticleKind : std::uint8_t { primary, secondary, gas_electron };

using Digits = DigitTable<Owned>;
using Clusters = ClusterTable<Owned>;
using Points = PointTable<Owned>;
using Tracks = TrackTable<Owned>;
using TrackClusters = TrackClusterTable<Owned>;
using Particles = ParticleTable<Owned>;

template <template <template <class> class> class Table>
Table<Viewed> view(const Table<Owned>& table) {
  Table<Viewed> whole;
  table.zip([](const char*, auto& to, const auto& from) { to = from; }, whole, table);
  return whole;
}

/// The rows [begin, end), which every column must have unless it is empty.
template <template <template <class> class> class Table>
Table<Viewed> slice(Table<Viewed> table, std::size_t begin, std::size_t end) {
  table.zip([&](const char*,
                auto& column) { column = column.empty() ? column : column.subspan(begin, end - begin); },
            table);
  return table;
}

template <template <template <class> class> class Table>
void append(Table<Owned>& table, const Table<Owned>& more) {
  table.zip([](const char*, auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); },
            table, more);
}

}  // namespace femto::tpc
