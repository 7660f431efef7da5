#pragma once

// The geometry and the calibration as kernels see them.

#include "femto/compute/view.hpp"
#include "femto/hgcal/geometry.hpp"

namespace femto::hgcal {

using compute::Columns;
using compute::Span;

/// All that a hit needs of its channel, in a quarter of a cache line.
struct alignas(16) Channel {
  float x;
  float y;
  float gev_per_charge;
  float noise_gev;
};

struct LayerConstants {
  float gev_per_charge[sensor_count];
  float noise_gev[sensor_count];
  float seed_noise_factor[sensor_count];
  std::int32_t ring_first;
  std::int32_t ring_last;  ///< below the first if there are none
  std::uint32_t first_tile;
  double first_ring_radius;
  LayerPlacement placement;
  float z_scintillator;
};

struct Electronics {
  double adc_step[sensor_count];
  double tdc_step[sensor_count];
  double tdc_base[sensor_count];
  double toa_step_ns;
};

/// What kernels see of the conditions.
struct ConditionsView {
  static constexpr std::uint32_t unknown = ~0U;
  /// A cell of a wafer that exists, but whose thickness is not the one that the approximate geometry expects.
  static constexpr std::uint32_t other_sensor = ~1U;
  static constexpr int cell_patterns = 1024;

  Span<const Channel> channels;  ///< +z, then -z
  Span<const LayerConstants> layers;
  Span<const Module> wafer_slots;
  Span<const std::uint16_t> cell_rank;  ///< by sensor and the low bits of an identifier
  Span<const double> ring_radius;
  Span<const Point> tile_direction;  ///< by iphi - 1
  Span<const float> tile_eta;        ///< by layer and ring - 1
  WaferLattice lattice;
  Electronics electronics;
  std::int32_t em_layers;

#ifdef FEMTO_KERNEL_BUILD
  FEMTO_INLINE int layer(DetId id) const { return id.layer(em_layers, static_cast<int>(layers.size())); }

  /// The place in `channels`, or one of the two values above.
  FEMTO_INLINE std::uint32_t index(DetId id) const {
    const int own_layer = layer(id);
    if (own_layer < 0) return unknown;
    const auto side_start = static_cast<std::uint32_t>(id.is_at_minus_z() ? channels.size() / 2 : 0);
    if (id.is_tile()) {
      const LayerConstants& constants = layers[own_layer];
      if (id.ring() < constants.ring_first || id.ring() > constants.ring_last || id.iphi() < 1 ||
          id.iphi() > tiles_per_ring)
        return unknown;
      return side_start + constants.first_tile + (id.ring() - constants.ring_first) * tiles_per_ring +
             id.iphi() - 1;
    }
    if (id.sensor() == tile_sensor || !is_cell(id.sensor(), id.cell_u(), id.cell_v())) return unknown;
    const Module wafer = wafer_slots[Geometry::wafer_slot(own_layer, id.wafer_u(), id.wafer_v())];
    constexpr std::uint32_t naming_the_wafer = 0xf1fffc00;  // which also tells -0 from 0
    if (((wafer.id.bits ^ id.bits) & naming_the_wafer) != 0) return unknown;
    if (wafer.id.sensor() != id.sensor()) return other_sensor;
    return side_start + wafer.first_channel +
           cell_rank[id.sensor() * cell_patterns + id.bits % cell_patterns];
  }

  /// From the formulas.
  FEMTO_INLINE Channel work_out(DetId id) const {
    const LayerConstants& constants = layers[layer(id)];
    Point point{};
    if (id.is_tile()) {
      const Point direction = tile_direction[id.iphi() - 1];
      const double r =
          id.ring() == constants.ring_first ? constants.first_ring_radius : ring_radius[id.ring() - 1];
      point = {r * direction.x, r * direction.y};
    } else {
      point = constants.placement.place(lattice.cell_centre(id));
    }
    return {static_cast<float>(id.is_at_minus_z() ? 0 - point.x : point.x), static_cast<float>(point.y),
            constants.gev_per_charge[id.sensor()], constants.noise_gev[id.sensor()]};
  }
#endif
};

}  // namespace femto::hgcal
