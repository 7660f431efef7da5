#include "femto/hgcal/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace femto::hgcal {
namespace {

double radius(Point point) { return std::sqrt(point.x * point.x + point.y * point.y); }

// The nearest site of a hexagonal lattice whose axes are 120 degrees apart, as those of wafers and cells are.
std::pair<int, int> nearest_site(double u, double v) {
  std::pair<int, int> nearest;
  double least = HUGE_VAL;
  for (int corner = 0; corner < 4; ++corner) {
    const double site_u = std::floor(u) + (corner & 1);
    const double site_v = std::floor(v) + (corner >> 1);
    const double square =
        (u - site_u) * (u - site_u) + (v - site_v) * (v - site_v) - (u - site_u) * (v - site_v);
    if (square >= least) continue;
    least = square;
    nearest = {static_cast<int>(site_u), static_cast<int>(site_v)};
  }
  return nearest;
}

}  // namespace

Geometry::Geometry(const Constants& constants)
    : constants_(constants), lattice_{constants.wafer_width, constants.wafer_pitch} {
  constants.check();
  wafer_slots_.resize(wafer_slot(constants.layers(), -max_wafer_index, -max_wafer_index));
  for (int layer = 0; layer < constants.layers(); ++layer) {
    placements_.push_back(constants.placement(layer));
    for (int u = -max_wafer_index; u <= max_wafer_index; ++u) {
      for (int v = -max_wafer_index; v <= max_wafer_index; ++v) add_wafer(layer, u, v);
    }
    for (int ring = static_cast<int>(constants.ring_first[layer]);
         ring > 0 && ring <= constants.ring_last[layer]; ++ring)
      modules_.push_back({DetId::of_ring(constants.em_layers, layer, ring),
                          std::exchange(channels_, channels_ + tiles_per_ring)});
  }
}

void Geometry::add_wafer(int layer, int u, int v) {
  const double r = radius(placements_[layer].place(lattice_.wafer_centre(u, v)));
  if (r > constants_.r_max[layer] + lattice_.width || r < constants_.r_min[layer] - lattice_.width) return;
  const int sensor = r < constants_.r_120[layer] ? 0 : r < constants_.r_200[layer] ? 1 : 2;
  const DetId id = DetId::of_wafer(constants_.em_layers, layer, sensor, u, v);
  const auto cells = cell_bits(sensor);
  if (std::ranges::none_of(cells, [&](std::uint32_t cell) { return is_within_limits({id.bits | cell}); }))
    return;
  wafer_slots_[wafer_slot(layer, u, v)] = modules_.emplace_back(Module{id, channels_});
  channels_ += cells.size();
}

std::span<const std::uint16_t> Geometry::cell_bits(int sensor) {
  static const auto lists = [] {
    std::array<std::vector<std::uint16_t>, sensor_count> all;
    for (int silicon = 0; silicon < tile_sensor; ++silicon) {
      for (std::uint16_t bits = 0; bits < 1024; ++bits) {
        if (is_cell(silicon, DetId{bits}.cell_u(), DetId{bits}.cell_v())) all[silicon].push_back(bits);
      }
    }
    all[tile_sensor].resize(tiles_per_ring);
    std::iota(all[tile_sensor].begin(), all[tile_sensor].end(), 1);
    return all;
  }();
  return lists[sensor];
}

bool Geometry::is_within_limits(DetId id) const {
  if (id.is_tile()) return true;
  const int layer = id.layer(constants_.em_layers, constants_.layers());
  const double r = radius(placements_[layer].place(lattice_.cell_centre(id)));
  return r >= constants_.r_min[layer] && r <= constants_.r_max[layer];
}

std::optional<DetId> Geometry::cell_at(int layer, Point point) const {
  const double row = point.y / (WaferLattice::sine_60 * lattice_.pitch);
  const auto [u, v] = nearest_site(row / 2 - point.x / lattice_.pitch, row);
  if (std::max(std::abs(u), std::abs(v)) > max_wafer_index) return std::nullopt;
  const DetId wafer = wafer_slots_[wafer_slot(layer, u, v)].id;
  if (wafer.bits == 0) return std::nullopt;
  const Point centre = lattice_.wafer_centre(u, v);
  const double side = lattice_.cell_side(wafer.sensor());
  const int n = cells_per_side(wafer.sensor());
  const double column = (2 * (point.x - centre.x) / side - 2) / 3 + n;
  const auto [cell_u, cell_v] =
      nearest_site(((point.y - centre.y) / (WaferLattice::sine_60 * side) + column + n) / 2, column);
  if (!is_cell(wafer.sensor(), cell_u, cell_v)) return std::nullopt;
  const DetId id{wafer.bits | cell_v << 5 | cell_u};
  return is_within_limits(id) ? std::optional(id) : std::nullopt;
}

std::optional<DetId> Geometry::channel_at(int layer, Point point) const {
  const double r = radius(point);
  if (!(r < 1e6)) return std::nullopt;
  if (const auto cell = cell_at(layer, placements_[layer].undo(point))) return cell;
  if (constants_.ring_first[layer] == 0) return std::nullopt;
  // Tiles are square, so a ring is as deep as a tile is wide.
  constexpr double tile_angle = 2 * std::numbers::pi / tiles_per_ring;
  const auto first = constants_.ring_radius.begin() + static_cast<int>(constants_.ring_first[layer]) - 1;
  const auto end = constants_.ring_radius.begin() + static_cast<int>(constants_.ring_last[layer]);
  const auto ring = std::lower_bound(first, end, r / (1 + tile_angle / 2));
  if (ring == end || r < *first * (1 - tile_angle / 2)) return std::nullopt;
  const int sector = static_cast<int>(std::floor(std::atan2(point.y, point.x) / tile_angle));
  const DetId id = DetId::of_ring(constants_.em_layers, layer,
                                  static_cast<int>(ring - constants_.ring_radius.begin()) + 1);
  return DetId{id.bits | ((sector + tiles_per_ring) % tiles_per_ring + 1)};
}

}  // namespace femto::hgcal
