#pragma once

// CMS's 32-bit channel identifiers, and where a silicon cell lies.

#include <cstdint>
#include <numbers>

#include "femto/core/portable.hpp"

namespace femto::hgcal {

/// Sensors 0 to 2 are silicon of 120, 200 and 300 µm.
inline constexpr int tile_sensor = 3;
inline constexpr int sensor_count = 4;
inline constexpr int tiles_per_ring = 288;
inline constexpr int max_wafer_index = 15;
/// In either section, by the bits of an identifier.
inline constexpr int most_section_layers = 31;

struct DetId {
  enum Detector : std::uint32_t { em_silicon = 8, hadronic_silicon = 9, scintillator = 10 };

  std::uint32_t bits;

  FEMTO_INLINE constexpr std::uint32_t detector() const { return bits >> 28; }
  FEMTO_INLINE constexpr bool is_tile() const { return detector() == scintillator; }
  FEMTO_INLINE constexpr bool is_at_minus_z() const { return field(25, 1) != 0; }
  FEMTO_INLINE constexpr int sensor() const { return is_tile() ? tile_sensor : field(26, 2); }

  /// From 0 over the whole calorimeter, or -1 if there is no such layer.
  FEMTO_INLINE constexpr int layer(int em_layers, int layers) const {
    const int within = is_tile() ? field(17, 5) : field(20, 5);
    if (within == 0 || detector() < em_silicon || detector() > scintillator) return -1;
    if (detector() == em_silicon) return within <= em_layers ? within - 1 : -1;
    return em_layers + within <= layers ? em_layers + within - 1 : -1;
  }

  FEMTO_INLINE constexpr int wafer_u() const { return signed_field(10); }
  FEMTO_INLINE constexpr int wafer_v() const { return signed_field(15); }
  FEMTO_INLINE constexpr int cell_u() const { return field(0, 5); }
  FEMTO_INLINE constexpr int cell_v() const { return field(5, 5); }
  FEMTO_INLINE constexpr int ring() const { return field(9, 8); }
  FEMTO_INLINE constexpr int iphi() const { return field(0, 9); }

  /// The identifier of cell (0, 0); `layer` counts from 0 over the whole calorimeter.
  static constexpr DetId of_wafer(int em_layers, int layer, int sensor, int u, int v) {
    const auto magnitude = [](int index) {
      return static_cast<std::uint32_t>(index < 0 ? 16 - index : index);
    };
    const bool em = layer < em_layers;
    return {(em ? em_silicon : hadronic_silicon) << 28 | sensor << 26 |
            (em ? layer + 1 : layer + 1 - em_layers) << 20 | magnitude(v) << 15 | magnitude(u) << 10};
  }
  /// With iphi still 0.
  static constexpr DetId of_ring(int em_layers, int layer, int ring) {
    return {scintillator << 28 | (layer + 1 - em_layers) << 17 | ring << 9};
  }
  FEMTO_INLINE constexpr DetId at_minus_z() const { return {bits | 1U << 25}; }

 private:
  FEMTO_INLINE constexpr int field(int first, int count) const {
    return static_cast<int>(bits >> first) & ((1 << count) - 1);
  }
  FEMTO_INLINE constexpr int signed_field(int first) const {
    return field(first, 4) * (1 - 2 * field(first + 4, 1));
  }
};

/// A wafer holds 3 N² cells.
FEMTO_INLINE constexpr int cells_per_side(int sensor) { return sensor == 0 ? 12 : 8; }

FEMTO_INLINE constexpr bool is_cell(int sensor, int u, int v) {
  const int n = cells_per_side(sensor);
  return u >= 0 && v >= 0 && u < 2 * n && v < 2 * n && v - u >= -n && v - u < n;
}

/// The azimuth of a tile at +z.
FEMTO_INLINE constexpr double tile_phi(int iphi) {
  return (iphi - 0.5) * (2 * std::numbers::pi / tiles_per_ring);
}

struct Point {
  double x;
  double y;
};

/// How a layer's wafers are shifted, and then turned about the beam.
struct LayerPlacement {
  double shift_y = 0, cos = 1, sin = 0;

  FEMTO_INLINE Point place(Point point) const {
    return {point.x * cos - (point.y + shift_y) * sin, (point.y + shift_y) * cos + point.x * sin};
  }
  FEMTO_INLINE Point undo(Point point) const {
    return {point.x * cos + point.y * sin, point.y * cos - point.x * sin - shift_y};
  }
};

/// Positions at +z, before the layer's placement; at -z, x changes sign after it.
struct WaferLattice {
  static constexpr double sine_60 = std::numbers::sqrt3 / 2;

  double width;
  double pitch;

  FEMTO_INLINE Point wafer_centre(int u, int v) const {
    return {(v - 2 * u) * pitch / 2, sine_60 * v * pitch};
  }

  FEMTO_INLINE double cell_side(int sensor) const { return width * (sensor == 0 ? 1.0 / 36 : 1.0 / 24); }

  FEMTO_INLINE Point cell_centre(Point wafer, int sensor, int u, int v) const {
    const int n = cells_per_side(sensor);
    const double side = cell_side(sensor);
    return {wafer.x + (3 * (v - n) + 2) * side / 2, wafer.y + sine_60 * (2 * u - v - n) * side};
  }
  FEMTO_INLINE Point cell_centre(DetId id) const {
    return cell_centre(wafer_centre(id.wafer_u(), id.wafer_v()), id.sensor(), id.cell_u(), id.cell_v());
  }
};

}  // namespace femto::hgcal
